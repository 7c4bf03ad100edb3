"""scancel and scontrol."""

import json
import re

import pytest
from harness import DEFAULT_CONF, OTHER_USER, USER, eventually

CONF = DEFAULT_CONF + "PartitionName=secret Nodes=n1 Hidden=YES DenyAccounts=guests\n"


def held(cluster, *options, **more):
    return cluster.submit("-H", *options, "--wrap", "true", **more)


def running(cluster, *options):
    job = cluster.submit(*options, "--wrap", "sleep 600")
    cluster.wait_state(job, "RUNNING")
    return job


def queued(cluster):
    return sorted(cluster.out("squeue -ahr -t PD,R -o %i").split())


def keys(cluster, *what):
    return dict(re.findall(r"(\S+?)=(\S*)", cluster.out("scontrol", "-o", "show", *what)))


@pytest.mark.parametrize(
    "arguments",
    [[], [""], [","], ["-v"], ["-s", "USR1"], ["-n", ""], ["-u", ""], ["-p", ","], ["-w", ""]]
    + [["-t", ""], ["-A", " "], ["-w", "/dev/null"], ["-t", "CD"], ["-R", ""]]
    + [["--me", "-M", "elsewhere"], ["--me", "-s", "0"], ["--me", "99999999999"]],
    ids=" ".join,
)
def test_a_scancel_that_names_nothing_clearly_cancels_nothing(cluster, arguments):
    job = held(cluster)
    assert "scancel: error: " in cluster.fails("scancel", *arguments)
    assert queued(cluster) == [job]


def test_cancelling_what_is_gone_is_silent_but_signalling_it_is_not(cluster):
    job = held(cluster)
    for _ in range(2):
        result = cluster.run("scancel", job, 999999, "--clusters=all")
        assert (result.stdout, result.stderr) == ("", "")
    assert "Invalid job id specified" in cluster.run("scancel", "-v", 999999).stderr
    assert "Kill job error on job id 999999" in cluster.fails("scancel", "-s", "USR1", 999999)
    assert cluster.fails("scancel", "-Q", "-s", "USR1", 999999) == ""
    assert "job step id 999999.0" in cluster.fails("scancel", "999999.0")


def test_scancel_chooses_by_node_file_and_variable(cluster):
    running(cluster, "-w", "n1")
    spared = running(cluster, "-w", "n2")
    named = held(cluster, "-J", "a,b")
    cluster.run("scancel", "-w", cluster.write("hosts", "n1\nn4\n"))
    assert queued(cluster) == sorted([spared, named])
    cluster.run("scancel", "--me", env={"SCANCEL_NAME": "a,b"})
    assert queued(cluster) == [spared]


def test_scancel_asks_about_each_job_and_takes_silence_for_no(cluster):
    first, second, array, last = (held(cluster, *more) for more in ([], [], ["-a", "1-4"], []))
    asked = cluster.out("scancel", "-i", first, second, f"{array}_[2-3]", last, input="y\nn\nY\n")
    assert f"Cancel job_id={first} name=wrap partition=main [y/n]? " in asked
    assert queued(cluster) == sorted([second, f"{array}_1", f"{array}_4", last])


def test_a_full_signal_reaches_the_shell_its_child_and_the_step(cluster):
    cluster.write(
        "listen",
        '#!/bin/bash\ntrap "touch $1.got" WINCH\n'
        '[ "$1" != shell ] || { ./listen child & srun ./listen step & }\n'
        'touch "$1.ready"\nwhile :; do sleep 0.05; done\n',
    )
    job = cluster.submit("listen", "shell")
    eventually(lambda: len(list(cluster.work.glob("*.ready"))) == 3)
    cluster.run("scancel", "--full", "--batch", "--signal=winch", job)
    eventually(lambda: len(list(cluster.work.glob("*.got"))) == 3)
    assert cluster.state(job) == "RUNNING"


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("JobName=new", "JobName=new"),
        ("comm=hello", "Comment=hello"),
        ("Extra=more", "Extra=more"),
        ("TimeLimit=+15", "TimeLimit=00:45:00"),
        ("TimeLimit=-15", "TimeLimit=00:15:00"),
        ("TimeLimit+=1:00:00", "TimeLimit=01:30:00"),
        ("timelimit 10", "TimeLimit=00:10:00"),
        ("NumNodes=2-3", "NumNodes=2-3"),
        ("NumTasks=3", "NumTasks=3"),
        ("CPUsPerTask=2", "CPUs/Task=2"),
        ("NumCPUs=3-4", "NumCPUs=3"),
        ("NumCPUs=4 NumTasks=2", "CPUs/Task=2"),
        ("NumCPUs=6 CPUsPerTask=2", "NumTasks=3"),
        ("NodeList=n2", "ReqNodeList=n2"),
        ("Switches=1@2", "JobState=PENDING"),
        ("TasksPerNode=2", "NtasksPerN:B:S:C=2:0:*:*"),
        ("MinCPUsNode=3", "MinCPUsNode=3"),
        ("MinMemoryCPU=200", "MinMemoryCPU=200M"),
        ("MinMemoryNode=2G", "MinMemoryNode=2G"),
        ("ExcNodeList=", "ExcNodeList=(null)"),
        ("Nice", "Nice=100"),
        ("Requeue=0", "Requeue=0"),
        ("Contiguous=yes", "Contiguous=1"),
        ("OverSubscribe=NO", "OverSubscribe=NO"),
        ("StdOut=/tmp/elsewhere", "StdOut=/tmp/elsewhere"),
        ("WorkDir=/usr", "WorkDir=/usr"),
        ("WCKey=label", "WCKey=label"),
    ],
)
def test_an_update_shows_in_the_job(cluster, change, shown):
    job = held(cluster, "-t", 30, "--mem=1G", "-x", "n4")
    cluster.run("scontrol", "upd", "job", job, *change.split())
    assert shown in cluster.out("scontrol", "show", "job", job).split()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("Colour=red", "not supported: Colour=red"),
        ("BurstBuffer=x", '"BurstBuffer" is a Slurm key that Sluice does not have yet'),
        ("NumTasks=99999999999", "Invalid NumTasks value"),
        ("NumCPUs=3-2", "Invalid NumCPUs value"),
        ("NumCPUs=5000", "More processors requested"),
        ("NodeList=nowhere", "Invalid node name"),
        ("NumNodes=3-2", "Invalid NumNodes value"),
        ("NumTasks+=1", "not += or -="),
        ("TimeLimit=+UNLIMITED", "Invalid TimeLimit value"),
        ("WorkDir=relative", "absolute"),
        ("Comment", "needs a value"),
        ("Partition=nowhere", "Invalid partition name specified"),
    ],
)
def test_a_bad_update_changes_nothing(cluster, change, said):
    job = held(cluster, "-J", "before")
    assert said in cluster.fails("scontrol", "update", f"JobId={job}", "JobName=after", change)
    assert keys(cluster, "job", job)["JobName"] == "before"


