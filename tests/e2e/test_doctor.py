"""sluice doctor, against faults that are really there."""

import contextlib
import json
import os
import re
import resource
import signal
import time
from pathlib import Path

import bus
import pytest
from harness import BUILD, DEFAULT_CONF, USER, eventually

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
STATUSES = {"ok": 0, "skipped": 0, "warning": 1, "fault": 2}
SITE_CONF = "ClusterName=site\nReturnToService=2\nPartitionName=all Nodes=ALL Default=YES\n"


def examine(host, *options, **more):
    done = host.run("sluice", "doctor", "--json", *options, check=False, **more)
    checks = json.loads(done.stdout)["checks"]
    assert done.returncode == max(STATUSES[line["status"]] for line in checks)
    return checks


def finds(host, check, status, hosts, words, *options):
    """Returns the line that has all that."""
    seen = []

    def look():
        seen[:] = examine(host, *options)
        for line in seen:
            is_it = (line["check"], line["status"], line["hosts"]) == (check, status, hosts)
            if is_it and re.search(words, line["message"]):
                return line
        return None

    try:
        return eventually(look, f"{status} of {check}")
    except AssertionError as error:
        raise AssertionError(f"{error}: {json.dumps(seen, indent=1)}") from None


def is_well(host):
    eventually(lambda: all(line["status"] == "ok" for line in examine(host)), "all is well")


@pytest.fixture
def site(make_site):
    return make_site().build(SITE_CONF, nodes=2)


def test_a_healthy_cluster_has_one_line_for_each_check(cluster):
    lines = [line.split(None, 2) for line in cluster.out("sluice doctor -t 30").splitlines()]
    checks = "controller store settings nodes ports clocks users cgroups spools versions"
    assert [line[:2] for line in lines] == [["ok", check] for check in checks.split()]
    assert lines[3][2] == "4 nodes in touch and in service"
    assert cluster.out("sluice doctor --quiet -t 30") == ""


@pytest.mark.parametrize(
    "words, cause",
    [("n1", "unexpected argument"), ("-t 61", "1 to 60"), ("-u nemo", "no user nemo")],
)
def test_misuse_has_a_status_of_its_own(cluster, words, cause):
    done = cluster.run(f"sluice doctor {words}", check=False)
    assert (done.returncode, done.stdout) == (3, "")
    assert cause in done.stderr


def test_the_cure_for_drained_nodes_works(cluster):
    cluster.run("scontrol", "update", "NodeName=n[2-3]", "State=DRAIN", "Reason=fan\x1b[2J")
    line = finds(cluster, "nodes", "warning", ["n2", "n3"], "drained: fan\x1b")
    assert "n[2-3]: drained: fan\\x1b[2J\n" in cluster.out("sluice doctor -q", check=False)
    cluster.run(line["command"])
    is_well(cluster)


def test_dead_and_hung_daemons_and_a_dead_controller(make_cluster):
    cluster = make_cluster()
    cluster.kill("n2")
    os.kill(hung := cluster.pid("n3"), signal.SIGSTOP)
    try:
        line = finds(cluster, "nodes", "fault", ["n2", "n3"], "no answer", "-t1")
    finally:
        os.kill(hung, signal.SIGCONT)
    assert line["command"] == "systemctl restart sluiced"
    cluster.kill("controller")
    (line,) = examine(cluster, "-t1")
    assert line["status"] == "fault" and "is sluicectld running" in line["message"]
    cluster.kill("broker")
    (line,) = examine(cluster, "-t1")
    assert line["command"] == "systemctl start sluice-broker"


def test_warnings_of_the_settings_and_a_spoilt_file(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "SuspendProgram=/bin/true\n")
    finds(cluster, "settings", "warning", [], "SuspendProgram")
    with (cluster.dir / "slurm.conf").open("a") as conf:
        conf.write("NodeName=n9 CPUs=many\n")
    finds(cluster, "settings", "warning", [], "would be refused.*many")


