"""What a task is given, what it leaves behind, and how its streams hold it back."""

import ctypes
import os
import pwd
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import DEFAULT_CONF, OTHER_USER, USER, eventually, is_alive

MEBIBYTE = 1 << 20

# One in its group, one in a session of its own, and one whose parent has gone and that is deaf.
LEAVE_PROCESSES = """
sleep 1000 & echo $! >>left
setsid sleep 1000 & echo $! >>left
(trap '' TERM HUP; setsid env -i /bin/sleep 1000 & echo $! >>left)
"""


@pytest.fixture(autouse=True)
def empty_folder(cluster):
    cluster.run("rm -rf ./*")


def lines_of(cluster, name, count=1):
    path = cluster.work / name
    eventually(lambda: path.exists() and path.read_text().count("\n") >= count, f"{name} is whole")
    return path.read_text().splitlines()


def left_alive(cluster):
    return [pid for pid in lines_of(cluster, "left", 3) if is_alive(int(pid))]


def batch_output(cluster, script, *options, **how):
    cluster.wait_done(cluster.submit("-o", "out", *options, "--wrap", script, **how))
    return (cluster.work / "out").read_text()


def proc_number(pid, file, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)[1])


@pytest.mark.root
def test_tasks_have_their_users_ids_and_none_of_roots(cluster):
    user = pwd.getpwnam(USER)
    show = "grep -E '^(Uid|Gid|Groups|CapEff|CapPrm):' /proc/self/status | xargs >/dev/stdout"
    groups = " ".join(map(str, sorted(os.getgrouplist(USER, user.pw_gid))))
    expected = (
        f"Uid:{f' {user.pw_uid}' * 4} Gid:{f' {user.pw_gid}' * 4} Groups: {groups} "
        f"CapPrm: {0:016} CapEff: {0:016}\n"
    )
    assert cluster.run("srun", "sh", "-c", show, user=USER).stdout == expected
    assert batch_output(cluster, show, user=USER) == expected


@pytest.mark.root
def test_files_are_opened_with_the_users_rights(cluster):
    private = cluster.write("private0", "root's\n", mode=0o600)
    job = cluster.submit("-o", private, "--wrap", "echo written", user=USER)
    cluster.wait_state(job, "FAILED")
    for options in (["-o", "private%n"], ["-l", "-n2", "-N1", "-o", "private%n"]):
        assert "Permission denied" in cluster.fails("srun", *options, "echo", "x", user=USER)
    assert "Permission denied" in cluster.fails("srun", "-i", "private%t", "cat", user=USER)
    assert private.read_text() == "root's\n"


@pytest.mark.root
def test_a_script_is_its_owners_alone_and_goes_with_the_job(cluster):
    job = cluster.submit("--wrap", "cat $0 >copy; echo $0 >path; sleep 1000", user=USER)
    [path] = lines_of(cluster, "path")
    assert "sleep 1000" in (cluster.work / "copy").read_text()
    assert "Permission denied" in cluster.fails("cat", path, user=OTHER_USER)
    assert "Permission denied" in cluster.fails("ls", Path(path).parent, user=USER)
    cluster.run("scancel", job)
    cluster.wait_done(job)
    eventually(lambda: sorted(os.listdir(Path(path).parent)) == ["ledger", "users"])


@pytest.mark.root
def test_an_ordinary_users_daemon_runs_only_their_jobs(make_cluster):
    cluster = make_cluster(owner=USER)
    assert cluster.out("srun", "id", "-un", user=USER) == USER
    assert "start it as root" in cluster.fails("srun", "true")


def test_limits_umask_and_folder_are_the_submitters(cluster):
    prepare = "ulimit -Sn 123; ulimit -Ss 4000; umask 027; mkdir -p sub; cd sub"
    show = "'ulimit -Sn; ulimit -Ss; umask; pwd'"
    expected = f"123\n4000\n0027\n{cluster.work}/sub"
    assert cluster.out(f"{prepare}; srun sh -c {show}") == expected
    assert cluster.out(f"{prepare}; sbatch -Q -W -o out --wrap {show}; cat out") == expected


def test_a_task_begins_with_default_signals_and_three_descriptors(cluster):
    masks = cluster.out("srun", "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status").split()
    assert masks == ["SigBlk:", "0" * 16, "SigIgn:", "0" * 16]
    listing = "ls /proc/$$/fd; true"
    for mpi, fds in {"none": ["0", "1", "2"], "pmi2": ["0", "1", "17", "2"]}.items():
        cluster.run("srun", f"--mpi={mpi}", "-N1", "-n2", "-o", "fds%t", "sh", "-c", listing)
        assert lines_of(cluster, "fds0") == lines_of(cluster, "fds1") == fds