def test_cpus_are_shared_out_among_the_tasks_or_refused(cluster):
    job = held(cluster, "-n2", "-c2")
    assert "give NumTasks" in cluster.fails("scontrol", "update", f"JobId={job}", "NumCPUs=5")
    cluster.run("scontrol", "update", f"JobId={job}", "NumCPUs=6")
    assert cluster.out("squeue", "-hj", job, "-O", "NumTasks:/,cpus-per-task:") == "2/3"


def test_active_features_never_replace_the_available_ones(cluster):
    update = ["scontrol", "update", "NodeName=n4"]
    cluster.run(*update, "ActiveFeatures=b,a", "AvailableFeatures=a,b", "Extra=rack7")
    cluster.run(*update, "ActiveFeatures=a,b")
    assert "not subset" in cluster.fails(*update, "ActiveFeatures=c")
    assert "inactive features" in cluster.fails(*update, "ActiveFeatures=a")
    assert "inactive features" in cluster.fails(*update, "Features=a,b,c", "ActiveFeatures=a")
    assert cluster.out("sinfo -hn n4 -O Features:/,Extra:") == "a,b/rack7"


def test_the_processes_of_a_job_are_listed_and_traced(cluster):
    script = "srun -n2 sh -c 'echo $$ >pid.$SLURM_PROCID; exec sleep 600'"
    job = cluster.submit("-N2", "-w", "n[1-2]", "--wrap", script)
    files = [cluster.work / f"pid.{rank}" for rank in (0, 1)]
    eventually(lambda: all(file.exists() and file.read_text() for file in files))
    first, second = (file.read_text().strip() for file in files)
    rows = [line.split() for line in cluster.out("scontrol", "listpids", job, "n2").splitlines()]
    assert rows == [["PID", "JOBID", "STEPID", "LOCALID", "GLOBALID"], [second, job, "0", "0", "1"]]
    assert "batch" in cluster.out("scontrol", "listpids", "*", "n1")
    assert "batch" not in cluster.out("scontrol", "listpids", f"{job}.0", "n1")
    assert "no steps for job" in cluster.fails("scontrol", "listpids", job, "n3")
    here = {"SLURMD_NODENAME": "n1"}
    assert f"JobId={job} ends at" in cluster.out("scontrol", "pidinfo", first, env=here)
    assert "Failed to locate job" in cluster.fails("scontrol", "pidinfo", second, env=here)


def test_a_name_chooses_jobs_to_update_hold_and_release(cluster):
    def later(name):
        return cluster.submit("-J", name, "-t", 5, "-b", "now+1hour", "--wrap", "true")

    def column(letter):
        return cluster.out("squeue", "-h", "-S", "i", "-o", f"%{letter}").split()

    first, _, other = later("twin"), later("twin"), later("other")
    cluster.run("scontrol", "update", "JobName=twin", "TimeLimit=7")
    assert column("l") == ["7:00", "7:00", "5:00"]
    cluster.run("scontrol", "uhold", "Name=twin", other)
    assert column("r") == ["JobHeldUser"] * 3
    said = cluster.fails("scontrol", "release", f"{first},999999", other)
    assert said.startswith("Invalid job id specified for job 999999")
    assert column("r") == ["BeginTime", "JobHeldUser", "BeginTime"]


