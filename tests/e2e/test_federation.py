"""Federations on real daemons: their members, and the views of the commands."""

import contextlib
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import USER, Cluster, eventually

NAMES = ("alpha", "beta", "gamma")
WINDOW = "start=now-1hour end=now+1hour"


def conf(name, more=""):
    return f"""\
ClusterName={name}
PriorityType=priority/multifactor
KillWait=2
ReturnToService=2
NodeName={name[0]}1 CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES DefaultTime=60
{more}"""


def manage(cluster, command):
    return cluster.out(f"sacctmgr -i {command}")


def chart(cluster):
    return cluster.out("sacctmgr -nP show federation").split()


def wait_in_touch(*clusters):
    def knows_the_others(cluster):
        return cluster.out("scontrol show federation").count("Synced:Yes") == len(clusters) - 1

    eventually(lambda: all(map(knows_the_others, clusters)), "all members are in touch")


def occupy(cluster):
    name = cluster.out("scontrol show config ClusterName").split()[-1]
    job = cluster.submit(f"-M{name}", "-Jfiller", "--exclusive", "--wrap", "sleep 600")
    cluster.wait_state(job, "RUNNING")
    return job


def lines(cluster, command, **options):
    return [" ".join(line.split()) for line in cluster.out(command, **options).splitlines()]


@pytest.fixture(scope="module")
def module_trio():
    with contextlib.ExitStack() as stack:
        made = [stack.enter_context(contextlib.closing(Cluster())) for _ in NAMES]
        for name, cluster in zip(NAMES, made, strict=True):
            more = "FederationParameters=fed_display\nDebugFlags=Gres,Federation"
            cluster.up(conf(name, more if name == "gamma" else ""))
        for cluster in made[1:]:
            cluster.sluice("up", "--peer", made[0].dir)
        yield made


@pytest.fixture
def trio(module_trio):
    """Linked, and in no federation."""
    yield module_trio
    for cluster in module_trio:
        cluster.revive()
    for cluster in module_trio:
        cluster.run("squeue --local -h -o %F | xargs -r scancel", check=False)
    eventually(lambda: not module_trio[0].run("squeue -ah -M all", check=False).stdout)
    module_trio[0].run("sacctmgr -i delete federation ring", check=False)
    manage(module_trio[0], f"modify cluster {','.join(NAMES)} set features=")
    eventually(lambda: not any(map(chart, module_trio)), "the federation is gone")
    for cluster in module_trio:
        cluster.check_sanitizers()


@pytest.fixture
def ring(trio):
    manage(trio[0], f"add federation ring clusters={','.join(NAMES)}")
    wait_in_touch(*trio)
    return trio


# Members


def test_changes_outlive_a_crash_and_reach_a_member_that_was_down(ring):
    alpha, beta, gamma = ring
    gamma.kill("controller")
    manage(beta, "modify cluster gamma set fedstate=drain features=GPU,fast")
    manage(beta, "modify cluster where federation=ring set features+=site")
    wanted = chart(beta)
    assert [row.split("|")[3:] for row in wanted[1:]] == [
        ["site", "ACTIVE"],
        ["fast,gpu,site", "DRAIN"],
    ]
    eventually(lambda: "No/No Synced:No" in alpha.out("scontrol show federation"))
    eventually(lambda: chart(alpha) == wanted)
    for cluster in alpha, beta:
        cluster.kill("controller")
    alpha.revive()
    gamma.revive()
    eventually(lambda: chart(gamma) == wanted, "gamma has heard it from alpha")
    assert "federation: news from alpha" in gamma.log("controller")
    assert "federation: news" not in alpha.log("controller")


def test_two_admins_who_add_clusters_at_once_give_them_different_ids(trio):
    alpha, beta, gamma = trio
    manage(alpha, "add federation ring clusters=alpha")
    eventually(lambda: chart(beta) and chart(gamma))
    with ThreadPoolExecutor() as pool:
        commands = [f"modify cluster {name} set federation=ring" for name in NAMES[1:]]
        list(pool.map(manage, (beta, gamma), commands))
    wait_in_touch(*trio)
    assert len({row.split("|")[2] for row in chart(alpha)}) == 3


