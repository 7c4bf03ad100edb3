"""deploy/demo, in a copy of the sources that has never been built."""

import re
import shutil

import pytest
from harness import REPOSITORY, USER


@pytest.mark.slow
@pytest.mark.parametrize("user", [None, pytest.param(USER, marks=pytest.mark.root)])
def test_the_demo_runs_twice_and_its_advice_works(make_cluster, user):
    cluster = make_cluster(None, owner=user)
    checkout = cluster.root / "check out"
    shutil.copytree(REPOSITORY, checkout, ignore=shutil.ignore_patterns("build", ".*", "tests"))
    cluster.run("chmod", "-R", "a+rX", checkout)  # and the other user cannot write there
    env = {"PATH": "/usr/bin:/bin", "SLURM_CONF": None, "SLUICE_DIR": cluster.dir}

    for _ in range(2):
        said = cluster.out(checkout / "deploy/demo", user=user, env=env, timeout=800)
        assert sorted(re.findall(r"^\d: (n\d)$", said, re.M)) == ["n1", "n2", "n3", "n4"]
        assert sorted(re.findall(r"^Hello from task (\d) on n\d$", said, re.M)) == ["0", "1"]

    advice = re.findall(r"^  (\S.*)$", said.partition("still running")[2], re.M)
    followed = cluster.out(" && ".join(advice), user=user, env={**env, "SLUICE_DIR": None})
    assert "Submitted batch job" in followed
    assert not cluster.processes()
