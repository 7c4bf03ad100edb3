"""Jobs and steps whose components differ in shape."""

import signal

import pytest
from harness import PATIENCE_S, eventually

CONF = """
ClusterName=test
KillWait=2
NodeName=n[1-3] CPUs=4 RealMemory=1000
PartitionName=main Nodes=n[1-2] Default=YES
PartitionName=side Nodes=n3
"""

SLEEP = ("--wrap", "sleep 100")


def queue(cluster, *arguments, form="%i %T"):
    return sorted(cluster.out("squeue", "-h", "-o", form, *arguments).splitlines())


def running(cluster, *arguments):
    job = cluster.submit(*arguments)
    eventually(lambda: set(queue(cluster, "-j", job, form="%T")) == {"RUNNING"})
    return job


def lines(cluster, command):
    return sorted(cluster.out(command).splitlines())


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sbatch -n1 : -p nowhere --wrap true", "component 1"),
        ("sbatch -N2 --exclusive : -n1 --wrap true", "at the same time"),
        ("sbatch -a 1-2 : -n1 --wrap true", "cannot be an array"),
        ("sbatch $(yes ': -n1' | head -128) --wrap true", "128 components"),
        ("srun --het-group=1 true", "running job"),
        ("salloc -n1 : -n1 srun true : true : true", "maximum value of 1"),
        ("salloc -n1 : -n1 srun --het-group=0 true : --het-group=0 true", "named twice"),
        ("salloc -N1 srun true : true", "nodes of its own"),
    ],
)
def test_what_cannot_run_is_refused_whole(cluster, command, words):
    assert words in cluster.fails(command)
    eventually(lambda: queue(cluster) == [])


def test_components_wait_for_one_another_and_keep_their_turn(cluster):
    blocker = running(cluster, "-p", "side", "--exclusive", *SLEEP)
    job = cluster.submit("-N2", "--exclusive", ":", "-p", "side", *SLEEP)
    later = cluster.submit(*SLEEP)
    assert queue(cluster, "-j", f"{job},{later}") == sorted(
        [f"{job}+0 PENDING", f"{job}+1 PENDING", f"{later} PENDING"]
    )
    assert "cancelled whole" in cluster.fails("scancel", f"{job}+1")
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scancel", blocker)
    eventually(lambda: queue(cluster, "-j", job) == [f"{job}+0 RUNNING", f"{job}+1 RUNNING"])
    assert cluster.state(later) == "PENDING"


def test_a_held_component_holds_all_and_blocks_nobody(cluster):
    job = cluster.submit("-N2", "--exclusive", ":", "-p", "side", "-H", *SLEEP)
    assert queue(cluster, "-j", job, form="%r") == ["JobHeldUser"] * 2
    assert cluster.out("srun echo free") == "free"
    cluster.run("scontrol", "release", job)
    eventually(lambda: queue(cluster, "-j", job, form="%T") == ["RUNNING"] * 2)


def test_a_particular_component_chooses_first(cluster):
    job = running(cluster, "--exclusive", ":", "-w", "n1", *SLEEP)
    assert queue(cluster, "-j", job, form="%i %N") == [f"{job}+0 n2", f"{job}+1 n1"]


def test_only_the_leader_takes_the_others_with_it(cluster):
    job = running(cluster, "-J", "trio", "-t", "5", ":", "-n2", ":", "-t", "7", *SLEEP)
    assert queue(cluster, form="%i %j %l %C") == [
        f"{job}+0 trio 5:00 1",
        f"{job}+1 trio 5:00 2",
        f"{job}+2 trio 7:00 1",
    ]
    assert f"HetJobIdSet={job}-{int(job) + 2}" in cluster.out(f"scontrol show job {job}+2")
    cluster.run("scancel", f"{job}+1")
    eventually(lambda: queue(cluster, form="%i") == [f"{job}+0", f"{job}+2"])
    cluster.run("scancel", f"{job}+0")
    cluster.wait_done(job)

    def history(options):
        return cluster.out(f"sacct -nXP -o JobID {options}").split()

    everything = [f"{job}+{offset}" for offset in range(3)]
    assert history(f"-j {job}") == history(f"-j {job}+1 --whole-hetjob") == everything
    assert history(f"-j {job}+1") == history(f"-j {int(job) + 1}") == [f"{job}+1"]
    assert history(f"-j {job} --whole-hetjob=no") == [f"{job}+0"]


