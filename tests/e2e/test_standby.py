"""Two controllers and their witness: takeover, catching up, failback and being stuck."""

import shutil
import signal

import pytest
from bus import Dealer, Refused, batch_job
from harness import BUILD, eventually, hung_disk

BASE = """\
ClusterName=test
SlurmctldHost=head1
SlurmctldHost=head2
SlurmctldTimeout=120
ReturnToService=2
NodeName=n[1-2] CPUs=4 RealMemory=4000
PartitionName=main Nodes=n[1-2] Default=YES
"""
CONF = BASE + "SlurmctldParameters=failback_delay=never\n"
DAEMONS = {"primary": "controller", "backup": "standby"}
IMPATIENT = {"SLUICE_TIMEOUT": "1"}


def statuses(cluster):
    """By daemon, what `scontrol show controllers` says."""
    lines = cluster.run("scontrol show controllers", check=False).stdout.splitlines()
    records = [
        dict(word.split("=") for word in line.split(" Reason=")[0].split()) for line in lines
    ]
    return {DAEMONS[record["Controller"]]: record for record in records}


def roles(cluster):
    """The daemon in control and the other, once either could die."""

    def find():
        found = statuses(cluster)
        if all(
            record.get("AutomaticTakeover") == "Yes" and record.get("Warm") != "No"
            for record in found.values()
        ):
            order = sorted(found, key=lambda daemon: found[daemon]["State"])
            return found[order[0]]["State"] == "IN_CONTROL" and order

    return eventually(find, "the pair is in step")


def index_of(daemon):
    return "1" if daemon == "standby" else "0"


def state_of(cluster, daemon):
    return cluster.dir / ("standby" if daemon == "standby" else "state")


def start_only(cluster, daemon):
    """Starts one dead daemon as `sluice up` would, and leaves the others dead."""
    folder = cluster.dir
    words = [f"--passport={cluster.passport(daemon)}", f"--pid-file={folder}/run/{daemon}.pid"]
    words.append(f"--conf={folder}/slurm.conf")
    if daemon in DAEMONS.values():
        words += [f"--roster={folder}/state/roster", f"--state={state_of(cluster, daemon)}"]
    else:
        words += [f"--spool={folder}/spool/{daemon}", "--trusted"]
    program = BUILD / "sbin" / ("sluicectld" if daemon in DAEMONS.values() else "sluiced")
    with open(folder / f"log/{daemon}.log", "a") as log:
        cluster.popen(program, *words, stderr=log)


def hold(cluster, *arguments):
    return cluster.submit("--hold", *arguments, "--wrap", "true")


def queue(cluster):
    return cluster.out("squeue -h -o %i | sort -n").split()


def refusal(cluster, words):
    """What a question is told, once that is these words."""

    def ask():
        said = cluster.run("squeue", env=IMPATIENT, check=False).stderr
        return words in said and said

    return eventually(ask, f"squeue fails with: {words}")


def assert_stores_are_alike(cluster):
    def dump(daemon):
        path = state_of(cluster, daemon) / "sluice.db"
        lines = cluster.out("sqlite3", "-readonly", path, ".dump").splitlines()
        return [line for line in lines if not line.startswith("INSERT INTO lineage VALUES(1,")]

    eventually(lambda: dump("controller") == dump("standby"), "both stores hold the same")


def test_ping_and_status_show_both(cluster):
    assert cluster.out("scontrol ping") == (
        "Slurmctld(primary) at head1 is UP\nSlurmctld(backup) at head2 is UP"
    )
    leader, _ = roles(cluster)
    assert statuses(cluster)[leader]["Witness"] == "n1"
    eventually(lambda: statuses(cluster)[leader]["LagCommits"] == "0")
    assert "invalid backup controller index" in cluster.fails("scontrol takeover 2")


def test_everybody_follows_when_the_controller_is_killed(cluster):
    leader, other = roles(cluster)
    wait = "until [ -e go ]; do sleep 0.05; done"
    batch = cluster.submit("--wrap", f"echo ran >> once; {wait}")
    srun = cluster.popen("srun", "-N2", "sh", "-c", f"echo before; {wait}; echo after")
    events = cluster.popen("sluice", "events", "--since=0")
    assert [srun.stdout.readline() for _ in range(2)] == ["before\n"] * 2
    cluster.run("scontrol create PartitionName=made Nodes=n1")
    held = hold(cluster, "-p", "made")

    cluster.kill(leader)
    later = hold(cluster, "-J", "after-the-kill")
    assert int(later) == int(held) + 1
    assert statuses(cluster)[other]["State"] == "IN_CONTROL"
    assert any("after-the-kill" in line for line in events.stdout)
    (cluster.work / "go").touch()
    assert srun.communicate() == ("after\n" * 2, "")
    assert srun.returncode == 0
    cluster.run("scontrol", "release", held)
    cluster.wait_state(batch, "COMPLETED")
    cluster.wait_state(held, "COMPLETED")
    assert (cluster.work / "once").read_text() == "ran\n"

    cluster.revive()
    assert roles(cluster) == [other, leader]
    assert_stores_are_alike(cluster)


