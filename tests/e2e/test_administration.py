"""scontrol's changes to nodes, partitions, settings and running jobs."""

import re
import signal
import socket
from pathlib import Path

import pytest
from bus import Dealer, Refused
from harness import DEFAULT_CONF, OTHER_USER, PATIENCE_S, USER, eventually, is_alive, stopped_thread

UNTIL_STOP = "until [ -e stop ]; do sleep 0.05; done"


def edit(cluster, text):
    (cluster.dir / "slurm.conf").write_text(text)


def partitions(cluster):
    return cluster.out("sinfo -h -a -o '%P %a %l %N'").splitlines()


def node(cluster, name, form):
    return cluster.out("sinfo", "-hN", "-p", "main", "-n", name, "-o", form)


def running(cluster, *options, script="sleep 600"):
    job = cluster.submit(*options, "--wrap", script)
    cluster.wait_state(job, "RUNNING")
    return job


def restart_controller(cluster):
    cluster.kill("controller")
    cluster.revive()


def test_nodes_and_partitions_come_and_go_under_running_work(make_cluster):
    cluster = make_cluster()
    held = cluster.submit("-H", "--wrap", "true")
    step = cluster.popen("srun", "-N2", "sh", "-c", f"echo began; {UNTIL_STOP}")
    assert step.stdout.readline() == "began\n"
    waiting = cluster.popen("srun", "-w", "n1", "--exclusive", "echo", "ran")
    eventually(lambda: len(cluster.out("squeue -h -t PD").splitlines()) == 2)
    cluster.run("scontrol update NodeName=n3 State=DRAIN Reason=fan")
    before = cluster.pids()

    edit(cluster, DEFAULT_CONF.replace("[1-4]", "[2-4]"))
    assert "node n1 cannot be removed while job" in cluster.fails("scontrol reconfigure")
    grown = DEFAULT_CONF.replace("[1-4]", "[1-3,5]") + "PartitionName=new Nodes=n5\nUsePAM=1\n"
    edit(cluster, grown)
    assert "slurm.conf:10: UsePAM" in cluster.run("scontrol -v reconfigure").stderr
    assert node(cluster, "n[3-5]", "%N %t %E") == "n3 drain fan\nn5 unk* none"
    cluster.revive()
    assert cluster.out("srun -p new printenv SLURMD_NODENAME") == "n5"
    assert cluster.out("srun -w n2,n5 -N2 printenv SLURMD_NODENAME | sort") == "n2\nn5"
    assert [name for name, pid in before.items() if not is_alive(pid)] == ["n4"]

    cluster.write("stop", "")
    assert step.wait(PATIENCE_S) == 0
    assert waiting.communicate(timeout=PATIENCE_S)[0] == "ran\n"
    assert cluster.state(held) == "PENDING"


def test_a_bad_file_is_refused_and_the_stored_settings_outlast_a_restart(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "TaskPlugin=task/affinity\n", {"cgroup.conf": "\n"})
    cluster.run("scontrol create PartitionName=extra Nodes=n1 MaxTime=5")
    expected = ["main* up infinite n[1-4]", "extra up 5:00 n1"]
    edit(cluster, DEFAULT_CONF.replace("=test", "=other"))
    assert "ClusterName cannot change" in cluster.fails("scontrol reconfigure")
    edit(cluster, DEFAULT_CONF + "PartitionName=p Nodes=n9\n")
    assert re.search(r"slurm.conf:9: .*n9", cluster.fails("scontrol reconfigure"))
    assert partitions(cluster) == expected

    cluster.kill("controller")
    assert "slurm.conf:9" in cluster.revive().stderr
    assert "running on version 2 from the store" in cluster.log("controller")
    assert partitions(cluster) == expected
    edit(cluster, DEFAULT_CONF)
    cluster.kill("controller", signal.SIGHUP)
    eventually(lambda: partitions(cluster) == expected[:1])
    cluster.run("srun -N4 true && scontrol shutdown")
    eventually(
        lambda: [name for name, pid in cluster.pids().items() if is_alive(pid)] == ["broker"]
    )


