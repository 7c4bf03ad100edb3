"""Sites of many hosts, set up with the commands of docs/admin-guide.md.

def test_hello(make_site):
    site = make_site().build(nodes=2, standby=True, login=True)
    assert site["login"].out("srun -N2 hostname | sort") == "n1\\nn2"
    site["n1"].stop("sluiced")
    site["n2"].write("/etc/passwd", "ann:x:2001:100::/:/bin/sh\\n", append=True)

Each host has its own network, processes, name, /run, /var/lib/sluice, and copy-on-write /etc and
/var. Only the work folder is shared. The hosts hang on a bridge in another namespace, so the
machine's own network and files are never touched, and all ends with the test's process.
"""

import functools
import itertools
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, IS_ROOT, SANITIZER_REPORT, Cluster, eventually

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
SLURM_USER_ID = 987

# Its standard input is a pipe from the test. The shell reaps the orphans.
BOOT = """set -e
mount -t tmpfs -o mode=755 own "$1"
for place in etc var/lib var/spool var/log; do
    mkdir -p "$1/$place/upper" "$1/$place/work"
    mount -t overlay -o "lowerdir=/$place,upperdir=$1/$place/upper,workdir=$1/$place/work" own /$place
done
for place in /etc/sluice /var/lib/sluice /var/spool/sluice /var/log/sluice /run /dev/shm; do
    mkdir -p $place
    mount -t tmpfs -o "mode=755,size=$2m" own $place
done
chmod 1777 /dev/shm
rm -rf /etc/slurm /etc/slurm-llnl
sed -i /^sluice:/d /etc/passwd /etc/group
echo "sluice:x:$3:$3::/:/usr/sbin/nologin" >>/etc/passwd
echo "sluice:x:$3:" >>/etc/group
printf 'passwd: files\\ngroup: files\\nhosts: files\\n' >/etc/nsswitch.conf
printf '127.0.0.1 localhost\\n127.0.1.1 %s\\n' "$0" >/etc/hosts
echo "$0" >/proc/sys/kernel/hostname
echo
cat
"""


def tool(*command, given=""):
    done = subprocess.run(
        list(map(str, command)),
        input=given,
        capture_output=True,
        text=True,
        env={"PATH": SYSTEM_PATH},
    )
    if done.returncode:
        raise OSError(f"{command}: {done.stderr.strip()}")


@functools.cache
def obstacle():
    if not IS_ROOT:
        return "needs root"
    trial = """mount -t tmpfs own /run && mkdir /run/upper /run/work &&
        mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work own /etc &&
        ip link add name probe type bridge && ip link add name near type veth peer name far"""
    try:
        tool("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", trial)
    except OSError as error:
        return f"needs namespaces with overlays and bridges: {error}"
    return None


def skip_without_namespaces():
    if reason := obstacle():
        pytest.skip(reason)


def hold(*command):
    """Starts a command that says one line when it is ready, and ends when its input does."""
    holder = subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"PATH": SYSTEM_PATH},
        start_new_session=True,
    )
    with holder.stdout as said:
        assert said.readline(), f"{command} did not start"
    return holder