@pytest.mark.root
def test_a_user_learns_no_more_than_other_commands_tell(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=nodes\n")
    cluster.run("scontrol update NodeName=n2 State=DRAIN Reason=secret")
    checks = examine(cluster, user=USER)
    made = [line["check"] for line in checks if line["status"] != "skipped"]
    assert made == ["controller", "store", "versions"]
    assert not re.search("n2|secret", json.dumps(checks))


def test_a_linked_cluster_that_is_down(make_cluster):
    beta = make_cluster(DEFAULT_CONF.replace("=test", "=beta"))
    alpha = make_cluster()
    alpha.run("sluice", "link", beta.out("sluice token --cluster"))
    finds(alpha, "links", "ok", [], "1 linked cluster up")
    beta.kill("controller")
    finds(alpha, "links", "fault", ["beta"], "does not answer")


def test_missing_delegation(make_cluster, tmp_path):
    conf = DEFAULT_CONF + "ProctrackType=proctrack/cgroup\n"
    files = {"cgroup.conf": f"CgroupMountpoint={tmp_path}\nConstrainRAMSpace=yes\n"}
    cluster = make_cluster(conf, files)
    nodes = ["n1", "n2", "n3", "n4"]
    finds(cluster, "cgroups", "warning", nodes, "without cgroups: cgroup v2 is not mounted")
    with (cluster.dir / "slurm.conf").open("a") as file:
        file.write("TaskPlugin=task/cgroup\n")
    cluster.run("scontrol reconfigure")
    finds(cluster, "cgroups", "fault", nodes, "cannot be enforced: cgroup v2 is not mounted")


def test_users_who_differ(site):
    people = {
        "head1": {"ann": "2001:100", "bob": "2002:100", "cy": "2003:100", "di": "2004:100"},
        "n1": {"ann": "2001:100", "bob": "2002:100", "cy": "2003:100"},
        "n2": {"ann": "2009:100", "bob": "2002:50", "eve": "2003:100"},
    }
    for host, users in people.items():
        lines = "".join(f"{name}:x:{ids}::/:/bin/sh\n" for name, ids in users.items())
        site[host].write("/etc/passwd", lines, append=True)
    found = {
        (line["status"], *line["hosts"], line["message"])
        for line in examine(site.head, "-t30")
        if line["check"] == "users"
    }
    assert found == {
        ("fault", "n2", "ann has uid 2009, and not 2001"),
        ("warning", "n2", "bob has gid 50, and not 100"),
        ("fault", "n2", "uid 2003 is eve, and not cy"),
    }
    finds(site.head, "users", "warning", ["n1", "n2"], "di is unknown", "--user=di")
    site.head.submit("--hold", "--wrap=true", "--chdir=/", user="di")
    finds(site.head, "users", "warning", ["n1", "n2"], "di is unknown")

    site["n1"].run("rm /etc/passwd && mkfifo /etc/passwd")  # whoever opens it hangs
    finds(site.head, "users", "warning", ["n1"], "does not answer in time", "-t2")


def test_filling_disks(site):
    def leave(host, folder, percent):
        room = os.statvfs(site[host].path(folder))
        size = (room.f_bfree - room.f_blocks * percent // 100) * room.f_frsize
        site[host].run("fallocate", "-l", size, f"{folder}/ballast{percent}")

    for host, folder in ("n2", "/var/spool/sluice"), ("head1", "/var/lib/sluice"):
        site[host].run("mount", "-o", "remount,size=16m", folder)
    is_well(site.head)
    leave("n2", "/var/spool/sluice", 8)
    leave("head1", "/var/lib/sluice", 8)
    finds(site.head, "spools", "warning", ["n2"], "under 10% of its space")
    finds(site.head, "store", "warning", ["head1"], "/store has under 10% of its space")

    leave("head1", "/var/lib/sluice", 0)
    # So large that it fails again whenever the store tries: a small job may come to fit.
    site.head.popen("(echo '#!/bin/sh'; head -c 2M /dev/urandom | base64) | sbatch")
    leave("n2", "/var/spool/sluice", 0)
    finds(site.head, "store", "fault", ["head1"], "commits fail")
    finds(site.head, "store", "fault", ["head1"], "is full")
    finds(site.head, "spools", "fault", ["n2"], "is full")
    assert [line["check"] for line in examine(site.head) if line["status"] == "skipped"] == [
        "nodes"
    ]


def test_a_port_that_only_this_host_cannot_reach(site):
    login = site.boot("login")
    login.join("--login")
    is_well(login)
    login.run("ip", "route", "add", "prohibit", site["n2"].address)
    finds(login, "ports", "fault", ["n2"], "Permission denied")
    login.run("ip", "route", "del", "prohibit", site["n2"].address)
    login.run(f"ip neighbour replace {site['n1'].address} lladdr 02:0:0:0:0:1 dev eth0")
    finds(login, "ports", "fault", ["n1"], "no answer", "-t1")
    is_well(site.head)
    login.unplug()
    finds(site.head, "nodes", "fault", ["login"], "this login host", "-t1")


def test_mixed_versions(site):
    release = site.head.out(BUILD / "sbin/sluiced", "--version").split()[-1].encode()
    program = (BUILD / "sbin/sluiced").read_bytes()
    other = site.work / "other/sbin/sluiced"
    other.parent.mkdir(parents=True)
    other.write_bytes(program.replace(release + b"\0", b"9" + release[1:] + b"\0"))
    other.chmod(0o755)
    (site.work / "other/libexec").symlink_to(BUILD / "libexec")
    site["n1"].stop("sluiced")
    site["n1"].run(f"setsid --fork {other} </dev/null >>/var/log/sluice/sluiced.log 2>&1")
    finds(site.head, "versions", "warning", ["n1"], f"sluiced is 9{release[1:].decode()}, and")


@pytest.mark.skipif(not FAKETIME, reason="needs libfaketime")
def test_clocks_that_are_off(site):
    if b"__asan_init" in (BUILD / "sbin/sluiced").read_bytes():
        pytest.skip("libfaketime cannot be loaded ahead of ASan")
    for host, offset in ("n1", "+300"), ("n2", "-90"):
        site[host].stop("sluiced")
        clock = [f"LD_PRELOAD={FAKETIME}", f"FAKETIME={offset}", "FAKETIME_DONT_FAKE_MONOTONIC=1"]
        site[host].start("sluiced", "env", *clock)
    finds(site.head, "clocks", "warning", ["n1"], "29. s ahead")
    finds(site.head, "clocks", "warning", ["n2"], "8. s behind")


def test_a_pair_without_a_witness_and_a_standby_that_is_behind(make_site):
    site = make_site().build(SITE_CONF)
    standby = site.boot("head2")
    standby.join("--standby")
    finds(site.head, "standby", "warning", [], "no witness")
    site.join_nodes("n1")
    site.await_pair()
    is_well(site.head)

    standby.run("mount -o remount,size=4m /var/lib/sluice")
    standby.run("cat /dev/zero >/var/lib/sluice/ballast", check=False)
    site.head.submit("--hold", "--wrap=" + "x" * 99999)
    finds(site.head, "standby", "fault", ["head2"], "is behind")
    finds(site.head, "store", "fault", ["head2"], "is full")
    standby.run("rm /var/lib/sluice/ballast")
    standby.run("mount -o remount,size=256m /var/lib/sluice")
    is_well(site.head)

    standby.stop("sluicectld")
    finds(site.head, "standby", "fault", [], "the standby does not answer", "-t1")


def answer_checkup(dealer):
    while "query" not in (order := dealer.receive()[1]):
        pass
    now = time.time_ns() // 1000
    dealer.send("checkup_report", {"id": order["id"], "report": {"ordered_us": now}})


@pytest.mark.slow
def test_ten_thousand_nodes_make_a_few_lines(make_cluster):
    """The test plays 900 of them, of which every ninth is in touch and yet never reports."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if hard < 4096:
        pytest.skip("needs 4096 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    cluster = make_cluster()
    keys = bus.read_passport(cluster.passport("n1"))
    secrets = [os.urandom(32) for _ in range(10000)]
    with (cluster.dir / "state/roster").open("a") as roster:
        for number, secret in enumerate(secrets):
            roster.write(f"c{number} node {bus.public_key(secret).hex()} {keys['listen']}\n")
    with (cluster.dir / "slurm.conf").open("a") as conf:
        conf.write("NodeName=c[0-9999] CPUs=1 RealMemory=100\n")
    cluster.run("scontrol reconfigure")
    with bus.Dealer(keys["controller"], (secrets[0], keys["controller_key"])) as dealer:
        known = {"directory_version": dealer.ask("hello")["directory"]["version"]}
    with contextlib.ExitStack() as stack:
        dealers = [
            stack.enter_context(bus.Dealer(keys["controller"], (secret, keys["controller_key"])))
            for secret in secrets[1:901]
        ]
        for _ in range(2):  # the second finds all connected, so none is taken for silent
            for dealer, asked in [(dealer, dealer.send("hello", known)) for dealer in dealers]:
                dealer.reply(asked)
        doctor = cluster.popen("sluice", "doctor", "--timeout=10")
        for number, dealer in enumerate(dealers, 1):
            if number % 9:
                answer_checkup(dealer)
        printed, _ = doctor.communicate(timeout=60)
    assert doctor.returncode == 2 and len(printed) < 1200
    assert re.search(
        r"FAULT +nodes +c\[0,9,18,.*\(9200 hosts; --json has all\): no answer", printed
    )
    assert "this host reaches 804 nodes" in printed
