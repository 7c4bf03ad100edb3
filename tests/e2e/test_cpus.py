"""Threads, binding, oversubscription and switches, on real daemons."""

import contextlib
import os
from pathlib import Path

import pytest
from harness import Cluster

CORES = {
    Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list").read_text()
    for cpu in os.sched_getaffinity(0)
}
NEEDS_TWO_CORES = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
ALLOWED = "echo $SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)"

CONF = """
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
TaskPlugin=task/affinity
TopologyPlugin=topology/tree
NodeName=pair CPUs=2 Sockets=1 CoresPerSocket=2 RealMemory=1000
NodeName=big Sockets=2 CoresPerSocket=4096 ThreadsPerCore=2 RealMemory=8000 CoreSpecCount=1
NodeName=n[1-4] CPUs=1 RealMemory=1000
PartitionName=pair Nodes=pair Default=YES
PartitionName=big Nodes=big
PartitionName=tree Nodes=n[1-4] OverSubscribe=YES:2
"""
TOPOLOGY = """
SwitchName=left Nodes=n[1-2],pair
SwitchName=right Nodes=n[3-4],big LinkSpeed=100
SwitchName=top Switches=left,right
"""


@pytest.fixture(scope="module")
def module_cluster():
    with contextlib.closing(Cluster()) as shared:
        shared.up(CONF, {"topology.conf": TOPOLOGY})
        yield shared


def allowed(cluster, *options, **more):
    """The CPUs that each task may run on, by rank."""
    lines = cluster.out("srun", *options, "sh", "-c", ALLOWED, **more).splitlines()
    return [line.split()[1] for line in sorted(lines)]


@NEEDS_TWO_CORES
def test_tasks_are_bound_as_asked(cluster):
    first, second = allowed(cluster, "-n2")
    (both,) = allowed(cluster, "-c2")
    (unbound,) = allowed(cluster, "--cpu-bind=none")
    assert len({first, second, both}) == 3
    assert unbound not in (first, second)
    assert allowed(cluster, "-n2", "--cpu-bind=sockets") == [both, both]
    assert allowed(cluster, "-n2", "--cpu-bind=rank") == [first, second]
    assert allowed(cluster, "-n3", "-O", "--exclusive", "--cpu-bind=cores") == [
        first,
        second,
        first,
    ]
    one, two = (cpus.replace("-", ",").split(",")[0] for cpus in (first, second))
    assert allowed(cluster, "-n2", f"--cpu-bind=map_cpu:{two},{one}") == [two, one]
    assert allowed(cluster, "-n2", f"--cpu-bind=mask_cpu:{1 << int(two):x}*2") == [two, two]
    assert "outside of job step allocation" in cluster.fails(f"srun --cpu-bind=map_cpu:{two} true")


@NEEDS_TWO_CORES
def test_jobs_on_one_node_keep_to_their_own_cores(cluster):
    job = cluster.submit("-o", "held", "--wrap", f"{ALLOWED}; sleep 100")
    cluster.wait_state(job, "RUNNING")
    (other,) = allowed(cluster)
    (held,) = cluster.out("until [ -s held ]; do sleep 0.05; done; cat held").split()[1:]
    assert held != other


@NEEDS_TWO_CORES
def test_a_task_s_binding_variables_do_not_bind_its_own_steps(cluster):
    cluster.write("inner", f"#!/bin/sh\n{ALLOWED}\n")
    outer = "salloc -Q -n2 srun -n1 --cpu-bind=cores"
    assert cluster.out(f"{outer} printenv SLURM_CPU_BIND").startswith("quiet,mask_cpu:0x")
    nested = cluster.out(f"{outer} srun --overlap -n2 ./inner").split()
    assert nested[1] != nested[3]


@NEEDS_TWO_CORES
def test_verbose_tells_what_was_bound(cluster):
    said = cluster.run(
        "srun --cpu-bind=cores --mem-bind=v,local printenv SLURM_MEM_BIND",
        env={"SLURM_CPU_BIND": "verbose"},
    )
    assert said.stdout == "verbose,local\n"
    assert "cpu-bind=MASK - pair, task  0  0 [" in said.stderr
    assert "mem-bind=LOC  - pair, task  0  0 [" in said.stderr


