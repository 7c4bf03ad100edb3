#!/usr/bin/env python3
"""A scheduler for SchedulerType=sched/external: the job with the shortest time limit goes first.

It writes its order into the jobs' priorities, so that squeue shows it. Run it as an operator.
"""

import sluice
from sluice import ErrorCode, JobFilter, JobState, Refused
from sluice.messages import JobReason

TOP_PRIORITY = 1_000_000

# It was cancelled or started since the query.
GONE = {ErrorCode.JOB_ID, ErrorCode.JOB_STARTED, ErrorCode.JOB_FINISHED}


def schedule(cluster: sluice.Cluster) -> None:
    fields = ["id", "reason", "priority", "time_limit", "partition"]
    pending = cluster.jobs(JobFilter(states=[JobState.PENDING]), fields=fields)
    ready = [job for job in pending if job.reason == JobReason.EXTERNAL_SCHEDULER]
    # Room may come free in the middle of a pass, and must not go to a longer job.
    full: set[str | None] = set()
    for job in sorted(ready, key=lambda job: job.time_limit):
        try:
            if job.priority != (priority := max(1, TOP_PRIORITY - job.time_limit)):
                cluster.update(job.id, priority=priority)
            if job.partition not in full:
                cluster.start(job.id)
                print(f"started job {job.id}", flush=True)
        except Refused as refusal:
            if refusal.code == ErrorCode.BUSY:
                full.add(job.partition)
            elif refusal.code not in GONE:
                raise


def main() -> None:
    with sluice.Cluster() as cluster:
        batches = cluster.event_batches()
        schedule(cluster)
        for batch in batches:
            if any(event.state == "SCHEDULE" for event in batch):
                schedule(cluster)


if __name__ == "__main__":
    main()
