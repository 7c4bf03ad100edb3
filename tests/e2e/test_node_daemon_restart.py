"""A node daemon can be killed under running jobs, which keep their output and exit codes."""

import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from directory import DirectoryCluster
from harness import BUILD, DEFAULT_CONF, eventually, is_alive

AWAIT_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(autouse=True)
def empty_folder(cluster):
    for path in cluster.work.iterdir():
        path.unlink()


def read_pid(cluster, name):
    path = cluster.work / name
    return int(eventually(lambda: path.exists() and path.read_text().strip(), f"{name} is written"))


def go(cluster):
    (cluster.work / "go").touch()


def outcome(cluster, job):
    cluster.wait_done(job)
    return cluster.out("sacct", "-nPX", "-j", job, "-o", "State,ExitCode")


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_a_batch_job_runs_once_and_keeps_its_exit_code(cluster, ends_meanwhile):
    script = f"echo before; echo $PPID >supervisor; {AWAIT_GO}; echo after; exit 7"
    job = cluster.submit("-w", "n1", "-o", "out", "--open-mode=append", "--wrap", script)
    supervisor = read_pid(cluster, "supervisor")
    cluster.kill("n1")
    if ends_meanwhile:
        go(cluster)
        eventually(lambda: not is_alive(supervisor), "the supervisor has left its end behind")
    assert cluster.state(job) == "RUNNING"
    cluster.revive()
    go(cluster)
    assert outcome(cluster, job) == "FAILED|7:0"
    assert (cluster.work / "out").read_text() == "before\nafter\n"


def test_a_talking_srun_loses_no_line(cluster):
    lines, kills = 600_000, ["n1", "n2", "n1"]  # far more than the windows and pipes hold
    task = f"seq {lines}; exit $((SLURM_PROCID + 3))"
    srun = cluster.popen("srun", "-Q", "-l", "-w", "n[1-2]", "-n2", "sh", "-c", task)
    counts = {"0": 0, "1": 0}
    for total, line in enumerate(srun.stdout):
        rank, number = line.split(": ")
        counts[rank] += 1
        assert int(number) == counts[rank]
        if total % 100_000 == 1 and kills:
            cluster.kill(kills.pop())
            cluster.revive()
    assert counts == {"0": lines, "1": lines}
    assert srun.wait() == 4


def test_a_step_that_ends_meanwhile_keeps_its_last_words(cluster):
    task = f"echo $SLURM_JOB_ID; echo $$ >task; {AWAIT_GO}; echo last; printf oops >&2; exit 9"
    srun = cluster.popen("srun", "-Q", "-w", "n1", "sh", "-c", task)
    job = srun.stdout.readline().strip()
    pid = read_pid(cluster, "task")
    cluster.kill("n1")
    go(cluster)
    eventually(lambda: not is_alive(pid))
    cluster.revive()
    assert srun.stdout.read() == "last\n"
    assert "oops" in srun.stderr.read()
    assert srun.wait() == 9
    assert outcome(cluster, job) == "FAILED|9:0"


def test_input_that_is_sent_meanwhile_arrives_once(cluster):
    srun = cluster.popen("srun", "-w", "n1", "cat", stdin=subprocess.PIPE)
    print("one", file=srun.stdin, flush=True)
    assert srun.stdout.readline() == "one\n"
    cluster.kill("n1")
    print("two", file=srun.stdin)
    srun.stdin.close()
    cluster.revive()
    assert srun.stdout.read() == "two\n"
    assert srun.wait() == 0


def test_a_job_that_is_cancelled_meanwhile_is_ended_by_the_next_daemon(cluster):
    job = cluster.submit("-w", "n1", "--wrap", "echo $$ >task; exec sleep 1000")
    pid = read_pid(cluster, "task")
    cluster.kill("n1", signal.SIGTERM)
    cluster.run("scancel", job)
    assert is_alive(pid)
    cluster.revive()
    assert outcome(cluster, job).startswith("CANCELLED")
    assert not is_alive(pid)


