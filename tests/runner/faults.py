"""Short runs of the fault suite, and the tests of its checker."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from faults.network import obstacle

from .builds import build_folder
from .e2e import run_pytest
from .model import SOURCE, Outcome, Result, Suite, Task, Tier, execute, verdict

FOLDER = SOURCE / "tests/faults"
RUNS = {
    "tour": (Tier.USUAL, ["tour"]),
    "federation": (Tier.USUAL, ["federation"]),
    "planted/early_ack": (Tier.USUAL, ["--plant=early_ack"]),
    "planted/forgotten_replies": (Tier.SLOW, ["--plant=forgotten_replies"]),
    "planted/no_lock": (Tier.SLOW, ["--plant=no_lock"]),
    "found": (Tier.SLOW, ["found"]),
    "seeds": (Tier.SLOW, ["1-3"]),
    "federated-seeds": (Tier.SLOW, ["--federated", "--jobs=1", "--episodes=6", "1-2"]),
}


def run(case: str) -> list[Result]:
    name = f"faults/{case}"
    if reason := obstacle():
        return [Result(name, Outcome.SKIPPED, reason)]
    build = build_folder("default")  # since the planted controllers are not installed
    return [verdict(name, *execute(FOLDER / "run", f"--build={build}", *RUNS[case][1]))]


def suite(scratch: Path) -> Suite:
    def task(case: str) -> Task:
        name = f"faults/{case}"
        if case in RUNS:
            return Task(name, partial(run, case), ("default",))
        tests = [str(FOLDER / "test_checker.py")]
        return Task(name, partial(run_pytest, name, scratch / "default", tests))

    tiers = {case: tier for case, (tier, _) in RUNS.items()} | {"checker": Tier.USUAL}

    def plan(cases: Sequence[str]) -> list[Task]:
        return list(map(task, cases))

    return Suite("faults", tiers, plan)
