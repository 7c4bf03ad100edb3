"""Slurm's options, the commands' tables, and the page that describes the difference."""

import subprocess

import pytest
from compatibility import PAGE, generated, manuals, standing, table, working
from harness import SLUICE


@pytest.mark.parametrize("command", manuals())
def test_each_option_of_the_manual_is_known(command):
    rows = table(command)
    assert [name for name in manuals()[command] if not standing(name, rows)] == []


@pytest.mark.parametrize("command", manuals())
def test_a_refusal_names_the_option_and_its_reason(command):
    for name, (kind, reason) in table(command).items():
        if kind != "refused":
            continue
        result = subprocess.run(
            [SLUICE, command, f"--{name}", "1"], check=False, capture_output=True, text=True
        )
        assert result.returncode == 1
        assert f"--{name} is a Slurm option that Sluice does not have: {reason}" in result.stderr


@pytest.mark.parametrize("commands", [["sbatch"], ["srun"], ["salloc"], list(manuals())], ids=str)
def test_most_options_work(commands):
    works, total = map(sum, zip(*map(working, commands), strict=True))
    assert works >= 0.85 * total


def test_the_page_is_true_to_the_tables():
    assert PAGE.read_text().endswith(generated()), "run tests/e2e/compatibility.py"
