"""Federated jobs on real daemons. tests/unit/core/test_siblings.c has the finer points."""

import contextlib
import signal

import pytest
from harness import OTHER_USER, USER, Cluster, eventually
from test_federation import NAMES, conf, manage, occupy, wait_in_touch

POLICY = """\
function slurm_job_submit(job_desc, part_list, submit_uid)
  if job_desc.name == "unwanted" then
    slurm.log_user("not here")
    return slurm.ERROR
  end
  job_desc.comment = "vetted"
  return slurm.SUCCESS
end
function slurm_job_modify(job_desc, job_rec, part_list, modify_uid) return slurm.SUCCESS end
"""
MORE = {
    "alpha": "RequeueExitHold=7",
    "beta": "JobSubmitPlugins=lua",
    "gamma": "NodeName=g2 CPUs=4 RealMemory=4000\nPartitionName=wide Nodes=g2",
}


@pytest.fixture(scope="module")
def module_ring():
    with contextlib.ExitStack() as stack:
        made = [stack.enter_context(contextlib.closing(Cluster())) for _ in NAMES]
        for name, cluster in zip(NAMES, made, strict=True):
            text = conf(name, MORE[name]).replace("Nodes=ALL", f"Nodes={name[0]}1")
            cluster.up(text, {"job_submit.lua": POLICY})
        for cluster in made[1:]:
            cluster.sluice("up", "--peer", made[0].dir)
        manage(made[0], f"add federation ring clusters={','.join(NAMES)}")
        yield made


@pytest.fixture
def ring(module_ring):
    wait_in_touch(*module_ring)
    yield module_ring
    for cluster in module_ring:
        cluster.revive()
    wait_in_touch(*module_ring)
    for cluster in module_ring:
        cluster.clear_queue()
        cluster.check_sanitizers()
    for note in module_ring[0].work.glob("ran*"):
        note.unlink()


def own(cluster, job, fields="State"):
    """Of this cluster's own row; empty if it has none."""
    listed = cluster.run(f"squeue --local -ah -t all -j {job} -O '{fields}'", check=False)
    return " ".join(listed.stdout.split())


def wait_copies(ring, job, states):
    eventually(lambda: " ".join(own(cluster, job) or "-" for cluster in ring) == states, states)


def submit(cluster, *options, then="true", **more):
    script = f"echo $SLURM_CLUSTER_NAME >>ran; {then}"
    return cluster.submit(*options, "--wrap", script, **more)


def ran_on(cluster):
    note = cluster.work / "ran"
    return note.read_text().split() if note.exists() else []


def test_scancel_on_a_member_with_a_copy_cancels_the_whole_job(ring):
    alpha, beta, _ = ring
    fillers = list(map(occupy, ring))
    job = submit(alpha)
    wait_copies(ring, job, "PENDING PENDING PENDING")
    beta.run("scancel", job)
    for cluster, filler in zip(ring, fillers, strict=True):
        cluster.run("scancel", filler)
    wait_copies(ring, job, "CANCELLED REVOKED REVOKED")
    for cluster in ring:
        occupy(cluster)
    assert not ran_on(alpha)


def test_a_job_that_runs_elsewhere_is_controlled_from_a_third_member(ring):
    alpha, beta, gamma = ring
    job = submit(alpha, "--hold", then="sleep 600")
    beta.run(f"scontrol update jobid={job} clusters=gamma && scontrol release {job}")
    wait_copies(ring, job, "REVOKED - RUNNING")
    beta.run(f"scontrol update jobid={job} timelimit=9 && scontrol suspend {job}")
    assert own(gamma, job, "State,TimeLimit") == "SUSPENDED 9:00"
    beta.run(f"scontrol resume {job} && scontrol requeuehold {job} && scontrol hold {job}")
    assert own(alpha, job, "State,RestartCnt") == "PENDING 1"
    beta.run(f"scontrol update jobid={job} clusters=beta && scontrol release {job}")
    eventually(lambda: ran_on(alpha)[-1:] == ["beta"])
    alpha.run("scancel --name=wrap")
    wait_copies(ring, job, "REVOKED CANCELLED REQUEUED")


