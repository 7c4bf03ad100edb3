"""Users and groups from a directory, which may be slow, down, or differ between hosts."""

import contextlib
import os
import pwd
import signal

import pytest
from conftest import CLUSTERS
from directory import DirectoryCluster
from harness import USER, eventually
from test_quick_commands import QUICK

pytestmark = pytest.mark.root

CONF = """\
GroupUpdateTime=1
NodeName=n[1-2] CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
PartitionName=lab Nodes=ALL AllowGroups="nobody-much,Domain Users,project-599"
"""

ADA, BEN, NUMBER = 70001, 70002, 70003
LOCAL = pwd.getpwnam(USER).pw_uid
ADAS_NAME = "Ada.Byron@LAB.example"
USERS = {ADAS_NAME: ADA, "ben": BEN, "20240117": NUMBER}
GROUPS = {f"project-{number}": (80000 + number, [ADAS_NAME]) for number in range(600)}
GROUPS["Domain Users"] = (79999, [USER])


@pytest.fixture
def site(request):
    with contextlib.closing(DirectoryCluster()) as cluster:
        request.node.stash[CLUSTERS].append(cluster)
        cluster.host.serve(USERS, GROUPS)
        cluster.up(CONF)
        yield cluster


def groups_of_task(site, uid, *options, **more):
    line = site.out("srun", *options, "grep", "^Groups:", "/proc/self/status", uid=uid, **more)
    return set(map(int, line.split()[1:]))


ADAS_GROUPS = {ADA, *range(80000, 80600)}


def test_a_job_has_all_of_its_owners_groups(site):
    assert groups_of_task(site, ADA, "-p", "lab") == ADAS_GROUPS
    assert 79999 in groups_of_task(site, LOCAL, "-p", "lab")
    assert "group not permitted" in site.fails("srun -p lab true", uid=BEN)
    assert site.out("sinfo -h -o %R", uid=BEN) == "main"


@pytest.mark.parametrize("name", [ADAS_NAME, "20240117"])
def test_any_login_name_works_in_accounts_and_filters(site, name):
    site.run("sacctmgr -i add account physics")
    site.run("sacctmgr", "-i", "add", "user", name, "account=physics")
    site.run("sacctmgr", "-i", "modify", "user", "where", f"name={name}", "set", "fairshare=7")
    site.run("sacctmgr", "-i", "add", "coordinator", "account=physics", f"names={name}")
    site.run("sacctmgr -i dump cluster file=dump; sacctmgr -i load dump")
    site.run(f"scontrol create reservation users={name} nodes=n2 starttime=now duration=9")
    job = site.submit("--hold", "--wrap", "true", uid=USERS[name])
    site.submit("--hold", "--wrap", "true", uid=BEN)
    for command, shown in {
        f"squeue -h -u {name} -o %i,%u,%a": f"{job},{name},physics",
        f"sacct -nP -u {name} -j {job} -o JobID,User": f"{job}|{name}",
        f"sacct -nP -a -g {name} -j {job} -o JobID,Group": f"{job}|{name}",
        f"sacctmgr -nP show assoc user={name} format=user,share": f"{name}|7",
        f"sacctmgr -nP show user {name} format=user,defaultaccount": f"{name}|physics",
        f"sshare -nP -U -u {name} -o User": name,
        "scontrol show reservation | grep -o ' Users=[^ ]*'": f" Users={name}",
    }.items():
        assert site.out(command) == shown, command
    site.run("scancel", "-u", name)
    assert site.out("squeue -h -o %u") == "ben"
    assert site.out("srun -w n1 printenv SLURM_JOB_USER", uid=USERS[name]) == name
    eventually(lambda: not site.out("squeue", "-hu", name))
    site.run("sacctmgr", "-i", "delete", "user", name)
    assert name not in site.out("sacctmgr -nP show user")


def test_names_need_not_fit_in_the_files_of_etc(site):
    site.host.serve({**USERS, "lab;cy": 70004}, {"lab;hpc;users": (79998, [])})
    job = site.submit("-H", "--uid=lab:cy", "--gid=lab:hpc:users", input="#!/bin/sh\ntrue\n")
    assert site.out("squeue -h -u lab:cy -o %i,%U,%G") == f"{job},70004,79998"


