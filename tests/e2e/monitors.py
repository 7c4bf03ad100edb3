"""A running `sluice web`, and Debian's Prometheus to scrape it."""

import contextlib
import http.client
import json
import os
import re
import signal
import tempfile
import urllib.parse
from pathlib import Path

from guest import CACHE, output_of
from harness import PATIENCE_S, SLUICE, eventually


def fetch(port, path, method="GET", **options):
    with contextlib.closing(
        http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_S)
    ) as server:
        server.request(method, path, **options)
        response = server.getresponse()
        response.body = response.read()
        return response


class Web:
    """It listens at a free port of loopback, and has read the cluster once."""

    def __init__(self, cluster, *arguments, **options):
        self.process = cluster.popen(SLUICE, "web", "--listen=0", *arguments, **options)
        said = self.process.stdout.readline()
        found = re.match(r"Listening at (http://127\.0\.0\.1:(\d+)/)", said)
        assert found, said + self.process.stderr.read()
        self.url, self.port = found[1], int(found[2])

    def __enter__(self):
        eventually(lambda: self.metrics()["sluice_last_reading_time_seconds"], "it has read")
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        _, self.log = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == 0, self.log

    def get(self, path, **options):
        return fetch(self.port, path, **options)

    def api(self, route, status=200, **parameters):
        response = self.get(f"/api/{route}?{urllib.parse.urlencode(parameters)}")
        assert response.status == status, response.body
        return json.loads(response.body)

    def metrics(self):
        """By name with its labels."""
        lines = self.get("/metrics").body.decode().splitlines()
        samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
        return {name: float(value) for name, _, value in samples}

    def wait_metrics(self, wanted):
        seen = {}

        def agree():
            seen.update(self.metrics())
            return all(seen.get(name) == value for name, value in wanted.items())

        with contextlib.suppress(AssertionError):
            eventually(agree)
        assert {name: seen.get(name) for name in wanted} == wanted


def prometheus_program(name):
    """The package is unpacked and not installed, since installing it starts a service."""
    unpacked = CACHE.parent / "prometheus"
    if not unpacked.exists():
        unpacked.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=unpacked.parent) as folder:
            try:
                output_of("apt-get", "download", "prometheus", cwd=folder)
            except AssertionError:  # the lists of packages are missing or old
                output_of(*(["sudo"] if os.geteuid() else []), "apt-get", "update")
                output_of("apt-get", "download", "prometheus", cwd=folder)
            output_of("dpkg-deb", "--extract", *Path(folder).glob("*.deb"), "root", cwd=folder)
            with contextlib.suppress(OSError):  # another test was quicker
                Path(folder, "root").rename(unpacked)
    return unpacked / "usr/bin" / name
