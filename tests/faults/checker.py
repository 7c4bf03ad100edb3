"""Reads a history against the promises. Each rule is a function that yields what broke it."""

import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .cluster import NODE_CPUS, NODE_TIMEOUT_S
from .history import Entry, Kind

# TCP's back-off can double an outage, and a heartbeat may be due just before it. So an episode
# shorter than this can get no node given up.
BRIEF_S = NODE_TIMEOUT_S * 0.4
IN_DOUBT = "may have been made"
NO_ROOM_TO_START = re.compile(r"status 1\n.*sluice\.db.*(No space left|disk is full).*")
TICK = re.compile(r"^tick (\d+) (\d+) (\d+)$", re.M)


@dataclass
class Job:
    """All that is known about one mark."""

    wish: Entry
    answer: Entry | None = None
    output: str = ""
    starts: list[Entry] = field(default_factory=list)
    signs: list[Entry] = field(default_factory=list)  # of life, with the starts
    records: list[Entry] = field(default_factory=list)
    last_event_at: float = 0

    def __str__(self) -> str:
        ids = sorted({entry.job for entry in (*self.starts, *self.records)})
        return f"{self.wish.command} {self.wish.mark} (job {', '.join(map(str, ids)) or 'none'})"

    @property
    def is_acknowledged(self) -> bool:
        return bool(self.answer and self.answer.job)


@dataclass(frozen=True)
class Licence:
    """What one fault may cost, from its start until the cluster has recovered."""

    since: float
    until: float
    target: str
    hosts: frozenset[str]
    refuses: str


class Story:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self.of_kind: dict[Kind, list[Entry]] = defaultdict(list)
        for entry in entries:
            self.of_kind[entry.kind].append(entry)
        self.is_complete = bool(self.of_kind[Kind.STORED])
        self.jobs = {wish.mark: Job(wish) for wish in self.of_kind[Kind.ASKED]}
        for entry in entries:
            if job := self.jobs.get(entry.mark):
                self._file(entry, job)
        for shown in self.of_kind[Kind.SHOWN]:
            event = json.loads(shown.text)
            if event["topic"] == "job" and (job := self.jobs.get(event.get("name"))):
                job.last_event_at = shown.at
        self.licences = list(licences(entries))

    @staticmethod
    def _file(entry: Entry, job: Job) -> None:
        if entry.kind is Kind.ANSWERED:
            job.answer = entry
        elif entry.kind is Kind.OUTPUT:
            job.output = entry.text
        elif entry.kind is Kind.RECORD:
            job.records.append(entry)
        elif entry.kind in (Kind.STARTED, Kind.ALIVE):
            job.signs.append(entry)
            job.starts += [entry] if entry.kind is Kind.STARTED else []

    def licences_for(self, job: Job) -> list[Licence]:
        ended = max(job.last_event_at, job.answer.at if job.answer else math.inf)
        return [it for it in self.licences if it.since <= ended and job.wish.at <= it.until]

    def may_lose(self, job: Job, hosts: Iterable[str]) -> bool:
        needed = {*hosts, "login"} if job.wish.command == "srun" else {*hosts}
        return any(licence.hosts & needed for licence in self.licences_for(job))

    def may_refuse(self, job: Job) -> bool:
        said = (job.answer.text if job.answer else "") + job.output
        return any(it.refuses and it.refuses in said for it in self.licences_for(job))


def licences(entries: Sequence[Entry]) -> Iterator[Licence]:
    begun: list[Entry] = []
    mended = math.inf
    for entry in (*entries, Entry(Kind.RECOVERED, at=math.inf)):
        if entry.kind is Kind.FAULT:
            begun.append(entry)
            mended = math.inf
        elif entry.kind is Kind.MENDED:
            mended = entry.at
        elif entry.kind is Kind.RECOVERED:
            for fault in begun:
                hidden = fault.hosts if mended - begun[0].at > BRIEF_S else []
                yield Licence(
                    fault.at, entry.at, fault.host, frozenset(fault.ruins + hidden), fault.refuses
                )
            begun = []


