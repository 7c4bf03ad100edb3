"""The sites in deploy/examples, on real daemons: each limit and each preemption takes effect."""

import re
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from harness import REPOSITORY, eventually

pytestmark = [pytest.mark.root, pytest.mark.slow]

EXAMPLES = REPOSITORY / "deploy/examples"
BASIC, RESEARCHER, LEAD = "games", "news", "mail"
OWNER, GUEST, OTHER_GUEST = "games", "news", "mail"
SLEEP = "echo $$ >pid.$SLURM_JOB_ID; exec sleep 900"


def open_site(make_cluster, example, *users, name="slurm"):
    files = {path.name: path.read_text() for path in (EXAMPLES / example).glob("*.conf")}
    site = make_cluster(None)
    assert "warning" not in site.up(files[f"{name}.conf"], files).stderr
    said = site.run(EXAMPLES / example / "accounts.sh", *users)
    assert "warning" not in (said.stdout + said.stderr).lower()
    return site


def start(site, user, options, command=SLEEP):
    return site.submit(*options.split(), "--wrap", command, user=user)


def run(site, user, options):
    job = start(site, user, options)
    site.wait_state(job, "RUNNING")
    return job


def refusal(site, user, options):
    return site.fails("sbatch", *options.split(), "--wrap", "true", user=user)


def field(site, job, name):
    return re.search(rf"\b{name}=(\S+)", site.out("scontrol", "show", "job", job))[1]


def expect_wait(site, user, options, reason):
    job = start(site, user, options)
    eventually(lambda: field(site, job, "Reason") == reason, f"{options} waits for {reason}")
    return job


def expect_cap(site, user, options, most, reason):
    """So many such jobs run, and one more waits."""
    array = start(site, user, f"{options} --array=0-{most}")

    def tally():
        return Counter(site.out(f"squeue -hr -j {array} -o '%t %r'").splitlines())

    eventually(lambda: tally() == {"R None": most, f"PD {reason}": 1}, f"{options}: {reason}")
    site.clear_queue()


def restarts(site, job):
    return int(field(site, job, "Restarts"))


@pytest.fixture
def university(make_cluster):
    return open_site(make_cluster, "university", BASIC, RESEARCHER, LEAD)


def test_each_limit_of_the_university_holds(university):
    site = university
    for user, jobs in (BASIC, 10), (RESEARCHER, 30), (LEAD, 50):
        expect_cap(site, user, "", jobs, "QOSMaxJobsPerUserLimit")
    expect_cap(site, BASIC, "-c64 --mem=1G", 4, "QOSMaxCpuPerUserLimit")
    expect_cap(site, BASIC, "-p highmem --mem=500G", 2, "QOSMaxMemoryPerUser")
    expect_cap(site, RESEARCHER, "-n512", 2, "QOSMaxCpuPerUserLimit")
    run(site, LEAD, "-n2048")
    expect_wait(site, LEAD, "-p gpu", "QOSMaxCpuPerUserLimit")
    site.clear_queue()

    # Only the second tier has DenyOnLimit.
    assert "QOSMaxCpuPerUserLimit" in refusal(site, RESEARCHER, "-n1025")
    expect_wait(site, BASIC, "-n257 --mem-per-cpu=1G", "QOSMaxCpuPerUserLimit")
    assert "Invalid qos" in refusal(site, BASIC, "-q group_standard")
    assert "Invalid qos" in refusal(site, LEAD, "-p preemptable")

    for partition, hours, memory in [
        ("interactive", 4, "4G"),
        ("short", 24, "4G"),
        ("long", 168, "4G"),
        ("gpu", 48, "8G"),
        ("highmem", 48, "32G"),
    ]:
        job = run(site, BASIC, f"-p {partition} -t {hours}:00:00")
        assert field(site, job, "MinMemoryCPU") == memory
        expect_wait(site, BASIC, f"-p {partition} -t {hours}:01:00", "PartitionTimeLimit")
    assert field(site, run(site, BASIC, "-p preemptable"), "TimeLimit") == "UNLIMITED"