def test_cpus_that_the_host_lacks_are_not_bound(cluster):
    said = cluster.run("srun -pbig --cpu-bind=v,cores printenv SLURM_CPU_BIND_TYPE")
    assert said.stdout == "none\n"
    assert "declared with more CPUs than its host has" in said.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n4", "4 4 400M"),
        ("-n4 --hint=nomultithread", "4 4 400M"),
        ("-n4 --ntasks-per-core=1", "8 4 800M"),
        ("-n2 -c3 --threads-per-core=1", "6 2 600M"),
        ("-N1 -B 2:2:2", "8 8 800M"),
    ],
)
def test_threads_decide_the_cpus_and_memory(cluster, options, expected):
    show = "echo $SLURM_JOB_CPUS_PER_NODE; srun hostname | wc -l; squeue -h -O tres-alloc:99"
    cpus, tasks, tres = cluster.out(f"salloc -Q -pbig {options} sh -c '{show}'").split()
    memory = dict(item.split("=") for item in tres.split(","))["mem"]
    assert f"{cpus} {tasks} {memory}" == expected


def test_what_was_asked_is_shown(cluster):
    options = ["-B2:3:1", "--ntasks-per-socket=2", "--switches=1@2:00", "-mblock:fcyclic,Pack"]
    job = cluster.submit("-H", "-pbig", *options, "--wrap", "true")
    shown = cluster.out("scontrol", "show", "job", job).split()
    for item in ("ReqB:S:C:T=0:0:3:1", "Socks/Node=2", "Switches=1@00:02:00", "NumTasks=4"):
        assert item in shown
    assert cluster.out("squeue", "-hj", job, "-o", "%z") == "2:3:1"
    cluster.run("scontrol", "update", f"job={job}", "ReqCores=5", "Switches=2")
    assert cluster.out("squeue", "-hj", job, "-O", "cores,reqswitch").split() == ["5", "2"]
    assert {"CPUEfctv=16382", "CPUSpecList=16382-16383"} <= {
        *cluster.out("scontrol show node big").split()
    }
    assert cluster.out("sinfo -hp tree -o %h") == "YES:2"
    assert cluster.out("salloc -Q -m '*:block,Pack' printenv SLURM_DISTRIBUTION") == "*:block,Pack"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("srun --threads-per-core=2 true", "is 1:2:1"),
        ("srun --hint=fast true", "--hint=help"),
        ("srun --cpu-bind=map_cpu:0,x true", "not a number"),
        ("srun --cpu-bind=mask_cpu:0 true", "is empty"),
        ("srun --mem-bind=cores true", "--mem-bind=help"),
        ("srun -B 1:2:3:4 true", "SOCKETS[:CORES[:THREADS]]"),
        ("srun --prefer=nothing true", "--prefer"),
        ("salloc -pbig --hint=nomultithread srun --threads-per-core=2 true", "2 threads of each"),
    ],
)
def test_bad_requests_name_their_cause(cluster, command, words):
    assert words in cluster.fails(command)


def test_jobs_that_ask_to_share_a_core(cluster):
    jobs = [cluster.submit("-ptree", "-wn1", "-s", "--wrap", "sleep 100") for _ in range(3)]
    cluster.wait_state(jobs[1], "RUNNING")
    assert [cluster.state(job) for job in jobs] == ["RUNNING", "RUNNING", "PENDING"]


def test_the_topology_is_shown_and_used(cluster):
    assert cluster.out("scontrol show topology n3").splitlines() == [
        "SwitchName=right Level=0 LinkSpeed=100 Nodes=big,n[3-4]",
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=big,n[1-4],pair Switches=left,right",
    ]
    cluster.wait_state(cluster.submit("-ptree", "-wn1", "--wrap", "sleep 100"), "RUNNING")
    show = "srun -ptree -N2 sh -c 'echo $SLURM_TOPOLOGY_ADDR $SLURM_TOPOLOGY_ADDR_PATTERN' | sort"
    assert cluster.out(show).split() == [
        *("top.right.n3", "switch.switch.node"),
        *("top.right.n4", "switch.switch.node"),
    ]


@pytest.mark.parametrize(
    ("topology", "words"),
    [
        (
            "SwitchName=a Switches=b\nSwitchName=b Switches=a\n",
            "topology.conf:1: switch a is below",
        ),
        ("SwitchName=a Nodes=n1\nSwitchName=a Nodes=n2\n", "topology.conf:2: switch a is declared"),
        ("SwitchName=a Switches=b\n", "there is no switch b"),
        ("SwitchName=a Nodes=n1 Switches=a\n", "either Nodes= or Switches="),
    ],
)
def test_a_bad_topology_is_refused_with_its_line(make_cluster, topology, words):
    refused = make_cluster(None).up(CONF, {"topology.conf": topology}, check=False)
    assert refused.returncode > 0
    assert words in refused.stderr
