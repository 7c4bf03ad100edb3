"""Short runs of the fuzzers: tests/fuzz/NAME.c is the case NAME."""

from .model import SOURCE, Suite, Task, Tier, execute, verdict

FOLDER = SOURCE / "tests/fuzz"


def task(case: str) -> Task:
    name = f"fuzz/{case}"
    return Task(name, lambda: [verdict(name, *execute(FOLDER / "run", case))], ("fuzz",))


def suite() -> Suite:
    names = [path.stem for path in sorted(FOLDER.glob("*.c")) if path.stem != "fuzz"]
    return Suite("fuzz", dict.fromkeys(names, Tier.USUAL), lambda cases: list(map(task, cases)))
