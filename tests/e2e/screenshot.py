"""Renews docs/images/dashboard.png, from a local cluster with a made-up workload.

    sudo /usr/bin/python3 tests/e2e/screenshot.py [--stay]

It needs a build, and `deploy/install-packages screenshot`. --stay leaves the picture alone, and
keeps the cluster and its dashboard running until it is interrupted.
"""

import contextlib
import math
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from browser import Browser
from bus import Dealer
from harness import REPOSITORY, Cluster
from monitors import Web

CPUS, GPUS = 88 * 64 + 16 * 48 + 8 * 96, 16 * 4
CONF = """\
ClusterName=demo
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=2600
GresTypes=gpu
AccountingStorageTRES=gres/gpu
PriorityType=priority/multifactor
PriorityWeightFairshare=10000
NodeName=c[01-88] CPUs=64 RealMemory=262144
NodeName=g[01-16] CPUs=48 RealMemory=524288 Gres=gpu:a100:4
NodeName=m[1-8] CPUs=96 RealMemory=1048576
PartitionName=compute Nodes=c[01-88] Default=YES
PartitionName=gpu Nodes=g[01-16]
PartitionName=bigmem Nodes=m[1-8]
"""
ACCOUNTS = {"ada": "climate", "bo": "climate", "cy": "genomics", "di": "physics", "eli": "vision"}
JOBS = [
    ("ada", "ocean-spinup", "-N16 --exclusive -t 14:00:00"),
    ("di", "lattice-qcd", "-N12 --exclusive -t 9:00:00"),
    ("bo", "forecast", "-N8 --exclusive -t 3:00:00"),
    ("cy", "align", "--array=1-14 -c 40 -t 2:00:00"),
    ("di", "n-body", "--array=1-9 -c 56 -t 6:00:00"),
    ("bo", "ensemble", "--array=1-24 -c 36 -t 5:00:00"),
    ("eli", "pretrain", "-p gpu -N6 --gpus-per-node=4 -c 44 -t 20:00:00"),
    ("eli", "sweep", "-p gpu --array=1-7 --gpus=3 -c 30 -t 4:00:00"),
    ("cy", "fold", "-p gpu --array=1-5 --gpus=1 -c 12 -t 1:30:00"),
    ("cy", "assembly", "-p bigmem --array=1-5 -c 64 --mem=800G -t 18:00:00"),
    ("ada", "ocean-main", "-N40 --exclusive -t 8:00:00"),
    ("di", "lattice-large", "-N32 --exclusive -t 6:00:00"),
    ("bo", "reanalysis", "--array=1-12 -N4 --exclusive -t 7:00:00"),
    ("eli", "finetune", "-p gpu --array=1-6 -N2 --gpus-per-node=4 -c 40 -t 6:00:00"),
    ("ada", "ocean-main", "--array=1-4 -t 1:00:00 --dependency=singleton"),
    ("cy", "variants", "--array=1-40%6 -c 8 -t 0:30:00"),
    ("bo", "nightly", "-t 1:00:00 --begin=now+8hours"),
]


def add_users(cluster):
    """To this mount namespace only."""
    lines = [f"{user}:x:{61000 + i}:100::/tmp:/bin/sh\n" for i, user in enumerate(ACCOUNTS)]
    passwd = cluster.write("passwd", Path("/etc/passwd").read_text() + "".join(lines))
    cluster.run("mount", "--bind", passwd, "/etc/passwd")


def add_past_week(cluster):
    chance, now = random.Random(1), int(time.time())
    since = now // 3600 * 3600 - 7 * 86400
    lines = ["JobID|User|Account|Start|End|State|AllocTRES"]
    for start in range(since, now, 3600):
        day = math.sin(start / 86400 * math.tau)
        cpus = CPUS * (0.83 + 0.06 * day + 0.05 * math.sin(start / 50000) + chance.gauss(0, 0.012))
        gpus = GPUS * (0.62 + 0.16 * day + 0.1 * math.sin(start / 81000) + chance.gauss(0, 0.02))
        user = chance.choices(list(ACCOUNTS), weights=(6, 3, 2, 4, 1))[0]
        run = f"{start}|{min(start + 3600, now)}|COMPLETED|cpu={cpus:.0f},gres/gpu={gpus:.0f}"
        lines.append(f"{4000 + len(lines)}|{user}|{ACCOUNTS[user]}|{run}")
    cluster.run("sluice", "import", cluster.write("history", "\n".join(lines) + "\n"))
    with Dealer(cluster.door()) as door:
        began = door.ask("period_query", {"since": since, "until": now + 1})["periods"][0]["start"]
        size = {"start": since, "end": began, "amounts": f"cpu={CPUS},gres/gpu={GPUS}"}
        door.ask("history_import", {"periods": [size], "archive_of": "demo"})


def enliven(cluster):
    add_users(cluster)
    cluster.up(CONF)
    for account in sorted(set(ACCOUNTS.values())):
        cluster.run(f"sacctmgr -i add account {account} fairshare={len(account)}")
    for user, account in ACCOUNTS.items():
        cluster.run(f"sacctmgr -i add user {user} account={account}")
    add_past_week(cluster)
    cluster.run("scontrol update node=c43,c44 state=drain reason='fan replacement'")
    cluster.run("scontrol update node=c71 state=down reason='memory errors'")
    cluster.run(
        "scontrol create reservation=course start=now duration=6:00:00 nodes=c[85-88] user=ada"
    )
    for user, name, options in JOBS:
        cluster.submit("-J", name, *options.split(), "--wrap=exec sleep 86400", user=user)


def photograph(web):
    with Browser() as page:
        page.look(1280, 832)
        page.open(f"{web.url}#overview?span=week")
        page.wait_for("document.querySelector('canvas') && document.querySelector('path')")
        target = REPOSITORY / "docs/images/dashboard.png"
        target.parent.mkdir(exist_ok=True)
        squeeze = ["pngquant", "--strip", "--speed=1", "128", "-"]
        target.write_bytes(subprocess.check_output(squeeze, input=page.screenshot()))


def main():
    if not os.environ.get("SLUICE_OWN_MOUNTS"):
        again = ["unshare", "--mount", "env", "SLUICE_OWN_MOUNTS=1", sys.executable, "-B"]
        os.execvp("unshare", [*again, *sys.argv])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.closing(Cluster()) as cluster, contextlib.suppress(KeyboardInterrupt):
        enliven(cluster)
        with Web(cluster) as web:
            if "--stay" in sys.argv:
                print(web.url, cluster.env["SLURM_CONF"], flush=True)
                signal.pause()
            photograph(web)


if __name__ == "__main__":
    main()
