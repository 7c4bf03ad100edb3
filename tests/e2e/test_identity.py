"""Nobody is taken at their word: keys, uids and credentials."""

import contextlib
import pwd
import sys

import bus
import pytest
import zmq
from bus import Dealer, Refused
from harness import BUILD, USER, eventually
from zmq.utils.monitor import recv_monitor_message

STRANGER = bytes(range(32))
HANDSHAKE_ENDS = (
    zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED
)


def passport(cluster, daemon):
    return bus.read_passport(cluster.passport(daemon))


def is_admitted(kind, address, keys):
    with bus.new_socket(kind) as socket, socket.get_monitor_socket(HANDSHAKE_ENDS) as monitor:
        monitor.rcvtimeo = socket.rcvtimeo
        if keys:
            bus.secure(socket, *keys)
        socket.connect(address)
        event = recv_monitor_message(monitor)["event"]
        socket.disable_monitor()
        return event == zmq.EVENT_HANDSHAKE_SUCCEEDED


# Keys


@pytest.mark.parametrize(
    ("daemon", "port", "kind"),
    [
        ("controller", "listen", zmq.DEALER),
        ("controller", "events", zmq.SUB),
        ("n1", "listen", zmq.DEALER),
    ],
)
def test_only_a_known_key_gets_in(cluster, daemon, port, kind):
    server = passport(cluster, daemon)
    address, server_key = server[port], bus.public_key(server["secret_key"])
    known = passport(cluster, "broker")["secret_key"]
    assert is_admitted(kind, address, (known, server_key))
    assert not is_admitted(kind, address, (STRANGER, server_key))
    assert not is_admitted(kind, address, (known, bus.public_key(STRANGER)))
    assert not is_admitted(kind, address, None)
    assert "refused a connection" in cluster.log(daemon)


@pytest.mark.parametrize("entry", ["secret_key", "controller_key"])
def test_a_broker_with_a_wrong_key_serves_nobody(cluster, entry):
    text = cluster.passport("broker").read_text()
    text = text.replace(passport(cluster, "broker")[entry].hex(), STRANGER.hex())
    door = cluster.work / f"{entry}.sock"
    forged = cluster.write(entry, text.replace(str(cluster.door()), str(door)), 0o600)
    broker = cluster.popen(BUILD / "sbin/sluice-broker", "--passport", forged)
    eventually(door.exists)
    said = cluster.fails("sinfo", env={"SLUICE_DOOR": door, "SLUICE_TIMEOUT": 1})
    assert "Unable to contact slurm controller" in said
    broker.terminate()
    assert "connected to the controller" not in broker.communicate()[1]


def test_a_compute_nodes_key_has_no_operators_rights(make_cluster):
    cluster = make_cluster()
    held = int(cluster.submit("--hold", "--wrap", "true"))
    controller, node = passport(cluster, "controller"), passport(cluster, "n1")
    roster = cluster.dir / "state/roster"
    cluster.kill("n1")
    cluster.kill("controller")
    roster.write_text(roster.read_text().replace("n1 login,node", "n1 node"))
    state = ["--roster", roster, "--state", cluster.dir / "state"]
    daemon = cluster.popen(
        BUILD / "sbin/sluicectld",
        *["--conf", cluster.dir / "slurm.conf", "--passport", cluster.passport("controller")],
        *state,
    )
    keys = node["secret_key"], node["controller_key"]
    as_root = {"vouched": True, "uid": 0}
    with Dealer(controller["listen"], keys) as dealer:
        assert dealer.ask("job_query", **as_root)["jobs"][0]["id"] == held
        with pytest.raises(Refused, match="denied"):
            dealer.ask("accounts_change", {"reset_qos": [1]}, **as_root)
        with pytest.raises(Refused, match="denied"):
            spec = {"work_dir": "/"}
            dealer.ask("job_submit", {"spec": spec, "script": b"#!/bin/sh\n"}, **as_root)
        with contextlib.suppress(Refused):
            dealer.ask("job_signal", {"filter": {"jobs": [{"id": held}]}}, **as_root)
    assert not is_admitted(zmq.SUB, controller["events"], keys)
    assert cluster.state(held) == "PENDING"
    daemon.terminate()
    daemon.wait()


