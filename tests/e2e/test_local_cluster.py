"""sluice up, env and down."""

import os
import re
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, DEFAULT_CONF, IS_ROOT, OTHER_USER, SLUICE, USER, eventually, is_alive

NODES = ["n1", "n2", "n3", "n4"]
DAEMONS = ["controller", "broker", *NODES]

# Ignores SIGTERM, and leaves a process in a session of its own.
STUBBORN_JOB = """\
#!/bin/sh
trap '' TERM
setsid sh -c 'echo $$ >orphan; exec sleep 600' &
exec sleep 600
"""


def node_states(cluster):
    return dict(line.split() for line in cluster.out("sinfo -hN -o '%N %T'").splitlines())


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def ports(cluster, daemon):
    text = cluster.passport(daemon).read_text()
    return [int(port) for port in re.findall(r"tcp://127\.0\.0\.1:(\d+)", text)]


def own_ports(cluster, daemon):
    others = [] if daemon == "controller" else ports(cluster, "controller")
    return [port for port in ports(cluster, daemon) if port not in others]


def start_stubborn_job(cluster):
    job = cluster.submit("-w", "n1", cluster.write("stubborn.sh", STUBBORN_JOB))
    orphan = cluster.work / "orphan"
    return job, int(eventually(lambda: orphan.exists() and orphan.read_text()))


def test_every_node_is_ready_when_up_returns(make_cluster):
    cluster = make_cluster()
    assert node_states(cluster) == dict.fromkeys(NODES, "idle")
    assert sorted(cluster.pids()) == sorted(DAEMONS)
    assert (cluster.dir / "slurm.conf").read_text() == DEFAULT_CONF


def test_with_no_options_the_machine_is_the_one_node(make_cluster):
    cluster = make_cluster(None)
    cluster.sluice("up")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 20
    name = socket.gethostname().partition(".")[0]
    assert cluster.out("sinfo -hN -o '%N %c %m'") == (
        f"{name} {len(os.sched_getaffinity(0))} {memory}"
    )


def test_nodes_are_numbered(make_cluster):
    cluster = make_cluster(None)
    cluster.sluice("up", "--nodes", "3")
    assert cluster.out("srun -N3 printenv SLURMD_NODENAME | sort") == "n1\nn2\nn3"


@pytest.mark.slow
def test_950_nodes_come_up(make_cluster):
    cluster = make_cluster(DEFAULT_CONF.replace("1-4", "1-950"))
    assert cluster.out("sinfo -h -o '%D %T'") == "950 idle"


def test_daemons_are_detached(make_cluster):
    cluster = make_cluster(None)
    reader, writer = os.pipe()
    cluster.up(env={"SECRET": "x", "TZ": "Asia/Tokyo"}, pass_fds=[writer])
    os.close(writer)
    os.set_blocking(reader, False)
    with open(reader, "rb") as pipe:
        assert pipe.read() == b""  # the end, so no daemon has kept the other side
    for pid in cluster.pids().values():
        variables = Path(f"/proc/{pid}/environ").read_text().split("\0")
        assert "TZ=Asia/Tokyo" in variables
        assert "SECRET=x" not in variables
        assert os.getsid(pid) == pid
        assert Path(f"/proc/{pid}/cwd").resolve().is_relative_to(cluster.dir)


def test_daemons_listen_on_loopback_below_the_ephemeral_ports(cluster):
    first_ephemeral = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    ours = re.compile("|".join(f"pid={pid}," for pid in cluster.pids().values()))
    listeners = [
        line.split()[3] for line in cluster.out("ss -Hltnp").splitlines() if ours.search(line)
    ]
    assert len(listeners) == 2 + len(NODES)
    for host, port in (listener.rsplit(":", 1) for listener in listeners):
        assert host == "127.0.0.1"
        assert int(port) < first_ephemeral


@pytest.mark.parametrize("umask", [0o000, 0o077], ids=oct)
def test_modes_do_not_depend_on_the_umask(make_cluster, umask):
    cluster = make_cluster(None)
    cluster.up(umask=umask)
    assert mode(cluster.dir) == (0o755 if IS_ROOT else 0o700)
    assert mode(cluster.dir / "slurm.conf") == 0o644
    assert mode(cluster.dir / "keys") == mode(cluster.dir / "state") == 0o700
    assert {mode(path) for path in (cluster.dir / "keys").iterdir()} == {0o600}
    user = USER if IS_ROOT else None
    job = cluster.submit("--wait", "--wrap", "srun -N1 echo ran", user=user)
    assert (cluster.work / f"slurm-{job}.out").read_text() == "ran\n"