def test_the_next_daemon_clears_up_after_a_supervisor_that_died_too(cluster):
    script = "setsid sleep 1000 & echo $! >child; echo $$ >task; echo $PPID >supervisor; wait"
    job = cluster.submit("-w", "n1", "--no-requeue", "--wrap", script)
    supervisor = read_pid(cluster, "supervisor")
    cluster.kill("n1")
    os.kill(supervisor, signal.SIGKILL)
    cluster.revive()
    assert not outcome(cluster, job).startswith("COMPLETED")
    assert not any(is_alive(read_pid(cluster, name)) for name in ("task", "child"))


def test_a_supervisor_does_not_outlast_its_spool(cluster):
    script = "echo $$ >task; echo $PPID >supervisor; exec sleep 1000"
    job = cluster.submit("-w", "n4", "--no-requeue", "--wrap", script)
    supervisor = read_pid(cluster, "supervisor")
    spool = os.readlink(f"/proc/{supervisor}/cwd")
    assert spool.startswith(str(cluster.dir))
    cluster.kill("n4")
    shutil.rmtree(spool)
    eventually(lambda: not is_alive(supervisor))
    assert not is_alive(read_pid(cluster, "task"))
    cluster.revive()
    assert outcome(cluster, job).startswith("NODE_FAIL")


@pytest.mark.slow
def test_a_supervisor_keeps_the_time_limit_by_itself(cluster):
    script = "echo $PPID >supervisor; exec sleep 1000"
    job = cluster.submit("-w", "n1", "-t", "1", "-o", "out", "--wrap", script)
    supervisor = read_pid(cluster, "supervisor")
    cluster.kill("n1")
    cluster.kill("controller")
    eventually(lambda: not is_alive(supervisor), timeout=120)
    assert "DUE TO TIME LIMIT" in (cluster.work / "out").read_text()
    cluster.revive()
    assert outcome(cluster, job).startswith("TIMEOUT")


def test_a_job_s_commands_wait_for_a_daemon_that_was_stopped(cluster):
    script = f"touch ready; {AWAIT_GO}; srun true & echo $! >srun; wait $!"
    job = cluster.submit("-w", "n1", "--wrap", script)
    eventually((cluster.work / "ready").exists)
    cluster.kill("n1", signal.SIGTERM)
    go(cluster)
    read_pid(cluster, "srun")
    assert cluster.door("n1").exists()
    cluster.revive()
    assert outcome(cluster, job) == "COMPLETED|0:0"


def nursery_of(cluster, node):
    """Runs a step, and returns the process that forked its supervisor."""
    return int(cluster.out("srun", "-w", node, "sh", "-c", "ps -o ppid= $PPID"))


@pytest.mark.parametrize("victim", ["nursery", "daemon"])
def test_supervisors_outlive_the_process_that_forked_them(cluster, victim):
    script = f"ps -o comm=,args= $PPID >title; ps -o ppid= $PPID >nursery; {AWAIT_GO}; exit 7"
    job = cluster.submit("-w", "n1", "--wrap", script)
    nursery = read_pid(cluster, "nursery")
    name, _, *arguments = (cluster.work / "title").read_text().split()
    assert (name, arguments) == ("sluice-step", ["n1", f"{job}.batch"])
    if victim == "nursery":
        os.kill(nursery, signal.SIGKILL)
    else:
        cluster.kill("n1")
    eventually(lambda: not is_alive(nursery))
    cluster.revive()
    go(cluster)
    assert outcome(cluster, job) == "FAILED|7:0"
    assert nursery_of(cluster, "n1") != nursery


def stall_handover(cluster, command):
    """Returns the command's process, and the nursery, which is stopped with the order unread."""
    (cluster.work / "nursery").unlink(missing_ok=True)
    cluster.submit("-w", "n1", "--wrap", f"ps -o ppid= $PPID >nursery; {AWAIT_GO}")
    nursery = read_pid(cluster, "nursery")
    # A script can begin before the nursery has answered. Until then, the daemon serves nobody.
    cluster.run("squeue", env={"SLUICE_DOOR": cluster.door("n1")})
    os.kill(nursery, signal.SIGSTOP)
    earlier = set(cluster.dir.glob("spool/n1/*.socket"))
    process = cluster.popen(command)
    eventually(lambda: set(cluster.dir.glob("spool/n1/*.socket")) - earlier)
    eventually(lambda: "(sleeping)" in Path(f"/proc/{cluster.pid('n1')}/status").read_text())
    return process, nursery


