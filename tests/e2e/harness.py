"""Real clusters for end-to-end tests. The fixtures that hand them out are in conftest.py.

def test_hello(cluster):
    assert cluster.out("srun -N2 printenv SLURM_NODEID | sort") == "0\\n1"
    job = cluster.submit("--wrap", "exit 3")
    cluster.wait_state(job, "FAILED")
    assert "Invalid partition" in cluster.fails("sbatch", "-p", "nowhere", "--wrap", "true")
"""

import contextlib
import ctypes
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", REPOSITORY / "build/default")).resolve()
SLUICE = BUILD / "bin/sluice"
IS_ROOT = os.geteuid() == 0

# Accounts that every Debian has.
USER, OTHER_USER = "games", "news"

# Only a failing test waits this long, so it is generous.
PATIENCE_S = 60

DEFAULT_CONF = """\
ClusterName=test
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=2
ReturnToService=2
NodeName=n[1-4] CPUs=4 RealMemory=4000
PartitionName=main Nodes=n[1-4] Default=YES MaxTime=UNLIMITED
"""

SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|: runtime error: ")


def eventually(condition, what=None, timeout=PATIENCE_S):
    """Calls `condition` until it returns something true, and returns that."""
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        if waited > timeout:
            code = getattr(condition, "__code__", None)
            place = f"{code.co_filename}:{code.co_firstlineno}" if code else condition
            raise AssertionError(f"never happened: {what or place}")
        time.sleep(min(0.005 + waited / 10, 0.2))
    return result


def is_alive(pid):
    """False for a zombie too, once all its threads are gone."""
    try:
        status = Path(f"/proc/{pid}/status").read_text(errors="replace")
    except OSError:
        return False
    return not (re.search(r"^State:\s+[ZX]", status, re.M) and "\nThreads:\t1\n" in status)


@contextlib.contextmanager
def stopped_thread(thread):
    """The rest of its process runs on."""
    seize, interrupt, detach, any_thread = 0x4206, 0x4207, 17, 0x40000000
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(seize, thread, None, None) < 0:
        pytest.skip("ptrace is not allowed")
    ptrace(interrupt, thread, None, None)
    os.waitpid(thread, any_thread)
    try:
        yield
    finally:
        ptrace(detach, thread, None, None)


def hung_disk(cluster, daemon):
    """Stops the one thread that commits, as a write that does not return would."""
    names = Path(f"/proc/{cluster.pid(daemon)}/task").glob("*/comm")
    return stopped_thread(next(int(n.parent.name) for n in names if n.read_text() == "commit\n"))