def test_a_frozen_controller_is_replaced_and_gives_way_when_it_wakes(cluster):
    leader, other = roles(cluster)
    jobs = [hold(cluster)]
    cluster.kill(leader, signal.SIGSTOP)
    try:
        jobs.append(hold(cluster))  # which the frozen one has been sent too
    finally:
        cluster.kill(leader, signal.SIGCONT)
    jobs.append(hold(cluster))
    assert roles(cluster) == [other, leader]
    assert queue(cluster) == jobs
    assert_stores_are_alike(cluster)


def test_a_takeover_loses_no_request(cluster):
    loop = "until [ -e enough ]; do sbatch --parsable -H --wrap true || exit; done"
    submitters = [cluster.popen(loop) for _ in range(3)]
    for _ in range(3):
        leader, other = roles(cluster)
        cluster.run("scontrol", "takeover", index_of(other))
        assert roles(cluster) == [other, leader]
    (cluster.work / "enough").touch()
    printed = [submitter.communicate() for submitter in submitters]
    assert [errors for _, errors in printed] == [""] * 3
    assert sorted((job for ids, _ in printed for job in ids.split()), key=int) == queue(cluster)


def test_a_new_store_catches_up_from_a_snapshot_and_can_then_take_over(cluster):
    leader, other = roles(cluster)
    cluster.kill(other)
    for path in state_of(cluster, other).glob("sluice.db*"):
        path.unlink()
    big = cluster.write("big.sh", "#!/bin/sh\n#" + "x" * 2_000_000 + "\necho whole\n")
    first = cluster.submit("-H", "-o", "big.out", big)
    assert statuses(cluster)[leader]["InStep"] == "No"
    cluster.revive()
    big.write_text(big.read_text() + "echo again\n")
    second = cluster.submit("-H", "-o", "bigger.out", big)  # a commit of several pieces
    assert_stores_are_alike(cluster)

    cluster.run("scontrol", "takeover", index_of(other))
    cluster.run("scontrol", "release", f"{first},{second}")
    cluster.wait_state(first, "COMPLETED")
    cluster.wait_state(second, "COMPLETED")
    assert (cluster.work / "bigger.out").read_text() == "whole\nagain\n"


def test_the_standby_keeps_its_queue_in_memory_up_to_date(cluster):
    cluster.run("srun true")  # so that the accounts have their last change behind them
    _, other = roles(cluster)
    loads = cluster.log(other).count("has the queue in memory")
    first = cluster.submit("--wrap", "until [ -e ends ]; do sleep 0.05; done")
    second = cluster.submit(f"--dependency=afterok:{first}", "--wrap", "true")
    array, cancelled = hold(cluster, "--array=1-3"), hold(cluster)
    cluster.wait_state(first, "RUNNING")
    cluster.run("scancel", cancelled, f"{array}_2")
    cluster.run("scontrol", "update", f"JobId={array}_3", "Name=renamed")
    cluster.run("scontrol update NodeName=n2 State=DRAIN Reason=followed")
    listing = "squeue -t all -o '%i %j %T %r %N'; sinfo -R"
    eventually(lambda: "COMPLETING" not in cluster.out(listing))
    before = cluster.out(listing)

    cluster.run("scontrol", "takeover", index_of(other))
    assert cluster.log(other).count("has the queue in memory") == loads > 0
    assert cluster.out(listing) == before
    cluster.run("touch ends; scontrol update NodeName=n2 State=RESUME")
    cluster.wait_state(second, "COMPLETED")


def test_the_two_go_on_without_the_witness(cluster):
    _, other = roles(cluster)
    cluster.kill("n1")
    job = hold(cluster)
    cluster.run("scontrol", "takeover", index_of(other))
    assert queue(cluster) == [job]


