"""sluice backup and sluice restore."""

import pytest

CONF = "ClusterName=test\nNodeName=n1 CPUs=4\nPartitionName=main Nodes=n1 Default=YES\n"


def refused(cluster, verb, file):
    return cluster.fails("sluice", verb, "--dir", cluster.dir, file)


@pytest.mark.parametrize("standby", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_restored_cluster_runs_nothing_twice(make_cluster, standby):
    cluster = make_cluster(CONF + standby * "BackupController=spare\n")
    controllers = ["controller", "standby"][: 1 + standby]

    def submit(name, *arguments):
        script = f"echo {name} >> runs; until [ -e {name} ]; do sleep 0.05; done"
        return cluster.submit(*arguments, "--wrap", script)

    ends, lasts = submit("ends"), submit("lasts")
    waits = submit("waits", f"--dependency=afterok:{ends}")
    cluster.wait_state(lasts, "RUNNING")
    if standby:
        cluster.run("scontrol takeover")
    cluster.sluice("backup", "copy")
    assert (cluster.work / "copy").stat().st_mode & 0o777 == 0o600
    cluster.run("touch ends waits")
    cluster.wait_state(waits, "COMPLETED")
    newest = cluster.submit("-H", "--wrap", "true")
    assert "stop it first" in refused(cluster, "restore", "copy")

    for daemon in controllers:
        cluster.kill(daemon)
    (cluster.dir / "state/sluice.db").write_text("damaged")
    assert "now held until scontrol release: 1." in cluster.sluice("restore", "copy").stdout
    cluster.revive()
    cluster.wait_state(ends, "FAILED")
    assert cluster.out("squeue", "-h", "-j", waits, "-o", "%r") == "JobHeldUser"
    assert int(cluster.submit("--wrap", "true")) > int(newest)
    cluster.run("touch lasts")
    cluster.wait_state(lasts, "COMPLETED")
    assert sorted((cluster.work / "runs").read_text().split()) == ["ends", "lasts", "waits"]
    assert "RESTORED" in cluster.out("sluice events --since=0 --no-follow")


def test_a_bad_backup_changes_nothing(make_cluster):
    cluster = make_cluster(CONF)
    cluster.sluice("backup", "copy")
    assert "exists; name a new file" in refused(cluster, "backup", "copy")
    assert "No such file" in refused(cluster, "backup", "nowhere/copy")
    cluster.down()
    store = cluster.dir / "state/sluice.db"
    before = store.read_bytes()

    cluster.run("head -c 20000 copy > cut; echo text > text; cp copy newer; cp copy other")
    cluster.run("sqlite3", "newer", "PRAGMA user_version = 99")
    cluster.run("sqlite3", "other", "UPDATE cluster SET name = 'other'")
    for file, words in {
        "missing": "No such file",
        "cut": "is damaged",
        "text": "is damaged",
        "newer": "has format 99",
        "other": 'belongs to the cluster "other"',
    }.items():
        assert words in refused(cluster, "restore", file)
    assert store.read_bytes() == before
    assert sorted(path.name for path in store.parent.glob("*.db")) == ["sluice.db"]
