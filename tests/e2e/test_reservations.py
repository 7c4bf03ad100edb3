"""Reservations through the commands. Their scheduling is tested on the simulated core."""

import json

import pytest
from harness import DEFAULT_CONF, OTHER_USER, USER

CONF = DEFAULT_CONF + (
    f"Licenses=seat:3\nPartitionName=own Nodes=n[3-4] AllowReserve={USER} MaxReserveTime=60\n"
)
NOW = "StartTime=now Duration=30"


def fields(cluster, name):
    shown = cluster.out(f"scontrol -o show reservation {name}")
    return dict(word.split("=", 1) for word in shown.split())


@pytest.mark.root
def test_a_reservation_lasts_and_is_on_record(make_cluster):
    cluster = make_cluster(CONF)
    cluster.run(f"scontrol create res=r {NOW} Users={USER} TRES=node=2,cpu=2,1,license/seat=2")
    cluster.run("scontrol update res=r Flags+=daily,purge_comp=10 MaxStartDelay=5 Duration-=10")
    job = cluster.submit("--reservation=r", "-Lseat", "--wrap", "sleep 600", user=USER)
    cluster.wait_state(job, "RUNNING")
    before = fields(cluster, "r")
    assert before["Flags"] == "DAILY,PURGE_COMP=00:10:00"
    assert (before["Nodes"], before["CoreCnt"], before["Duration"]) == ("n[1-2]", "3", "00:20:00")
    assert "Reserved=2" in cluster.out("scontrol show licenses")

    cluster.kill("controller")
    cluster.revive()
    cluster.run("scontrol reconfigure")
    assert fields(cluster, "r") == before
    [listed] = json.loads(cluster.out("sinfo -T --json"))["reservations"]
    assert (listed["name"], listed["licenses"]) == ("r", "seat:2")
    assert "reservation r is in main" in cluster.fails("scontrol delete PartitionName=main")
    cluster.run("scancel -R r")
    cluster.wait_done(job)
    cluster.run("scontrol delete res r")
    assert cluster.out(f"sacct -nXP -j {job} -o Reservation,ReservationId") == "r|1"

    def reserve(user, keys):
        return cluster.run(f"scontrol create res {NOW} Users={user} {keys}", user=user, check=False)

    assert "AllowReserve" in reserve(OTHER_USER, "Nodes=n3").stderr
    assert "only nodes of partition own" in reserve(USER, "Nodes=n1").stderr
    assert reserve(USER, "NodeCnt=1").stdout == f"Reservation created: {USER}_2\n"
    assert cluster.out("sinfo -h -p own -t resv -o '%N %i'") == f"n3 {USER}_2"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("Nodes=n1 Flags=sometimes", "sometimes is none of MAINT,"),
        ("Nodes=n1 Flags=daily,weekly", "only one way"),
        ("Nodes=n1 Flags=replace", "go with NodeCnt"),
        ("Nodes=n1 Flags=hourly Duration=61", "make it shorter"),
        ("Nodes=n9", "there is no node n9"),
        ("Nodes=n[1-3] CoreCnt=1,1", "2 numbers for 3 nodes"),
        ("Nodes=n1 CoreCnt=999", "cores, not 999"),
        ("NodeCnt=999999999k", "Invalid NodeCnt"),
        ("TRES=gres/gpu=1", "cannot be reserved"),
        ("Licenses=none", "there is no license none"),
        ("Nodes=n1 Colour=red", "Unknown parameter Colour"),
        ("Nodes=n1 'ReservationName=a b'", "no commas or spaces"),
        ("", "must be specified"),
    ],
)
def test_bad_keys_are_named(cluster, keys, words):
    assert words in cluster.fails(f"scontrol create reservation {NOW} Users=root {keys}")
    assert cluster.out("scontrol show res") == "No reservations in the system"