class Host:
    """Commands are as for harness.Cluster, and `user` is one that this host knows."""

    def __init__(self, site, name, number, disk_mib):
        self.site, self.name, self.port = site, name, f"port{number}"
        self.address = f"fd77::{number:x}" if site.ipv6 else f"10.77.{number >> 8}.{number & 255}"
        own = site.root / "hosts" / self.port
        own.mkdir(parents=True)
        apart = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._holder = hold("unshare", *apart, "sh", "-c", BOOT, name, own, disk_mib, SLURM_USER_ID)
        pid = self._holder.pid
        self._enter = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts"]
        self._enter += [f"--pid=/proc/{pid}/ns/pid_for_children"]
        site.switch(
            f"link add name {self.port} type veth peer name eth0 netns {pid}",
            f"link set {self.port} master switch up",
        )
        prefix = "64 nodad" if site.ipv6 else "16"
        tool(
            *self._enter,
            *("ip", "-batch", "-"),
            given=f"address add {self.address}/{prefix} dev eth0\nlink set lo up\nlink set eth0 up\n",
        )

    def _inside(self, command, user):
        if len(command) == 1 and isinstance(command[0], str):
            command = ["/bin/bash", "-o", "pipefail", "-c", *command]
        if user:
            become = (
                'exec setpriv --reuid="$0" --regid="$(id -g "$0")" --init-groups env USER="$0" "$@"'
            )
            command = ["sh", "-c", become, user, *command]
        return [*self._enter, f"--wdns={self.site.work}", *command]

    def popen(self, *command, user=None, **options):
        return self.site.popen(*self._inside(command, user), **options)

    def run(self, *command, user=None, **options):
        return self.site.run(*self._inside(command, user), **options)

    out, fails = Cluster.out, Cluster.fails
    submit, state, wait_state = Cluster.submit, Cluster.state, Cluster.wait_state
    wait_done, clear_queue = Cluster.wait_done, Cluster.clear_queue

    # Files

    def path(self, name):
        """Where the test finds one of this host's files."""
        return Path(f"/proc/{self._holder.pid}/root{name}")

    def write(self, name, text, append=False):
        with self.path(name).open("a" if append else "w") as file:
            file.write(text)

    def log(self, daemon):
        return self.path(f"/var/log/sluice/{daemon}.log").read_text(errors="replace")

    # Daemons, which go by the names of their programs. A pid is this host's own.

    def join(self, *token_options, options=()):
        """Joins with a token of its own, and returns what that printed."""
        token = self.site.head.out("sluice", "token", *token_options)
        return self.out("sluice", "join", *options, "-", input=token)

    def pid(self, daemon):
        return int(self.path(f"/run/sluice/{daemon}.pid").read_text())

    def daemons(self):
        """Those that run."""
        names = (path.stem for path in self.path("/run/sluice").glob("*.pid"))
        return sorted(name for name in names if self.path(f"/proc/{self.pid(name)}/exe").exists())

    def signal(self, daemon, name):
        self.run("kill", f"-{name}", self.pid(daemon))

    def stop(self, daemon, signal="TERM"):
        process = self.path(f"/proc/{self.pid(daemon)}")
        self.signal(daemon, signal)
        eventually(lambda: not process.exists(), f"{daemon} on {self.name} has ended")

    def start(self, daemon, *through):
        """Without arguments, as its unit does. `through` runs it, such as "env", "NAME=value"."""
        command = shlex.join([*through, str(BUILD / "sbin" / daemon)])
        self.run(f"setsid --fork {command} </dev/null >>/var/log/sluice/{daemon}.log 2>&1")
        eventually(
            lambda: self.path(f"/run/sluice/{daemon}.pid").read_text() and daemon in self.daemons()
        )

    def unplug(self):
        self.site.switch(f"link set {self.port} nomaster")

    def plug(self):
        self.site.switch(f"link set {self.port} master switch")

    def power_off(self):
        self._holder.stdin.close()
        self._holder.wait()
        del self.site.hosts[self.name]


class Site(Cluster):
    """`head` is the host that tokens are made on."""

    def __init__(self, ipv6=False):
        super().__init__()
        self.ipv6, self.hosts, self.head = ipv6, {}, None
        self.prepare = lambda host: None
        del self.env["SLURM_CONF"]
        self._numbers = itertools.count(1)
        self._switch = hold("unshare", "--net", "sh", "-c", "echo; cat")
        self.switch("link add name switch up type bridge mcast_snooping 0")

    def switch(self, *lines):
        enter = ["nsenter", f"--target={self._switch.pid}", "--net"]
        tool(*enter, "ip", "-batch", "-", given="\n".join(lines) + "\n")

    def __getitem__(self, name):
        return self.hosts[name]

    def boot(self, name, disk_mib=256):
        """A bare machine, and whatever `prepare` does to each."""
        self.hosts[name] = Host(self, name, next(self._numbers), disk_mib)
        self.prepare(self.hosts[name])
        return self.hosts[name]

    def build(self, conf=None, nodes=0, standby=False, login=False):
        """The hosts are head1, n1 to nN, login and head2. `conf` is the text of a slurm.conf."""
        self.head = self.boot("head1")
        options = ["--conf", self.write("slurm.conf", conf, 0o644)] if conf else []
        self.head.run("sluice", "init", *options)
        self.join_nodes(*(f"n{i + 1}" for i in range(nodes)))
        if login:
            self.boot("login").join("--login")
        if standby:
            self.boot("head2").join("--standby")
            self.await_pair()
        return self

    def join_nodes(self, *names):
        """All at once, with one token."""
        token = self.head.out("sluice token") if names else None
        for joining in [self.boot(name).popen("sluice", "join", token) for name in names]:
            _, said = joining.communicate(timeout=180)
            assert joining.returncode == 0, said

    def await_pair(self):
        """Until either controller may be lost."""
        ask = functools.partial(self.head.out, "scontrol show controllers", check=False)
        eventually(lambda: ask().count("AutomaticTakeover=Yes") == 2, "the controllers are in step")

    def _logs(self):
        for host in self.hosts.values():
            for path in sorted(host.path("/var/log/sluice").glob("*.log")):
                yield f"{host.name} {path.stem}", host.log(path.stem)

    def log_tails(self, lines=15, most=None):
        return {name: "\n".join(text.splitlines()[-lines:]) for name, text in self._logs()}

    def close(self):
        try:
            reports = [text for _, text in self._logs() if SANITIZER_REPORT.search(text)]
        finally:
            for host in list(self.hosts.values()):
                host.power_off()
            self._switch.stdin.close()
            self._switch.wait()
            super().close()
        assert not reports, "\n".join(reports)
