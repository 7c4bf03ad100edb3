"""A virtual machine with a real kernel and Sluice's programs, under qemu's software emulation.

Debian's qemu, kernel and busybox are unpacked into a cache, not installed. The guest has no
network; it takes commands on a serial port.
"""

import base64
import os
import re
import select
import stat
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sluice/guest"
PACKAGES = ["qemu-system-x86", "qemu-system-common", "busybox-static"]
KERNEL = "linux-image-cloud-amd64"
PATIENCE_S = 180

COMMAND_LOOP = """\
cd /tmp
exec <>/dev/ttyS1 >&0
stty raw -echo
echo ready
while read -r command; do
    echo "$command" | base64 -d >/command
    sh -e /command </dev/null >/said 2>&1
    echo "$? $(base64 -w0 /said)"
done
"""

INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/sluice/libexec/sluice/slurm:/sluice/bin:/bin HOME=/tmp
export SLURM_CONF=/tmp/cluster/slurm.conf
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmp /tmp
ip link set lo up
# Apart from init, whose orphans may end at any time: on SIGCHLD, read drops what it has read.
({COMMAND_LOOP}) &
wait
"""

FILES = {
    "init": INIT,
    "etc/passwd": "root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nuser:x:1000:\n",
    "etc/hosts": "127.0.0.1 localhost\n",
}


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout[-3000:]}{done.stderr}"
    return done.stdout


def unpack_packages(cache=CACHE, packages=PACKAGES, with_kernel=True):
    """With what they need and this machine lacks."""
    if cache.exists():
        return
    cache.parent.mkdir(parents=True, exist_ok=True)
    output_of("apt-get", "update")
    plan = output_of("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
    names = {*packages, *re.findall(r"^Inst (\S+)", plan, re.M)}
    if with_kernel:
        names |= {*re.findall(r"linux-image-\d\S+", output_of("apt-cache", "depends", KERNEL))}
    with tempfile.TemporaryDirectory(dir=cache.parent) as folder:
        output_of("apt-get", "download", *names, cwd=folder)
        for package in Path(folder).glob("*.deb"):
            output_of("dpkg-deb", "--extract", package, "root", cwd=folder)
        Path(folder, "root").rename(cache)


def guest_files():
    """By path: the content of a file, or the target of a link as text."""
    files = {name: text.encode() for name, text in FILES.items()}
    files["bin/busybox"] = (CACHE / "bin/busybox").read_bytes()
    for path in [path for top in ("bin", "sbin", "libexec") for path in (BUILD / top).rglob("*")]:
        name = f"sluice/{path.relative_to(BUILD)}"
        if path.is_symlink():
            files[name] = f"/sluice/{path.resolve().relative_to(BUILD)}"
        elif path.is_file():
            files[name] = path.read_bytes()
            needs = subprocess.run(["ldd", path], capture_output=True, text=True).stdout
            for library in re.findall(r"\s/(\S+) \(0x", needs):
                files[library] = Path("/", library).read_bytes()
    return files


def write_initramfs(path, files):
    """In cpio's "newc" format."""
    folders = {str(folder) for name in files for folder in Path(name).parents}
    entries = [
        (name, stat.S_IFDIR, b"") for name in sorted({*folders, "dev", "proc", "sys", "tmp"})
    ]
    for name, content in files.items():
        is_link = isinstance(content, str)
        entries.append((name, stat.S_IFLNK if is_link else stat.S_IFREG, os.fsencode(content)))
    with path.open("wb") as archive:
        for inode, (name, kind, content) in enumerate([*entries, ("TRAILER!!!", 0, b"")], 1):
            header = (inode, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0)
            for part in (f"070701{''.join(f'{n:08x}' for n in header)}{name}\0".encode(), content):
                archive.write(part)
                archive.write(bytes(-archive.tell() % 4))


class Guest:
    def __init__(self, folder, disk=None):
        """Boots the image of an ext4 `disk` that runs COMMAND_LOOP, or else only the build."""
        unpack_packages()
        if disk:
            drive = f"file={disk},format=raw,if=none,id=root,cache=unsafe"
            system = ("-drive", drive, "-device", "nvme,drive=root,serial=root")
        else:
            write_initramfs(folder / "initramfs", guest_files())
            system = ("-initrd", folder / "initramfs")
        options = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests"
        self.console = folder / "console"
        libraries = [CACHE / top / "x86_64-linux-gnu" for top in ("usr/lib", "lib")]
        self.qemu = subprocess.Popen(
            [
                CACHE / "usr/bin/qemu-system-x86_64",
                *("-L", CACHE / "usr/share/qemu", "-L", CACHE / "usr/share/seabios"),
                *("-accel", "tcg", "-smp", "2", "-m", "1024", "-no-reboot"),
                *("-nodefaults", "-nic", "none", "-display", "none"),
                *("-serial", f"file:{self.console}", "-serial", "stdio"),
                *("-kernel", max(CACHE.glob("boot/vmlinuz-*")), *system),
                *("-append", f"{options} root=/dev/nvme0n1 rootwait rw" if disk else options),
            ],
            env={
                "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
                "QEMU_MODULE_DIR": str(libraries[0] / "qemu"),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def read_line(self):
        answered = select.select([self.qemu.stdout], [], [], PATIENCE_S)[0]
        line = self.qemu.stdout.readline() if answered else b""
        if not line:
            self.qemu.kill()  # so that the tests that follow fail at once
            raise AssertionError(f"the guest is silent: {self.console.read_text()[-3000:]}")
        return line

    def run(self, script):
        """Runs it with sh -e in /tmp. Returns its status and all that it printed."""
        self.qemu.stdin.write(base64.b64encode(script.encode()) + b"\n")
        self.qemu.stdin.flush()
        status, _, said = self.read_line().partition(b" ")
        return int(status), base64.b64decode(said).decode(errors="replace").removesuffix("\n")

    def out(self, script):
        status, said = self.run(script)
        assert status == 0, f"{script} gave {status}: {said}"
        return said

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
