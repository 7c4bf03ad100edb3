"""sluice init, token, join and keys, on hosts in namespaces."""

import contextlib
import os
import re

import pytest
from conftest import CLUSTERS
from harness import SLUICE, USER, eventually
from hosts import SLURM_USER_ID, Site, skip_without_namespaces

SITE_CONF = """\
ClusterName=rack
SlurmctldHost=head1
SlurmUser=sluice
KillWait=2
TreeWidth=1
NodeName=DEFAULT CPUs=4096 RealMemory=1
NodeName=compute7 NodeHostname=box.example.org CPUs=1 Port=7000
PartitionName=main Nodes=ALL Default=YES
"""


@pytest.fixture(scope="module")
def module_site():
    skip_without_namespaces()
    with contextlib.closing(Site()) as site:
        yield site.build(SITE_CONF, nodes=3, login=True)


@pytest.fixture
def site(request, module_site):
    request.node.stash[CLUSTERS].append(module_site)
    yield module_site
    module_site.head.clear_queue()


def keys(host):
    """By name: the roles, the fingerprint, the address, the date and the state."""
    rows = (line.split(maxsplit=5) for line in host.out("sluice keys -n").splitlines())
    return {name: rest for name, *rest in rows}


def ports(host):
    return sorted(
        int(line.split()[3].rpartition(":")[2]) for line in host.out("ss -Hltn").splitlines()
    )


def ticker(host, *options, **more):
    """An srun whose tasks print their hosts' names for each line that it is given."""
    command = ["srun", *options, "sh", "-c", "while read line; do hostname; done"]
    return host.popen(*command, stdin=-1, **more)


def tick(job, count):
    job.stdin.write("\n")
    job.stdin.flush()
    return sorted(job.stdout.readline().strip() for _ in range(count))


def has_output(watcher):
    os.set_blocking(watcher.stdout.fileno(), False)
    return watcher.stdout.buffer.read() or b""


def test_daemons_have_their_users_and_few_ports(site):
    def owner(host, daemon):
        return (
            host.path(f"/proc/{host.pid(daemon)}/status").read_text().split("Uid:")[1].split()[:4]
        )

    assert (
        owner(site.head, "sluicectld")
        == owner(site["login"], "sluice-broker")
        == [str(SLURM_USER_ID)] * 4
    )
    assert owner(site["n1"], "sluiced") == ["0"] * 4
    assert [ports(site[name]) for name in ("head1", "n1")] == [[6817, 6819], [6818]]
    assert not site["n1"].path("/etc/sluice/slurm.conf").exists()
    assert "Permission denied" in site.head.fails("cat /var/lib/sluice/door/passport", user=USER)


def test_a_node_brings_its_hardware_and_restarts_nobody(site):
    starts = site.head.log("sluicectld").count("controls the cluster")
    job = ticker(site["login"], "-N3")
    assert tick(job, 3) == ["n1", "n2", "n3"]
    said = site.boot("late").join()
    found = dict(
        word.split("=")
        for word in site["late"]
        .out("sluiced -C", env={"PATH": f"{SLUICE.parents[1]}/sbin:/usr/bin"})
        .split()
        if "=" in word
    )
    assert (
        f"late has {found['CPUs']} CPUs and {found['RealMemory']} MiB" in said and "in main" in said
    )
    assert site["login"].out("srun -w late hostname", user=USER) == "late"
    assert tick(job, 3) == ["n1", "n2", "n3"]
    assert site.head.log("sluicectld").count("controls the cluster") == starts
    assert "starting anew" not in site["n1"].log("sluiced")
    eventually(lambda: not site.head.out("squeue -h -w late"))
    site.head.run("scontrol reconfigure")
    assert site.head.out("sinfo -h -n late -o %T") == "idle"