@pytest.mark.root
def test_only_its_owner_may_change_a_job_from_anywhere(ring):
    alpha, beta, gamma = ring
    occupy(alpha)
    job = submit(alpha, "--hold", then="sleep 600", user=USER)
    gamma.run(f"scancel --sibling=gamma {job} && scontrol release {job}", user=USER)
    wait_copies(ring, job, "REVOKED RUNNING -")
    assert own(beta, job, "UserName") == USER
    for cluster in ring:
        assert "another user" in cluster.fails("scancel", job, user=OTHER_USER)
    gamma.run("scancel", job, user=USER)
    wait_copies(ring, job, "REVOKED CANCELLED -")


def test_the_origin_waits_for_the_end_and_its_requeue_exit_decides(ring):
    alpha, beta, _ = ring
    occupy(alpha)
    assert alpha.run("sbatch --wait --wrap 'exit 3'", check=False).returncode == 3
    job = submit(alpha, then="exit 7")
    eventually(lambda: own(alpha, job) == "SPECIAL_EXIT")
    failed = submit(beta, f"--dependency=afterok:{int(job) - 1}")
    eventually(lambda: own(beta, failed, "Reason:30") == "DependencyNeverSatisfied")


def test_an_array_spreads_and_keeps_its_throttle(ring):
    alpha, *_ = ring
    task = "until [ -e ran.go ]; do sleep 0.05; done"
    array = submit(alpha, "--array=1-9%3", "--exclusive", then=task)
    eventually(lambda: sorted(ran_on(alpha)) == list(NAMES))
    alpha.run(f"scontrol update jobid={array} arraytaskthrottle=2")
    assert own(alpha, f"{array}_9", "Reason") == "JobArrayTaskLimit"
    (alpha.work / "ran.go").touch()
    alpha.run(f"sbatch --wait --dependency=afterok:{array} --wrap true")
    assert len(ran_on(alpha)) == 9


def test_each_member_applies_its_own_policy(ring):
    alpha, beta, _ = ring
    said = alpha.run("sbatch --parsable -pwide -c4 --wrap 'echo $SLURM_CLUSTER_NAME >ran'")
    assert "left to the other clusters" in said.stderr
    eventually(lambda: ran_on(alpha) == ["gamma"])
    assert "Invalid partition" in alpha.fails("sbatch -pnowhere --wrap true")
    for cluster in ring:
        occupy(cluster)
    wanted, unwanted = submit(alpha), submit(alpha, "-Junwanted")
    eventually(lambda: own(beta, wanted, "Comment") == "vetted")
    eventually(lambda: "not here" in alpha.out(f"sluice why {unwanted}"))
    wait_copies(ring, unwanted, "PENDING - PENDING")


def test_a_test_tells_of_the_viable_member_that_would_start_the_job_first(ring):
    alpha, *_ = ring

    def foretold(options=""):
        return alpha.run(f"sbatch --test-only {options} --wrap true").stderr

    assert "on nodes a1" in foretold()
    assert "on nodes g2 in partition wide" in foretold("-pwide -c4")
    assert "Invalid partition" in alpha.fails("sbatch --test-only -pnowhere --wrap true")
    manage(alpha, "modify cluster gamma set features=far")
    try:
        wait_in_touch(*ring)
        assert "on nodes g1" in foretold("--cluster-constraint=far")
        assert "on nodes g1" in foretold("-Malpha,gamma --cluster-constraint=far")
        assert "viable" in alpha.fails(
            "sbatch --test-only -wa1 --cluster-constraint=far --wrap true"
        )
    finally:
        manage(alpha, "modify cluster gamma set features=")
    occupy(alpha)
    assert "on nodes b1" in foretold()


