"""sluice wait."""

import re

import pytest
from bus import Dealer, Refused
from harness import DEFAULT_CONF, eventually

CONF = DEFAULT_CONF + "MinJobAge=1\n"


def gated(cluster, gate, *options, then="true"):
    script = f"until [ -e {gate} ]; do sleep 0.05; done; {then}"
    return cluster.submit("-o", "/dev/null", *options, "--wrap", script)


def awaits(cluster):
    """How many job_await requests the controller has had."""
    found = re.search(r"job_await.*?count:(\d+)", cluster.out("sdiag"), re.I)
    return int(found[1]) if found else 0


def begin_waiting(cluster, *jobs):
    before = awaits(cluster)
    waiter = cluster.popen("sluice", "wait", *jobs)
    eventually(lambda: awaits(cluster) > before, "it waits")
    return waiter


def test_it_asks_once_and_exits_with_the_highest_status_even_of_a_forgotten_job(cluster):
    slow, quick = gated(cluster, "slow", then="exit 3"), gated(cluster, "quick", then="exit 7")
    waiter = begin_waiting(cluster, slow, quick)
    asked = awaits(cluster)
    (cluster.work / "quick").touch()
    eventually(lambda: cluster.run("scontrol", "show", "job", quick, check=False).returncode)
    assert (waiter.poll(), awaits(cluster)) == (None, asked)
    (cluster.work / "slow").touch()
    assert waiter.wait() == 7
    assert f"job {slow} ended as FAILED, with exit code 3:0" in waiter.stderr.read()
    assert cluster.run("sluice", "wait", "-Q", quick, check=False).returncode == 7


def test_an_array_or_some_of_its_tasks(cluster):
    job = gated(cluster, "task$SLURM_ARRAY_TASK_ID", "-a1-4%1", then="exit $SLURM_ARRAY_TASK_ID")
    some, whole = begin_waiting(cluster, f"{job}_[2-3]"), begin_waiting(cluster, job)
    for task in (1, 2, 3):
        (cluster.work / f"task{task}").touch()
    assert (some.wait(), whole.poll()) == (3, None)
    (cluster.work / "task4").touch()
    assert whole.wait() == 4


def test_it_lasts_through_a_requeue_and_a_restart_and_covers_every_component(cluster):
    job = gated(cluster, "again", "-n1", ":", "-n1")
    cluster.wait_state(f"{job}+0", "RUNNING")
    waiter = begin_waiting(cluster, job)
    cluster.run("scontrol", "requeue", job)
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scontrol", "update", f"job={job}", "starttime=now", check=False)
    assert waiter.poll() is None
    (cluster.work / "again").touch()
    assert waiter.wait() == 0


def test_a_cancelled_job_is_no_success_and_other_ends_have_statuses_of_their_own(cluster):
    job = cluster.submit("-H", "--wrap", "true")
    for arguments, status in ((f"-t 0:01 {job}", 124), (f"{job} 999999", 127), (f"{job}.0", 125)):
        assert cluster.run(f"sluice wait {arguments}", check=False).returncode == status
    waiter = begin_waiting(cluster, job)
    cluster.run("scancel", job)
    assert waiter.wait() == 143


@pytest.mark.parametrize(("arguments", "said"), [("", "which jobs"), ("x", "Invalid job id")])
def test_bad_arguments_are_named(cluster, arguments, said):
    assert said in cluster.fails(f"sluice wait {arguments}")


def test_an_array_stays_private_when_the_task_with_its_id_is_forgotten(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=jobs\nMinJobAge=1\n")
    script = "[ $SLURM_JOB_ID = $SLURM_ARRAY_JOB_ID ] || sleep 600"
    job = cluster.submit("-a", "1-2", "-o", "/dev/null", "--wrap", script)
    eventually(lambda: cluster.out("squeue -h -t all -o %A").split() == [str(int(job) + 1)])
    with Dealer(cluster.door()) as caller, pytest.raises(Refused, match="another user"):
        caller.ask("job_await", {"job_id": int(job), "until": "ended"}, anonymous=True, ttl_ms=5000)
