"""Preemption with real processes: signals, messages, stopped tasks and checkpoints."""

import re
import subprocess
from pathlib import Path

from harness import eventually

EXAMPLE = Path(__file__).parents[2] / "deploy/examples/checkpoint.sh"
CONF = """
NodeName=n1 CPUs=2 RealMemory=1000
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
SchedulerTimeSlice=1
PartitionName=DEFAULT Nodes=n1
PartitionName=main Default=YES PriorityTier=2 PreemptMode=OFF
PartitionName=spot
PartitionName=grace GraceTime=600
PartitionName=save PreemptMode=CHECKPOINT
PartitionName=pause PreemptMode=SUSPEND
PartitionName=turns PreemptMode=SUSPEND,GANG OverSubscribe=FORCE:2
"""
# In place of the example's pauses: the seventh lasts until the signal, and the others take no time.
STOP_AT_SEVEN = """
sleep() {
    while [ "$next" = 7 ] && [ -z "$must_save" ]; do touch seventh; command sleep 0.02; done
}
"""


def text_of(cluster, name):
    path = cluster.work / name
    return path.read_text() if path.exists() else ""


def is_stopped(pid):
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


def test_the_example_goes_on_from_its_checkpoint(cluster):
    script = cluster.write("checkpoint.sh", EXAMPLE.read_text())
    pauses = cluster.write("pauses.bash", STOP_AT_SEVEN)
    options = "-p", "save", "-c2", "-o", "sum.out", f"--export=ALL,BASH_ENV={pauses}"
    job = cluster.submit(*options, script, "40")
    eventually((cluster.work / "seventh").exists)
    cluster.run("srun", "true")
    cluster.wait_state(job, "COMPLETED")
    output = text_of(cluster, "sum.out")
    assert output.startswith("run 0 begins at 1\n"), output
    assert output.endswith("saved before 8\nrun 1 begins at 8\nthe sum is 820\n"), output
    assert (cluster.work / f"checkpoint-{job}/state").exists()
    assert cluster.out(f"sacct -nPXD -j {job} -o State").split() == ["PREEMPTED", "COMPLETED"]


def test_srun_and_salloc_are_told(cluster):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    srun = cluster.popen("srun", "-p", "spot", "sh", "-c", "echo up; sleep 60", **options)
    salloc = cluster.popen("salloc", "-K", "-p", "spot", "sleep", "60", **options)
    assert srun.stdout.readline() == "up\n"
    assert "Granted" in salloc.stdout.readline()
    cluster.run("srun", "-c2", "true")
    assert "DUE TO PREEMPTION ***" in srun.communicate()[0]
    assert srun.returncode == 143
    assert "has been revoked" in salloc.communicate()[0]


def test_a_grace_time_outlasts_the_controller(cluster):
    task = cluster.write(
        "task.sh",
        "#!/bin/sh\ntrap 'echo warned' TERM\necho up\nuntil [ -e leave ]; do sleep 0.05; done\n",
    )
    low = cluster.submit("-p", "grace", "-c2", "-o", "grace.out", "--wrap", f"srun {task}")
    eventually(lambda: "up" in text_of(cluster, "grace.out"))
    high = cluster.submit("--wrap", "true")
    eventually(lambda: "warned" in text_of(cluster, "grace.out"))
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scontrol", "reconfigure")
    assert re.search(r"PreemptTime=\d", cluster.out("scontrol", "show", "job", low))
    assert (cluster.state(low), cluster.state(high)) == ("RUNNING", "PENDING")
    cluster.write("leave", "")
    cluster.wait_state(high, "COMPLETED")
    assert cluster.state(low) == "PREEMPTED"
    assert text_of(cluster, "grace.out").count("warned") == 1


def test_a_suspended_job_resumes_after_the_controller_was_killed(cluster):
    cluster.submit("-p", "pause", "-c2", "--wrap", "echo $$ >low.pid; exec sleep 60")
    pid = int(eventually(lambda: text_of(cluster, "low.pid")))
    high = cluster.submit("--wrap", "sleep 60")
    eventually(lambda: is_stopped(pid))
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scancel", high)
    eventually(lambda: not is_stopped(pid))
    cluster.clear_queue()


def test_jobs_on_the_same_cores_take_turns(cluster):
    for name in "ab":
        cluster.submit("-p", "turns", "-c2", "--wrap", f"echo $$ >{name}.pid; exec sleep 60")
    pids = [int(eventually(lambda name=name: text_of(cluster, f"{name}.pid"))) for name in "ab"]
    for stopped in [True, False], [False, True]:
        eventually(lambda stopped=stopped: [is_stopped(pid) for pid in pids] == stopped)
    cluster.clear_queue()
