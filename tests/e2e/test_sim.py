"""sluice sim, on small traces whose outcome is known or comes from an EASY of the test's own."""

import gzip
import heapq
import json
import random
import xml.etree.ElementTree as ElementTree
from collections import namedtuple
from html.parser import HTMLParser
from statistics import mean

import pytest
from harness import REPOSITORY, eventually

Job = namedtuple("Job", "submit run limit cpus user", defaults=[1])

SHORTEST_FIRST = REPOSITORY / "deploy/examples/shortest-first.conf"

# The second blocks the third, which would end before the second can start.
THREE = [Job(0, 600, 600, 3), Job(10, 100, 120, 4, 2), Job(20, 5, 60, 1)]

SITE = """\
ClusterName=site
SelectTypeParameters=CR_Core_Memory
GresTypes=gpu
AccountingStorageTRES=gres/gpu
Prolog=/nowhere/prolog
PrologSlurmctld=/nowhere/prolog
NodeName=c[1-2] CPUs=4 RealMemory=8000
NodeName=g1 CPUs=8 RealMemory=8000 Gres=gpu:2
PartitionName=cpu Nodes=c[1-2] Default=YES MaxTime=2:00:00 AllowGroups=staff
PartitionName=gpu Nodes=g1
"""

SACCT = """\
JobID|User|Account|Partition|Submit|Start|End|Timelimit|State|AllocTRES
1|ann|physics|cpu|2030-01-07T08:00:00|2030-01-07T08:00:00|2030-01-07T09:00:00|02:00:00|COMPLETED|cpu=2,mem=12G,node=2
1.batch||physics||2030-01-07T08:00:00|2030-01-07T08:00:00|2030-01-07T09:00:00||COMPLETED|cpu=1,mem=6G,node=1
2|bo|arts|cpu|2030-01-07T08:10:00|2030-01-07T11:00:00|2030-01-07T11:10:00|00:30:00|FAILED|cpu=1,mem=4G,node=1
3_1|ann|physics|gpu|2030-01-07T08:00:00|2030-01-07T08:00:00|2030-01-07T08:30:00|01:00:00|COMPLETED|cpu=1,gres/gpu=2,mem=1G,node=1
3_2|ann|physics|gpu|2030-01-07T08:00:00|2030-01-07T08:30:00|2030-01-07T09:00:00|01:00:00|COMPLETED|cpu=1,gres/gpu=1,mem=1G,node=1
4|bo|arts|cpu|2030-01-07T08:20:00|None|2030-01-07T08:21:00|00:30:00|CANCELLED by 7|
5|bo|arts|cpu|2030-01-07T08:30:00|2030-01-07T08:30:00|Unknown|00:30:00|RUNNING|cpu=1,mem=1G,node=1
6|bo|arts|gone|2030-01-07T08:40:00|2030-01-07T08:40:00|2030-01-07T08:41:00|00:30:00|COMPLETED|cpu=1,mem=1G,node=1
7|bo|arts|cpu|2030-01-07T08:50:00|2030-01-07T08:50:00|2030-01-07T08:51:00|1-00:00:00|COMPLETED|cpu=1,mem=1G,node=1
"""


def swf(jobs, cpus=4):
    lines = [f"; MaxProcs: {cpus}"] + [
        f"{number} {job.submit} 0 {job.run} {job.cpus} -1 -1 {job.cpus} {job.limit} -1 1 "
        f"{job.user} {job.user} -1 -1 -1 -1 -1"
        for number, job in enumerate(jobs, 1)
    ]
    return "\n".join(lines) + "\n"


