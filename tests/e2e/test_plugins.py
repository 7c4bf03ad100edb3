"""Plugins in C: loading them, and an example of each kind."""

import os
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest
from bus import Dealer, Refused
from harness import BUILD, OTHER_USER, USER, eventually
from plugin_kit import NODES, plugin_dir, reconfigure, show  # noqa: F401

CONF = NODES


@pytest.fixture
def site(cluster, plugin_dir):  # noqa: F811
    """site(LINE...) gives the cluster these settings."""

    def configure(*lines, check=True):
        return reconfigure(cluster, "\n".join([NODES, f"PluginDir={plugin_dir}", *lines]), check)

    configure.dir = plugin_dir
    yield configure
    reconfigure(cluster, NODES)
    # Or the next test could take this one's poster for its own.
    eventually(lambda: not list(cluster.dir.glob("run/*.plugins")), "the posters are gone")


def test_an_old_site_loads_nothing(cluster, site, tmp_path):
    for name in ("auth_munge.so", "task_affinity.so", "switch_none.so"):
        (tmp_path / name).write_text("not even a library")
    old = f"{NODES}PluginDir={tmp_path}:./lib\nAuthType=auth/munge\nSwitchType=switch/none\n"
    assert "warning" not in reconfigure(cluster, old).stderr
    assert not list(cluster.dir.glob("run/*.plugins"))
    maps = cluster.out("srun bash -c 'cat /proc/$PPID/maps /proc/$(pgrep -xg $1 srun)/maps' - $$")
    assert "sluice-step" in maps and ("bin/sluice" in maps or "sluice-quick" in maps)
    assert "lua" not in maps and "munge" not in maps
    helpers = [line for line in cluster.processes().values() if "sluice-p" in line]
    assert not helpers


def test_a_plugin_that_cannot_be_loaded_changes_nothing(cluster, site):
    def refusal(*lines):
        result = site(*lines, check=False)
        assert result.returncode == 1
        return result.stderr

    folder = site.dir
    assert f"no sluice_task_cgrup.so in {folder}" in refusal("TaskPlugin=task/cgrup")
    assert "set PluginDir" in refusal("PluginDir=", "TaskPlugin=task/cgrup")
    assert "is no plugin's name" in refusal("JobSubmitPlugins=../x")
    assert "job_submit/short: set short.partition" in refusal("JobSubmitPlugins=short")

    (folder / "job_submit_ours.so").touch()
    assert "job_submit_ours.so is a plugin for Slurm" in refusal("JobSubmitPlugins=ours")
    ours = folder / "sluice_job_submit_ours.so"
    ours.write_text("text")
    ours.chmod(0o644)
    assert f"cannot load {ours}" in refusal("JobSubmitPlugins=ours")
    shutil.copy(folder / "sluice_sched_gate.so", ours)
    assert "table named sluice_job_submit_plugin" in refusal("JobSubmitPlugins=ours")
    build = ["cc", "-shared", "-fPIC", "-DVERSION=99", "-Iinclude", "job_submit_faulty.c"]
    subprocess.run([*build, "-o", ours], cwd=folder, check=True, umask=0o022)
    assert "has version 99 of the interface" in refusal("JobSubmitPlugins=ours")
    ours.chmod(0o664)
    assert f"others can write to {ours}" in refusal("JobSubmitPlugins=ours")
    folder.chmod(0o777)
    try:
        assert f"others can write to {folder}," in refusal("JobSubmitPlugins=faulty")
    finally:
        folder.chmod(0o755)
    links = folder / "links"
    links.mkdir()
    links.chmod(0o777)
    (links / "sluice_job_submit_faulty.so").symlink_to(folder / "sluice_job_submit_faulty.so")
    said = refusal(f"PluginDir={links}", "JobSubmitPlugins=faulty")
    assert f"others can write to {links}," in said
    if os.geteuid() == 0:
        ours.chmod(0o644)
        shutil.chown(ours, USER)
        assert "who could replace the plugin" in refusal("JobSubmitPlugins=ours")
    assert cluster.out("srun echo fine") == "fine"


def test_check_warns_of_files_that_this_host_lacks(cluster, site):
    lines = f"PluginDir={site.dir}\nTaskPlugin=private_tmp,absent\nJobSubmitPlugins=lua\n"
    said = cluster.out("sluice", "check", "-q", cluster.write("old.conf", NODES + lines))
    assert "no sluice_task_absent.so" in said and "no job_submit.lua" in said
    assert "private_tmp" not in said