def test_a_declared_node_is_found_by_its_host_and_follows_its_port(site):
    box = site.boot("box")
    assert "compute7 has 1 CPUs" in box.join("--hosts=compute7")
    assert ports(box) == [7000]
    site.head.write(
        "/etc/sluice/slurm.conf", SITE_CONF.replace("7000", "7001") + "SlurmctldPort=9000\n"
    )
    assert "head1 stays at tcp://10.77.0.1:6817" in site.head.run("scontrol -v reconfigure").stderr
    eventually(lambda: ports(box) == [7001])
    assert site["login"].out("srun -w compute7 hostname") == "box"


@pytest.mark.slow
def test_srun_tells_of_a_node_that_it_cannot_reach_and_can_be_stopped(make_site):
    site = make_site().build(
        "SlurmUser=sluice\nNodeName=n1\nNodeName=n2 NodeAddr=nowhere.invalid\n"
        "PartitionName=main Nodes=ALL Default=YES",
        nodes=2,
    )
    job = site.head.popen("echo $$; exec srun -N2 sleep 1000")
    pid = job.stdout.readline().strip()
    said = job.stderr.readline()
    assert "waiting for n2: head1 gets no answer from tcp://nowhere.invalid:6818" in said
    site.head.run("kill", pid)
    assert "error: n2: head1 gets no answer" in job.communicate(timeout=60)[1]
    assert job.returncode != 0
    eventually(lambda: not site.head.out("squeue -h"))


def test_a_token_is_good_only_for_what_it_says(site):
    head, stranger = site.head, site.boot("stranger")

    def refusal(token, *options):
        return stranger.fails("sluice", "join", *options, token)

    token = head.out("sluice token --hosts=n[1-9]")
    assert "the token is for n[1-9]" in refusal(token)
    assert "n1 has joined already" in refusal(token, "--name=n1")
    assert "n1 listens at" in refusal(token, "--name=n9", "--address", site["n1"].address)
    assert "cannot be a name" in refusal(token, "--name=../x")
    assert "is no address" in refusal(token, "--name=n9", "--address=a:1")
    assert "cut short" in refusal(token[:-3])
    assert "begins with" in refusal("hello")
    assert "only root" in stranger.fails("sluice", "join", token, user=USER)
    assert "sluice link" in refusal(head.out("sluice token --cluster"))
    (name,) = (name for name, row in keys(head).items() if row[2] == "n[1-9]")
    head.run("sluice", "keys", "revoke", name)
    assert "expired or is revoked" in refusal(token, "--name=n9")

    brief = head.out("sluice token --time=0:01 --hosts=brief")
    eventually(lambda: "brief" not in head.out("sluice keys"))
    assert "expired or is revoked" in refusal(brief, "--name=brief")

    once = head.out("sluice token --login")
    site.boot("login2").run("sluice", "join", once)
    assert "used up" in refusal(once)
    assert not [*stranger.path("/var/lib/sluice").glob("*/passport")]
    assert "belongs to a cluster" in site["login2"].fails("sluice init")


def test_only_admins_on_login_hosts_manage_keys(site):
    for host, user in ((site["login"], USER), (site["n1"], None)):
        for command in ("sluice token", "sluice keys", "sluice keys revoke n2"):
            assert "on a login host" in host.fails(command, user=user)
    for command, words in {
        "keys revoke n2 nobody": "no key nobody",
        "keys revoke head1": "speaks through head1",
        "keys revoke head1@controller": "is in control",
        "keys revoke": "names no key",
        "keys burn": "write list",
        "token --login --standby": "one role",
        "token --time=8-0": "from 0:01 to 7-0",
        "token --replace": "--hosts",
        "token --user=root": "never root's",
        "token --user=nemo": "knows no user",
        "init --cluster=other": "a controller already",
    }.items():
        assert words in site.head.fails(f"sluice {command}"), command
    assert keys(site.head)["n2"][-1] == "connected"


