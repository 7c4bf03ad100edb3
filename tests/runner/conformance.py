"""Scripts with what real Slurm printed for them: cases/AREA/NAME.sh is the case AREA/NAME."""

import re
import shutil
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .builds import prefix
from .model import (
    IS_ROOT,
    SOURCE,
    Outcome,
    Result,
    Suite,
    Task,
    Tier,
    by_first_part,
    execute,
    verdict,
)

FOLDER = SOURCE / "tests/conformance"
AREAS_WITH_CLIENTS = ("clients", "mpi")

installing = threading.Lock()


def read_cases() -> dict[str, Tier]:
    scripts = sorted(FOLDER.glob("cases/*/*.sh"))
    cases = {f"{script.parent.name}/{script.stem}": Tier.UNBUILT for script in scripts}
    for line in (FOLDER / "built").read_text().splitlines():
        if not (words := line.partition("#")[0].split()):
            continue
        meant = [case for case in cases if f"{case}/".startswith(f"{words[0]}/")]
        if not meant or words[1:] not in ([], ["slow"]):
            raise SystemExit(f"{FOLDER / 'built'}: this line names no case: {line}")
        cases.update(dict.fromkeys(meant, Tier.SLOW if words[1:] else Tier.USUAL))
    return cases


def obstacle(area: str) -> str | None:
    if not IS_ROOT:
        return "needs root, to act as other users"
    if area in AREAS_WITH_CLIENTS and not shutil.which("micromamba"):
        return "needs micromamba, to install clients from conda-forge"
    return None


def run_area(sluice: Path, area: str, cases: Sequence[str], whole: bool) -> list[Result]:
    if reason := obstacle(area):
        return [Result(f"conformance/{case}", Outcome.SKIPPED, reason) for case in cases]
    if area in AREAS_WITH_CLIENTS:
        with installing:
            installed, said = execute(FOLDER / "install-clients")
        if not installed:
            return [Result(f"conformance/{case}", Outcome.FAILED, said) for case in cases]

    _, said = execute(FOLDER / "run", "--cluster", sluice, *([area] if whole else cases))
    passed = re.findall(r"^ok +(\S+)$", said, re.M)
    diffs = dict(re.findall(r"^FAIL (\S+)\n(.*?)(?=^ok |^FAIL |\Z)", said, re.M | re.S))
    return [verdict(f"conformance/{case}", case in passed, diffs.get(case, said)) for case in cases]


def suite(scratch: Path) -> Suite:
    all_cases = read_cases()
    areas = by_first_part(list(all_cases))
    sluice = prefix(scratch, "default") / "bin/sluice"

    def plan(cases: Sequence[str]) -> list[Task]:
        return [
            Task(
                f"conformance/{area}",
                partial(run_area, sluice, area, group, group == areas[area]),
                ("default",),
            )
            for area, group in by_first_part(cases).items()
        ]

    return Suite("conformance", all_cases, plan)
