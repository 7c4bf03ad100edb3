"""pam_sluice in a real sshd, which is unpacked into a cache and not installed."""

import contextlib
import functools
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import CLUSTERS
from directory import DirectoryCluster
from guest import CACHE, output_of
from harness import BUILD, eventually, is_alive

MODULE = BUILD / "lib/security/pam_sluice.so"
SSHD_ROOT = CACHE.with_name("sshd")

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not MODULE.exists(), reason="pam_sluice needs libpam0g-dev to be built"),
]

CONF = """\
KillWait=1
ProctrackType=proctrack/cgroup
NodeName=n1 NodeAddr=10.0.0.1 CPUs=4 RealMemory=1000
NodeName=n2 NodeAddr=127.0.0.1 CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

OLD_CONF = """\
ClusterName=lab
ControlMachine=head1
AuthType=auth/munge
PluginDir=/usr/lib/slurm
StateSaveLocation=/var/spool/slurm/ctld
FirstJobId=4711
NodeName=n[1-2] CPUs=2
FastSchedule=2
PartitionName=lab Nodes=n[1-2]
"""

ADA, BEN = 70001, 70002
USERS = {"ada": ADA, "ben": BEN, "admin": 70003, "sshd": 70004}

SSHD_CONFIG = """\
ListenAddress {address}:{port}
HostKey {root}/key
AuthorizedKeysFile {root}/key.pub
PidFile none
StrictModes no
UsePAM yes
"""


def unpack_sshd():
    if not SSHD_ROOT.exists():
        SSHD_ROOT.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=SSHD_ROOT.parent) as folder:
            if subprocess.run(["apt-get", "download", "openssh-server"], cwd=folder).returncode:
                output_of("apt-get", "update")
                output_of("apt-get", "download", "openssh-server", cwd=folder)
            output_of("dpkg-deb", "--extract", *Path(folder).glob("*.deb"), "root", cwd=folder)
            Path(folder, "root").rename(SSHD_ROOT)
    return SSHD_ROOT / "usr/sbin/sshd"


def pam_stack(arguments=""):
    line = f"required {MODULE} {arguments}"
    return f"auth required pam_permit.so\naccount {line}\nsession {line}\n"


def start_sshd(site, port, popen, address="127.0.0.1"):
    output_of("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", site.root / "key")
    text = SSHD_CONFIG.format(address=address, port=port, root=site.root)
    config = site.write("sshd_config", text, 0o644)
    log = site.root / "sshd.log"
    popen(unpack_sshd(), "-D", "-f", config, "-E", log)
    eventually(lambda: log.exists() and "listening" in log.read_text())


def ssh(site, port, user, command, address="127.0.0.1"):
    options = ["StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "BatchMode=yes"]
    options += ["KexAlgorithms=curve25519-sha256", "LogLevel=INFO"]
    words = [f"-o{option}" for option in options] + ["-F", "none", "-i", site.root / "key"]
    return ["ssh", *words, "-p", str(port), f"{user}@{address}", command]


class SshdCluster(DirectoryCluster):
    """sshd stands for that of node n1."""

    def start_sshd(self):
        stack = pam_stack(f"allow_groups=wheel,admins door={self.door('n1')}")
        node = self.add_host({"pam.d/sshd": stack})
        node.serve(USERS, {"admins": (80000, ["admin"])})
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        start_sshd(self, self.port, functools.partial(self.popen, host=node))

    def ssh(self, user, command):
        return ssh(self, self.port, user, command)

    def allocate(self, uid, nodes):
        said = self.run("salloc", "--no-shell", "-w", nodes, uid=uid).stderr
        return said.split("Granted job allocation ")[1].split()[0]


@pytest.fixture
def make_sshd(request):
    with contextlib.ExitStack() as stack:

        def make(conf=CONF, files=None):
            site = stack.enter_context(contextlib.closing(SshdCluster()))
            request.node.stash[CLUSTERS].append(site)
            site.host.serve(USERS, {})
            site.up(conf, files)
            site.start_sshd()
            return site

        yield make


def test_only_those_with_a_job_on_the_node_get_in(make_sshd):
    site = make_sshd()
    site.allocate(BEN, "n2")
    site.submit("--hold", "-w", "n1", "--wrap", "true", uid=BEN)
    job = site.allocate(ADA, "n1")
    assert "you have no running job on node n1" in site.fails(*site.ssh("ben", "true"))
    assert site.out(*site.ssh("ada", "echo $USER $SLURM_JOB_ID")) == f"ada {job}"
    assert site.run(*site.ssh("ada", "exit 7"), check=False).returncode == 7
    site.run("scancel", job)
    assert "no running job" in site.fails(*site.ssh("ada", "true"))

    site.kill("n1")
    for user in ("root", "admin"):
        assert site.out(*site.ssh(user, "echo $USER $SLURM_JOB_ID")) == user
    site.revive()


def test_a_session_joins_the_job_that_it_comes_from_or_else_the_newest(make_sshd):
    site = make_sshd()
    site.allocate(ADA, "n1")
    newest = site.allocate(ADA, "n1")
    assert site.out(*site.ssh("ada", "echo $SLURM_JOB_ID")) == newest
    wide = site.allocate(ADA, "n[1-2]")
    site.allocate(ADA, "n1")
    assert site.out(*site.ssh("ada", "echo $SLURM_JOB_ID")) == wide


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def test_all_that_a_session_starts_ends_with_the_job(make_sshd):
    site = make_sshd()
    job = site.allocate(ADA, "n1")
    stubborn = "trap '' TERM HUP; setsid env -i sleep 600 >/dev/null 2>&1 & echo $!"
    left_behind = int(site.out(*site.ssh("ada", stubborn)))
    session = site.popen(*site.ssh("ada", "echo $$; exec sleep 600"))
    shell = int(session.stdout.readline())
    site.kill("n1")
    site.revive()
    assert site.out(f"srun --jobid {job} printenv SLURM_STEP_ID", uid=ADA) == "0"

    site.run("scontrol", "suspend", job)
    eventually(lambda: state_of(shell) == state_of(left_behind) == "T")
    site.run("scontrol", "resume", job)
    eventually(lambda: state_of(shell) == state_of(left_behind) == "S")

    site.run("scancel", job)
    site.wait_done(job)
    assert not is_alive(shell)
    assert not is_alive(left_behind)
    assert session.wait() != 0


def test_a_first_login_waits_for_the_prolog(make_sshd, tmp_path):
    prolog = tmp_path / "prolog"
    prolog.write_text("#!/bin/sh\nsleep 0.3; touch /run/directory/prolog.$SLURMD_NODENAME\n")
    prolog.chmod(0o755)
    site = make_sshd(f"{CONF}Prolog={prolog}\n")
    site.allocate(ADA, "n1")
    site.run(*site.ssh("ada", "true"))
    assert (site.host.directory / "prolog.n1").exists()


def test_a_session_is_in_the_jobs_cgroup(make_sshd):
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    mount = next((words[1] for words in mounts if words[2] == "cgroup2"), None)
    if not mount or not os.access(mount, os.W_OK):
        pytest.skip("needs cgroup v2")
    site = make_sshd(files={"cgroup.conf": f"CgroupMountpoint={mount}\n"})
    job = site.allocate(ADA, "n1")
    show = "grep ^0:: /proc/self/cgroup"
    step = site.out(f"srun --jobid {job} {show}", uid=ADA)
    if "/run_" not in step:
        pytest.skip("needs a delegated cgroup")
    assert site.out(*site.ssh("ada", show)).startswith(step.partition("/step_")[0] + "/step_")


def test_only_root_on_a_node_may_have_a_session_adopted(make_sshd):
    site = make_sshd()
    site.allocate(ADA, "n1")
    for uid, door in ((ADA, "n1"), (0, "broker")):
        program = BUILD / "libexec/sluice/sluice-session"
        said = site.run(program, ADA, "", site.door(door), 1, uid=uid, check=False).stdout
        assert "only root on a compute node" in said


def test_a_site_that_came_from_slurm_needs_only_the_two_lines(make_site):
    def prepare(host):
        lines = [f"{name}:*:{uid}:100::/tmp:/bin/sh\n" for name, uid in USERS.items()]
        host.write("/etc/passwd", "".join(lines), append=True)
        host.run("mkdir -p /etc/slurm /run/sshd")
        host.write("/etc/slurm/slurm.conf", OLD_CONF)
        host.write("/etc/pam.d/sshd", pam_stack())

    site = make_site()
    site.prepare = prepare
    site.build(nodes=2)
    head, node = site.head, site["n1"]
    start_sshd(site, 22, node.popen, "0.0.0.0")
    assert "no running job" in node.fails(*ssh(site, 22, "ada", "true"))
    job = head.submit("-p", "lab", "-N2", "--wrap", "sleep 600", user="ada")
    head.wait_state(job, "RUNNING")
    assert node.out(*ssh(site, 22, "ada", "echo $SLURM_JOB_ID")) == job == "4711"

    # No line gives n2's address, which is all that sshd knows of it.
    newer = head.submit("-p", "lab", "-w", "n1", "--wrap", "sleep 600", user="ada")
    head.wait_state(newer, "RUNNING")
    assert site["n2"].out(*ssh(site, 22, "ada", "echo $SLURM_JOB_ID", node.address)) == job
    session = node.popen(*ssh(site, 22, "ada", "echo; sleep 600"))
    session.stdout.readline()
    head.run("scancel", newer)
    assert session.wait() != 0
