"""tests/bench/scale at a size that says nothing of speed. It checks by itself that the work was done."""

import json
import os
import runpy
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import SLUICE
from hosts import skip_without_namespaces

SCALE = Path(__file__).parent.parent / "bench/scale"


@pytest.mark.root
def test_the_scale_benchmark_runs_every_part():
    skip_without_namespaces()
    env = {**os.environ, "PATH": f"{SLUICE.parent}:{os.environ['PATH']}"}
    printed = subprocess.check_output([SCALE, "--size=0.002", "--json"], env=env, timeout=240)
    figures = {name: by_size["20"] for name, by_size in json.loads(printed).items()}
    rates = [figure for name, figure in figures.items() if name.startswith(("Jobs", "Durable"))]
    assert len(figures) == 19
    assert len(rates) == 6 and min(rates) > 0


def test_daemons_that_start_at_once_all_get_a_directory_that_fills_a_round(monkeypatch):
    monkeypatch.setenv("PATH", f"{SLUICE.parent}:{os.environ['PATH']}")
    scale = runpy.run_path(str(SCALE))
    with ExitStack() as stack:
        cluster = scale["Cluster"](scale["Size"](2), stack)
        cluster.daemons["controller"].send_signal(signal.SIGSTOP)
        for node in range(1, 7):
            cluster.start(f"n{node}", cluster.crowd, "nodes", node, 1, 0)
        cluster.daemons["controller"].send_signal(signal.SIGCONT)
        cluster.until(lambda: cluster.tally.registered == 6)
        assert cluster.run("sinfo", "-h", "--responding", "-o", "%N") == "n[1-6]\n"
