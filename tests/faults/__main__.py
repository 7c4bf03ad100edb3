"""Breaks real clusters under load, and checks their histories against the promises. Needs root.

tests/faults/run                     # the long run: seeds 1 to 20
tests/faults/run 7 21-40 tour        # some seeds, and a schedule that is written by hand
tests/faults/run --federated 1-10    # three clusters in a federation
tests/faults/run --plant early_ack   # succeeds if the checker catches that fault
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import checker, network, schedule
from .federation import FederatedTrial
from .history import History
from .trial import Trial

SOURCE = Path(__file__).resolve().parents[2]
MOST_LINES_FOR_A_RULE = 5
TRIES_TO_CATCH = 3


@dataclass(frozen=True)
class Plant:
    """A fault in a copy of the controller, which plants/NAME.c puts there."""

    schedule: str
    caught_by: str


PLANTS = {
    "early_ack": Plant("split", checker.acknowledged_means_stored.__name__),
    "forgotten_replies": Plant("lost_answers", checker.one_request_is_one_job.__name__),
    "no_lock": Plant("federation", checker.a_run_starts_at_most_once.__name__),
}


def schedule_names(word: str) -> list[str]:
    if word in schedule.NAMED:
        return [word]
    first, _, last = word.partition("-")
    if not first.isdecimal() or not (last or first).isdecimal() or int(last or first) < int(first):
        named = ", ".join(schedule.NAMED)
        raise argparse.ArgumentTypeError(f"give a seed, a range such as 1-20, or one of {named}")
    return [str(seed) for seed in range(int(first), int(last or first) + 1)]


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tests/faults/run", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("schedules", nargs="*", metavar="SEED", type=schedule_names)
    parser.add_argument("--build", type=Path, default=SOURCE / "build/default", help="what to test")
    parser.add_argument("--episodes", type=int, default=12, help="for each seed")
    parser.add_argument("--federated", action="store_true", help="seeds are for a federation")
    parser.add_argument("-j", "--jobs", type=int, default=5, help="trials to run side by side")
    parser.add_argument("--plant", choices=PLANTS, help="use a controller with this fault")
    parser.add_argument("--keep", action="store_true", help="keep the folders of good trials too")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.build = arguments.build.resolve()
    if arguments.episodes < 1 or arguments.jobs < 1:
        parser.error("--episodes and --jobs must be at least 1")
    for program in (arguments.build / "bin/sluice", *planted_programs(arguments).values()):
        if not program.exists():
            parser.error(f"there is no {program}; build it, or name another --build")
    return arguments


def planted_programs(arguments: argparse.Namespace) -> dict[str, Path]:
    program = arguments.build / f"tests/faults/sluicectld-{arguments.plant}"
    return {"sluicectld": program} if arguments.plant else {}


def play(arguments: argparse.Namespace) -> None:
    [[name]] = arguments.schedules
    draw = schedule.seeded_federation if arguments.federated else schedule.seeded
    plan = schedule.NAMED.get(name) or draw(int(name), arguments.episodes)
    kind = FederatedTrial if plan.is_federated else Trial
    kind(plan, arguments.build, arguments.inside, planted_programs(arguments)).run()


def judge(arguments: argparse.Namespace, name: str) -> bool:
    folder = Path(tempfile.mkdtemp(prefix=f"sluice-faults.{name}.", dir="/tmp"))
    options = [f"--build={arguments.build}", f"--episodes={arguments.episodes}"]
    options += [f"--plant={arguments.plant}"] if arguments.plant else []
    options += ["--federated"] if arguments.federated else []
    command = (sys.executable, "-B", "-P", "-m", "faults", f"--inside={folder}", *options, name)
    began = time.monotonic()
    has_run = subprocess.run(network.sandboxed(*command)).returncode == 0
    story = checker.Story(History(folder / "history").read())
    found = checker.violations(story)
    is_good = has_run and (
        PLANTS[arguments.plant].caught_by in found if arguments.plant else not found
    )
    word = "FAIL" if not is_good else "caught" if arguments.plant else "ok"
    lines = [f"{word:7}{name:13}{time.monotonic() - began:4.0f} s  {checker.summary(story)}"]
    for rule, cases in found.items():
        lines += [f"    {rule}, {len(cases)} times:"]
        lines += [f"        {case}" for case in cases[:MOST_LINES_FOR_A_RULE]]
    if is_good and not arguments.keep:
        shutil.rmtree(folder)
    else:
        lines += [f"    its history and logs are in {folder}"]
    print("\n".join(lines), flush=True)
    return is_good


def main() -> int:
    arguments = read_arguments()
    if arguments.inside:
        play(arguments)
        return 0
    if reason := network.obstacle():
        print(f"tests/faults/run: {reason}", file=sys.stderr)
        return 2
    usual = PLANTS[arguments.plant].schedule if arguments.plant else "1-20"
    names = [name for names in arguments.schedules or [schedule_names(usual)] for name in names]

    def passes(name: str) -> bool:
        # A planted fault shows only if a user asks at the right moment, as is likely and not sure.
        return any(judge(arguments, name) for _ in range(TRIES_TO_CATCH if arguments.plant else 1))

    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(passes, names))
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
