"""srun, sattach and sbcast, beyond the conformance cases."""

import contextlib
import fcntl
import os
import random
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from harness import DEFAULT_CONF, PATIENCE_S, USER, eventually, is_alive

WAITING_TASK = ["sh", "-c", "echo $SLURM_JOB_ID $$; exec sleep 100"]


def start_waiting(cluster, *options):
    srun = cluster.popen("srun", *options, *WAITING_TASK)
    job, task = srun.stdout.readline().split()
    return srun, job, int(task)


def unread_bytes(pipe):
    return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, b"\0" * 4))[0]


def test_the_interactive_mode_of_2003(cluster):
    assert cluster.out("srun", "--share", "--cddir", "/usr", "pwd") == "/usr"


def test_the_batch_mode_of_2003(cluster):
    cluster.write("job.sh", "#!/bin/sh\n#SBATCH -o batch.out\nsrun echo $1\n")
    said = cluster.out("srun", "-N2", "--batch", "job.sh", "--batch")
    cluster.wait_state(said.removeprefix("Submitted batch job "), "COMPLETED")
    assert (cluster.work / "batch.out").read_text() == "--batch\n" * 2


def test_the_allocate_mode_of_2003(cluster):
    shell_input = "srun printenv SLURMD_NODENAME </dev/null | sort"
    assert cluster.out("srun", "--allocate", "-N2", input=shell_input) == "n1\nn2"


