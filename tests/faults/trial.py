"""One trial: clusters, their loads and a schedule. It writes the history, and judges nothing."""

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
        self._clusters = self._make_clusters(Network(folder / "hosts"), build, folder, programs)
        self._daemons = {name: it for each in self._clusters for name, it in each.daemons.items()}
        self._loads = {each: Load(each, self._history, schedule.seed) for each in self._clusters}
        self._faults_begun = 0
        self._patience_for_work_s = 3 if programs else PATIENCE_S  # a planted fault strands jobs

    def _make_clusters(
        self, network: Network, build: Path, folder: Path, programs: Mapping[str, Path]
    ) -> list[Cluster]:
        return [Cluster(network, build, folder, programs)]

    def _prepare(self) -> None:
        """Once the clusters are up, before the users come."""

    def run(self) -> None:
        for daemon in self._daemons.values():
            daemon.host.set_clock(round(self._chance.uniform(-1, 1) * self._schedule.skew_s))
            daemon.start()
        with contextlib.suppress(Stalled):
            for cluster in self._clusters:
                self._await(f"{cluster.name} comes up", cluster.ailment)
            self._prepare()
            self._loads[self._clusters[0]].follow_events()
            for load in self._loads.values():
                load.start()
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

    def _await_service(
        self, what: str, since: float | None = None, but: Host | None = None
    ) -> None:
        """In every cluster, unless `but` is its only controller."""
        asked_after = since or time.time()

        def unserved() -> str | None:
            for cluster, load in self._loads.items():
                if load.last_served <= asked_after and cluster.controllers != [but]:
                    return f"none was in {cluster.name}"
            return None

        self._await(what, unserved)

    def _look_for_crashes(self) -> None:
        for name, daemon in self._daemons.items():
            if last_words := daemon.crash():
                self._history.add(Entry(Kind.CRASHED, host=name, text=last_words))
                daemon.start()

    def _cast(self) -> dict[Role, Host]:
        cluster = self._clusters[0]
        leader = cluster.leader()
        leaves = [node for node in cluster.nodes if node not in (cluster.witness, *cluster.relays)]
        return {
            Role.LEADER: leader,
            Role.FOLLOWER: next(host for host in cluster.controllers if host is not leader),
            Role.WITNESS: cluster.witness,
            Role.LOGIN: cluster.login,
            Role.RELAY: self._chance.choice(cluster.relays),
            Role.LEAF: self._chance.choice(leaves or cluster.relays),
        }

    @contextlib.contextmanager
    def _strike(self, blow: Blow, cast: Mapping[Role, Host]) -> Iterator[None]:
        host = cast[blow.target]
        others = [other for other in self._clusters[0].network.hosts.values() if other is not host]
        cluster = next(cluster for cluster in self._clusters if host in cluster.hosts)
        aim = faults.Aim(cluster, host, [cast[p] for p in blow.peers] or others, blow.amount)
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
                    what, target = f"a job is taken during {episode[i]}", cast[episode[i].target]
                    self._await_service(what, since=struck, but=target)
                present.pop(i).close()
            elif (blow := waiting.pop(i, None)) and not any(
                exclude(blow, episode[other]) for other in present
            ):
                present[i] = contextlib.ExitStack()
                present[i].enter_context(self._strike(blow, cast))
                struck = time.time()
        mended = time.time()
        self._recover()
        self._await_service("a job is taken again", since=mended)
        self._history.add(Entry(Kind.RECOVERED))

    def _recover(self) -> None:
        for cluster in self._clusters:
            self._await(f"{cluster.name} is whole again", cluster.ailment)

    def _leftovers(self) -> str | None:
        return "".join(cluster.leftovers() or "" for cluster in self._clusters) or None

    def _settle(self) -> None:
        cluster = self._clusters[0]
        for load in self._loads.values():
            load.stop()
        for load in self._loads.values():
            self._await("every command has ended", load.unanswered)
        try:
            self._await("all work has ended", self._leftovers, self._patience_for_work_s)
        finally:
            self._collect_records()
        self._await("both stores hold the same", cluster.divergence)
        for load in self._loads.values():
            load.collect_outputs()
        events = cluster.run("sluice", "events", "--json", "--since=0", "--no-follow").output
        for event in events.splitlines():
            self._history.add(Entry(Kind.STORED, text=event))
        self._await(
            "the subscriber has caught up",
            lambda: (
                None if self._loads[cluster].events_shown >= events.count("\n") else "it is not"
            ),
        )
        self._look_for_crashes()

    def _collect_records(self) -> None:
        cluster = self._clusters[0]
        said = cluster.run(
            *(
                "sacct",
                "--federation",
                "--allocations",
                "--duplicates",
                "--noheader",
                "--parsable2",
            ),
            *("--starttime=now-30days", "--endtime=now+30days"),
            "--format=Restarts,JobIDRaw,JobName,State,ExitCode,NodeList",
        )
        expansions: dict[str, list[str]] = {}
        rows = [line.split("|") for line in said.output.splitlines()]
        for _, job, mark, state, exit_code, nodes in sorted(rows, key=lambda row: int(row[0])):
            if state == "REVOKED":
                continue
            if nodes not in expansions:
                names = cluster.run("scontrol", "show", "hostnames", nodes).output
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
