"""What a suite is, and what comes of running one."""

import enum
import os
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0
TIME_LIMIT_S = 900
CLEAN_UP_S = 120


class Tier(enum.Enum):
    USUAL = enum.auto()
    SLOW = enum.auto()  # runs with --all, or by name
    UNBUILT = enum.auto()  # describes what Sluice does not do yet, and runs only by name


class Outcome(enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    detail: str = ""  # why it failed or was skipped


@dataclass(frozen=True)
class Task:
    """Work that is safe beside any other task."""

    name: str
    run: Callable[[], list[Result]]
    presets: tuple[str, ...] = ()  # the builds that it needs


@dataclass(frozen=True)
class Suite:
    name: str
    cases: Mapping[str, Tier]  # by name, whose parts are joined by slashes
    plan: Callable[[Sequence[str]], list[Task]]  # the tasks that run some of those cases


def by_first_part(cases: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for case in cases:
        groups.setdefault(case.partition("/")[0], []).append(case)
    return groups


interrupted = threading.Event()


def execute(
    *command: str | Path, env: Mapping[str, str] | None = None, cwd: Path = SOURCE
) -> tuple[bool, str]:
    """Whether the command succeeded in time, and all that it printed."""
    if interrupted.is_set():
        return False, "interrupted"
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        try:
            output = child.communicate(timeout=TIME_LIMIT_S)[0]
            return child.returncode == 0, output
        except subprocess.TimeoutExpired:
            child.terminate()  # which lets it take its clusters down
        try:
            output = child.communicate(timeout=CLEAN_UP_S)[0]
        except subprocess.TimeoutExpired:
            child.kill()
            output = ""
        return False, f"{output}\nstopped after {TIME_LIMIT_S} seconds"


def verdict(name: str, succeeded: bool, detail: str) -> Result:
    return Result(name, Outcome.PASSED) if succeeded else Result(name, Outcome.FAILED, detail)


def with_exit_status(name: str, results: list[Result], succeeded: bool, said: str) -> list[Result]:
    """Adds a failure if a program failed without naming a test, or named none at all."""
    if results and (succeeded or any(result.outcome is Outcome.FAILED for result in results)):
        return results
    return [*results, Result(name, Outcome.FAILED, said or "it ran no test")]