def test_details_give_the_share_of_each_node(cluster):
    job = running(cluster, "-w", "n[1-2]", "-N2", "-n2", "-c2", "--mem=300")
    lines = cluster.out("scontrol", "show", "jobid", "-dd", job).splitlines()
    assert "     Nodes=n[1-2] CPU_IDs=0-1 Mem=300 GRES=" in lines
    assert "   DerivedExitCode=0:0" in lines


def test_a_missing_step_is_told_from_a_missing_job(cluster):
    job = running(cluster)
    result = cluster.run("scontrol", "show", "step", f"{job}.7", check=False)
    assert (result.returncode, result.stdout) == (1, f"Job step {job}.7 not found\n")
    assert "Invalid job id specified" in cluster.fails("scontrol show step 999999")


def test_one_waiting_task_of_an_array_is_shown_as_that_task(cluster):
    job = held(cluster, "-a", "1-5%2")
    assert keys(cluster, "job", job)["ArrayTaskId"] == "1-5%2"
    task = keys(cluster, "job", f"{job}_4")
    assert (task["ArrayTaskId"], task["StdOut"]) == ("4", f"{cluster.work}/slurm-{job}_4.out")
    assert "Invalid job id specified" in cluster.fails("scontrol", "show", "job", f"{job}_9")


def test_no_control_character_of_a_job_reaches_the_terminal(cluster):
    evil = "a\x1b[2J\nJobState=FAKE"
    job = held(cluster, "-J", evil, "--comment", evil, "-o", evil)
    for command in (["scontrol", "-o", "show", "job", job], ["scancel", "-i", job]):
        said = cluster.out(*command)
        assert "FAKE" in said
        assert said.isprintable()


def test_partitions_have_a_value_for_each_key_and_may_be_hidden(cluster):
    assert "secret" not in cluster.out("scontrol show part")
    lines = cluster.out("scontrol -a show part -o").splitlines()
    assert all(re.fullmatch(r"\w+=\S+", word) for line in lines for word in line.split(" "))
    assert "DenyAccounts=guests" in lines[1].split()


def test_nodes_come_in_the_order_asked_and_missing_ones_are_named(cluster):
    result = cluster.run("scontrol -o show node n3,n9,n1 | cut -d' ' -f1,2", check=False)
    assert result.returncode == 1
    assert result.stdout.split()[::2] == ["NodeName=n3", "Node", "NodeName=n1"]


def test_json_holds_jobs_nodes_and_partitions(cluster):
    def shown(*what):
        return json.loads(cluster.out("scontrol", "show", *what, "--json"))

    job = held(cluster)
    assert [each["job_state"] for each in shown("job", job)["jobs"]] == [["PENDING"]]
    assert [node["name"] for node in shown("node", "n[2-3]")["nodes"]] == ["n2", "n3"]
    assert [each["name"] for each in shown("partition")["partitions"]] == ["main"]


def test_the_interactive_mode_keeps_options_and_goes_on_after_errors(cluster):
    job = held(cluster)
    script = (
        f"version\nbogus\nupdate job={job} comment='two words' # why\n"
        f"oneliner\nshow job {job}\n!!\nquit\nping\n"
    )
    result = cluster.run("scontrol", input=script, check=False)
    assert result.returncode == 1
    assert "invalid keyword: bogus" in result.stderr
    assert "\nslurm 24.11.0 (Sluice " in result.stdout
    assert len(re.findall(r"^JobId=.* Comment=two words ", result.stdout, re.M)) == 2
    assert "is UP" not in result.stdout


@pytest.mark.parametrize(
    "command",
    [
        "scontrol create ReservationName=r BurstBuffer=2TB",
        "scontrol update NodeName=n1 State=POWER_UP",
        "scontrol show burstbuffer",
        "sacctmgr -i add resource matlab count=5",
    ],
)
def test_what_slurm_has_and_sluice_lacks_is_refused_as_such(cluster, command):
    assert "that Sluice does not have yet" in cluster.fails(command)


def test_ping_and_host_lists_need_no_controller(cluster):
    assert re.fullmatch(r"Slurmctld\(primary\) at \S+ is UP", cluster.out("scontrol ping"))
    cluster.kill("controller")
    result = cluster.run("scontrol ping", check=False)
    assert result.returncode == 1
    assert re.fullmatch(r"Slurmctld\(primary\) at \S+ is DOWN\n", result.stdout)
    assert cluster.out("scontrol show hostlistsorted b2,a1,b1") == "a1,b[1-2]"
    assert "Invalid hostlist" in cluster.fails("scontrol show hostnames 'n[1-1000000000]'")


@pytest.mark.root
def test_ordinary_users_manage_neither_accounts_nor_each_others_jobs(cluster):
    job = held(cluster, user=USER)
    assert "denied" in cluster.fails("sacctmgr -i add account mine", user=USER)
    assert "denied" in cluster.fails("scancel", job, user=OTHER_USER)
    cluster.run("scancel", "-u", USER, user=OTHER_USER, check=False)
    assert queued(cluster) == [job]