def acknowledged_means_stored(story: Story) -> Iterator[str]:
    for job in story.jobs.values() if story.of_kind[Kind.RECORD] else ():
        told = {entry.job for entry in (*job.starts, job.answer) if entry and entry.job}
        for lost in told - {record.job for record in job.records}:
            yield f"{job.wish.mark} was acknowledged or ran as job {lost}, and is not in the store"


def one_request_is_one_job(story: Story) -> Iterator[str]:
    marks: dict[int, set[str]] = defaultdict(set)
    for job in story.jobs.values():
        ids = {entry.job for entry in (*job.starts, *job.records, job.answer) if entry} - {0}
        for job_id in ids:
            marks[job_id].add(job.wish.mark)
        if len(ids) > 1:
            yield f"{job} was asked for once"
        is_refused = job.wish.command == "sbatch" and not job.is_acknowledged
        if ids and is_refused and job.answer and IN_DOUBT not in job.answer.text:
            yield f"{job} exists, though sbatch said: {job.answer.text}"
    for job_id, owners in marks.items():
        if len(owners) > 1:
            yield f"the id {job_id} was given to {' and '.join(sorted(owners))}"


def a_run_starts_at_most_once(story: Story) -> Iterator[str]:
    for job in story.jobs.values():
        for (_, run, task), count in Counter((s.job, s.run, s.task) for s in job.starts).items():
            if count > 1:
                yield f"task {task} of run {run} of {job} started {count} times"
        last_run = max((start.run for start in job.starts), default=0)
        if last_run and not job.wish.may_requeue:
            yield f"{job} ran again, though it may not be requeued"
        if job.records and last_run >= len(job.records):
            yield f"run {last_run} of {job} is not counted in the store"


def nothing_is_given_to_two(story: Story) -> Iterator[str]:
    """A run holds its share of a node at least from its first sign of life there to its last."""
    stays: dict[tuple[str, str, int, int], list[Entry]] = defaultdict(list)
    for job in story.jobs.values():
        for sign in job.signs:
            stays[sign.host, sign.mark, sign.job, sign.run].append(sign)
    for host, keys in itertools.groupby(sorted(stays), key=lambda key: key[0]):
        present: list[list[Entry]] = []
        for stay in sorted((stays[key] for key in keys), key=lambda stay: stay[0].at):
            present = [other for other in present if other[-1].at > stay[0].at] + [stay]
            holders = [other[0] for other in present]
            names = ", ".join(holder.mark for holder in holders)
            gpus = [gpu for holder in holders for gpu in holder.gpus]
            if sum(holder.cpus for holder in holders) > NODE_CPUS:
                yield f"{names} held more CPUs than {host} has"
            if len(set(gpus)) < len(gpus):
                yield f"two of {names} held one GPU of {host}"


def ticks_by_task(job: Job) -> dict[tuple[int, int], list[int]]:
    ticks = defaultdict(list)
    for run, task, tick in TICK.findall(job.output):
        ticks[int(run), int(task)].append(int(tick))
    return ticks


def streams_keep_their_order(story: Story) -> Iterator[str]:
    for job in story.jobs.values():
        for (run, task), ticks in ticks_by_task(job).items():
            if ticks != list(range(1, len(ticks) + 1)):
                yield f"task {task} of run {run} of {job} printed {ticks}"


def shortfall(job: Job) -> str | None:
    """How the job's last run differs from one that met no fault."""
    wish, run, ticks = job.wish, len(job.records) - 1, ticks_by_task(job)
    if not job.records or not job.answer:
        return "left no record"
    record = job.records[-1]
    if (record.text, record.status) != ("FAILED" if wish.status else "COMPLETED", wish.status):
        return f"is recorded as {record.text} with status {record.status}, not {wish.status}"
    if wish.command == "srun" and job.answer.status != wish.status:
        return f"exited with {job.answer.status}, not {wish.status}"
    for task in range(wish.tasks):
        if not any((start.run, start.task) == (run, task) for start in job.starts):
            return f"never started task {task}"
        if len(ticks[run, task]) != wish.ticks:
            return f"has {len(ticks[run, task])} of {wish.ticks} lines of task {task}"
    return None


