"""Stock ZeroMQ sockets at a host's door: what they can do, and what bad input gets."""

import contextlib
import random
import re
import resource
import socket
import struct
import sys
from pathlib import Path

import bus
import msgpack
import pytest
import zmq
from bus import Dealer, Refused, batch_job
from harness import IS_ROOT, REPOSITORY, USER, eventually

GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(52, b"\0")
READY = b"\x04\x1c\x05READY\x0bSocket-Type\x00\x00\x00\x06DEALER"


def raw_connection(cluster, door="broker"):
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(60)
    connection.connect(str(cluster.door(door)))
    return connection


def read_to_end(connection):
    received = b""
    with contextlib.suppress(ConnectionResetError):
        while more := connection.recv(65536):
            received += more
    return received


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


@pytest.mark.parametrize("host", ["broker", "n2"])
def test_a_dealer_submits_and_a_sub_watches(cluster, host):
    with Dealer(cluster.door(host)) as dealer, bus.new_socket(zmq.SUB) as sub:
        sub.connect(f"ipc://{cluster.door(host)}")
        job = dealer.ask("job_submit", batch_job(cluster, "echo ran; exit 3", hold="user"))[
            "job_id"
        ]
        this_job = {"jobs": [{"id": job}]}
        sub.subscribe(f"job.{job}.")

        def is_subscribed():  # ZeroMQ has no way to tell but to get something
            change = {"filter": this_job, "spec": {"comment": "x"}, "spec_fields": [7]}
            dealer.ask("job_update", change)
            return sub.poll(100)

        eventually(is_subscribed)
        dealer.ask("job_hold", {"filter": this_job, "hold": "none"})
        events = []
        while not events or events[-1]["state"] != "FAILED":
            topic, event = sub.recv_multipart()
            assert topic == f"job.{job}.".encode()
            events.append(bus.decode("event", event))

        assert "RUNNING" in [event["state"] for event in events]
        assert events[-1]["wait_status"] == 3 << 8
        assert (cluster.work / f"slurm-{job}.out").read_text() == "ran\n"
        replayed = dealer.ask("event_replay", {"after": events[0]["sequence"] - 1})["events"]
        ours = [event for event in replayed if event.get("job_id") == job and "topic" not in event]
        assert ours[: len(events)] == events


def test_the_example_of_the_manual_runs(cluster):
    example = re.search(r"```python\n(.*?)```", (REPOSITORY / "docs/bus.md").read_text(), re.S)[1]
    said = cluster.out(sys.executable, "-c", example)
    assert re.search(r"PENDING\n.*RUNNING\n.*COMPLETED$", said, re.S)


def test_a_repeated_token_submits_once(cluster):
    with Dealer(cluster.door()) as first, Dealer(cluster.door("n1")) as second:
        request = batch_job(cluster, "true", hold="user", name="once")
        assert first.ask("job_submit", request, token=77) == second.ask(
            "job_submit", request, token=77
        )
    assert len(cluster.out("squeue -h -n once").splitlines()) == 1


def test_fields_of_a_later_release_are_skipped(cluster):
    with Dealer(cluster.door()) as dealer:
        later = msgpack.packb({200: {1: [1.5, None, b"x", {"a": msgpack.ExtType(1, b"abc")}]}})
        assert dealer.ask("ping", later)["cluster"] == "test"


def test_closing_the_connection_ends_a_tied_job(cluster):
    with Dealer(cluster.door()) as dealer:
        spec = {"kind": "interactive", "work_dir": "/"}
        job = dealer.ask("job_submit", {"spec": spec})["job_id"]
        cluster.wait_state(job, "RUNNING")
    cluster.wait_state(job, "CANCELLED")


