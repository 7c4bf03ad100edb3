"""The pytest files: the function test_B in FOLDER/test_A.py is the case A/B."""

import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from .builds import prefix
from .model import (
    SOURCE,
    Outcome,
    Result,
    Suite,
    Task,
    Tier,
    by_first_part,
    execute,
    with_exit_status,
)

FOLDER = SOURCE / "tests/e2e"
TEST_FUNCTION = re.compile(r"^(@pytest\.mark\.slow\n(?:[@ )\]].*\n)*)?def test_(\w+)", re.M)
SLOW_MODULE = re.compile(r"^pytestmark = .*\bmark\.slow\b", re.M)


def tests_in(path: Path) -> dict[str, Tier]:
    text = path.read_text()
    return {
        test: Tier.SLOW if slow or SLOW_MODULE.search(text) else Tier.USUAL
        for slow, test in TEST_FUNCTION.findall(text)
    }


def read_report(name: str, report: Path) -> list[Result]:
    results = []
    for test in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        full_name = f"{name}/{test.get('name', '').removeprefix('test_')}"
        faults = [*test.findall("failure"), *test.findall("error")]
        if faults:
            detail = "\n".join(part.text or "" for part in (*faults, *test.findall("system-out")))
            results.append(Result(full_name, Outcome.FAILED, detail))
        elif (skipped := test.find("skipped")) is not None:
            results.append(Result(full_name, Outcome.SKIPPED, skipped.get("message", "")))
        else:
            results.append(Result(full_name, Outcome.PASSED))
    return results


def run_pytest(name: str, install: Path, targets: Sequence[str]) -> list[Result]:
    report = install.parent / f"{name.replace('/', '.')}.xml"
    succeeded, said = execute(
        *(sys.executable, "-B", "-m", "pytest", "-q", "--tb=short", f"--junitxml={report}"),
        *("-o", "junit_logging=system-out", *targets),
        env={"SLUICE_BUILD": str(install)},
    )
    return with_exit_status(name, read_report(name, report), succeeded, said)


def suite(name: str, preset: str, scratch: Path) -> Suite:
    all_cases = {
        f"{path.stem.removeprefix('test_')}/{test}": tier
        for path in sorted(FOLDER.glob("test_*.py"))
        for test, tier in tests_in(path).items()
        # Hundreds of daemons are too much under the sanitizers, and the demo builds for itself.
        if not (tier is Tier.SLOW and preset == "sanitize")
    }

    def targets(subject: str, cases: Sequence[str]) -> list[str]:
        path = FOLDER / f"test_{subject}.py"
        usual = [case for case in all_cases if all_cases[case] is Tier.USUAL]
        if list(cases) == by_first_part(usual).get(subject):
            return [str(path), "-m", "not slow"]
        return [f"{path}::test_{case.partition('/')[2]}" for case in cases]

    def plan(cases: Sequence[str]) -> list[Task]:
        install = prefix(scratch, preset)
        return [
            Task(
                f"{name}/{subject}",
                partial(run_pytest, f"{name}/{subject}", install, targets(subject, group)),
                (preset,),
            )
            for subject, group in by_first_part(cases).items()
        ]

    return Suite(name, all_cases, plan)
