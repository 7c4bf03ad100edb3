"""Memory and limits without cgroups. test_kernel.py has what takes cgroups."""

import re

from harness import DEFAULT_CONF, eventually

CONF = (
    DEFAULT_CONF
    + """\
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
PropagateResourceLimitsExcept=NOFILE
"""
)

# Three processes of 25 MB each, until there is a file named stop.
HOGS = """#!/bin/bash
hog() { printf -v ballast '%*s' 25000000 ''; until [ -e stop ]; do sleep 0.1; done; }
hog & hog & hog & wait
"""


def accounts(cluster, job, fields="State,ExitCode"):
    cluster.wait_done(job)
    return cluster.out("sacct", "-nP", "--units=M", "-j", job, "-o", fields).splitlines()


def test_a_sample_adds_up_a_tasks_processes_and_ends_it(cluster):
    job = cluster.submit(
        "--mem=70", "--acctg-freq=task=0", "-o", "out", cluster.write("hogs", HOGS)
    )
    assert accounts(cluster, job) == ["OUT_OF_MEMORY|0:125"] * 2
    assert float(accounts(cluster, job, "MaxRSS")[1].removesuffix("M")) >= 70
    assert cluster.out("squeue", "-h", "-t", "OOM", "-j", job, "-o", "%R") == "(OutOfMemory)"
    said = (cluster.work / "out").read_text()
    assert re.search(rf"StepId={job}.batch exceeded memory limit \(\d+ > {70 << 20}\)", said)
    assert re.search(r"slurmstepd: error: Exceeded job memory limit on n1: .*, limit 70M", said)


def test_one_node_over_its_memory_ends_the_whole_step(cluster):
    cluster.write("hogs", HOGS)
    script = "[ $SLURM_NODEID = 0 ] && exec sleep 1000; exec ./hogs"
    result = cluster.run("srun", "-N2", "--mem=50", "sh", "-c", script, check=False)
    assert result.returncode == 1
    assert "srun: error: n2: task 1: Out Of Memory" in result.stderr
    job = re.search(r"StepId=(\d+)", result.stderr)[1]
    assert accounts(cluster, job) == ["OUT_OF_MEMORY|0:125"] * 2


def test_a_job_that_outlives_its_steps_lack_of_memory_completes(cluster):
    cluster.write("hogs", HOGS)
    job = cluster.submit("--mem=500", "--wrap", "srun --mem=50 ./hogs; true")
    assert accounts(cluster, job, "State") == ["COMPLETED", "COMPLETED", "OUT_OF_MEMORY"]


def test_the_cluster_withholds_a_limit_unless_it_is_asked_for(cluster):
    def limits(options):
        show = "bash -c 'ulimit -Sn; ulimit -Ss'"
        return cluster.out(f"ulimit -Sn 99; ulimit -Ss 4000; srun {options} {show}").split()

    assert limits("--propagate") == ["99", "4000"]
    nodes_own = limits("--propagate=NONE")
    assert "99" not in nodes_own
    assert limits("") == [nodes_own[0], "4000"]
    assert limits("--propagate=NOFILE") == ["99", nodes_own[1]]


def test_a_jobs_options_reach_its_steps(cluster):
    show = "printenv SLURM_ACCTG_FREQ SLURM_OOM_KILL_STEP"
    assert cluster.out(f"salloc -Q --acctg-freq=5 --oom-kill-step {show}") == "task=5\n1"
    assert "only tasks are sampled" in cluster.fails("srun --acctg-freq=energy=5 true")
    assert "as in task=30" in cluster.fails("srun --acctg-freq=tusk=5 true")


def test_a_node_that_cannot_constrain_drains_and_runs_nothing(make_cluster):
    cluster = make_cluster(
        DEFAULT_CONF + "TaskPlugin=task/cgroup\n",
        {
            "cgroup.conf": "CgroupMountpoint=/nowhere\nInclude more\n",
            "more": "ConstrainRAMSpace=yes",
        },
    )
    job = cluster.submit("--wrap", "true")
    expected = "drained Cannot enforce cgroup.conf: cgroup v2 is not mounted on /nowhere"
    eventually(lambda: cluster.out("sinfo", "-h", "-o", "%T %E") == expected, "all are drained")
    assert cluster.state(job) == "PENDING"


def test_tracking_alone_does_without_cgroups(make_cluster):
    cluster = make_cluster(
        DEFAULT_CONF + "ProctrackType=proctrack/cgroup\n",
        {"cgroup.conf": "CgroupMountpoint=/nowhere\nConstrainRAMSpace=yes\n"},
    )
    assert cluster.out("srun -Q echo ran") == "ran"
    assert "tracking processes without cgroups" in cluster.log("n1")
    assert "cgroup.conf:2: ConstrainRAMSpace has no effect" in cluster.log("controller")


def test_a_mistake_in_cgroup_conf_is_refused_with_its_line(make_cluster):
    cluster = make_cluster(None)
    for line, words in [
        ("ConstrainRamSpce=yes", "the nearest known one is ConstrainRAMSpace"),
        ("AllowedRAMSpace=-5", "is not a percentage"),
        ("CgroupMountpoint=sys", "absolute path"),
    ]:
        result = cluster.up(files={"cgroup.conf": f"# limits\n{line}\n"}, check=False)
        assert result.returncode == 1
        assert re.search(f"cgroup.conf:2: .*{words}", result.stderr)