def claims_success(job: Job) -> bool:
    if job.wish.command == "srun":
        return bool(job.answer and job.answer.status == 0)
    return bool(job.records) and job.records[-1].text == "COMPLETED"


def daemons_are_disposable(story: Story) -> Iterator[str]:
    """A job ends as its script does, with all its output, unless it has lost a node."""
    for job in story.jobs.values() if story.is_complete else ():
        for earlier in job.records[:-1]:
            if not story.may_lose(job, earlier.hosts):
                yield f"{job} was requeued as {earlier.text}, and had lost no node"
        if not job.records or not (harm := shortfall(job)):
            continue
        words = TICK.sub("", job.output).strip() + (job.answer.text if job.answer else "")
        if claims_success(job) and not harm.startswith("is recorded"):
            yield f"{job} claims success, and {harm}"
        elif not story.may_lose(job, job.records[-1].hosts) and not story.may_refuse(job):
            yield f"{job} {harm}, and had lost no node: {words}"
        elif job.wish.may_requeue and not job.signs and job.wish.tasks == 1:
            yield f"{job} {harm}: it never ran, and was not tried again: {words}"


def users_see_no_error(story: Story) -> Iterator[str]:
    for job in story.jobs.values() if story.is_complete else ():
        is_taken = job.is_acknowledged if job.wish.command == "sbatch" else job.records
        if job.answer and not is_taken and not story.may_refuse(job):
            yield f"{job} failed: {job.answer.text}"


def what_was_shown_stays_true(story: Story) -> Iterator[str]:
    shown = [entry.text for entry in story.of_kind[Kind.SHOWN]]
    for expected, event in enumerate(shown, 1):
        if json.loads(event)["sequence"] != expected:
            yield f"in place of event {expected} the subscriber got {event}"
            return
    for event, stored in zip(shown, story.of_kind[Kind.STORED], strict=False):
        if event != stored.text:
            yield f"the subscriber got {event}, and the store has {stored.text}"
            return


def the_cluster_goes_on(story: Story) -> Iterator[str]:
    for entry in story.of_kind[Kind.CRASHED]:
        has_full_disk = any(
            it.refuses and it.target == entry.host and it.since <= entry.at <= it.until
            for it in story.licences
        )
        if has_full_disk and NO_ROOM_TO_START.fullmatch(entry.text):
            continue  # a controller that said so in the only line of its life
        yield f"{entry.host} ended by itself: {entry.text}"
    for entry in story.of_kind[Kind.STALLED]:
        yield entry.text
    if not story.is_complete and not story.of_kind[Kind.STALLED]:
        yield "the history breaks off"


RULES: tuple[Callable[[Story], Iterator[str]], ...] = (
    acknowledged_means_stored,
    one_request_is_one_job,
    a_run_starts_at_most_once,
    nothing_is_given_to_two,
    streams_keep_their_order,
    daemons_are_disposable,
    users_see_no_error,
    what_was_shown_stays_true,
    the_cluster_goes_on,
)


def violations(story: Story) -> dict[str, list[str]]:
    """By the name of the rule."""
    return {rule.__name__: found for rule in RULES if (found := list(rule(story)))}


def summary(story: Story) -> str:
    jobs = story.jobs.values()
    commands = Counter(job.wish.command for job in jobs)
    harmed = sum(len(job.records) > 1 or shortfall(job) is not None for job in jobs)
    return (
        f"{len(story.of_kind[Kind.FAULT])} faults, {commands['sbatch']} sbatch, "
        f"{commands['srun']} srun, {harmed} refused, failed or requeued"
    )
