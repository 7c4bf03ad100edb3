"""A whole site, set up as the admin's guide says, with its users in LDAP."""

import re
import shutil
from pathlib import Path

import pytest
from harness import REPOSITORY, eventually
from slapd import Slapd

USERS = {"ann": 21001, "bob.Smith": 21002}
GROUPS = {"physics": (22001, ["ann"]), "chemistry": (22002, ["ann", "bob.Smith"])}
NODES = ["n1", "n2", "n3", "n4"]

MPI = {
    "HWLOC_COMPONENTS": "-gl,-opencl",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    "OMPI_MCA_mpi_yield_when_idle": "1",
}


def follow_the_guide(site):
    """Runs the lines of its first section, each on the host that its prompt names. A line for n1
    is for every node."""
    guide = (REPOSITORY / "docs/admin-guide.md").read_text()
    section = guide.split("\n## ")[1]
    for name in ("head1", "head2", "login", *NODES):
        site.boot(name)
    site.head, token = site["head1"], None
    for name, command in re.findall(r"^(\w+)# (sluice .*?)(?: +#.*)?$", section, re.M):
        for host in NODES if name == "n1" else [name]:
            said = site[host].out(command.replace("TOKEN", token or ""))
        token = said if command.startswith("sluice token") else token
    site.await_pair()


@pytest.mark.slow
def test_a_site_from_bare_machines(make_site):
    if not shutil.which("mpicc.openmpi"):
        pytest.skip("needs openmpi")
    own_nss = [Path("/etc", name).read_text() for name in ("nsswitch.conf", "passwd", "group")]
    site = make_site()
    directory = Slapd(site, USERS, GROUPS)
    follow_the_guide(site)
    head, login = site.head, site["login"]
    assert login.out("sinfo -h -o '%N %T'") == "n[1-4] idle"

    # Jobs have their owners' groups from LDAP, which also decide who may use a partition.
    head.write(
        "/etc/sluice/slurm.conf", "PartitionName=lab Nodes=ALL AllowGroups=physics\n", append=True
    )
    head.run("scontrol reconfigure")
    groups = "srun -N4 sh -c 'id -G | xargs -n1 | sort | xargs' | uniq -c"
    assert login.out(groups, user="ann").split() == ["4", "21001", "22001", "22002"]
    assert login.out(groups, user="bob.Smith").split() == ["4", "21002", "22002"]
    assert login.out("srun -p lab id -un", user="ann") == "ann"
    assert "group" in login.fails("srun -p lab true", user="bob.Smith")

    # Those who are logged in go on without the directory.
    shell = login.popen(
        f"echo; read; {groups}; sbatch -W -Q -p lab -o ids --wrap 'id -G'; cat ids",
        user="ann",
        stdin=-1,
    )
    shell.stdout.readline()
    directory.stop()
    assert not site["n3"].out("getent passwd ann", check=False)
    said, complaint = shell.communicate("\n", timeout=120)
    assert [sorted(line.split()) for line in said.splitlines()] == [
        ["21001", "22001", "22002", "4"],
        ["21001", "22001", "22002"],
    ], complaint
    directory.start()
    eventually(lambda: login.out("getent passwd ann", check=False))

    # A revoked node is refused, also when its daemon comes again.
    head.run("sluice keys revoke n4")
    assert login.out("sinfo -h -p main -n n4 -o '%T %E'") == "down* Key revoked"
    site["n4"].stop("sluiced")
    site["n4"].start("sluiced")
    eventually(lambda: f"refused a connection from {site['n4'].address}" in head.log("sluicectld"))
    assert login.out("srun -N3 hostname | sort", user="ann").split() == NODES[:3]
    site["n4"].join()

    # Every daemon is restarted in turn under an MPI job.
    site.run("mpicc.openmpi", "-o", "rounds", REPOSITORY / "tests/conformance/cases/mpi/rounds.c")
    job = login.popen("srun -N4 -J rounds ./rounds enough >rounds.out", user="ann", env=MPI)
    output = site.work / "rounds.out"

    def await_progress():
        size = output.stat().st_size if output.exists() else 0
        eventually(
            lambda: job.poll() is not None or (output.exists() and output.stat().st_size > size)
        )
        assert job.poll() is None, job.stderr.read()

    await_progress()
    everyone = [(host, daemon) for host in site.hosts.values() for daemon in host.daemons()]
    assert len(everyone) == 9
    for signal in ("TERM", "KILL"):
        for host, daemon in everyone:
            host.stop(daemon, signal)
            host.start(daemon)
            site.await_pair()
            await_progress()
    (site.work / "enough").touch()
    assert job.wait(120) == 0, job.stderr.read()
    lines = output.read_text().splitlines()
    assert lines == [f"round {i + 1} sum 6" for i in range(len(lines))]
    eventually(
        lambda: (
            login.out("sacct -anX --name=rounds -o state,restarts").split() == ["COMPLETED", "0"]
        )
    )
    assert own_nss == [
        Path("/etc", name).read_text() for name in ("nsswitch.conf", "passwd", "group")
    ]
