"""sbatch, srun, squeue and sinfo load no library, and do all that `sluice` does by those names."""

import grp
import os
import pwd

import pytest
from harness import BUILD, SLUICE, USER

QUICK = BUILD / "libexec/sluice/sluice-quick"
OF_SRUN = "cat /proc/$(pgrep -xg $1 srun)/{}"


def of_srun(cluster, file, *options, **keywords):
    script = f"srun {' '.join(options)} bash -c '{OF_SRUN.format(file)}' - $$"
    return cluster.out(script, **keywords)


@pytest.mark.skipif(not QUICK.exists(), reason="this build links nothing statically")
def test_a_library_is_loaded_only_if_it_is_asked_for(cluster):
    assert ".so" not in of_srun(cluster, "maps")
    assert "libm.so" in of_srun(cluster, "maps", env={"LD_PRELOAD": "libm.so.6"})


@pytest.mark.parametrize(
    "name", [pwd.getpwuid(os.getuid()).pw_name, str(os.getuid()), "no one", "-s"]
)
def test_users_are_found_alike(cluster, name):
    cluster.submit("-H", "--wrap", "true")
    words = ("squeue", "-h", f"--user={name}", "-o", "%i %u")
    quick, usual = (cluster.run(*start, *words, check=False) for start in ((), (SLUICE,)))
    assert (quick.returncode, quick.stdout, quick.stderr) == (
        usual.returncode,
        usual.stdout,
        usual.stderr,
    )
    assert bool(quick.stdout) == (name not in ("no one", "-s"))


@pytest.mark.root
def test_root_submits_as_another_user_and_group(cluster):
    user, group = pwd.getpwnam(USER), grp.getgrgid(1)
    job = cluster.submit(
        "-H", f"--uid={user.pw_uid}", f"--gid={group.gr_name}", input="#!/bin/sh\ntrue\n"
    )
    assert cluster.out("squeue", "-hj", job, "-o", "%u %G") == f"{USER} 1"

    status = dict(
        line.split(":\t", 1)
        for line in of_srun(cluster, "status", f"--uid={USER}").splitlines()
        if ":\t" in line
    )
    assert status["Uid"].split() == [str(user.pw_uid)] * 4
    assert set(map(int, status["Groups"].split())) == set(os.getgrouplist(USER, user.pw_gid))