def test_each_tier_of_the_university_preempts_those_below(university):
    site, node = university, "-w node01 --exclusive"
    basic = run(site, BASIC, f"-p preemptable {node}")
    researcher = expect_wait(site, RESEARCHER, node, "Resources")
    began, exposed = (field(site, basic, name) for name in ("StartTime", "PreemptEligibleTime"))
    assert datetime.fromisoformat(exposed) - datetime.fromisoformat(began) == timedelta(minutes=5)
    assert site.state(basic) == "RUNNING"

    site.run("sacctmgr -i modify qos normal,group_standard,priority_user set PreemptExemptTime=0")
    site.wait_state(researcher, "RUNNING")
    lead = run(site, LEAD, f"-p long {node}")
    assert [restarts(site, job) for job in (basic, researcher, lead)] == [1, 1, 0]
    site.run("scancel", lead)
    site.wait_state(researcher, "RUNNING")
    site.run("scancel", researcher)
    site.wait_state(basic, "RUNNING")
    lead = run(site, LEAD, node)
    assert restarts(site, basic) == 2

    # Nobody preempts the top tier, even from the highest partition.
    expect_wait(site, RESEARCHER, f"-p interactive {node}", "Resources")
    assert (site.state(lead), restarts(site, lead)) == ("RUNNING", 0)


def test_the_university_backfills_and_shares_fairly(university):
    site = university
    run(site, BASIC, "-w node01 -t 60")
    wide = expect_wait(site, BASIC, "-w node01 -c64 -t 120", "Resources")
    late = expect_wait(site, BASIC, "-w node01 -t 180", "Priority")
    run(site, BASIC, "-w node01 -t 30")
    assert {site.state(wide), site.state(late)} == {"PENDING"}
    site.run("scancel", wide, late)

    # NoReserve: nothing is kept for the top tier.
    expect_wait(site, LEAD, "-w node01 -c64 -t 120", "Resources")
    run(site, BASIC, "-w node01 -t 180")

    # Of two users of one account, the one who has used nothing comes first.
    site.run("srun -n64 -w node02 sleep 2", user=RESEARCHER)
    site.run("sacctmgr -i modify account campus set Fairshare=2")
    heavy, light = (
        start(site, user, "-q group_standard -w node01 -c64") for user in (RESEARCHER, LEAD)
    )
    assert int(field(site, light, "Priority")) > int(field(site, heavy, "Priority"))


def test_the_university_as_often_written_works_and_is_warned_of(make_cluster):
    conf = (EXAMPLES / "university/slurm.conf").read_text()
    for right, written in [
        ("AccountingStorageEnforce=limits,qos", ""),
        ("AllowQos=normal", "PreemptMode=REQUEUE"),
        ("PreemptExemptTime=00:05:00", "PreemptExemptTime=300   # five minutes"),
    ]:
        assert right in conf
        conf = conf.replace(right, written)
    site = make_cluster(None)
    warnings = site.up(conf).stderr
    assert "PreemptExemptTime=300 means minutes" in warnings
    assert "nothing can trigger PreemptMode=REQUEUE of partition preemptable" in warnings
    config = site.out("scontrol show config")
    assert re.search(r"PreemptExemptTime += 05:00:00", config)
    assert "bf_resolution=600,bf_max_time=60,bf_continue,bf_window=2880" in config
    shown = site.out("scontrol show partition long").split()
    assert {"PriorityJobFactor=20", "PriorityTier=20"} <= set(shown)

    def confirm(command):
        return site.run(f"sacctmgr {command}", input="y\n").stderr

    for qos in [
        "normal MaxJobsPerUser=10 MaxTRESPerUser=cpu=256,mem=1000G Priority=10",
        "group_standard MaxJobsPerUser=30 MaxTRESPerUser=cpu=1024 Priority=15 Flags=DenyOnLimit",
        "priority_user MaxJobsPerUser=50 MaxTRESPerUser=cpu=2048 Priority=30 Flags=NoReserve",
    ]:
        assert f"nothing enforces the limits of QOS {qos.split()[0]}" in confirm(f"add qos {qos}")
    confirm("add account researchgroup")
    confirm(f"add user {RESEARCHER} account=researchgroup")
    confirm(
        f"modify user {RESEARCHER} where account=researchgroup "
        "set qos=normal,group_standard DefaultQOS=group_standard"
    )
    confirm("modify qos priority_user set Preempt=normal,group_standard")
    confirm("modify qos group_standard set Preempt=normal")
    assert site.out("sacctmgr -nP show qos normal format=MaxJobsPU,Priority") == "10|10"

    running = run(site, RESEARCHER, "-w node01 -c64")
    waiting = expect_wait(site, RESEARCHER, "-w node01", "Resources")
    listing = site.out('squeue --format="%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R" --sort=-p')
    assert {line.split()[0] for line in listing.splitlines()[1:]} == {running, waiting}
    assert "researchgroup" in site.out("sshare -a -l")
    assert waiting in site.out("sprio -l").split()
    assert "group_sta" in site.out("sacct -S 2020-06-01 --format=JobID,Partition,QOS,State,CPUTime")


