"""Dependencies, requeues, licenses and mail, with real scripts, a real store and a real MailProg."""

import json
import re
import signal
from pathlib import Path

import pytest
from harness import DEFAULT_CONF, eventually

CONF = DEFAULT_CONF + "\nLicenses=matlab:2,abaqus\nRequeueExit=7\nRequeueExitHold=8\n"


def test_a_job_requeues_itself_from_a_step(cluster):
    script = cluster.write(
        "again.sh",
        "#!/bin/sh\necho run ${SLURM_RESTART_COUNT-0} $TOKEN\n"
        '[ "$SLURM_RESTART_COUNT" ] || srun sh -c "scontrol requeue $SLURM_JOB_ID; sleep 60"\n',
    )
    job = cluster.submit("--open-mode=append", "-o", "again.out", script, env={"TOKEN": "kept"})
    cluster.wait_state(job, "COMPLETED")
    cluster.kill("controller")
    cluster.revive()
    cluster.run("scontrol", "requeue", job)
    states = f"sacct -nPXD -j {job} -o State"
    eventually(lambda: cluster.out(states).split() == ["REQUEUED", "COMPLETED", "COMPLETED"])
    output = (cluster.work / "again.out").read_text()
    assert "DUE TO JOB REQUEUE" in output
    assert [line for line in output.splitlines() if line.startswith("run")] == [
        f"run {count} kept" for count in range(3)
    ]


def catches_sigterm(pid):
    caught = re.search(r"^SigCgt:\s+(\w+)", Path(f"/proc/{pid}/status").read_text(), re.M)
    return int(caught[1], 16) >> (signal.SIGTERM - 1) & 1


@pytest.mark.parametrize(
    ("command", "is_answered"),
    [("scontrol requeue", True), ("scancel", True), ("scancel", False)],
)
def test_in_a_job_sigterm_waits_a_while_for_the_reply_to_a_change(cluster, command, is_answered):
    job = cluster.submit("--wrap", "sleep 600")
    cluster.wait_state(job, "RUNNING")
    cluster.kill("controller", signal.SIGSTOP)
    try:
        asking = cluster.popen(*command.split(), job, env={"SLURM_JOB_ID": job})
        eventually(lambda: catches_sigterm(asking.pid))
        asking.terminate()
        if not is_answered:
            asking.wait()
    finally:
        cluster.kill("controller", signal.SIGCONT)
    assert asking.wait() == (0 if is_answered else -signal.SIGTERM)


def test_exit_codes_requeue_and_hold(cluster):
    job = cluster.submit("--wrap", "case $SLURM_RESTART_COUNT in '') exit 7;; 1) exit 8;; esac")
    cluster.wait_state(job, "SPECIAL_EXIT")
    assert cluster.out("squeue -h -t SE -o '%i %t %R'") == f"{job} SE (JobHeldUser)"
    cluster.run("scontrol", "release", job)
    cluster.wait_state(job, "COMPLETED")
    assert "Restarts=2" in cluster.out("scontrol", "show", "job", job)


def test_licenses_are_listed(cluster):
    job = cluster.submit("-L", "matlab:2", "--wrap", "sleep 60")
    other = cluster.submit("-L", "abaqus,matlab", "--wrap", "true")
    cluster.wait_state(job, "RUNNING")
    assert cluster.out("squeue -h -L abaqus -o '%i %W %r'") == f"{other} abaqus,matlab Licenses"
    assert cluster.out("scontrol -o show lic matlab") == (
        "LicenseName=matlab Total=2 Used=2 Free=0 Reserved=0 Remote=no"
    )
    listed = json.loads(cluster.out("scontrol show lic --json"))["licenses"]
    assert [(one["LicenseName"], one["Free"]) for one in listed] == [("matlab", 0), ("abaqus", 1)]
    cluster.run("scontrol", "update", f"JobId={other}", "Licenses=abaqus")
    cluster.wait_state(other, "COMPLETED")


def test_a_wait_outlasts_its_target_and_the_controller(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "\nMinJobAge=1\n")
    failing = cluster.submit("-H", "--wrap", "false")
    slow = cluster.submit("--wrap", "until [ -e go ]; do sleep 0.05; done")
    wanted = f"afternotok:{failing},afterok:{slow}"
    job = cluster.submit("-d", wanted, "-o", "out", "--wrap", "printenv SLURM_JOB_DEPENDENCY")
    cluster.run("scontrol", "release", failing)
    eventually(lambda: failing not in cluster.out("squeue -h -t all -o %i").split())
    cluster.kill("controller")
    cluster.revive()
    assert cluster.out(f"squeue -h -j {job} -o %E") == f"afterok:{slow}(unfulfilled)"
    cluster.write("go", "")
    cluster.run("srun", "-d", f"afterany:{job}", "true")
    assert (cluster.work / "out").read_text() == wanted + "\n"


def test_a_new_dependency_on_a_forgotten_job_follows_its_history(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "\nMinJobAge=1\nRequeueExit=7\n")
    good = cluster.submit("--wrap", '[ "$SLURM_RESTART_COUNT" ] || exit 7')
    array = cluster.submit("-a", "1-3", "--wrap", "[ $SLURM_ARRAY_TASK_ID != 2 ]")
    cancelled = cluster.submit("-H", "-a", "1-9", "--wrap", "true")
    cluster.run("scancel", cancelled)
    eventually(lambda: not cluster.out("squeue -h -t all"))
    met = f"afterok:{good}:{array}_1:{array}_3,afternotok:{array}:{array}_2:{cancelled}_5"
    cluster.run("srun", "-d", met, "true")
    for never in (f"afternotok:{good}", f"afterok:{array}", f"afterok:{cancelled}_5"):
        job = cluster.submit("-d", never, "--wrap", "true")
        assert cluster.out(f"squeue -h -j {job} -o '%r %E'") == (
            f"DependencyNeverSatisfied {never}(failed)"
        )
    assert "check its id" in cluster.fails(f"sbatch -d afterok:{array}_4 --wrap true")
    cluster.run(f"scontrol update JobId={job} Dependency=afterok:{good}")
    cluster.wait_done(job)


def test_mail_goes_to_the_program_as_plain_arguments(make_cluster):
    cluster = make_cluster(None)
    program = cluster.write(
        "mail.sh",
        '#!/bin/sh\nprintf "%s|" "$@" "$SLURM_JOB_STATE" "$SLURM_JOB_EXIT_CODE_MAX" "$SECRET" '
        f'>"{cluster.work}/mail.$SLURM_JOB_MAIL_TYPE"\n',
    )
    cluster.up(DEFAULT_CONF + f"\nMailProg={program}\nMailDomain=example.org\n")
    options = ["--mail-type=BEGIN", "--mail-type=FAIL", "--mail-user=ann", "-J", "$(id) 'x"]
    job = cluster.submit(*options, "--wrap", "exit 3", env={"SECRET": "of the job"})
    mails = [cluster.work / f"mail.{occasion}" for occasion in ("Began", "Failed")]
    eventually(lambda: all(mail.exists() and mail.read_text() for mail in mails))
    option, subject, *rest = mails[1].read_text().split("|")
    assert option == "-s"
    assert subject.startswith(f"Slurm Job_id={job} Name=$(id) 'x Failed, Run time 00:00:")
    assert rest == ["ann@example.org", "FAILED", "3", "", ""]
    assert "MailUser=ann@example.org MailType=BEGIN,FAIL" in cluster.out(f"scontrol show job {job}")