def test_an_awkward_path_works_and_env_quotes_it(make_cluster):
    cluster = make_cluster(name=f"it's a $dir/{'long' * 40}")
    script = (
        'eval "$("$0" env --dir "$1")" && sbatch -W -o out --wrap "srun -N1 echo ran" && cat out'
    )
    elsewhere = {"PATH": "/usr/bin:/bin", "SLURM_CONF": None, "SLUICE_DOOR": "/nowhere"}
    assert cluster.out("/bin/sh", "-c", script, SLUICE, cluster.dir, env=elsewhere).endswith(
        "\nran"
    )


def test_the_live_conf_outlasts_the_files_that_it_includes(make_cluster):
    cluster = make_cluster(
        "ClusterName=site\nInclude parts/%c.conf # nodes\nPartitionName=p Nodes=ALL Default=YES\n",
        files={"parts/site.conf": "NodeName=a[1-2] CPUs=2", "gres.conf": "# none\n"},
    )
    assert (cluster.dir / "gres.conf").read_text() == "# none\n"
    cluster.down()
    shutil.rmtree(cluster.root / "etc")
    cluster.revive()
    assert node_states(cluster) == {"a1": "idle", "a2": "idle"}


def test_the_conf_may_be_a_pipe(make_cluster):
    cluster = make_cluster(None)
    cluster.sluice("up", "--conf", "/dev/stdin", input=DEFAULT_CONF)
    assert list(node_states(cluster)) == NODES


def test_nodes_that_are_declared_out_of_service_do_not_hold_up(make_cluster):
    extra = "NodeName=d State=DOWN\nNodeName=r State=DRAIN\nNodeName=f State=FUTURE\n"
    cluster = make_cluster(DEFAULT_CONF + extra)
    assert node_states(cluster) == dict.fromkeys(NODES, "idle")


def test_nodes_may_have_the_names_of_daemons(make_cluster):
    cluster = make_cluster(DEFAULT_CONF.replace("n[1-4]", "broker,controller"))
    assert cluster.out("srun -N2 printenv SLURMD_NODENAME | sort") == "broker\ncontroller"
    assert Path(f"/proc/{cluster.pid('controller')}/comm").read_text() == "sluicectld\n"


def test_a_bad_conf_leaves_nothing(make_cluster):
    cluster = make_cluster(None)
    result = cluster.up("ClusterName=x\nNodeName=n1 CPUs=many\n", check=False)
    assert result.returncode == 1
    assert re.search(r"slurm\.conf\D+2\b.*many", result.stderr)
    assert not cluster.dir.exists()


def test_a_setting_without_effect_draws_a_warning(make_cluster):
    result = make_cluster(None).up(DEFAULT_CONF + "SuspendProgram=/bin/true\n")
    assert re.search(r"warning: .*SuspendProgram", result.stderr)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["up", "--peer", "other"], "is not up"),
        (["up", "--nodes", "0"], "--nodes"),
        (["up", "--nodes", "1000000000"], "at most"),
        (["up", "--nodes", "2", "--conf", "x"], "only one"),
        (["up", "--conf", "missing.conf"], "missing.conf"),
        (["up", "stray"], "stray"),
        (["env"], "there is no cluster"),
        (["down"], "there is no cluster"),
    ],
)
def test_refusals(make_cluster, arguments, words):
    cluster = make_cluster(None)
    assert words in cluster.fails(SLUICE, *arguments, "--dir", cluster.dir)
    assert not cluster.dir.exists()


def test_a_folder_that_others_can_write_to_is_refused(make_cluster):
    cluster = make_cluster(None)
    cluster.write("theirs", "")
    assert "others can write" in cluster.fails(SLUICE, "up", "--dir", cluster.work)
    assert os.listdir(cluster.work) == ["theirs"]


@pytest.mark.root
def test_another_users_link_is_not_followed(make_cluster):
    cluster = make_cluster(None)
    target = cluster.root / "target"
    target.mkdir()
    cluster.run("ln", "-s", target, "planted", user=USER)
    assert "symbolic link" in cluster.fails(SLUICE, "up", "--dir", "planted")
    assert not os.listdir(target)


@pytest.mark.root
def test_the_default_folder_is_the_users_own(make_cluster):
    """As a uid that is nobody's, so that no real cluster is in the way."""
    cluster = make_cluster(None)
    uid = 1_000_000_000 + os.getpid()
    default = Path(f"/var/tmp/sluice-{uid}")
    sluice = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", SLUICE]
    try:
        default.symlink_to(cluster.work)
        assert "symbolic link" in cluster.fails(*sluice, "up")
        default.unlink()
        default.mkdir()
        assert "belongs to uid 0" in cluster.fails(*sluice, "up")
        default.rmdir()
        cluster.run(*sluice, "up")
        assert f"export SLURM_CONF={default}/slurm.conf\n" in cluster.out(*sluice, "env")
        assert mode(default) == 0o700
    finally:
        cluster.run(*sluice, "down", check=False)
        subprocess.run(["rm", "-rf", default], check=True)