def random_jobs(seed, cpus, unit):
    chance, jobs, now = random.Random(seed), [], 0
    for _ in range(400):
        now += chance.choice([0, 1, 60, 600, 1500])
        limit = chance.randint(1, 7200 // unit) * unit
        run = chance.choice([limit, chance.randint(1, limit), chance.randint(1, min(limit, 30))])
        width = chance.choice([1, 1, 2, chance.randint(1, cpus), chance.randint(1, cpus)])
        jobs.append(Job(now, run, limit, width, chance.randint(1, 5)))
    return jobs


def easy_waits(jobs, cpus):
    """Lifka's EASY: a job may pass if it leaves the start of the first one that waits as it is."""
    arrivals, queue, running, waits = list(enumerate(jobs))[::-1], [], [], {}
    while arrivals or running:
        now = min([job.submit for _, job in arrivals[-1:]] + [entry[0] for entry in running[:1]])
        while running and running[0][0] == now:
            cpus += heapq.heappop(running)[2]
        while arrivals and arrivals[-1][1].submit == now:
            queue.append(arrivals.pop())
        shadow = spare = None
        for number, job in list(queue):
            outlasts = shadow is not None and now + job.limit > shadow
            if job.cpus <= cpus and not (outlasts and job.cpus > spare):
                queue.remove((number, job))
                heapq.heappush(running, (now + job.run, now + job.limit, job.cpus))
                waits[number] = now - job.submit
                cpus -= job.cpus
                spare = spare - job.cpus if outlasts else spare
            elif shadow is None:
                shadow, spare = min(
                    (time, free - job.cpus)
                    for _, time, _ in running
                    if (free := cpus + sum(n for _, end, n in running if end <= time)) >= job.cpus
                )
    return [waits[number] for number in range(len(jobs))]


@pytest.fixture
def place(make_cluster):
    return make_cluster(None)


def figures(place, trace, *options):
    place.write("trace", trace)
    return json.loads(place.out("sluice", "sim", "trace", "--json", *options))


def by_name(groups, key):
    return {group["name"]: group[key] for group in groups}


@pytest.mark.parametrize("seed, cpus, unit", [(1, 16, 60), (2, 100, 60), (3, 7, 1), (4, 64, 1)])
def test_easy_is_the_classic_one(place, seed, cpus, unit):
    jobs = random_jobs(seed, cpus, unit)
    waits = easy_waits(jobs, cpus)
    pairs = list(zip(jobs, waits, strict=True))
    found = figures(place, swf(jobs, cpus), "--easy")
    assert found["jobs"] == len(jobs)
    assert found["mean_wait"] == pytest.approx(mean(waits))
    assert found["max_wait"] == max(waits)
    assert found["mean_bounded_slowdown"] == pytest.approx(
        mean(max(1, (wait + job.run) / max(10, job.run)) for job, wait in pairs)
    )
    span = max(job.submit + wait + job.run for job, wait in pairs) - jobs[0].submit
    work = sum(job.run * job.cpus for job in jobs)
    assert found["utilization"] == pytest.approx(work / span / cpus)
    assert by_name(found["by_account"], "mean_wait") == pytest.approx(
        {f"group{n}": mean(wait for job, wait in pairs if job.user == n) for n in range(1, 6)}
    )


def test_configurations_side_by_side(place):
    place.write("fifo.conf", "SchedulerType=sched/builtin\n")
    place.write("big.conf", "NodeName=n[1-8]\nPartitionName=p Nodes=ALL Default=YES\n")
    easy, fifo = figures(place, swf(THREE), "--easy", "--conf", "fifo.conf")["configurations"]
    assert by_name(easy["by_size"], "max_wait") == {"1": 0, "3-4": 590}
    assert by_name(fifo["by_size"], "max_wait") == {"1": 680, "3-4": 590}
    assert figures(place, swf(THREE), "--conf", "big.conf")["max_wait"] == 0
    assert figures(place, swf(THREE), "--cpus", "8")["max_wait"] == 0

    lines = place.out("sluice sim trace --try SchedulerType=sched/builtin").splitlines()
    assert lines[1:3] == ["A: defaults", "B: SchedulerType=sched/builtin"]
    assert "Longest wait 00:09:50 00:11:20 +15.3%" in [" ".join(line.split()) for line in lines]


def test_the_example_puts_short_jobs_first_and_starves_none(place, make_cluster):
    hour = 3600
    stream = [Job(n * hour, hour, hour, 4) for n in range(100)]
    jobs = [stream[0], Job(1, 2 * hour, 2 * hour, 4, 2), *stream[1:]]
    easy, example = figures(place, swf(jobs), "--easy", "--conf", SHORTEST_FIRST)["configurations"]
    assert by_name(easy["by_account"], "max_wait")["group2"] < hour
    assert 54 * hour <= by_name(example["by_account"], "max_wait")["group2"] <= 55 * hour

    nodes = "NodeName=n1 CPUs=1\nPartitionName=p Nodes=n1 Default=YES\n"
    live = make_cluster(None)
    assert "warning" not in live.up(nodes + SHORTEST_FIRST.read_text()).stderr
    live.wait_state(first := live.submit("--wrap", "sleep 300"), "RUNNING")
    long, short = (live.submit("-t", limit, "--wrap", "sleep 300") for limit in (60, 5))
    live.run("scancel", first)
    live.wait_state(short, "RUNNING")
    assert live.state(long) == "PENDING"


def test_the_rules_of_the_standard_format(place):
    jobs = [Job(0, 900, 60, 1), Job(0, 0, 60, 1), Job(0, 9, -1, 1), Job(0, 9, 60, -1)]
    found = figures(place, swf([*jobs, Job(0, 9, 60, 5)]))
    assert (found["jobs"], found["mean_turnaround"]) == (1, 60)
    assert {key for key, count in found["left_out"].items() if count == 1} == {
        "no_run_time",
        "no_time_limit",
        "no_cpus",
        "too_wide",
    }


@pytest.mark.parametrize(
    "change",
    [
        gzip.compress,
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"),
        lambda text: text.replace(b" ", b"\t").replace(b"\t600", b"\t600.00").rstrip(),
        lambda text: b"\n".join([text.split(b"\n")[0], *text.split(b"\n")[:0:-1]]),
    ],
    ids=["gzip", "windows", "tabs", "unsorted"],
)
def test_a_trace_as_people_save_it(place, change):
    wanted = figures(place, swf(THREE))
    (place.work / "saved").write_bytes(change(swf(THREE).encode()))
    assert json.loads(place.out("sluice sim --json - <saved")) == wanted


@pytest.mark.parametrize(
    "line, said",
    [
        ("9 50 0 5", "trace, line 5: it has 4 fields"),
        ("9 50 0 x5" + " 1" * 14, 'trace, line 5: field 4 is "x5"'),
        ("9 nan" + " 1" * 16, 'trace, line 5: field 2 is "nan"'),
        ("9 -7" + " 1" * 16, "trace, line 5: field 2, the submit time"),
        ("9 \0", "trace, line 5: it is not text"),
    ],
)
def test_a_damaged_line_is_named(place, line, said):
    place.write("trace", f"{swf(THREE)}{line}\n")
    assert said in place.fails("sluice sim trace")
    result = place.run("sluice sim trace --skip-damaged")
    assert said in result.stderr
    assert "3 jobs of 2 users" in result.stdout and "1 damaged" in result.stdout


@pytest.mark.parametrize(
    "command, said",
    [
        ("sluice sim", "name one trace"),
        ("sluice sim nowhere", "cannot open nowhere"),
        ("sluice sim .", "Is a directory"),
        ("sluice sim /dev/null", "no job to replay"),
        ("sluice sim /dev/zero", "line 1: it is longer"),
        ("gzip <trace | head -c 40 | sluice sim -", "cannot unpack"),
        ("tail -n +2 trace | sluice sim -", "give --cpus"),
        ("sluice sim trace --try NoSuchKey=1", "NoSuchKey"),
        ("sluice sim trace --conf nowhere", "cannot open nowhere"),
        ("sluice sim trace --easy --easy --easy --easy --easy", "at most 4"),
        ("sluice sim trace -S 2031-01-01", "between --starttime and --endtime"),
        ("sluice sim trace --html no/page.html", "cannot write no/page.html"),
        ("sluice sim trace --try 'sacctmgr show user'", "takes add, modify"),
        ("sluice sim trace --sacctmgr 'modify job 1 set Comment=x'", "no jobs to change"),
        ("sluice sim trace --sacctmgr 'modify qos normal set Colour=1'", "Colour"),
        ("sluice sim trace --accounts sacct", "sacct: line 1"),
        ("tail -n +2 sacct | sluice sim -", "without -n"),
        ("sed 4s/T11/T31/ sacct | sluice sim - --cpus 8", "line 4: Start"),
    ],
)
def test_mistakes_are_named(place, command, said):
    place.write("trace", swf(THREE))
    place.write("sacct", SACCT)
    assert said in place.fails(command)


def test_a_slurm_sites_jobs_wait_for_memory_and_gpus(place):
    place.write("site.conf", SITE)
    place.write("gres.conf", "NodeName=g1 Name=gpu File=/dev/nvidia[0-1]\n")
    found = figures(place, SACCT, "--conf", "site.conf")
    assert by_name(found["by_partition"], "max_wait") == {"cpu": 3000, "gpu": 1800}
    assert by_name(found["by_account"], "jobs") == {"physics": 3, "arts": 1}
    assert by_name(found["by_partition"], "utilization")["gpu"] == pytest.approx(3600 / 4200 / 8)
    assert (found["left_out"]["no_run_time"], found["left_out"]["unfinished"]) == (1, 1)
    refused, stuck = (obstacle["reason"] for obstacle in found["obstacles"])
    assert "no partition gone" in refused and "PartitionTimeLimit" in stuck
    assert figures(place, SACCT, "--cpus", "8")["jobs"] == 6


def test_fair_share_and_accounts_can_be_tried(place):
    """The first user has had the machine for an hour when both want it."""
    jobs = [Job(0, 3600, 3600, 4), Job(10, 600, 600, 4), Job(20, 600, 600, 4, 2)]
    fair = "PriorityType=priority/multifactor;PriorityWeightFairshare=1000"
    place.write("site.cfg", "Cluster - 'far'\nParent - 'root'\nAccount - 'group2':Fairshare=0\n")

    def second_users_wait(*options):
        found = figures(place, swf(jobs), *options)["configurations"]
        return [by_name(each["by_account"], "max_wait")["group2"] for each in found]

    no_share = "sacctmgr -i modify account group2 set Fairshare=0"
    assert second_users_wait("--try", fair, "--try", f"{fair};{no_share}") == [4180, 3580, 4180]
    assert second_users_wait("--try", fair, "--accounts", "site.cfg") == [4180, 4180]
    mended = ("--sacctmgr", "modify account group2 set Fairshare=1")
    assert second_users_wait("--try", fair, "--accounts", "site.cfg", *mended) == [4180, 3580]
    said = place.run("sluice sim trace --sacctmgr 'modify account gruop2 set Fairshare=0'").stderr
    assert "Nothing modified" in said


def test_limits_and_preemption_can_be_tried(place):
    jobs = [Job(0, 600, 600, 2), Job(0, 600, 600, 2), Job(100, 60, 60, 4, 2)]
    capped = "AccountingStorageEnforce=limits;sacctmgr modify qos normal set MaxJobsPerUser=1"
    urgent = "PreemptType=preempt/qos;sacctmgr add qos urgent Priority=9 Preempt=normal;"
    urgent += "sacctmgr modify user user2 set QOS=urgent;PreemptMode="
    options = ("--try", capped, "--try", urgent + "SUSPEND,GANG", "--try", urgent + "CANCEL")
    plain, cap, suspend, cancel = figures(place, swf(jobs), *options)["configurations"]
    assert by_name(plain["by_account"], "max_wait") == {"group1": 0, "group2": 500}
    assert by_name(cap["by_account"], "max_wait")["group1"] >= 600
    assert by_name(suspend["by_account"], "mean_turnaround") == {"group1": 660, "group2": 60}
    assert (cancel["jobs"], cancel["cut_short"]) == (1, 2)


def test_this_clusters_history(cluster):
    cluster.run("scontrol create res Reservation=r Nodes=ALL Users=-nobody Start=now Duration=9")
    whole = ("-N4", "--exclusive", "-t1", "--reservation=r")
    jobs = [cluster.submit(*whole, "--wrap", "true") for _ in range(3)]
    eventually(lambda: cluster.state(jobs[-1]) == "COMPLETED")
    cluster.submit("--hold", "--wrap", "true")
    cluster.run("sacctmgr -i add qos live")
    cluster.run(
        "sluice sim --history --sacctmgr 'modify account root set DefaultQOS=live QOS=live'"
    )
    present, tried = json.loads(
        cluster.out("sluice sim --history --json --try 'DownNodes=n4 State=DOWN Reason=x'")
    )["configurations"]
    assert (present["name"], present["jobs"], present["utilization"]) == ("slurm.conf", 3, 1)
    assert (tried["jobs"], tried["never_started"], tried["mean_wait"]) == (0, 3, None)


def test_the_page_stands_alone_and_keeps_names_as_text(place):
    name = "<script>&'\x1b"
    place.write("trace", SACCT.replace("physics", name))
    printed = place.out("sluice sim trace --cpus 2 --easy --try KillWait=1 --html page.html")
    assert "\x1b" not in printed
    page = (place.work / "page.html").read_text()
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.update([tag, *dict(attributes)])
    parser.feed(page)
    assert not tags & {"script", "src", "href"}
    charts = [
        ElementTree.fromstring("<svg" + part.split("</figure>")[0])
        for part in page.split("<svg")[1:]
    ]
    assert [len(chart.findall("polyline")) for chart in charts[:3]] == [2, 2, 2]
    assert "<script>&'\\x1b" in {text.text for chart in charts for text in chart.iter("text")}
    assert "nan" not in page
