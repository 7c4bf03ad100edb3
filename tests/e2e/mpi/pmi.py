"""Clients of PMI-1 and PMI-2, for the tasks of test_mpi.py."""

import os
import re
import socket

RANK, SIZE = int(os.environ["PMI_RANK"]), int(os.environ["PMI_SIZE"])
wire = socket.socket(fileno=int(os.environ["PMI_FD"])).makefile("rwb")


def send(data):
    wire.write(data)
    wire.flush()


def read1():
    line, has_value, value = wire.readline().decode().removesuffix("\n").partition(" value=")
    fields = dict(field.split("=", 1) for field in line.split())
    return {**fields, "value": value} if has_value else fields


def ask1(command, **fields):
    send(" ".join(f"{name}={value}" for name, value in {"cmd": command, **fields}.items()).encode())
    send(b"\n")
    return read1()


def ask2(command, **fields):
    """Underscores in the names of fields become hyphens."""
    text = "".join(
        f"{name.replace('_', '-')}={str(value).replace(';', ';;')};"
        for name, value in {"cmd": command, **fields}.items()
    )
    send(f"{len(text):<6}{text}".encode())
    text = wire.read(int(wire.read(6))).decode()
    pairs = re.findall(r"([^=]+)=((?:[^;]|;;)*);", text)
    reply = {name: value.replace(";;", ";") for name, value in pairs}
    assert reply.pop("cmd") == f"{command}-response"
    return reply


def init(version):
    reply = ask1("init", pmi_version=version, pmi_subversion=int(version == 1))
    assert (reply["rc"], reply["pmi_version"]) == ("0", str(version))
    return ask2("fullinit", pmirank=RANK, threaded="FALSE") if version == 2 else reply