def test_job_submit_example(cluster, site):
    site("JobSubmitPlugins=short", "PluginParameters=short.partition=debug,short.minutes=30")
    result = cluster.run("sbatch --parsable -H -t 10 --wrap true")
    assert result.stderr == "sbatch: a short job, so it goes to partition debug\n"
    assert show(cluster, result.stdout.strip(), "Partition") == ["debug"]
    long = cluster.submit("-H", "-t", "60", "--wrap", "true")
    assert show(cluster, long, "Partition") == ["main"]
    assert "needs a --time of at most 30" in cluster.fails("srun -p debug -t 31 true")
    assert "at most 30" in cluster.fails(f"scontrol update job={long} partition=debug")
    cluster.run(f"scontrol update job={long} partition=debug timelimit=5")
    assert show(cluster, long, "Partition", "TimeLimit") == ["debug", "00:05:00"]


def test_slurms_own_job_submit_plugins(cluster, site):
    site("JobSubmitPlugins=job_submit/require_timelimit,all_partitions")
    assert "Time limit specification required" in cluster.fails("sbatch --wrap true")
    assert "Requested time limit is invalid" in cluster.fails("sbatch -t 0 --wrap true")
    job = cluster.submit("-H", "-t", "5", "--wrap", "true")
    assert show(cluster, job, "Partition") == ["main,debug"]


def test_a_plugin_that_dies_or_hangs_costs_one_request(cluster, site):
    site("JobSubmitPlugins=faulty", "PluginTimeout=2")
    assert "the site's plugins died" in cluster.fails("sbatch -J die --wrap true")
    assert "no text named partiton" in cluster.fails("sbatch -J misspell --wrap true")
    assert "longer than PluginTimeout" in cluster.fails("sbatch -J hang --wrap true")
    assert cluster.out("srun -J fine squeue -ho %j") == "fine"


def test_sched_example(cluster, site):
    site("SchedulerPlugin=sched/deadline")
    whole = ("-N2", "--exclusive", "-t1")
    blocker = cluster.submit(*whole, "--wrap", "sleep 600")
    cluster.wait_state(blocker, "RUNNING")
    jobs = {
        name: cluster.submit(*whole, *deadline, "--wrap", f"echo {name} >> order")
        for name, deadline in [
            ("none", []),
            ("late", ["--deadline=now+3hours"]),
            ("soon", ["--deadline=now+2hours"]),
            ("moved", ["--deadline=now+4hours"]),
        ]
    }
    assert show(cluster, jobs["none"], "Priority") == ["1"]
    cluster.run(f"scontrol update job={jobs['moved']} deadline=now+1hour; scancel {blocker}")
    cluster.wait_done(jobs["none"])
    assert (cluster.work / "order").read_text().split() == ["moved", "soon", "late", "none"]


def test_a_pass_waits_for_the_plugin_and_outlives_it(cluster, site):
    site("SchedulerPlugin=gate")
    for array in ([], ["-a", "1-3"]):
        job = cluster.submit("-J", "gated", *array, "--wrap", "true")
        assert cluster.out("srun echo passed") == "passed"
        assert cluster.out(f"squeue -hj {job} -o '%T %r' | uniq") == "PENDING JobHeldAdmin"
    assert cluster.out("srun --immediate echo now") == "now"
    assert cluster.out("srun -J die echo anyway") == "anyway"
    assert "the scheduler goes on without it" in cluster.log("controller")


