"""The controller puts off commits that only nodes wait for, and lets events gather. Nobody reads
what is stale for that, and nothing waits for other traffic to push it out."""

import contextlib
import signal

import bus
import pytest
import zmq
from bus import Dealer, batch_job
from harness import eventually, hung_disk

CONF = """\
NodeName=n1 CPUs=1 RealMemory=1000
PartitionName=main Nodes=n1 Default=YES
"""

# Half a minute after a node has registered, the controller wakes to see whether it is silent.
UNDISTURBED_S = 20
NEWEST = 2**64 - 1


@pytest.fixture
def cluster(make_cluster):
    return make_cluster(CONF)


@pytest.fixture
def dealer(cluster):
    with Dealer(cluster.door()) as made:
        yield made


def start_job(cluster):
    job = cluster.submit("--wrap", "touch on; until rm go; do sleep 0.01; done")
    eventually((cluster.work / "on").exists)
    return int(job)


def count(dealer, state):
    """This does not wait for the disk, and is answered after what was sent before has been read."""
    return dealer.ask("diagnostics_query").get(state, 0)


def end_job(cluster, dealer):
    (cluster.work / "go").touch()
    eventually(lambda: not count(dealer, "running"), "the controller has heard of the end")


def hold(cluster):
    return batch_job(cluster, "true", hold="user")


@contextlib.contextmanager
def stopped(cluster, daemon):
    cluster.kill(daemon, signal.SIGSTOP)
    try:
        yield
    finally:
        cluster.kill(daemon, signal.SIGCONT)


def test_the_history_has_an_end_that_was_not_yet_stored(cluster, dealer):
    job = start_job(cluster)
    with hung_disk(cluster, "controller"):
        end_job(cluster, dealer)
        asked = dealer.send("history_query", {"filter": {"jobs": [{"id": job}]}})
        count(dealer, "running")
    assert [found["state"] for found in dealer.reply(asked)["jobs"]] == ["completed"]


@pytest.mark.parametrize("of_job", [False, True], ids=["all", "job"])
def test_a_replay_has_an_end_that_was_not_yet_stored(cluster, dealer, of_job):
    job = start_job(cluster)
    with hung_disk(cluster, "controller"):
        end_job(cluster, dealer)
        asked = dealer.send("event_replay", {"job_id": job} if of_job else {})
        count(dealer, "running")
    assert "COMPLETED" in [event["state"] for event in dealer.reply(asked)["events"]]


@pytest.mark.parametrize("look", ["sacct -j", "sluice events --no-follow -t step -j"])
def test_a_step_has_ended_as_soon_as_srun_has(cluster, look):
    script = f"for n in $(seq 0 9); do srun true; {look} $SLURM_JOB_ID.$n; done"
    assert cluster.out("salloc", "sh", "-c", script).count("COMPLETED") == 10


def test_a_wait_for_new_events_gets_none_from_before_it(cluster, dealer):
    with Dealer(cluster.door()) as submitter:
        with hung_disk(cluster, "controller"):
            submitter.send("job_submit", hold(cluster))
            eventually(lambda: count(dealer, "pending"))
            asked = dealer.send("event_replay", {"after": NEWEST, "wait": True})
            count(dealer, "pending")
        new = submitter.ask("job_submit", hold(cluster))["job_id"]
    assert [event["job_id"] for event in dealer.reply(asked)["events"]] == [new]


def test_an_end_is_stored_and_published_while_all_is_quiet(cluster, dealer):
    controller, broker = (bus.read_passport(cluster.passport(d)) for d in ("controller", "broker"))
    with bus.new_socket(zmq.SUB) as publications, contextlib.ExitStack() as silence:
        bus.secure(publications, broker["secret_key"], bus.public_key(controller["secret_key"]))
        publications.subscribe("")
        publications.connect(controller["events"])
        eventually(lambda: dealer.ask("job_submit", hold(cluster)) and publications.poll(100))
        start_job(cluster)

        # The end queues behind another commit. So its own is put off only once all is quiet, and
        # its events come on the heels of others.
        with hung_disk(cluster, "controller"):
            held = count(dealer, "pending")
            dealer.send("job_submit", hold(cluster))
            eventually(lambda: count(dealer, "pending") > held)
            end_job(cluster, dealer)
            for daemon in ("broker", "n1"):
                silence.enter_context(stopped(cluster, daemon))

        states = set()
        while "COMPLETED" not in states:
            assert publications.poll(UNDISTURBED_S * 1000), "the end waits for something else"
            page = bus.decode("events", publications.recv_multipart()[-1])
            states = {event["state"] for event in page["events"]}