@pytest.mark.parametrize("spelling", ["--attach={}", "--attach {}.0"])
def test_the_attach_mode_of_2003(cluster, spelling):
    task = "echo $SLURM_JOB_ID; read word; echo got $word; exit 4"
    first = cluster.popen("srun", "sh", "-c", task, stdin=subprocess.PIPE)
    job = first.stdout.readline().strip()
    attached = cluster.run(f"srun -l {spelling.format(job)}", input="hello\n", check=False)
    assert attached.stdout.endswith("0: got hello\n")
    assert attached.returncode == first.wait(PATIENCE_S) == 4


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("srun --mpi=pmi3 true", "write none, pmi2 or pmix"),
        ("srun --cpu-bind=sideways true", "--cpu-bind=help"),
        ("srun true : --multi-prog x", "cannot span components"),
        ("srun -r1 true", "running job"),
        ("srun --pty -o x true", "incompatible"),
        ("srun -o missing/file true", "missing/file: No such file"),
        ("srun -i missing cat", "missing: No such file"),
        ("srun -i /tmp cat", "Is a directory"),
        ("srun -o /dev/full echo lost", "No space left"),
        ("srun --bcast no-such-program", "no-such-program"),
        ("srun --jobid=999999 true", "invalid job 999999"),
        ("sattach nonsense", "Invalid job id"),
        ("salloc sbcast /tmp copy", "not a plain file"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_job(cluster, command, words):
    assert words in cluster.fails(command)
    eventually(lambda: cluster.out("squeue", "-h") == "")


def test_failed_tasks_are_named(cluster):
    said = cluster.fails("srun", "-w", "n2", "sh", "-c", "exit 3")
    assert said == "srun: error: n2: task 0: Exited with exit code 3\n"


def test_output_can_be_one_tasks(cluster):
    assert cluster.out("srun", "-n3", "-o", "1", "printenv", "SLURM_PROCID") == "1"


def test_a_killed_srun_ends_its_job(cluster):
    srun, job, task = start_waiting(cluster)
    srun.kill()
    eventually(lambda: not is_alive(task))
    cluster.wait_done(job)


def test_a_killed_srun_ends_its_step_and_not_the_job_around_it(cluster):
    job = cluster.run("salloc", "--no-shell").stderr.split()[-1]
    srun, _, task = start_waiting(cluster, f"--jobid={job}")
    srun.kill()
    eventually(lambda: not is_alive(task))
    assert cluster.out("srun", f"--jobid={job}", "echo", "next") == "next"


def test_one_interrupt_shows_the_state_and_two_end_the_step(cluster):
    srun = cluster.popen("env", "--default-signal=INT", "srun", *WAITING_TASK)
    job, _ = srun.stdout.readline().split()
    said = ""
    while "sending Ctrl-C" not in said:
        srun.send_signal(signal.SIGINT)
        said = srun.stderr.readline()
        if "one more within 1 sec" in said:
            assert "1 of 1 tasks running" in srun.stderr.readline()
    assert srun.wait(PATIENCE_S) in (128 + signal.SIGINT, 128 + signal.SIGTERM)
    cluster.wait_state(job, "CANCELLED")


def test_a_reader_that_leaves_ends_the_step_quietly(cluster):
    result = cluster.run("srun -n2 yes | head -n1", check=False)
    assert (result.returncode, result.stdout, result.stderr) == (141, "y\n", "")


def test_a_stalled_reader_stalls_the_task_but_not_its_signals(cluster):
    task = "trap 'touch signalled' USR1; (trap '' USR1; head -c 100M /dev/zero; touch all) & wait; wait"
    srun = cluster.popen("srun", "sh", "-c", task, text=False)
    eventually(lambda: unread_bytes(srun.stdout) > 0)
    srun.send_signal(signal.SIGUSR1)
    eventually((cluster.work / "signalled").exists)
    assert not (cluster.work / "all").exists()
    flags = Path(f"/proc/{srun.pid}/fdinfo/1").read_text().split()[3]
    assert not int(flags, 8) & os.O_NONBLOCK
    assert sum(map(len, iter(lambda: srun.stdout.read(1 << 20), b""))) == 100 << 20
    assert srun.wait(PATIENCE_S) == 0


def test_signals_pass_input_that_the_task_does_not_read(cluster):
    with open("/dev/zero") as endless:
        srun = cluster.popen("srun", *WAITING_TASK, stdin=endless)
    srun.stdout.readline()
    srun.send_signal(signal.SIGUSR2)
    assert srun.wait(PATIENCE_S) == 128 + signal.SIGUSR2


def test_a_killed_broker_loses_no_input_and_no_output(cluster):
    count = 300_000
    cluster.run(f"seq {count} >numbers")
    srun = cluster.popen("srun", "-l", "-N2", "-i", "numbers", "sh", "-c", "cat; exit 5")
    lines = []
    for _ in range(2):
        lines += [srun.stdout.readline() for _ in range(count // 10)]
        cluster.kill("broker")
        cluster.revive()
    lines += srun.stdout.readlines()
    assert srun.wait(PATIENCE_S) == 5
    for label in ("0: ", "1: "):
        assert [int(line[3:]) for line in lines if line[:3] == label] == [*range(1, count + 1)]


def test_srun_is_tied_to_its_job_again_after_the_broker_restarts(cluster):
    srun = cluster.popen("srun", "sh", "-c", "echo $SLURM_JOB_ID; cat", stdin=subprocess.PIPE)
    job = srun.stdout.readline().strip()
    cluster.kill("broker")
    cluster.revive()
    print("again", file=srun.stdin, flush=True)
    assert srun.stdout.readline() == "again\n"
    srun.kill()
    cluster.wait_done(job)


def test_srun_in_the_background_leaves_the_terminal_alone(cluster):
    cluster.write("shell", "#!/bin/bash -m\nsrun echo ran & wait $!; read word; echo kept $word\n")
    screen = cluster.out("script", "-qec", "./shell", "/dev/null", input="typed\n")
    assert "ran" in screen
    assert "kept typed" in screen


def test_bcast_runs_a_copy_in_a_job_of_its_own(cluster):
    cluster.write("program", "#!/bin/sh\necho $0\n")
    assert cluster.out("srun", "--bcast", "./program").startswith(f"{cluster.work}/slurm_bcast_")


def test_a_task_that_ignores_its_broken_pipe_is_ended(cluster):
    result = cluster.run("""srun sh -c 'trap "" PIPE; exec yes' | head -n1""", check=False)
    assert (result.returncode, result.stdout) == (128 + signal.SIGTERM, "y\n")


def test_files_that_srun_writes_follow_job_file_append(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "JobFileAppend=1\n")
    log = cluster.write("log", "old\n")
    cluster.run("srun -o log echo new")
    assert log.read_text() == "old\nnew\n"
    cluster.run("srun -o log --open-mode=truncate echo last")
    assert log.read_text() == "last\n"


def test_srun_leaves_when_a_node_is_lost(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "SlurmdTimeout=2\n")
    task = "echo $SLURM_JOB_ID $PPID $$; exec sleep 100"
    srun = cluster.popen("srun", "-w", "n1,n2", "-o", "1", "sh", "-c", task)
    job, *processes_of_n2 = srun.stdout.readline().split()
    cluster.kill("n2")
    for pid in processes_of_n2:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    assert srun.wait(PATIENCE_S) != 0
    assert "srun: error: n2: Node failure" in srun.stderr.read()
    cluster.revive()
    cluster.wait_state(job, "NODE_FAIL")


@pytest.mark.root
def test_srun_writes_its_files_as_the_user_that_it_runs_as(cluster):
    cluster.run("srun", f"--uid={USER}", "-o", "theirs", "id", "-un")
    written = cluster.work / "theirs"
    assert (written.owner(), written.read_text()) == (USER, f"{USER}\n")


def test_a_task_with_a_terminal_follows_its_size_and_the_modes_come_back(cluster):
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(theirs)
    task = "trap 'stty size; exit' WINCH; echo ready; while :; do sleep 0.05; done"
    srun = cluster.popen("srun", "--pty", "sh", "-c", task, stdin=theirs)
    assert srun.stdout.readline() == "ready\n"
    termios.tcsetwinsize(ours, (12, 34))
    srun.send_signal(signal.SIGWINCH)
    assert srun.communicate(timeout=PATIENCE_S)[0] == "12 34\n"
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_a_terminated_srun_does_not_wait_for_a_stalled_reader(cluster):
    srun = cluster.popen("srun", "yes")
    eventually(lambda: unread_bytes(srun.stdout) > 4096)
    srun.terminate()
    assert srun.wait(PATIENCE_S) == 128 + signal.SIGTERM


def test_tasks_know_where_srun_runs_and_that_salloc_is_interactive(cluster):
    names = ["SLURM_LAUNCH_NODE_IPADDR", "SLURM_SRUN_COMM_HOST", "SLURM_JOB_NAME"]
    said = cluster.out("salloc", "srun", "printenv", *names)
    assert said.split() == ["127.0.0.1", "127.0.0.1", "interactive"]


def test_bulk_output_arrives_whole_whether_or_not_it_can_be_compressed(cluster):
    noise = random.Random(1).randbytes(3 << 20)
    text = b"".join(b"step %d of the same run\n" % i for i in range(200_000))
    (cluster.work / "mixed").write_bytes(text + noise + text + bytes(1 << 20) + b"no newline")
    cluster.out("srun cat mixed | cmp - mixed")
