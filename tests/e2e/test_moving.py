"""The steps of docs/moving-from-slurm.md. Both ends have Slurm's commands, so both are Sluice here."""

import re

import pytest
from harness import DEFAULT_CONF, REPOSITORY, USER

pytestmark = pytest.mark.root

MOVE = REPOSITORY / "deploy/sluice-move"
CONF = DEFAULT_CONF.replace("CPUs=4", "CPUs=4 Gres=gpu:a100:2") + "AccountingStoreFlags=job_env\n"

SUBMISSIONS = [
    ["-J", "my job", "-t90", "--mem=200", "-o", "%x-%j", "--comment=it's", "job.sh", "one", "two"],
    ["--array=1-9:2%2", "--dependency=afterok:3", "--mem-per-cpu=50", "--qos=high", "job.sh"],
    ["-H", "-N1-2", "--ntasks-per-node=2", "--exclusive", "-b", "now+1day", "job.sh"],
    ["-H", "-N2", "--gres=gpu:a100:1", "--no-requeue", "-x", "n4", "job.sh"],
    ["-H", "-n6", "--gpus=3", "--mem-per-gpu=100", "job.sh"],
    ["--dependency=afterany:2,afterok:4", "job.sh"],
    ["-n1", ":", "-n1", "job.sh"],
]

KEPT = re.compile(
    r"(?:JobName|UserId|Account|QOS|Requeue|TimeLimit|ArrayTaskId|ExcNodeList|Num\w+|CPUs/Task"
    r"|NtasksPerN\S*?|MinMemory\w+|OverSubscribe|WorkDir|Comment|\w*Tres\w*)=\S+"
)


def test_a_site_moves_with_its_accounts_history_and_queue(make_cluster):
    old, new = make_cluster(CONF), make_cluster(CONF)
    old.run("sacctmgr -i add qos high priority=9 maxtresperuser=cpu=80; sacctmgr -i add account a")
    old.run(f"sacctmgr -i add user {USER} account=a qos=normal,high")
    old.write("job.sh", '#!/bin/sh\n#SBATCH -c2\necho "$GREETING $# $*"\n')
    old.run("sbatch --wait job.sh", user=USER)
    old.wait_state(old.submit("--wrap", "sleep 600", user=USER), "RUNNING")
    old.run("scontrol update partitionname=main state=down")
    for options in SUBMISSIONS:
        old.submit(*options, user=USER, env={"GREETING": "two\nlines"})
    old.run("sacctmgr dump test file=accounts.cfg")
    old.run("SLURM_TIME_FORMAT=%s sacct -a -D -P --delimiter=$'\\x1f' -S 2020-01-01 -o ALL >past")
    saving = old.run(MOVE, "save", "queue")
    assert "Saved 6 jobs" in saving.stdout
    assert "job 9 is left behind: it is heterogeneous" in saving.stderr
    assert old.out("scontrol show config | grep NEXT_JOB_ID").endswith("= 11")

    new.run(MOVE, "qos", old.work / "queue")
    qos = "sacctmgr -nP show qos high format=priority,maxtresperuser"
    assert new.out(qos) == "9|cpu=80"
    new.run("sacctmgr", "-i", "load", old.work / "accounts.cfg")
    new.run("sluice", "import", old.work / "past")
    new.run("echo FirstJobId=101 >>$SLURM_CONF; scontrol reconfigure")
    new.run("scontrol update partitionname=main state=down")
    assert "job 106 is held" in new.run(MOVE, "submit", old.work / "queue").stderr
    assert "Submitted 6 of 6" in new.out(MOVE, "submit", old.work / "queue")

    for before, after in map(str.split, (old.work / "queue/ids").read_text().splitlines()):
        shown = old.out(f"scontrol show job {before}"), new.out(f"scontrol show job {after}")
        assert KEPT.findall(shown[0]) == KEPT.findall(shown[1])
    assert new.out("squeue -h -S i -o '%A %r %E'").splitlines() == [
        "101 PartitionDown (null)",
        "102 Dependency afterok:101(unfulfilled)",
        *[f"{job} JobHeldUser (null)" for job in (103, 104, 105)],
        "106 JobHeldUser afterok:102_*(unfulfilled)",
    ]
    new.run("scontrol update partitionname=main state=up")
    new.wait_done(102)
    assert (old.work / "my job-101").read_text() == "two\nlines 2 one two\n"
    assert (old.work / "slurm-102_9.out").owner() == USER
    assert new.out("sacct -anPX -j 1 -o User,State") == f"{USER}|COMPLETED"
