"""Where daemons log, and what systemd and logrotate expect of them."""

import os
import signal
import socket
from pathlib import Path

from harness import DEFAULT_CONF, PATIENCE_S, eventually


def test_logs_go_to_their_files_and_follow_a_rotation(make_cluster):
    cluster = make_cluster(None)
    logs = cluster.work
    cluster.up(f"{DEFAULT_CONF}SlurmctldLogFile={logs}/ctld.log\nSlurmdLogFile={logs}/%n.log\n")
    eventually(lambda: "registered as n2" in (logs / "n2.log").read_text())
    assert f"the log goes on in {logs}/n2.log" in cluster.log("n2")
    assert "on in" in cluster.log("controller")

    for daemon, name, number in [
        ("controller", "ctld.log", signal.SIGUSR2),
        ("n1", "n1.log", signal.SIGUSR2),
        ("n2", "n2.log", signal.SIGHUP),
    ]:
        (logs / name).rename(logs / "rotated")
        cluster.kill(daemon, number)
        eventually((logs / name).exists)
        cluster.kill(daemon, signal.SIGTERM)
        assert "stopping on SIGTERM" in (logs / name).read_text()
        assert "stopping" not in (logs / "rotated").read_text()
    cluster.revive()

    (cluster.dir / "slurm.conf").write_text(DEFAULT_CONF + "SlurmdDebug=error\n")
    cluster.run("scontrol reconfigure && srun -w n3 true")
    for daemon in ("n3", "controller"):
        cluster.kill(daemon, signal.SIGTERM)
    assert "stopping on SIGTERM" in cluster.log("controller")
    assert "stopping" not in cluster.log("n3") + (logs / "n3.log").read_text()
    cluster.revive()


def test_a_log_that_cannot_be_opened_stops_nothing(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "SlurmdLogFile=/no/such/folder/log\nSlurmctldDebug=3\n")
    assert cluster.out("srun -w n1 echo ran") == "ran"
    assert "cannot log to /no/such/folder/log: No such file" in cluster.log("n1")


def test_systemd_is_told_of_readiness_and_the_journal_of_priorities(cluster):
    command = Path(f"/proc/{cluster.pid('n1')}/cmdline").read_text().split("\0")[:-1]
    cluster.kill("n1", signal.SIGTERM)
    journal, stream = socket.socketpair()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, journal, stream:
        manager.bind(str(cluster.root / "notify"))
        manager.settimeout(PATIENCE_S)
        journal.settimeout(PATIENCE_S)
        status = os.fstat(stream.fileno())
        variables = {
            "NOTIFY_SOCKET": cluster.root / "notify",
            "JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino}",
        }
        daemon = cluster.popen(*command, env=variables, stderr=stream, cwd=cluster.dir)
        assert manager.recv(100) == b"READY=1"
        with journal.makefile() as lines:
            assert "<6>registered as n1\n" in lines
        daemon.terminate()
        assert daemon.wait(PATIENCE_S) == 0
