"""sluice why, with the real scontrol. tests/unit/core/test_why.c has every pending reason."""

import json
import re

import pytest
from harness import DEFAULT_CONF, OTHER_USER, USER, eventually

CONF = """\
ClusterName=test
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=1
GresTypes=gpu
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
NodeName=n1 CPUs=4 RealMemory=4000 Features=old Gres=gpu:2
NodeName=n2 CPUs=4 RealMemory=4000
NodeName=n3 CPUs=4 RealMemory=4000
PartitionName=one Nodes=n1 Default=YES Hidden=YES
PartitionName=two Nodes=n[1-2] Hidden=YES
PartitionName=row Nodes=n[1-3] Hidden=YES
PartitionName=closed Nodes=n1 State=DOWN
PartitionName=spare Nodes=n3 MaxTime=10
"""
SLEEP = ("-o", "/dev/null", "--wrap", "sleep 600")
NAMES = ("alpha", "beta", "gamma")


def why(cluster, subject, **options):
    return json.loads(cluster.out("sluice", "why", "--json", subject, **options))


def commands(answer):
    return [line["command"] for line in answer["lines"] if line["kind"] == "change"]


def start(cluster, options):
    job = cluster.submit(*options.split(), *SLEEP)
    cluster.wait_state(job, "RUNNING")
    return job


def count_running(cluster, job):
    return len(cluster.out("squeue", "-ah", "-t", "R", "-j", job).splitlines())


@pytest.mark.parametrize(
    ("running", "waiting", "change"),
    [
        (None, "-H", "release"),
        (None, "--begin=now+1hour", "StartTime=now"),
        (None, "-a 1-5%1", "ArrayTaskThrottle=2"),
        (None, "-p closed -t 5", "Partition=spare"),
        (None, "-p closed -t 60", "Partition=spare TimeLimit=10:00"),
        (None, "-p spare -t 60 -a 1-3", "_[1-3]' TimeLimit=10:00"),
        ("-n1", "-d afterany:{}", "Dependency="),
        ("--mem=3000", "--mem=2000", "MinMemoryNode=1000"),
        ("--mem=3000", "--mem-per-cpu=2000", "MinMemoryCPU=1000"),
        ("-n1", "-c4", "CPUsPerTask=3"),
        ("-n1", "-n4", "NumTasks=3"),
        ("-n1", "--exclusive", "OverSubscribe=OK"),
        ("--gres=gpu:1", "--gres=gpu:2", "Gres='gpu:1'"),
        ("-n4", "-p two -N2", "NumNodes=1"),
        ("-n4", "-p two -w n1", "ReqNodeList="),
        ("-n4", "-p two -x n2", "ExcNodeList="),
        ("-n4", "-p two -C old", "Features="),
        ("-p two -w n2 -n4", "-p row -N2 --contiguous", "Contiguous=no"),
    ],
)
def test_the_suggested_command_starts_the_job(cluster, running, waiting, change):
    other = running and start(cluster, running)
    job = cluster.submit(*waiting.format(other).split(), *SLEEP)
    answer = why(cluster, job)
    assert answer["state"] == "PENDING"
    (command,) = [command for command in commands(answer) if change in command]
    before = count_running(cluster, job)
    cluster.run(command)
    eventually(lambda: count_running(cluster, job) > before, f"{command} starts it")


def test_a_gap_that_is_both_small_and_short_is_found(cluster):
    start(cluster, "-n2 -t 60")
    cluster.submit("-n4", "-t", "60", *SLEEP)
    job = cluster.submit("-n3", "-t", "90", *SLEEP)
    cluster.run("scontrol update partitionname=spare state=down")
    try:
        (command,) = commands(why(cluster, job))
    finally:
        cluster.run("scontrol update partitionname=spare state=up")
    assert re.search("NumTasks=2 TimeLimit=5[89]:00$", command)
    cluster.run(command)
    cluster.wait_state(job, "RUNNING")


def test_no_move_is_suggested_that_gains_nothing(cluster):
    start(cluster, "-n2 -t 60")
    cluster.submit("-n4", "-t", "60", *SLEEP)
    (command,) = commands(why(cluster, cluster.submit("-t", "90", *SLEEP)))
    assert "Partition" not in command