@pytest.mark.slow
def test_a_store_that_is_behind_takes_over_only_by_force(make_cluster):
    cluster = make_cluster(CONF)
    kept = hold(cluster)
    cluster.kill("standby")
    lost = hold(cluster)
    cluster.kill("controller")
    start_only(cluster, "standby")
    said = refusal(cluster, "the witness n1 knows that")
    assert "the primary (controller) is missing" in said
    assert "scontrol takeover 1 force" in said

    cluster.run("scontrol takeover force")
    assert queue(cluster) == [kept]
    cluster.revive()
    assert roles(cluster) == ["standby", "controller"]
    assert queue(cluster) == [kept]

    replaced = state_of(cluster, "controller") / "sluice.db.replaced"
    assert f"kept as {replaced}" in cluster.log("controller")
    cluster.kill("controller")
    hold(cluster)
    cluster.revive()
    assert_stores_are_alike(cluster)
    cluster.down()
    cluster.sluice("restore", replaced)
    cluster.revive()
    assert queue(cluster) == [kept, lost]


@pytest.mark.slow
def test_an_older_store_that_is_copied_back_destroys_no_job(make_cluster):
    cluster = make_cluster(CONF)
    older = hold(cluster)
    cluster.sluice("backup", cluster.work / "older.db")
    newer = hold(cluster)
    cluster.down()
    for log in state_of(cluster, "controller").glob("sluice.db-*"):
        log.unlink()
    shutil.copy(cluster.work / "older.db", state_of(cluster, "controller") / "sluice.db")
    cluster.revive()
    assert_stores_are_alike(cluster)
    assert queue(cluster) == [older]
    replaced = state_of(cluster, "standby") / "sluice.db.replaced"
    assert cluster.out("sqlite3", replaced, "SELECT id FROM jobs").split() == [older, newer]


@pytest.mark.slow
def test_one_of_three_refuses_even_queries_and_says_who_is_missing(make_cluster):
    cluster = make_cluster(CONF)
    job = hold(cluster)
    cluster.kill("n1")
    cluster.kill("standby")
    refusal(cluster, "the standby (standby) is missing, and the witness n1 is missing")
    start_only(cluster, "n1")
    assert queue(cluster) == [job]


@pytest.mark.slow
def test_a_blank_witness_grants_nothing(make_cluster):
    cluster = make_cluster(CONF)
    job = hold(cluster)
    cluster.kill("n1")
    cluster.kill("controller")
    (cluster.dir / "spool/n1@witness").unlink()
    start_only(cluster, "n1")
    refusal(cluster, "the witness n1 has no record")
    cluster.revive()
    assert roles(cluster) == ["controller", "standby"]
    assert queue(cluster) == [job]


@pytest.mark.slow
def test_a_copied_store_is_not_taken_for_its_original(make_cluster):
    cluster = make_cluster(CONF)
    cluster.down()
    shutil.rmtree(cluster.dir / "standby")
    shutil.copytree(cluster.dir / "state", cluster.dir / "standby")
    cluster.revive()
    assert roles(cluster) == ["controller", "standby"]


@pytest.mark.slow
def test_the_primary_takes_control_back_unless_an_admin_took_it(make_cluster):
    cluster = make_cluster(BASE + "SlurmctldParameters=failback_delay=0\n")
    cluster.kill("controller")
    job = hold(cluster)
    shutil.rmtree(cluster.dir / "state")
    cluster.revive()
    eventually(lambda: roles(cluster) == ["controller", "standby"])
    assert queue(cluster) == [job]

    cluster.run("scontrol takeover")
    epoch = statuses(cluster)["standby"]["Epoch"]
    cluster.run("srun sleep 1")
    assert statuses(cluster)["standby"]["Epoch"] == epoch

    cluster.run("scontrol takeover 0")
    roles(cluster)
    cluster.kill("controller", signal.SIGSTOP)
    try:
        hold(cluster)
    finally:
        cluster.kill("controller", signal.SIGCONT)
    eventually(lambda: roles(cluster) == ["controller", "standby"])


@pytest.mark.slow
def test_the_witness_can_be_changed_or_done_without(make_cluster):
    cluster = make_cluster(CONF)

    def choose(witness):
        text = BASE + f"SlurmctldParameters=failback_delay=never,witness={witness}\n"
        (cluster.dir / "slurm.conf").write_text(text)
        cluster.run("scontrol reconfigure")
        eventually(lambda: {one["Witness"] for one in statuses(cluster).values()} == {witness})

    choose("broker")
    roles(cluster)
    cluster.kill("n1")
    cluster.kill("controller")
    job = hold(cluster)
    cluster.revive()

    choose("none")
    cluster.kill("standby")
    refusal(cluster, "there is no witness")
    cluster.run("scontrol takeover 0 force")
    assert queue(cluster) == [job]


