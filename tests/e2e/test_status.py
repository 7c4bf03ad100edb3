"""squeue, sinfo and sacct, as programs call them."""

import json
import os
import pty
import re

import pytest
from bus import Dealer
from harness import eventually

US, RS = "\x1f", "\x1e"
PAGE = 2000

CONF = """\
ClusterName=test
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=2
NodeName=n[1-3] CPUs=4 RealMemory=4000 Features=ib
NodeName=big1 CPUs=8 RealMemory=8000
PartitionName=main Nodes=n[1-3] Default=YES MaxTime=UNLIMITED PriorityTier=1
PartitionName=a-partition-with-a-long-name Nodes=big1 MaxTime=30 PriorityTier=5
PartitionName=secret Nodes=n3 Hidden=YES
"""
LONG = "a-partition-with-a-long-name"


def held(cluster, *options):
    return cluster.submit("-H", *options, "--wrap", "true")


def running(cluster, *options, script="sleep 300"):
    job = cluster.submit(*options, "--wrap", script)
    cluster.wait_state(job, "RUNNING")
    return job


def ended(cluster, *options, script="true"):
    job = cluster.submit(*options, "--wrap", script)
    cluster.wait_done(job)
    return job


def parsed(cluster, *command):
    return json.loads(cluster.out(*command))


def test_an_empty_filter_lists_nothing(cluster):
    held(cluster)
    for option in ["-u", "-A", "-p", "-n", "-q", "-L", "-R"]:
        assert cluster.out("squeue", "-h", option, "") == "", option
    assert cluster.out("sinfo", "-h", "-p", "") == ""
    assert cluster.out("sinfo", "-h", "-t", "", "-o", "%N").strip() == ""


def test_unknown_ids_fail_only_when_alone(cluster):
    said = cluster.fails("squeue", "-h", "-j", "999999")
    assert said.startswith("slurm_load_jobs error: Invalid job id specified")
    assert cluster.out("squeue", "--noheader", "--jobs=999999,999999") == ""
    assert cluster.out("sacct", "-n", "-j", "999999") == ""


def test_an_unreachable_controller_has_the_words_that_mean_try_again(cluster):
    env = {"SLUICE_DOOR": cluster.work / "nothing.sock", "SLUICE_TIMEOUT": 1}
    said = cluster.fails("squeue", "-h", "-j", "1", env=env)
    assert said.startswith("slurm_load_jobs error: Unable to contact slurm controller")


def test_the_polling_commands_of_workflow_tools(cluster):
    job = running(cluster, "-J", "uuid", "-w", "n2", "-t", "10")
    array = held(cluster, "-a", "0-2")
    me = os.geteuid()
    codes = "BF,CA,CD,CF,CG,DL,F,NF,OOM,PD,PR,RD,RF,RH,RQ,RS,RV,S,SE,SI,SO,ST,TO"
    expected = {
        f"squeue --noheader --format='%i %t' --job '{job}'": f"{job} R",
        "squeue '--format=%i|%T' --states=all --noheader --name uuid": f"{job}|RUNNING",
        "squeue --noheader -o '%i %t' --only-job-state -t R": f"{job} R",
        f"squeue -h -j {job} -o '%T %B'": "RUNNING n2",
        f"squeue --user={me} --state={codes} --noheader --format=%K -r -j {array}": "0\n1\n2",
        "squeue -hO JobArrayID:,StateCompact:.3,Reason:.12 --me -t PD": (
            f"{array}_[0-2] PD JobHeldUser"
        ),
        "squeue -h --notme": "",
        "squeue -h -w n2 -o %i": job,
        f"squeue -a -r -h '-o %A,%T,%r' -j{job}": f" {job},RUNNING,None",
        f"sacct -X --noheader --format=jobid,state%20 --job '{job}'": f"{job:12} {'RUNNING':>20} ",
        f"sacct -o JobID,State,NodeList --parsable2 -X -j {job} -j {array}": (
            f"JobID|State|NodeList\n{job}|RUNNING|n2\n{array}_[0-2]|PENDING|None assigned"
        ),
        "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State "
        "--starttime 2020-01-01T00:00 --endtime now --name uuid": f"{job}|RUNNING",
        f"sacct -j {job} -n -X -o nodelist%-256": "n2".ljust(257),
        f"sacct --parsable -nX '--delimiter=^|^' --format=State,Timelimit --jobs={job}": (
            "RUNNING^|^00:10:00^|^"
        ),
        "sinfo '-aho %F/%C'": " 1/3/0/4/1/19/0/20",
        "sinfo -h -o %P -p main": "main*",
        "sinfo -h -N -o %R -n big1": LONG,
        "sinfo -h -N -n n2 -O 'NodeList: ,AllocMem: ,CPUsState: ,StateLong: ,Gres: ,GresUsed:'": (
            "n2 100 1/3/0/4 mixed (null) (null)"
        ),
    }
    assert {command: cluster.out(command) for command in expected} == expected
    assert "invalid option" in cluster.fails("sacct", "-nu", me, "-o", "Account%256", "|", "-1")


