"""--json on every command that shows something.

The commands, and the entities and reports within them, are read from the programs. One that is in
neither table here fails the first test.
"""

import json
import re
import time

import pytest
from harness import DEFAULT_CONF, eventually

PLAIN_CONF = (
    DEFAULT_CONF
    + """\
PriorityType=priority/multifactor
PriorityWeightPartition=1000
PriorityWeightTRES=CPU=1600
JobAcctGatherType=jobacct_gather/linux
Licenses=solver:4
TrackWCKey=yes
"""
)
CONF = PLAIN_CONF + "AccountingStorageEnforce=limits\n"
ODD = 'a "b",\\ {c}: #é\x1b[0m'
TODAY = "start=now-1hour end=now+1hour"

# Those whose key is their name.
SCONTROL_ENTITIES = """config controllers jobs licenses nodes partitions steps assoc_mgr
    daemons reservations topology"""
SACCTMGR_ENTITIES = """accounts associations clusters events federations problems qos reservations
    transactions users wckeys"""

# What is typed, and the key of what it shows. The jobs are 1 (ended), 2 (running) and 3 (waiting).
SHOWS = {
    "squeue": "jobs",
    "squeue --steps": "steps",
    "sinfo": "sinfo",
    "sinfo -T": "reservations",
    "sacct": "jobs",
    "sprio": "jobs",
    "sprio -w": "weights",
    "sshare": "shares",
    "sdiag": "statistics",
    "sstat -a -j 2": "steps",
    "seff 1 2 3": "jobs",
    "strigger --get": "triggers",
    "sluice keys": "keys",
    "sluice link": "links",
    "sluice doctor -t 30": "checks",
    "scontrol ping": "pings",
    "scontrol completing": "jobs",
    "scontrol listpids 2 n1": "listpids",
    "scontrol pidinfo $(cat pid)": "jobs",
    "scontrol show federations": "federations",
    "scontrol show aliases n1": "aliases",
    "scontrol show cache": "assoc_mgr",
    "scontrol show hostnames n[1-2]": "hostnames",
    "scontrol show hostlist n1,n2": "hostlist",
    "scontrol show hostlistsorted n2,n1": "hostlist",
    **{f"scontrol show {key}": key for key in SCONTROL_ENTITIES.split()},
    "sacctmgr ping": "pings",
    "sacctmgr show acct": "accounts",
    "sacctmgr show configuration": "config",
    "sacctmgr show runawayjobs": "jobs",
    "sacctmgr show stats": "statistics",
    "sacctmgr show txn": "transactions",
    "sacctmgr show tres": "TRES",
    **{f"sacctmgr show {key}": key for key in SACCTMGR_ENTITIES.split()},
    **{
        f"sreport {report} {TODAY}": "report"
        for report in (
            "cluster AccountUtilizationByUser",
            "cluster UserUtilizationByAccount",
            "cluster UserUtilizationByWckey",
            "cluster Utilization",
            "cluster WCKeyUtilizationByUser",
            "job SizesByAccount",
            "job SizesByAccountAndWckey",
            "job SizesByWckey",
            "reservation Utilization",
            "user TopUsage",
        )
    },
}
# These have no envelope, and no --yaml.
SHOWS_BARE = {
    "sluice why 3": "lines",
    "sluice events --since=0 --no-follow -j 3": "topic",
    "sluice check": "errors",
    "sluice sim --history": None,
}
EMPTY_HERE = ("completing", "topology", "runawayjobs", "sluice link")

SHOWS_NOTHING = {
    "sluice": """up env down init token join unlink backup restore federation wait top web import
        sbatch srun salloc sattach sbcast scancel""",
    "scontrol": """hold uhold release requeue requeuehold update create delete reconfigure suspend
        resume notify top reboot_nodes cancel_reboot shutdown write wait_job takeover cluster help
        version exit""",
    "sacctmgr": "add modify delete dump load archive help version exit clear list",
}


def shown(cluster, command, key=None):
    return json.loads(cluster.out(f"{command} --json"))[key or SHOWS[command]]


