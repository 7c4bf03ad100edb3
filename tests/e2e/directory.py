"""A cluster whose users come from a directory of the test's own. It runs in mount namespaces, so
the host's NSS and PAM stay as they are."""

import contextlib
import fcntl
import os
import shutil
import subprocess

import pytest
from harness import BUILD, Cluster

MOUNTS = """
mount -t overlay overlay -o "lowerdir=$1/etc:/etc" /etc
mount -t overlay overlay -o "lowerdir=$1/lib:/usr/lib" /usr/lib
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/directory /run/sshd
mount --bind "$1/directory" /run/directory
echo ready
read -r _ || true
"""


class Host:
    """One view of users and groups. `etc` has files that stand in for those of /etc."""

    def __init__(self, folder, etc=None):
        self.directory = folder / "directory"
        files = {"nsswitch.conf": "passwd: files directory\ngroup: files directory\nhosts: files\n"}
        for name in ("etc/pam.d", "lib", "directory"):
            (folder / name).mkdir(parents=True)
        for name, text in {**files, **(etc or {})}.items():
            (folder / "etc" / name).write_text(text)
        shutil.copy(BUILD / "tests/unit/nss/libnss_directory.so.2", folder / "lib")
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "--propagation=private", "sh", "-ec", MOUNTS, "sh", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if (said := self.holder.stdout.readline()) != "ready\n":
            self.close()
            pytest.skip(f"needs a mount namespace with overlays: {said}")

    def serve(self, users, groups, home="/tmp", shell="/bin/sh"):
        """Users by name with their uid, which is their gid too; groups with (gid, members)."""
        tables = {
            "passwd": [f"{name}:x:{uid}:{uid}::{home}:{shell}" for name, uid in users.items()],
            "group": [f"{name}:x:{uid}:" for name, uid in users.items()]
            + [f"{name}:x:{gid}:{','.join(members)}" for name, (gid, members) in groups.items()],
        }
        for name, lines in tables.items():
            (self.directory / "new").write_text("".join(f"{line}\n" for line in lines))
            (self.directory / "new").rename(self.directory / name)

    def stop_serving(self):
        for table in self.directory.iterdir():
            table.unlink()

    @contextlib.contextmanager
    def hanging(self):
        folder = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    def close(self):
        self.holder.communicate()


class DirectoryCluster(Cluster):
    """Commands run on `host`, or the one that they name, and act for a `uid` with no lookup."""

    def __init__(self, etc=None):
        super().__init__()
        self.hosts = []
        try:
            self.host = self.add_host(etc)
        except BaseException:
            self.close()
            raise

    def add_host(self, etc=None):
        self.hosts.append(Host(self.root / f"host{len(self.hosts)}", etc))
        return self.hosts[-1]

    def popen(self, *command, host=None, uid=0, gid=None, **options):
        if len(command) == 1:
            command = ("/bin/bash", "-o", "pipefail", "-c", *command)
        entry = ["nsenter", f"--mount=/proc/{(host or self.host).holder.pid}/ns/mnt"]
        entry += [f"--wdns={self.work}", f"--setuid={uid}", f"--setgid={gid or uid}"]
        return super().popen(*entry, *command, **options)

    def processes(self):
        holders = {host.holder.pid for host in self.hosts}
        return {pid: line for pid, line in super().processes().items() if pid not in holders}

    def close(self):
        try:
            super().close()
        finally:
            for host in self.hosts:
                host.close()
