"""The Python package, as pip installs it outside the checkout, and its examples."""

import shutil
import subprocess
import sys
import textwrap

import pytest
from harness import DEFAULT_CONF, OTHER_USER, REPOSITORY, USER, eventually
from test_standby import CONF as PAIR
from test_standby import roles

EXAMPLES = REPOSITORY / "python/examples"
EXTERNAL = """\
SchedulerType=sched/external
Licenses=seat:1
KillWait=2
NodeName=n[1-2] CPUs=1
PartitionName=main Nodes=ALL Default=YES
"""
PRELUDE = """\
import os, pytest, sluice
from sluice import *
cluster = Cluster()
def refused(call, *arguments, **options):
    with pytest.raises(Refused) as caught:
        call(*arguments, **options)
    return caught.value
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python")
    source, python = folder / "source", folder / "environment/bin/python"
    shutil.copytree(REPOSITORY / "python", source)
    venv = [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip"]
    subprocess.run([*venv, folder / "environment"], check=True)
    pip = [python, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, source], check=True)
    shutil.rmtree(source)
    return python


@pytest.fixture
def script(python):
    def run(cluster, text, **options):
        return cluster.out(python, "-c", PRELUDE + textwrap.dedent(text), **options)

    return run


def read_until(child, words):
    lines = [child.stdout.readline()]
    while words not in lines[-1]:
        assert lines[-1], child.stderr.read()
        lines.append(child.stdout.readline())
    return lines


def test_a_job_is_submitted_and_awaited(cluster, script, python):
    said = script(
        cluster,
        r"""
        os.umask(0o027)
        os.environ["GREETING"] = "caf\udce9"
        text = '#!/bin/sh\necho $GREETING "$1" $SLURM_NTASKS $(umask)\nexit 3\n'
        number = cluster.submit(text, JobSpec(name="hi", tasks=2, output="hi"), arguments=["a b"])
        job = cluster.wait(number)
        print(job.state.label, os.waitstatus_to_exitcode(job.wait_status), job.spec.name)
        assert [job.id for job in cluster.history(JobFilter(names=["hi"]))] == [number]
        print(sluice.__file__)
        """,
    ).splitlines()
    assert said[0] == "FAILED 3 hi"
    assert said[1].startswith(str(python.parents[1]))
    assert (python.parent.parent / said[1]).with_name("py.typed").exists()
    assert (cluster.work / "hi").read_bytes() == b"caf\xe9 a b 2 0027\n"


def test_jobs_are_changed_and_nodes_administered(cluster, script):
    script(
        cluster,
        r"""
        cluster.update_partition("main", State="DOWN")
        assert cluster.partitions()[0].state.label == "DOWN"
        events = cluster.events(topics=[Topic.JOB])
        job = cluster.submit("#!/bin/sh\nsleep 600\n", JobSpec(comment="old", array="1-3"))
        assert next(events).job_id == job
        cluster.update(job, comment=None, time_limit=7)
        assert (cluster.job(job).time_limit, cluster.job(job).spec.comment) == (7, None)
        cluster.hold(job)
        assert cluster.job(job).reason.label.startswith("JobHeld")
        cluster.release(job)
        cluster.cancel(f"{job}_[1-2]")
        assert cluster.job(f"{job}_1").state == JobState.CANCELLED
        assert cluster.job(f"{job}_3").state == JobState.PENDING
        cluster.cancel(job)
        assert not list(cluster.jobs())

        cluster.drain("n[1-2]", "fans")
        assert [node.reason for node in cluster.nodes()] == ["fans", "fans", None, None]
        cluster.resume("n[1-2]")
        cluster.reconfigure()
        assert cluster.partitions()[0].state.label == "UP"
        """,
    )


def test_mistakes_are_named(cluster, script):
    script(
        cluster,
        r"""
        assert refused(cluster.cancel, 9999).code == ErrorCode.JOB_ID
        assert refused(cluster.job, 9999).code == ErrorCode.JOB_ID
        assert "nowhere" in str(refused(cluster.submit, "#!/bin/sh", JobSpec(partition="nowhere")))
        assert "sched/external" in str(refused(cluster.start, 1))
        assert "SLURM_CONF" in str(refused(Cluster(door="/no/such/door").job, 1))
        for error, words, call in [
            (ValueError, "JobSpec", lambda: cluster.submit("#!/bin/sh\n\n#SBATCH -n2\ntrue")),
            (ValueError, "interpreter", lambda: cluster.submit("hostname")),
            (ValueError, "DOS", lambda: cluster.submit("#!/bin/sh\r\ntrue")),
            (ValueError, "NUL", lambda: cluster.submit("#!/bin/sh", environment={"A": "\0"})),
            (TypeError, "takes a list", lambda: cluster.submit("#!/bin/sh", arguments="ab")),
            (TypeError, "Topic.JOB", lambda: cluster.events(topics=["job"])),
            (ValueError, "one task", lambda: cluster.wait("1_[1-2]")),
            (Refused, "cluster up", Cluster(door="/no-door", timeout=0.01).newest_event),
            (ValueError, "names no job", lambda: cluster.cancel("")),
            (TypeError, "no field 'colour'", lambda: cluster.update(1, colour=2)),
            (TypeError, "time_limit takes int", lambda: cluster.update(1, time_limit="1:00")),
            (TypeError, "takes a list", lambda: list(cluster.jobs(JobFilter(names="hi")))),
        ]:
            with pytest.raises(error, match=words):
                call()
        assert sluice.messages.JobReason(9999).label == "UNKNOWN_9999"
        """,
    )


def test_a_wait_can_time_out_and_be_for_one_task(cluster, script):
    job = cluster.submit("-H", "-a", "1-2", "--wrap", "true")
    script(
        cluster,
        f"""
        with pytest.raises(TimeoutError):
            cluster.wait({job}, timeout=0.1)
        cluster.release("{job}_2")
        assert cluster.wait("{job}_2").state == JobState.COMPLETED
        """,
    )


def test_events_that_come_fast_are_asked_for_in_batches(cluster, script):
    job = cluster.submit("-H", "--wrap", "true")
    script(
        cluster,
        f"""
        import time
        rests, time.sleep = [], lambda seconds: rests.append(sluice.cluster.FIRST_REST_S < seconds)
        time.monotonic = lambda: 0
        batches = cluster.event_batches()
        for count in (2, 2, 1, 1):
            for _ in range(count):
                cluster.update({job}, comment=os.urandom(4).hex())
            assert len(next(batches)) == count
        assert rests == [True, True, False]
        """,
    )


def test_submissions_waits_and_events_outlast_a_takeover(make_cluster, script):
    cluster = make_cluster(PAIR)
    leader, _ = roles(cluster)
    script(
        cluster,
        f"""
        import itertools, signal
        events, jobs = cluster.events(after=0), []
        for count in range(6):
            if count == 3:
                seen = [next(events)]
                os.kill({cluster.pid(leader)}, signal.SIGKILL)
            jobs.append(cluster.submit("#!/bin/sh\\ntrue"))
        assert {{cluster.wait(job).state for job in jobs}} == {{JobState.COMPLETED}}
        assert [job.id for job in cluster.history()] == jobs
        newest = cluster.newest_event()
        seen += itertools.islice(events, newest - 1)
        assert [event.sequence for event in seen] == [*range(1, newest + 1)]
        assert "TAKEOVER" in [event.state for event in seen]
        """,
    )


def test_the_monitor_outlives_the_door_and_the_controller(cluster, python):
    held = cluster.submit("-H", "--wrap", "true")
    monitor = cluster.popen(python, EXAMPLES / "monitor.py")
    assert monitor.stdout.readline() == "1 jobs are in the queue\n"
    cluster.kill("broker")
    cluster.kill("controller")
    cluster.revive()
    job = cluster.submit("-J", "a\x1bb", "--wrap", "true")
    assert [line.split(" is ")[1] for line in read_until(monitor, "COMPLETED")] == [
        "PENDING: 2 waiting, 0 started\n",
        "RUNNING: 1 waiting, 1 started\n",
        "COMPLETED: 1 waiting, 0 started\n",
    ]
    cluster.run("scancel", held)
    assert read_until(monitor, "CANCELLED")[0].startswith(f"job {held} 'wrap' of ")
    cluster.wait_state(job, "COMPLETED")
    monitor.kill()


@pytest.mark.root
def test_a_node_on_which_jobs_keep_failing_is_drained(make_cluster, python):
    cluster = make_cluster(DEFAULT_CONF)
    script = cluster.popen(python, EXAMPLES / "drain_failing_nodes.py", "--failures", 2)
    read_until(script, "watching")
    for node, user, command in [
        *[("n1", USER, "false")] * 3,
        *[("n2", USER, "false"), ("n2", USER, "true"), ("n2", OTHER_USER, "false")],
        *[("n3", USER, "false"), ("n3", OTHER_USER, "false")],
    ]:
        cluster.run("sbatch", "-W", "-w", node, "--wrap", command, user=user, check=False)
    assert read_until(script, "drained")[0].startswith("drained n3: 2 jobs failed in a row")
    assert cluster.out("sinfo -hR -o %N") == "n3"


def test_an_external_scheduler_reorders_and_starts_jobs(make_cluster, python):
    cluster = make_cluster(EXTERNAL)
    jobs = [
        cluster.submit("-N2", "-t", minutes, "--wrap", f"echo {minutes} >>order")
        for minutes in (30, 10, 20)
    ]
    assert cluster.out("squeue -h -o '%T %r' | uniq") == "PENDING WaitingForScheduling"
    cluster.popen(python, EXAMPLES / "shortest_first.py")
    for job in jobs:
        cluster.wait_state(job, "COMPLETED")
    assert (cluster.work / "order").read_text().split() == ["10", "20", "30"]
    assert cluster.out("squeue", "-h", "-t", "all", "-j", jobs[1], "-o", "%Q") == "999990"
    assert cluster.out("srun -N2 printenv SLURM_NNODES") == "2\n2"
    cluster.run("sbatch -W -a 1-5%1 -b now+1 --wrap true")


def test_an_external_scheduler_keeps_to_the_rules(make_cluster, script):
    cluster = make_cluster(EXTERNAL)
    script(
        cluster,
        r"""
        def submit(**spec):
            return cluster.submit("#!/bin/sh\nsleep 600\n", JobSpec(**spec))
        first, second = submit(licenses="seat"), submit(licenses="seat")
        cluster.start(first, nodes="n2")
        assert cluster.job(first).placement.nodes == "n2"
        assert refused(cluster.start, first).code == ErrorCode.JOB_STARTED
        assert "(Licenses)" in str(refused(cluster.start, second))
        assert "(Resources)" in str(refused(cluster.start, submit(), nodes="n2"))
        assert "(Dependency)" in str(refused(cluster.start, submit(dependency=f"afterok:{first}")))
        assert refused(cluster.start, submit(), nodes="n9").code == ErrorCode.NODE_NAME
        array = submit(array="1-3")
        assert refused(cluster.start, f"{array}_2").code == ErrorCode.ARRAY
        cluster.drain("n1", "fans")
        assert refused(cluster.start, array).code == ErrorCode.BUSY
        cluster.resume("n1")
        cluster.start(array)
        assert cluster.job(f"{array}_1").state == JobState.RUNNING
        """,
    )
    eventually(lambda: cluster.out("squeue -h -t R | wc -l") == "2")


def test_federated_jobs_are_followed(make_cluster, script):
    alpha = make_cluster(DEFAULT_CONF.replace("=test", "=alpha"))
    beta = make_cluster(None)
    conf = beta.write("beta.conf", DEFAULT_CONF.replace("=test", "=beta"))
    beta.sluice("up", "--conf", conf, "--peer", alpha.dir)
    alpha.run("sacctmgr -i add federation both clusters=alpha,beta")
    eventually(lambda: "both" in beta.out("scontrol show federation"))
    script(
        alpha,
        r"""
        assert Cluster("Beta").ask(sluice.messages.Ping()).cluster == "beta"
        events = cluster.events(topics=[Topic.JOB])
        job = cluster.submit("#!/bin/sh\nsleep 600\n", JobSpec(clusters="beta"))
        next(event for event in events if event.state == "RUNNING")
        assert cluster.job(job).state == JobState.RUNNING
        cluster.update(job, time_limit=9)
        assert Cluster("beta").job(job).time_limit == 9
        cluster.cancel(job)
        assert cluster.wait(job).state == JobState.CANCELLED
        job = cluster.submit("#!/bin/sh\nexit 2\n", JobSpec(clusters="beta"))
        assert cluster.wait(job).wait_status == 2 << 8
        """,
    )