@pytest.fixture
def consortium(make_cluster):
    return open_site(make_cluster, "consortium", OWNER, f"{GUEST},{OTHER_GUEST}", name="fisica")


def is_stopped(site, job):
    path = site.work / f"pid.{job}"
    pid = int(eventually(lambda: path.exists() and path.read_text()))
    return "\nState:\tT" in Path(f"/proc/{pid}/status").read_text()


def test_each_limit_of_the_consortiums_guests_holds(consortium):
    site = consortium
    assert "Invalid account" in refusal(site, GUEST, "-p feynman.cpu")
    for user, options, message in [
        (OWNER, "-p feynman.cpu -t 8-1", "time limit"),
        (GUEST, "-t 8-1", "time limit"),
        (GUEST, "-p debug -t 241", "time limit"),
        (GUEST, "-N3", "MaxNodes=2"),
        (GUEST, "--gres=gpu:1", "QOSMaxGRESPerJob"),
        (GUEST, "-p debug --gres=gpu:1", "QOSMaxGRESPerJob"),
        (GUEST, "-p gpu.cecc", "QOSMinGRES"),
        (GUEST, "--array=0-100", "AssocMaxSubmitJobLimit"),
        (GUEST, "-n100 -t 8-0", "AssocGrpCPUMinutesLimit"),
    ]:
        assert message in refusal(site, user, options)
    assert field(site, run(site, GUEST, "--mem-per-cpu=8000"), "NumCPUs") == "10"
    site.clear_queue()

    expect_cap(site, GUEST, "", 20, "QOSGrpJobsLimit")
    expect_cap(site, GUEST, "-c50", 3, "QOSGrpNodeLimit")
    expect_cap(site, GUEST, "-p debug", 1, "QOSMaxJobsPerUserLimit")
    expect_cap(site, GUEST, "-p gpu.cecc --gres=gpu:1", 2, "QOSMaxGRESPerUser")

    # The quota is for the guests together, and not for the owners.
    first = run(site, GUEST, "-c50 -t 8-0")
    second = expect_wait(site, OTHER_GUEST, "-c50 -t 8-0", "AssocGrpCPUMinutesLimit")
    run(site, OWNER, "-p feynman.cpu -n112 -t 8-0")
    site.run("scancel", first)
    site.wait_state(second, "RUNNING")


def test_owners_suspend_guests_who_resume_by_themselves(consortium):
    site = consortium
    for theirs, own, node in [
        ("cpu.cecc", "feynman.cpu", "feynman1 -c56"),
        ("debug", "boltzmann.cpu", "boltzmann1 -c72"),
    ]:
        guest = run(site, GUEST, f"-p {theirs} -w {node}")
        assert not is_stopped(site, guest)
        owner = run(site, OWNER, f"-p {own} -w {node}")
        assert site.state(guest) == "SUSPENDED"
        eventually(lambda guest=guest: is_stopped(site, guest))
        site.run("scancel", owner)
        eventually(lambda guest=guest: not is_stopped(site, guest))
        assert (site.state(guest), restarts(site, guest)) == ("RUNNING", 0)
        site.clear_queue()


