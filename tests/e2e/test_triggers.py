"""strigger's programs. tests/unit/core/test_triggers.c has when each kind fires."""

import resource

import pytest
from harness import DEFAULT_CONF, USER, eventually
from test_standby import CONF as PAIR
from test_standby import roles

CONF = DEFAULT_CONF + "SlurmctldParameters=allow_user_triggers\n"


class Program:
    """Writes a line with its user and its arguments each time that it runs."""

    def __init__(self, cluster, name, then=""):
        self.log = cluster.write(f"{name}.log", "", 0o666)
        self.path = cluster.write(name, f'#!/bin/sh\necho "$(id -un) $*" >>{self.log}\n{then}\n')

    def lines(self, count):
        eventually(lambda: self.log.read_text().count("\n") >= count, "the program has run")
        return self.log.read_text().splitlines()

    def words(self, count):
        return [line.split(" ", 1)[1] for line in self.lines(count)]


@pytest.mark.root
def test_a_program_runs_as_who_set_it_and_its_arguments_meet_no_shell(cluster):
    program = Program(cluster, "fini")
    job = cluster.submit("-H", "--wrap", "true", user=USER)
    cluster.run("strigger", "--set", "-fj", job, "-p", f"{program.path} a;b $HOME", user=USER)
    cluster.run("scancel", job)
    assert program.lines(1) == [f"{USER} a;b $HOME {job}"]
    assert cluster.out("strigger --get") == ""


def test_a_trigger_outlasts_the_controller_and_its_program_runs_once(cluster):
    wait = f"until [ -e {cluster.work}/go ]; do sleep 0.05; done"
    slow, marker = Program(cluster, "slow", wait), Program(cluster, "marker")
    cluster.run("strigger", "--set", "--node=n[1-2]", "--drained", "-p", slow.path)
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scontrol update nodename=n[1-3] state=drain reason=test")
    assert slow.words(1) == ["n[1-2]"]
    cluster.kill("controller")
    cluster.revive()
    (cluster.work / "go").touch()
    eventually(lambda: not list((cluster.dir / "state/site").iterdir()), "it is done with")
    cluster.run("strigger", "--set", "--reconfig", "-p", marker.path)
    cluster.run("scontrol update nodename=n[1-3] state=resume")
    marker.lines(1)
    assert slow.words(1) == ["n[1-2]"]


def test_a_program_can_set_the_next_trigger(cluster):
    program = Program(cluster, "again", "strigger --set --reconfig --program=$0")
    cluster.run("strigger", "--set", "--reconfig", "-p", program.path)
    for count in (1, 2):
        cluster.run("scontrol reconfigure")
        program.lines(count)
        listed = eventually(lambda: cluster.out("strigger --get -N"))
    cluster.run("strigger", "--clear", "--id", listed.split()[0])


def test_a_store_that_fails_is_told_of_while_it_fails(make_cluster):
    cluster = make_cluster()
    mark = cluster.work / "failed"
    # The program inherits the limit on files that stands in for a full disk.
    cluster.run("strigger", "--set", "--primary_database_failure", "-p", f"/bin/mkdir {mark}")
    resumed = Program(cluster, "resumed")
    cluster.run("strigger", "--set", "--primary_database_resumed_operation", "-p", resumed.path)
    pid = cluster.pid("controller")
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, before[1]))
    cluster.popen("sbatch", "-H", "--wrap", "true")
    eventually(mark.exists)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
    resumed.lines(1)
    assert "STORE_FAILED" in cluster.out("sluice events --no-follow -t cluster")


def test_the_controllers_tell_of_each_other(make_cluster):
    cluster = make_cluster(PAIR)
    assert roles(cluster) == ["controller", "standby"]
    program = Program(cluster, "pair")
    for letter in "aAbC":
        cluster.run("strigger", "--set", f"-{letter}", "-p", f"{program.path} {letter}")
    cluster.kill("controller")
    assert sorted(program.words(2)) == ["C", "a"]
    cluster.revive()
    assert program.words(3)[2] == "A"
    roles(cluster)
    cluster.run("scontrol takeover 0")
    assert program.words(4)[3] == "b"
    cluster.run("strigger", "--set", "-B", "-p", f"{program.path} B")
    roles(cluster)
    cluster.kill("standby")
    assert program.words(5)[4:] == ["B"]