def test_the_formats_of_open_ondemand(cluster):
    job = held(cluster, "-x", "n1")
    letters = "aABcCdDeEfFgGhHiIjJkKlLmMnNoOqPQrStTuUvVwWxXyYzZb"
    by_letter = RS + US.join(f"%{letter}" for letter in letters)
    lines = cluster.out("squeue", "--all", "--noconvert", "-o", by_letter, "-j", job).split("\n")
    row = dict(zip(letters, lines[1].removeprefix(RS).split(US), strict=True))
    assert lines[0].startswith(f"{RS}ACCOUNT{US}JOBID{US}")
    assert (row["A"], row["m"], row["x"], row["Y"], row["b"]) == (
        job,
        "100M",
        "n1",
        "(null)",
        "N/A",
    )
    by_name = f"JobID:{US},ExcNodes:{US},tres-alloc:{US},"
    assert cluster.out("squeue", "-O", by_name, "-j", job, "-M", "test").split("\n") == [
        "CLUSTER: test",
        f"JOBID{US}EXC_NODES{US}TRES_ALLOC{US}",
        f"{job}{US}n1{US}cpu=1,mem=100M,node=1,billing=1{US}",
    ]


def test_every_listed_field_can_be_shown(cluster):
    done = ended(cluster, script="srun true")
    names = cluster.out("sacct", "--helpformat").split()
    shown = cluster.out("sacct", f"--format={','.join(names)},", "--parsable", f"--jobs={done}")
    header, *rows = (line.split("|") for line in shown.split("\n"))
    assert header == [*names, ""]
    assert [len(row) for row in rows] == [len(header)] * 3
    job = dict(zip(header, rows[0], strict=True))
    assert re.fullmatch(r"s[0-9A-Z]{13}", job["SLUID"])
    assert re.fullmatch(r"00:00:\d\d", job["Planned"])

    job = running(cluster)
    jobs, steps = cluster.out("squeue", "--helpformat").split("Fields of a job step")
    nodes = cluster.out("sinfo", "--helpformat")
    for command, listed in (
        (["squeue", "-j", job], jobs),
        (["squeue", "-s", "-j", job], steps),
        (["sinfo", "-p", LONG], nodes),
    ):
        names = re.findall(r"^  (?:%\w|  )  (\S+)", listed, re.M)
        row = cluster.out(*command, "-hO", ",".join(f"{name}:{US}" for name in names))
        assert row.count(US) == len(names) > 20


def test_steps_are_listed_and_chosen(cluster):
    job = running(cluster, "-n2", "-w", "n1", script="srun -J inner sleep 300")
    listed = f"{job}.0 inner 2 n1\n{job}.batch batch 1 n1"
    eventually(lambda: cluster.out("squeue", "-h", "-s", "-o", "%i %j %A %N") == listed)
    assert cluster.out("squeue", "-ho", "%j", "--steps", f"{job}.0") == "inner"
    assert cluster.out("sacct", "-nP", "-o", "JobName", "-j", f"{job}.0") == "inner"