@pytest.mark.parametrize("command", ["sbatch -w n1 --wait --wrap", "srun -w n1 sh -c"])
def test_work_that_no_supervisor_took_runs_once(make_cluster, command):
    cluster = make_cluster()
    waiting, nursery = stall_handover(cluster, f"{command} 'echo >>ran; exit 7'")
    cluster.kill("n1")
    os.kill(nursery, signal.SIGKILL)
    eventually(lambda: not is_alive(nursery))
    cluster.revive()
    assert waiting.wait() == 7
    assert (cluster.work / "ran").read_text() == "\n"


@pytest.mark.parametrize("restarted", [False, True], ids=["same daemon", "new daemon"])
@pytest.mark.parametrize(
    ("option", "ending", "runs"),
    [("--requeue", "FAILED|7:0", 1), ("--no-requeue", "NODE_FAIL|0:0", 0)],
    ids=["requeue", "no requeue"],
)
def test_a_script_whose_supervisor_never_came_is_not_blamed(
    make_cluster, restarted, option, ending, runs
):
    cluster = make_cluster()
    ran = cluster.work / "ran"
    ran.touch()
    command = f"sbatch --parsable -w n1 {option} --wrap 'echo >>ran; exit 7'"
    sbatch, nursery = stall_handover(cluster, command)
    if restarted:
        cluster.kill("n1")
        cluster.revive()
    os.kill(nursery, signal.SIGKILL)
    assert outcome(cluster, sbatch.stdout.read().strip()) == ending
    assert ran.read_text() == "\n" * runs


def test_a_node_that_begins_scripts_between_its_failures_is_not_drained(make_cluster):
    cluster = make_cluster(DEFAULT_CONF.replace("CPUs=4", "CPUs=8"))
    for number in range(3):
        command = f"sbatch -w n1 --wrap 'echo $$ >task{number}; {AWAIT_GO}'"
        _, nursery = stall_handover(cluster, command)
        os.kill(nursery, signal.SIGKILL)
        read_pid(cluster, f"task{number}")
    assert cluster.log("controller").count("died before it began the script") == 3
    assert cluster.out("sinfo -hn n1 -o %T") == "mixed"


def test_work_that_began_unknown_to_its_daemon_is_not_begun_again(make_cluster):
    cluster = make_cluster()
    command = f"sbatch --parsable -w n1 --wrap 'echo $PPID >>supervisor; {AWAIT_GO}'"
    sbatch, nursery = stall_handover(cluster, command)
    cluster.kill("n1")
    os.kill(nursery, signal.SIGCONT)
    supervisor = read_pid(cluster, "supervisor")
    os.kill(supervisor, signal.SIGKILL)
    eventually(lambda: not is_alive(supervisor))
    go(cluster)
    cluster.revive()
    assert outcome(cluster, sbatch.stdout.read().strip()) == "FAILED|0:9"
    assert read_pid(cluster, "supervisor") == supervisor


@pytest.mark.parametrize("change", ["g+rX", "u=rw,go="])
def test_a_script_is_not_run_again_for_a_change_of_modes_in_the_spool(cluster, change):
    job = cluster.submit("-w", "n1", "--wrap", f"echo $PPID >>supervisor; {AWAIT_GO}")
    supervisor = read_pid(cluster, "supervisor")
    cluster.run("chmod", change, *cluster.dir.glob("spool/n1/*.socket"))
    os.kill(supervisor, signal.SIGKILL)
    eventually(lambda: not is_alive(supervisor))
    go(cluster)
    assert outcome(cluster, job) == "FAILED|0:9"
    assert read_pid(cluster, "supervisor") == supervisor


def test_a_script_that_never_began_is_not_blamed_when_the_report_of_that_is_lost(make_cluster):
    cluster = make_cluster()
    command = "sbatch --parsable -w n1 --wrap 'echo >>ran; exit 7'"
    sbatch, nursery = stall_handover(cluster, command)
    job = sbatch.stdout.read().strip()
    cluster.kill("controller")
    os.kill(nursery, signal.SIGKILL)
    eventually(lambda: "never came" in cluster.log("n1"))
    cluster.kill("n1", signal.SIGTERM)  # which lets it finish what it has logged
    cluster.revive()
    assert outcome(cluster, job) == "FAILED|7:0"
    assert (cluster.work / "ran").read_text() == "\n"


