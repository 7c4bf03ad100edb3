"""A build from a clone that is then removed: installed to a prefix, and as Debian's packages."""

import contextlib
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from guest import CACHE, COMMAND_LOOP, Guest, output_of
from harness import IS_ROOT, REPOSITORY, eventually

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not IS_ROOT, reason="debootstrap needs root")]

AGENT_UNIT = """\
[Unit]
After=basic.target
[Service]
Environment=HOME=/root
ExecStart=/bin/sh /agent
"""

SITE = """
cat >/etc/sluice/cgroup.conf <<END
ConstrainCores=yes
ConstrainRAMSpace=yes
END
cat >>/etc/sluice/slurm.conf <<END
TaskPlugin=task/cgroup
SlurmctldLogFile=/var/log/sluice/controller.log
END
scontrol reconfigure
useradd -m ann
"""


@pytest.fixture(scope="module")
def built():
    with tempfile.TemporaryDirectory(prefix="sluice-packages.", dir="/var/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)
        clone = folder / "a clone"
        for file in output_of("git", "ls-files", "-z", cwd=REPOSITORY).split("\0")[:-1]:
            (clone / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / file, clone / file, follow_symlinks=False)
        output_of("cmake", "-G", "Ninja", "-S", clone, "-B", clone / "build")
        output_of("cmake", "--build", clone / "build")
        output_of("cmake", "--install", clone / "build", "--prefix", folder / "prefix")
        output_of("cpack", "-B", folder / "packages", cwd=clone / "build")
        shutil.rmtree(clone)
        yield folder


def inside(root, script):
    mounts = 'mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev"'
    enter = f'{mounts} && exec chroot "$0" sh -ec "$1"'
    variables = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
    command = ("unshare", "--mount", "--pid", "--fork", "sh", "-c", enter, root, script)
    return output_of(*command, env=variables, stdin=subprocess.DEVNULL)


@pytest.fixture(scope="module")
def debian(built):
    root, downloads = built / "root", CACHE.with_name("debootstrap")
    downloads.mkdir(parents=True, exist_ok=True)
    options = ("--variant=minbase", "--include=systemd-sysv,logrotate", f"--cache-dir={downloads}")
    output_of("debootstrap", *options, "bookworm", root)
    shutil.copy("/etc/hosts", root / "etc/hosts")
    (root / "packages").mkdir()
    for package in built.glob("packages/*.deb"):
        shutil.copy(package, root / "packages")
    inside(root, "apt-get update && apt-get install -y --no-install-recommends /packages/*.deb")
    return root


def test_an_install_runs_a_job_without_its_clone(built, make_cluster):
    cluster = make_cluster(None)
    cluster.env["PATH"] = f"{built}/prefix/bin:/usr/bin:/bin"
    script = f"""
        sluice up --dir {cluster.dir} --nodes 2 >&2 && eval "$(sluice env --dir {cluster.dir})"
        srun -N2 sh -c 'readlink /proc/$PPID/exe'
    """
    assert cluster.out(script).split() == [f"{built}/prefix/libexec/sluice/sluice-step"] * 2


def test_the_packages_run_a_job_in_a_fresh_debian(debian):
    script = """
        sluice up >/dev/null && eval "$(sluice env)"
        /usr/bin/srun echo hello
        python3 -c 'import sluice; print(sluice.Cluster().job(1).spec.name)'
        sluice down >/dev/null
        id -un sluice
        ls /usr/share/man/man1/sbatch.1.gz /usr/share/bash-completion/completions/sbatch | wc -l
    """
    assert inside(debian, script).split() == ["hello", "echo", "sluice", "2"]
    plan = inside(debian, "apt-get install --simulate slurm-client")
    assert re.findall(r"^Remv (\S+)", plan, re.M) == ["sluice-commands"]


@pytest.fixture(scope="module")
def machine(built, debian):
    if platform.machine() != "x86_64":
        pytest.skip("the guest is an x86_64 machine")
    (debian / "agent").write_text(COMMAND_LOOP)
    (debian / "etc/systemd/system/agent.service").write_text(AGENT_UNIT)
    (debian / "etc/hostname").write_text("box\n")
    (debian / "etc/hosts").write_text("127.0.0.1 localhost box\n")
    inside(debian, "systemctl add-wants multi-user.target agent; systemctl mask serial-getty@ttyS0")
    output_of("mkfs.ext4", "-q", "-d", debian, built / "disk", "2G")
    with contextlib.closing(Guest(built, built / "disk")) as guest:
        assert guest.read_line() == b"ready\n"
        guest.out("sluice init --node")
        guest.out(SITE)
        yield guest


@pytest.fixture
def booted(machine):
    yield machine
    print(machine.out("journalctl -n 60 -u 'sluice*' --no-pager"))


def test_a_job_survives_restarts_and_an_upgrade(booted):
    booted.out("mkfifo -m 666 gate")
    step = "cut -d/ -f3 /proc/$PPID/cgroup /proc/self/cgroup; cat gate; exit 7"
    job = booted.out(
        f"runuser -u ann -- sbatch --parsable -o out <<'END'\n#!/bin/sh\nsrun sh -c '{step}'\nEND"
    )
    eventually(lambda: booted.out("cat out || true").split() == ["sluice-steps.service"] * 2)

    main_pid = "systemctl show -P MainPID sluiced"
    for action in ("systemctl restart sluiced", "dpkg -i /packages/sluice_*.deb"):
        before = booted.out(main_pid)
        booted.out(action)
        assert booted.out(main_pid) not in (before, "0")
        assert booted.out(f"squeue -h -j {job} -o %T") == "RUNNING"
    assert booted.run("systemctl restart sluice-steps")[0] != 0

    booted.out("echo survived >gate")
    eventually(lambda: booted.out(f"sacct -nXP -j {job} -o State,ExitCode") == "FAILED|7:0")
    assert "survived" in booted.out("cat out")
    assert booted.out("srun -c1 grep -c '0-1$' /proc/self/status || true").startswith("0")


def test_the_units_run_as_their_users_and_log(booted):
    owner = "stat -c %U /proc/$(systemctl show -P MainPID {})/task"
    assert [booted.out(owner.format(unit)) for unit in ("sluicectld", "sluiced")] == [
        "sluice",
        "root",
    ]
    units = "sluicectld sluiced sluice-broker sluice-web"
    booted.out(f"for unit in {units}; do systemd-analyze verify --man=no $unit.service; done")
    assert "registered as box" in booted.out("journalctl -u sluiced -p info..info -o cat")

    booted.out("systemctl restart sluicectld; echo >>/var/log/sluice/controller.log; sinfo")
    booted.out("logrotate -f /etc/logrotate.d/sluice")
    eventually(lambda: booted.run("test -e /var/log/sluice/controller.log")[0] == 0)


def test_the_dashboard_runs_in_its_sandbox(booted):
    booted.out("systemctl start sluice-web")
    fetch = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:6880/metrics').read())"
    eventually(lambda: "sluice_nodes" in booted.run(f'python3 -c "{fetch}"')[1])


def test_the_door_of_a_controller_runs_in_its_sandbox(booted):
    """The last, since it makes the machine a controller that is no node."""
    booted.out("systemctl stop sluice-web sluiced sluicectld")
    booted.out("rm -r /var/lib/sluice /etc/sluice /run/sluice; sluice init")
    owner = "stat -c %U /proc/$(systemctl show -P MainPID sluice-broker)/task"
    assert booted.out(owner) == "sluice"
    booted.out("rm -r /run/sluice; systemctl restart sluice-broker")  # as after a boot
    assert "UP" in booted.out("runuser -u ann -- scontrol ping")

    key = "sha256sum /var/lib/sluice/door/passport"
    before = booted.out(key)
    booted.out("sluice keys rotate box")
    eventually(lambda: booted.out(key) != before)
    assert "UP" in booted.out("scontrol ping")
    assert booted.out("systemctl show -P NRestarts sluice-broker") == "0"