@pytest.fixture(scope="module")
def busy(module_cluster):
    cluster = module_cluster
    me = cluster.out("id -un")
    for change in (
        "add qos fast priority=7 maxwall=90 maxtres=cpu=8,mem=2G gracetime=30 usagefactor=0.5",
        "modify qos fast set flags=DenyOnLimit,NoDecay preempt=normal",
        "add account 007 fairshare=5 grpjobs=3 qos=normal,fast",
        f"add user {me},nobody-here account=007 wckeys=k",
        "add federation ring clusters=test",
    ):
        cluster.run(f"sacctmgr -i {change}")
    cluster.run("sacctmgr", "-i", "modify", "user", me, "set", "comment=a, {b}: #c")
    cluster.run("sacctmgr -i delete federation ring")
    cluster.run("scontrol create res=r nodes=n4 start=now duration=60 users=root flags=maint")
    cluster.run("scontrol", "update", "NodeName=n3", "State=DOWN", f"Reason={ODD}")
    cluster.run("strigger --set --down --up --flags=PERM --program=/bin/true")
    lab = ("-A", "007", "--wckey=k", "-J", ODD)
    cluster.wait_done(cluster.submit(*lab, "--wrap=sleep 1; exit 3"))
    cluster.submit(*lab, "-w", "n1", "--wrap=srun sh -c 'echo $$ >pid; exec sleep 999'")
    cluster.submit(*lab, "-N4", "--nice=5", "--wrap=true")
    eventually(lambda: cluster.out("cat pid", check=False))
    cluster.run("sacctmgr -i add federation ring clusters=test")
    return cluster


def test_no_command_is_left_out(busy):
    def helped(command, after):
        text = busy.out(f"{command} --help").partition(after)[2].partition("\n\n")[0]
        return re.findall(r"^  (\w+)", text, re.M)

    def offered(command):
        return busy.fails(f"{command} ?").strip().partition("name one of ")[2].split(", ")

    reports = re.findall(r"^  (\w+ [A-Z]\w+)$", busy.out("sreport --help"), re.M)
    found = {
        "sluice": helped("sluice", "Commands:"),
        "scontrol": helped("scontrol", "Commands,"),
        "sacctmgr": helped("sacctmgr", "Commands ("),
        "scontrol show": offered("scontrol show"),
        "sacctmgr show": offered("sacctmgr show"),
        "sreport": reports,
    }
    typed = [f"{command} " for command in [*SHOWS, *SHOWS_BARE]]
    for parent, words in found.items():
        assert len(words) >= 10, parent
        for word in set(words) - set(SHOWS_NOTHING.get(parent, "").split()):
            starts = (f"{parent} {word} ", *[f"{word} "] * (parent == "sluice"))
            assert any(line.startswith(starts) for line in typed), f"{parent} {word} needs --json"


def keys_of(value):
    """At any depth."""
    if isinstance(value, dict) and value:
        return [name for key, each in value.items() for name in [key, *keys_of(each)]]
    if isinstance(value, list) and value:
        return [name for each in value for name in keys_of(each)]
    return []


@pytest.mark.parametrize("command", SHOWS)
def test_each_prints_one_document(busy, command):
    printed = busy.run(f"SLURMD_NODENAME=n1 {command} --json", check="doctor" not in command).stdout
    document = json.loads(printed)
    assert list(document) == [SHOWS[command], "meta", "errors", "warnings"]
    assert "\x1b" not in printed
    content = document[SHOWS[command]]
    if command.startswith("sreport"):
        content = content["lines"]
    assert bool(content) != command.endswith(EMPTY_HERE)
    as_yaml = busy.run(f"SLURMD_NODENAME=n1 {command} --yaml", check=False).stdout
    assert set(re.findall(r"^ *(\w+):", as_yaml, re.M)) == set(keys_of(document))


@pytest.mark.parametrize("command", SHOWS_BARE)
def test_the_bare_ones_print_objects(busy, command):
    first, _ = json.JSONDecoder().raw_decode(busy.out(f"{command} --json"))
    assert first and SHOWS_BARE[command] in (None, *first)