@pytest.fixture
def own_install(make_cluster):
    """A cluster of two nodes, and a supervisor's program that no test beside this one uses."""
    cluster = make_cluster(None)
    install = cluster.root / "install"
    for folder in ("bin", "sbin", "libexec"):
        shutil.copytree(BUILD / folder, install / folder, copy_function=os.symlink)
    supervisor = "libexec/sluice/sluice-step"
    for program in ("bin/sluice", "sbin/sluiced", supervisor):
        (install / program).unlink()
        shutil.copy(BUILD / program, install / program)
    cluster.run(install / "bin/sluice", "up", "--dir", cluster.dir, "--nodes", "2")
    return cluster, install / supervisor


def test_a_change_to_the_supervisor_s_program_takes_effect_at_once(own_install):
    cluster, program = own_install
    nursery = nursery_of(cluster, "n1")
    assert nursery_of(cluster, "n1") == nursery
    program.chmod(0o755)  # which moves its time of change, and nothing else
    assert nursery_of(cluster, "n1") != nursery
    assert not is_alive(nursery)


@pytest.mark.parametrize("damage", ["missing", "exits"])
def test_a_node_that_can_begin_no_script_is_drained_and_its_job_waits(own_install, damage):
    cluster, program = own_install
    sound = program.rename(program.with_suffix(".sound"))
    if damage == "exits":
        shutil.copy("/bin/false", program)
    job = cluster.submit("-w", "n1", "--wrap", "exit 7")
    eventually(lambda: cluster.out("sinfo -hn n1 -o %T") == "drained")
    assert cluster.out("sinfo -hn n1 -o %E").startswith("Could not begin 3 scripts in a row: ")
    assert cluster.state(job) == "PENDING"
    sound.rename(program)
    cluster.run("scontrol update nodename=n1 state=resume")
    assert outcome(cluster, job) == "FAILED|7:0"


@pytest.mark.root
def test_a_script_too_large_for_the_spool_does_not_drain_its_node():
    with contextlib.closing(DirectoryCluster()) as cluster:  # for its mount namespace
        cluster.up(DEFAULT_CONF + "SlurmdTimeout=30\n")
        cluster.kill("n1", signal.SIGTERM)
        cluster.run("mount -t tmpfs -o size=2m,mode=711 spool " + str(cluster.dir / "spool/n1"))
        cluster.revive()
        job = cluster.submit("-w", "n1", cluster.write("large", "#!/bin/sh\n" + "#" * 3_000_000))
        eventually(lambda: cluster.log("controller").count(f"job {job} lost node n1") >= 3)
        assert "Could not begin" not in cluster.log("controller")
        cluster.run("scancel", job)
        assert outcome(cluster, cluster.submit("-w", "n1", "--wrap", "exit 7")) == "FAILED|7:0"


@pytest.mark.parametrize(
    ("option", "ending", "runs"),
    [("--requeue", "FAILED|7:0", 1), ("--no-requeue", "NODE_FAIL|0:0", 0)],
    ids=["requeue", "no requeue"],
)
def test_a_job_is_not_blamed_when_the_report_that_it_could_not_begin_is_lost(
    own_install, option, ending, runs
):
    cluster, program = own_install
    ran = cluster.write("ran", "")
    cluster.kill("n1", signal.SIGSTOP)
    job = cluster.submit("-w", "n1", option, "--wrap", "echo >>ran; exit 7")
    cluster.wait_state(job, "RUNNING")
    cluster.kill("controller", signal.SIGSTOP)
    program.unlink()
    cluster.kill("n1", signal.SIGCONT)
    eventually(lambda: "cannot start work" in cluster.log("n1"))
    cluster.kill("n1", signal.SIGTERM)
    cluster.kill("controller")
    cluster.revive()
    assert outcome(cluster, job) == ending
    assert ran.read_text() == "\n" * runs
