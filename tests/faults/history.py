"""What happened in a trial: one file of JSON lines, to which the harness and the jobs append."""

import dataclasses
import enum
import json
import time
from dataclasses import dataclass, field
from pathlib import Path


class Kind(enum.StrEnum):
    # From the users.
    ASKED = "asked"  # for a job with this mark, `command`, `tasks`, `ticks` and `status`
    ANSWERED = "answered"  # the command ended, with `status`, `text` and from sbatch `job`
    SHOWN = "shown"  # the subscriber got the event in `text`
    # From the jobs' tasks.
    STARTED = "started"
    ALIVE = "alive"
    # From the schedule.
    EPISODE = "episode"
    FAULT = "fault"  # it began; its mark pairs it with the next
    MENDED = "mended"
    RECOVERED = "recovered"
    STALLED = "stalled"  # something that had to happen did not
    CRASHED = "crashed"  # a daemon ended by itself
    # From the cluster, at the end.
    OUTPUT = "output"  # of the job with this mark
    RECORD = "record"  # a run, as sacct has it
    STORED = "stored"  # an event, as a replay gives it


@dataclass(frozen=True)
class Entry:
    kind: Kind
    at: float = field(default_factory=time.time)  # by the host's clock, which never moves
    mark: str = ""
    text: str = ""
    host: str = ""
    job: int = 0
    run: int = 0
    status: int = 0

    command: str = ""
    tasks: int = 0
    ticks: int = 0
    may_requeue: bool = False

    task: int = 0
    cpus: int = 0
    gpus: list[int] = field(default_factory=list)

    hosts: list[str] = field(default_factory=list)  # of a run, or those that a fault hides
    ruins: list[str] = field(default_factory=list)  # hosts whose work a fault may end at once
    refuses: str = ""  # words with which commands may fail during a fault


class History:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def add(self, entry: Entry) -> None:
        fields = {name: value for name, value in dataclasses.asdict(entry).items() if value}
        with open(self.path, "ab", buffering=0) as file:  # one write, so lines never mix
            file.write(json.dumps(fields).encode() + b"\n")

    def read(self) -> list[Entry]:
        lines = map(json.loads, self.path.read_text().splitlines())
        return [Entry(Kind(fields.pop("kind")), **fields) for fields in lines]