def test_keys_are_rotated_under_a_running_step(site):
    job = ticker(site["login"], "-w", "n1,n2,n3")
    tick(job, 3)
    before = keys(site.head)
    stolen = site["n2"].path("/var/lib/sluice/node/passport").read_text()
    site.head.run("sluice keys rotate --all")
    assert tick(job, 3) == ["n1", "n2", "n3"]
    site.head.run("sluice keys rotate head1@controller")
    assert tick(job, 3) == ["n1", "n2", "n3"]
    after = keys(site.head)
    assert all(
        after[name][1] != before[name][1] for name in ("head1@controller", "head1", "login", "n2")
    )
    job.communicate(timeout=60)
    assert job.returncode == 0

    # The old key is no good, even with the controller's new one.
    passport = site["n2"].path("/var/lib/sluice/node/passport")
    present = passport.read_text()
    old_secret, new_secret = (text.split("secret_key=")[1][:64] for text in (stolen, present))
    site["n2"].stop("sluiced")
    assert "n2 is silent" in site.head.fails("sluice keys rotate head1@controller")
    passport.write_text(present.replace(new_secret, old_secret))
    site["n2"].start("sluiced")
    eventually(
        lambda: f"refused a connection from {site['n2'].address}" in site.head.log("sluicectld")
    )
    site["n2"].stop("sluiced")
    passport.write_text(present)
    site["n2"].start("sluiced")
    eventually(lambda: keys(site.head)["n2"][-1] == "connected")


def test_hosts_that_rotate_at_once_all_come_back(site):
    """Each hears of the others' new keys while it saves its own."""
    for _ in range(5):
        assert "Silent" not in site.head.out("sluice keys rotate n[1-3] login head1")


def test_a_revoked_relay_is_cut_out_of_its_tree_and_can_join_again(site):
    token = site.head.out("sluice token")
    relay = site.boot("a1")
    relay.run("sluice", "join", token)
    job = ticker(site["login"], "--no-kill", "-w", "a1,n1,n2")
    assert tick(job, 3) == ["a1", "n1", "n2"]
    site.head.run("sluice keys revoke a1")
    assert site.head.out("sinfo -h -n a1 -o '%T %E'") == "down* Key revoked"
    eventually(lambda: not relay.out("ss -Htn state established sport = :6818"), timeout=10)
    assert "no answer" in relay.fails("sinfo", env={"SLUICE_TIMEOUT": 1})
    assert "expired or is revoked" in relay.fails("sluice", "join", token)
    site.head.clear_queue()
    relay.join()
    assert site["login"].out("srun -w a1 hostname") == "a1"


def test_a_revoked_login_host_gets_no_more_events(site):
    def subscribe(host):
        watcher = host.popen("sluice events")
        eventually(lambda: site.head.submit("-H", "--wrap=true") and has_output(watcher))
        return watcher

    gone = site.boot("gone")
    gone.join("--login")
    staying, leaving = subscribe(site["login"]), subscribe(gone)
    site.head.run("sluice keys revoke gone")
    site.head.submit("-H", "-J", "secret", "--wrap=true")
    eventually(lambda: b"secret" in has_output(staying))
    eventually(lambda: not gone.out("ss -Htn state established dport = :6819"), timeout=10)
    assert b"secret" not in has_output(leaving)