def test_zmtp_heartbeats_are_answered(cluster):
    with raw_connection(cluster) as connection:
        connection.sendall(GREETING + READY + b"\x04\x0a\x04PING\x00\x00abc")
        connection.shutdown(socket.SHUT_WR)
        assert read_to_end(connection).endswith(b"\x04PONGabc")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"\xc1", "not msgpack"),
        (b"\x81\x01", "ends too soon"),
        (b"\x81\x01\x81\x02\xdb\xff\xff\xff\xff", "claims 4294967295"),
        (msgpack.packb([1, 2]), "expected a map"),
        (msgpack.packb({"spec": {}}), "tag"),
        (msgpack.packb({}), "spec is required"),
        (msgpack.packb({1: {20: 2**40}}), "spec: tasks: .*limit"),
        (msgpack.packb({1: {2: "x" * 2000}}), "spec: name: 2000 bytes"),
        (msgpack.packb({1: {2: "a\0b"}}), "NUL"),
        (msgpack.packb({1: {1: 99}}), "99 is no job_kind"),
        (msgpack.packb({1: {}, 2: bytes(5 << 20)}), "script: .*limit of 4194304"),
        (bytes(40 << 20), "limit of 33554432"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_by_name(cluster, body, words):
    with Dealer(cluster.door()) as dealer:
        with pytest.raises(Refused, match=f"malformed: .*{words}"):
            dealer.ask("job_submit", body)
        assert dealer.ask("ping")["cluster"] == "test"


def test_a_bad_envelope_is_refused_by_name(cluster):
    with Dealer(cluster.door()) as dealer:
        with pytest.raises(Refused, match="no message has the tag 999"):
            dealer.ask("ping", type=999)
        dealer.socket.send_multipart([b"hello", b""])
        with pytest.raises(Refused, match="envelope"):
            dealer.reply(0)
        dealer.socket.send_multipart([b"\x80", b"", b""])
        with pytest.raises(Refused, match="two frames"):
            dealer.reply(0)


def test_an_endless_frame_takes_no_memory(cluster):
    before = peak_megabytes(cluster.pid("broker"))
    envelope = bus.encode("envelope", {"type": bus.TAGS["ping"], "id": 1})
    with raw_connection(cluster) as connection:
        connection.sendall(GREETING + READY + bytes([1, len(envelope)]) + envelope)
        connection.sendall(b"\x02" + struct.pack(">Q", 2**62))
        for _ in range(200):
            connection.sendall(bytes(1 << 20))
        connection.shutdown(socket.SHUT_WR)
        assert b"more than the limit" in read_to_end(connection)
    assert peak_megabytes(cluster.pid("broker")) < before + 50


def test_noise_harms_no_daemon(cluster):
    pids, chance = cluster.pids(), random.Random(1)
    for opening in [b"", GREETING, GREETING + READY] * 30:
        with raw_connection(cluster) as connection, contextlib.suppress(BrokenPipeError):
            connection.sendall(opening + chance.randbytes(chance.randrange(1, 300)))
            connection.shutdown(socket.SHUT_WR)
            read_to_end(connection)

    extremes = {"u32": 2**32 - 1, "u64": 2**64 - 1, "i32": -(2**31), "i64": 2**63 - 1}

    def value_of(kind):
        if kind in bus.ENUMS:
            return chance.choice(list(bus.ENUMS[kind]))
        if kind in bus.FIELDS:
            return {
                name: [value_of(of)] if many else value_of(of)
                for name, (_, many, of) in bus.FIELDS[kind].items()
                if chance.random() < (0.9 if of in bus.FIELDS or name == "id" else 0.15)
            }
        if kind in extremes:
            return chance.choice([1, 2, 3, extremes[kind]])
        words = ["", "n1", "n[1-", "n[1-999999999]", "1-3", "main", "/", "(", "%", "'\x1b"]
        return {"bool": True, "bytes": b"#!/bin/sh\n"}.get(kind, chance.choice(words))

    with Dealer(cluster.door()) as dealer:
        for name in [name for name in bus.TAGS if "shutdown" not in name] * 30:
            dealer.send(name, value_of(name), ttl_ms=1000)
        assert dealer.ask("ping")["cluster"] == "test"
    assert cluster.out("sinfo -h -o %D") == "4"
    assert all(Path(f"/proc/{pid}/cwd").exists() for pid in pids.values())


def test_other_socket_types_are_turned_away(cluster):
    with raw_connection(cluster) as connection:
        connection.sendall(GREETING + b"\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03REQ")
        assert read_to_end(connection).endswith(b"use a DEALER or a SUB")


def test_a_request_expires_while_the_controller_is_away(cluster):
    cluster.kill("controller")
    with Dealer(cluster.door()) as dealer:
        with pytest.raises(Refused, match="unreachable: Unable to contact slurm controller"):
            dealer.ask("job_submit", batch_job(cluster, "true", name="late"), ttl_ms=100)
        patient = dealer.send("job_submit", batch_job(cluster, "true", name="kept", hold="user"))
        cluster.revive()
        dealer.reply(patient)
    assert cluster.out("squeue -h -t all -n late,kept -o %j") == "kept"


def test_one_user_cannot_take_all_connections(make_cluster):
    cluster = make_cluster(None)
    cluster.up(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)))
    with contextlib.ExitStack() as held:
        for _ in range(256 // 4):
            assert held.enter_context(raw_connection(cluster)).recv(1) == GREETING[:1]
        assert "a user may have 64 connections" in cluster.fails("sinfo")
        if IS_ROOT:
            assert cluster.out("sinfo -h -o %D", user=USER) == "4"
    eventually(lambda: cluster.run("sinfo", check=False).returncode == 0)
