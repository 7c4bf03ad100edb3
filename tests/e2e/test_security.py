"""The kinds of fault that schedulers have had. test_rights.py has permissions, and test_identity.py
keys and credentials."""

import os
import re
import signal
import sys
from pathlib import Path

import bus
import pytest
from bus import Dealer, batch_job
from harness import DEFAULT_CONF, OTHER_USER, SLUICE, USER, eventually

SECRET = "hunter2-of-the-owner"

LISTINGS = """
    squeue -t all -o %all; squeue -s -o %all; squeue -t all --json; squeue -t all --yaml
    scontrol -d show job; scontrol show step; scontrol show node; sinfo -R; sinfo -o %all
    sacct -a -P -o ALL; sacct -a --json; sprio -l; sshare -a -l; sdiag
    sacctmgr -P show associations; sacctmgr -P show wckeys
"""


def all_listings(cluster, **options):
    return cluster.run(f"exec 2>&1; {LISTINGS} true", text=False, **options).stdout


def readable_files(cluster, user):
    """All that the user can find and read in the cluster's folder."""
    command = f"find {cluster.dir} -type f -readable -exec cat {{}} + 2>/dev/null; true"
    return cluster.run(command, user=user, text=False).stdout


def test_no_text_of_a_job_reaches_a_terminal_or_a_log_raw(cluster):
    trap = b"trap\x1b]0;x\x07\r\x9b2J\xc2\x9b"
    texts = [
        "name",
        "wckey",
        "comment",
        "extra",
        "submit_dir",
        "submit_host",
        "submit_line",
        "input",
    ]
    spec = {**dict.fromkeys(texts, trap), "work_dir": b"/" + trap, "error": trap, "output": trap}
    with Dealer(cluster.door()) as dealer:
        failing = dealer.ask("job_submit", batch_job(cluster, "true", **spec))["job_id"]
        dealer.ask("job_submit", batch_job(cluster, "true", hold="user", **spec))
        step = {"name": trap, "submit_line": trap}
        allocation = {**spec, "kind": "detached", "command": trap}
        dealer.send("job_submit", {"spec": allocation, "step": step})
        dealer.socket.recv_multipart()
        dealer.ask("node_update", {"nodes": "n4", "comment": trap, "extra": trap})
    cluster.wait_state(failing, "FAILED")
    logs = b"".join(log.read_bytes() for log in cluster.dir.glob("log/*"))
    for shown in (all_listings(cluster), logs):
        assert b"trap" in shown
        assert not re.search(rb"[\x00-\x08\x0b-\x1f\x7f\x9b]", shown)


def test_sql_in_a_text_stays_text(cluster):
    text = "x'); DROP TABLE jobs; --\" OR 1=1"
    job = cluster.submit("-H", "-J", text, "--comment", text, "--wrap", "true")
    assert cluster.out("sacct", "-nPXj", job, "--name", text, "-o", "Comment") == text
    for option in ("--name", "--account", "--wckeys", "--qos", "--partition"):
        assert cluster.run("sacct", "-nPXj", job, option, "' OR ''='", check=False).stdout == ""
    assert cluster.out("sacct", "-nPXj", job, "-o", "JobName") == text


@pytest.mark.root
def test_scripts_environments_and_keys_are_seen_by_nobody_else(cluster):
    script = cluster.write("secret.sh", f"#!/bin/sh\n# {SECRET}\nsrun sleep 1000\n")
    job = cluster.submit(script, env={"TOKEN": SECRET}, user=USER)
    script.unlink()
    eventually(lambda: f"{job}.0" in cluster.out("squeue -s"))
    assert "denied" in cluster.fails("scontrol", "write", "batch_script", job, "-", user=OTHER_USER)
    assert SECRET in cluster.out("sacct", "-B", "-j", job, user=USER)
    assert SECRET not in cluster.run("sacct", "-B", "-j", job, user=OTHER_USER, check=False).stdout

    with Dealer(cluster.door()) as dealer:
        dealer.send("event_replay")
        events = dealer.socket.recv_multipart()[1]
    processes = "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null; true"
    seen = [
        all_listings(cluster, user=OTHER_USER),
        readable_files(cluster, OTHER_USER),
        cluster.run(processes, user=OTHER_USER, text=False).stdout,
        b"".join(log.read_bytes() for log in cluster.dir.glob("log/*")),
        events,
    ]
    keys = [bus.read_passport(path)["secret_key"] for path in cluster.dir.glob("keys/*.passport")]
    secrets = [SECRET.encode(), *keys, *(key.hex().encode() for key in keys)]
    assert all(seen)
    assert not [secret for secret in secrets for text in seen if secret in text]


