"""What the controller does around its core: bad bodies, waits for events, and the name service."""

import os
import pwd
import random
import signal
import subprocess

import pytest
from bus import Dealer, Refused, batch_job, decode, encode
from harness import OTHER_USER, PATIENCE_S, SLUICE, USER, eventually

NEWEST = 2**64 - 1
STRANGER = 54321


@pytest.mark.parametrize(
    "kind",
    ["ping", "job_submit", "job_query", "history_query", "job_script_query", "event_replay"],
)
def test_a_malformed_body_gets_a_failure(cluster, kind):
    pid = cluster.pid("controller")
    with Dealer(cluster.door()) as caller:
        for body in (b"\xc1", b"\x81\x01", b"\xdf\xff\xff\xff\xff", b"\x81\x01" * 100000):
            with pytest.raises(Refused, match="Malformed message"):
                caller.ask(kind, body)
        assert caller.ask("ping")["cluster"] == "test"
    assert cluster.pid("controller") == pid


def test_altered_requests_all_get_an_answer(cluster):
    chance = random.Random(7)
    named = {
        "jobs": [{"id": 1, "tasks": "1-9:2"}],
        "nodes": "n[1-2]",
        "states": ["running", "failed"],
    }
    requests = {
        "history_query": {"filter": named, "since": 5, "until": 2**40, "steps": True, "after": 1},
        "job_script_query": {"job": {"id": 1, "tasks": "3"}},
        "job_submit": batch_job(cluster, "true", hold="user", array="1-3", required_nodes="n[1-2]"),
    }
    with Dealer(cluster.door()) as caller:
        for kind, request in [*requests.items()] * 200:
            body = bytearray(encode(kind, request))
            body[chance.randrange(len(body))] = chance.randrange(256)
            request_id = caller.send(kind, bytes(body))
            head, _ = caller.socket.recv_multipart()
            assert decode("envelope", head)["id"] == request_id


def test_a_wait_for_events_is_answered_by_the_next(cluster):
    with Dealer(cluster.door()) as caller:
        newest = caller.ask("event_replay", {"after": NEWEST})["newest"]
        waits = [caller.send("event_replay", {"after": n, "wait": True}) for n in (newest, NEWEST)]
        assert caller.is_unanswered()
        job = int(cluster.submit("-H", "--wrap", "true"))
        for _ in waits:
            event = caller.receive()[1]["events"][0]
            assert (event["sequence"], event["job_id"]) == (newest + 1, job)
        assert caller.ask("event_replay", {"after": newest + 10**6, "wait": True})["purged"]


def test_history_has_what_was_just_acknowledged(cluster):
    with Dealer(cluster.door()) as caller:
        for _ in range(30):
            job = caller.ask("job_submit", batch_job(cluster, "true", hold="user"))["job_id"]
            (found,) = caller.ask("history_query", {"filter": {"jobs": [{"id": job}]}})["jobs"]
            assert found["id"] == job
            assert not {"script_hash", "command_hash"} & found.keys()


def test_scripts_beyond_the_cache_all_run(cluster):
    """Ten of nearly 4 MiB are more than is cached."""
    padding = "#" * (4 * 2**20 - 1000)
    with Dealer(cluster.door()) as caller:
        bodies = (
            batch_job(cluster, f"echo {n} >>large; exit\n{padding}", hold="user") for n in range(10)
        )
        jobs = [str(caller.ask("job_submit", body)["job_id"]) for body in bodies]
    cluster.run("scontrol", "release", ",".join(jobs))
    eventually(lambda: not cluster.out("squeue", "-h"))
    assert sorted(map(int, (cluster.work / "large").read_text().split())) == [*range(10)]


@pytest.mark.root
def test_a_job_has_its_user_s_groups_and_a_stranger_has_no_name(cluster):
    job = cluster.submit("-W", "--wrap", "id -G", user=USER)
    assert cluster.out(f"cat slurm-{job}.out") == cluster.out("id", "-G", USER)
    assert cluster.out("squeue", "-h", "-t", "all", "-j", job, "-o", "%u %g") == f"{USER} {USER}"

    with pytest.raises(KeyError):
        pwd.getpwuid(STRANGER)
    as_stranger = f"setpriv --reuid {STRANGER} --regid {STRANGER} --clear-groups"
    job = cluster.out(f"{as_stranger} sbatch --parsable -W --wrap 'id -G'")
    assert cluster.out(f"cat slurm-{job}.out") == str(STRANGER)


@pytest.mark.root
def test_a_stalled_name_service_holds_up_only_new_users(make_cluster):
    if subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("needs a mount namespace")
    cluster = make_cluster()
    cluster.submit("-H", "--wrap", "true", user=USER)
    cluster.kill("controller")
    cluster.run("unshare", "--mount", SLUICE, "up", "--dir", cluster.dir)

    # For the controller alone, /etc/passwd becomes a pipe that nobody writes to.
    pipe = cluster.root / "passwd"
    os.mkfifo(pipe)
    within = ("nsenter", "--mount", "--target", cluster.pid("controller"))
    cluster.run(*within, "mount", "--bind", pipe, "/etc/passwd")
    newcomer = cluster.popen("sbatch", "-H", "--wrap", "true", user=OTHER_USER)

    for _ in range(3):
        assert cluster.state(cluster.submit("-H", "--wrap", "true", user=USER)) == "PENDING"
    assert "name service is slow" in cluster.log("controller")
    assert newcomer.poll() is None

    cluster.kill("controller", signal.SIGTERM)
    cluster.revive()
    assert newcomer.wait(PATIENCE_S) == 0
    assert cluster.out("squeue", "-h", "-u", OTHER_USER, "-o", "%u") == OTHER_USER
