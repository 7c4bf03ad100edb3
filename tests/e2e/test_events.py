"""sluice events."""

import json
import re
import signal
import time

import pytest
from bus import Dealer
from harness import DEFAULT_CONF, OTHER_USER, USER, eventually
from test_standby import CONF as PAIR
from test_standby import roles


def stored(cluster, *options, user=None):
    said = cluster.out("sluice", "events", "--no-follow", "--json", *options, user=user)
    return [json.loads(line) for line in said.splitlines()]


def newest(cluster):
    return stored(cluster)[-1]["sequence"]


class Follower:
    """`sluice events`, writing to a file, where only flushing makes its lines show."""

    def __init__(self, cluster, door="broker", user=None):
        self.cluster, self.since = cluster, newest(cluster)
        self.path = cluster.work / f"events-after-{self.since}-{door}-{user}"
        with self.path.open("w") as output:
            command = ("sluice", "events", "--json", "--since", self.since)
            env = {"SLUICE_DOOR": cluster.door(door)}
            self.process = cluster.popen(*command, stdout=output, env=env, user=user)

    def seen(self):
        return [json.loads(line) for line in self.path.read_text().split("\n")[:-1]]

    def catches_up(self):
        expected = stored(self.cluster, "--since", self.since)
        assert expected
        eventually(lambda: len(self.seen()) >= len(expected), "the follower has every event")
        seen = self.seen()
        assert seen[: len(expected)] == expected
        assert [event["sequence"] - self.since for event in seen] == [*range(1, len(seen) + 1)]


def test_a_job_is_followed_from_submission_to_exit_code(cluster):
    job = cluster.submit("-J", "told", "-w", "n2", "--wrap", "srun true; exit 3")
    cluster.wait_state(job, "FAILED")
    events = stored(cluster, "--job", job, "--topic", "job")
    assert [event["state"] for event in events] == ["PENDING", "RUNNING", "FAILED"]
    assert (events[-1]["exit_code"], events[-1]["signal"], events[-1]["nodes"]) == (3, 0, "n2")
    last = cluster.out("sluice", "events", "--no-follow", "-j", job, "-t", "job").splitlines()[-1]
    assert re.match(
        rf"\d+ [\d-]+T[\d:]+ job {job} FAILED name=told user=\w+ nodes=n2 exit=3:0", last
    )
    steps = stored(cluster, "-j", f"{job}.0", "-t", "step")
    assert [(event["subject"], event["state"]) for event in steps] == [
        (f"{job}.0", "RUNNING"),
        (f"{job}.0", "COMPLETED"),
    ]


def test_one_task_of_an_array_can_be_chosen(cluster):
    job = cluster.submit("-a", "1-3", "--wrap", "true")
    cluster.wait_done(job)
    first = stored(cluster, "-j", f"{job}_2")[0]
    assert (first["subject"], first["state"]) == (f"{job}_[1-3]", "PENDING")
    assert "array_task_id" not in first
    ended = [e for e in stored(cluster, "-j", job, "-t", "job") if e["state"] == "COMPLETED"]
    assert sorted(event["array_task_id"] for event in ended) == [1, 2, 3]
    chosen = [
        e for e in stored(cluster, "-j", f"{job}_2", "-t", "job") if e["state"] == "COMPLETED"
    ]
    assert [event["subject"] for event in chosen] == [f"{job}_2"]


@pytest.mark.root
def test_a_user_can_be_chosen(cluster):
    since = newest(cluster)
    cluster.submit("-H", "--wrap", "true")
    theirs = cluster.submit("-H", "--wrap", "true", user=USER)
    assert {event["subject"] for event in stored(cluster, "--since", since, "-u", USER)} == {theirs}


def test_without_since_only_new_events_come_and_count_ends_them(cluster):
    cluster.submit("-H", "-J", "old", "--wrap", "true")
    watcher = cluster.popen("sluice", "events", "--count", 2, "--topic", "job")
    eventually(
        lambda: cluster.submit("-HJ", "new", "--wrap", "true") and watcher.poll() is not None
    )
    assert watcher.returncode == 0
    assert re.findall(r"name=(\w+)", watcher.stdout.read()) == ["new", "new"]


@pytest.mark.parametrize("daemon", ["broker", "controller"])
def test_no_event_is_lost_or_repeated_when_a_daemon_is_killed(cluster, daemon):
    follower = Follower(cluster)
    cluster.submit("-H", "--wrap", "true")
    job = cluster.submit("--wrap", f"touch {daemon}.on; until rm {daemon}.go; do sleep 0.05; done")
    eventually((cluster.work / f"{daemon}.on").exists)
    follower.catches_up()

    cluster.kill(daemon)
    (cluster.work / f"{daemon}.go").touch()
    eventually(lambda: not (cluster.work / f"{daemon}.go").exists())
    cluster.revive()
    cluster.wait_state(job, "COMPLETED")
    follower.catches_up()
    cluster.submit("-H", "--wrap", "true")
    follower.catches_up()
    follower.process.kill()


def test_a_follower_that_was_stopped_catches_up_over_several_pages(cluster):
    follower = Follower(cluster)
    job = cluster.submit("-H", "--wrap", "true")
    follower.catches_up()
    follower.process.send_signal(signal.SIGSTOP)
    jobs = ",".join([job, *(cluster.submit("-H", "--wrap", "true") for _ in range(29))])
    cluster.run("scontrol", input="".join(f"update job={jobs} comment={n}\n" for n in range(80)))
    follower.process.send_signal(signal.SIGCONT)
    follower.catches_up()
    assert len(follower.seen()) > 2000
    follower.process.kill()


