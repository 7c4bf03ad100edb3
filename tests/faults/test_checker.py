"""Each rule of the checker objects to a history that breaks it, and to no other."""

import json
from dataclasses import replace

import pytest

from . import checker, schedule
from .history import Entry, Kind

EVENT = json.dumps({"sequence": 1, "topic": "job", "name": "m1", "state": "COMPLETED"})
ASKED = Entry(Kind.ASKED, 1, "m1", command="sbatch", tasks=1, ticks=2, may_requeue=True)
ANSWERED = Entry(Kind.ANSWERED, 2, "m1", job=7)
STARTED = Entry(Kind.STARTED, 3, "m1", host="n1", job=7, cpus=4, gpus=[0])
ALIVE = replace(STARTED, kind=Kind.ALIVE, at=5)
SHOWN = Entry(Kind.SHOWN, 6, text=EVENT)
OUTPUT = Entry(Kind.OUTPUT, 90, "m1", text="tick 0 0 1\ntick 0 0 2\n")
RECORD = Entry(Kind.RECORD, 90, "m1", job=7, text="COMPLETED", hosts=["n1"])
STORED = Entry(Kind.STORED, 90, text=EVENT)
GOOD = [ASKED, ANSWERED, STARTED, ALIVE, SHOWN, OUTPUT, RECORD, STORED]

NODE_FAIL = replace(RECORD, text="NODE_FAIL")
REFUSED = Entry(Kind.ANSWERED, 2, "m1", status=1, text="disk is full")


def changed(old: Entry, *new: Entry) -> list[Entry]:
    return [entry for good in GOOD for entry in (new if good is old else [good])]


def with_neighbour(at: float, cpus: int, gpus: list[int]) -> list[Entry]:
    start = replace(STARTED, at=at, cpus=cpus, gpus=gpus)
    entries = (ASKED, ANSWERED, start, OUTPUT, RECORD)
    return GOOD + [replace(entry, mark="m2", job=entry.job and 8) for entry in entries]


def during(fault: Entry, seconds: float, history: list[Entry]) -> list[Entry]:
    end = fault.at + seconds
    return [*history, fault, Entry(Kind.MENDED, end), Entry(Kind.RECOVERED, end + 1)]


HIDING = Entry(Kind.FAULT, 4, hosts=["n1"])
RUINING = Entry(Kind.FAULT, 4, ruins=["n1"])
FAILED = changed(RECORD, NODE_FAIL)
FULL_DISK = Entry(Kind.FAULT, 1, host="head1", refuses="is full")
NO_START = Entry(Kind.CRASHED, 2, host="head1", text="status 1\nsluice.db: No space left")
LATE_CRASH = replace(NO_START, text="status 1\nin control\nsluice.db: No space left")
NEVER_TAKEN = [ASKED, REFUSED, STORED]

CASES = {
    "good": (GOOD, None),
    "neighbours that fit": (with_neighbour(4, 2, [1]), None),
    "one after the other": (with_neighbour(5.5, 4, [0]), None),
    "lost with its node": (during(RUINING, 1, FAILED), None),
    "lost in a long outage": (during(HIDING, 30, FAILED), None),
    "refused in words": (during(FULL_DISK, 1, NEVER_TAKEN), None),
    "no room to start": (during(FULL_DISK, 1, [*GOOD, NO_START]), None),
    "lost": (with_neighbour(4, 1, [])[:-1], "acknowledged_means_stored"),
    "submitted twice": ([*GOOD, replace(STARTED, job=9, at=7)], "one_request_is_one_job"),
    "refused and queued": (changed(ANSWERED, REFUSED), "one_request_is_one_job"),
    "started twice": ([*GOOD, STARTED], "a_run_starts_at_most_once"),
    "an uncounted run": ([*GOOD, replace(STARTED, run=1, at=7)], "a_run_starts_at_most_once"),
    "too many CPUs": (with_neighbour(4, 3, []), "nothing_is_given_to_two"),
    "one GPU for two": (with_neighbour(4, 1, [0]), "nothing_is_given_to_two"),
    "a line twice": (
        changed(OUTPUT, replace(OUTPUT, text="tick 0 0 1\ntick 0 0 1\n")),
        "streams_keep_their_order",
    ),
    "output lost in silence": (
        during(RUINING, 1, changed(OUTPUT, replace(OUTPUT, text="tick 0 0 1\n"))),
        "daemons_are_disposable",
    ),
    "another status": (changed(RECORD, replace(RECORD, status=9)), "daemons_are_disposable"),
    "lost in a brief outage": (during(HIDING, 3, FAILED), "daemons_are_disposable"),
    "lost with another node": (
        during(replace(RUINING, ruins=["n2"]), 1, FAILED),
        "daemons_are_disposable",
    ),
    "lost before the fault": (during(replace(RUINING, at=8), 1, FAILED), "daemons_are_disposable"),
    "requeued for nothing": (changed(RECORD, NODE_FAIL, RECORD), "daemons_are_disposable"),
    "refused for nothing": (NEVER_TAKEN, "users_see_no_error"),
    "an event twice": ([*GOOD, SHOWN], "what_was_shown_stays_true"),
    "an event undone": (
        changed(STORED, replace(STORED, text=EVENT.replace("COMPLETED", "FAILED"))),
        "what_was_shown_stays_true",
    ),
    "a crash": ([*GOOD, Entry(Kind.CRASHED, host="n1")], "the_cluster_goes_on"),
    "a crash on a full disk": (during(FULL_DISK, 1, [*GOOD, LATE_CRASH]), "the_cluster_goes_on"),
    "no start, with room": ([*GOOD, NO_START], "the_cluster_goes_on"),
    "a stall": ([*GOOD, Entry(Kind.STALLED)], "the_cluster_goes_on"),
    "no end": (changed(STORED), "the_cluster_goes_on"),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name: str) -> None:
    history, broken_rule = CASES[name]
    found = checker.violations(checker.Story(history))
    assert broken_rule in found if broken_rule else not found


def test_each_rule_has_a_case() -> None:
    assert {rule.__name__ for rule in checker.RULES} <= {rule for _, rule in CASES.values()}


def test_a_schedule_follows_from_its_seed() -> None:
    assert schedule.seeded(1, 12) == schedule.seeded(1, 12) != schedule.seeded(2, 12)
