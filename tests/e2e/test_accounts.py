"""sacctmgr, the rights that it gives, and PrivateData."""

import json
import re
import subprocess

import pytest
from harness import DEFAULT_CONF, OTHER_USER, PATIENCE_S, USER

CONF = DEFAULT_CONF + "AccountingStorageEnforce=limits,qos\nPrivateData=jobs,events\n"


def manage(cluster, *commands, **options):
    for command in commands:
        cluster.run(f"sacctmgr -i {command}", **options)


def listed(cluster, what):
    return cluster.out(f"sacctmgr -nP show {what}").splitlines()


@pytest.fixture(autouse=True)
def fresh_accounts(cluster):
    empty = cluster.write("empty.cfg", "Cluster - test\n")
    cluster.run("sacctmgr", "-i", "load", empty, "clean")


def test_accounts_are_added_only_once_agreed(cluster):
    def add(answer):
        return cluster.run("sacctmgr add account Arts,crafts", input=answer, check=False)

    def accounts():
        return cluster.out("sacctmgr -nP list account arts,crafts format=account").split()

    for answer in ("n\n", ""):
        assert "Changes Discarded" in add(answer).stdout
    assert "readonly" in cluster.fails("sacctmgr -ir add account arts")
    assert "doesn't exist" in cluster.fails("sacctmgr -i add account arts cluster=elsewhere")
    assert accounts() == []
    assert add("y\n").stdout.startswith(" Adding Account(s)\n  arts\n  crafts\n")
    assert accounts() == ["arts", "crafts"]
    again = add("y\n")
    assert (again.returncode, again.stdout) == (1, " Nothing new added.\n")


def test_accounts_and_users_are_listed_as_programs_ask(cluster):
    def lines(command):
        return cluster.out(f"sacctmgr {command}").splitlines()

    assert lines("-iQ add account science desc='Natural sciences' org=campus cluster=test") == []
    lines("-i create account name=optics,lasers parent=science")
    assert "  lp" in lines("-i add user lp account=lasers defaultaccount=optics")
    assert lines("show account science") == [
        "   Account                Descr                  Org ",
        "---------- -------------------- -------------------- ",
        "   science     natural sciences               campus ",
    ]
    assert lines("-p show user lp") == ["User|Def Acct|Admin|", "lp|optics|None|"]
    assert lines("-n -s list user lp format=account%256") == [
        f"{name:>256} " for name in ("lasers", "optics")
    ]
    assert lines("-nP show users withassoc format=account,qos where user=lp cluster=test") == [
        "lasers|normal",
        "optics|normal",
    ]
    assert lines("-nP show assoc user=lp cluster=elsewhere") == []
    assert sorted(lines("-nP show assoc tree account=science withsub format=acc,user,GrpCPU")) == [
        "   lasers|lp|",
        "   optics|lp|",
        "  lasers||",
        "  optics||",
        " science||",
    ]
    assert "Unknown field 'Colour'" in cluster.fails("sacctmgr show account format=Colour")


def test_a_dialogue_runs_each_line_and_asks_before_a_change(cluster):
    said = cluster.run(
        "sacctmgr -nP",
        input="add account 'o\"neil;--' description=\"it's: ours\"\ny\n"
        "modify account root set fairshare=9\nn\n"
        "show account format=account,description\nquit\nshow tres\n",
    ).stdout
    assert "\no\"neil;--|it's: ours\n" in said
    assert "billing" not in said
    assert listed(cluster, "cluster format=cluster,share,nodecount") == ["test|1|4"]


def test_changes_made_at_once_are_all_made(cluster):
    names = [f"lab{number}" for number in range(8)]
    adders = [cluster.popen("sacctmgr", "-iQ", "add", "account", name) for name in names]
    assert [adder.wait(PATIENCE_S) for adder in adders] == [0] * len(names)
    assert listed(cluster, "account format=account") == [*names, "root"]
    where = listed(cluster, "transactions action='Add Accounts' account=lab3 format=actor,info")
    assert [line.split("|")[1] for line in where] == ["add account lab3"]