@pytest.mark.slow
def test_a_door_that_reads_late_still_gets_the_reply_to_a_shutdown(make_cluster):
    cluster = make_cluster()
    controller = cluster.pid("controller")
    with Dealer(cluster.door()) as dealer:
        cluster.kill("controller", signal.SIGSTOP)
        asked = dealer.send("cluster_shutdown")
        with pytest.raises(Refused, match="malformed"):  # by the door, so it has passed that on
            dealer.ask("tree_close", b"\xc1")
        with stopped_thread(cluster.pid("broker")):
            cluster.kill("controller", signal.SIGCONT)
            eventually(lambda: "broker does not answer" in cluster.log("controller"))
            assert is_alive(controller)
        assert dealer.reply(asked) == {}
    eventually(lambda: not is_alive(controller))
    assert cluster.log("controller").count("does not answer") == 1


def test_nodes_get_new_settings(make_cluster):
    cluster = make_cluster()
    prolog = cluster.write("prolog", "#!/bin/sh\necho export FRESH=yes\n")
    reboot = cluster.write("reboot", f"#!/bin/sh\necho $1 >{cluster.work}/rebooted\n")
    assert "RebootProgram isn't defined" in cluster.fails("scontrol reboot n2")
    edit(cluster, f'{DEFAULT_CONF}TaskProlog={prolog}\nRebootProgram="{reboot} now"\n')
    cluster.run("scontrol reconfigure")
    eventually(lambda: cluster.run("srun printenv FRESH", check=False).stdout == "yes\n")

    job = running(cluster, "-w", "n[2-3]", "-N2")
    cluster.run("scontrol reboot ASAP n[2-3]")
    assert node(cluster, "n2", "%t %E") == "drng@ Reboot ASAP"
    cluster.run("scontrol cancel_reboot n3")
    cluster.run("scancel", job)
    eventually(lambda: cluster.run("cat rebooted", check=False).stdout == "now\n")
    cluster.wait_done(job)
    assert node(cluster, "n[2-3]", "%t") == "boot^\nidle"


def test_changes_outlast_a_restart_and_yield_to_reconfigure(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "DownNodes=n4 State=DRAIN Reason=declared\n")
    cluster.run("scontrol create NodeName=x[1-2] CPUs=2 RealMemory=100")
    cluster.run("scontrol create part=extra Nodes=n1,x[1-2] Default=YES")
    cluster.run("scontrol delete NodeName=x2")
    cluster.run("scontrol update PartitionName=main Nodes-=n1 State=DOWN MaxT=10")
    cluster.run("scontrol update NodeName=n2 Weight=7 Features=fast Comment='rack 2'")
    cluster.run("scontrol update NodeName=n3 State=FAIL Reason=disk")
    cluster.run("scontrol update NodeName=n4 State=RESUME")
    restart_controller(cluster)
    assert partitions(cluster) == ["main down 10:00 n[2-4]", "extra* up infinite n1,x1"]
    assert node(cluster, "n[2-4]", "%w %f %t %E").splitlines() == [
        "7 fast idle none",
        "1 (null) fail disk",
        "1 (null) idle none",
    ]
    assert "update PartitionName=main" in cluster.run("scontrol -v reconfigure").stderr
    assert partitions(cluster) == ["main* up infinite n[1-4]"]
    assert node(cluster, "n[2-4]", "%w %t") == "1 idle\n1 fail\n1 idle"
    assert "Comment=rack 2" in cluster.out("scontrol show node n2")
    assert "State=IDLE" in cluster.out("scontrol show node x1")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("update PartitionName=main MaxTime=soon", "Invalid MaxTime value"),
        ("update PartitionName=main State=DOWN Colour=red", "Colour"),
        ("update PartitionName=main State=DOWN Nodes=n9", "declares n9"),
        ("update PartitionName=main MinNodes=3 MaxNodes=2", "is above MaxNodes"),
        ("update PartitionName=main ExclusiveTopo=YES", "Sluice does not have"),
        ("update PartitionName=main AllowGroups-=staff", "would allow all"),
        ("update PartitionName=nowhere State=UP", "Invalid partition name"),
        ("create PartitionName=DEFAULT State=DOWN", "other than DEFAULT"),
        ("create PartitionName=a,b", "without commas"),
        ("create NodeName=n[4-5]", "exists already"),
        ("delete NodeName=n4", "slurm.conf declares"),
        ("delete PartitionName=main State=UP", "one too many"),
        ("update NodeName=n[1-9] State=DRAIN Reason=x", "Invalid node name"),
        ("update NodeName=n1 State=RESUME", "Invalid node state"),
        ("update NodeName=n1 ResumeAfter=5", "down or drained"),
        ("update NodeName=n1 Weight=heavy", "Invalid Weight value"),
    ],
)
def test_a_mistake_changes_nothing(cluster, command, cause):
    assert cause in cluster.fails("scontrol", *command.split())
    assert cluster.out("sinfo -h -o '%P %a %t %w %N'") == "main* up idle 1 n[1-4]"


