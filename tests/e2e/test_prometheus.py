"""The metrics and the alerts in deploy/prometheus, with a real Prometheus."""

import contextlib
import json
import re
import socket

import pytest
from harness import REPOSITORY, eventually
from monitors import Web, fetch, prometheus_program
from test_standby import CONF as PAIR_CONF
from test_standby import IMPATIENT, roles

pytestmark = pytest.mark.slow

CONF = PAIR_CONF + "GresTypes=gpu\nNodeName=g1 Gres=gpu:a100:2\nPartitionName=gpu Nodes=g1\n"
EXAMPLE = REPOSITORY / "deploy/prometheus"
RULES = (EXAMPLE / "alerts.yml").read_text()


@pytest.fixture
def web(cluster):
    roles(cluster)
    cluster.submit("--hold", "--wrap=true")
    with Web(cluster, env=IMPATIENT) as running:
        yield running


def test_promtool_accepts_the_metrics_and_the_rules(cluster, web):
    promtool = prometheus_program("promtool")
    text = web.get("/metrics").body.decode()
    assert cluster.run(promtool, "check", "metrics", input=text).stderr == ""
    said = cluster.out(promtool, "check", "config", EXAMPLE / "prometheus.yml")
    assert f"SUCCESS: {RULES.count('- alert:')} rules found" in said


def test_the_rules_and_the_manual_name_the_metrics_that_there_are(web):
    text = web.get("/metrics").body.decode()
    samples = {name.partition("{")[0] for name in web.metrics()}
    assert set(re.findall(r"sluice_\w+", RULES)) <= samples
    families = set(re.findall(r"^# TYPE sluice_(?:partition_)?(\w+)", text, re.M))
    manual = (REPOSITORY / "docs/monitoring.md").read_text()
    rows = re.findall(r"^\| (`sluice_.*?) \|", manual, re.M)
    assert set(re.findall(r"`sluice_(\w+)", " ".join(rows))) == families


def test_prometheus_scrapes_it_and_raises_alerts(cluster, web):
    """With the example's files, but for the port and the lengths of time."""
    cluster.write("alerts.yml", re.sub(r" +for: \w+\n", "", RULES))
    example = (EXAMPLE / "prometheus.yml").read_text()
    hurried = example.replace(":6880", f":{web.port}").replace("15s", "1s")
    cluster.write("prometheus.yml", f"global: {{ evaluation_interval: 1s }}\n{hurried}")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with open(cluster.work / "prometheus.log", "w") as log:
        listen = f"--web.listen-address=127.0.0.1:{port}"
        prometheus = cluster.popen(prometheus_program("prometheus"), *options, listen, stderr=log)

    def query(expression):
        with contextlib.suppress(ConnectionError, ValueError):  # while it starts
            return json.loads(fetch(port, f"/api/v1/query?query={expression}").body)["data"][
                "result"
            ]
        return []

    def firing():
        found = {series["metric"]["alertname"] for series in query("ALERTS")}
        return {name for name in found if not name.endswith(("Slow", "Busy"))}  # as this machine is

    assert eventually(lambda: query("sluice_jobs_pending"))[0]["value"][1] == "1"
    assert not firing()
    cluster.run("scontrol update node=g1 state=drain reason=fan")
    leader, standby = roles(cluster)
    cluster.kill(standby)
    eventually(lambda: firing() == {"SluiceNodesOutOfService", "SluiceStandbyBehind"})
    cluster.kill(leader)
    eventually(lambda: firing() == {"SluiceControllerDown"})
    prometheus.terminate()
    prometheus.wait()
