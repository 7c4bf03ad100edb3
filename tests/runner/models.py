"""The SPIN models. Each is checked whole, and again without each rule that it must depend on."""

import re
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .model import SOURCE, Result, Suite, Task, Tier, execute, verdict

# By case: the model, what is defined for it, and whether its promise is to hold.
CASES = {
    "takeover/whole": ("takeover", (), True),
    "takeover/without_epoch_check": ("takeover", ("WITHOUT_EPOCH_CHECK",), False),
    "takeover/without_in_step_check": ("takeover", ("WITHOUT_IN_STEP_CHECK",), False),
    "takeover/longer": ("takeover", ("LAST_EPOCH=4", "FAULTS=2"), True),
    "start_lock/whole": ("start_lock", ("ATTEMPTS=3",), True),
    "start_lock/without_attempts": ("start_lock", ("WITHOUT_ATTEMPTS", "ATTEMPTS=3"), False),
    "start_lock/without_stored_votes": ("start_lock", ("WITHOUT_STORED_VOTES",), False),
    "start_lock/without_verdict": ("start_lock", ("WITHOUT_VERDICT",), False),
    "start_lock/starts_without_origin": ("start_lock", ("PROVE_USE",), False),
    "start_lock/longer": ("start_lock", ("IN_FLIGHT=7",), True),
}
SLOW_CASES = {"takeover/longer", "start_lock/longer"}


def check(case: str) -> list[Result]:
    model, definitions, must_hold = CASES[case]
    source = SOURCE / f"tests/models/{model}.pml"
    commands: list[list[str | Path]] = [
        ["spin", *(f"-D{definition}" for definition in definitions), "-a", source],
        ["gcc", "-O1", "-w", "-DSAFETY", "-DBFS", "-o", "pan", "pan.c"],
        ["./pan", "-n"],
    ]
    with tempfile.TemporaryDirectory(prefix="sluice-model.") as folder:
        for command in commands:
            succeeded, said = execute(*command, cwd=Path(folder))
            if not succeeded:
                return [verdict(f"models/{case}", False, said)]
    is_complete = not re.search("Search not completed|too small|out of memory", said)
    holds = is_complete and "errors: 0" in said
    return [verdict(f"models/{case}", holds if must_hold else "assertion violated" in said, said)]


def suite() -> Suite:
    def plan(cases: Sequence[str]) -> list[Task]:
        return [Task(f"models/{case}", partial(check, case)) for case in cases]

    tiers = {case: Tier.SLOW if case in SLOW_CASES else Tier.USUAL for case in CASES}
    return Suite("models", tiers, plan)
