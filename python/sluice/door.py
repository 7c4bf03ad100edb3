"""Requests to this host's door, which learns from the kernel who is asking."""

from __future__ import annotations

import itertools
import math
import os
import secrets
import time
from pathlib import Path

import zmq

from .messages import MAX_TTL_MS, Envelope, ErrorCode, Failure
from .wire import Reply, Request, decode, encode

SITE_DOOR = Path("/run/sluice/broker.sock")

# The door answers when the time to live has passed. This is for a door that does not.
GRACE_S = 2


class Refused(Exception):
    """A request failed. `code` is for programs, and the text for people."""

    def __init__(self, code: ErrorCode, message: str | None) -> None:
        super().__init__(message or code.label)
        self.code = code


def find_door() -> Path:
    """As the commands do."""
    if named := os.environ.get("SLUICE_DOOR"):
        return Path(named)
    if not (conf := os.environ.get("SLURM_CONF")):
        return SITE_DOOR
    run = Path(conf).parent / "run"
    # A misspelt name must not lead to another cluster.
    return run / "broker.sock" if run.exists() or not Path(conf).exists() else SITE_DOOR


def cluster_number(name: str) -> int:
    """How an envelope names a cluster: FNV-1a."""
    number = 0xCBF29CE484222325
    for byte in os.fsencode(name).lower():
        number = (number ^ byte) * 0x100000001B3 % 2**64
    return number


class Door:
    def __init__(self, path: Path, timeout: float) -> None:
        self._path = path
        self._timeout = timeout
        self._ids = itertools.count(1)
        self._connect()

    def _connect(self) -> None:
        self._socket = zmq.Context.instance().socket(zmq.DEALER)
        self._socket.setsockopt(zmq.LINGER, 0)
        self._losses = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._socket.connect(f"ipc://{self._path}")

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.disable_monitor()
            self._losses.close(0)
            self._socket.close()

    def _reconnect(self) -> None:
        """Which also drops what the old socket has yet to send."""
        self.close()
        self._connect()

    def _receive(self, request_id: int, deadline: float) -> tuple[Envelope, bytes] | None:
        """None if the door went away, and took the request with it. It may raise TimeoutError."""
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._losses, zmq.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            ready = dict(poller.poll(None if left == math.inf else math.ceil(left * 1000)))
            if self._socket in ready:
                head, body = self._socket.recv_multipart()
                envelope = decode(Envelope, head)
                if envelope.is_reply and envelope.id == request_id:
                    return envelope, body
            elif ready:
                return None
        self._reconnect()
        raise TimeoutError("the time is up, and what was waited for has not happened")

    def _exchange(self, envelope: Envelope, body: bytes, deadline: float) -> tuple[Envelope, bytes]:
        frames = [encode(envelope), body]
        self._socket.send_multipart(frames)
        # With the same token, a change happens once however often it is sent.
        while (answer := self._receive(envelope.id, deadline)) is None:
            self._reconnect()
            self._socket.send_multipart(frames)
        return answer

    def ask(self, request: Request[Reply], timeout: float | None, cluster: str | None) -> Reply:
        if not self._path.parent.exists():
            cure = "start a cluster, or set SLURM_CONF to its slurm.conf"
            raise Refused(ErrorCode.UNREACHABLE, f"there is no {self._path}; {cure}")
        if timeout is None:
            timeout = math.inf if request.WAITS else self._timeout
        envelope = Envelope(type=request.TAG, id=next(self._ids), token=secrets.randbits(64))
        envelope.cluster = cluster_number(cluster) if cluster else 0
        if not request.WAITS and timeout != math.inf:
            envelope.ttl_ms = max(1, min(int(timeout * 1000), MAX_TTL_MS))
            timeout += GRACE_S
        try:
            answer = self._exchange(envelope, encode(request), time.monotonic() + timeout)
        except TimeoutError:
            if request.WAITS:
                raise
            trouble = f"no answer from {self._path}; is the cluster up?"
            raise Refused(ErrorCode.UNREACHABLE, trouble) from None
        if answer[0].type == Failure.TAG:
            failure = decode(Failure, answer[1])
            raise Refused(failure.code, failure.message)
        return decode(request.reply_type(), answer[1])
