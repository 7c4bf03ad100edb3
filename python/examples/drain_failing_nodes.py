#!/usr/bin/env python3
"""Drains a node on which jobs keep failing, before it swallows the queue. For an operator."""

import argparse
from collections import defaultdict

import sluice
from sluice import JobState, Topic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failures", type=int, default=5, help="so many in a row")
    parser.add_argument(
        "--users", type=int, default=2, help="of so many users, lest one bad script drain them all"
    )
    options = parser.parse_args()

    failed: dict[str, list[sluice.Event]] = defaultdict(list)
    with sluice.Cluster() as cluster:
        events = cluster.events(topics=[Topic.JOB])
        print("watching", flush=True)
        for event in events:
            has_failed = event.state == JobState.FAILED.label
            if not event.nodes or not (has_failed or event.state == JobState.COMPLETED.label):
                continue
            for node in cluster.nodes(event.nodes):
                name = str(node.name)
                if not has_failed or node.drain:
                    failed.pop(name, None)
                    continue
                streak = failed[name]
                streak.append(event)
                users = {each.uid for each in streak}
                if len(streak) >= options.failures and len(users) >= options.users:
                    reason = f"{len(streak)} jobs failed in a row, the last was {event.job_id}"
                    cluster.drain(name, reason)
                    del failed[name]
                    print(f"drained {name}: {reason}", flush=True)


if __name__ == "__main__":
    main()
