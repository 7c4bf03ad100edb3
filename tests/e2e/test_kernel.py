"""Containment on a real kernel with cgroup v2. All of these share one boot of a guest."""

import contextlib
import platform
import re

import pytest
from guest import Guest
from harness import IS_ROOT, eventually

pytestmark = [
    pytest.mark.skipif(not IS_ROOT, reason="needs root, to fetch qemu and a kernel with apt"),
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest is an x86_64 machine"),
]

# Two of the kernel's own devices, which nothing else here opens, stand in for GPUs.
START = """
mknod -m 666 /dev/gpu0 c 1 7
mknod -m 666 /dev/gpu1 c 1 8
mkdir etc
cat >etc/slurm.conf <<END
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=40
GresTypes=gpu
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
KillWait=1
UnkillableStepTimeout=3
UnkillableStepProgram=/tmp/etc/stuck
NodeName=n1 CPUs=2 RealMemory=400 Gres=gpu:2
NodeName=n2 CPUs=2 RealMemory=400
PartitionName=main Nodes=ALL Default=YES
END
printf '#!/bin/sh\\necho $SLURM_JOB_ID >/tmp/stuck.out' >etc/stuck
chmod +x etc/stuck
echo 'NodeName=n1 Name=gpu File=/dev/gpu[0-1]' >etc/gres.conf
printf 'Constrain%s=yes\\n' Cores RAMSpace SwapSpace Devices >etc/cgroup.conf
echo '+cpuset +memory' >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/site/sluiced
echo $$ >/sys/fs/cgroup/site/sluiced/cgroup.procs
sluice up --dir /tmp/cluster --conf etc/slurm.conf
"""

HOG = "dd if=/dev/zero of=/dev/null bs=100M count=1"
CPUS = "grep Cpus_allowed_list /proc/self/status | cut -f2"


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    with contextlib.closing(Guest(tmp_path_factory.mktemp("guest"))) as guest:
        assert guest.read_line() == b"ready\n"
        guest.out(START)
        yield guest


@pytest.fixture
def guest(booted):
    yield booted
    print(booted.out("tail -n 8 cluster/log/*.log; rm -f *.out"))
    booted.out("for job in $(squeue -h -o %i); do scancel $job; done")
    eventually(lambda: not booted.out("squeue -h"), "the queue is empty")
    eventually(lambda: not booted.out("find /sys/fs/cgroup -name 'run_*'"), "no group is left")


def submit(guest, options, script):
    return guest.out(f"sbatch --parsable --uid user -o %j.out {options} --wrap '{script}'")


def output(guest, job):
    return eventually(lambda: guest.out(f"cat {job}.out 2>/dev/null || true"), f"{job} has begun")


def states(guest, job):
    """Those of the job and its steps, once it has ended."""
    eventually(lambda: not guest.out(f"squeue -h -j {job}"), f"job {job} has ended")
    return guest.out(f"sacct -nP -j {job} -o State,ExitCode").split()


def node_state(guest, node):
    return guest.out(f"sinfo -hN -n {node} -o '%T %E'")


def restart_daemon(guest, node, group):
    guest.out(f"kill -9 $(cat cluster/run/{node}.pid)")
    eventually(lambda: guest.run(f"kill -0 $(cat cluster/run/{node}.pid)")[0], "it has ended")
    guest.out(
        f"mkdir -p /sys/fs/cgroup/{group}; echo $$ >/sys/fs/cgroup/{group}/cgroup.procs\n"
        "exec sluice up --dir /tmp/cluster"
    )


@pytest.mark.slow
def test_jobs_and_steps_keep_to_their_cores(guest):
    script = f"taskset -p 3 $$ >/dev/null; {CPUS}; sleep 1000"
    jobs = [submit(guest, "-w n1 -c1", script) for _ in range(2)]
    assert [output(guest, job) for job in jobs] == ["0", "1"]
    assert guest.out(f"srun -w n2 -c2 {CPUS}") == "0-1"
    assert guest.out(f"salloc -Q -w n2 -n2 srun -n1 --exact {CPUS}") == "0"


@pytest.mark.slow
def test_a_job_cannot_open_the_gpu_of_another(guest):
    opens = "echo $(for i in 0 1; do head -c0 /dev/gpu$i 2>&1 && echo opened $i; done)"
    denied = [f"head: /dev/gpu{i}: Operation not permitted" for i in (0, 1)]
    assert guest.out(f"srun -w n1 sh -c '{opens}'") == f"{denied[0]} {denied[1]}"
    jobs = [submit(guest, "--gres=gpu:1", f"{opens}; sleep 1000") for _ in range(2)]
    assert output(guest, jobs[0]) == f"opened 0 {denied[1]}"
    assert output(guest, jobs[1]) == f"{denied[0]} opened 1"


@pytest.mark.slow
def test_a_script_is_told_that_it_ran_out_of_memory(guest):
    job = submit(guest, "-w n1 --mem=50", f"{HOG}; echo went on")
    assert states(guest, job) == ["OUT_OF_MEMORY|0:125"] * 2
    assert guest.out(f"squeue -h -t all -j {job} -o '%t %r'") == "OOM OutOfMemory"
    said = output(guest, job)
    assert f"went on\nslurmstepd: error: Detected 1 oom-kill event(s) in StepId={job}.batch" in said
    assert "Exceeded job memory limit on n1: peak 50M, limit 50M" in said
    assert states(guest, submit(guest, "--mem=150", HOG)) == ["COMPLETED|0:0"] * 2