def test_guests_save_their_work_and_give_gpus_back(consortium):
    site, gpus = consortium, "-w boltzmann1 --gres=gpu:2"
    script = site.write("checkpoint.sh", (EXAMPLES / "checkpoint.sh").read_text())
    options = f"-p gpu.cecc {gpus} -o sum.out".split()
    guest = site.submit(*options, script, "100", "0.05", user=GUEST)
    output = site.work / "sum.out"
    eventually(lambda: output.exists() and "run 0 begins" in output.read_text())
    site.run(f"srun -p boltzmann.gpu {gpus} true", user=OWNER)
    site.wait_state(guest, "COMPLETED")
    assert re.search(r"before (\d+)\nrun 1 begins at \1\nthe sum is 5050\n$", output.read_text())


def test_an_owner_reserves_the_owners_nodes(consortium):
    site = consortium
    reserve = (
        "scontrol create reservation ReservationName=deadline PartitionName=feynman.cpu "
        "Nodes=feynman[1-2] StartTime=now Accounts=owners"
    )
    site.fails(f"{reserve} Duration=60", user=GUEST)
    assert "MaxReserveTime" in site.fails(f"{reserve} Duration=8-0", user=OWNER)
    site.run(f"{reserve} Duration=1-0", user=OWNER)
    guest = start(site, GUEST, "-w feynman1")
    run(site, OWNER, "-p feynman.cpu -w feynman1 --reservation=deadline")
    run(site, GUEST, "-w boltzmann1")
    assert site.state(guest) == "PENDING"
    site.run("scancel", "-u", OWNER)
    eventually(lambda: not site.out("squeue", "-h", "-u", OWNER))
    site.run("scontrol delete ReservationName=deadline", user=OWNER)
    site.wait_state(guest, "RUNNING")


def test_a_guests_job_lands_on_another_site_and_gives_way_to_its_owner(make_cluster):
    partitions = {"biocomputo": "cpu.normal.q", "qteorica": "rack", "cecc": "cpu.asociados"}
    sites = {
        name: open_site(make_cluster, "consortium", OTHER_GUEST, f"{GUEST},{OWNER}", name=name)
        for name in partitions
    }
    home = sites["biocomputo"]
    fisica = open_site(make_cluster, "consortium", OWNER, f"{GUEST},{OTHER_GUEST}", name="fisica")
    for site in fisica, sites["qteorica"], sites["cecc"]:
        site.sluice("up", "--peer", home.dir)
    home.run(EXAMPLES / "consortium/federate.sh")
    for site in fisica, *sites.values():
        eventually(lambda s=site: s.out("scontrol show federation").count("Synced:Yes") == 3)
    assert sorted(home.out("sinfo -h -p cpu.cecc -o %V").split()) == sorted([*sites, "fisica"])
    assert home.out("sinfo -h -o %R").count("cpu.cecc\n" * 4) == 1
    for name, partition in partitions.items():
        run(sites[name], OTHER_GUEST, f"-p {partition} -N2 --exclusive")

    guest = run(home, GUEST, "-c8")
    where, account, node = home.out(f"squeue -h -j {guest} -O Cluster,Account,NodeList").split()
    assert (where, account) == ("fisica", "guests")
    assert not is_stopped(home, guest)

    # The owner is at another site too, which has no such partition.
    owner = run(home, OWNER, f"-p {node[:-1]}.cpu -w {node} --exclusive")
    assert home.state(guest) == "SUSPENDED"
    eventually(lambda: is_stopped(home, guest))
    home.run("scancel", owner, user=OWNER)
    eventually(lambda: not is_stopped(home, guest))
    assert (home.state(guest), restarts(home, guest)) == ("RUNNING", 0)
