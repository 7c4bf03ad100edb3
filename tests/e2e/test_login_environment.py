"""When a job gets the variables of its owner's login, from start-up files of the test's own."""

import contextlib
import fcntl
import os
import shutil
import signal

import pytest
from conftest import CLUSTERS
from directory import DirectoryCluster
from harness import eventually, is_alive

pytestmark = pytest.mark.root

CONF = """\
GroupUpdateTime=1
NodeName=n1 CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

ADA = 70001
PROFILE = """\
echo GREETING=hello; echo complaint >&2
export BOTH=login OWN="$(id -u)
$PWD" PATH="$HOME/bin:$PATH" SLURM_JOB_ID=0
"""
SHOW = 'echo "${SITE-} ${BOTH-} ${SENT-}"'


@pytest.fixture
def site(request):
    with contextlib.closing(DirectoryCluster({"profile": "export SITE=site\n"})) as cluster:
        request.node.stash[CLUSTERS].append(cluster)
        cluster.env.update(BOTH="sent", SENT="sent")
        yield cluster


def start(site, profile=PROFILE, shell="/bin/sh"):
    """Returns Ada's home."""
    home = site.root / "home"
    home.mkdir()
    os.chown(home, ADA, ADA)
    (home / ".profile").write_text(profile)
    site.host.serve({"ada": ADA}, {}, home, shell)
    site.up(CONF)
    return home


def output(site, script, *options, **more):
    site.run("sbatch", "-W", "-o", "out", *options, "--wrap", script, uid=ADA, **more)
    return (site.work / "out").read_text()


def test_a_login_lies_under_what_is_exported(site):
    start(site)
    site.write("variables", "SENT=file\0")
    expected = {
        "": " sent sent\n",
        "--export=ALL,SENT=1": " sent 1\n",
        "--export=NIL": "  \n",
        "--get-user-env": "site sent sent\n",
        "--get-user-env=30L": "site sent sent\n",
        "--export=NONE": "site login \n",
        "--export=NONE --get-user-env": "site login \n",
        "--export=SENT": "site login sent\n",
        "--export=BOTH=": "site  \n",
        "--export-file=variables --get-user-env": "site login file\n",
    }
    assert {options: output(site, SHOW, *options.split()) for options in expected} == expected
    assert output(site, SHOW, env={"SBATCH_GET_USER_ENV": "1"}) == "site sent sent\n"


@pytest.mark.parametrize("shell", ["/bin/sh", "/bin/bash"])
def test_the_owner_logs_in_at_home_and_the_job_keeps_its_own_place(site, shell):
    home = start(site, shell=shell)
    script = "printenv OWN HOME SHELL PWD SLURM_JOB_ID GREETING; srun printenv SLURM_STEP_ID"
    lines = output(site, f'{script}; echo "${{PATH#*:}}"', "--export=NONE").splitlines()
    path = f"{home}/bin:/usr/local/bin:/usr/bin:/bin"
    assert lines == [str(ADA), str(home), str(home), shell, str(site.work), "1", "0", path]


def test_salloc_logs_in_as_a_batch_job_does(site):
    home = start(site)
    shown = site.out("salloc --get-user-env printenv OWN SITE BOTH", uid=ADA)
    assert shown.splitlines() == [str(ADA), str(home), "site", "sent"]


def test_a_login_that_hangs_is_ended_and_the_job_goes_on(site):
    home = start(site, "sleep 600 & echo $! >sleeper; wait")
    assert output(site, SHOW, "--get-user-env=2").splitlines() == [
        "slurmstepd: error: going on without the login environment: /bin/sh took more than 2 s",
        " sent sent",
    ]
    eventually(lambda: not is_alive(int((home / "sleeper").read_text())))


def test_the_limit_holds_for_a_shell_that_cannot_be_loaded(site):
    shell = shutil.copy("/bin/sh", site.root)
    start(site, shell=shell)
    with open(shell, "rb") as leased:  # opening it now waits, as on a server that is away
        fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end this process
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        assert f"{shell} took more than 2 s" in output(site, SHOW, "--get-user-env=2")


def test_what_a_login_leaves_running_does_not_hold_up_the_job(site):
    start(site, "sleep 600 &")
    assert output(site, SHOW, "--export=NONE") == "site  \n"


def test_a_login_that_never_lists_its_variables_is_reported(site):
    start(site, "echo welcome; exec /bin/bash")
    assert output(site, SHOW, "--get-user-env").splitlines() == [
        "slurmstepd: error: going on without the login environment: "
        "the start-up files of the shell did not let it list its variables",
        " sent sent",
    ]
    salloc = site.run("salloc --get-user-env printenv SENT", uid=ADA)
    assert salloc.stdout == "sent\n"
    assert "did not let it list its variables" in salloc.stderr


def test_an_account_that_cannot_log_in_still_runs_jobs(site):
    start(site, shell="/usr/sbin/nologin")
    assert output(site, SHOW, "--export=NONE") == "  \n"