def test_a_users_machine_acts_as_that_user_alone(site):
    head, laptop, home = site.head, site.boot("laptop"), {"HOME": "/var/log/sluice"}
    assert ports(site["login"]) == []
    token = head.out("sluice", "token", "--user", USER, "--hosts=login")
    assert f"{USER}/laptop" in laptop.out("sluice", "join", token, env=home)
    assert ports(site["login"]) == [6821] and laptop.daemons() == []
    assert "been used" in site["n1"].fails("sluice", "join", token, env=home)

    assert laptop.out("srun -w n1,n2 id -un", env=home).split() == [USER, USER]
    assert laptop.out("head -c 20M /dev/zero | srun -w n1 cat | wc -c", env=home) == str(20 << 20)
    others, own = head.submit("-H", "--wrap=true"), laptop.submit("-H", "--wrap=true", env=home)
    assert laptop.out("squeue --me -h -t PD -o '%i %u'", env=home) == f"{own} {USER}"
    assert laptop.out("salloc -Q -w n2 srun hostname", env=home) == "n2"
    watcher = laptop.popen("sluice events", env=home)
    eventually(lambda: head.submit("-H", "--wrap=true") and has_output(watcher))
    assert "denied" in laptop.fails("scancel", others, env=home)
    assert "on a login host" in laptop.fails("sluice token", env=home)

    job = ticker(laptop, "-w", "n1", env=home)
    assert tick(job, 1) == ["n1"]
    site["login"].stop("sluice-broker", "KILL")
    site["login"].start("sluice-broker")
    assert tick(job, 1) == ["n1"]
    head.run("sluice", "token", "--user", USER, "--name=ci")
    head.run("sluice", "keys", "revoke", f"{USER}/laptop")
    eventually(lambda: not head.out("squeue -h -t R"), "the job ends with its connection")
    assert "is revoked" in laptop.fails("squeue", env=home)
    head.run("sluice", "keys", "revoke", "--user", USER)
    eventually(lambda: ports(site["login"]) == [])


def test_one_machine_is_a_site_and_a_restore_brings_no_key_back(make_site):
    site = make_site()
    site.head = head = site.boot("solo")
    assert "Node solo has" in head.out("sluice init --node --cluster=tiny")
    assert head.out("srun printenv SLURM_CLUSTER_NAME", user=USER) == "tiny"
    site.boot("n1").join()
    head.run("sluice backup /var/log/monday.db; sluice keys revoke n1")
    head.stop("sluicectld")
    head.run("sluice restore /var/log/monday.db")
    assert "already" in head.out("sluice init")
    assert "n1" not in keys(head) and head.daemons() == ["sluicectld", "sluiced"]
    assert head.out("srun -w solo hostname") == "solo"


@pytest.mark.parametrize(
    ("conf", "words"),
    [
        ("SlurmUser=nemo", "useradd --system nemo"),
        ("SlurmctldHost=other\nSlurmctldHost=head1", "the standby"),
        ("SlurmctldPort=65535", "four ports"),
        ("NodeName=n[1-3] Port=7001-7002", "2 ports for 3 nodes"),
        ("SlurmctldHost=head(10.0.0.1", "HOST(ADDRESS)"),
        ("PluginDir=/usr/lib/slurm\nJobSubmitPlugins=ours", "no sluice_job_submit_ours.so"),
    ],
)
def test_init_names_a_mistake_and_writes_nothing(make_site, conf, words):
    site = make_site()
    head = site.boot("head1")
    assert words in head.fails("sluice", "init", "--conf", site.write("old.conf", conf + "\n"))
    assert not head.out("find /etc/sluice /var/lib/sluice -type f")


def test_init_takes_slurms_own_file_and_uses_systemd(make_site):
    site = make_site()
    head = site.boot("head1")
    head.run("mkdir -p /etc/slurm /run/systemd/system")
    head.write(
        "/etc/slurm/slurm.conf", "ClusterName=old\nControlMachine=head1\nInclude nodes.conf\n"
    )
    head.write("/etc/slurm/nodes.conf", "NodeName=n[1-2]\nPartitionName=p Nodes=ALL\n")
    stand_in = f"""#!/bin/sh
        echo "$2 $3" >>asked
        [ "$2" != restart ] || setsid --fork {SLUICE.parents[1]}/sbin/$3 >/dev/null 2>&1"""
    site.write("systemctl", stand_in)
    said = head.out("sluice init", env={"PATH": f"{site.work}:{site.env['PATH']}"})
    assert "from /etc/slurm/slurm.conf" in said and head.out("sinfo -h -o %N") == "n[1-2]"
    asked = [line for line in (site.work / "asked").read_text().splitlines() if "cat" not in line]
    assert asked == [
        f"{verb} {unit}"
        for unit in ("sluicectld", "sluice-broker")
        for verb in ("enable", "restart")
    ]


