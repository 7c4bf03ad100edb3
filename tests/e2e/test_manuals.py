"""The manual pages and the shell's completion, both of which come from the option tables."""

import gzip
import re

from harness import BUILD, REPOSITORY


def test_every_command_has_a_page_with_all_its_options(cluster):
    commands = re.findall(r"^  (\w+) ", cluster.out("sluice --help"), re.M)
    assert {"up", "sbatch"} <= set(commands)
    for command in commands:
        source = cluster.out("sluice", command, "--usage=man")
        page = cluster.run("man", "--warnings", "-l", "-", input=source, env={"MANWIDTH": 200})
        assert page.stderr == "", command
        for option in re.findall(
            r"^  (?:-\w, |    )(--[\w-]+)", cluster.out("sluice", command, "--help"), re.M
        ):
            assert option in page.stdout, command
    installed = gzip.decompress((BUILD / "share/man/man1/sluice-up.1.gz").read_bytes()).decode()
    assert installed.strip() == cluster.out("sluice up --usage=man")


def test_a_page_names_variables_and_refusals(cluster):
    page = cluster.out("sbatch --usage=man | man -l -")
    assert "sbatch - submit a script" in page
    assert re.search(r"-p, --partition=NAMES\n.*\n +Also set by SBATCH_PARTITION\n", page)
    assert "--bb" in page.partition("SLURM OPTIONS THAT ARE REFUSED")[2]


def test_completion(cluster):
    def offered(*words):
        script = f"""
            source {REPOSITORY}/deploy/completion.bash
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _sluice && printf '%s\\n' "${{COMPREPLY[@]}}"
        """
        result = cluster.run("bash", "-c", script, "bash", *words)
        assert result.stderr == ""
        return result.stdout.split()

    job = cluster.submit("-H", "--wrap", "true")
    assert offered("sluice", "dow") == ["down"]
    assert offered("sluice", "up", "--no") == ["--nodes="]
    assert offered("/usr/bin/sbatch", "--parsa") == ["--parsable"]
    assert offered("sbatch", "--partition", "=") == offered("sluice", "srun", "-p", "m") == ["main"]
    assert offered("srun", "--nodelist", "=", "n") == ["n1", "n2", "n3", "n4"]
    assert offered("scancel", "") == [job]
    assert offered("scontrol", "rele") == ["release"]
    assert offered("sacctmgr", "mod") == ["modify"]
    assert offered("sbatch", "") == offered("sluice", "nonsense", "--") == []
