"""Hosts on a switch. Nothing here knows Sluice, but for where it keeps its files.

All of it happens inside the namespaces of `sandboxed`, and goes with them: the machine's own
network, mounts and clock are never touched.
"""

import contextlib
import errno
import ipaddress
import os
import shutil
import signal
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO

SUBNET = ipaddress.ip_network("10.77.0.0/16")
SWITCH = "switch"
TOOLS = ("unshare", "nsenter", "ip", "nft")
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
PLACES = ("/etc/sluice", "/var/lib/sluice", "/var/spool/sluice")  # are on each host's disk

Word = str | Path


def tool(*command: Word, given: str = "") -> None:
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, env={"PATH": SYSTEM_PATH}
    )
    if done.returncode:
        raise OSError(f"{command[0]}: {done.stderr.strip()}")


def sandboxed(*command: Word) -> list[Word]:
    """The command in namespaces of its own. Whatever it starts dies with it."""
    unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
    return [*unshare, "sh", "-c", '"$@"; exit $?', "init", *command]  # the shell reaps orphans


def faketime_library() -> Path | None:
    return next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


def obstacle() -> str | None:
    """Why no network can be made here, if none can."""
    if os.geteuid() != 0:
        return "needs root"
    missing = [name for name in TOOLS if not shutil.which(name, path=SYSTEM_PATH)]
    if missing or not faketime_library():
        return f"needs {', '.join(missing) or 'libfaketime'}"
    trial = """mount -t tmpfs none /run && mkdir /run/upper /run/work &&
        mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work own /etc &&
        ip link add name probe type bridge &&
        ip link add name near type veth peer name far && nft add table bridge probe"""
    try:
        tool(*sandboxed("sh", "-c", trial))
    except OSError as error:
        return f"needs namespaces with tmpfs, overlays, bridges and nftables: {error}"
    return None


class Host:
    """A machine with its own address, name, /run, boot id, small disk and clock."""

    def __init__(self, name: str, number: int, folder: Path, disk_mib: int) -> None:
        self.name = name
        self.address = str(SUBNET[number])
        self.folder = folder
        self.disk = folder / "disk"
        self._port = f"port{number}"
        self._hardware_address = f"02:00:00:00:{number >> 8:02x}:{number & 255:02x}"
        self._clock = folder / "clock"
        self.disk.mkdir(parents=True)
        tool("mount", "-t", "tmpfs", "-o", f"size={disk_mib}m,mode=755", "disk", self.disk)
        for place in PLACES:
            self.on_disk(place).mkdir(parents=True)
        self.set_clock(0)
        self.boot()

    def on_disk(self, path: str) -> Path:
        """Where a path beneath one of the PLACES is, also while the host is off."""
        return self.disk / path.lstrip("/")

    def boot(self) -> None:
        boot_id = self.folder / "boot_id"
        boot_id.write_text(f"{uuid.uuid4()}\n")
        setup = """echo "$0" >/proc/sys/kernel/hostname && mount -t tmpfs -o mode=755 run /run &&
            mount -t tmpfs shm /dev/shm && mount --bind "$1" /proc/sys/kernel/random/boot_id &&
            disk=$2 && shift 2 && for place; do
                layer=/run/layers$place above=${place%/*} && mkdir -p $layer/upper $layer/work &&
                mount -t overlay -o lowerdir=$above,upperdir=$layer/upper,workdir=$layer/work \\
                    own $above && mkdir -p $place && mount --bind "$disk$place" $place || exit
            done && echo && exec sleep infinity"""
        apart = ["unshare", "--net", "--mount", "--uts"]
        self._holder = subprocess.Popen(
            [*apart, "sh", "-c", setup, self.name, boot_id, self.disk, *PLACES],
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout
        with self._holder.stdout as said:
            if not said.readline():
                raise OSError(f"{self.name} did not boot")
        cable = f"peer name eth0 address {self._hardware_address} netns {self._holder.pid}"
        plug = f"link add name {self._port} type veth {cable}\n"
        tool("ip", "-batch", "-", given=f"{plug}link set {self._port} master {SWITCH} up\n")
        raise_links = "link set lo up\nlink set eth0 up\n"
        address = f"address add {self.address}/{SUBNET.prefixlen} dev eth0\n"
        tool(*self.inside("ip", "-batch", "-"), given=address + raise_links)

    def power_off(self) -> None:
        """The cable goes first, so no peer hears that a connection has closed."""
        tool("ip", "link", "delete", self._port)
        namespace = os.readlink(f"/proc/{self._holder.pid}/ns/net")
        for signal_number in (signal.SIGSTOP, signal.SIGKILL):
            reached: set[int] = set()
            while found := processes_in(namespace) - reached:
                reached |= found
                for pid in found:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal_number)
        while processes_in(namespace):
            time.sleep(0.01)
        self._holder.wait()

    def inside(self, *command: Word) -> list[Word]:
        enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--uts"]
        return [*enter, f"--wd={self.folder}", *command]

    def start(
        self, command: Sequence[Word], env: Mapping[str, str], log: IO[bytes]
    ) -> subprocess.Popen[bytes]:
        """Starts a daemon that lives by this host's clock."""
        clock = [
            f"LD_PRELOAD={faketime_library()}",
            f"FAKETIME_TIMESTAMP_FILE={self._clock}",
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "NO_FAKE_STAT=1",
        ]
        return subprocess.Popen(
            self.inside("env", *clock, *command),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def set_clock(self, seconds_ahead: int) -> None:
        """Daemons see it within two seconds."""
        self.seconds_ahead = seconds_ahead
        draft = self._clock.with_suffix(".new")
        draft.write_text(f"{seconds_ahead:+}\n")
        draft.rename(self._clock)

    def fill_disk(self) -> None:
        with open(self.disk / "ballast", "ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free_disk(self) -> None:
        (self.disk / "ballast").unlink(missing_ok=True)


def processes_in(namespace: str) -> set[int]:
    found = set()
    for link in Path("/proc").glob("[0-9]*/ns/net"):
        with contextlib.suppress(OSError):
            if os.readlink(link) == namespace:
                found.add(int(link.parts[2]))
    return found


class Network:
    def __init__(self, folder: Path) -> None:
        if os.getppid() != 1 or Path("/proc/1/cmdline").read_bytes().split(b"\0")[3:4] != [b"init"]:
            raise OSError("a network is only made by a command that is sandboxed")
        self.hosts: dict[str, Host] = {}
        self._folder = folder
        self._rules: dict[object, list[str]] = {}
        tool("ip", "link", "add", "name", SWITCH, "up", "type", "bridge")

    def add_host(self, name: str, disk_mib: int) -> Host:
        self.hosts[name] = Host(name, len(self.hosts) + 1, self._folder / name, disk_mib)
        return self.hosts[name]

    def drop(self, senders: Sequence[Host], receivers: Sequence[Host], percent: int) -> object:
        """Loses packets silently, in one direction. Returns what `restore` takes."""
        chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
        handle = object()
        self._rules[handle] = [
            f"ip saddr {sender.address} ip daddr {receiver.address} {chance} drop"
            for sender in senders
            for receiver in receivers
        ]
        self._load_rules()
        return handle

    def restore(self, handle: object) -> None:
        del self._rules[handle]
        self._load_rules()

    def _load_rules(self) -> None:
        lines = [
            "add table bridge faults",
            "add chain bridge faults cuts { type filter hook forward priority 0; }",
            "flush chain bridge faults cuts",
        ]
        for rules in self._rules.values():
            lines += [f"add rule bridge faults cuts {rule}" for rule in rules]
        tool("nft", "-f", "-", given="\n".join(lines) + "\n")
