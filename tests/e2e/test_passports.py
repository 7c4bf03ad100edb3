"""The files for a site of many hosts. The fault suite runs daemons on them."""

import subprocess

import pytest
from harness import SLUICE

NODES = "NodeName=n[1-2] NodeAddr=10.0.1.[1-2]\n"
PAIR = "SlurmctldHost=head1(10.0.0.1)\nSlurmctldHost=head2\n"


def issue(folder, conf, login="gate"):
    (folder / "slurm.conf").write_text(conf)
    options = [f"--conf={folder}/slurm.conf", f"--login={login}"]
    return subprocess.run(
        [SLUICE, "passports", *options, folder / "keys"], capture_output=True, text=True
    )


def passport(folder, host, program):
    path = folder / "keys" / host / f"{program}.passport"
    assert path.stat().st_mode & 0o777 == 0o600
    return dict(line.split("=", 1) for line in path.read_text().splitlines())


def roster(folder, host):
    rows = map(str.split, (folder / "keys" / host / "roster").read_text().splitlines())
    return [" ".join([name, roles, *address]) for name, roles, _, *address in rows]


def test_addresses_and_roles_follow_the_settings(tmp_path):
    shared = "NodeName=v[1-2] NodeHostname=fd00::9 Port=[7001-7002]\n"
    assert issue(tmp_path, PAIR + NODES + shared, "head1,n2").returncode == 0
    assert roster(tmp_path, "head2") == [
        "head1@controller controller tcp://10.0.0.1:6820",
        "head2 controller tcp://head2:6820",
        "head1 login",
        "n1 node tcp://10.0.1.1:6818",
        "n2 login,node tcp://10.0.1.2:6818",
        "v1 node tcp://[fd00::9]:7001",
        "v2 node tcp://[fd00::9]:7002",
    ]
    door = passport(tmp_path, "head1", "sluice-broker")
    assert (door["controller"], door["standby_events"]) == (
        "tcp://10.0.0.1:6817",
        "tcp://head2:6819",
    )
    assert passport(tmp_path, "n1", "sluiced")["listen"] == "tcp://0.0.0.0:6818"
    guests = [passport(tmp_path, name, "sluiced") for name in ("v1", "v2")]
    assert guests[0]["listen"] == "tcp://[::]:7001" and guests[0]["door"] != guests[1]["door"]
    assert [path.name for path in (tmp_path / "keys/n1").iterdir()] == ["sluiced.passport"]
    assert "signing_secret" not in door


def test_old_key_names_and_a_range_of_ports(tmp_path):
    conf = "ControlAddr=127.0.0.2\nControlMachine=a\nBackupController=b\nBackupAddr=10.0.0.2\n"
    assert (
        issue(tmp_path, f"{conf}SlurmctldPort=7000-7009\nSlurmdPort=7001\n{NODES}").returncode == 0
    )
    assert passport(tmp_path, "a", "sluicectld")["events"] == "tcp://127.0.0.2:7002"
    assert roster(tmp_path, "a")[1] == "b controller tcp://10.0.0.2:7003"


def test_a_site_that_grows_keeps_its_keys(tmp_path):
    issue(tmp_path, "SlurmctldHost=head1\nNodeName=n1\n")
    node, first = passport(tmp_path, "n1", "sluiced"), passport(tmp_path, "head1", "sluicectld")
    issue(tmp_path, PAIR + NODES)
    assert passport(tmp_path, "n1", "sluiced")["secret_key"] == node["secret_key"]
    assert passport(tmp_path, "head2", "sluicectld")["signing_secret"] == first["signing_secret"]


@pytest.mark.parametrize(
    ("conf", "login", "words"),
    [
        ("NodeName=n[1-2] NodeHostname=box", "gate", "a Port each"),
        ("NodeName=n[1-3] Port=7001-7002", "gate", "2 ports for 3 nodes"),
        ("NodeName=n1 Port=0", "gate", "from 1 to 65535"),
        (f"{NODES}SlurmctldPort=65535", "gate", "four ports"),
        (f"{NODES}SlurmctldHost=head(10.0.0.1", "gate", "HOST(ADDRESS)"),
        (NODES, "../up", "cannot have files"),
        (NODES, "", "--login"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tmp_path, conf, login, words):
    result = issue(tmp_path, conf + "\n", login)
    assert result.returncode == 1 and words in result.stderr
    assert not (tmp_path / "keys").exists()
