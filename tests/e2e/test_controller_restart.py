"""What the controller has acknowledged outlives it, and nothing happens twice."""

import contextlib
import itertools
import resource
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bus import Dealer, Refused, batch_job
from harness import DEFAULT_CONF, PATIENCE_S, eventually, is_alive

NEWEST = 2**64 - 1


def restart(cluster, signal_number=signal.SIGKILL):
    cluster.kill("controller", signal_number)
    cluster.revive()


def lines_of(path):
    return path.read_text().split() if path.exists() else []


def account(cluster, jobs, fields):
    return cluster.out("sacct", "-nXP", "-j", jobs, "-o", fields)


def wait_for_empty_queue(cluster):
    eventually(lambda: not cluster.out("squeue", "-h"), "the queue is empty")


def test_kills_in_a_stream_of_submissions_lose_and_repeat_nothing(make_cluster):
    cluster = make_cluster()
    acknowledged, enough = {}, threading.Event()

    def submit_until_enough(submitter):
        for number in itertools.takewhile(lambda _: not enough.is_set(), itertools.count()):
            mark = f"{submitter}-{number}"
            script = f"echo {mark}=$SLURM_JOB_ID >>marks"
            acknowledged[mark] = cluster.submit("-J", mark, "-o", "/dev/null", "--wrap", script)

    with ThreadPoolExecutor() as pool:
        submitters = [pool.submit(submit_until_enough, name) for name in "abcd"]
        try:
            for _ in range(5):
                goal = len(acknowledged) + 25
                eventually(
                    lambda goal=goal: len(acknowledged) >= goal or any(s.done() for s in submitters)
                )
                restart(cluster)
        finally:
            enough.set()
        for submitter in submitters:
            submitter.result()
    wait_for_empty_queue(cluster)

    assert sorted(lines_of(cluster.work / "marks")) == sorted(
        f"{mark}={job}" for mark, job in acknowledged.items()
    )
    history = cluster.out("sacct -nXPD -S 2000-01-01 -o jobid,jobname,state").splitlines()
    assert sorted(history) == sorted(
        f"{job}|{mark}|COMPLETED" for mark, job in acknowledged.items()
    )


def test_running_work_keeps_its_exit_codes(cluster):
    def gated(name, code):
        return (
            f"echo $SLURM_JOB_ID >{name}; until [ -e {name}.go ]; do sleep 0.02; done; exit {code}"
        )

    during = cluster.submit("--wrap", "echo $$ >during.pid; " + gated("during", 3))
    after = cluster.submit("--wrap", gated("after", 4))
    srun = cluster.popen("srun", "-N2", "sh", "-c", "trap 'echo bye' EXIT; " + gated("srun", 5))
    eventually(lambda: all(lines_of(cluster.work / name) for name in ("during", "after", "srun")))

    cluster.kill("controller")
    (cluster.work / "during.go").touch()
    eventually(lambda: not is_alive(lines_of(cluster.work / "during.pid")[0]))
    cluster.revive()
    cluster.wait_state(during, "FAILED")
    assert cluster.state(after) == "RUNNING"

    restart(cluster)
    (cluster.work / "after.go").touch()
    (cluster.work / "srun.go").touch()
    assert srun.communicate(timeout=PATIENCE_S)[0] == "bye\nbye\n"
    assert srun.returncode == 5
    wait_for_empty_queue(cluster)
    jobs = f"{during},{after},{lines_of(cluster.work / 'srun')[0]}"
    assert account(cluster, jobs, "state,exitcode").split() == [f"FAILED|{n}:0" for n in (3, 4, 5)]


def test_waiting_jobs_start_with_the_stored_script_and_environment(cluster):
    jobs = [
        cluster.submit("-H", "-w", "n1", "--wrap", f"echo {n}$WORD", env={"WORD": f"w{n}"})
        for n in range(6)
    ]
    restart(cluster)
    cluster.run("scontrol", "release", ",".join(jobs))
    wait_for_empty_queue(cluster)
    for n, job in enumerate(jobs):
        assert lines_of(cluster.work / f"slurm-{job}.out") == [f"{n}w{n}"]