@pytest.mark.root
def test_clusters_that_a_token_has_linked_federate_without_trust(make_cluster):
    alpha, beta = (make_cluster(conf(name)) for name in NAMES[:2])
    beta.run("sluice", "link", alpha.out("sluice token --cluster"))
    manage(alpha, "add federation ring clusters=alpha,beta")
    wait_in_touch(alpha, beta)
    manage(beta, "modify cluster alpha set features=home")
    eventually(lambda: chart(alpha) == chart(beta))
    occupy(alpha)
    array = alpha.submit("--array=1-6", "--wrap", "until [ -e go ]; do sleep 0.1; done", user=USER)
    tasks = f"squeue -hr -j {array} -O StateCompact,Cluster"
    eventually(lambda: sorted(lines(alpha, tasks, user=USER)) == ["PD alpha"] * 4 + ["R beta"] * 2)
    alpha.write("go", "")
    records = f"sacct -nPX -j {array} -o Cluster,State"
    eventually(lambda: lines(alpha, records, user=USER) == ["beta|COMPLETED"] * 6, records)
    eventually(lambda: not alpha.out(f"squeue -h -j {array}", user=USER))


def test_mistakes_are_refused_in_words(ring):
    alpha, *_ = ring
    before = chart(alpha)
    for command, words in [
        ("add federation ring", "ring already exists"),
        ("add federation a,b clusters=beta", "multiple federations"),
        ("add federation 'a b'", "letters, digits"),
        ("add federation new clusters=beta,nowhere", "nowhere doesn't exist"),
        ("modify federation square set clusters=beta", "square doesn't exist"),
        ("modify federation ring set features=gpu", "modify cluster"),
        ("modify federation ring set clusters-=nowhere", "isn't assigned"),
        ("modify cluster nowhere set features=gpu", "nowhere doesn't exist"),
        ("modify cluster beta set federation=square", "square doesn't exist"),
        ("modify cluster beta set fedstate=asleep", "DRAIN+REMOVE"),
        ("modify cluster beta set features=gpu MaxJobs=1", "in another"),
        ("delete federation", "name the federation"),
    ]:
        assert words in alpha.fails(f"sacctmgr -i {command}"), command
    assert "Discarded" in alpha.out("sacctmgr delete federation ring", input="n\n")
    assert "clusters-=beta" in alpha.fails("sluice unlink beta")
    assert chart(alpha) == before
    assert "Add Federations" in alpha.out("sacctmgr -nP show transactions")


def test_a_misspelt_federation_parameter_is_an_error_and_a_misspelt_flag_is_warned_of(make_cluster):
    said = make_cluster(None).up(conf("alpha", "FederationParameters=fed_dispaly"), check=False)
    assert said.returncode and '"fed_dispaly" is not one of fed_display' in said.stderr
    said = make_cluster(None).up(conf("alpha", "DebugFlags=Gres,Federaton"))
    assert "no flag Federaton" in said.stderr and "no flag Gres" not in said.stderr


# Views


def test_a_named_job_is_shown_where_it_runs_and_never_as_the_revoked_copy(ring):
    alpha, beta, gamma = ring
    occupy(alpha)
    occupy(gamma)
    job = alpha.submit("--wrap", "srun sleep 600")
    own_copy = f"squeue -ah --local -j {job} -O State"
    eventually(lambda: lines(alpha, own_copy) == ["REVOKED"])
    for cluster in ring:
        for options in "", "-a", "-t all", "--federation":
            shown = f"squeue -h {options} -j {job} -O Cluster,State,Origin,NodeList"
            eventually(lambda c=cluster, s=shown: lines(c, s) == ["beta RUNNING alpha b1"], shown)
        assert "JobState=RUNNING" in cluster.out(f"scontrol show job {job}")
        assert cluster.out(f"sacct -nPX -j {job} -o Cluster,State") == "beta|RUNNING"
    assert alpha.out(f"squeue -h --local -j {job}") == ""
    assert "JobState=REVOKED" in alpha.out(f"scontrol --local show job {job}")
    eventually(lambda: f"StepId={job}.0" in alpha.out(f"scontrol show step {job}.0"))
    assert "Invalid job id" in alpha.fails(f"squeue -j {int(job) + 1000}")

    beta.kill("controller")
    said = alpha.run(f"squeue -h -j {job}")
    assert (said.stdout, "cluster beta is missing" in said.stderr) == ("", True)


def test_a_plain_jobs_id_is_not_looked_for_in_other_members(trio):
    alpha, beta, _ = trio
    theirs = ours = 0
    while not ours or ours != theirs:
        if ours <= theirs:
            ours = int(alpha.submit("-H", "-Jours", "--wrap", "true"))
        else:
            theirs = int(beta.submit("-H", "-Jtheirs", "--wrap", "true"))
    manage(alpha, "add federation ring clusters=alpha,beta")
    wait_in_touch(alpha, beta)
    ids = f"{ours},{beta.submit('-H', '-Jfederated', '--wrap', 'true')}"
    for command in f"squeue -h -j {ids} -o %j", f"sacct -nX -j {ids} -o JobName":
        assert sorted(lines(alpha, command)) == ["federated", "ours"]
        assert sorted(lines(alpha, f"{command} --federation")) == ["federated", "ours", "theirs"]


