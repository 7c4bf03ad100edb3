"""A site on a network: two controllers, a login host and six nodes, with a real site's roles."""

import contextlib
import shutil
import signal
import sqlite3
import subprocess
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .network import SYSTEM_PATH, Host, Network, Word

NODE_COUNT = 6
NODE_CPUS = 6
NODE_TIMEOUT_S = 20
CONTROLLER_DISK_MIB = 48
OTHER_DISK_MIB = 4

CONF = """\
ClusterName={name}
{controllers}
SlurmctldParameters=witness={witness.name},failback_delay=15
SlurmdTimeout={node_timeout}
ReturnToService=2
KillWait=2
TreeWidth=2
GresTypes=gpu
NodeName={names} NodeAddr={addresses} CPUs={cpus} Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES
"""
GRES_CONF = "Name=gpu File=/dev/tty[60-61]\n"  # harmless devices stand in for GPUs


@dataclass(frozen=True)
class Answer:
    status: int
    output: str
    error: str


class Daemon:
    def __init__(self, host: Host, command: list[Word], data: Path, log: Path) -> None:
        self.host = host
        self.data = data
        self._command = command
        self._log = log
        self._log_start = 0
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with open(self._log, "ab") as log:
            self._log_start = log.tell()
            self._process = self.host.start(self._command, {"PATH": SYSTEM_PATH}, log)

    def send(self, signal_number: int) -> None:
        if self._process:
            self._process.send_signal(signal_number)

    def stop(self, signal_number: int, patience_s: float) -> None:
        """As systemd does, it kills one that does not end in time."""
        self.send(signal_number)
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(patience_s)
            self._process.kill()
            self._process.wait()
        self._process = None

    def crash(self) -> str | None:
        """Its last words, if it has ended without being stopped."""
        if not self._process or self._process.poll() is None:
            return None
        last_lines = (
            self._log.read_bytes()[self._log_start :].decode(errors="replace").splitlines()[-3:]
        )
        return "\n".join([f"status {self._process.returncode}", *last_lines])

    def wipe(self) -> None:
        shutil.rmtree(self.data)
        self.data.mkdir(mode=0o700)
        for testimony in self.host.disk.rglob("*.testimony"):
            testimony.unlink()