def test_after_a_standby_is_stolen_the_signing_secret_is_replaced(make_site):
    site = make_site().build(nodes=1, standby=True)
    head, passport = site.head, site.head.path("/var/lib/sluice/controller/passport")
    job = head.submit("--wrap", "until [ -e enough ]; do sleep 0.05; done; srun hostname >said")
    head.wait_state(job, "RUNNING")
    assert head.out("sluice keys revoke head2") == "Revoked head2,head2@controller."
    assert "Controller=backup" not in head.out("scontrol show controllers")
    head.stop("sluicectld")
    (secret,) = re.findall(r"signing_secret=.*\n", passport.read_text())
    passport.write_text(passport.read_text().replace(secret, ""))
    head.start("sluicectld")
    head.run("sluice keys rotate n1")
    assert "signing_secret" in passport.read_text() and secret not in passport.read_text()
    (site.work / "enough").touch()
    head.wait_state(job, "COMPLETED")
    assert (site.work / "said").read_text() == "n1\n"


def test_a_reinstalled_node_takes_its_old_place(site):
    site.boot("fresh").join()
    site["fresh"].power_off()
    assert "has joined already" in site.boot("fresh").fails(
        "sluice", "join", site.head.out("sluice token")
    )
    site["fresh"].join("--hosts=fresh", "--replace")
    site.head.run("scontrol update NodeName=fresh State=IDLE")
    assert site["login"].out("srun -w fresh hostname") == "fresh"
    assert keys(site.head)["fresh"][2] == site["fresh"].address
    for_a_node = site.head.out("sluice token --hosts=login --replace")
    assert "has joined already" in site["fresh"].fails("sluice", "join", "--name=login", for_a_node)


def test_a_host_says_what_it_lacks_and_takes_an_indented_token(site):
    host = site.boot("idle")
    assert "sluice join" in host.fails("sinfo")
    token = site.head.out("sluice token")
    host.run("sluice join --no-start -", input=f"\n  {token[:50]}\n\t{token[50:]}\n")
    assert "systemctl start sluiced" in host.fails("sinfo")
    site.head.run("sluice keys revoke idle && scontrol delete NodeName=idle")


def test_a_local_cluster_takes_no_hosts(cluster):
    assert "sluice init" in cluster.fails("sluice token")
    assert "did not join" in cluster.fails("sluice keys revoke n1")


@pytest.mark.slow
def test_a_lost_primary_is_replaced_over_ipv6(make_site):
    site = make_site(ipv6=True).build(nodes=2, login=True)
    login = site["login"]
    job = ticker(login, "-N2")
    assert tick(job, 2) == ["n1", "n2"]
    site.boot("head2").join("--standby")
    site.await_pair()
    assert "two controllers already" in site.boot("head3").fails(
        "sluice", "join", login.out("sluice token --standby")
    )
    assert "not in control" in login.fails("sluice keys rotate head2@controller")
    site["n2"].unplug()
    eventually(lambda: keys(login)["n2"][-1] == "silent")
    assert "n2 is silent" in login.fails("sluice keys rotate head1@controller")
    assert "on their return: n2" in login.out("sluice keys rotate n2")
    site["n2"].plug()
    eventually(lambda: keys(login)["n2"][-1] == "connected")
    login.run("sluice keys rotate head1@controller")
    site.await_pair()

    site["head1"].power_off()
    site.head = login
    site.join_nodes("n3")
    assert "run sluice init on this one" in login.fails("scontrol reconfigure")
    login.run("sluice keys revoke head1")
    assert "Wrote /etc/sluice/slurm.conf" in site["head2"].out("sluice init")
    login.run("scontrol reconfigure")
    site["head3"].join("--standby")
    site.await_pair()
    site["head2"].power_off()
    assert login.out("srun -w n3 hostname") == "n3"
    assert tick(job, 2) == ["n1", "n2"]