def test_task_options_and_hooks(cluster, site):
    calls = cluster.write("calls", "", 0o666)
    site("TaskPlugin=task/witness", f"PluginParameters=witness.file={calls}")
    eventually(lambda: "--word" in cluster.out("sbatch --help"))
    for command in ("sbatch", "salloc", "srun"):
        assert "--word[=TEXT]" in cluster.out(f"{command} --help")

    user = USER if os.geteuid() == 0 else None
    uid, own = pwd.getpwnam(user).pw_uid if user else os.getuid(), os.getuid()
    result = cluster.run(
        "srun --word=hi sh -c 'echo $WORD $SEEN_RANK; exit 3'", user=user, check=False
    )
    assert (result.stdout, result.returncode) == ("hi 0\n", 3)
    eventually(lambda: "job_end" in calls.read_text())
    assert calls.read_text().splitlines() == [
        f"step_begin 1 as {own}",
        f"task_prepare 0 as {own}",
        f"task_begin 0 as {uid}",
        f"task_end 3 as {own}",
        f"step_end 0 as {own}",
        f"job_end {uid} as {own}",
    ]

    script = """#!/bin/sh
#SBATCH --word=job -o words
echo $WORD; srun --export=NONE printenv WORD; srun --word=step printenv WORD
"""
    cluster.run("sbatch", "--wait", cluster.write("script", script))
    assert (cluster.work / "words").read_text().split() == ["job", "job", "step"]
    assert cluster.out("salloc -Q --word=shell srun printenv WORD") == "shell"
    for hook in ("step_begin", "task_prepare", "task_begin"):
        assert f"task/witness: {hook} says no" in cluster.fails(f"srun --fail-in={hook} true")


def test_an_option_outlives_its_plugin_in_words(cluster, site):
    site("TaskPlugin=witness", "PluginParameters=witness.file=/dev/null")
    eventually(lambda: "--word" in cluster.out("sbatch --help"))
    job = cluster.submit("-H", "--word=x", "--wrap", "true")
    site()
    eventually(lambda: "--word" not in cluster.out("sbatch --help"))
    cluster.run("scontrol", "release", job)
    cluster.wait_state(job, "FAILED")
    assert "no plugin in TaskPlugin has the option --word" in cluster.log("n1") + cluster.log("n2")


@pytest.mark.root
def test_task_example_gives_each_job_a_private_tmp(make_cluster, plugin_dir):  # noqa: F811
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("needs mount namespaces")
    base = plugin_dir / "tmp"
    conf = f"""{NODES}PluginDir={plugin_dir}
TaskPlugin=task/private_tmp
PluginParameters=private_tmp.base={base}
"""
    cluster = make_cluster(conf, parent="/var/tmp")
    mark = Path("/tmp") / cluster.root.name
    steps = f"srun touch {mark}; srun ls /tmp; srun --tmp-mode=shared test ! -e {mark}"
    assert cluster.out("salloc", "-Q", "-wn1", "sh", "-ec", steps, user=USER) == mark.name
    cluster.run("sbatch --wait -wn1 -o seen --wrap 'ls -A /tmp; stat -c %U /tmp'", user=OTHER_USER)
    assert (cluster.work / "seen").read_text() == f"{OTHER_USER}\n"
    eventually(lambda: not list(base.iterdir()), "the jobs' folders are removed")
    assert "write private or shared" in cluster.fails("sbatch --tmp-mode=mine --wrap true")


def test_ports_are_kept_across_a_restart(cluster, site):
    site("SwitchType=switch/ports")
    held = "echo $SLURM_STEP_RESV_PORTS; exec sleep 600"
    first = cluster.popen("srun", "-wn1", "--resv-ports=3", "sh", "-c", held)
    assert first.stdout.readline() == "12000-12002\n"
    cluster.kill("controller")
    cluster.revive()
    assert "ResvPorts=12000-12002" in cluster.out("scontrol show step")
    assert cluster.out("squeue -h -s -O ResvPorts").strip() == "12000-12002"
    assert cluster.out("srun -wn1 --resv-ports printenv SLURM_STEP_RESV_PORTS") == "12003-12004"


def test_switch_example(cluster, site):
    site(
        "SwitchType=switch/rendezvous",
        "SwitchParameters=ports_per_step=1",
        "MpiParams=ports=500-501",
    )
    tell = "echo $MASTER_ADDR:$MASTER_PORT"
    first = cluster.popen("srun", "-wn2", "sh", "-c", f"{tell}; exec sleep 600")
    assert first.stdout.readline() == "n2:500\n"
    assert cluster.out("srun", "-N2", "sh", "-c", tell) == "n1:501\nn1:501"


def await_auth(cluster):
    eventually(lambda: (cluster.dir / "run/broker.sock.plugins").exists())