@pytest.mark.root
def test_an_ordinary_user_has_a_cluster_of_their_own(make_cluster):
    cluster = make_cluster(owner=USER)
    assert cluster.out("srun -N2 id -un", user=USER) == f"{USER}\n{USER}"
    assert "belongs to" in cluster.fails(SLUICE, "down", "--dir", cluster.dir, user=OTHER_USER)


@pytest.mark.parametrize("victim", ["controller", "broker", "n2"])
def test_up_starts_only_the_dead(cluster, victim):
    before = cluster.pids()
    cluster.kill(victim)
    assert "1 of its 6 daemons" in cluster.revive().stdout
    assert [name for name in DAEMONS if cluster.pid(name) != before[name]] == [victim]
    assert cluster.out("srun --immediate -N4 echo ran") == "\n".join(["ran"] * 4)


def test_a_stale_pid_file_names_nobody(make_cluster):
    cluster = make_cluster()
    bystander = cluster.popen("sleep", "600")
    cluster.kill("n1")
    (cluster.dir / "run/n1.pid").write_text(f"{bystander.pid}\n")
    cluster.down()
    assert bystander.poll() is None


def test_simultaneous_ups_make_one_cluster(make_cluster):
    cluster = make_cluster(None)
    ups = [cluster.popen(SLUICE, "up", "--dir", cluster.dir, "--nodes", "2") for _ in range(3)]
    assert [up.wait() for up in ups] == [0, 0, 0]
    assert sorted(cluster.processes()) == sorted(cluster.pids().values())


@pytest.mark.parametrize("victim", ["controller", "n1"])
def test_a_port_that_was_taken_meanwhile_is_given_up(make_cluster, victim):
    cluster = make_cluster()
    job = cluster.submit("-w", "n1", "--wrap", "touch began; until [ -e go ]; do sleep 0.05; done")
    eventually((cluster.work / "began").exists)
    cluster.kill(victim)
    port = own_ports(cluster, victim)[0]
    with socket.create_server(("127.0.0.1", port)):
        cluster.revive()
    assert port not in ports(cluster, victim)
    cluster.write("go", "")
    cluster.wait_state(job, "COMPLETED")
    assert cluster.out("srun -N4 echo ran").count("ran") == 4


@pytest.mark.parametrize(("victim", "program"), [("controller", "sluicectld"), ("n1", "sluiced")])
def test_losing_a_race_for_a_port_is_survived(make_cluster, victim, program):
    cluster = make_cluster(None)
    # An install in which one daemon dawdles, so that its port can be taken after up has chosen it.
    install = cluster.root / "install"
    shutil.copytree(BUILD / "sbin", install / "sbin", copy_function=os.symlink)
    (install / "bin").mkdir()
    shutil.copy(SLUICE, install / "bin")
    dawdler = f"""#!/bin/sh
        touch {cluster.work}/chosen
        until [ -e {cluster.work}/taken ]; do sleep 0.01; done
        exec '{BUILD}/sbin/{program}' "$@"
    """
    cluster.write("dawdler", dawdler).replace(install / "sbin" / program)

    up = cluster.popen(install / "bin/sluice", "up", "--dir", cluster.dir, "--nodes", "1")
    eventually((cluster.work / "chosen").exists)
    port = own_ports(cluster, victim)[0]
    with socket.create_server(("127.0.0.1", port)):
        cluster.write("taken", "")
        assert up.communicate()[1] == ""
    assert "Address already in use" in cluster.log(victim)
    assert node_states(cluster) == {"n1": "idle"}


def test_a_daemon_that_dies_is_reported_and_nothing_stays(make_cluster):
    cluster = make_cluster()
    cluster.down()
    for path in (cluster.dir / "state").iterdir():
        if path.name != "roster":
            path.write_text("not a database " * 1000)
    said = cluster.fails(SLUICE, "up", "--dir", cluster.dir)
    assert "controller exited" in said
    assert cluster.log("controller").splitlines()[-1] in said
    assert not cluster.processes()


