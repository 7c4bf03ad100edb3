"""A trial of three federated clusters, each with users of its own. The first has a standby."""

from collections.abc import Mapping
from pathlib import Path

from .cluster import Cluster
from .history import Kind
from .network import Host, Network
from .schedule import Role
from .trial import Trial

NAMES = ("alpha", "beta", "gamma")
NODE_COUNT = 2


class FederatedTrial(Trial):
    def _make_clusters(
        self, network: Network, build: Path, folder: Path, programs: Mapping[str, Path]
    ) -> list[Cluster]:
        for name in NAMES:
            (folder / name).mkdir()
        return [
            Cluster(
                network, build, folder / name, programs, name, f"{name}-", NODE_COUNT, not place
            )
            for place, name in enumerate(NAMES)
        ]

    def _prepare(self) -> None:
        """The users are root, whose jobs cross only where there is trust."""
        for place, cluster in enumerate(self._clusters):
            for other in self._clusters[:place]:
                token = order(other, "sluice", "token", "--cluster", "--trust")
                order(cluster, "sluice", "link", "--trust", token)
        members = f"clusters={','.join(NAMES)}"
        order(self._clusters[0], "sacctmgr", "--immediate", "add", "federation", "faults", members)
        self._await("all members are in touch", self._discord)

    def _discord(self) -> str | None:
        for cluster in self._clusters:
            said = cluster.glance("scontrol", "show", "federation")
            if said.output.count("Yes/Yes Synced:Yes") != len(NAMES) - 1:
                return f"{cluster.name}: {said.output}{said.error}"
        return None

    def _recover(self) -> None:
        super()._recover()
        self._await("all members are in touch again", self._discord)

    def _cast(self) -> dict[Role, Host]:
        _, second, third = (cluster.controllers[0] for cluster in self._clusters)
        return super()._cast() | {Role.SECOND: second, Role.THIRD: third}

    def _settle(self) -> None:
        super()._settle()
        starts = [entry for entry in self._history.read() if entry.kind is Kind.STARTED]
        moved = any(it.mark.partition("-")[0] != it.host.partition("-")[0] for it in starts)
        self._await("a job has run away from its origin", lambda: None if moved else "none did", 0)


def order(cluster: Cluster, *command: str) -> str:
    said = cluster.run(*command)
    if said.status:
        raise OSError(f"on {cluster.name}: {said.error}")
    return said.output.strip()
