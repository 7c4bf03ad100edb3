"""Builds plugins as a site would: with the installed header, and nothing else of Sluice."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, REPOSITORY

EXAMPLES = REPOSITORY / "deploy/examples/plugins"

NODES = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=2
GresTypes=gpu
NodeName=n[1-2] CPUs=4 RealMemory=4000 Gres=gpu:a100:2
PartitionName=main Nodes=n[1-2] Default=YES MaxTime=600
PartitionName=debug Nodes=n[1-2]
"""


@pytest.fixture(scope="module")
def plugin_dir():
    """The examples and the tests' own plugins. It is outside /tmp, which one of them hides."""
    with tempfile.TemporaryDirectory(prefix="sluice-plugins.", dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "include/sluice").mkdir(parents=True)
        shutil.copy(BUILD / "include/sluice/plugin.h", folder / "include/sluice")
        for source in (*EXAMPLES.iterdir(), *(REPOSITORY / "tests/e2e/plugins").iterdir()):
            shutil.copy(source, folder)
        make = ["make", "-s", "-C", folder, f"PREFIX={folder}", "CFLAGS=-Wall -Werror"]
        subprocess.run(make, check=True, umask=0o022)
        yield folder


def show(cluster, job, *names):
    """Those values of scontrol show job."""
    words = dict(
        word.partition("=")[::2] for word in cluster.out("scontrol show job " + job).split()
    )
    return [words.get(name) for name in names]


def reconfigure(cluster, conf, check=True):
    (cluster.dir / "slurm.conf").write_text(conf)
    return cluster.run("scontrol -v reconfigure", check=check)
