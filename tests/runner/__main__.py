"""Builds Sluice and runs its tests.

A name is a suite, a case, or the first parts of some cases' names; the suite may be left out:

    tests/run unit lint/shellcheck e2e/local_cluster conformance/steps batch/wait
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from . import builds, conformance, e2e, faults, fuzz, lint, models, unit
from .model import Outcome, Result, Suite, Task, Tier, interrupted

MOST_DETAIL_LINES = 120


def all_suites(scratch: Path) -> list[Suite]:
    """Those with the longest tasks first, so that none is left to run alone at the end."""
    return [
        conformance.suite(scratch),
        e2e.suite("e2e", "default", scratch),
        e2e.suite("e2e-sanitize", "sanitize", scratch),
        faults.suite(scratch),
        unit.suite("unit", "default"),
        unit.suite("unit-sanitize", "sanitize"),
        fuzz.suite(),
        lint.suite(),
        models.suite(),
    ]


def cases_named(suites: Sequence[Suite], name: str, with_slow: bool) -> set[tuple[str, str]]:
    """Pairs of suite and case. A name that means only slow or unbuilt cases gets those."""
    start = f"{name.strip('/')}/" if name else ""
    has_suite = any(start.startswith(f"{suite.name}/") for suite in suites)
    meant = {
        (suite.name, case): tier
        for suite in suites
        for case, tier in suite.cases.items()
        if (f"{suite.name}/{case}/" if has_suite else f"{case}/").startswith(start)
    }
    usual = (Tier.USUAL, Tier.SLOW) if with_slow else (Tier.USUAL,)
    for tiers in (usual, (Tier.SLOW,), (Tier.UNBUILT,)):
        if chosen := {pair for pair, tier in meant.items() if tier in tiers}:
            return chosen
    print(f"tests/run: no suite or case is named {name}; see --list", file=sys.stderr)
    raise SystemExit(2)


def report(name: str, results: Sequence[Result], seconds: float) -> None:
    counts = Counter(result.outcome for result in results)
    word = "FAIL" if counts[Outcome.FAILED] else "ok" if counts[Outcome.PASSED] else "skip"
    print(f"{word:5}{name:50}{counts[Outcome.PASSED]:4}/{len(results):<4}{seconds:7.1f} s")
    for result in results:
        if result.outcome is Outcome.SKIPPED:
            print(f"     skipped {result.name}: {result.detail}")
        elif result.outcome is Outcome.FAILED:
            print(f"---- {result.name}")
            print(*result.detail.splitlines()[-MOST_DETAIL_LINES:], sep="\n")
    sys.stdout.flush()


def run_task(task: Task) -> tuple[str, list[Result], float]:
    began = time.monotonic()
    try:
        results = task.run()
    except Exception:
        results = [Result(task.name, Outcome.FAILED, traceback.format_exc())]
    return task.name, results, time.monotonic() - began


def run_all(tasks: Sequence[Task], scratch: Path, jobs: int) -> list[Result]:
    """A build is no test, so it counts only if it fails. Then the tasks that need it do not run."""
    results = []
    for preset in sorted({preset for task in tasks for preset in task.presets}):
        began = time.monotonic()
        built = builds.build(scratch, preset)
        report(built.name, [built], time.monotonic() - began)
        if built.outcome is Outcome.FAILED:
            results.append(built)
            tasks = [task for task in tasks if preset not in task.presets]

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed([pool.submit(run_task, task) for task in tasks]):
                report(*future.result())
                results += future.result()[1]
        except KeyboardInterrupt:
            interrupted.set()
            raise
    return results


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a suite or case; see --list")
    parser.add_argument("--all", action="store_true", help="add the slow cases")
    parser.add_argument("--list", action="store_true", help="print the cases, and run nothing")
    # Most tasks spend their time waiting, so there may be more of them than cores.
    jobs = min(len(os.sched_getaffinity(0)) + 1, 8)
    parser.add_argument("-j", "--jobs", type=int, default=jobs, help="tasks to run side by side")
    arguments = parser.parse_intermixed_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def main(scratch: Path) -> int:
    arguments = read_arguments()
    suites = all_suites(scratch)
    chosen = set()
    for name in arguments.names or [""]:
        chosen |= cases_named(suites, name, arguments.all)
    if arguments.list:
        print(*sorted(map("/".join, chosen)), sep="\n")
        return 0

    tasks = []
    for suite in suites:
        tasks += suite.plan([case for case in suite.cases if (suite.name, case) in chosen])
    results = run_all(tasks, scratch, arguments.jobs)
    for result in results:
        if result.outcome is Outcome.FAILED:
            print(f"failed: {result.name}")
    counts = Counter(result.outcome for result in results)
    print(", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome))
    return 1 if counts[Outcome.FAILED] else 0


if __name__ == "__main__":
    # In /tmp and open to all, for the tests run the installed programs as other users.
    with tempfile.TemporaryDirectory(prefix="sluice-tests.", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        try:
            sys.exit(main(Path(folder)))
        except KeyboardInterrupt:
            sys.exit(130)
