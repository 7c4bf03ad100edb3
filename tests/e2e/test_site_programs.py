"""Prologs and epilogs on nodes and on the controller, and health checks."""

import signal

import pytest
from harness import USER, eventually

CONF = """\
ClusterName=test
KillWait=2
NodeName=n[1-2] CPUs=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

# Each program notes that it ran, waits while a file tells it to, and fails if another does.
PROGRAM = """\
#!/bin/sh
cd {work}
me={name}${{SLURMD_NODENAME:+.$SLURMD_NODENAME}}
{{ env; echo RAN_AS=$(id -un); }} >$me.env
echo $me >>trace
while [ -e $me.wait ]; do sleep 0.02; done
[ ! -e $me.fail ] || exit 3
"""


class Site:
    def __init__(self, cluster, programs, more):
        self.cluster = cluster
        for name in programs:
            path = cluster.write(name, PROGRAM.format(work=cluster.work, name=name))
            more += f"\n{name}={path}"
        self.touch("trace")
        cluster.up(f"{CONF}{more}\n")

    def touch(self, *names):
        for name in names:
            self.cluster.write(name, "", mode=0o666)

    def remove(self, name):
        (self.cluster.work / name).unlink()

    def trace(self):
        return (self.cluster.work / "trace").read_text().split()

    def wait_for(self, name):
        eventually(lambda: name in self.trace(), f"{name} has begun")

    def variables(self, name):
        lines = (self.cluster.work / f"{name}.env").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines)

    def node(self, name):
        return self.cluster.out("sinfo", "-hN", "-n", name, "-o", "%T %E")


@pytest.fixture
def make_site(make_cluster):
    def make(*programs, more=""):
        site = Site(make_cluster(None), programs, more)
        return site, site.cluster

    return make


def test_the_programs_run_once_and_in_order_around_a_job(make_site):
    site, cluster = make_site("PrologSlurmctld", "Prolog", "Epilog", "EpilogSlurmctld")
    site.touch("PrologSlurmctld.wait", "Prolog.n1.wait", "Epilog.n2.wait", "EpilogSlurmctld.wait")
    script = "echo script >>trace; srun true; srun true; exit 5"
    job = cluster.submit("-N2", "-J", "a $b", "--wrap", script, env={"SECRET": "1"})
    site.wait_for("PrologSlurmctld")
    assert cluster.out("squeue -h -t CF -o %T") == "CONFIGURING"
    site.remove("PrologSlurmctld.wait")
    site.wait_for("Prolog.n1")
    assert cluster.out("squeue -ho '%T %r'") == "RUNNING Prolog"
    site.remove("Prolog.n1.wait")

    eventually(lambda: site.node("n1") == "idle none")
    assert site.node("n2") == "completing none"
    site.remove("Epilog.n2.wait")
    eventually(lambda: site.node("n2") == "idle none")
    assert cluster.state(job) == "COMPLETING"
    site.remove("EpilogSlurmctld.wait")
    cluster.wait_state(job, "FAILED")

    assert site.trace()[:4] == ["PrologSlurmctld", "Prolog.n1", "script", "Prolog.n2"]
    assert sorted(site.trace()[4:]) == ["Epilog.n1", "Epilog.n2", "EpilogSlurmctld"]
    for name, context in [("Epilog.n2", "epilog_slurmd"), ("EpilogSlurmctld", "epilog_slurmctld")]:
        variables = site.variables(name)
        assert "SECRET" not in variables
        assert variables["SLURM_SCRIPT_CONTEXT"] == context
        assert variables["SLURM_JOB_ID"] == job
        assert variables["SLURM_JOB_NAME"] == "a $b"
        assert variables["SLURM_JOB_NODELIST"] == "n[1-2]"
        assert variables["SLURM_JOB_EXIT_CODE2"] == "5:0"
    eventually(lambda: not [*cluster.dir.glob("spool/*/*.run"), *cluster.dir.glob("state/site/*")])


@pytest.mark.parametrize(("flags", "prologs"), [("none", 0), ("Alloc", 2)])
def test_an_allocation_without_steps_has_prologs_only_with_alloc(make_site, flags, prologs):
    site, cluster = make_site("Prolog", "SrunProlog", "SrunEpilog", more=f"PrologFlags={flags}")
    assert len(cluster.out("salloc -N2 cat trace").split()) == prologs
    site.touch("trace")
    cluster.run("srun -w n2 sh -c 'echo task >>trace'")
    assert site.trace() == ["Prolog.n2", "SrunProlog", "task", "SrunEpilog"]


def test_a_failed_prolog_drains_the_node_and_holds_or_fails_the_job(make_site):
    site, cluster = make_site("Prolog", "Epilog")
    site.touch("Prolog.n1.fail", "Prolog.n2.fail")
    job = cluster.submit("--wrap", "echo script >>trace")
    reason = f"Prolog error: {cluster.work}/Prolog exited with status 3 (job {job})"
    eventually(lambda: site.node("n1") == f"drained {reason}")
    assert cluster.out("squeue -ho '%T %Q'") == "PENDING 0"
    assert "FAILED" in cluster.fails("srun sh -c 'echo task >>trace'")
    eventually(lambda: site.node("n2").startswith("drained Prolog error"))
    assert site.trace() == ["Prolog.n1", "Epilog.n1", "Prolog.n2", "Epilog.n2"]


def test_a_failed_or_hung_epilog_keeps_the_node_out(make_site):
    site, cluster = make_site("Epilog", more="EpilogTimeout=1")
    site.touch("Epilog.n1.fail", "Epilog.n2.wait")
    job = cluster.submit("-N2", "--exclusive", "--wrap", "true")
    waiting = cluster.submit("--wrap", "true")
    cluster.wait_state(job, "COMPLETED")
    start = f"drained Epilog error: {cluster.work}/Epilog"
    assert site.node("n1") == f"{start} exited with status 3 (job {job})"
    assert site.node("n2") == f"{start} timed out after 1 seconds (job {job})"
    assert cluster.state(waiting) == "PENDING"


def test_a_failed_controller_prolog_requeues_a_script_and_cancels_an_allocation(make_site):
    site, cluster = make_site("PrologSlurmctld")
    site.touch("PrologSlurmctld.fail")
    job = cluster.submit("--wrap", "true")
    eventually(lambda: "Restarts=1" in cluster.out("scontrol", "show", "job", job))
    assert "CANCELLED" in cluster.fails("salloc true")
    eventually(lambda: site.node("n1") == "idle none")


def test_daemons_that_are_killed_neither_skip_nor_repeat_a_program(make_site):
    site, cluster = make_site("PrologSlurmctld", "Prolog", "Epilog", "EpilogSlurmctld")
    names = ["PrologSlurmctld", "Prolog.n1", "Epilog.n1", "EpilogSlurmctld"]
    site.touch(*(f"{name}.wait" for name in names), "Epilog.n1.fail")
    job = cluster.submit("-w", "n1", "--wrap", "echo script >>trace")
    for index, name in enumerate(names):
        site.wait_for(name)
        cluster.kill("controller")
        cluster.kill("n1")
        if index % 2:
            site.remove(f"{name}.wait")
        cluster.revive()
        if not index % 2:
            site.remove(f"{name}.wait")
    cluster.wait_state(job, "COMPLETED")
    assert sorted(site.trace()) == sorted([*names, "script"])
    assert site.node("n1").startswith("drained Epilog error")


def test_a_job_that_is_cancelled_in_its_prolog_gets_its_epilog_afterwards(make_site):
    site, cluster = make_site("Prolog", "Epilog")
    site.touch("Prolog.n1.wait")
    job = cluster.submit("-N2", "--wrap", "echo script >>trace")
    site.wait_for("Prolog.n1")
    cluster.run("scancel", job)
    eventually(lambda: site.node("n2") == "idle none")
    assert site.trace() == ["Prolog.n1", "Epilog.n2"]
    site.remove("Prolog.n1.wait")
    cluster.wait_state(job, "CANCELLED")
    assert site.trace() == ["Prolog.n1", "Epilog.n2", "Epilog.n1"]


def test_a_node_that_was_given_up_runs_the_epilog_on_its_return(make_site):
    site, cluster = make_site("Epilog", more="SlurmdTimeout=2\nReturnToService=2")
    job = cluster.submit("-N2", "--no-requeue", "--wrap", "sleep 60")
    eventually(lambda: any(cluster.dir.glob("spool/n2/*.run")))
    cluster.kill("n2", signal.SIGTERM)
    cluster.wait_state(job, "NODE_FAIL")
    cluster.revive()
    site.wait_for("Epilog.n2")
    assert site.variables("Epilog.n2")["SLURM_JOB_ID"] == job


def test_defer_batch_makes_the_script_wait_for_every_prolog(make_site):
    site, cluster = make_site("Prolog", more="PrologFlags=DeferBatch,Serial")
    site.touch("Prolog.n2.wait")
    job = cluster.submit("-N2", "--wrap", "echo script >>trace")
    site.wait_for("Prolog.n2")
    cluster.run("srun -w n1 true")
    assert cluster.out("squeue", "-ho", "%r", "-j", job) == "Prolog"
    site.remove("Prolog.n2.wait")
    cluster.wait_state(job, "COMPLETED")
    assert site.trace()[-1] == "script"


@pytest.mark.root
def test_the_programs_run_as_the_site_and_never_as_the_jobs_owner(make_site):
    site, cluster = make_site("PrologSlurmctld", "Prolog", more="SlurmUser=daemon")
    cluster.run("srun -w n1 true", user=USER)
    assert site.variables("PrologSlurmctld")["RAN_AS"] == "daemon"
    assert site.variables("Prolog.n1")["RAN_AS"] == "root"
    assert site.variables("Prolog.n1")["SLURM_JOB_USER"] == USER


def test_the_programs_can_use_the_commands(make_cluster):
    cluster = make_cluster(None)
    path = cluster.write("ask", f"#!/bin/sh\nsqueue -ho %T >>{cluster.work}/trace\n")
    cluster.up(f"{CONF}PrologSlurmctld={path}\nProlog={path}\n")
    assert cluster.out("srun cat trace") == "CONFIGURING\nRUNNING"


def test_a_relative_path_is_refused_and_a_missing_program_is_named(make_cluster):
    cluster = make_cluster(None)
    assert "Prolog: give an absolute path" in cluster.up(f"{CONF}Prolog=x\n", check=False).stderr
    cluster.up(f"{CONF}Prolog=/nonexistent\n")
    cluster.fails("srun -w n1 true")
    assert "cannot run /nonexistent: No such file" in cluster.out("sinfo -hn n1 -o %E")


def test_a_job_that_is_not_held_for_a_failed_prolog_waits_to_try_elsewhere(make_site):
    site, cluster = make_site("Prolog", more="SchedulerParameters=nohold_on_prolog_fail")
    site.touch("Prolog.n1.fail")
    cluster.submit("--wrap", "true")
    eventually(lambda: site.node("n1").startswith("drained"))
    assert cluster.out("squeue -ho '%T %r'") == "PENDING BeginTime"


def test_each_component_of_a_heterogeneous_job_has_its_prologs(make_site):
    site, cluster = make_site("PrologSlurmctld", "Prolog")
    result = cluster.run("srun -w n1 sh -c 'echo task >>trace' : -w n2 true")
    assert "temporarily disabled" not in result.stderr
    assert sorted(site.trace()[:4]) == ["Prolog.n1", "Prolog.n2", *["PrologSlurmctld"] * 2]
    site.touch("trace")
    cluster.run("sbatch --wait -w n1 : -w n2 --wrap 'srun --het-group=0,1 true'")
    assert sorted(site.trace()) == ["Prolog.n1", "Prolog.n2", *["PrologSlurmctld"] * 2]
    site.touch("Prolog.n1.fail")
    cluster.run("sbatch -w n1 : -w n2 --wrap true")
    eventually(lambda: cluster.out("squeue -ho %T") == "PENDING\nPENDING")


def test_a_pattern_names_programs_that_run_from_z_to_a(make_cluster):
    cluster = make_cluster(None)
    for name in ("10.sh", "20.sh"):
        cluster.write(name, f"#!/bin/sh\necho {name} >>{cluster.work}/trace\n")
    cluster.up(f"{CONF}Prolog={cluster.work}/*.sh\nEpilog={cluster.work}/none-*\n")
    assert cluster.out("srun cat trace") == "20.sh\n10.sh"
    eventually(lambda: cluster.out("sinfo -ho %T") == "idle")


def test_health_checks_run_at_the_start_and_then_in_the_chosen_states(make_site):
    more = "HealthCheckInterval=1\nHealthCheckNodeState=ALLOC"
    site, cluster = make_site("HealthCheckProgram", more=more)
    assert sorted(site.trace()) == ["HealthCheckProgram.n1", "HealthCheckProgram.n2"]
    cluster.submit("-w", "n2", "--exclusive", "--wrap", "sleep 60")
    eventually(lambda: len(site.trace()) > 2)
    assert set(site.trace()[2:]) == {"HealthCheckProgram.n2"}


def test_a_health_check_can_drain_its_node_before_it_takes_a_job(make_cluster):
    cluster = make_cluster(None)
    drain = "scontrol update NodeName=$SLURMD_NODENAME State=DRAIN Reason=sick"
    path = cluster.write("check", f'#!/bin/sh\n[ "$SLURMD_NODENAME" = n1 ] || {drain}\n')
    cluster.up(f"{CONF}HealthCheckProgram={path}\nHealthCheckInterval=300\n")
    assert cluster.out("sinfo -hNo '%N %T %E'") == "n1 idle none\nn2 drained sick"


def test_a_reconfiguration_repeats_no_program(make_site):
    site, cluster = make_site("PrologSlurmctld", "Prolog", "Epilog", "EpilogSlurmctld")
    names = ["PrologSlurmctld", "Prolog.n1", "Epilog.n1", "EpilogSlurmctld"]
    site.touch(*(f"{name}.wait" for name in names))
    srun = cluster.popen("srun -w n1 sh -c 'echo task >>trace'")
    for name in names:
        site.wait_for(name)
        cluster.run("scontrol reconfigure")
        site.remove(f"{name}.wait")
    assert srun.wait() == 0
    eventually(lambda: not cluster.out("squeue -h"))
    assert sorted(site.trace()) == sorted([*names, "task"])
