"""Speaks to a cluster with stock libzmq and msgpack, knowing only what the .schema files say."""

import ctypes
import ctypes.util
import hashlib
import itertools
import re

import msgpack
import zmq
from harness import PATIENCE_S, REPOSITORY

FIELDS, ENUMS, TAGS = {}, {}, {}


def _read_schemas():
    text = "".join(path.read_text() for path in sorted(REPOSITORY.glob("schemas/*.schema")))
    for kind, name, head, body in re.findall(
        r"^(enum|record|message) (\w+)(.*)\n((?: .*\n)*)", text, re.M
    ):
        members = re.findall(r"^ +(\d+) +(\w+) +(list +)?(\w*)", body, re.M)
        if kind == "enum":
            ENUMS[name] = {member: int(tag) for tag, member, _, _ in members}
        else:
            FIELDS[name] = {member: (int(tag), bool(many), of) for tag, member, many, of in members}
        if kind == "message":
            TAGS[name] = int(head.split()[1])


_read_schemas()
NAMES = {tag: name for name, tag in TAGS.items()}


def _to_wire(kind, value):
    if kind in ENUMS:
        return ENUMS[kind][value]
    if kind not in FIELDS:
        return value
    wire = {}
    for name, given in value.items():
        tag, many, of = FIELDS[kind][name]
        wire[tag] = [_to_wire(of, item) for item in given] if many else _to_wire(of, given)
    return wire


def _from_wire(kind, value):
    if kind in ENUMS:
        return next(name for name, number in ENUMS[kind].items() if number == value)
    if kind not in FIELDS:
        return value
    return {
        name: [_from_wire(of, item) for item in value[tag]] if many else _from_wire(of, value[tag])
        for name, (tag, many, of) in FIELDS[kind].items()
        if tag in value
    }


def encode(kind, value):
    return msgpack.packb(_to_wire(kind, value))


def decode(kind, data):
    return _from_wire(kind, msgpack.unpackb(data, strict_map_key=False))


class Refused(Exception):
    """The reply was a failure."""

    def __init__(self, failure):
        super().__init__(f"{failure['code']}: {failure['message']}")


def new_socket(kind):
    socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.rcvtimeo = PATIENCE_S * 1000
    return socket


class Dealer:
    """A DEALER at a door's path, or with `keys` (own secret, server's public) at a tcp address."""

    def __init__(self, address, keys=None):
        self.socket = new_socket(zmq.DEALER)
        self.ids = itertools.count(1)
        self.unasked = []
        if keys:
            secure(self.socket, *keys)
        self.socket.connect(address if keys else f"ipc://{address}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, name, body=None, **envelope):
        """A body of bytes is sent as it is."""
        envelope = {"type": TAGS[name], "id": next(self.ids), **envelope}
        data = body if isinstance(body, bytes) else encode(name, body or {})
        self.socket.send_multipart([encode("envelope", envelope), data])
        return envelope["id"]

    def receive(self):
        head, body = self.socket.recv_multipart()
        envelope = decode("envelope", head)
        return envelope, decode(NAMES[envelope["type"]], body)

    def reply(self, to):
        while True:
            envelope, body = self.receive()
            if not envelope.get("is_reply"):
                self.unasked.append(body)
            elif envelope.get("id", 0) == to and envelope["type"] == TAGS["failure"]:
                raise Refused(body)
            elif envelope.get("id", 0) == to:
                return body

    def ask(self, name, body=None, **envelope):
        return self.reply(self.send(name, body, **envelope))

    def is_unanswered(self):
        """Whether a ping is answered before all that was sent earlier."""
        ping = self.send("ping")
        return self.receive()[0]["id"] == ping

    def reports(self):
        """The step_reports that come up the trees, one by one."""
        while True:
            up = self.unasked.pop(0) if self.unasked else self.receive()[1]
            for report in up.get("reports", []):
                yield {"kind": "progress", **decode("step_report", report)}


# Keys


_sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))


def read_passport(path):
    entries = dict(line.split("=", 1) for line in path.read_text().splitlines())
    return {key: bytes.fromhex(text) if "key" in key else text for key, text in entries.items()}


def public_key(secret):
    public = ctypes.create_string_buffer(32)
    _sodium.crypto_scalarmult_base(public, secret)
    return public.raw


def secure(socket, secret, server_key):
    socket.routing_id = b"\x01" + hashlib.sha256(repr(socket).encode()).digest()[:15]
    socket.curve_secretkey = secret
    socket.curve_publickey = public_key(secret)
    socket.curve_serverkey = server_key


def hash_of(data):
    return hashlib.blake2b(data, digest_size=32).digest()


def sign(credential, secret):
    """A grant, as the controller would sign it if `secret` were the one in its passport."""
    size = ctypes.c_uint64
    seed, public, private, signature = (ctypes.create_string_buffer(n) for n in (32, 32, 64, 64))
    _sodium.crypto_kdf_derive_from_key(seed, size(32), size(1), b"sluicecr", secret)
    _sodium.crypto_sign_seed_keypair(public, private, seed)
    data = encode("credential", credential)
    _sodium.crypto_sign_detached(signature, None, hash_of(data), size(32), private)
    return {"credential": data, "signature": signature.raw}


def batch_job(cluster, command, **spec):
    """The body of a job_submit."""
    spec = {"name": "stock", "work_dir": str(cluster.work), **spec}
    return {"spec": spec, "script": f"#!/bin/sh\n{command}\n".encode()}
