"""sprio, sshare and sdiag. The arithmetic is in the unit tests, and Slurm's layouts in conformance."""

import json
import os
import pwd
import re

import pytest
from harness import eventually

CONF = """\
ClusterName=test
PriorityType=priority/multifactor
PriorityWeightFairshare=1000
PriorityWeightPartition=400
PriorityWeightTRES=CPU=80
PriorityDecayHalfLife=0
AccountingStorageEnforce=limits
PrivateData=usage
NodeName=n[1-2] CPUs=4
PartitionName=main Nodes=ALL Default=YES PriorityJobFactor=1
PartitionName=fast Nodes=n1 PriorityJobFactor=4
"""

ME = pwd.getpwuid(os.geteuid()).pw_name


@pytest.fixture(scope="module", autouse=True)
def accounts(module_cluster):
    module_cluster.run("sacctmgr -i add account lab,idle")
    module_cluster.run(f"sacctmgr -i add user {ME} account=lab,idle")


def fill(cluster, *options):
    job = cluster.submit("-n8", *options, "--wrap", "sleep 300")
    cluster.wait_state(job, "RUNNING")
    return job


def share(cluster, account, fields):
    return cluster.out(f"sshare -nPU -A {account} -o {fields}")


def test_sprio_has_a_line_for_each_partition_of_an_eligible_job(cluster):
    fill(cluster)
    both = cluster.submit("-p", "main,fast", "-n2", "--nice=7", "--wrap", "true")
    held = cluster.submit("-H", "--wrap", "true")
    assert cluster.out("sprio -h -S r -o '%i %r %P %p %T %t %N'").splitlines() == [
        f"{both} fast 400 1.0000000 cpu=40 cpu=0.50 7",
        f"{both} main 100 0.2500000 cpu=20 cpu=0.25 7",
    ]
    assert cluster.out("sprio -h -p fast -o %Y") == cluster.out(f"squeue -h -j {both} -o %Q")
    assert cluster.out(f"sprio -h -u {ME} -p main", env={"SPRIO_FORMAT": "%u"}) == ME
    assert "Unable to find jobs" in cluster.out("sprio", "-j", held)
    assert cluster.out("sprio -wh").split() == ["Weights", "1", "1000", "400", "CPU=80"]


def test_usage_counts_while_a_job_runs_and_outlasts_the_controller(cluster):
    job = fill(cluster, "-A", "lab", "-t", "60")
    eventually(lambda: int(share(cluster, "lab", "RawUsage")) >= 8)
    assert float(share(cluster, "lab", "FairShare")) < float(share(cluster, "idle", "FairShare"))
    assert 460 < int(re.match(r"cpu=(\d+),", share(cluster, "lab", "TRESRunMins"))[1]) < 8 * 60
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scancel", job)
    cluster.wait_done(job)
    billed = cluster.out(f"sacct -nPX -j {job} -o CPUTimeRaw")
    assert share(cluster, "lab", "RawUsage") == billed
    account, user = json.loads(cluster.out("sshare -A lab --json"))["shares"]["shares"]
    assert (account["name"], user["name"], user["usage"]) == ("lab", ME, int(billed))


def test_sdiag_counts_until_it_is_reset(cluster):
    def statistics():
        return json.loads(cluster.out("sdiag --json"))["statistics"]

    assert cluster.out("sdiag -r") == "Reset scheduling statistics"
    cluster.run("srun true")
    cluster.wait_state(cluster.submit("-t60", "-n7", "--wrap", "sleep 300"), "RUNNING")
    wide = cluster.submit("-t60", "-n8", "--wrap", "true")
    cluster.wait_done(cluster.submit("-t1", "--wrap", "true"))
    cluster.submit("-H", "--array=1-3", "--wrap", "true")
    cluster.run("scancel", wide)
    found = statistics()
    wanted = {"submitted": 7, "started": 3, "completed": 2, "canceled": 1, "pending": 3}
    assert {key: found[f"jobs_{key}"] for key in wanted} == wanted
    assert (found["jobs_running"], found["bf_last_backfilled_jobs"]) == (1, 1)
    assert re.search(r"\n\tJOB_SUBMIT +\( *\d+\) count:5 ", cluster.out("sdiag"))
    tags = [int(tag) for tag in re.findall(r"\t[A-Z_]+ +\( *(\d+)\)", cluster.out("sdiag -i"))]
    assert len(tags) > 2 and tags == sorted(tags)
    cluster.run("sdiag --reset")
    assert (statistics()["jobs_submitted"], statistics()["jobs_running"]) == (0, 1)


@pytest.mark.root
def test_only_an_operator_resets_the_counters(cluster):
    assert "Jobs submitted" in cluster.out("sdiag", user="nobody")
    assert "denied" in cluster.fails("sdiag -r", user="nobody")


@pytest.mark.root
def test_private_usage_is_for_its_user_and_the_coordinators(cluster):
    def seen():
        return cluster.out("sshare -anP -o Account,User", user="nobody").split()

    cluster.run("sacctmgr -i add user nobody account=lab")
    assert seen() == ["lab|nobody"]
    cluster.run("sacctmgr -i add coordinator names=nobody account=lab")
    assert sorted(seen()) == ["lab|", "lab|nobody", "lab|root"]


@pytest.mark.parametrize(
    "command, said",
    [
        ("sprio -S k", "k"),
        ("sprio -u no-such-user", "no-such-user"),
        ("sshare -o Account,Colour", "Colour"),
        ("sshare lab", "-A"),
        ("sdiag now", "--help"),
    ],
)
def test_mistakes_are_named(cluster, command, said):
    assert said in cluster.fails(command)