def test_me_is_not_the_user_who_is_named_like_my_uid(site):
    site.host.serve({**USERS, str(BEN): 70004}, {})
    jobs = {uid: site.submit("-H", "--wrap", "true", uid=uid) for uid in (BEN, 70004)}
    assert site.out("squeue --me -h -o %i", uid=BEN) == jobs[BEN]
    assert site.out("squeue --notme -h -o %i", uid=BEN) == jobs[70004]


@pytest.mark.skipif(not QUICK.exists(), reason="this build links nothing statically")
def test_a_lookup_that_dies_does_not_turn_a_name_into_an_id(site):
    with site.host.hanging():
        squeue = site.popen("squeue", "-u", "20240117")
        lookup = eventually(lambda: site.out(f"pgrep -xP {squeue.pid} sluice-lookup", check=False))
        os.kill(int(lookup), signal.SIGKILL)
        assert "sluice-lookup ended without an answer" in squeue.communicate()[1]
    assert squeue.returncode == 1


def test_a_waiting_job_starts_with_its_owners_present_groups(site):
    job = site.submit("--hold", "--wrap", "grep ^Groups: /proc/self/status", uid=BEN)
    allocation = site.out("salloc --no-shell -J ben 2>/dev/null; squeue -hn ben -o %i", uid=BEN)
    site.host.serve(USERS, {"new": (81000, ["ben"])})
    eventually(lambda: 81000 in groups_of_task(site, BEN, "--jobid", allocation))
    site.run("scontrol", "release", job)
    site.wait_done(job)
    assert "81000" in (site.work / f"slurm-{job}.out").read_text()
    site.host.serve(USERS, {"new": (81000, [])})
    eventually(lambda: groups_of_task(site, BEN, "--jobid", allocation) == {BEN})


def test_known_users_go_on_while_the_directory_is_down(site):
    before = {uid: groups_of_task(site, uid, "-p", "lab") for uid in (ADA, LOCAL)}
    site.host.stop_serving()
    site.kill("controller")
    site.revive()
    for uid, groups in before.items():
        assert groups_of_task(site, uid, "-p", "lab") == groups
    assert "ceased to know" in site.log("controller")
    job = site.submit("--hold", "--wrap", "true", uid=ADA, gid=80007)
    shown = site.out(f"squeue -h -u {ADAS_NAME} -o %i,%u,%g", uid=ADA, env={"USER": ADAS_NAME})
    assert shown == f"{job},{ADAS_NAME},project-7"


def test_a_directory_that_hangs_holds_up_only_strangers(site):
    site.run("srun -N2 true", uid=ADA)
    for kept in site.dir.glob(f"spool/*/users/{ADA}"):
        site.run("touch", "-d", "1 hour ago", kept)
    site.kill("controller")
    site.revive()
    with site.host.hanging():
        strangers = [site.popen("sbatch -H --wrap true", uid=90000 + n) for n in range(20)]
        assert groups_of_task(site, ADA, "-w", "n1") == ADAS_GROUPS
        assert site.out("squeue -h -t pending") == ""
        assert all(stranger.poll() is None for stranger in strangers)
    assert [stranger.wait() for stranger in strangers] == [0] * len(strangers)
    assert "slow to answer" in site.log("n1")


def test_a_uid_that_is_another_users_on_a_node_stops_the_launch(site):
    other = site.add_host()
    other.serve({"mallory": BEN, "alias": ADA, ADAS_NAME: ADA}, {})
    site.kill("n2")
    site.sluice("up", host=other)
    both = f"uid {BEN} is ben at the controller, and mallory on node n2"
    assert both in site.fails("srun -w n2 touch ran", uid=BEN)
    job = site.submit("-w", "n2", "--wrap", "touch ran", uid=BEN)
    site.wait_state(job, "FAILED")
    shown = site.out("scontrol", "show", "job", job)
    assert "Reason=JobLaunchFailure" in shown
    assert both in shown
    assert list(site.work.iterdir()) == []

    # Neither a second name nor none at all is a clash, and a cure counts at once.
    site.run("srun -w n2 true", uid=ADA)
    site.run("srun -w n2 true", uid=NUMBER)
    other.serve(USERS, {})
    site.run("srun -w n2 true", uid=BEN)