def test_start_priority_and_hidden_partitions(cluster):
    later = cluster.submit("--begin=2037-01-02", "--wrap", "true")
    sooner = cluster.submit("--begin=2037-01-01", "-p", f"main,{LONG}", "-t5", "--wrap", "true")
    secret = held(cluster, "-p", "secret")
    assert cluster.out("squeue", "-ah", "--start", "-o", "%i %S").split("\n") == [
        f"{sooner} 2037-01-01T00:00:00",
        f"{later} 2037-01-02T00:00:00",
        f"{secret} N/A",
    ]
    assert cluster.out("squeue", "-hP", "-S", "-p", "-o", "%P", "-j", sooner) == f"{LONG}\nmain"
    assert cluster.out("sinfo", "-aho", "%R", "-S", "-R").split() == ["secret", "main", LONG]


def test_iterate_lists_again(cluster):
    watcher = cluster.popen("squeue", "-h", "-i", "1", "-o", "%j")
    assert watcher.stdout.readline() == "\n"
    held(cluster, "-J", "arrival")
    assert "arrival\n" in watcher.stdout
    watcher.terminate()


def test_sinfo_fits_long_names_and_shows_empty_partitions(cluster):
    lines = cluster.out("sinfo", "-p", f"main,{LONG}", "-n", "big1").split("\n")
    assert lines[1:] == [
        f"{'main*':28}    up   infinite      0    n/a ",
        f"{LONG}    up      30:00      1   idle big1",
    ]


def test_json_of_jobs_steps_and_nodes(cluster):
    job = running(cluster, "-w", "n1", "-c2", "--mem=1G", "-t", "5")
    listing = parsed(cluster, "squeue", "--json", "-j", job)
    assert listing["errors"] == []
    assert listing["meta"]["slurm"]["cluster"] == "test"
    [shown] = listing["jobs"]
    assert (shown["job_id"], shown["job_state"]) == (int(job), ["RUNNING"])
    assert shown["time_limit"] == {"set": True, "infinite": False, "number": 5}
    assert (shown["memory_per_node"]["number"], shown["memory_per_cpu"]["set"]) == (1024, False)
    [node] = shown["job_resources"]["nodes"]["allocation"]
    assert (node["name"], node["cpus"]["count"]) == ("n1", 2)
    assert [core["status"] for core in node["sockets"][0]["cores"]] == [["ALLOCATED"]] * 2
    assert parsed(cluster, "squeue", "--json", "-n", "no such name")["jobs"] == []
    assert parsed(cluster, "squeue", "--json", "-s")["steps"][0]["id"] == f"{job}.batch"

    mixed, idle = parsed(cluster, "sinfo", "--json", "-p", "main")["sinfo"]
    assert (mixed["node"]["state"], mixed["memory"]["allocated"]) == (["MIXED"], 1024)
    assert (idle["nodes"]["nodes"], idle["cpus"]["idle"]) == (["n2", "n3"], 8)

    [past] = parsed(cluster, "sacct", "--json", "-j", ended(cluster, script="exit 3"))["jobs"]
    assert past["state"]["current"] == ["FAILED"]
    assert past["exit_code"]["return_code"]["number"] == 3
    assert [step["step"]["name"] for step in past["steps"]] == ["batch"]

    assert f"\n    job_id: {job}\n" in cluster.out("squeue", "--yaml", "-j", job)


def test_a_users_text_cannot_drive_a_terminal_or_break_json(cluster):
    job = held(cluster, "--comment", b"a\x1b[2J\n\x7f\xc2\x9b\xff")
    for command in (
        ["squeue", "-h", "-o", "%k"],
        ["sacct", "-nPX", "-o", "Comment"],
        ["squeue", "--json"],
        ["sacct", "--yaml"],
    ):
        shown = cluster.run(*command, "-j", job, text=False).stdout
        assert b"[2J" in shown
        assert not re.search(rb"[\x00-\x09\x0b-\x1f\x7f]|\xc2\x9b", shown)
    assert cluster.run("squeue", "-hj", job, "-o", "%k", text=False).stdout.count(b"\n") == 1
    [shown] = parsed(cluster, "squeue", "--json", "-j", job)["jobs"]
    assert shown["comment"] == "a\x1b[2J\n\x7f\x9b\ufffd"


