"""What programs do with a cluster, as methods. `Cluster.ask` sends any other request."""

from __future__ import annotations

import copy
import dataclasses
import os
import re
import socket
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import messages as m
from .door import Door, Refused, find_door
from .wire import Reply, Request, encode, tags_of

JobName = int | str
"""17, or as commands take it: "17_3", "17_[1-4]", "17.0" or "17+1"."""

JobChange = m.JobSignal | m.JobUpdate | m.JobHold | m.JobRequeue
PagedQuery = m.JobQuery | m.HistoryQuery | m.NodeQuery

MAX_REFERRALS = 8
FIRST_REST_S, LONGEST_REST_S = 0.002, 0.25
JOB_NAME = re.compile(r"(\d+)(?:_(?:(\d+)|\[([\d,:-]+)\])|\+(\d+))?(?:\.(\d+))?")


class EventsPurged(Exception):
    """The store no longer has the events that were asked for. Query the present state instead."""


def job_ref(job: JobName) -> m.JobRef:
    if not (match := JOB_NAME.fullmatch(str(job))):
        raise ValueError(f"{job!r} names no job; write 17, '17_3', '17_[1-4]', '17.0' or '17+1'")
    number, task, tasks, component, step = match.groups()
    return m.JobRef(
        id=int(number),
        tasks=task or tasks,
        has_component=component is not None,
        component=int(component or 0),
        has_step=step is not None,
        step_id=int(step or 0),
    )


def _only(job: JobName) -> m.JobFilter:
    return m.JobFilter(jobs=[job_ref(job)])


def _own_environment() -> dict[str, str]:
    """Without what describes the job that this program may be running in."""
    in_job = "SLURM_JOB_ID" in os.environ
    return {
        name: value
        for name, value in os.environ.items()
        if not (in_job and name.startswith("SLURM_") and name != "SLURM_CONF")
    }


def _own_umask() -> int:
    """os.umask could only read it by changing it, under other threads."""
    found = re.search(rb"^Umask:\s*(\d+)", Path("/proc/self/status").read_bytes(), re.M)
    return int(found[1], 8) if found else 0o022