# Uids


@pytest.mark.parametrize("claim", [{"vouched": True}, {"uid": 5}, {"vouched": True, "uid": 5}])
def test_a_uid_in_the_envelope_is_refused(cluster, claim):
    request = {"spec": {"work_dir": "/"}, "script": b"#!/bin/sh\n"}
    with Dealer(cluster.door()) as dealer, pytest.raises(Refused, match="denied: .*kernel"):
        dealer.ask("job_submit", request, **claim)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("node_register", {"incarnation": 1}),
        ("step_ended", {"job_serial": 1, "step": 2}),
        ("run_stop", {"incarnation": 1, "job_serial": 1}),
        ("tree_up", {"channel": 1}),
        ("hello", {}),
    ],
)
def test_a_user_cannot_speak_as_a_daemon(cluster, name, body):
    with Dealer(cluster.door("n1")) as dealer, pytest.raises(Refused, match="denied"):
        dealer.ask(name, body)


def refusal_for(cluster, user, name, body):
    """What a stock DEALER of another user is told."""
    envelope = bus.encode("envelope", {"type": bus.TAGS[name], "id": 1})
    program = (
        "import sys, zmq; dealer = zmq.Context().socket(zmq.DEALER); dealer.connect(sys.argv[1]);"
        "dealer.send_multipart([bytes.fromhex(part) for part in sys.argv[2:]]);"
        "print(dealer.recv_multipart()[1].hex())"
    )
    frames = envelope.hex(), bus.encode(name, body).hex()
    said = cluster.out(sys.executable, "-c", program, f"ipc://{cluster.door()}", *frames, user=user)
    return bus.decode("failure", bytes.fromhex(said))


@pytest.mark.root
def test_an_ordinary_user_cannot_be_root(cluster):
    job = {"spec": {"work_dir": "/"}, "script": b"#!/bin/sh\n", "run_as": {"uid": 0}}
    assert refusal_for(cluster, USER, "job_submit", job)["code"] in ("denied", "user")
    accounts = {"rows": {"accounts": [{"id": 2, "name": "mine"}]}}
    assert refusal_for(cluster, USER, "accounts_change", accounts)["code"] == "denied"
    assert cluster.out("squeue -h") == ""


# Credentials


class Launch:
    """An allocation on n1, and the credential for a step that adds a line to a file."""

    def __init__(self, cluster, dealer, name):
        self.dealer, self.marks = dealer, cluster.work / name
        self.secret = passport(cluster, "controller")["secret_key"]
        argv = ["/bin/sh", "-c", f"echo ran >>{self.marks}"]
        self.command = bus.encode("step_command", {"argv": argv, "work_dir": "/"})
        spec = {"kind": "detached", "work_dir": "/", "required_nodes": "n1"}
        self.job = dealer.ask("job_submit", {"spec": spec})["job_id"]
        cluster.wait_state(self.job, "RUNNING")
        step = {"command_hash": bus.hash_of(self.command)}
        request = {"job_id": self.job, "step": step, "untied": True}
        self.grant = dealer.ask("step_create", request)["grant"]
        self.credential = bus.decode("credential", self.grant["credential"])

    def run(self, grant=None, command=None):
        """The last report: that it finished, or that the node refused it."""
        opening = {"grant": grant or self.grant, "command": command or self.command}
        self.dealer.ask("tree_open", opening)
        last = next(r for r in self.dealer.reports() if r["kind"] in ("finished", "refused"))
        self.dealer.send("tree_close", {"channel": self.credential["serial"], "finished": True})
        return last

    def runs(self):
        return len(self.marks.read_text().split()) if self.marks.exists() else 0