def test_accounts_keep_their_types(busy):
    (qos,) = shown(busy, "sacctmgr show qos fast", "qos")
    assert (qos["flags"], qos["usage_factor"]) == (["DenyOnLimit", "NoDecay"], 0.5)
    preempt = {"grace_time": 30, "list": ["normal"], "mode": ["cluster"], "exempt_time": None}
    assert (qos["preempt"], qos["limit_factor"]) == (preempt, None)
    assert {key: value for key, value in qos["limits"].items() if value} == {
        "priority": 7,
        "max_wall": 90,
        "max_tres": [
            {"type": "cpu", "name": None, "count": 8},
            {"type": "mem", "name": None, "count": 2048},
        ],
    }
    assert (qos["limits"]["grp_jobs"], qos["limits"]["grp_tres"]) == (None, [])

    (account,) = shown(busy, "sacctmgr show account 007 withassoc", "accounts")
    own, *users = account["associations"]
    assert (account["name"], own["user"], own["shares_raw"]) == ("007", None, 5)
    assert (own["qos"], own["limits"]["grp_jobs"]) == (["fast", "normal"], 3)
    assert {user["comment"] for user in users} == {"a, {b}: #c", None}
    assert shown(busy, "sacctmgr show account 007", "accounts")[0]["associations"] == []
    tree = shown(busy, "sacctmgr show assoc tree", "associations")
    assert {line["account"] for line in tree} == {"root", "007"}
    (cluster,) = shown(busy, "sacctmgr show clusters")
    assert {"type": "mem", "name": None, "count": 16000} in cluster["tres"]
    assert cluster["controller"]["port"] > 0 and cluster["federation"]["name"] == "ring"
    assert abs(shown(busy, "sacctmgr show txn")[-1]["time"] - time.time()) < 3600
    (event,) = shown(busy, "sacctmgr show events nodes=n3 event=node", "events")
    assert (event["reason"], event["end_time"], event["state"]) == (ODD, None, "DOWN")

    state = shown(busy, "scontrol show assoc_mgr accounts=007 flags=assoc", "assoc_mgr")
    usage = state["associations"][0]["usage"]
    assert (list(state), usage["running"], usage["submitted"]) == (["associations"], 1, 2)


def test_figures_are_those_of_the_text(busy):
    (job,) = shown(busy, "sprio")
    text = busy.out("sprio -h -o '%i %Y %P %N'").split()
    figures = [job["job_id"], job["priority"], job["weighted"]["partition"], job["nice"]]
    assert figures == list(map(float, text))
    assert job["weighted"]["tres"] == [{"name": "cpu", "value": 400}]
    assert job["normalized"]["tres"] == [{"name": "cpu", "value": 0.25}]
    assert shown(busy, "sprio -w")[0]["partition"] == 1000
    assert shown(busy, "sprio -j 999", "jobs") == []

    ended, running, waiting = shown(busy, "seff 1 2 3")
    assert (ended["exit_code"], running["exit_code"], waiting["cpu"]) == (3, None, None)
    assert f"CPU Efficiency: {ended['cpu']['efficiency']:.2f}%" in busy.out("seff 1")
    assert ended["memory"]["allocated_bytes"] == 100 << 20

    sizes = f"sreport job SizesByAccountAndWckey {TODAY} jobs=1 flatview grouping=2"
    (line,) = shown(busy, sizes, "report")["lines"]
    seconds = ended["cpu"]["allocated_seconds"]
    assert (line["account"], line["wckey"], line["used"]) == ("007", "k", seconds)
    assert line["sizes"] == [
        {"min_cpus": 0, "max_cpus": 1, "used": seconds},
        {"min_cpus": 2, "max_cpus": None, "used": 0},
    ]
    assert busy.out(f"{sizes} -nP -t seconds").split("|")[2] == str(seconds)
    top = shown(busy, f"sreport user top group {TODAY}", "report")["lines"]
    assert "007" in top[0]["accounts"]

    pid = int(busy.out("cat pid"))
    (step,) = shown(busy, "sstat -j 2", "steps")
    assert step["processes"] == [{"node": "n1", "pids": [pid]}]
    task = {"pid": pid, "job_id": 2, "step_id": "0", "local_task_id": 0, "global_task_id": 0}
    assert task in shown(busy, "scontrol listpids 2 n1")
    (trigger,) = shown(busy, "strigger --get")
    assert (sorted(trigger["types"]), trigger["nodes"]) == (["down", "up"], None)
    assert shown(busy, "scontrol show config KillWait", "config") == [
        {"name": "KillWait", "value": "2 sec", "number": 2, "unit": "sec"}
    ]


