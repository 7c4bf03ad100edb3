"""The users: they submit marked jobs without a break, and note all that they are told."""

import itertools
import random
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from .cluster import Cluster
from .history import Entry, History, Kind

JOB = Path(__file__).resolve().parent / "job"
SUBMITTERS = 3
MEAN_PAUSE_S = 0.8
STATUSES = (0, 0, 0, 3, 4, 5)


class Load:
    def __init__(self, cluster: Cluster, history: History, seed: int) -> None:
        self._cluster = cluster
        self._history = history
        self._env = {"FAULTS_HISTORY": str(history.path), "FAULTS_JOB": str(JOB)}
        self._outputs = cluster.folder / "output"
        self._outputs.mkdir()
        self._marks = (f"{cluster.prefix}m{number}" for number in itertools.count(1))
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self.last_served = 0.0  # when the latest job that got an id was asked for
        self.events_shown = 0

        habits: list[Callable[[random.Random], None]] = [
            *[self._submit] * SUBMITTERS,
            partial(self._launch, node_counts=(len(cluster.nodes),), most_ticks=24),
            partial(self._launch, node_counts=(1, 2, 3), most_ticks=6),
        ]
        self._users = [
            threading.Thread(
                target=self._repeat,
                args=(habit, random.Random(f"{seed} {cluster.prefix}user {i}")),
                daemon=True,
            )
            for i, habit in enumerate(habits)
        ]

    def follow_events(self) -> None:
        threading.Thread(target=self._subscribe, daemon=True).start()

    def start(self) -> None:
        for user in self._users:
            user.start()

    def stop(self) -> None:
        self._stopping.set()

    def unanswered(self) -> str | None:
        waiting = sum(user.is_alive() for user in self._users)
        return f"{waiting} commands have not ended" if waiting else None

    def collect_outputs(self) -> None:
        for path in self._outputs.iterdir():
            self._history.add(Entry(Kind.OUTPUT, mark=path.name, text=path.read_text()))

    def _repeat(self, habit: Callable[[random.Random], None], chance: random.Random) -> None:
        while not self._stopping.is_set():
            habit(chance)

    def _ask(self, command: str, tasks: int, ticks: int, status: int, may_requeue: bool) -> Entry:
        with self._lock:
            mark = next(self._marks)
        wish = Entry(
            Kind.ASKED,
            mark=mark,
            command=command,
            tasks=min(tasks, len(self._cluster.nodes)),
            ticks=ticks,
            status=status,
            may_requeue=may_requeue,
        )
        self._history.add(wish)
        return wish

    def _submit(self, chance: random.Random) -> None:
        nodes = chance.choice((1, 1, 1, 1, 2, 3))
        ticks, status = chance.randint(0, 10), chance.choice(STATUSES)
        wish = self._ask("sbatch", nodes, ticks, status, may_requeue=chance.random() < 0.7)
        options = [
            *options_for(wish),
            "--parsable",
            f"--output={self._outputs / wish.mark}",
            "--open-mode=append",
            "--requeue" if wish.may_requeue else "--no-requeue",
            f"--cpus-per-task={chance.randint(1, 2)}",
            *(["--gres=gpu:1"] if chance.random() < 0.5 else []),
        ]
        launcher = ["srun"] if nodes > 1 else []
        said = self._cluster.run("sbatch", *options, *script_for(wish), *launcher, env=self._env)
        job = int(said.output.partition(";")[0]) if said.status == 0 else 0
        self._history.add(
            Entry(Kind.ANSWERED, mark=wish.mark, job=job, status=said.status, text=said.error)
        )
        if job:
            self.last_served = max(self.last_served, wish.at)
        self._stopping.wait(chance.uniform(0, 2 * MEAN_PAUSE_S))

    def _launch(self, chance: random.Random, node_counts: tuple[int, ...], most_ticks: int) -> None:
        ticks, status = chance.randint(most_ticks // 3, most_ticks), chance.choice(STATUSES)
        wish = self._ask("srun", chance.choice(node_counts), ticks, status, may_requeue=False)
        said = self._cluster.run(*script_for(wish), "srun", *options_for(wish), env=self._env)
        self._history.add(Entry(Kind.OUTPUT, mark=wish.mark, text=said.output))
        self._history.add(Entry(Kind.ANSWERED, mark=wish.mark, status=said.status, text=said.error))
        self._stopping.wait(chance.uniform(0, MEAN_PAUSE_S / 2))

    def _subscribe(self) -> None:
        subscriber = self._cluster.popen("sluice", "events", "--json", "--since=0")
        assert subscriber.stdout and subscriber.stderr
        for line in subscriber.stdout:
            self._history.add(Entry(Kind.SHOWN, text=line.strip()))
            self.events_shown += 1
        self._history.add(Entry(Kind.CRASHED, host="the subscriber", text=subscriber.stderr.read()))


def options_for(wish: Entry) -> list[str]:
    return [f"--job-name={wish.mark}", f"--nodes={wish.tasks}", "--ntasks-per-node=1"]


def script_for(wish: Entry) -> list[str]:
    return [str(JOB), wish.mark, str(wish.ticks), str(wish.status)]
