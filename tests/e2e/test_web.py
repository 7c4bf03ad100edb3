"""sluice web, as Prometheus and the page's script meet it. test_dashboard.py has the browser."""

import contextlib
import gzip
import pwd
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bus import TAGS, Dealer, Refused, batch_job
from harness import DEFAULT_CONF, PATIENCE_S, SLUICE, USER, eventually
from monitors import Web
from test_controller_restart import full_disk
from test_standby import CONF as PAIR_CONF
from test_standby import IMPATIENT, roles

CONF = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=1
GresTypes=gpu
NodeName=n[1-2] CPUs=4 RealMemory=4096
NodeName=g1 CPUs=4 RealMemory=4096 Gres=gpu:a100:4,gpu:t4:1
PartitionName=main Nodes=n[1-2] Default=YES
PartitionName=gpu Nodes=g1,n2
"""
SLEEP = "--wrap=exec sleep 600"


@pytest.fixture(scope="module")
def web(module_cluster):
    with Web(module_cluster, "--name=dash.example") as running:
        yield running


def listed(web, **parameters):
    return [row["id"] for row in web.api("jobs", **parameters)["rows"]]


def wait_listed(web, ids, **parameters):
    eventually(lambda: listed(web, **parameters) == ids, f"{parameters} lists {ids}")


def test_metrics_follow_jobs_nodes_and_gpus(cluster, web):
    before = web.metrics()
    cluster.submit("-pgpu", "--gpus=a100:3", "-c2", "--mem=1G", SLEEP)
    cluster.submit("--hold", "--array=1-5", "-c3", SLEEP)
    cluster.wait_state(cluster.submit("--wrap=exit 1"), "FAILED")
    cluster.run("scontrol update node=n2 state=drain reason=fan")
    rises = {
        "sluice_jobs_submitted_total": 7,
        "sluice_jobs_started_total": 2,
        "sluice_job_wait_seconds_count": 2,
        'sluice_job_wait_seconds_bucket{le="300"}': 2,
        'sluice_jobs_ended_total{state="failed"}': 1,
    }
    totals = {name: before[name] + rise for name, rise in rises.items()}
    web.wait_metrics(
        {
            **totals,
            "sluice_jobs_pending": 5,
            "sluice_jobs_running": 1,
            'sluice_jobs{state="pending"}': 5,
            'sluice_reason_jobs{reason="JobHeldUser"}': 5,
            'sluice_partition_pending_cpus{partition="main"}': 15,
            'sluice_partition_jobs{partition="gpu",state="running"}': 1,
            'sluice_nodes{state="drained"}': 1,
            'sluice_nodes{state="mixed"}': 1,
            'sluice_partition_nodes{partition="main",state="drained"}': 1,
            'sluice_partition_nodes{partition="gpu",state="drained"}': 1,
            'sluice_cpus{state="allocated"}': 2,
            'sluice_cpus{state="idle"}': 6,
            'sluice_cpus{state="unavailable"}': 4,
            'sluice_memory_bytes{state="allocated"}': 2**30,
            'sluice_gpus{state="idle"}': 2,
            'sluice_type_gpus{type="a100",state="allocated"}': 3,
            'sluice_type_gpus{type="t4",state="allocated"}': 0,
        }
    )
    cluster.run("sdiag --reset && scontrol reconfigure && scontrol update node=n2 state=resume")
    web.wait_metrics({**totals, 'sluice_nodes{state="drained"}': 0})
    after = web.metrics()
    for timed in ("commit", "scheduler_pass", "request"):
        count = after[f"sluice_{timed}_seconds_count"]
        assert count == after[f'sluice_{timed}_seconds_bucket{{le="+Inf"}}']
        assert count > before[f"sluice_{timed}_seconds_count"]
        assert after[f"sluice_{timed}_seconds_sum"] > before[f"sluice_{timed}_seconds_sum"]


def test_a_wait_is_counted_from_eligibility_to_the_start(cluster, web):
    before = web.metrics()
    scripts = "until [ -e queued ]; do sleep 0.02; done; sleep 2", "true"
    jobs = [cluster.submit("-N2", "--exclusive", "--wrap", script) for script in scripts]
    cluster.write("queued", "")
    cluster.wait_done(jobs[1])
    times = cluster.out(
        "sacct", "-nXP", "-oEligible,Start", "-j", ",".join(jobs), env={"SLURM_TIME_FORMAT": "%s"}
    )
    waits = [
        int(start) - int(eligible)
        for eligible, start in (line.split("|") for line in times.split())
    ]
    assert max(waits) >= 2
    rises = {"sum": sum(waits), "count": 2, 'bucket{le="1"}': sum(wait <= 1 for wait in waits)}
    names = {f"sluice_job_wait_seconds_{part}": rise for part, rise in rises.items()}
    web.wait_metrics({name: before[name] + rise for name, rise in names.items()})


def test_the_queue_is_searched_sorted_and_paged(cluster, web):
    wide = cluster.submit("-J", "Wide", "-N2", SLEEP)
    with Dealer(cluster.door()) as door:
        bodies = (batch_job(cluster, "true", name=f"held{i:02}", hold="user") for i in range(60))
        held = [str(door.ask("job_submit", body)["job_id"]) for body in bodies]
    wait_listed(web, held[49:], page=2)
    wait_listed(web, [wide], show="running")
    assert listed(web) == [wide, *held[:49]]
    assert listed(web, search="wIDe") == listed(web, search="node:n2 state:running") == [wide]
    assert listed(web, search="name:held") == listed(web, search="node:n") == []
    assert listed(web, search="held5 partition:main", sort="-name") == held[:49:-1]
    assert web.api("jobs", search="held0")["counts"] == {"running": 0, "pending": 10, "ended": 0}
    assert listed(web, page=2**32 - 1) == []
    cluster.run("scancel", held[7])
    wait_listed(web, [held[7]], search="held07", show="ended")
    assert listed(web, search="held07") == []


def test_an_array_is_followed_task_by_task(cluster, web):
    job = cluster.submit("--array=1-4%1", "-J", "tasks", SLEEP)
    wait_listed(web, [f"{job}_1", f"{job}_[2-4%1]"], search="tasks")
    cluster.run("scancel", f"{job}_1")
    wait_listed(web, [f"{job}_2", f"{job}_[3-4%1]"], search="tasks")
    assert web.api("job", id=job)["job"]["tasks"] == 2
    assert web.api("job", id=f"{job}_1")["job"]["state"] == "CANCELLED"


def test_components_and_requeued_jobs_are_listed_once(cluster, web):
    whole = cluster.submit("--hold", "-J", "once", ":", "-J", "once", SLEEP)
    again = cluster.submit("-J", "once", SLEEP)
    parts = [f"{whole}+0", f"{whole}+1"]
    wait_listed(web, [*parts, again], search="once", sort="id")
    cluster.wait_state(again, "RUNNING")
    cluster.run("scontrol", "requeuehold", again)
    cluster.run("scontrol", "update", f"job={whole}+0", "name=once-more")

    def has_followed():
        found = web.api("jobs", search="once", sort="id", show="running,pending,ended")
        assert [row["id"] for row in found["rows"]] == [*parts, again]
        return found["counts"]["pending"] == 3 and found["rows"][0]["name"] == "once-more"

    eventually(has_followed)
    assert [run["state"] for run in web.api("job", id=again)["runs"]] == ["REQUEUED", "PENDING"]
    assert web.api("job", id=parts[1])["job"]["id"] == parts[1]


def test_the_timeline_has_what_the_scheduler_plans(cluster, web):
    first = cluster.submit("-N2", "--exclusive", "-t60", SLEEP)
    second = cluster.submit("-N2", "--exclusive", "-t120", SLEEP)
    cluster.submit("--hold", SLEEP)

    def planned():
        plan = web.api("timeline", hours=4, partition="main")
        return plan["planned"]["jobs"] and plan["unplanned"] == 1 and plan

    plan = eventually(planned)
    eventually(lambda: web.metrics()['sluice_partition_longest_wait_seconds{partition="main"}'])
    assert web.metrics()['sluice_partition_longest_wait_seconds{partition="gpu"}'] == 0
    (running,), (waiting,) = plan["running"]["jobs"], plan["planned"]["jobs"]
    assert (running["id"], waiting["id"], waiting["nodes"]) == (first, second, "n[1-2]")
    assert waiting["start"] >= running["end"] and waiting["end"] - waiting["start"] == 7200
    at_minutes = (30, 120, 220)
    assert [plan["running"]["cpus"][minute] for minute in at_minutes] == [8, 0, 0]
    assert [plan["planned"]["cpus"][minute] for minute in at_minutes] == [0, 8, 0]


def test_a_job_has_its_history_and_why(cluster, web):
    job = cluster.submit("--hold", "--wrap=srun -J inner true; exit 3")
    assert "held" in web.api("why", job=job)["lines"][0]["text"]
    cluster.run("scontrol", "release", job)
    cluster.wait_state(job, "FAILED")
    found = web.api("job", id=job)
    assert (found["job"]["state"], found["job"]["exit_code"]) == ("FAILED", 3)
    states = [event["state"] for event in found["events"] if event["topic"] == "job"]
    assert [state for state in states if state != "UPDATED"] == ["PENDING", "RUNNING", "FAILED"]
    assert "inner" in [event["name"] for event in found["events"] if event["step"] == "0"]


def test_names_come_as_harmless_text(cluster, web):
    job = cluster.submit("--hold", "-J", b'"</script>\x1b[2J\xff\xe2\x80\xae\xc3\xa9', SLEEP)
    wait_listed(web, [job], search="</script>")
    assert web.api("job", id=job)["job"]["name"] == r'"</script>\x1b[2J\xff\u202eé'
    assert "script" not in web.get("/metrics").body.decode()


def test_bad_questions_are_told_what_is_wrong(web):
    for status, route, parameters, words in [
        (400, "jobs", {"sort": "colour"}, "but by queue, id, name"),
        (400, "jobs", {"show": "all"}, "not running, pending or ended"),
        (400, "jobs", {"page": "0"}, "from 1 to"),
        (400, "jobs", {"search": "a " * 9}, "may have 8 words"),
        (400, "jobs", {"search": "a" * 257}, "may have 256 bytes"),
        (400, "timeline", {"hours": "721"}, "from 1 to 720"),
        (400, "usage", {"span": "year"}, "day, week or month"),
        (404, "timeline", {"partition": "none"}, "Invalid partition"),
        (404, "node", {"name": b"\xff"}, "there is no node"),
        (404, "job", {"id": "999999"}, "there is no job 999999"),
        (404, "job", {"id": "x"}, "Invalid job id"),
    ]:
        assert words in web.api(route, status, **parameters)["error"]


def test_it_answers_only_reading_by_its_own_names(web):
    def status(path="/", host="localhost", method="GET", body=None, **headers):
        return web.get(path, method=method, body=body, headers={"Host": host, **headers}).status

    for host in ("localhost:80", "127.0.0.1", "[::1]:6880", "DASH.example:443"):
        assert status(host=host) == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.example", "", "[::1"):
        assert status(host=host) == status("/metrics", host) == 421
    assert status(method="HEAD") == 200
    assert status(method="POST") == status(method="DELETE") == 405
    assert status(body="x") == 413
    assert status("/../index.html") == status("/api/") == 404
    with contextlib.suppress(ConnectionResetError):  # it closes with some of that unread
        assert status(Cookie="x" * 20000) == 431
    packed = web.get("/style.css", headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(packed.body) == web.get("/style.css").body
    assert "default-src 'none'" in web.get("/").headers["Content-Security-Policy"]


def test_connections_are_limited(web):
    def held():
        return len(list(Path(f"/proc/{web.process.pid}/fd").iterdir()))

    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(("127.0.0.1", web.port)))
            for _ in range(850)
        ]
        eventually(lambda: held() >= 768)
        idle[0].sendall(b"GET /api/pulse HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert idle[0].recv(12) == b"HTTP/1.1 200"
        assert held() < 800
    assert web.get("/").status == 200


@pytest.mark.slow
def test_a_request_that_never_ends_is_cut_off(web):
    with socket.create_connection(("127.0.0.1", web.port), timeout=1) as slow:

        def is_closed():
            try:
                slow.sendall(b"G")
                return not slow.recv(1)
            except OSError as trouble:
                return not isinstance(trouble, TimeoutError)

        eventually(is_closed)


def test_more_pages_ask_the_controller_no_more(cluster, web):
    job = cluster.submit("--hold", SLEEP)
    wait_listed(web, [job])

    def questions():
        with Dealer(cluster.door()) as door:
            counts = door.ask("diagnostics_query")["by_type"]
        return sum(each["count"] for each in counts if each["id"] != TAGS["diagnostics_query"])

    def open_page(_):
        for route in ("pulse", "summary", "nodes", "jobs", "timeline", "shares"):
            web.api(route)
        web.api("job", id=job)
        web.api("usage", span="day")
        web.get("/metrics")

    before = questions()
    with ThreadPoolExecutor(25) as visitors:
        list(visitors.map(open_page, range(200)))
    assert questions() - before < 200


def test_private_data_is_kept_from_visitors_whoever_serves_them(make_cluster):
    cluster = make_cluster()
    job = cluster.submit("-J", "secret", SLEEP)
    stranger = "JobID|User|JobName|Start|End|AllocCPUS\n900|nouser|secret|1700000000|1700000060|1\n"
    cluster.run("sluice", "import", cluster.write("history", stranger))
    with Web(cluster) as public, Web(cluster, "--show-private", "--only-metrics") as admins:
        wait_listed(public, [job], show="running")
        assert public.api("job", id=900)["job"]["name"] == "secret"

        (cluster.dir / "slurm.conf").write_text(DEFAULT_CONF + "PrivateData=all\n")
        cluster.run("scontrol reconfigure")
        public.wait_metrics({'sluice_private{data="jobs"}': 1, "sluice_jobs_running": 1})
        routes = [
            "summary",
            "jobs",
            "nodes",
            "node?name=n1",
            "timeline",
            "shares",
            "usage?span=day",
        ]
        routes += [f"job?id={job}", "job?id=900", f"why?job={job}", "why?job=900", "why?node=n1"]
        for path in ["/metrics", *(f"/api/{route}" for route in routes)]:
            said = public.get(path).body.decode()
            assert not any(word in said for word in ("secret", '"n1"', '"main"')), path
        for refused in (
            f"job?id={job}",
            "job?id=900",
            f"why?job={job}",
            "why?job=900",
            "why?node=n1",
        ):
            assert public.get(f"/api/{refused}").status in (403, 404), refused
        assert not [
            name for name in public.metrics() if name.startswith(("sluice_nodes", "sluice_jobs{"))
        ]

        admins.wait_metrics({'sluice_jobs{state="running"}': 1, 'sluice_nodes{state="mixed"}': 1})
        assert admins.get("/").status == admins.get("/api/jobs").status == 404


@pytest.mark.root
def test_root_is_given_up_and_a_user_shows_not_even_their_own_jobs(make_cluster):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=jobs\n")
    job = cluster.submit("--hold", SLEEP, user=USER)
    with Web(cluster) as roots:
        status = Path(f"/proc/{roots.process.pid}/status").read_text()
        assert "Uid:" + f"\t{pwd.getpwnam('nobody').pw_uid}" * 4 in status
    with Web(cluster, user=USER) as public, Web(cluster, "--show-private", user=USER) as own:
        assert (listed(public), listed(own)) == ([], [job])


def test_a_change_cannot_be_anonymous(cluster):
    with Dealer(cluster.door()) as door, pytest.raises(Refused, match="cannot be anonymous"):
        door.ask("job_submit", batch_job(cluster, "true"), anonymous=True)


def test_it_outlives_the_controller_and_the_door(cluster):
    with Web(cluster, env=IMPATIENT) as web:
        first = cluster.submit("--hold", SLEEP)
        cluster.kill("controller")
        web.wait_metrics({"sluice_controller_up": 0})
        assert "sluice_jobs_pending" not in web.metrics()
        assert "Unable to contact" in web.api("pulse")["trouble"]
        cluster.kill("broker")
        cluster.revive()
        wait_listed(web, [first, cluster.submit("--hold", SLEEP)])
        assert web.api("job", id=first)["job"]["state"] == "PENDING"
    assert "cannot read the cluster" in web.log and "can be read again" in web.log


@pytest.mark.slow
def test_a_full_disk_shows_in_the_metrics(cluster, web):
    with Dealer(cluster.door()) as door:
        with full_disk(cluster):
            caught = door.send("job_submit", batch_job(cluster, "true"))
            web.wait_metrics({"sluice_controller_up": 1, "sluice_store_failing": 1})
            assert web.metrics()["sluice_commit_failures_total"] > 0
        door.reply(caught)
    web.wait_metrics({"sluice_store_failing": 0})


def test_it_stops_cleanly_while_visitors_wait_for_the_controller(cluster):
    with contextlib.ExitStack() as stack, Web(cluster, env=IMPATIENT) as web:
        cluster.kill("controller", signal.SIGSTOP)
        stack.callback(cluster.kill, "controller", signal.SIGCONT)
        visitors = [socket.create_connection(("127.0.0.1", web.port)) for _ in range(70)]
        for job, visitor in enumerate(map(stack.enter_context, visitors), 1):
            visitor.sendall(f"GET /api/job?id={job} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        refused = select.select(visitors, [], [], PATIENCE_S)[0][0]
        assert b"64 other questions are waiting" in refused.makefile("rb").read()
        assert web.api("summary")["name"] == "test"


@pytest.mark.slow
def test_it_follows_a_takeover_and_tells_of_the_standby(make_cluster):
    cluster = make_cluster(PAIR_CONF)
    leader, _ = roles(cluster)
    with Web(cluster) as web:
        web.wait_metrics(
            {"sluice_standby_in_step": 1, "sluice_standby_lag_commits": 0, "sluice_witness_up": 1}
        )
        epoch = web.metrics()["sluice_controller_epoch"]
        first = cluster.submit(SLEEP)
        cluster.wait_state(first, "RUNNING")
        cluster.kill(leader)
        wait_listed(web, [first, cluster.submit("--hold", SLEEP)])
        web.wait_metrics({"sluice_jobs_submitted_total": 1, "sluice_jobs_started_total": 0})
        web.wait_metrics(
            {
                "sluice_controller_epoch": epoch + 1,
                "sluice_standby_in_step": 0,
                "sluice_standby_up": 0,
            }
        )
        eventually(lambda: web.metrics()["sluice_standby_lag_seconds"] > 0)
        cluster.revive()
        web.wait_metrics({"sluice_standby_in_step": 1, "sluice_standby_lag_seconds": 0})


def test_a_bad_place_to_listen_is_refused_in_words(cluster, web):
    for place in ("127.0.0.1:x", "70000", "[::1", ""):
        assert "write 8080, 0.0.0.0:8080" in cluster.fails(SLUICE, "web", f"--listen={place}")
    said = cluster.fails(SLUICE, "web", f"--listen={web.port}")
    assert "--listen names another" in said and "in use" in said