def test_a_missing_folder_or_program_is_named(cluster):
    moved = cluster.run("srun", "-D", "/no/such/folder", "pwd")
    assert moved.stdout == "/tmp\n"
    assert "couldn't chdir to `/no/such/folder'" in moved.stderr
    cluster.write("plain", "#!/bin/sh\n", mode=0o644)
    cluster.write("orphan", "#!/no/such/shell\n")
    for program, status, words in [
        ("no-such-program", 2, "execve(): no-such-program: No such file or directory"),
        ("./plain", 13, "Permission denied"),
        ("./orphan", 2, "interpreter"),
    ]:
        result = cluster.run("srun", program, check=False)
        assert result.returncode == status
        assert words in result.stderr


def test_a_job_submitted_by_a_task_is_in_no_step(cluster):
    show = "echo ${SLURM_STEP_ID-none} ${SLURM_STEP_NODELIST-none} $SLURM_PROCID"
    cluster.run("srun", "sbatch", "-W", "-o", "out", "--wrap", show)
    assert lines_of(cluster, "out") == ["none none 0"]


def test_a_step_keeps_what_its_script_and_its_srun_chose(cluster):
    show = "printenv SLURM_JOB_NAME SLURM_NTASKS_PER_NODE SLURM_NTASKS"
    script = f"export SLURM_JOB_NAME=bash; srun -N1 -n1 --ntasks-per-node=1 {show}"
    assert batch_output(cluster, script, "-N2", "-n4") == "bash\n1\n1\n"


def test_an_empty_environment_still_has_a_home_and_a_path(cluster):
    me = pwd.getpwuid(os.geteuid())
    show = "echo $HOME $USER $(printenv PATH | grep -c /usr/bin)"
    expected = f"{me.pw_dir} {me.pw_name} 1\n"
    assert cluster.run("srun", "--export=NONE", "/bin/sh", "-c", show).stdout == expected
    assert batch_output(cluster, show, "--export=NONE") == expected


def test_the_sites_prolog_and_epilog_surround_the_users(cluster, make_cluster):
    hooks = {
        name: cluster.write(
            name, f"#!/bin/sh\necho {name} $SEEN >>order\necho export SEEN={name}\n"
        )
        for name in ("site-prolog", "prolog", "epilog", "site-epilog")
    }
    settings = f"TaskProlog={hooks['site-prolog']}\nTaskEpilog={hooks['site-epilog']}\n"
    other = make_cluster(settings + DEFAULT_CONF)
    options = [f"--task-prolog={hooks['prolog']}", f"--task-epilog={hooks['epilog']}"]
    other.run("srun", *options, "sh", "-c", "echo task $SEEN >>order")
    order = ["site-prolog", "prolog site-prolog", "task prolog", "epilog", "site-epilog"]
    assert lines_of(other, "order") == order
    assert "--task-prolog failed" in other.fails("srun", "--task-prolog=/bin/false", "true")


def test_a_prolog_that_cannot_be_run_is_named(cluster):
    said = cluster.fails("srun --task-prolog=/no/such/hook true")
    assert "--task-prolog failed: cannot run /no/such/hook: No such file or directory" in said


def test_tasks_that_share_a_labelled_file_empty_it_once(cluster):
    cluster.write("node0", "old\n")
    cluster.run("srun", "-N1", "-n4", "-l", "-o", "node%n", "seq", "30000")
    lines = lines_of(cluster, "node0")
    assert len(lines) == 4 * 30000
    for rank in range(4):
        own = [line for line in lines if line.startswith(f"{rank}: ")]
        assert own == [f"{rank}: {number}" for number in range(1, 30001)]


def test_no_process_outlives_its_step_or_job(cluster):
    cluster.run("srun", "sh", "-c", LEAVE_PROCESSES)
    assert not left_alive(cluster)
    (cluster.work / "left").unlink()
    batch_output(cluster, LEAVE_PROCESSES)
    assert not left_alive(cluster)


def test_a_process_that_keeps_forking_away_is_caught(cluster):
    hop = "import os, time\nend = time.time() + 30\nwhile time.time() < end and not os.fork(): pass"
    hop += "\nif time.time() >= end: open('escaped', 'w')\nos._exit(0)"
    cluster.run("srun", "/usr/bin/python3", "-c", hop)
    assert not (cluster.work / "escaped").exists()


def test_cancelling_warns_and_then_kills(cluster):
    script = f"trap 'echo warned' TERM\n{LEAVE_PROCESSES}\nwhile :; do sleep 0.05; done"
    job = cluster.submit("-w", "n2", "-o", "out", "--wrap", script)
    assert len(left_alive(cluster)) == 3
    cluster.run("scancel", job)
    cluster.wait_done(job)
    assert not left_alive(cluster)
    output = (cluster.work / "out").read_text()
    assert "warned" in output
    assert re.search(rf"\*\*\* JOB {job} ON n2 CANCELLED AT [-\d]+T[:\d]+ \*\*\*\n", output)