@pytest.mark.root
def test_auth_example(cluster, site):
    token = "0123456789abcdef0123"
    tokens = cluster.write("tokens", f"{token} {OTHER_USER}\n", 0o600)
    site("AuthPlugin=auth/token", f"PluginParameters=token.file={tokens}")
    await_auth(cluster)
    assert cluster.out("srun id -un", user=USER) == USER
    assert cluster.out("srun id -un", user=USER, env={"SLUICE_TOKEN": token}) == OTHER_USER
    said = cluster.fails("squeue", user=USER, env={"SLUICE_TOKEN": token[::-1]})
    assert "auth/token: SLUICE_TOKEN names no user" in said


@pytest.mark.root
def test_auth_none_warns_and_believes(cluster, site):
    entry = pwd.getpwnam(OTHER_USER)
    claim = {"SLUICE_AS": f"{entry.pw_uid}:{entry.pw_gid}"}
    assert cluster.out("srun id -un", user=USER, env=claim) == USER
    assert "lets anybody act as any user" in site("AuthType=auth/none").stderr
    await_auth(cluster)
    assert cluster.out("srun id -un", user=USER, env=claim) == OTHER_USER
    assert "write SLUICE_AS=UID:GID" in cluster.fails("sinfo", env={"SLUICE_AS": "root"})
    with Dealer(cluster.door()) as caller:
        caller.ask("ping")
        with pytest.raises(Refused, match="first message"):
            caller.ask("identify", {"proof": "0:0"})
    with Dealer(cluster.door()) as caller:
        caller.send("identify", b"\xc1")
        with pytest.raises(Refused, match="denied"):
            caller.ask("ping")


def start_munged(cluster, name, key, *before, **options):
    folder = cluster.work / name
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "key").write_bytes(key)
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    words = [f"--{option}={folder / file}" for option, file in files.items()]
    cluster.popen(*before, "munged", "--foreground", "--force", *words, **options)
    eventually((folder / "pid").exists, "munged runs")
    return folder / "socket"


@pytest.mark.root
def test_munge_names_the_user_that_a_container_knows(cluster, site):
    """The container has its own munged, and its users have uids from 200000 on the host."""
    if subprocess.run(["unshare", "-U", "true"], check=False).returncode:
        pytest.skip("needs user namespaces")
    key = os.urandom(64)
    outer = start_munged(cluster, "host", key)
    site("AuthPlugin=auth/munge", f"AuthInfo=socket={outer}")
    await_auth(cluster)
    assert cluster.out("srun id -un", user=USER) == USER

    container = cluster.popen("unshare", "-U", "sh", "-c", "echo; exec sleep 600")
    container.stdout.readline()
    for name in ("uid_map", "gid_map"):
        Path(f"/proc/{container.pid}/{name}").write_text("0 200000 65536")
    enter = ("nsenter", "-U", "-t", container.pid)
    inner = start_munged(cluster, "container", key, *enter)
    entry = pwd.getpwnam(USER)
    sbatch = (*enter, "-S", entry.pw_uid, "-G", entry.pw_gid, BUILD / "bin/sluice", "sbatch")

    def owner(**env):
        job = cluster.out(*sbatch, "--parsable", "-H", "--wrap", "true", env=env)
        return cluster.out(f"squeue -hj {job} -o %U")

    assert owner(SLUICE_MUNGE_SOCKET=inner) == str(entry.pw_uid)
    assert owner(SLUICE_AUTH="kernel") == str(200000 + entry.pw_uid)

    stranger = start_munged(cluster, "stranger", os.urandom(64))
    said = cluster.fails("squeue", env={"SLUICE_MUNGE_SOCKET": stranger})
    assert "Access/permission denied: auth/munge: Invalid credential" in said
    without = cluster.run("squeue", env={"SLUICE_MUNGE_SOCKET": cluster.work / "nothing"})
    assert "going on as the kernel knows you" in without.stderr


def test_plugins_at_a_site_of_several_hosts(make_site, plugin_dir):  # noqa: F811
    """There the controller and the login host's door do not run as root."""
    site = make_site()
    site.write("job_submit.lua", "function slurm_job_submit(job) job.name = 'vetted' end", 0o644)
    conf = f"""SlurmUser=sluice
PartitionName=main Nodes=ALL Default=YES
PluginDir={plugin_dir}
JobSubmitPlugins=lua
TaskPlugin=witness
PluginParameters=witness.file=/dev/null
"""
    site.build(conf, nodes=1, login=True)
    said = site["login"].out("srun --word=hi sh -c 'echo $WORD; squeue -ho %j'", user=USER)
    assert said == "hi\nvetted"