@pytest.mark.root
def test_a_users_link_leads_nowhere_that_the_user_cannot_go(cluster):
    vault = cluster.root / "vault"
    vault.mkdir(mode=0o700)
    (vault / "file").write_text(SECRET)
    (vault / "program").write_text(f"#!/bin/sh\necho {SECRET}\n")
    (vault / "program").chmod(0o755)
    cluster.run(f"mkdir links; ln -s {vault} {vault}/* {vault}/new links", user=USER)
    said = cluster.out(
        """exec 2>&1; cd links
        for option in '-o file' '-e new' '-i file' '-D vault'; do
            sbatch -W $option --wrap 'cat; cat file'
        done
        for option in '-o file%n' '-e vault/%t' '--task-prolog=program' '--task-epilog=program'; do
            srun $option true
        done
        TMPDIR=$PWD/vault/tmp srun ./program
        salloc sh -c 'sbcast -f /etc/hostname $PWD/vault/file; sbcast /etc/hostname $PWD/vault/b'
        cat slurm-*.out; true""",
        user=USER,
    )
    assert "Permission denied" in said
    assert SECRET not in said
    assert sorted(os.listdir(vault)) == ["file", "program"]
    assert (vault / "file").read_text() == SECRET


def test_a_users_environment_reaches_no_privileged_program(make_cluster):
    cluster = make_cluster(None)
    dump = cluster.write("dump", f"#!/bin/sh\nenv >>{cluster.work}/seen\n")
    keys = ["Prolog", "Epilog", "PrologSlurmctld", "EpilogSlurmctld", "MailProg"]
    cluster.up(DEFAULT_CONF + "".join(f"{key}={dump}\n" for key in keys))
    names = ["BASH_ENV", "ENV", "LD_LIBRARY_PATH", "SLURM_JOB_USER", "SPANK_X", "PMIX_MCA_x"]
    export = ",".join(f"{name}=/planted" for name in names)
    script = "echo $PPID >supervisor; until [ -e go ]; do sleep 0.05; done"
    job = cluster.submit(f"--export=ALL,{export}", "--mail-type=BEGIN", "--wrap", script)
    pid = eventually(lambda: cluster.out("cat supervisor 2>/dev/null; true"))
    assert b"planted" not in Path(f"/proc/{pid}/environ").read_bytes()
    cluster.write("go", "")
    cluster.wait_done(job)
    seen = cluster.work / "seen"
    eventually(lambda: seen.read_text().count("SLURM_JOB_ID=") == len(keys))
    assert "planted" not in seen.read_text()


@pytest.mark.root
@pytest.mark.parametrize("capability", ["setuid", "setgid"])
def test_nothing_runs_if_the_change_of_user_fails(cluster, capability):
    cluster.kill("n1")
    cluster.run("setpriv", f"--bounding-set=-{capability}", SLUICE, "up", "--dir", cluster.dir)
    try:
        said = cluster.fails("srun -w n1 --task-epilog=/bin/true touch ran", user=USER)
        assert "cannot start a process as uid" in said
        job = cluster.submit("-w", "n1", "-o", "ran", "--wrap", "touch ran", user=USER)
        cluster.wait_state(job, "FAILED")
        assert not (cluster.work / "ran").exists()
    finally:
        cluster.kill("n1")


def test_a_lock_on_its_pid_file_does_not_keep_a_daemon_down(cluster):
    cluster.kill("controller")
    lock = "import fcntl, sys; f = open(sys.argv[1]); fcntl.lockf(f, fcntl.LOCK_SH); print(flush=1)"
    holder = cluster.popen(
        sys.executable,
        *("-c", f"{lock}; input()", cluster.dir / "run/controller.pid"),
        stdin=-1,
    )
    holder.stdout.readline()
    cluster.revive()
    assert "is UP" in cluster.out("scontrol ping")
    holder.communicate("\n")


def test_srun_cannot_wake_a_suspended_job(cluster):
    srun = cluster.popen("srun", "sh", "-c", "echo $SLURM_JOB_ID $$; exec sleep 1000")
    job, pid = srun.stdout.readline().split()
    status = Path(f"/proc/{pid}/status")
    cluster.run("scontrol", "suspend", job)
    eventually(lambda: "stopped" in status.read_text())
    with Dealer(cluster.door()) as dealer:
        step = {"id": int(job), "has_step": True}
        grant = dealer.ask("step_join", {"job": step, "purpose": "attach"})["grant"]
        dealer.ask("tree_open", {"grant": grant})
        wake = {"kind": "signal", "sequence": 1, "signal": signal.SIGCONT.value}
        channel = bus.decode("credential", grant["credential"])["serial"]
        dealer.send("tree_down", {"channel": channel, "control": bus.encode("step_control", wake)})
        next(report for report in dealer.reports() if report.get("controls_done"))
    assert "stopped" in status.read_text()


@pytest.mark.root
def test_root_is_warned_of_a_cluster_beneath_a_users_folder(make_cluster):
    cluster = make_cluster(None)
    os.chown(cluster.root, 54321, 0)
    assert f"whoever can write to {cluster.root}" in cluster.up().stderr