def test_tasks_and_components_are_named_as_they_were_asked_for(cluster):
    job = cluster.submit("-p", "row", "-n1", ":", "-p", "row", "-n1", "--wrap", "exit 2")
    cluster.wait_done(job)
    assert why(cluster, f"{job}+1")["lines"][-1]["command"] == f"sluice why {job}+0"
    assert f"there is no job {job}+7" in cluster.fails("sluice", "why", f"{job}+7")


def test_cancelling_a_hopeless_task_spares_the_others(cluster):
    first = cluster.submit("-a", "1-2", "--wrap", "exit $((SLURM_ARRAY_TASK_ID - 1))")
    job = cluster.submit("-a", "1-2", "-d", f"aftercorr:{first}", *SLEEP)
    eventually(lambda: why(cluster, f"{job}_2")["reason"] == "DependencyNeverSatisfied")
    eventually(lambda: count_running(cluster, job) == 1)
    (command,) = [
        line["command"] for line in why(cluster, f"{job}_2")["lines"] if line["kind"] == "advice"
    ]
    assert re.fullmatch(rf"scancel '?{job}_\[?2\]?'?", command)
    cluster.run(command)
    assert cluster.out("squeue", "-aho", "%i %t", "-j", job) == f"{job}_1 R"


def test_it_reads_as_sentences(cluster):
    first = start(cluster, "-n2 -t 60")
    ahead = cluster.submit("-n4", "-t", "60", *SLEEP)
    job = cluster.submit("-t", "90", *SLEEP)
    said = cluster.out("sluice", "why", job)
    assert said.startswith(f"Job {job} waits behind other jobs (Priority).")
    assert f"\nThere is room now, but job {ahead} needs it in " in said
    assert re.search(r"\nIt should start in 2 hours on n1\..* \[\d{4}-[\d-]+T[\d:]+\]\n", said)
    assert re.search(rf"1:30:00:\n    scontrol update JobId={job} TimeLimit=5[89]:00$", said)
    assert "scontrol" not in cluster.out("sluice", "why", "--no-changes", job)
    assert f"Job {first} is running on n1." in cluster.out("sluice", "why", first)
    said = cluster.out("sluice", "why", "n[1-2]")
    assert "2 of its 4 CPUs and 3800M of its 4000M of memory are free" in said
    assert f"It is planned for job {ahead} of " in said
    assert "\n\nNode n2 is idle.\nNo job that is ready to start can use it." in said


@pytest.mark.parametrize(
    ("options", "script", "said"),
    [
        ("-J ok", "true", r"completed .*, after .* on n1\."),
        ("-J x", "nowhere", r"code 127, .* cannot find\.\nIts errors are in /.*/slurm-\d+\.out"),
        ("-J x", "kill -SEGV $$", r"Its script was killed by SIGSEGV"),
        ("-J x", "srun -J part false; true", r"Its step 0 \(part\) exited with code 1\."),
        ("-o /nowhere/out", "true", r"not be started\. .* /nowhere/out: No such file"),
        (
            "-a 1-3",
            "exit $((SLURM_ARRAY_TASK_ID / 3))",
            r"_3 failed.*\n.*\n.*2 COMPLETED, 1 FAILED",
        ),
        (
            "--mem=20",
            "bash -c 'printf -v ballast %*s 40000000 x; sleep 60; true'",
            r"ran out of memory.*\nIts script reached \d+M, against a limit of 20M.*\n.*--mem=40M",
        ),
    ],
)
def test_an_ended_job_is_explained(cluster, options, script, said):
    job = cluster.submit(*options.split(), "--wrap", script)
    cluster.wait_done(job)
    assert re.search(said, cluster.out("sluice", "why", job))