def test_ids_go_on_and_wrap(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "FirstJobId=100\nMaxJobId=104\nMinJobAge=1\n")
    ids = [cluster.submit("-H", "--wrap", "true")]
    for name in "abcde":
        restart(cluster, signal.SIGKILL if name in "ace" else signal.SIGTERM)
        if name == "e":
            eventually(lambda: "101" not in cluster.out("squeue -h -t all -o %i").split())
        ids.append(cluster.submit("-W", "-J", name, "--wrap", "true"))
    assert ids == ["100", "101", "102", "103", "104", "101"]
    assert account(cluster, "101", "jobname") == "e"
    assert cluster.out("sacct -nXPD -j 101 -o jobname").split() == ["a", "e"]


def test_a_repeated_token_gets_the_same_reply_and_tie(cluster):
    allocation = {"spec": {"kind": "interactive", "name": "once", "work_dir": "/"}}
    with Dealer(cluster.door()) as caller:
        first = caller.ask("job_submit", allocation, token=41)
        job = str(first["job_id"])
        assert caller.ask("job_submit", allocation, token=41) == first
        with pytest.raises(Refused, match="another kind of request"):
            caller.ask("job_release", {"job_id": first["job_id"]}, token=41)
        # The new door knows nothing of the tie, until the stored reply tells it.
        cluster.kill("broker")
    restart(cluster)
    with Dealer(cluster.door()) as caller:
        assert caller.ask("job_submit", allocation, token=41) == first
        assert cluster.out("squeue -h -n once -o %i") == job
    cluster.wait_done(job)


def test_a_failure_is_not_kept(cluster):
    with Dealer(cluster.door()) as caller:
        with pytest.raises(Refused, match="partition"):
            caller.ask("job_submit", batch_job(cluster, "true", partition="no"), token=42)
        assert "job_id" in caller.ask("job_submit", batch_job(cluster, "true"), token=42)


def test_events_have_no_gap(cluster):
    with Dealer(cluster.door()) as caller:
        start = caller.ask("event_replay", {"after": NEWEST})["newest"]
        jobs = []
        for signal_number in (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
            jobs.append(int(cluster.submit("-W", "--wrap", "true")))
            restart(cluster, signal_number)
        page = caller.ask("event_replay", {"after": start})

    assert [event["sequence"] for event in page["events"]] == [
        *range(start + 1, page["newest"] + 1)
    ]
    assert "purged" not in page
    for job in jobs:
        own = [e["state"] for e in page["events"] if e.get("job_id") == job and "topic" not in e]
        assert own[:3] == ["PENDING", "RUNNING", "COMPLETED"]


@contextlib.contextmanager
def full_disk(cluster):
    pid = cluster.pid("controller")
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("ending", ["room", "crash"])
def test_a_full_disk_refuses_in_words_and_acknowledges_nothing(cluster, ending):
    marks = cluster.work / f"marks-{ending}"
    earlier = cluster.submit("-W", "--wrap", "true")
    wait_for_empty_queue(cluster)
    with Dealer(cluster.door()) as caller:
        with full_disk(cluster):
            caught = caller.send("job_submit", batch_job(cluster, f"echo ran >>{marks}"))
            with pytest.raises(Refused, match="Unable to save state"):
                caller.ask("job_query", ttl_ms=15000)  # too short for the door to repeat it
            refusal = cluster.fails("sbatch", "--wrap", f"echo refused >>{marks}")
            assert "Unable to save state" in refusal and "sluice.db" in refusal
            assert account(cluster, earlier, "state") == "COMPLETED"
            federated = cluster.out("sacct", "--federation", "-nPX", "-j", earlier, "-o", "State")
            assert federated == "COMPLETED"
            assert caller.is_unanswered() and not marks.exists()
            if ending == "crash":
                restart(cluster)
        job = str(caller.reply(caught)["job_id"])
    cluster.wait_state(job, "COMPLETED")
    assert lines_of(marks) == ["ran"]


def cut_in_half(store):
    store.write_bytes(store.read_bytes()[: store.stat().st_size // 2])


def make_newer(store):
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 999")


def test_a_damaged_or_newer_store_is_refused(cluster):
    job = cluster.submit("-H", "--wrap", "true")
    command = Path(f"/proc/{cluster.pid('controller')}/cmdline").read_text().split("\0")[:-1]
    assert "another controller uses" in cluster.fails(
        *[w for w in command if "--pid-file" not in w]
    )

    cluster.kill("controller", signal.SIGTERM)
    store = cluster.dir / "state/sluice.db"
    whole = store.read_bytes()
    for harm, words in ((cut_in_half, "is damaged"), (make_newer, "has format 999")):
        harm(store)
        assert words in cluster.fails(*command)
        store.write_bytes(whole)
    cluster.revive()
    assert cluster.state(job) == "PENDING"