@pytest.mark.parametrize("seconds", [0, pytest.param(60, marks=pytest.mark.slow)])
def test_followers_whose_queues_overflow_slow_nobody_and_miss_nothing(cluster, seconds):
    stopped, running = [Follower(cluster), Follower(cluster, "n1")], Follower(cluster, "n2")
    jobs = ",".join(cluster.submit("-HJ", "x" * 1000, "--wrap", "true") for _ in range(20))
    for follower in stopped:
        follower.catches_up()
        follower.process.send_signal(signal.SIGSTOP)
    until = time.monotonic() + seconds
    # 8,000 events of a kilobyte are more than a door's 4 MiB and the socket's 2 MiB.
    cluster.run("scontrol", input="".join(f"update job={jobs} comment={n}\n" for n in range(400)))
    while time.monotonic() < until:
        cluster.run("srun true")
        time.sleep(0.5)
    running.catches_up()
    for follower in stopped:
        follower.process.send_signal(signal.SIGCONT)
        follower.catches_up()
        assert len(follower.seen()) > 8000
    for follower in (*stopped, running):
        follower.process.kill()


def test_followers_live_through_takeovers(make_cluster):
    cluster = make_cluster(PAIR)
    leader, other = roles(cluster)
    followers = [Follower(cluster), Follower(cluster, "n2")]
    job = cluster.submit("-a", "1-60", "-o", "/dev/null", "--wrap", "sleep 0.05")
    eventually(lambda: len(followers[0].seen()) > 10)
    cluster.kill(leader)
    cluster.run("sluice", "wait", job)
    cluster.revive()
    assert roles(cluster) == [other, leader]
    cluster.run("scontrol takeover 0")
    cluster.run("srun true")
    for follower in followers:
        follower.catches_up()
    takeovers = [event for event in followers[0].seen() if event["state"] == "TAKEOVER"]
    assert [(event["detail"].split()[0], "actor" in event) for event in takeovers] == [
        ("head2", False),
        ("head1", True),
    ]


def test_what_admins_change_is_told_with_who_did_it(make_cluster):
    cluster = make_cluster()
    job = cluster.submit("-H", "--wrap", "true")
    since, me = newest(cluster), cluster.out("id -un")
    cluster.run(f"""set -e
        scontrol update nodename=n1 state=drain reason=fan
        scontrol create partitionname=new nodes=n2
        scontrol update partitionname=new state=down
        scontrol delete partitionname=new
        scontrol create reservation reservationname=r users={me} start=now duration=5 nodes=n3
        scontrol delete reservationname=r
        sacctmgr -i add account physics
        scancel {job}""")
    events = [event for event in stored(cluster, "--since", since) if "actor" in event]
    assert {event["actor"] for event in events} == {me}
    assert [f"{e['subject']} {e['state']}" for e in events if e["topic"] != "admin"] == [
        *("n1 DRAINED", "new CREATED", "new DOWN", "new DELETED"),
        *("r CREATED", "r ACTIVE", "r INACTIVE", "r DELETED", f"{job} CANCELLED"),
    ]
    said = cluster.out("sluice", "events", "--no-follow", "--since", since, "-t", "admin", "-u", me)
    assert f"admin nodes UPDATED by={me} detail=update NodeName=n1 State=DRAIN Reason=fan" in said
    assert re.search(r"admin settings .* detail=update PartitionName=new State=down", said, re.I)
    assert re.search(r"admin accounts .* detail=.*add account physics", said)
    assert "detail=delete ReservationName=r" in said


def test_one_jobs_events_can_be_asked_for(cluster):
    job, _ = (cluster.submit("-W", "-o", "/dev/null", "--wrap", "srun true") for _ in range(2))
    with Dealer(cluster.door()) as caller:
        events = caller.ask("event_replay", {"job_id": int(job)})["events"]
    assert [event["sequence"] for event in events] == [
        event["sequence"] for event in stored(cluster, "-j", job)
    ]


@pytest.mark.root
def test_a_follower_sees_only_what_its_user_may(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=jobs,reservations\n")
    cluster.run(f"""set -e
        sacctmgr -i add account physics
        sacctmgr -i add user {USER},mail account=physics
        sacctmgr -i add coordinator account=physics names=mail""")
    followers = {user: Follower(cluster, "n1", user) for user in (USER, OTHER_USER, "mail")}
    cluster.run("scontrol create reservation users=root start=now duration=5 nodes=n3")
    jobs = {user: cluster.submit("-H", "--wrap", "true", user=user) for user in (USER, OTHER_USER)}
    cluster.run("scontrol update nodename=n2 state=drain reason=last")
    for user, owner in ((USER, USER), (OTHER_USER, OTHER_USER), ("mail", USER)):
        seen = followers[user].seen
        eventually(lambda seen=seen: any(event["subject"] == "n2" for event in seen()))
        assert [event["subject"] for event in seen()] == [jobs[owner], "n2"]
        assert seen() == stored(cluster, "--since", followers[user].since, user=user)


def test_names_stay_text(cluster):
    job = cluster.submit("-H", "-J", b'\x1b[2J\n"\xff', "--wrap", "true")
    assert stored(cluster, "-j", job)[0]["name"] == '\x1b[2J\n"\ufffd'
    said = cluster.run("sluice", "events", "--no-follow", "-n1", "-j", job, text=False).stdout
    assert b"\x1b" not in said
    assert said.count(b"\n") == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--topic weather", 'no topic "weather"'),
        ("--job x", "Invalid job id"),
        ("--since 999999999", "the newest is"),
        ("--count 0", "--count"),
        ("extra", "unexpected argument"),
    ],
)
def test_bad_arguments_are_named(cluster, arguments, said):
    assert said in cluster.fails(f"sluice events {arguments}")