def test_a_node_that_is_taken_out_and_the_job_that_it_had(cluster):
    job = start(cluster, "-p spare --no-requeue")
    cluster.run("scontrol", "update", "nodename=n3", "state=drain", "reason=fan\x1b[2J")
    said = cluster.out("sluice why n3")
    assert "is draining" in said
    assert 'The reason is "fan\\x1b[2J", given by ' in said
    cluster.run("scontrol update nodename=n3 state=down reason=fan")
    cluster.wait_state(job, "NODE_FAIL")
    assert "Node n3 went down under it." in cluster.out("sluice", "why", job)
    cluster.run(why(cluster, "n3")["lines"][-1]["command"])
    eventually(lambda: why(cluster, "n3")["state"] == "IDLE")


@pytest.mark.root
def test_a_forgotten_job_is_explained_to_its_owner_alone(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=jobs\nMinJobAge=1\n")
    job = cluster.submit("-H", *SLEEP, user=USER)
    assert "there is no job" in cluster.fails("sluice", "why", job, user=OTHER_USER)
    cluster.run("scancel", job, user=USER)
    eventually(lambda: cluster.run("scontrol", "show", "job", job, check=False).returncode)
    assert "Its owner cancelled it." in cluster.out("sluice", "why", job, user=USER)
    assert "there is no job" in cluster.fails("sluice", "why", job, user=OTHER_USER)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [("", "which job"), ("999999", "no job 999999"), ("n9", "no node n9"), ("1x", "job id")],
)
def test_bad_arguments_are_named(cluster, arguments, said):
    assert said in cluster.fails(f"sluice why {arguments}")


def federate(make_cluster):
    conf = "ClusterName={}\nNodeName=n1 CPUs=2\nPartitionName=main Nodes=n1 Default=YES\n"
    clusters = [make_cluster(conf.format(name)) for name in NAMES]
    for other in clusters[1:]:
        other.sluice("up", "--peer", clusters[0].dir)
    clusters[0].run("sacctmgr", "-i", "add", "federation", "f", f"clusters={','.join(NAMES)}")
    for each in clusters:
        eventually(lambda each=each: each.out("scontrol show federation").count("Synced:Yes") == 2)
    return clusters


def says(cluster, job, reason, words):
    eventually(lambda: why(cluster, job)["reason"] == reason, reason)
    eventually(lambda: words in cluster.out("sluice", "why", job), words)


def test_the_reasons_of_a_federation_and_a_job_that_runs_elsewhere(make_cluster):
    alpha, beta, gamma = clusters = federate(make_cluster)
    fillers = [start(each, f"-n2 -M {name}") for each, name in zip(clusters, NAMES, strict=True)]
    alpha.run("sacctmgr -i modify cluster beta set features=big")
    away = alpha.submit("--cluster-constraint=big", "-o", "/dev/null", "--wrap", "exit 3")
    says(alpha, away, "OtherClusters", "It may not run on this cluster.\nIt waits on beta,")
    mark = alpha.work / "over"
    alpha.run("strigger", "--set", "-fj", away, "-p", f"/usr/bin/touch {mark}")
    waiter = alpha.popen("sluice", "wait", away)
    beta.run("scancel", fillers[1])
    assert waiter.wait() == 3
    eventually(mark.exists)
    assert "exited with code 3" in alpha.out(why(alpha, away)["lines"][-1]["command"])

    fillers[1] = start(beta, "-n2 -M beta")
    own = gamma.submit("-M", "gamma", *SLEEP)
    gamma.run("sacctmgr -i modify cluster gamma set fedstate=inactive")
    says(gamma, own, "ClusterInactive", "This cluster has FedState=INACTIVE")
    gamma.run("sacctmgr -i modify cluster gamma set fedstate=active")

    job = alpha.submit(*SLEEP)
    eventually(lambda: not beta.run("sluice", "why", job, check=False).returncode)
    alpha.kill("controller")
    gamma.kill("controller")
    beta.run("scancel", fillers[1])
    says(beta, job, "FedJobLock", "have yet to agree that it starts here")
    alpha.revive()
    gamma.revive()
    said = alpha.out("sluice events --no-follow --topic admin")
    assert re.search(r"admin links .* detail=add Cluster=beta Trusted=yes", said)
    assert re.search(r"admin federation .* detail=.*features=big", said)