def as_user(user):
    """The arguments that make subprocess act as this user, if one is named."""
    if user is None:
        return {}
    entry = pwd.getpwnam(user)
    groups = os.getgrouplist(user, entry.pw_gid)
    return {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": groups}


class Cluster:
    """One local cluster, in a scratch folder of its own that every user can reach.

    root   the scratch folder
    dir    the cluster's folder, as for `sluice up --dir`
    work   where commands run; anybody may write there
    env    the whole environment of commands
    owner  who runs the daemons, if not the caller

    A command is its words, or else one string, which bash runs with pipefail.
    """

    def __init__(self, owner=None, name="cluster", parent="/tmp"):
        self.owner = owner
        self.root = Path(tempfile.mkdtemp(prefix="sluice-e2e.", dir=parent)).resolve()
        self.root.chmod(0o755)
        self.dir = self.root / name
        self.work = self.root / "work"
        self.reports = self.root / "reports"
        for shared in (self.work, self.reports):
            shared.mkdir()
            shared.chmod(0o1777)
        if owner:
            shutil.chown(self.root, owner)
        self.env = {
            "PATH": f"{BUILD}/libexec/sluice/slurm:{BUILD}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "SLURM_CONF": str(self.dir / "slurm.conf"),
            "HOME": str(self.work),
            "SHELL": "/bin/bash",
            "LC_ALL": "C",
            "TZ": "UTC",
            "ASAN_OPTIONS": f"log_path={self.reports}/asan",
            "UBSAN_OPTIONS": f"log_path={self.reports}/ubsan:print_stacktrace=1",
        }
        self._children = []
        self._log_checked = {}

    # Commands

    def popen(self, *command, user=None, env=None, cwd=None, **options):
        """Starts a command with pipes, as text, unless `options` for subprocess say otherwise.

        `env` adds variables, or with None removes them. The teardown kills it if need be.
        """
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        if len(command) == 1 and isinstance(command[0], str):
            words = ["/bin/bash", "-o", "pipefail", "-c", *words]
        name = user or pwd.getpwuid(os.geteuid()).pw_name
        variables = {**self.env, "USER": name, "LOGNAME": name, **(env or {})}
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            "start_new_session": True,
            **as_user(user),
        }
        child = subprocess.Popen(
            words,
            cwd=cwd or self.work,
            env={key: str(value) for key, value in variables.items() if value is not None},
            **{**defaults, **options},
        )
        self._children.append(child)
        return child

    def run(self, *command, check=True, input=None, timeout=PATIENCE_S, **options):
        """Runs a command to its end, which must be a success unless `check` is false."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        child = self.popen(*command, **options)
        try:
            stdout, stderr = child.communicate(input, timeout)
        except subprocess.TimeoutExpired as late:
            self._end_child(child)
            raise AssertionError(f"{command} hung: {late.stdout!r} {late.stderr!r}") from None
        self._children.remove(child)
        said = stderr.decode(errors="replace") if isinstance(stderr, bytes) else stderr or ""
        assert not SANITIZER_REPORT.search(said), said
        assert not check or child.returncode == 0, f"{command} gave {child.returncode}: {said}"
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def out(self, *command, **options):
        """What a command printed, without the last newline."""
        return self.run(*command, **options).stdout.removesuffix("\n")

    def fails(self, *command, **options):
        """The standard error of a command that must fail, and not by crashing."""
        result = self.run(*command, check=False, **options)
        assert result.returncode > 0, f"{command} gave {result.returncode}: {result.stdout}"
        return result.stderr

    def write(self, name, text, mode=0o755):
        path = self.work / name
        path.write_text(text)
        path.chmod(mode)
        return path

    # Jobs

    def submit(self, *arguments, **options):
        """Runs sbatch, and returns the job's id as text."""
        return self.out("sbatch", "--parsable", *arguments, **options).split(";")[0]

    def state(self, job):
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-o", "%T")

    def wait_state(self, job, state):
        eventually(lambda: self.state(job) == state, f"job {job} is {state}")

    def wait_done(self, job):
        def has_left():
            listed = self.run("squeue", "-h", "-j", job, check=False)
            # With a short MinJobAge it may be forgotten between two looks.
            assert listed.returncode == 0 or "Invalid job id" in listed.stderr, listed.stderr
            return not listed.stdout

        eventually(has_left, f"job {job} has left the queue")

    def clear_queue(self):
        def is_empty():
            jobs = set(self.out("squeue", "-ah", "-o", "%F").split())
            if jobs:
                self.run("scancel", *jobs, check=False)
            return not jobs

        eventually(is_empty, "the queue is empty")

    # Daemons, which go by the names "controller", "broker" and those of the nodes

    def sluice(self, verb, *arguments, **options):
        return self.run(SLUICE, verb, "--dir", self.dir, *arguments, user=self.owner, **options)

    def up(self, conf=DEFAULT_CONF, files=None, **options):
        """Starts the cluster from the text of a slurm.conf. `files` go beside that, by name."""
        for name, text in {"slurm.conf": conf, **(files or {})}.items():
            path = self.root / "etc" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        options.setdefault("timeout", 5 * PATIENCE_S)
        return self.sluice("up", "--conf", self.root / "etc/slurm.conf", **options)

    def revive(self):
        """Starts the daemons that died, and returns when they are in touch again."""
        return self.sluice("up")

    def down(self):
        return self.sluice("down", timeout=2 * PATIENCE_S)

    def pid(self, daemon):
        return int((self.dir / f"run/{daemon}.pid").read_text())

    def pids(self):
        return {path.stem: self.pid(path.stem) for path in self.dir.glob("run/*.pid")}

    def kill(self, daemon, signal_number=signal.SIGKILL):
        """After SIGKILL and SIGTERM, returns once the daemon is gone."""
        pid = self.pid(daemon)
        os.kill(pid, signal_number)
        if signal_number in (signal.SIGKILL, signal.SIGTERM):
            eventually(lambda: not is_alive(pid), f"{daemon} has ended")

    def door(self, daemon="broker"):
        """The path of a daemon's socket for local clients."""
        return self.dir / f"run/{daemon}.sock"

    def passport(self, daemon):
        return self.dir / f"keys/{daemon}.passport"

    def log(self, daemon):
        return (self.dir / f"log/{daemon}.log").read_text(errors="replace")

    # What is left afterwards

    def processes(self):
        """The command lines, by pid, of all that mentions the scratch folder or works in it."""
        found, mark = {}, os.fsencode(self.root)
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (folder / "cmdline").read_bytes()
                traces = (
                    command,
                    os.fsencode(os.readlink(folder / "cwd")),
                    (folder / "environ").read_bytes(),
                )
                if any(mark in trace for trace in traces) and int(folder.name) != os.getpid():
                    found[int(folder.name)] = command.replace(b"\0", b" ").decode(errors="replace")
        return found

    def check_sanitizers(self):
        """Fails on any report that is new, in a file of its own or in a daemon's log."""
        findings = []
        for report in self.reports.iterdir():
            findings.append(report.read_text(errors="replace"))
            report.unlink()
        for log in self.dir.glob("log/*.log"):
            text = log.read_text(errors="replace")
            if match := SANITIZER_REPORT.search(text, self._log_checked.get(log, 0)):
                findings.append(f"{log}: {text[match.start() :]}")
            self._log_checked[log] = len(text)
        reports = [text for text in findings if SANITIZER_REPORT.search(text)]
        assert not reports, "\n".join(reports)

    def log_tails(self, lines=15, most=8):
        logs = sorted(self.dir.glob("log/*.log"))[:most]
        return {log.name: "\n".join(self.log(log.stem).splitlines()[-lines:]) for log in logs}

    @staticmethod
    def _end_child(child):
        if child.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
            child.wait()
        for pipe in (child.stdin, child.stdout, child.stderr):
            if pipe:
                with contextlib.suppress(OSError):
                    pipe.close()

    def close(self):
        """Takes everything down, and fails if a process stayed or a sanitizer spoke."""
        try:
            while self._children:
                self._end_child(self._children.pop())
            if (self.dir / "keys").exists():
                self.down()
            with contextlib.suppress(AssertionError):
                eventually(lambda: not self.processes(), timeout=10)
            assert not self.processes(), f"left behind: {self.processes()}"
            self.check_sanitizers()
        finally:
            for pid in self.processes():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            shutil.rmtree(self.root, ignore_errors=True)