class Cluster:
    """A connection to this host's cluster, for one thread. Failures raise `Refused`.

    With a `name`, requests go on to that linked cluster, as with -M.
    Requests outlast restarts and takeovers for `timeout` seconds, and a change happens once.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        door: str | os.PathLike[str] | None = None,
        timeout: float = 60,
    ) -> None:
        self._name = name
        self._door = Door(Path(door) if door else find_door(), timeout)

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._door.close()

    def ask(self, request: Request[Reply], timeout: float | None = None) -> Reply:
        """Sends any request of `sluice.messages`."""
        return self._door.ask(request, timeout, self._name)

    def _at(self, name: str | None) -> Cluster:
        """Through the same connection."""
        other = copy.copy(self)
        other._name = name
        return other

    # Jobs

    def submit(
        self,
        script: str | bytes,
        spec: m.JobSpec | None = None,
        *,
        arguments: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> int:
        """Queues a script, and returns the job's id once it is stored.

        As with sbatch, it runs in this program's folder and environment unless told otherwise.
        """
        text = os.fsencode(script)
        if not text.startswith(b"#!"):
            raise ValueError("a script begins with the line of its interpreter, such as #!/bin/sh")
        if re.match(rb"(?:[ \t]*(?:#.*)?\n)*?#SBATCH\s", text):
            raise ValueError("only sbatch reads #SBATCH lines; put them in the JobSpec")
        if b"\r\n" in text:
            raise ValueError("the script has DOS line breaks (\\r\\n); give it UNIX ones (\\n)")
        if isinstance(arguments, str):
            raise TypeError(f"arguments takes a list, and was given {arguments!r}")
        spec, here = spec or m.JobSpec(), os.getcwd()
        spec = dataclasses.replace(
            spec,
            work_dir=os.path.join(here, spec.work_dir) if spec.work_dir else here,
            submit_dir=here,
            submit_host=socket.gethostname(),
        )
        variables = _own_environment() if environment is None else environment
        command = m.StepCommand(
            argv=list(arguments),
            environment=[f"{name}={value}" for name, value in variables.items()],
            has_umask=True,
            umask=_own_umask(),
        )
        if any("\0" in word for word in (*command.argv, *command.environment)):
            raise ValueError("an argument or a variable may not hold a NUL character")
        return self.ask(m.JobSubmit(spec=spec, script=text, command=encode(command))).job_id

    def wait(self, job: JobName, timeout: float | None = None) -> m.Job:
        """The job or task once it has ended; of an array, once all its tasks have.

        After `timeout` seconds it raises TimeoutError.
        """
        ref = job_ref(job)
        if ref.has_step or ref.has_component or not (ref.tasks or "0").isdigit():
            raise ValueError(f"wait for a job, an array or one task, and not for {job!r}")
        request = m.JobAwait(job_id=ref.id, until=m.JobMilestone.ENDED)
        request.has_task, request.task = ref.tasks is not None, int(ref.tasks or 0)
        try:
            ended = self.ask(request, timeout).job
        except Refused as refusal:
            if refusal.code != m.ErrorCode.JOB_ID:
                raise
            ended = None
        ended = ended or self.job(job)
        elsewhere = self._runs_elsewhere(ended)
        return elsewhere.wait(job, timeout) if elsewhere else ended

    def _runs_elsewhere(self, job: m.Job) -> Cluster | None:
        is_elsewhere = job.state == m.JobState.REVOKED and job.runs_on not in (None, self._name)
        return self._at(job.runs_on) if is_elsewhere else None

    def job(self, job: JobName) -> m.Job:
        """One job, of any age. A federated one is followed to where it runs."""
        found: list[m.Job]
        try:
            found = list(self._pages(m.JobQuery(filter=_only(job), ended=True, hidden=True)))
        except Refused as refusal:
            if refusal.code != m.ErrorCode.JOB_ID:
                raise
            found = list(self._pages(m.HistoryQuery(filter=_only(job), duplicates=True)))
        if not found:
            raise Refused(m.ErrorCode.JOB_ID, f"there is no job {job}")
        newest = next((each for each in reversed(found) if str(each.id) == str(job)), found[-1])
        elsewhere = self._runs_elsewhere(newest)
        return elsewhere.job(job) if elsewhere else newest

    def jobs(
        self, which: m.JobFilter | None = None, *, ended: bool = False, fields: Collection[str] = ()
    ) -> Iterator[m.Job]:
        """The queue, oldest first. Naming the `fields` that are needed makes a long one quick."""
        return self._pages(m.JobQuery(filter=which, ended=ended, fields=tags_of(m.Job, fields)))

    def history(
        self, which: m.JobFilter | None = None, *, since: int = 0, until: int = 0
    ) -> Iterator[m.Job]:
        """What sacct lists. Times are seconds since 1970."""
        return self._pages(m.HistoryQuery(filter=which, since=since, until=until))

    def _pages(self, query: PagedQuery, key: str = "jobs") -> Iterator[Any]:
        """The items under that key of each page."""
        request: Request[Any] = query
        while True:
            page = self.ask(request)
            yield from getattr(page, key)
            if not page.next:
                return
            query.after = page.next

    def _change(self, request: JobChange, referrals_left: int = MAX_REFERRALS) -> None:
        results = self.ask(request)
        if results.referrals and not referrals_left:
            raise Refused(m.ErrorCode.OVERLOADED, "the job is moving between clusters; try again")
        for referral in results.referrals:
            request.filter = m.JobFilter(jobs=referral.jobs, referred=True)
            self._at(referral.cluster)._change(request, referrals_left - 1)
        for failure in results.failures:
            raise Refused(failure.code, failure.message)

    def cancel(self, job: JobName, signal: int = 0) -> None:
        """Or with a signal, sends that to the job's steps."""
        self._change(m.JobSignal(filter=_only(job), signal=signal))

    def update(self, job: JobName, **changes: Any) -> None:
        """Sets fields of the job's JobSpec: update(17, time_limit=90, comment="again")."""
        tags = tags_of(m.JobSpec, changes)
        self._change(m.JobUpdate(filter=_only(job), spec=m.JobSpec(**changes), spec_fields=tags))

    def hold(self, job: JobName) -> None:
        self._change(m.JobHold(filter=_only(job), hold=m.Hold.ADMIN))

    def release(self, job: JobName) -> None:
        self._change(m.JobHold(filter=_only(job), hold=m.Hold.NONE))

    def requeue(self, job: JobName) -> None:
        self._change(m.JobRequeue(filter=_only(job)))

    def start(self, job: JobName, nodes: str | None = None) -> None:
        """For an operator under SchedulerType=sched/external. Refused as BUSY if it cannot now."""
        self.ask(m.JobStart(job=job_ref(job), nodes=nodes))

    # Nodes, partitions and settings

    def nodes(self, names: str | None = None) -> Iterator[m.Node]:
        """All of them, or those of a list such as "n[1-4]"."""
        return self._pages(m.NodeQuery(nodes=names), "nodes")

    def partitions(self) -> list[m.Partition]:
        return self.ask(m.NodeQuery(partitions_only=True)).partitions

    def drain(self, nodes: str, reason: str) -> None:
        self.ask(m.NodeUpdate(nodes=nodes, action=m.NodeAction.DRAIN, reason=reason))

    def resume(self, nodes: str) -> None:
        self.ask(m.NodeUpdate(nodes=nodes, action=m.NodeAction.RESUME))

    def update_partition(self, name: str, **settings: object) -> None:
        """With the keys of slurm.conf: update_partition("main", State="DOWN")."""
        pairs = [f"PartitionName={name}", *(f"{key}={value}" for key, value in settings.items())]
        self.ask(m.SettingsAmend(amendment=m.Amendment(pairs=pairs)))

    def reconfigure(self) -> list[str]:
        """Has the controller read its files again, and returns its warnings."""
        return self.ask(m.SettingsReload()).warnings

    # Events

    def newest_event(self) -> int:
        """Its sequence number. Take it before a query, and `events` will miss no later change."""
        self.ask(m.Ping())  # A replay waits for a controller for ever; a ping gives up.
        return self.ask(m.EventReplay(after=m.INFINITE64)).newest

    def event_batches(self, after: int | None = None) -> Iterator[list[m.Event]]:
        """Like `events`, but all that have come at once: for work that is done once a batch."""
        return self._batches(self.newest_event() if after is None else after)

    def _batches(self, after: int) -> Iterator[list[m.Event]]:
        """Each request costs the controller a query, so they are spaced while events come fast."""
        rest = FIRST_REST_S
        while True:
            asked = time.monotonic()
            page = self.ask(m.EventReplay(after=after, wait=True))
            answered = time.monotonic()
            if page.purged and after:
                raise EventsPurged(f"events after {after} are gone; the newest is {page.newest}")
            after = page.events[-1].sequence if page.events else after
            if shown := [event for event in page.events if not event.withheld]:
                yield shown
            is_busy = len(page.events) > 1 and answered - asked < LONGEST_REST_S
            rest = min(2 * rest, LONGEST_REST_S) if is_busy else FIRST_REST_S
            if after >= page.newest:
                time.sleep(max(0, answered + rest - time.monotonic()))

    def events(
        self, after: int | None = None, topics: Collection[m.Topic] = ()
    ) -> Iterator[m.Event]:
        """Every event that the caller may see, from now or after a sequence number, without end."""
        if not all(isinstance(topic, m.Topic) for topic in topics):
            raise TypeError(f"topics takes a list such as [Topic.JOB], and was given {topics!r}")
        batches = self.event_batches(after)
        return (each for batch in batches for each in batch if not topics or each.topic in topics)
