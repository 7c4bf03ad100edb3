"""What one user can have a door and the controller hold. test_door.py has sizes and connections."""

import contextlib
import signal

import bus
import pytest
import zmq
from bus import Dealer, Refused, batch_job
from harness import DEFAULT_CONF, eventually
from test_door import GREETING, READY, peak_megabytes, raw_connection, read_to_end

SUB_READY = b"\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03SUB"


def framed(name, body):
    envelope = bus.encode("envelope", {"type": bus.TAGS[name], "id": 1})
    data = bus.encode(name, body)
    return bytes([1, len(envelope)]) + envelope + b"\x02" + len(data).to_bytes(8, "big") + data


def allocate(cluster, dealer, nodes):
    spec = {"kind": "detached", "work_dir": "/", "required_nodes": nodes}
    job = dealer.ask("job_submit", {"spec": spec})["job_id"]
    cluster.wait_state(job, "RUNNING")
    return job


def copy_opening(dealer, job, path):
    """A tree_open for a file whose content is yet to come, and the tree's serial."""
    command = bus.encode("step_command", {"file": {"path": str(path), "size": 1}})
    join = {"job": {"id": job}, "purpose": "copy", "command_hash": bus.hash_of(command)}
    grant = dealer.ask("step_join", join)["grant"]
    serial = bus.decode("credential", grant["credential"])["serial"]
    return {"grant": grant, "command": command}, serial


def is_closed(connection):
    """Without reading what waits in it."""
    poller = zmq.Poller()
    poller.register(connection, zmq.POLLERR)
    return bool(poller.poll(0))


def test_another_user_is_served_in_the_midst_of_a_flood(cluster):
    """Both come under one key, so the flood is ahead all the way to the controller."""
    keys = bus.read_passport(cluster.passport("n4"))
    cluster.kill("n4")
    costly = {"filter": {"nodes": "x[1-3000]"}}
    with Dealer(keys["controller"], (keys["secret_key"], keys["controller_key"])) as dealer:
        dealer.ask("ping")
        cluster.kill("controller", signal.SIGSTOP)
        flood = [dealer.send("job_query", costly, vouched=True, uid=54321) for _ in range(400)]
        other = dealer.send("job_query", vouched=True, uid=54322)
        cluster.kill("controller", signal.SIGCONT)
        order = [dealer.receive()[0]["id"] for _ in range(len(flood) + 1)]
    assert order.index(other) < len(flood) / 2
    order.remove(other)
    assert order == flood


def test_all_of_a_long_burst_is_answered_in_order(cluster):
    with Dealer(cluster.door()) as dealer:
        sent = [dealer.send("license_query") for _ in range(3000)]
        assert [dealer.receive()[0]["id"] for _ in sent] == sent


def test_requests_that_wait_do_not_hold_up_the_next(cluster):
    with Dealer(cluster.door()) as dealer:
        job = dealer.ask("job_submit", batch_job(cluster, "true", hold="user"))["job_id"]
        for _ in range(2000):
            dealer.send("job_await", {"job_id": job})
        assert dealer.is_unanswered()


def test_a_user_has_so_many_subscriptions_over_all_connections(cluster):
    with contextlib.ExitStack() as held:
        connections = [held.enter_context(raw_connection(cluster)) for _ in range(5)]
        for connection in connections:
            connection.sendall(GREETING + SUB_READY + b"\x00\x02\x01x" * 4000)
        eventually(lambda: any(map(is_closed, connections)))
        assert cluster.out("sinfo -h -o %D") == "4"
        assert not all(map(is_closed, connections))


@pytest.mark.slow
def test_requests_count_against_their_user_after_the_connection_has_closed(cluster):
    """They are still on their way, in the door's memory."""
    large = bus.encode("job_submit", {"spec": {}, "command": bytes(8 << 20)})[:-1]
    cluster.kill("controller", signal.SIGSTOP)
    try:
        with pytest.raises(Refused, match="overloaded"):
            for _ in range(40):
                with Dealer(cluster.door()) as dealer:
                    dealer.send("job_query", large)
                    # The door answers this by itself, after any refusal of the first.
                    dealer.send("tree_close", b"\xc1")
                    failure = dealer.receive()[1]
                    if failure["code"] != "malformed":
                        raise Refused(failure)
    finally:
        cluster.kill("controller", signal.SIGCONT)
    with Dealer(cluster.door()) as dealer:
        eventually(lambda: "malformed" in str(pytest.raises(Refused, dealer.ask, "ping", large)))