@pytest.fixture
def launch(cluster, request):
    with Dealer(cluster.door()) as dealer:
        yield Launch(cluster, dealer, str(abs(hash(request.node.name))))


def test_the_tests_can_sign_as_the_controller_does(launch):
    assert launch.run(bus.sign(launch.credential, launch.secret))["kind"] == "finished"
    assert launch.runs() == 1


def test_a_forged_credential_is_refused(launch):
    altered = {**launch.credential, "identity": {"uid": pwd.getpwnam(USER).pw_uid}}
    for grant in (
        {**launch.grant, "credential": bus.encode("credential", altered)},
        {**launch.grant, "signature": bytes(64)},
        bus.sign(launch.credential, STRANGER),
    ):
        with pytest.raises(Refused, match="credential: .*did not sign"):
            launch.run(grant)
    with pytest.raises(Refused, match="credential: .*another command"):
        launch.run(command=bus.encode("step_command", {"argv": ["/bin/true"]}))
    assert launch.runs() == 0


def test_a_node_checks_the_signature_itself(cluster, launch):
    node = passport(cluster, "n1")
    keys = passport(cluster, "n2")["secret_key"], bus.public_key(node["secret_key"])
    forged = bus.sign(launch.credential, STRANGER)
    with Dealer(node["listen"], keys) as parent:
        parent.send("tree_branch", {"grant": forged, "command": launch.command, "count": 1})
        parent.send("tree_check", {"channel": launch.credential["serial"]})
        assert not parent.receive()[1].get("attached")
    assert "did not sign" in cluster.log("n1")
    assert launch.runs() == 0


def test_an_expired_credential_is_refused(launch):
    expired = {**launch.credential, "expires_us": launch.credential["issued_us"] - 1_000_000}
    last = launch.run(bus.sign(expired, launch.secret))
    assert last["kind"] == "refused"
    assert "expired" in last["text"]
    assert launch.runs() == 0


@pytest.mark.parametrize("restart", [False, True], ids=["at once", "after a restart"])
def test_a_replayed_credential_starts_nothing(cluster, launch, restart):
    assert launch.run()["kind"] == "finished"
    if restart:
        cluster.kill("n1")
        cluster.revive()
    # Until the supervisor has left, a repeat is taken for a client that has come back.
    eventually(lambda: "Invalid job credential" in launch.run().get("text", ""))
    assert launch.runs() == 1


def test_the_credential_of_an_ended_job_starts_nothing(cluster, launch):
    cluster.run("scancel", launch.job)
    cluster.wait_done(launch.job)
    assert "Invalid job credential" in launch.run()["text"]
    assert launch.runs() == 0


def test_a_credential_starts_nothing_on_another_jobs_node(cluster, launch):
    node = passport(cluster, "n2")
    keys = passport(cluster, "n1")["secret_key"], bus.public_key(node["secret_key"])
    with Dealer(node["listen"], keys) as parent:
        parent.send("tree_branch", {"grant": launch.grant, "command": launch.command, "count": 1})
        parent.send("tree_check", {"channel": launch.credential["serial"]})
        assert not parent.receive()[1].get("attached")
    assert "does not put this node" in cluster.log("n2")
    assert launch.runs() == 0


def test_a_credential_to_copy_runs_no_program(launch):
    join = {"job": {"id": launch.job}, "purpose": "copy"}
    join["command_hash"] = bus.hash_of(launch.command)
    assert "absolute path" in launch.run(launch.dealer.ask("step_join", join)["grant"])["text"]
    assert launch.runs() == 0


@pytest.mark.root
def test_a_credential_is_no_use_to_another_user(cluster, launch):
    opening = {"grant": launch.grant, "command": launch.command}
    assert refusal_for(cluster, USER, "tree_open", opening)["code"] == "denied"
    assert launch.runs() == 0
