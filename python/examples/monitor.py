#!/usr/bin/env python3
"""Prints each job that starts or ends, with how many wait and run. It never polls."""

import sluice
from sluice import JobState, Topic

ACTIVE = {JobState.PENDING.label, JobState.RUNNING.label, JobState.SUSPENDED.label}


def main() -> None:
    with sluice.Cluster() as cluster:
        # In this order, a change that the query misses is among the events.
        seen = cluster.newest_event()
        states = {job.id: job.state.label for job in cluster.jobs(fields=["id", "state"])}
        print(f"{len(states)} jobs are in the queue", flush=True)
        for event in cluster.events(after=seen, topics=[Topic.JOB]):
            if event.state in ("UPDATED", None):
                continue
            if event.state in ACTIVE:
                states[event.job_id] = event.state
            else:
                states.pop(event.job_id, None)
            waiting = sum(state == JobState.PENDING.label for state in states.values())
            # Users choose the names, and !r keeps their control characters off the terminal.
            print(
                f"job {event.job_id} {event.name!r} of {event.user} is {event.state}:",
                f"{waiting} waiting, {len(states) - waiting} started",
                flush=True,
            )


if __name__ == "__main__":
    main()
