"""A supervisor that has finished a step takes the same user's next, and carries nothing over."""

import os
import signal
from pathlib import Path

import pytest
from harness import USER, eventually, is_alive

SURROUNDINGS = (
    "echo ${MARK-unset}; ls /proc/self/fd; umask; grep -E '^Sig(Blk|Ign)' /proc/self/status"
)


@pytest.fixture
def cluster(make_cluster):
    """A new one, since spares end with their nursery, after a minute."""
    return make_cluster()


def supervise(cluster, script, *, batch=False, **options):
    """Runs it on n1, and returns its supervisor, once that is spare, and what it printed."""
    script = f"echo $PPID; {script}"
    if batch:
        job = cluster.submit("-W", "-w", "n1", "--wrap", script, **options)
        printed = (cluster.work / f"slurm-{job}.out").read_text().strip()
    else:
        printed = cluster.out("srun", "-w", "n1", "sh", "-c", script, **options)
    pid, _, rest = printed.partition("\n")
    eventually(lambda: is_spare(pid), f"supervisor {pid} waits for another step")
    return int(pid), rest


def is_spare(pid):
    """It sleeps only once it has offered itself."""
    try:
        _, name, state, *_ = Path(f"/proc/{pid}/stat").read_text().split()
    except OSError:
        return False
    return (name, state) == ("(sluice-spare)", "S")


def holdings(pid):
    """Its descriptors, and what it has mapped of the daemon's."""
    maps = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return sorted(os.listdir(f"/proc/{pid}/fd")), [line for line in maps if "memfd" in line]


@pytest.mark.parametrize("batch", [False, True], ids=["step", "script"])
def test_a_later_step_finds_all_as_the_first_did(cluster, batch):
    first, surroundings = supervise(cluster, SURROUNDINGS, batch=batch)
    assert holdings(first) == (["2", "4"], [])
    assert supervise(cluster, "sleep 1000 & echo $MARK", env={"MARK": "1"}) == (first, "1")
    assert supervise(cluster, SURROUNDINGS, batch=batch) == (first, surroundings)
    assert holdings(first) == (["2", "4"], [])


@pytest.mark.parametrize(
    ("change", "look"),
    [
        ("renice -n 19 $PPID", "nice"),
        ("chrt --idle -p 0 $PPID", "chrt -p $$ | cut -d: -f2"),
        ("ionice -c idle -p $PPID", "ionice"),
        ("taskset -cp $(cut -d' ' -f39 /proc/self/stat) $PPID", "nproc"),
        ("prlimit --nofile=99:99 -p $PPID", "ulimit -Hn"),
        ("choom -n 1000 -p $PPID", "cat /proc/self/oom_score_adj"),
        # Tasks share their supervisor's session, and so its autogroup, if the kernel has those.
        ("echo 19 >/proc/self/autogroup", "cut -d' ' -f2- /proc/self/autogroup || true"),
    ],
    ids=["nice", "policy", "io", "affinity", "limit", "oom", "autogroup"],
)
def test_what_a_step_does_to_its_supervisor_is_not_handed_down(cluster, change, look):
    first, before = supervise(cluster, look)
    assert cluster.out("srun", "-w", "n1", "sh", "-c", f"({change}) >&2; echo $PPID") == str(first)
    eventually(lambda: not is_alive(first) or is_spare(first))
    assert supervise(cluster, look)[1] == before


def test_one_task_s_failure_is_not_the_next_one_s(cluster):
    first, _ = supervise(cluster, "true")
    assert "No such file" in cluster.fails("srun -w n1 -o /no/such/file true")
    eventually(lambda: is_spare(first))
    assert supervise(cluster, "true")[0] == first
    assert cluster.run("srun -w n1 true").stderr == ""


def test_a_step_is_not_charged_for_the_one_before(cluster):
    def peak_megabytes(job):
        shown = cluster.out("sacct", "-nP", "--units=M", "-j", f"{job}.0", "-o", "maxrss")
        return float(shown.rstrip("M"))

    hog = "dd if=/dev/zero of=/dev/null bs=200M count=1 status=none"
    first, large = supervise(cluster, f"{hog}; echo $SLURM_JOB_ID")
    second, small = supervise(cluster, "echo $SLURM_JOB_ID")
    assert second == first
    assert peak_megabytes(small) < 200 <= peak_megabytes(large)


@pytest.mark.root
def test_each_user_has_spares_of_their_own(cluster):
    ours, _ = supervise(cluster, "true")
    theirs, name = supervise(cluster, "id -un", user=USER)
    assert theirs != ours and name == USER
    assert supervise(cluster, "true")[0] == ours


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_the_death_of_a_spare_costs_no_job(cluster, number):
    spare, _ = supervise(cluster, "true")
    os.kill(spare, number)
    eventually(lambda: not is_alive(spare))
    assert supervise(cluster, "echo ran")[1] == "ran"


def test_spares_end_with_their_daemon(cluster):
    spare, _ = supervise(cluster, "true")
    cluster.kill("n1")
    eventually(lambda: not is_alive(spare))