class Cluster:
    """`programs` replaces some of the build's daemons, by name. The hosts have joined, and no
    daemon runs."""

    def __init__(
        self,
        network: Network,
        build: Path,
        folder: Path,
        programs: Mapping[str, Path],
        name: str = "faults",
        prefix: str = "",
        node_count: int = NODE_COUNT,
        has_standby: bool = True,
    ) -> None:
        self.name = name
        self.prefix = prefix
        self.network = network
        self.folder = folder
        self._build = build
        self._programs = programs
        heads = ["head1", "head2"][: 1 + has_standby]
        self.controllers = [network.add_host(prefix + head, CONTROLLER_DISK_MIB) for head in heads]
        self.login = network.add_host(f"{prefix}login", OTHER_DISK_MIB)
        self.nodes = [
            network.add_host(f"{prefix}n{i + 1}", OTHER_DISK_MIB) for i in range(node_count)
        ]
        self.witness = self.nodes[min(1, node_count - 1)]
        self.relays = self.nodes[:: max(node_count // 2, 1)]  # of a step on all nodes
        self.hosts = [*self.controllers, self.login, *self.nodes]
        self.conf = folder / "slurm.conf"
        self.env = {
            "PATH": f"{build}/libexec/sluice/slurm:{build}/bin:{SYSTEM_PATH}",
            "SLURM_CONF": str(self.conf),
            "LC_ALL": "C",
        }
        self._write_settings()
        (folder / "log").mkdir()
        self.daemons = {host.name: self._install(host) for host in self.hosts}
        self._join()

    def _write_settings(self) -> None:
        self.conf.write_text(
            CONF.format(
                name=self.name,
                controllers="\n".join(
                    f"SlurmctldHost={host.name}({host.address})" for host in self.controllers
                ),
                witness=self.witness,
                node_timeout=NODE_TIMEOUT_S,
                names=",".join(node.name for node in self.nodes),
                addresses=",".join(node.address for node in self.nodes),
                cpus=NODE_CPUS,
            )
        )
        (self.folder / "gres.conf").write_text(GRES_CONF)

    def _daemon(self, host: Host, name: str, data: Path, *options: Word) -> Daemon:
        program = self._programs.get(name, self._build / "sbin" / name)
        return Daemon(host, [program, *options], data, self.folder / f"log/{host.name}.log")

    def _install(self, host: Host) -> Daemon:
        spool = host.on_disk("/var/spool/sluice")
        if host in self.controllers:
            return self._daemon(
                host, "sluicectld", host.on_disk("/var/lib/sluice/controller/store")
            )
        if host in self.nodes:
            return self._daemon(host, "sluiced", spool, "--trusted")
        return self._daemon(host, "sluice-broker", spool)

    def _sluice(self, host: Host, *words: Word) -> str:
        done = subprocess.run(
            host.inside("sluice", *words), env=self.env, capture_output=True, text=True
        )
        if done.returncode:
            raise OSError(f"on {host.name}: {done.stderr.strip()}")
        return done.stdout.strip()

    def _join(self) -> None:
        """The door beside the controller runs only for this."""
        head = self.controllers[0]
        self._sluice(head, "init", "--no-start", f"--conf={self.conf}")
        door = self._daemon(head, "sluice-broker", head.on_disk("/var/spool/sluice"))
        founders = [self.daemons[head.name], door]
        for daemon in founders:
            daemon.start()
        while subprocess.run(head.inside("test", "-S", "/run/sluice/broker.sock")).returncode:
            if last_words := door.crash():
                raise OSError(last_words)
            time.sleep(0.01)
        roles = {"--standby": self.controllers[1:], "--login": [self.login], "--node": self.nodes}
        for role, hosts in roles.items():
            for host in hosts:
                self._sluice(host, "join", "--no-start", self._sluice(head, "token", role))
        for daemon in founders:
            daemon.stop(signal.SIGTERM, 20)

    def popen(self, *command: Word, env: Mapping[str, str] | None = None) -> subprocess.Popen[str]:
        """Starts a user's command on the login host."""
        return subprocess.Popen(
            self.login.inside(*command),
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
        )

    def run(self, *command: Word, env: Mapping[str, str] | None = None) -> Answer:
        process = self.popen(*command, env=env)
        output, error = process.communicate()
        return Answer(process.returncode, output, error.strip())

    def glance(self, *command: Word) -> Answer:
        """For a question that will be asked again."""
        return self.run(*command, env={"SLUICE_TIMEOUT": "2"})

    def leader(self) -> Host:
        lines = self.glance("scontrol", "show", "controllers").output.splitlines()
        return self.controllers[len(lines) == 2 and "State=IN_CONTROL" in lines[1]]

    def ailment(self) -> str | None:
        """What keeps it from being whole: in control, in step, and with every node at work."""
        said = self.glance("scontrol", "show", "controllers")
        is_guarded = len(self.controllers) == 1 or said.output.count("AutomaticTakeover=Yes") == 2
        if not is_guarded or "IN_CONTROL" not in said.output:
            return said.output + said.error
        said = self.glance("sinfo", "--noheader", "--Node", "--format=%T %N %E")
        states = [line.split()[0] for line in said.output.splitlines()]
        is_well = len(states) == len(self.nodes) and {*states} <= {
            "idle",
            "mixed",
            "allocated",
            "completing",
        }
        return None if is_well else said.output + said.error

    def leftovers(self) -> str | None:
        """What is left in the queue and in the spools."""
        said = self.glance("squeue", "--all", "--noheader", "--format=%i %j %T %R")
        spooled = [
            f"{node.name}:{path.name} "
            for node in self.nodes
            for path in self.daemons[node.name].data.glob("[0-9]*")
        ]
        return "".join([said.output, said.error, *spooled]) or None

    def divergence(self) -> str | None:
        """The tables in which the two stores differ."""
        if len(self.controllers) == 1:
            return None
        first, second = (tables(self.daemons[host.name].data) for host in self.controllers)
        return ", ".join(name for name in first if first[name] != second.get(name)) or None


def tables(state: Path) -> dict[str, set[object]]:
    """Without what is a store's own: its name, and what it may purge when it likes."""
    with contextlib.closing(sqlite3.connect(f"file:{state}/sluice.db?mode=ro", uri=True)) as store:
        names = store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        queries = {name: f'SELECT * FROM "{name}"' for (name,) in names}
        del queries["lineage"], queries["replies"], queries["bodies"]
        queries["contents"] = (
            "SELECT hash, holders, bytes FROM contents LEFT JOIN bodies ON key = body WHERE holders"
        )
        return {name: set(store.execute(query)) for name, query in queries.items()}
