"""The fan-out tree: its shape as the kernel sees it, and how it mends."""

import re
import signal
from collections import defaultdict

import bus
import pytest
from harness import eventually

CONF = """\
ClusterName=test
TreeWidth=2
KillWait=2
NodeName=n[1-8] CPUs=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

# Counts to 300, pausing twice for the test.
TALKER = """\
#!/bin/sh
seq 1 100
until [ -e "$1.on" ]; do sleep 0.05; done
seq 101 200
touch "$1.said.$SLURMD_NODENAME"
until [ -e "$1.end" ]; do sleep 0.05; done
seq 201 300
exit $((SLURM_PROCID == 1 ? 9 : 0))
"""


def children(cluster):
    """For each daemon, the nodes that it has a TCP connection to."""
    daemons = {pid: name for name, pid in cluster.pids().items()}
    nodes = set(daemons.values()) - {"controller", "broker"}
    listeners = {bus.read_passport(cluster.passport(name))["listen"][6:]: name for name in nodes}
    found = defaultdict(set)
    for line in cluster.out("ss -Htnp state established").splitlines():
        peer, pid = line.split()[3], re.search(r"pid=(\d+)", line)
        if peer in listeners and pid and int(pid[1]) in daemons:
            found[daemons[int(pid[1])]].add(listeners[peer])
    return found


def below(tree, parent):
    return [node for child in tree.get(parent, ()) for node in (child, *below(tree, child))]


def test_a_launch_on_128_nodes_keeps_to_the_fan_out(make_cluster):
    cluster = make_cluster(CONF.replace("1-8", "1-128").replace("TreeWidth=2", "TreeWidth=8"))
    names = sorted(f"n{number}" for number in range(1, 129))
    said = cluster.out("srun", "-N128", "printenv", "SLURMD_NODENAME", timeout=300)
    assert sorted(said.split()) == names

    tree = children(cluster)  # connections are kept, so these are all that the launch made
    assert sorted(below(tree, "broker")) == names
    assert max(map(len, tree.values())) == 8
    assert "controller" not in tree


def test_a_launch_from_a_node_keeps_to_the_fan_out(make_cluster):
    cluster = make_cluster(CONF)
    cluster.submit("--wait", "-N8", "--wrap", "srun true")
    tree = children(cluster)
    assert sorted(below(tree, "n1")) == [f"n{number}" for number in range(2, 9)]
    assert max(map(len, tree.values())) == 2


def test_srun_opens_no_port(cluster):
    srun = cluster.popen("srun", "-N2", "sh", "-c", "echo started; exec sleep 600")
    assert srun.stdout.readline() == "started\n"
    assert f"pid={srun.pid}," not in cluster.out("ss -Htuanp")


@pytest.mark.parametrize(
    "blow",
    [signal.SIGKILL, pytest.param(signal.SIGSTOP, marks=pytest.mark.slow)],
    ids=["killed", "frozen"],
)
def test_the_children_of_a_lost_relay_are_adopted(cluster, blow):
    srun = cluster.popen("srun", "-l", "-N8", cluster.write("talker", TALKER), blow.name)
    lines = [srun.stdout.readline() for _ in range(8 * 100)]
    assert {"n2", "n3", "n4"} <= set(below(children(cluster), "n1"))

    cluster.kill("n1", blow)
    cluster.write(f"{blow.name}.on", "")
    lines += [srun.stdout.readline() for _ in range(7 * 100)]  # all but n1's, which is still away
    eventually((cluster.work / f"{blow.name}.said.n1").exists)
    if blow == signal.SIGSTOP:
        cluster.kill("n1", signal.SIGCONT)
    cluster.revive()
    cluster.write(f"{blow.name}.end", "")
    lines += srun.stdout.readlines()

    assert srun.wait() == 9
    for rank in range(8):
        own = [int(line[3:]) for line in lines if line.startswith(f"{rank}: ")]
        assert own == list(range(1, 301))


def test_input_and_output_survive_a_series_of_deaths(cluster):
    count = 200_000
    feeder = f"for i in 1 2 3 4; do seq {count}; until [ -e gate$i ]; do sleep 0.05; done; done"
    srun = cluster.popen(f"({feeder}) | srun -N8 sh -c 'tee got$SLURM_PROCID' | wc -l")
    for gate, victim in enumerate(["n5", "broker", "n2", "n1"], start=1):
        cluster.write(f"gate{gate - 1}", "")
        size = (gate - 1) * 1_288_895 + 1
        got = cluster.work / "got7"
        eventually(lambda: got.exists() and got.stat().st_size >= size)  # noqa: B023
        cluster.kill(victim)
        cluster.revive()
    cluster.write("gate4", "")
    assert srun.communicate(timeout=120) == (f"{8 * 4 * count}\n", "")
    expected = "".join(f"{number}\n" for number in range(1, count + 1)) * 4
    assert all((cluster.work / f"got{rank}").read_text() == expected for rank in range(8))
