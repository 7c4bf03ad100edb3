"""tests/bench/scale at a size that says nothing of speed. It checks by itself that the work was done."""

import json
import os
import subprocess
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
