"""Holds the commands' option tables against Slurm's manuals.

Run as a program, it rewrites the tables of docs/compatibility.md from the commands that are built.
"""

import subprocess
from collections import defaultdict
from pathlib import Path

from harness import SLUICE

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs/compatibility.md"
BEGIN = "<!-- From here to the end, tests/e2e/compatibility.py writes this page. -->\n"
BUILT_IN = {"help", "usage", "version"}


def manuals():
    """The option names of each command."""
    names = {}
    for section in (HERE / "slurm_options.txt").read_text().split("[")[1:]:
        command, words = section.split("]")
        names[command] = words.split()
    return names


def table(command):
    """Each option's standing, which is works, limited or refused, and the reason for it."""
    printed = subprocess.run(
        [SLUICE, command, "--usage=table"], check=True, capture_output=True, text=True
    ).stdout
    rows = (line.split("\t") for line in printed.splitlines())
    return dict.fromkeys(BUILT_IN, ("works", "")) | {row[0]: (row[1], row[2]) for row in rows}


def standing(name, rows):
    """As getopt finds it: by its whole name, or as the beginning of just one. None if neither."""
    found = [name] if name in rows else [row for row in rows if row.startswith(name)]
    return rows[found[0]][0] if len(found) == 1 else None


def working(command):
    """How many of the options in its manual work, and how many there are."""
    names, rows = manuals()[command], table(command)
    return sum(standing(name, rows) == "works" for name in names), len(names)


def listing(wanted, commands):
    having = defaultdict(list)
    for command in commands:
        for name, (kind, reason) in table(command).items():
            if kind == wanted:
                having[name, reason].append(command)
    return "| Option | Commands | Reason |\n|---|---|---|\n" + "".join(
        f"| `--{name}` | {', '.join(having[name, reason])} | {reason[0].upper()}{reason[1:]}. |\n"
        for name, reason in sorted(having)
    )


def generated():
    counts = {command: working(command) for command in manuals()}
    commands = [*counts, "sacct", "sbcast", "sattach"]
    counts["All six"] = tuple(map(sum, zip(*counts.values(), strict=True)))
    shares = "".join(
        f"| {name} | {total} | {works} | {100 * works // total}% |\n"
        for name, (works, total) in counts.items()
    )
    return f"""{BEGIN}
## How many options work

| Command | In the manual of Slurm 22.05 | Work | Share |
|---|---|---|---|
{shares}
## Refused options

Each is an error that names the option and gives this reason.

{listing("refused", commands)}
## Options that are taken and change nothing

Each is taken where it asks for what Sluice does anyway, and any other value is refused. They do not
count as working.

{listing("limited", commands)}"""


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().split(BEGIN)[0] + generated())