def test_a_waiting_job_is_one_row_unless_its_siblings_are_asked_for(ring):
    alpha, beta, gamma = ring
    for cluster in ring:
        occupy(cluster)
    job = beta.submit("-Jwaiter", "--wrap", "true")
    copies = "squeue -h -n waiter -O Cluster"
    eventually(lambda: lines(alpha, f"{copies} --sibling") == list(NAMES))
    assert lines(alpha, copies, env={"SQUEUE_SIBLING": 1}) == list(NAMES)
    assert lines(alpha, f"{copies} --sibling --local") == ["alpha"]
    assert lines(alpha, f"{copies} --federation") == ["beta"]
    assert lines(alpha, "sprio -h --sibling -o %c") == list(NAMES)
    assert lines(alpha, "sprio -h -o %i", env={"SPRIO_FEDERATION": 1}) == [job]
    assert lines(alpha, "sacct -nX --federation --name=waiter -s PD -o JobID") == [job]
    for options, count in ("", 2), ("--federation", 4), ("--sibling", 6):
        listed = alpha.out(f"scontrol -o {options} show job")
        assert listed.count("JobState=PENDING") + listed.count("JobState=RUNNING") == count
        assert len(lines(alpha, f"scontrol -o {options} show job {job}")) == max(count - 3, 1)
    document = json.loads(alpha.out("squeue --federation --json"))
    assert sorted(job["cluster"] for job in document["jobs"]) == sorted(["beta", *NAMES])
    assert lines(alpha, "squeue -h --federation -w b1 -O Cluster") == ["beta"]

    # gamma has fed_display. To sacct, a job that ended in this second is still among the running.
    eventually(lambda: len(lines(gamma, "sacct -nX -s R")) == len(NAMES))
    for command in "squeue -h -t R -O Cluster", "sinfo -h -o %V", "sacct -nX -s R -o Cluster":
        assert sorted(lines(gamma, command)) == list(NAMES)
        assert len(lines(gamma, f"{command} --local")) == len(lines(alpha, command)) == 1
        assert lines(gamma, f"{command} -M beta") == ["beta"]


def test_a_member_that_is_down_or_slow_is_named_and_the_rest_is_shown(ring):
    alpha, beta, gamma = ring
    gamma.kill("controller", signal.SIGSTOP)
    try:
        said = alpha.run("sinfo -h --federation -o %V", env={"SLUICE_TIMEOUT": 2})
    finally:
        gamma.kill("controller", signal.SIGCONT)
    assert (said.stdout.split(), said.stderr.count("gamma is missing")) == (["alpha", "beta"], 1)

    wait_in_touch(*ring)
    beta.kill("controller")
    eventually(lambda: "No/No" in alpha.out("scontrol show federation"))
    for command in "squeue", "sinfo", "sprio", "sacct", "sreport", "scontrol":
        rest = {"sreport": "cluster utilization", "scontrol": "completing"}.get(command, "")
        assert "cluster beta is missing" in alpha.run(f"{command} --federation {rest}").stderr
    said = alpha.run("sinfo -h -M all -o %V", check=False)
    assert (said.returncode, said.stdout.split()) == (1, ["alpha", "gamma"])
    assert "cluster beta" in said.stderr


@pytest.mark.root
def test_reports_sum_a_federation_and_list_named_clusters_apart(ring):
    alpha, *_ = ring
    jobs = [
        cluster.submit(f"-M{name}", "--wrap", "sleep 1.2", user=USER)
        for name, cluster in zip(NAMES, ring, strict=True)
    ]
    for job in jobs:
        alpha.wait_state(job, "COMPLETED")
    assert len(lines(alpha, "sacct -nX --federation", user=USER)) == 3

    for report, figure in [
        (f"user top users={USER}", "Used"),
        (f"cluster AccountUtilizationByUser users={USER}", "Used"),
        ("cluster utilization", "TresCount"),
    ]:
        command = f"sreport -nP -t seconds {{}} {report} {WINDOW} format=Cluster,{figure}"
        apart = dict(line.split("|") for line in lines(alpha, command.format("-a")))
        assert tuple(apart) == NAMES
        whole = sum(map(int, apart.values()))
        assert lines(alpha, command.format("--federation")) == [f"FED:ring|{whole}"]
    sizes = f"job SizesByAccount users={USER} PrintJobCount grouping=individual {WINDOW}"
    assert lines(alpha, f"sreport -nP --federation {sizes}") == ["FED:ring|root|3|100.00%"]
