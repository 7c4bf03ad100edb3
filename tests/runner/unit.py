"""The cmocka programs: tests/unit/FOLDER/test_NAME.c is the case FOLDER/NAME."""

import re
from collections.abc import Sequence
from functools import partial

from .builds import build_folder
from .model import SOURCE, Outcome, Result, Suite, Task, Tier, execute, with_exit_status

OUTCOMES = {"OK": Outcome.PASSED, "FAILED": Outcome.FAILED, "SKIPPED": Outcome.SKIPPED}


def run_program(name: str, preset: str, case: str) -> list[Result]:
    folder = build_folder(preset)  # where the compiler ran, so that a relative __FILE__ holds
    succeeded, said = execute(folder / "tests/unit" / case.replace("/", "_"), cwd=folder)
    tests = {
        test: OUTCOMES[word]
        for word, test in re.findall(r"^\[ +(OK|FAILED|SKIPPED) +\] (\w+)$", said, re.M)
    }
    results = [
        Result(f"{name}/{test}", outcome, said if outcome is Outcome.FAILED else "by the test")
        for test, outcome in tests.items()
    ]
    return with_exit_status(name, results, succeeded, said)


def suite(name: str, preset: str) -> Suite:
    def plan(cases: Sequence[str]) -> list[Task]:
        return [
            Task(f"{name}/{case}", partial(run_program, f"{name}/{case}", preset, case), (preset,))
            for case in cases
        ]

    sources = sorted(SOURCE.glob("tests/unit/*/test_*.c"))
    cases = [f"{path.parent.name}/{path.stem.removeprefix('test_')}" for path in sources]
    return Suite(name, dict.fromkeys(cases, Tier.USUAL), plan)
