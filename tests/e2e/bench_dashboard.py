"""Times the dashboard on a small cluster and on a large one, in one run.

    /usr/bin/python3 tests/e2e/bench_dashboard.py [--nodes 10000] [--jobs 100000] [--seconds 40]

It needs a build, and `deploy/install-packages browser`. Four nodes of each cluster have daemons; the
others are declared, and never register. The jobs wait. It fails if a view of the large cluster takes
over five times as long to draw as that of the small one, or if 50 open pages make the controller
answer over twice as many requests as one does.
"""

import argparse
import contextlib
import os
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from browser import Browser
from bus import Dealer, batch_job
from harness import DEFAULT_CONF, Cluster, eventually
from monitors import Web

SMALL, PARTITIONS, BATCH, REPEATS, PAGES = (100, 1000), 4, 500, 7, 50
MOST_VIEW_RATIO, MOST_LOAD_RATIO = 5, 2
DRAWN = {
    "overview": "canvas",
    "nodes": "canvas",
    "jobs": "td.name",
    "jobs?search=model{n}&sort=-name": "td.name",
    "timeline": ".plot",
}
# Goes to a view, and gives the milliseconds until a frame with that element has been drawn.
VISIT = """new Promise((resolve) => {
  const began = performance.now();
  new MutationObserver((_, observer) => {
    if (!document.querySelector("%s")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - began)));
  }).observe(document, { childList: true, subtree: true });
  location.hash = "%s";
})"""


def fill(cluster, nodes, jobs):
    cluster.up()
    size = (nodes - 4) // PARTITIONS
    racks = "".join(
        f"NodeName=r{p}n[1-{size}] CPUs=64 RealMemory=256000\nPartitionName=p{p} Nodes=r{p}n[1-{size}]\n"
        for p in range(PARTITIONS)
    )
    (cluster.dir / "slurm.conf").write_text(DEFAULT_CONF + racks)
    cluster.run("scontrol reconfigure")
    with Dealer(cluster.door()) as door:
        for first in range(0, jobs, BATCH):
            bodies = (
                batch_job(
                    cluster,
                    "true",
                    name=f"model{n % 997}-run{n}",
                    partition=f"p{n % PARTITIONS}",
                    time_limit=60,
                )
                for n in range(first, min(first + BATCH, jobs))
            )
            for _ in [door.send("job_submit", body) for body in bodies]:
                assert "job_id" in door.receive()[1]


def draw_ms(page, web):
    """The median for each view. Fair share is visited in between, so that all is fetched anew."""

    def visit(view, selector):
        page.value(VISIT % (".shares", "shares"))
        return page.value(VISIT % (selector, view))

    page.open(f"{web.url}#jobs")
    page.wait_for("document.querySelector('td.name')")
    return [
        statistics.median(visit(view.format(n=n + 1), selector) for n in range(REPEATS))
        for view, selector in DRAWN.items()
    ]


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def load_of(cluster, web, pages, seconds):
    """Monitoring's requests a second, and percent of a core, while a job is submitted each second."""

    def reading(door):
        counts = door.ask("diagnostics_query")["by_user"]
        asked = sum(each["count"] for each in counts if each.get("id") == 2**32 - 1)
        return (
            asked,
            100 * cpu_seconds(cluster.pid("controller")),
            100 * cpu_seconds(web.process.pid),
        )

    def each_second():
        while time.monotonic() < end:
            yield
            time.sleep(1)

    def keep_open(_):
        version = None
        for _ in each_second():
            if version != (version := web.api("pulse")["version"]):
                for route in ("summary", "nodes", "samples", "jobs"):
                    web.get(f"/api/{route}", headers={"Accept-Encoding": "gzip"})

    with Dealer(cluster.door()) as door, ThreadPoolExecutor(pages) as visitors:
        before, end = reading(door), time.monotonic() + seconds
        visits = visitors.map(keep_open, range(pages))
        for _ in each_second():
            door.ask("job_submit", batch_job(cluster, "true", hold="user"))
        list(visits)
        return [
            (after - began) / seconds for after, began in zip(reading(door), before, strict=True)
        ]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--nodes", type=int, default=10000)
    parser.add_argument("--jobs", type=int, default=100000)
    parser.add_argument("--seconds", type=int, default=40)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        webs = []
        for nodes, jobs in (SMALL, (options.nodes, options.jobs)):
            cluster = stack.enter_context(contextlib.closing(Cluster()))
            fill(cluster, nodes, jobs)
            webs.append(web := stack.enter_context(Web(cluster)))
            eventually(lambda web=web, jobs=jobs: web.api("jobs")["total"] == jobs)
        is_good = True
        with Browser() as page:
            print("From choosing a view until it is drawn, median ms: small, large")
            for view, small, large in zip(
                DRAWN, *(draw_ms(page, each) for each in webs), strict=True
            ):
                print(f"  {view.format(n=1):32}{small:6.0f}{large:6.0f}  ratio {large / small:.1f}")
                is_good &= large <= MOST_VIEW_RATIO * small
        loads = {pages: load_of(cluster, web, pages, options.seconds) for pages in (1, PAGES)}
        for pages, (requests, controller, own) in loads.items():
            print(
                f"{pages} open: {requests:.1f} requests a second; the controller takes {controller:.1f}% of a core, and sluice web {own:.1f}%"
            )
        status = Path(f"/proc/{web.process.pid}/status").read_text()
        print("sluice web peaked at", int(status.split("VmHWM:")[1].split()[0]) // 1024, "MiB")
        sys.exit(not (is_good and loads[PAGES][0] <= MOST_LOAD_RATIO * loads[1][0]))


if __name__ == "__main__":
    main()