@pytest.mark.slow
def test_a_standby_is_added_to_a_running_cluster_and_both_shut_down(make_cluster):
    cluster = make_cluster()
    assert "has no standby" in cluster.fails("scontrol takeover")
    srun = cluster.popen("srun -N2 sh -c 'echo in; until [ -e go ]; do sleep 0.05; done'")
    assert srun.stdout.readline() == "in\n"
    cluster.sluice("up", "--standby")
    cluster.kill("controller")
    assert cluster.out("srun echo served") == "served"
    (cluster.work / "go").touch()
    assert srun.wait() == 0

    cluster.revive()
    cluster.run("scontrol shutdown controller")
    eventually(lambda: cluster.run("scontrol ping", check=False).stdout.count("DOWN") == 2)


@pytest.mark.slow
def test_a_controller_that_cannot_write_is_replaced(make_cluster):
    cluster = make_cluster(CONF)
    cluster.run("prlimit", f"--pid={cluster.pid('controller')}", "--fsize=1000:unlimited")
    job = hold(cluster)
    assert statuses(cluster)["standby"]["State"] == "IN_CONTROL"
    cluster.run("prlimit", f"--pid={cluster.pid('controller')}", "--fsize=unlimited")
    assert roles(cluster) == ["standby", "controller"]
    assert queue(cluster) == [job]
    assert_stores_are_alike(cluster)


@pytest.mark.slow
def test_a_controller_whose_disk_hangs_is_replaced(make_cluster):
    cluster = make_cluster(CONF)
    roles(cluster)
    with hung_disk(cluster, "controller"):
        job = hold(cluster)
        assert statuses(cluster)["standby"]["State"] == "IN_CONTROL"
    assert roles(cluster) == ["standby", "controller"]
    assert queue(cluster) == [job]
    assert_stores_are_alike(cluster)


@pytest.mark.slow
def test_a_witness_that_cannot_write_counts_as_lost(make_cluster):
    cluster = make_cluster(CONF)
    roles(cluster)
    draft = cluster.dir / "spool/n1@witness.new"
    draft.mkdir()
    cluster.kill("standby")
    waiting = cluster.popen("sbatch --parsable --hold --wrap true")
    refusal(cluster, "is missing, and the witness n1 cannot write its record")
    cluster.run("scontrol takeover 0 force")
    assert waiting.communicate()[0].split() == queue(cluster) != []
    draft.rmdir()
    cluster.revive()
    assert roles(cluster) == ["controller", "standby"]


@pytest.mark.slow
def test_a_failing_store_repeats_no_reply_that_only_it_has(make_cluster):
    cluster = make_cluster(CONF)
    roles(cluster)
    job = batch_job(cluster, "true")
    jobs = ("sqlite3", "-readonly", cluster.dir / "state/sluice.db", "SELECT count(*) FROM jobs")
    with Dealer(cluster.door()) as caller:
        cluster.kill("n1")
        cluster.kill("standby")
        caller.send("job_submit", job, token=7)
        eventually(lambda: cluster.out(*jobs) == "1")
    cluster.kill("controller")
    start_only(cluster, "controller")
    refusal(cluster, "the standby (standby) is missing")
    cluster.run("prlimit", f"--pid={cluster.pid('controller')}", "--fsize=1000:unlimited")
    start_only(cluster, "standby")
    refusal(cluster, "made room")
    with Dealer(cluster.door()) as caller, pytest.raises(Refused, match="made room"):
        caller.ask("job_submit", job, token=7, ttl_ms=1000)

    cluster.run("prlimit", f"--pid={cluster.pid('controller')}", "--fsize=unlimited")
    cluster.revive()
    with Dealer(cluster.door()) as caller:
        assert caller.ask("job_submit", job, token=7)["job_id"] == 1


@pytest.mark.slow
def test_doors_follow_a_controller_whose_standby_has_left_the_roster(make_cluster):
    cluster = make_cluster(CONF)
    job = hold(cluster)
    cluster.kill("standby")
    cluster.kill("controller")
    roster = cluster.dir / "state/roster"
    lines = roster.read_text().splitlines(keepends=True)
    roster.write_text("".join(line for line in lines if not line.startswith("standby ")))
    start_only(cluster, "controller")
    assert queue(cluster) == [job]