def test_a_killed_supervisor_takes_its_own_processes_and_no_others(cluster):
    neighbour = cluster.popen("srun", "-w", "n1", "cat", stdin=subprocess.PIPE)
    task = f"{LEAVE_PROCESSES}\necho $PPID $SLURM_JOB_ID; wait"
    srun = cluster.popen("srun", "-w", "n1", "sh", "-c", task)
    supervisor, job = srun.stdout.readline().split()
    print("before", file=neighbour.stdin, flush=True)
    assert neighbour.stdout.readline() == "before\n"

    os.kill(int(supervisor), signal.SIGKILL)
    assert "supervisor died" in srun.stderr.read()
    assert srun.wait() != 0
    cluster.wait_done(job)
    assert not left_alive(cluster)
    assert neighbour.communicate("after\n")[0] == "after\n"
    assert neighbour.returncode == 0


def unread_signals(pid):
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return set()
    masks = [int(mask, 16) for mask in re.findall(r"^(?:Sig|Shd)Pnd:\s+(\w+)", status, re.M)]
    return {number for number in signal.Signals for mask in masks if mask >> (number - 1) & 1}


@pytest.mark.parametrize(("second", "status"), [("SIGCHLD", 0), ("SIGTERM", 128 + signal.SIGTERM)])
def test_of_two_signals_in_one_read_only_sigterm_ends_a_step(cluster, second, status):
    srun = cluster.popen("srun", "sh", "-c", "echo $PPID; exec cat", stdin=subprocess.PIPE)
    supervisor = int(srun.stdout.readline())
    os.kill(supervisor, signal.SIGSTOP)
    eventually(lambda: "State:\tT" in Path(f"/proc/{supervisor}/status").read_text())
    # A thread's signals wait apart from its process's, so these are not merged. Nor are those of
    # two tasks, if the second ends in the middle of the read.
    assert ctypes.CDLL(None).tgkill(supervisor, supervisor, signal.SIGCHLD) == 0
    os.kill(supervisor, signal.Signals[second])
    os.kill(supervisor, signal.SIGCONT)
    # The end of its input would end the task too, and must not overtake the signals.
    eventually(lambda: not unread_signals(supervisor) & {signal.SIGCHLD, signal.SIGTERM})
    srun.communicate()
    assert srun.returncode == status


def wait_until_stalled(pid):
    """Returns how much the process had written when it stopped getting any further."""
    seen = []

    def stalled():
        seen.append(proc_number(pid, "io", "wchar"))
        return len(seen) > 20 and seen[-20] == seen[-1] > MEBIBYTE // 2

    eventually(stalled)
    return seen[-1]


def test_a_slow_reader_holds_the_task_back_and_fills_no_memory(cluster):
    size = 100 * MEBIBYTE
    task = f"echo $$ $PPID >pids; exec head -c {size} /dev/zero"
    srun = cluster.popen("srun", "sh", "-c", task, text=False)
    writer, supervisor = lines_of(cluster, "pids")[0].split()
    assert wait_until_stalled(writer) < 16 * MEBIBYTE
    assert proc_number(supervisor, "status", "VmHWM") < 48 * 1024
    assert sum(map(len, iter(lambda: srun.stdout.read(MEBIBYTE), b""))) == size
    assert srun.wait() == 0


def test_unread_input_is_held_back_and_blocks_no_signal(cluster):
    source = cluster.popen("cat", "/dev/zero")
    task = "trap 'exit 5' USR1; echo ready; while :; do sleep 0.05; done"
    srun = cluster.popen("srun", "sh", "-c", task, stdin=source.stdout)
    assert srun.stdout.readline() == "ready\n"
    assert wait_until_stalled(source.pid) < 4 * MEBIBYTE
    srun.send_signal(signal.SIGUSR1)
    assert srun.wait(60) == 5


def test_an_attached_reader_that_stalls_loses_output_and_slows_nothing(cluster):
    size = 40 * MEBIBYTE
    task = f"echo $SLURM_JOB_ID; read go; head -c {size} /dev/zero"
    srun = cluster.popen("srun", "sh", "-c", task, stdin=subprocess.PIPE)
    job = srun.stdout.readline()
    sattach = cluster.popen("sattach", f"{job.strip()}.0")
    assert sattach.stdout.readline() == job
    assert len(srun.communicate("go\n")[0]) == size
    output, errors = sattach.communicate()
    skipped = sum(map(int, re.findall(r"skipped (\d+) bytes", errors)))
    assert skipped > 0
    assert len(output) + skipped == size


def test_a_copy_that_is_cut_short_leaves_nothing(cluster):
    cluster.run("truncate", "-s", "10G", "source")
    old = cluster.write("target", "old\n")
    job = cluster.submit("-o", "/dev/null", "--wrap", "sbcast --force source $PWD/target")
    eventually(lambda: list(cluster.work.glob(".sbcast.*")), "the copy has begun")
    cluster.run("scancel", job)
    cluster.wait_done(job)
    assert sorted(os.listdir(cluster.work)) == ["source", "target"]
    assert old.read_text() == "old\n"