@pytest.mark.slow
def test_a_user_who_reads_no_replies_loses_a_connection(cluster):
    with Dealer(cluster.door()) as dealer:
        job = dealer.ask("job_submit", batch_job(cluster, "#" * (4000 << 10), hold="user"))
    query = framed("job_script_query", {"job": {"id": job["job_id"]}})
    with contextlib.ExitStack() as held:
        connections = [held.enter_context(raw_connection(cluster)) for _ in range(16)]
        for connection in connections:  # each stays within the limit for one
            connection.sendall(GREETING + READY + query * 12)
        closed = eventually(lambda: [each for each in connections if is_closed(each)])
        assert len(read_to_end(closed[0])) < 12 * (4000 << 10)
    assert cluster.out("sinfo -h -o %D") == "4"


def flood(cluster, door, opening, serial, is_over=lambda: False):
    """Sends input whatever the window. Returns the MiB sent, and the door's last words."""
    down = framed("tree_down", {"channel": serial, "control": bytes(1 << 19)})
    sent = 0
    with raw_connection(cluster, door) as connection:
        connection.sendall(GREETING + READY + framed("tree_open", opening))
        try:
            while sent < 4096 and not is_over():
                connection.sendall(down * 2)
                sent += 1
        except ConnectionError:
            return sent, read_to_end(connection)
    return sent, b""


@pytest.mark.slow
@pytest.mark.parametrize("door", ["broker", "n1"])
def test_a_client_that_ignores_its_window_loses_its_connection(make_cluster, door):
    cluster = make_cluster()
    with Dealer(cluster.door()) as dealer:
        job = allocate(cluster, dealer, "n[1-2]")
        opening, serial = copy_opening(dealer, job, cluster.work / "copy")
    cluster.kill("n2", signal.SIGSTOP)
    try:
        sent, said = flood(cluster, door, opening, serial)
        assert sent >= 512
        assert b"keep at most 1 MiB" in said
        sent, said = flood(cluster, door, opening, serial)
        assert b"keep at most 1 MiB" in said
        assert peak_megabytes(cluster.pid(door)) < 1024
    finally:
        cluster.kill("n2", signal.SIGCONT)
    srun = ["srun", "--jobid", job, "-N2", "cat"]
    here = {"SLUICE_DOOR": cluster.door(door)}
    eventually(lambda: cluster.run(*srun, input="x", env=here, check=False).stdout == "xx")


@pytest.mark.slow
def test_a_relay_leaves_a_tree_whose_input_piles_up(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "TreeWidth=1\n")
    with Dealer(cluster.door()) as dealer:
        job = allocate(cluster, dealer, "n[1-2]")
        opening, serial = copy_opening(dealer, job, cluster.work / "copy")

    def has_left():
        return "left a tree" in cluster.log("n1")

    cluster.kill("n2", signal.SIGSTOP)
    try:
        eventually(lambda: flood(cluster, "broker", opening, serial, has_left) and has_left())
    finally:
        cluster.kill("n2", signal.SIGCONT)


@pytest.mark.slow
def test_a_job_copies_so_many_files_to_a_node_at_once(make_cluster):
    cluster = make_cluster()
    with Dealer(cluster.door()) as dealer:
        job = allocate(cluster, dealer, "n1")
        copies = [copy_opening(dealer, job, cluster.work / str(i)) for i in range(257)]
        for opening, _ in copies:
            dealer.ask("tree_open", opening)
        refusal = next(report for report in dealer.reports() if report["kind"] == "refused")
        assert "may copy 256 files" in refusal["text"]
        eventually(lambda: len(list(cluster.work.glob(".sbcast.*"))) == 256)

        source = cluster.write("source", "text\n")
        dealer.send("tree_close", {"channel": copies[0][1], "finished": True})
        sbcast = ["sbcast", "-j", job, source, cluster.work / "target"]
        eventually(lambda: cluster.run(*sbcast, check=False).returncode == 0)
    cluster.run("scancel", job)
    cluster.wait_done(job)