@pytest.mark.root
def test_a_partition_is_listed_only_for_its_groups(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + f"PartitionName=club Nodes=n1 AllowGroups={USER}\n")
    assert cluster.out("sinfo -h -o %R", user=USER) == "main\nclub"
    assert cluster.out("sinfo -h -o %R", user=OTHER_USER) == "main"


def test_a_suspension_outlasts_every_daemon(cluster):
    job = running(cluster, "-w", "n1", script="srun sh -c 'echo $$ >task; exec sleep 600'")
    pid = eventually(lambda: cluster.run("cat task", check=False).stdout.strip())

    def is_stopped():
        return "State:\tT" in Path(f"/proc/{pid}/status").read_text()

    cluster.kill("n1")
    cluster.run("scontrol", "suspend", job)
    restart_controller(cluster)
    eventually(is_stopped)
    used = cluster.out("squeue", "-h", "-j", job, "-o", "%M")
    eventually(lambda: cluster.out(f"sacct -nXP -j {job} -o Suspended") >= "00:00:02")
    assert cluster.out("squeue", "-h", "-j", job, "-o", "%T %M") == f"SUSPENDED {used}"
    assert "is suspended" in cluster.fails("scancel", "-s", "CONT", job)
    cluster.kill("n1")
    cluster.revive()
    cluster.run("scontrol", "resume", job)
    eventually(lambda: not is_stopped())
    cluster.run("scontrol", "suspend", job)
    eventually(is_stopped)
    cluster.run("scontrol", "requeue", job)
    eventually(lambda: not is_alive(pid))
    cluster.wait_state(job, "PENDING")
    assert cluster.out("squeue", "-h", "-j", job, "-o", "%r") == "JobHeldUser"


def test_messages_step_limits_and_completing(cluster):
    script = "trap '' TERM; srun -t 5 sleep 600; sleep 600"
    job = running(cluster, "-w", "n2", "-t", "30", script=script)
    eventually(lambda: f"{job}.0" in cluster.out("squeue -hs"))
    cluster.run("scontrol", "notify", job, "disk", "\x1bfull")
    eventually(lambda: "disk \\x1bfull" in (cluster.work / f"slurm-{job}.out").read_text())
    cluster.run("scontrol", "update", f"StepId={job}.0", "TimeLimit=+2")
    assert cluster.out(f"squeue -h -s {job}.0 -o %l") == "7:00"
    cluster.run("scontrol", "update", f"JobId={job}", "EndTime=now+630")
    assert cluster.out(f"squeue -h -j {job} -o %l") == "10:00"
    cluster.kill("n2")
    cluster.run("scancel", job)
    assert re.fullmatch(rf"JobId={job} .* Nodes\(COMPLETING\)=n2 ", cluster.out("scontrol comp"))


