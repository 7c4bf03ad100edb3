"""One trial: a cluster, a load and a schedule. It only writes the history, and judges nothing."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from . import faults
from .cluster import Cluster
from .history import Entry, History, Kind
from .load import Load
from .network import Host, Network
from .schedule import Blow, Episode, Role, Schedule, must_go_on

PATIENCE_S = 60  # only a failing trial waits this long


class Stalled(Exception):
    pass


class Trial:
    def __init__(
        self, schedule: Schedule, build: Path, folder: Path, programs: Mapping[str, Path]
    ) -> None:
        self._schedule = schedule
        self._chance = random.Random(f"{schedule.seed} hosts")
        self._history = History(folder / "history")
        self._cluster = Cluster(Network(folder / "hosts"), build, folder, programs)
        self._load = Load(self._cluster, self._history, schedule.seed)
        self._faults_begun = 0
        self._patience_for_work_s = 3 if programs else PATIENCE_S  # a planted fault strands jobs

    def run(self) -> None:
        for daemon in self._cluster.daemons.values():
            daemon.host.set_clock(round(self._chance.uniform(-1, 1) * self._schedule.skew_s))
            daemon.start()
        with contextlib.suppress(Stalled):
            self._await("the cluster comes up", self._cluster.ailment)
            self._load.start()
            self._await_service("the first job is taken")
            for episode in self._schedule.episodes:
                self._play(episode)
            self._settle()

    def _await(
        self, what: str, hindrance: Callable[[], str | None], patience_s: float = PATIENCE_S
    ) -> None:
        deadline = time.monotonic() + patience_s
        while (reason := hindrance()) is not None:
            self._look_for_crashes()
            if time.monotonic() > deadline:
                self._history.add(Entry(Kind.STALLED, text=f"waiting until {what}: {reason}"))
                raise Stalled
            time.sleep(0.2)

    def _await_service(self, what: str, since: float | None = None) -> None:
        asked_after = since or time.time()
        self._await(what, lambda: None if self._load.last_served > asked_after else "none was")

    def _look_for_crashes(self) -> None:
        for name, daemon in self._cluster.daemons.items():
            if last_words := daemon.crash():
                self._history.add(Entry(Kind.CRASHED, host=name, text=last_words))
                daemon.start()

    def _cast(self) -> dict[Role, Host]:
        cluster = self._cluster
        leader = cluster.leader()
        leaves = [node for node in cluster.nodes if node not in (cluster.witness, *cluster.relays)]
        return {
            Role.LEADER: leader,
            Role.FOLLOWER: next(host for host in cluster.controllers if host is not leader),
            Role.WITNESS: cluster.witness,
            Role.LOGIN: cluster.login,
            Role.RELAY: self._chance.choice(cluster.relays),
            Role.LEAF: self._chance.choice(leaves),
        }

    @contextlib.contextmanager
    def _strike(self, blow: Blow, cast: Mapping[Role, Host]) -> Iterator[None]:
        host = cast[blow.target]
        others = [other for other in self._cluster.hosts if other is not host]
        aim = faults.Aim(self._cluster, host, [cast[p] for p in blow.peers] or others, blow.amount)
        self._faults_begun += 1
        mark, began = f"f{self._faults_begun}", time.time()
        with blow.fault(aim) as cost:
            self._history.add(
                Entry(
                    Kind.FAULT,
                    at=began,
                    mark=mark,
                    text=str(blow),
                    host=host.name,
                    hosts=[host.name for host in cost.hides],
                    ruins=[host.name for host in cost.ruins],
                    refuses=cost.refuses,
                )
            )
            yield
        self._history.add(Entry(Kind.MENDED, mark=mark, text=str(blow), host=host.name))

    def _play(self, episode: Episode) -> None:
        cast = self._cast()
        self._history.add(Entry(Kind.EPISODE, text="; ".join(map(str, episode))))
        moments = [(blow.after, i) for i, blow in enumerate(episode)]
        moments += [(blow.after + blow.seconds, i) for i, blow in enumerate(episode)]
        waiting = dict(enumerate(episode))
        present: dict[int, contextlib.ExitStack] = {}
        began = struck = time.time()
        for moment, i in sorted(moments):
            time.sleep(max(0, began + moment - time.time()))
            self._look_for_crashes()
            if i in present:
                if must_go_on(episode):
                    self._await_service(f"a job is taken during {episode[i]}", since=struck)
                present.pop(i).close()
            elif (blow := waiting.pop(i, None)) and not any(
                exclude(blow, episode[other]) for other in present
            ):
                present[i] = contextlib.ExitStack()
                present[i].enter_context(self._strike(blow, cast))
                struck = time.time()
        mended = time.time()
        self._await("the cluster is whole again", self._cluster.ailment)
        self._await_service("a job is taken again", since=mended)
        self._history.add(Entry(Kind.RECOVERED))

    def _settle(self) -> None:
        cluster = self._cluster
        self._load.stop()
        self._await("every command has ended", self._load.unanswered)
        try:
            self._await("all work has ended", cluster.leftovers, self._patience_for_work_s)
        finally:
            self._collect_records()
        self._await("both stores hold the same", cluster.divergence)
        self._load.collect_outputs()
        events = cluster.run("sluice", "events", "--json", "--since=0", "--no-follow").output
        for event in events.splitlines():
            self._history.add(Entry(Kind.STORED, text=event))
        self._await(
            "the subscriber has caught up",
            lambda: None if self._load.events_shown >= events.count("\n") else "it is behind",
        )
        self._look_for_crashes()

    def _collect_records(self) -> None:
        said = self._cluster.run(
            *("sacct", "--allocations", "--duplicates", "--noheader", "--parsable2"),
            *("--starttime=now-30days", "--endtime=now+30days"),
            "--format=JobIDRaw,JobName,State,ExitCode,NodeList",
        )
        expansions: dict[str, list[str]] = {}
        for line in said.output.splitlines():
            job, mark, state, exit_code, nodes = line.split("|")
            if nodes not in expansions:
                names = self._cluster.run("scontrol", "show", "hostnames", nodes).output
                expansions[nodes] = names.split()
            status, signal_number = map(int, exit_code.split(":"))
            self._history.add(
                Entry(
                    Kind.RECORD,
                    mark=mark,
                    job=int(job),
                    text=state,
                    status=128 + signal_number if signal_number else status,
                    hosts=expansions[nodes],
                )
            )


def exclude(blow: Blow, other: Blow) -> bool:
    """Whether both cannot be at once: a dead daemon cannot be frozen."""
    both = {blow.fault, other.fault}
    return blow.target is other.target and (
        both <= set(faults.OF_DAEMONS) or both == {faults.fill_disk}
    )