@pytest.mark.slow
def test_a_step_has_a_limit_of_its_own(guest):
    job = submit(guest, "-w n1 --mem=200", f"srun --mem=60 {HOG}")
    assert states(guest, job) == ["OUT_OF_MEMORY|1:0", "FAILED|1:0", "OUT_OF_MEMORY|0:125"]
    assert "Exceeded step memory limit on n1: peak 60M, limit 60M" in output(guest, job)
    assert "srun: error: n1: task 0: Out Of Memory" in output(guest, job)


@pytest.mark.slow
def test_a_jobs_steps_share_its_limit(guest):
    # What the first step leaves in a tmpfs still counts when the second one runs.
    script = f"srun dd if=/dev/zero of=ballast.out bs=1M count=80 2>/dev/null; srun {HOG}"
    job = submit(guest, "-w n1 --mem=150", script)
    assert states(guest, job)[2:] == ["COMPLETED|0:0", "OUT_OF_MEMORY|0:125"]
    assert "Exceeded job memory limit on n1: peak 150M, limit 150M" in output(guest, job)


@pytest.mark.slow
def test_a_task_epilog_is_confined_too(guest):
    guest.out(f"printf '#!/bin/sh\\n{CPUS} >/tmp/epilog.out' >epilog; chmod +x epilog")
    guest.out("srun -w n1 -c1 --task-epilog=/tmp/epilog true")
    assert output(guest, "epilog") == "0"


@pytest.mark.slow
def test_reconfigure_changes_the_limits_of_new_steps(guest):
    limit = "srun -Q -w n1 --mem=100 sh -c 'cat /sys/fs/cgroup/site/n1.*/run_*/memory.max'"
    for percent in (150, 100):
        guest.out(f"echo AllowedRAMSpace={percent} >>cluster/cgroup.conf; scontrol reconfigure")
        eventually(lambda wanted=str(percent << 20): guest.out(limit) == wanted, "it is in force")


@pytest.mark.slow
def test_oom_kill_step_ends_the_step_on_every_node(guest):
    script = f"[ $SLURM_PROCID != 3 ] || {HOG}; exec sleep 1000"
    status, said = guest.run(f"srun -N2 -n4 --mem=50 --oom-kill-step sh -c '{script}'")
    assert status == 1
    # Tasks share a line only if they end together.
    ends = {
        task: f"{node} {cause}"
        for node, first, last, cause in re.findall(r"(n\d): tasks? (\d)(?:-(\d))?: (.*)", said)
        for task in range(int(first), int(last or first) + 1)
    }
    assert [ends.get(task) for task in range(4)] == ["n1 Terminated"] * 2 + ["n2 Out Of Memory"] * 2
    job = re.search(r"StepId=(\d+)", said)[1]
    assert states(guest, job) == ["OUT_OF_MEMORY|0:125"] * 2


@pytest.mark.slow
def test_groups_outlive_a_daemon_and_a_supervisor(guest):
    job = submit(guest, "-w n1", "(setsid sleep 1000 &); echo $PPID; sleep 1000")
    supervisor = output(guest, job)
    restart_daemon(guest, "n1", "site/sluiced")
    assert "/site/n1." in guest.out(f"srun --jobid {job} --overlap cat /proc/self/cgroup")
    assert len(guest.out("find /sys/fs/cgroup -name 'run_*'").split()) == 1
    # Neither a subreaper nor the session leads to the first sleep any more.
    guest.out(f"kill -9 {supervisor}")
    assert states(guest, job)[0].startswith("FAILED")
    eventually(lambda: guest.run("pidof sleep")[0], "no process of the job is left")


@pytest.mark.slow
def test_a_process_that_cannot_be_killed_drains_its_node(guest):
    job = submit(guest, "-w n2", "echo $$; exec sleep 1000")
    pid = output(guest, job)
    # In the freezer of cgroup v1, a process does not even act on SIGKILL.
    guest.out(
        "mkdir freezer; mount -t cgroup -o freezer freezer freezer; mkdir freezer/stuck\n"
        f"echo {pid} >freezer/stuck/tasks; echo FROZEN >freezer/stuck/freezer.state; scancel {job}"
    )
    eventually(lambda: "Kill task failed" in node_state(guest, "n2"), "n2 is drained")
    assert f"process {pid} (sleep, state D) of job {job} " in node_state(guest, "n2")
    assert guest.out(f"squeue -h -j {job} -o %T") == "COMPLETING"
    assert output(guest, "stuck") == job
    guest.out("echo THAWED >freezer/stuck/freezer.state")
    assert states(guest, job)[0] == "CANCELLED"


@pytest.mark.slow
def test_a_daemon_needs_a_group_of_its_own(guest):
    guest.out(
        "mkdir /sys/fs/cgroup/shared; sleep 1000 & echo $! >/sys/fs/cgroup/shared/cgroup.procs"
    )
    restart_daemon(guest, "n1", "shared")
    eventually(lambda: node_state(guest, "n1").startswith("drained"), "n1 is drained")
    assert "shares /sys/fs/cgroup/shared with other processes" in node_state(guest, "n1")

    # Once it is alone there, it steps aside into a group of its own.
    guest.out("kill $(pidof sleep)")
    own_group = "cat /proc/$(cat cluster/run/n1.pid)/cgroup"
    eventually(lambda: "0::/shared/sluiced" in guest.out(own_group), "the daemon has made way")
    guest.out("scontrol update NodeName=n1 State=RESUME")
    assert "0::/shared/n1." in guest.out("srun -Q -w n1 cat /proc/self/cgroup")