def test_up_follows_the_nodes_of_the_live_conf(make_cluster):
    cluster = make_cluster()
    retired, kept = cluster.pid("n1"), cluster.pid("n2")
    (cluster.dir / "slurm.conf").write_text(DEFAULT_CONF.replace("1-4", "2-5"))
    cluster.revive()
    assert cluster.out("srun -N4 printenv SLURMD_NODENAME | sort") == "n2\nn3\nn4\nn5"
    assert not is_alive(retired)
    assert cluster.pid("n2") == kept


def test_new_settings_are_taken_only_by_a_cluster_that_is_down(make_cluster):
    cluster = make_cluster()
    smaller = DEFAULT_CONF.replace("1-4", "1-2")
    assert "scontrol reconfigure" in cluster.up(smaller).stderr
    assert list(node_states(cluster)) == NODES
    cluster.down()
    cluster.up(smaller)
    assert list(node_states(cluster)) == ["n1", "n2"]
    assert (cluster.dir / "slurm.conf.old").read_text() == DEFAULT_CONF


@pytest.mark.parametrize("dead", [[], DAEMONS], ids=["running", "dead"])
def test_down_ends_jobs_and_keeps_their_history(make_cluster, dead):
    cluster = make_cluster()
    running, orphan = start_stubborn_job(cluster)
    held = cluster.submit("--hold", "--wrap", "true")
    for daemon in dead:
        cluster.kill(daemon)
    assert cluster.down().stderr == ""
    assert not is_alive(orphan)
    assert not cluster.processes()

    assert "is down" in cluster.down().stdout
    cluster.revive()
    states = cluster.out("sacct", "-nPX", "-j", f"{running},{held}", "-o", "State").splitlines()
    assert [state.split()[0] for state in states] == ["CANCELLED", "CANCELLED"]
    assert node_states(cluster) == dict.fromkeys(NODES, "idle")


@pytest.mark.parametrize("dead", [[], ["controller", "n1"]], ids=["running", "dead"])
def test_down_starts_no_node_that_never_ran(make_cluster, dead):
    """As after an interrupted sluice up, which may have had thousands to go."""
    cluster = make_cluster()
    for daemon in ["n4", *dead]:
        cluster.kill(daemon)
    shutil.rmtree(cluster.dir / "spool/n4")
    assert cluster.down().stderr == ""
    assert not (cluster.dir / "spool/n4").exists()


def test_down_does_not_sit_out_a_long_kill_wait(make_cluster):
    cluster = make_cluster(DEFAULT_CONF.replace("KillWait=2", "KillWait=3000"))
    _, orphan = start_stubborn_job(cluster)
    assert cluster.down().stderr == ""
    assert not is_alive(orphan)


def test_down_ends_srun_and_a_stopped_daemon(make_cluster):
    cluster = make_cluster()
    srun = cluster.popen("srun", "-w", "n1", "sh", "-c", "echo started; exec sleep 600")
    assert srun.stdout.readline() == "started\n"
    cluster.kill("n4", signal.SIGSTOP)
    cluster.down()
    eventually(lambda: srun.poll() is not None)
    assert srun.returncode != 0


def test_a_command_does_not_wait_for_a_cluster_that_was_taken_down(make_cluster):
    cluster = make_cluster()
    scontrol = cluster.popen("scontrol", stdin=subprocess.PIPE, env={"SLUICE_TIMEOUT": "600"})
    print("update nodename=n1 state=drain reason=first", file=scontrol.stdin, flush=True)
    eventually(lambda: node_states(cluster)["n1"] == "drained")
    cluster.down()
    print("update nodename=n1 state=resume\nquit", file=scontrol.stdin, flush=True)
    eventually(lambda: scontrol.poll() is not None)
    assert "Start the cluster with `sluice up`" in scontrol.stderr.read()


def test_down_kills_jobs_even_if_the_controller_cannot_start(make_cluster):
    cluster = make_cluster()
    _, orphan = start_stubborn_job(cluster)
    cluster.kill("controller")
    (cluster.dir / "state/sluice.db").write_text("")
    assert "not recorded" in cluster.down().stderr
    assert not is_alive(orphan)
    assert not cluster.processes()


def test_the_state_may_be_a_filesystem_of_its_own(make_cluster):
    cluster = make_cluster(None)
    (cluster.dir / "state").mkdir(parents=True)
    mount = f"mount -t tmpfs -o mode=700 state {cluster.dir}/state"
    if cluster.run("unshare", "-m", "sh", "-c", mount, check=False).returncode:
        pytest.skip("needs the right to mount")
    script = f"{mount} && sluice up && srun echo ran; sluice down"
    said = cluster.out("unshare", "-m", "sh", "-c", script, env={"SLUICE_DIR": cluster.dir})
    assert "\nran\n" in said