def test_top_reorders_one_users_jobs(cluster):
    jobs = [cluster.submit("--begin=tomorrow", "--wrap", "true") for _ in range(4)]
    cluster.run("scontrol", "top", f"{jobs[3]},{jobs[2]}")
    assert cluster.out("squeue -h -S -p,i -o %i").split() == [jobs[i] for i in (3, 2, 0, 1)]


def test_a_job_only_shrinks_and_keeps_its_script(cluster):
    job = running(cluster, "-w", "n[1-3]", "-N3")
    for change, cause in [("NodeList=n2", "script"), ("NodeList=n1,n4", "only shrink")]:
        assert cause in cluster.fails("scontrol", "update", f"JobId={job}", change)
    cluster.run("scontrol", "update", f"JobId={job}", "NodeList=n1,n3")
    assert "only shrink" in cluster.fails("scontrol", "update", f"JobId={job}", "NumNodes=3")
    restart_controller(cluster)
    assert cluster.out(f"srun --jobid {job} printenv SLURMD_NODENAME | sort") == "n1\nn3"


def test_a_partition_takes_hosts_a_share_of_cpus_and_job_defaults(cluster):
    update = "scontrol update PartitionName=main "
    columns = "sinfo -h -o '%S %B'"
    assert cluster.out(columns) == "all UNLIMITED"
    cluster.run(update + "AllocNodes=gate1 MaxCPUsPerNode=3 JobDefaults=DefMemPerGPU=2G")
    cluster.run(update + "AllocNodes+=gate2")
    assert cluster.out(columns) == "gate[1-2] 3"
    shown = set(cluster.out("scontrol show partition main").split())
    assert {"AllocNodes=gate[1-2]", "MaxCPUsPerNode=3", "JobDefaults=DefMemPerGPU=2048"} <= shown
    assert "only from gate[1-2] (AllocNodes)" in cluster.fails("sbatch --wrap true")
    assert "would allow all" in cluster.fails(update + "AllocNodes-=gate[1-2]")
    assert "JobDefaults takes" in cluster.fails(update + "JobDefaults=MaxTime=1")
    cluster.run(update + f"AllocNodes={socket.gethostname()} JobDefaults=DefCpuPerGPU=2")
    assert "JobDefaults=DefCpuPerGPU=2" in cluster.out("scontrol show partition main").split()
    assert cluster.out("srun -n4 printenv SLURM_JOB_NUM_NODES").split() == ["2"] * 4


def test_a_stopped_job_is_listed_as_such(cluster):
    job = running(cluster)
    cluster.run(f"scancel -s STOP {job}")
    assert cluster.out("squeue -h -o '%T %t'") == "STOPPED ST"
    assert cluster.out("squeue -h -t R -o %i") == cluster.out("squeue -h -t ST -o %i") == job
    cluster.run(f"scancel -s CONT {job}")
    assert cluster.out("squeue -h -o %T") == "RUNNING"


def test_srun_names_the_node_that_it_goes_on_without(cluster):
    errors = cluster.write("errors", "")
    srun = f"exec srun -k -w n1,n2 sh -c 'echo began; {UNTIL_STOP}' 2>errors"
    step = cluster.popen("sh", "-c", srun)
    assert [step.stdout.readline() for _ in range(2)] == ["began\n"] * 2
    cluster.run("scontrol update NodeName=n2 State=DOWN Reason=fan")
    eventually(lambda: "error: Node failure on n2" in errors.read_text())
    assert step.poll() is None
    cluster.write("stop", "")


def test_the_nodes_and_daemons_of_a_host_are_named(make_cluster):
    here = socket.gethostname().split(".")[0]
    cluster = make_cluster(DEFAULT_CONF + f"NodeName=v[1-2] NodeHostname={here}\n")
    assert cluster.out("scontrol show aliases") == "v1 v2"
    assert cluster.out("scontrol show aliases n3") == "n3"
    assert cluster.out("scontrol show aliases v1") == ""
    assert cluster.out("scontrol show daemons") == "slurmctld slurmd"
