"""Checks that read the code and run none of it."""

import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from .builds import build_folder
from .model import SOURCE, Outcome, Result, Suite, Task, Tier, execute, verdict

RUFF_VERSION = "0.16.9"

MAY_INCLUDE = {
    "schemas": {"schemas"},
    "broker": {"broker", "schemas"},
    "cli": {"cli", "broker", "schemas"},
    "controller": {"controller", "broker", "schemas"},
    "nodes": {"nodes", "broker", "schemas"},
}


def project_files() -> Iterator[Path]:
    for top in (*MAY_INCLUDE, "python", "tests", "deploy", ".ci"):
        for path in sorted((SOURCE / top).rglob("*")):
            if path.is_file():
                yield path.relative_to(SOURCE)


def written_in(interpreter: str, *suffixes: str) -> list[Path]:
    def has_interpreter(path: Path) -> bool:
        with open(SOURCE / path, "rb") as file:
            return bool(re.match(rf"#!.*\b({interpreter})\b".encode(), file.readline(100)))

    return [
        path
        for path in project_files()
        if path.suffix in suffixes or (not path.suffix and has_interpreter(path))
    ]


def c_files() -> list[Path]:
    return [path for path in project_files() if path.suffix in (".c", ".h")]


def clang_format(name: str) -> Result:
    return verdict(name, *execute("clang-format", "--dry-run", "--Werror", *c_files()))


def clang_tidy(name: str, files: Sequence[Path]) -> Result:
    # Politely, for it runs beside tests that wait on real time.
    command = ("nice", "clang-tidy", "--quiet", "-p", build_folder("default"))
    faults = []
    # One process for each file. Version 14 remembers where the first file kept the name va_start,
    # and in later files takes whichever name lies there for it.
    for file in files:
        succeeded, said = execute(*command, file)
        if not succeeded:  # the findings, without the analyser's long trails
            faults += re.findall(r"^.*\berror: .*$", said, re.M) or [f"{file}: {said}"]
    return verdict(name, not faults, "\n".join(dict.fromkeys(faults)))


def shellcheck(name: str) -> Result:
    return verdict(name, *execute("shellcheck", *written_in("bash|sh", ".sh", ".bash")))


def ruff(name: str) -> Result:
    folder = SOURCE / "build" / f"ruff-{RUFF_VERSION}"
    program = folder / "bin/ruff"
    if not os.access(program, os.X_OK):
        if not shutil.which("micromamba"):
            return Result(name, Outcome.SKIPPED, "needs micromamba, to install ruff")
        shutil.rmtree(folder, ignore_errors=True)
        installed, said = execute(
            *("micromamba", "create", "-qy", "-p", folder, "--override-channels"),
            *("-c", "conda-forge", f"ruff={RUFF_VERSION}"),
        )
        if not installed:
            return Result(name, Outcome.FAILED, said)
    files = written_in("python3", ".py")
    checked, findings = execute(program, "check", "--no-cache", *files)
    formatted, layout = execute(program, "format", "--no-cache", "--check", *files)
    return verdict(name, checked and formatted, f"{findings}{layout}To lay out: {program} format")


def mypy(name: str) -> Result:
    files = [path for path in written_in("python3", ".py") if path.parts[:2] != ("tests", "e2e")]
    command = (sys.executable, "-m", "mypy", "--strict", "--scripts-are-modules")
    return verdict(name, *execute(*command, f"--cache-dir={SOURCE}/build/mypy", *files))


def protocol(name: str) -> Result:
    generated = build_folder("default") / "generated/schemas"
    kept = (Path("docs/protocol.md"), Path("python/sluice/messages.py"))
    differences = "".join(execute("diff", "-u", path, generated / path.name)[1] for path in kept)
    cure = "To renew them: cmake --build build/default --target reference"
    return verdict(name, not differences, f"{differences}{cure}")


def layers(name: str) -> Result:
    faults = [
        f"{path} includes {header}"
        for path in c_files()
        if path.parts[0] in MAY_INCLUDE
        for header in re.findall(r'^\s*#\s*include "(.*)"', (SOURCE / path).read_text(), re.M)
        if header.partition("/")[0] not in MAY_INCLUDE[path.parts[0]] or ".." in header
    ]
    rule = "A folder includes only from those below it, by paths that start at the top."
    return verdict(name, not faults, "\n".join([*faults, rule]))


def clocks(name: str) -> Result:
    faults = [
        f"{path} calls time(), which lags behind other programs' clocks; use timestamp_now()"
        for path in c_files()
        if path.parts[0] in MAY_INCLUDE
        and re.search(r"\btime\((NULL|0|&)", (SOURCE / path).read_text())
    ]
    return verdict(name, not faults, "\n".join(faults))


def symbols(name: str) -> Result:
    """A linker takes the first archive's definition of a name, and says nothing of the second."""
    archives = sorted(build_folder("default").glob("*/libsluice_*.a"))
    succeeded, said = execute("nm", "--portability", "--extern-only", "--defined-only", *archives)
    counts = Counter(re.findall(r"^(\w+) [BDRT] ", said, re.M))
    twice = [f"{symbol} is defined twice" for symbol, count in counts.items() if count > 1]
    return verdict(name, succeeded and bool(counts) and not twice, "\n".join(twice) or said)


def prose_of(page: Path) -> str:
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them: a heading that is repeated gets a number."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    counts = Counter(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings)
    return {f"{word}-{n}" if n else word for word, count in counts.items() for n in range(count)}


def links(name: str) -> Result:
    pages = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
    anchors = {page: anchors_of(page) for page in pages}
    faults = []
    for page in pages:
        prose = re.sub(r"`[^`]*`", "", prose_of(page))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
            file, _, anchor = link.partition("#")
            target = Path(os.path.normpath(page.parent / file)) if file else page
            if not target.exists() or (anchor and anchor not in anchors.get(target, ())):
                faults.append(f"{page.relative_to(SOURCE)} links to {link}, which does not exist")
    return verdict(name, not faults, "\n".join(faults))


def suite() -> Suite:
    checks: dict[str, Callable[[str], Result]] = {
        "clang-format": clang_format,
        "shellcheck": shellcheck,
        "ruff": ruff,
        "mypy": mypy,
        "layers": layers,
        "clocks": clocks,
        "links": links,
        "protocol": protocol,
        "symbols": symbols,
    }
    # One case for each folder, which spreads the slowest check over the cores. The conformance
    # cases' programs are compiled by the cases, against libraries that may not be installed.
    sources = [path for path in c_files() if path.suffix == ".c" and "cases" not in path.parts]
    for folder in sorted({path.parent for path in sources}):
        files = [path for path in sources if path.parent == folder]
        checks[f"clang-tidy/{folder}"] = partial(clang_tidy, files=files)

    def task(case: str) -> Task:
        needs_build = case.startswith(("clang-tidy", "protocol", "symbols"))
        name = f"lint/{case}"
        return Task(name, lambda: [checks[case](name)], ("default",) if needs_build else ())

    return Suite("lint", dict.fromkeys(checks, Tier.USUAL), lambda cases: list(map(task, cases)))
