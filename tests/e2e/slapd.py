"""A real OpenLDAP server for a site, which its hosts ask through nslcd.

Debian's packages are unpacked into a cache, since to install them would change this machine's NSS.
"""

import guest
from harness import eventually

CACHE = guest.CACHE.parent / "ldap"
PACKAGES = ["slapd", "nslcd", "libnss-ldapd"]
BASE = "dc=example,dc=org"


class Slapd:
    """`users` maps names to uids, and `groups` names to a gid and members. A user's own group has
    their name and number. Every host that boots afterwards knows them."""

    def __init__(self, site, users, groups):
        guest.unpack_packages(CACHE, PACKAGES, with_kernel=False)
        self.server = site.boot("ldap")
        (libraries,) = CACHE.glob("lib/*/libnss_ldap.so.2")
        self._libraries = libraries.parent
        schemas = [
            f"include {CACHE}/etc/ldap/schema/{name}.schema" for name in ("core", "cosine", "nis")
        ]
        settings = [
            f"modulepath {CACHE}/usr/lib/ldap",
            "moduleload back_mdb",
            "pidfile /run/slapd.pid",
        ]
        settings += ["database mdb", f"suffix {BASE}", "directory /run/ldap"]
        self.server.write("/etc/slapd.conf", "\n".join([*schemas, *settings, ""]))
        entries = [f"dn: {BASE}\nobjectClass: domain\ndc: example\n"]
        for name, uid in users.items():
            entries.append(
                f"dn: uid={name},{BASE}\nobjectClass: account\nobjectClass: posixAccount\n"
                f"uid: {name}\ncn: {name}\nuidNumber: {uid}\ngidNumber: {uid}\n"
                f"homeDirectory: {site.work}\nloginShell: /bin/sh\n"
            )
        for name, (gid, members) in {
            **{n: (uid, []) for n, uid in users.items()},
            **groups,
        }.items():
            entries.append(
                f"dn: cn={name},{BASE}\nobjectClass: posixGroup\ncn: {name}\ngidNumber: {gid}\n"
                + "".join(f"memberUid: {member}\n" for member in members)
            )
        self.server.path("/run/ldap").mkdir()
        self._slapd("-T", "add", input="\n".join(entries))
        self.start()
        self._known = next(iter(users))
        site.prepare = self.connect

    def _slapd(self, *arguments, **options):
        (libraries,) = CACHE.glob("usr/lib/*-linux-*")
        program = ["env", f"LD_LIBRARY_PATH={libraries}", CACHE / "usr/sbin/slapd"]
        self.server.run(*program, *arguments, "-f", "/etc/slapd.conf", **options)

    def start(self):
        self._slapd("-h", "ldap:///")

    def stop(self):
        pid = self.server.path("/run/slapd.pid").read_text().strip()
        self.server.run("kill", pid)
        eventually(lambda: not self.server.path(f"/proc/{pid}").exists(), "slapd has ended")

    def connect(self, host):
        address = f"[{self.server.address}]" if host.site.ipv6 else self.server.address
        patience = "reconnect_sleeptime 0\nreconnect_retrytime 1\n"
        host.write("/etc/nslcd.conf", f"uri ldap://{address}/\nbase {BASE}\n{patience}")
        host.path("/etc/nslcd.conf").chmod(0o600)
        host.write("/etc/nsswitch.conf", "passwd: files ldap\ngroup: files ldap\nhosts: files\n")
        usual = f"/usr/lib/{self._libraries.name}"
        host.run(
            "mount", "-t", "overlay", "-o", f"lowerdir={self._libraries}:{usual}", "nss", usual
        )
        host.run(f"mkdir -m 755 /run/nslcd && {CACHE}/usr/sbin/nslcd >/dev/null 2>&1")
        eventually(lambda: host.out("getent", "passwd", self._known, check=False), "nslcd answers")