@pytest.mark.parametrize(
    "command",
    ["sacctmgr -i add account x", "scontrol hold 3", "strigger --clear -i 1", "sluice link beta"],
)
def test_a_change_refuses_it(busy, command):
    assert "--json and --yaml go with" in busy.fails(f"{command} --json")


def test_yaml_has_no_surrogates(make_cluster):
    """Its parsers refuse the pairs by which JSON spells a character beyond U+FFFF."""
    cluster = make_cluster(DEFAULT_CONF)
    name = "\U0001f680a\\uD83D \u00e9\x7f\U0010ffff"
    cluster.submit("--hold", "-J", name, "--wrap=true")
    assert shown(cluster, "squeue")[0]["name"] == name
    spelt = r'name: "\U0001F680a\\uD83D \u00E9\u007f\U0010FFFF"'
    assert spelt in map(str.strip, cluster.out("squeue --yaml").splitlines())


def test_a_completing_job(make_cluster):
    cluster = make_cluster(DEFAULT_CONF)
    job = cluster.submit("-w", "n2", "--wrap=sleep 999")
    cluster.wait_state(job, "RUNNING")
    cluster.kill("n2")
    cluster.run("scancel", job)
    (line,) = shown(cluster, "scontrol completing")
    assert (line["job_id"], line["completing_nodes"], line["down_nodes"]) == (int(job), "n2", None)
    cluster.revive()


def test_several_clusters_make_one_document(make_cluster):
    alpha, beta = (
        make_cluster(PLAIN_CONF.replace("=test", f"={name}")) for name in ("alpha", "beta")
    )
    alpha.run("sluice", "link", beta.out("sluice token --cluster"))
    eventually(lambda: shown(alpha, "sluice link")[0]["state"] == "up")
    for cluster in alpha, beta:
        cluster.submit("--exclusive", "-N4", "--wrap=srun sleep 999")
        cluster.submit("-N4", "--wrap=true")
        eventually(lambda cluster=cluster: ".0" in cluster.out("squeue -hs"))

    def clusters_in(command, key):
        content = shown(alpha, command, key)
        rows = content if isinstance(content, list) else content.get(key) or content["lines"]
        return {row["cluster"] for row in rows}

    both = {"alpha", "beta"}
    listings = {"squeue": "jobs", "squeue -s": "steps", "sacct": "jobs", "sprio": "jobs"}
    for command, key in {**listings, "sinfo": "sinfo", "sshare": "shares"}.items():
        assert clusters_in(f"{command} -M all", key) == both, command
    assert clusters_in(f"sreport -M all cluster utilization {TODAY}", "report") == both
    assert clusters_in("sacctmgr show events all_clusters", "events") == both
    assert shown(alpha, "sinfo -T -M all", "reservations") == []
    assert [link["state"] for link in shown(alpha, "sluice link")] == ["up"]

    alpha.run("sacctmgr -i add federation ring clusters=alpha,beta")
    eventually(lambda: "Synced:Yes" in alpha.out("scontrol show federation"))
    for command, key in {**listings, "scontrol show jobs": "jobs"}.items():
        assert clusters_in(f"{command} --federation", key) == both, command
    assert clusters_in("scontrol show steps", "steps") == both
    for command in "sacctmgr show federations", "scontrol show federations":
        (ring,) = shown(alpha, command)
        assert {member["name"] for member in ring["clusters"]} == both

    beta.kill("controller")
    eventually(lambda: shown(alpha, "sluice link")[0]["state"] == "down")
    for command in "squeue", "sinfo", "sacct", "sprio", "sshare":
        done = alpha.run(f"{command} -M all --json", check=False)
        assert "beta" in done.stderr and json.loads(done.stdout)[SHOWS[command]]