def test_ranks_labels_and_input_span_the_components(cluster):
    task = "sh -c 'echo $0 $SLURM_PROCID/$SLURM_NTASKS $SLURM_NODEID $SLURMD_NODENAME $(cat)'"
    assert lines(cluster, f"echo hi | srun -l -n2 {task} a : -p side {task} b") == [
        "0: a 0/3 0 n1 hi",
        "1: a 1/3 0 n1 hi",
        "2: b 2/3 1 n3 hi",
    ]


def test_steps_have_their_components_shape_and_a_common_id(cluster):
    cluster.write(
        "job.sh",
        """#!/bin/sh
srun --het-group=1 sh -c 'echo $SLURM_STEP_ID $((SLURM_JOB_ID_HET_GROUP_1 - SLURM_JOB_ID))'
srun --het-group=0,1 sh -c 'echo $SLURM_STEP_ID ${SLURM_CPUS_PER_TASK:-none}' | sort
sbatch -Q -W -o inner.out --wrap 'env | grep -c _HET_; true'
cat inner.out
""",
    )
    shown = cluster.out("salloc -Q -c2 : -p side -n2 ./job.sh").splitlines()
    assert shown == ["0 1", "0 1", "1 2", "1 none", "1 none", "0"]


def test_a_plain_job_runs_a_heterogeneous_step_on_separate_nodes(cluster):
    show = "printenv SLURMD_NODENAME"
    shown = lines(cluster, f"salloc -Q -N2 --exclusive srun -l -n2 {show} : -w n1 {show}")
    assert shown == ["0: n2", "1: n2", "2: n1"]


def test_each_component_may_have_its_own_output_file(cluster):
    cluster.run("srun -o a.out echo a : -o b.out echo b")
    assert [(cluster.work / name).read_text() for name in ("a.out", "b.out")] == ["a\n", "b\n"]


def test_a_failure_in_one_component_is_the_steps(cluster):
    assert cluster.run("srun true : sh -c 'exit 7'", check=False).returncode == 7
    assert "task 1: Exited with exit code 3" in cluster.fails("srun -K sleep 99 : sh -c 'exit 3'")


def test_signals_reach_every_component(cluster):
    cluster.write("task", "#!/bin/sh\ntrap 'echo got; exit' USR1\necho up\nsleep 99 & wait\n")
    srun = cluster.popen("srun", "./task", ":", "-p", "side", "./task")
    assert [srun.stdout.readline() for _ in range(2)] == ["up\n"] * 2
    srun.send_signal(signal.SIGUSR1)
    assert srun.communicate(timeout=PATIENCE_S)[0] == "got\n" * 2


def test_a_killed_srun_ends_all_its_pieces_and_leaves_the_job(cluster):
    job = running(cluster, "-n1", ":", "-p", "side", *SLEEP)
    srun = cluster.popen("srun", "--jobid", job, "--het-group=0-1", "sh", "-c", "echo; sleep 99")
    assert [srun.stdout.readline() for _ in range(2)] == ["\n"] * 2
    srun.kill()
    eventually(lambda: queue(cluster, "-s", form="%i") == [f"{job}+0.batch"])
    assert queue(cluster, form="%T") == ["RUNNING"] * 2


def test_a_requeue_takes_all_components_and_is_asked_of_the_leader(cluster):
    script = "echo $SLURM_RESTART_COUNT $SLURM_HET_SIZE >>runs; sleep 99"
    job = running(cluster, "-n1", ":", "-p", "side", "--wrap", script)
    runs = cluster.work / "runs"
    eventually(lambda: runs.exists() and runs.read_text())
    assert "only whole" in cluster.fails("scontrol", "requeue", f"{job}+1")
    cluster.run("scontrol", "requeuehold", job)
    eventually(lambda: queue(cluster, form="%T %r") == ["PENDING JobHeldUser"] * 2)
    cluster.run("scontrol", "release", job)
    eventually(lambda: runs.read_text() == "2\n1 2\n")


def test_losing_a_node_of_any_component_requeues_all(make_cluster):
    cluster = make_cluster(CONF)
    job = running(cluster, "-n1", ":", "-p", "side", *SLEEP)
    cluster.run("scontrol update NodeName=n3 State=DOWN Reason=test")
    eventually(lambda: queue(cluster) == [f"{job}+0 PENDING", f"{job}+1 PENDING"])
    assert cluster.out("srun -N2 --exclusive true") == ""