def test_a_script_is_offered_from_the_disk_after_a_restart(ring):
    alpha, *_ = ring
    job = submit(alpha, "--hold", then="echo $WORD >>ran", env={"WORD": "kept"})
    occupy(alpha)
    alpha.kill("controller")
    alpha.revive()
    alpha.run(f"scontrol release {job}")
    eventually(lambda: ran_on(alpha)[1:] == ["kept"])


@pytest.mark.slow
def test_a_frozen_origin_is_passed_over(ring):
    alpha, beta, _ = ring
    fillers = list(map(occupy, ring))
    job = submit(alpha)
    wait_copies(ring, job, "PENDING PENDING PENDING")
    alpha.kill("controller", signal.SIGSTOP)
    try:
        beta.run("scancel", fillers[1])
        eventually(lambda: ran_on(alpha) == ["beta"])
    finally:
        alpha.kill("controller", signal.SIGCONT)
    wait_copies(ring, job, "REVOKED COMPLETED REVOKED")


@pytest.mark.slow
def test_a_lost_holder_keeps_its_job_until_an_admin_says_it_is_gone(ring):
    alpha, beta, gamma = ring
    occupy(alpha)
    filler = occupy(gamma)
    job = submit(alpha, then="sleep 600")
    eventually(lambda: ran_on(alpha) == ["beta"])
    wait_copies(ring, job, "REVOKED RUNNING REVOKED")
    assert "can reach it" in alpha.fails("sluice federation gone beta")
    beta.kill("controller")
    gamma.run("scancel", filler)
    assert "beta" in alpha.fails("scancel", job)
    eventually(lambda: gamma.run("sluice federation gone beta", check=False).returncode == 0)
    eventually(lambda: ran_on(alpha) == ["beta", "gamma"])
    beta.revive()
    wait_copies(ring, job, "REVOKED CANCELLED RUNNING")


@pytest.mark.slow
def test_a_restored_member_leaves_no_job_waiting_for_it(ring):
    alpha, beta, gamma = ring
    fillers = list(map(occupy, ring))
    known, moved, waits = (
        submit(alpha, "--exclusive", "--hold", then="sleep 600") for _ in range(3)
    )
    for job, clusters in (known, "beta"), (moved, "beta,gamma"), (waits, "beta"):
        alpha.run(
            f"scontrol update jobid={job} clusters={clusters} nice={int(job) - int(known) + 9}"
        )
        alpha.run(f"scontrol release {job}")
        eventually(lambda job=job: own(beta, job) == "PENDING")
    beta.sluice("backup", "ran.db")
    gamma.run("scancel", fillers[2])
    eventually(lambda: ran_on(alpha) == ["gamma"])
    beta.run("scancel", fillers[1])
    eventually(lambda: ran_on(alpha) == ["gamma", "beta"])
    wait_copies(ring, known, "REVOKED RUNNING -")  # a script can begin before its origin knows
    beta.kill("controller")
    beta.sluice("restore", "ran.db")
    beta.revive()
    wait_copies(ring, moved, "REVOKED REVOKED RUNNING")
    wait_copies(ring, waits, "REVOKED RUNNING -")
    alpha.run(f"sluice wait {known}", check=False)
    assert own(beta, known) == "REVOKED"
    eventually(lambda: len(ran_on(alpha)) == 3)

    unknown = submit(alpha, "--hold", then="sleep 600")
    beta.sluice("backup", "ran.later.db")
    alpha.run(f"scancel {waits} && scontrol release {unknown}")
    wait_copies(ring, unknown, "REVOKED RUNNING REVOKED")
    beta.kill("controller")
    beta.sluice("restore", "ran.later.db")
    beta.revive()
    waited = alpha.run(f"sluice wait {unknown}", check=False)
    assert waited.returncode != 0 and "NODE_FAIL" in waited.stdout + waited.stderr