def test_a_dump_from_another_cluster_is_loaded_whole_or_not_at_all(cluster):
    text = "Cluster - 'tux'\nAccount - 'cs':QOS='gold'\nParent - 'cs'\nUser - 'no-such-login'\n"
    good, bad = cluster.write("good.cfg", text), cluster.write("bad.cfg", text + "User - x:Max=\n")
    assert "add cluster=test" in cluster.fails("sacctmgr", "-i", "load", good)
    assert "bad.cfg: line 5" in cluster.fails("sacctmgr", "-i", "load", bad, "cluster=test")
    assert listed(cluster, "account cs") == []
    warnings = cluster.run("sacctmgr", "-i", "load", f"file={good}", "cluster=test").stderr
    assert "does not describe QOS gold" in warnings
    assert listed(cluster, "problems") == ["||no-such-login|User does not have a uid"]


def test_the_commands_about_slurmdbd_answer_for_the_controller(cluster):
    assert re.fullmatch(r"slurmdbd\(primary\) at \S+ is UP", cluster.out("sacctmgr ping"))
    assert "\nPrivateData            = events,jobs" in cluster.out("sacctmgr show config")
    assert "ACCOUNTS_QUERY" in cluster.out("sacctmgr show stats total_time")
    assert "No runaway jobs" in cluster.out("sacctmgr show runawayjobs")
    assert listed(cluster, "tres type=mem") == ["mem||2"]
    assert "scontrol shutdown" in cluster.fails("sacctmgr shutdown")


@pytest.mark.root
def test_assoc_mgr_shows_what_counts_against_each_limit(cluster):
    manage(cluster, "add account lab grptres=cpu=8", f"add user {USER} account=lab maxjobs=3")
    job = cluster.submit("-c2", "-t10", "--wrap", "sleep 600", user=USER)
    cluster.wait_state(job, "RUNNING")
    lines = cluster.out("scontrol -o show assoc_mgr accounts=lab flags=assoc").splitlines()
    assert len(lines) == 4
    assert " GrpTRES=cpu=8(2),mem=N(200)," in lines[2]
    assert f" UserName={USER}(" in lines[3] and " MaxJobs=3(1) " in lines[3]
    of_qos = cluster.out("scontrol show assoc_mgr qos=normal flags=qos")
    assert "    Account Limits\n      lab\n        MaxJobsPA=N(1) " in of_qos
    assert "Job(s) active" in cluster.fails("sacctmgr -i delete account lab")


@pytest.mark.root
def test_admin_levels_reach_the_controller_s_requests(cluster):
    manage(cluster, "add account lab", f"add user {USER},{OTHER_USER} account=lab")
    job = cluster.submit("-H", "--wrap", "true", user=OTHER_USER)
    drain = "scontrol update NodeName=n4 State=DRAIN Reason=test"
    assert "denied" in cluster.fails("sacctmgr dump test", user=USER)
    manage(cluster, f"modify user {USER} set adminlevel=operator")
    cluster.run("scontrol", "update", f"JobId={job}", "AdminComment=seen", user=USER)
    assert "denied" in cluster.fails(drain, user=USER)
    assert "AdminLevel=Admin" in cluster.fails("scontrol reconfigure", user=USER)
    manage(cluster, f"modify user {USER} set adminlevel=admin")
    cluster.run("scontrol reconfigure", user=USER)
    cluster.run(drain, user=USER)
    assert cluster.out("sinfo -hR -o %u") == USER
    cluster.run("scontrol update NodeName=n4 State=RESUME", user=USER)


@pytest.mark.root
def test_private_jobs_are_missing_from_the_queue_and_the_events(cluster):
    def names(lines):
        return {json.loads(line).get("name") for line in lines.splitlines()}

    manage(cluster, "add account lab", f"add user {USER},{OTHER_USER} account=lab")
    since = cluster.out("sluice events --since 0 --no-follow").splitlines()[-1].split()[0]
    follow = ["sluice", "events", "--since", since, "--json", "-t", "job"]
    follower = cluster.popen(*follow, "-n", "1", user=USER, stdout=subprocess.PIPE)
    secret = cluster.submit("-H", "-J", "secret", "--wrap", "true", user=OTHER_USER)
    cluster.submit("-H", "-J", "mine", "--wrap", "true", user=USER)
    assert names(follower.communicate(timeout=PATIENCE_S)[0]) == {"mine"}
    assert names(cluster.out(*follow, "--no-follow", user=USER)) == {"mine"}
    assert names(cluster.out(*follow, "--no-follow")) == {"mine", "secret"}
    assert cluster.out("squeue -h -o %j", user=USER) == "mine"
    shown = cluster.run("scontrol", "show", "job", secret, user=USER, check=False)
    assert "secret" not in shown.stdout