def test_a_script_is_exact_in_a_pipe_and_harmless_on_a_terminal(cluster):
    text = "#!/bin/sh\n\techo '\x1b[2J'\n"
    job = cluster.submit("-H", cluster.write("script.sh", text))
    assert cluster.out("sacct", "-B", "-j", job) == f"Batch Script for {job}\n{'-' * 80}\n{text}"
    screen, terminal = pty.openpty()
    cluster.run("sacct", "-nB", "-j", job, stdout=terminal)
    os.close(terminal)
    assert os.read(screen, 4096).startswith(b"#!/bin/sh\r\n\techo '\\x1b[2J'\r\n")
    os.close(screen)


def test_sacct_filters_that_it_applies_itself(cluster):
    small = ended(cluster, "-J", "own", "-t", "5", "-C", "ib")
    large = ended(cluster, "-J", "own", "-t", "20", "-N2", "-n4")
    for options, expected in {
        "-i 2": [large],
        "-I 1-4": [small, large],
        "-k 5": [small],
        "-k 10 -K 30": [large],
        "-C ib": [small],
        "-C i": [],
        "-R JobHeldUser": [],
    }.items():
        assert cluster.out(f"sacct -nPX --name own -o JobID {options}").split() == expected
    job = held(cluster)
    assert cluster.out(f"sacct -nP -j {job},{small} -R JobHeldUser -o Reason") == "JobHeldUser"


def test_all_of_a_nodes_memory_is_shown_as_an_amount(cluster):
    job = ended(cluster, "--mem=0")
    assert cluster.out("sacct", "-nPX", "-o", "ReqMem", "-j", job) == "4000M"


def test_truncate_cuts_times_to_the_window(cluster):
    job = running(cluster)
    window = "-S 2037-01-01T00:00 -E 2037-01-01T00:05"
    assert cluster.out(f"sacct -nPXT -j {job} {window} -o Start") == "2037-01-01T00:00:00"


def test_array_lists_each_waiting_task(cluster):
    array = held(cluster, "-a", "1-3")
    cluster.run("scontrol", "update", f"JobId={array}_2", "Comment=changed")
    tasks = [f"{array}_{index}" for index in (1, 2, 3)]
    assert cluster.out("sacct", "-nPX", "--array", "-o", "JobID", "-j", array).split() == tasks
    assert cluster.out("squeue", "-hr", "-S", "i", "-o", "%i").split() == tasks
    assert cluster.out("squeue", "-h", "-o", "%i") == f"{array}_[1-3]"
    assert len(cluster.out("squeue", "-h", "--array-unique", "-o", "%i").split()) == 2


def test_listings_go_on_beyond_a_page(cluster):
    spec = {"name": "many", "work_dir": "/", "begin": 2**32}
    jobs = []
    with Dealer(cluster.door()) as dealer:
        while len(jobs) <= PAGE:
            for _ in range(50):
                dealer.send("job_submit", {"spec": spec, "script": b"#!/bin/sh\n"})
            jobs += [dealer.receive()[1]["job_id"] for _ in range(50)]
    ids = [str(job) for job in sorted(jobs)]
    assert cluster.out("squeue", "-h", "-S", "-i", "-o", "%i").split() == ids[::-1]
    cluster.run("scancel", "--name=many")
    history = ["sacct", "--name=many", "-S", "2020-01-01", "-E", "2200-01-01"]
    assert cluster.out(*history, "-nPX", "-o", "JobID").split() == ids
    assert len(parsed(cluster, *history, "--json")["jobs"]) == len(ids)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("squeue -o %99999999999i", "at most 10000 characters"),
        ("squeue -O Colour", "Invalid job format specification: Colour"),
        ("squeue -S Colour", "Invalid sort specification"),
        ("squeue -u no-such-user", "Invalid user"),
        ("squeue -w n9", "Invalid node name"),
        ("squeue -M elsewhere", "No cluster 'elsewhere'"),
        ("squeue --json=v0.0.37", "use v0.0.41"),
        ("squeue 17", "name jobs with -j"),
        ("sinfo -t sleepy", "Bad state string"),
        ("sinfo -n 'n[1-9999999999]'", "n[1-9999999999]"),
        ("sacct -B", "name them with -j"),
        ("sacct --units=X", "use K, M, G, T or P"),
        ("sacct -i 4-2", "--nnodes"),
        ("sacct -S now -E now-1hour", "after end time"),
    ],
)
def test_bad_input_is_refused_by_cause(cluster, command, words):
    assert words in cluster.fails(command)
