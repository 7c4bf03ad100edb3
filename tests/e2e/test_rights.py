"""Every message against every role, at a real controller and a real door.

A message without a row must be denied to all, so a new one that lets anybody in fails here until
it has its row. The test holds the hosts' keys in place of their daemons, so it needs no root.
"""

import contextlib
import pwd

import bus
import pytest
from bus import Dealer, Refused
from harness import IS_ROOT, Cluster

CONF = """\
ClusterName=test
SlurmdTimeout=3600
SelectTypeParameters=CR_Core
NodeName=here,far CPUs=2000 RealMemory=4000
PartitionName=main Nodes=here,far Default=YES
"""

NAMES = {"user": "news", "owner": "games", "coordinator": "mail", "operator": "man", "admin": "lp"}
UIDS = {"stranger": 54321, "root": 0, **{who: pwd.getpwnam(n).pw_uid for who, n in NAMES.items()}}

# A role is a host's key and the user whom it names, if any. The keys of `here` and `far` have only
# the node role. The owner's jobs run on `here`, and so does one each of the admin and of root.
ROLES = {
    **{who: ("broker", who) for who in UIDS},
    "login_daemon": ("broker", None),
    "node": ("here", None),
    "owner_here": ("here", "owner"),
    "admin_here": ("here", "admin"),
    "root_here": ("here", "root"),
    "owner_far": ("far", "owner"),
    "root_far": ("far", "root"),
}

USERS = {role for role, (_, who) in ROLES.items() if who}
DAEMONS = {"login_daemon", "node"}
NODE = {"node"}
ADMINS = {"admin", "root"}
OPERATORS = ADMINS | {"operator"}
OWNER = {"owner", "owner_here"}
OVERSEERS = OPERATORS | {"coordinator"}
MANAGERS = OVERSEERS | OWNER | {"root_here"}
ENTRANTS = OWNER | {"root", "root_here"}
SUBMITTERS = {*UIDS, "owner_here", "admin_here"}

# For a request that the schema alone guards: who gets past that is told that it is malformed.
UNREADABLE = b"\xc1"
# And so is whoever may ask about this step told that there is none.
NO_STEP = {"job": {"id": 1, "has_step": True, "step_id": 999}}

TRIGGER = {"kinds": 1 << bus.ENUMS["trigger_kind"]["burst_buffer"], "program": "/bin/true"}
SCRIPT = b"#!/bin/sh\n"
OF_JOB_1 = {"filter": {"jobs": [{"id": 1}]}}


def on_job(state="running", **more):
    return lambda site: {"filter": {"jobs": [{"id": site.job(state)}]}, **more}


def update(state="held", **spec):
    tags = [bus.FIELDS["job_spec"][name][0] for name in spec]
    return on_job(state, spec=spec, spec_fields=tags)


def submission(run_as=None, **spec):
    body = {"spec": {"work_dir": "/", "hold": "user", **spec}, "script": SCRIPT}
    return {**body, "run_as": run_as} if run_as else body


def step_of_new_job(site):
    job = site.job("running")
    site.ask("owner", "step_create", {"job_id": job, "step": {"tasks": 1}, "untied": True})
    return {"filter": {"jobs": [{"id": job}]}, "time_limit": 5}


def new_trigger(site):
    (made,) = site.ask("root", "trigger_set", {"trigger": TRIGGER})["triggers"]
    return {"filter": {"id": made["id"]}}


def account_row(shelf, which, **changes):
    def body(site):
        rows = site.ask("root", "accounts_query", {})["rows"][shelf]
        row = next(row for row in rows if row["name"] == which)
        return {"rows": {shelf: [{**row, **changes}]}, "dry_run": True}

    return body


# "message" or "message: case": who may, and a body that succeeds for them, or a maker of one.
TABLE = {
    "hello": (DAEMONS, {}),
    "ping": (USERS | DAEMONS, {}),
    "event_replay": (USERS | DAEMONS, {}),
    "node_query": (USERS | DAEMONS, {}),
    "witness_report": (DAEMONS, UNREADABLE),
    "accounts_query": (USERS, {}),
    "controller_query": (USERS, {}),
    "diagnostics_query": (USERS, {}),
    "metrics_query": (USERS, {}),
    "federation_change": (ADMINS, {}),
    "federation_query": (USERS, {}),
    "member_gone": (ADMINS, UNREADABLE),
    "history_query": (USERS, OF_JOB_1),
    "job_query": (USERS, OF_JOB_1),
    "link_query": (USERS, {}),
    "link_change": (ADMINS, UNREADABLE),
    "link_offer": (ADMINS, UNREADABLE),
    "uid_query": (USERS, {}),
    "stream_item": (DAEMONS, UNREADABLE),
    "license_query": (USERS, {}),
    "limit_use_query": (USERS, {}),
    "period_query": (USERS, {}),
    "reservation_query": (USERS, {}),
    "settings_query": (USERS, {}),
    "share_query": (USERS, {}),
    "step_query": (USERS, OF_JOB_1),
    "topology_query": (USERS, {}),
    "use_query": (USERS, UNREADABLE),
    "weights_query": (USERS, {}),
    "why_query": (USERS, {"job": {"id": 1}}),
    "trigger_query": (USERS, {}),
    # Only SlurmUser sets triggers, and that is whoever runs this test.
    "trigger_set": ({"root"}, {"trigger": TRIGGER}) if IS_ROOT else (USERS, UNREADABLE),
    "trigger_clear": (ADMINS, new_trigger) if IS_ROOT else (USERS, UNREADABLE),
    "job_submit": (SUBMITTERS, submission()),
    "job_submit: as another user": ({"root"}, submission({"uid": 54322, "gid": 54322})),
    "job_submit: with a negative nice": (OPERATORS, submission(nice=-1)),
    "job_await": (USERS, {"job_id": 1}),
    "job_await: as its holder": (MANAGERS, {"job_id": 1, "holder": True}),
    "job_script_query": (OPERATORS | OWNER, {"job": {"id": 1}}),
    "job_script_query: of root's": (OPERATORS, {"job": {"id": 3}}),
    "job_signal": (MANAGERS, on_job()),
    "job_signal: on no node": (OVERSEERS | OWNER, on_job("held")),
    "job_signal: root's on no node": (OPERATORS, on_job("root's")),
    "job_hold": (OVERSEERS | OWNER, on_job("held", hold="user")),
    "job_hold: release an operator's": (OVERSEERS, on_job("stopped")),
    "job_notify": (MANAGERS, on_job(text="hello")),
    "job_requeue": (MANAGERS, on_job(hold=True)),
    "job_update": (MANAGERS, update("running", comment="x")),
    "job_update: more time": (OPERATORS, update(time_limit=99)),
    "job_update: priority": (OPERATORS, update(priority=2**32 - 2)),
    "job_update: admin comment": (OPERATORS, on_job("held", admin_comment="x")),
    "job_update: output": (ADMINS | OWNER, update(output="/etc/passwd")),
    "job_update: a path as its name": (ADMINS | OWNER, update(name="../x")),
    "job_suspend": (OVERSEERS, on_job()),
    "job_top": (OPERATORS, UNREADABLE),
    "job_start": (OPERATORS, UNREADABLE),
    "job_release": (MANAGERS, lambda site: {"job_id": site.job("allocated")}),
    "client_gone": (MANAGERS, lambda site: {"job_id": site.job("allocated")}),
    "step_create": (ENTRANTS, {"job_id": 1, "step": {"overlap": True}, "untied": True}),
    "step_join": (ENTRANTS, {"job": {"id": 1}, "purpose": "copy"}),
    "session_admit": ({"root_here"}, {"uid": UIDS["owner"]}),
    "step_update": (MANAGERS, step_of_new_job),
    "usage_query": (MANAGERS, NO_STEP),
    "node_update": (ADMINS | {"root_here"}, {"nodes": "here", "comment": "x"}),
    "node_update: down": (ADMINS, {"nodes": "far", "action": "down", "reason": "x"}),
    "accounts_change": (
        OVERSEERS,
        account_row("accounts", "lab", description="x"),
    ),
    "accounts_change: another account": (
        OPERATORS,
        account_row("accounts", "other", description="x"),
    ),
    "accounts_change: make an operator": (
        ADMINS,
        account_row("users", NAMES["owner"], admin_level="operator"),
    ),
    "accounts_change: make an admin": (
        ADMINS,
        account_row("users", NAMES["operator"], admin_level="admin"),
    ),
    "history_amend": (OPERATORS | OWNER, {"query": OF_JOB_1, "comment": "x"}),
    "history_amend: admin comment": (OPERATORS, {"query": OF_JOB_1, "admin_comment": "x"}),
    "reservation_change": (OPERATORS, lambda site: {"kind": "delete", "name": site.reservation()}),
    "diagnostics_reset": (OPERATORS, {}),
    "cluster_shutdown": (ADMINS, UNREADABLE),
    "controller_takeover": (ADMINS, UNREADABLE),
    "history_import": (ADMINS, UNREADABLE),
    "history_purge": (ADMINS, UNREADABLE),
    "settings_amend": (ADMINS, UNREADABLE),
    "settings_reload": (ADMINS, UNREADABLE),
    "token_create": (ADMINS, UNREADABLE),
    "checkup_query": (OPERATORS, UNREADABLE),
    "checkup_report": (DAEMONS, UNREADABLE),
    "keys_query": (OPERATORS, {}),
    "keys_change": (ADMINS, UNREADABLE),
    "key_offer": (USERS | DAEMONS, UNREADABLE),
    "key_offer: for another": (set(), {"name": "here", "key": bytes(32)}),
    "node_drain": (NODE, UNREADABLE),
    "node_heartbeat": (NODE, {}),
    "node_register": (NODE, UNREADABLE),
    "run_prepared": (NODE, UNREADABLE),
    "run_stopped": (NODE, UNREADABLE),
    "step_ended": (NODE, UNREADABLE),
    "step_measured": (NODE, UNREADABLE),
}

# What a door answers by itself, and does not pass to the controller.
AT_THE_DOOR = {"tie", "tree_open", "tree_down", "tree_close"}


class Site:
    """The three keys at the controller. `here` is a node that only says yes."""

    def __init__(self, cluster, stack):
        self.hosts = {}
        for host in ("broker", "here", "far"):
            keys = bus.read_passport(cluster.passport(host))
            dealer = Dealer(keys["controller"], (keys["secret_key"], keys["controller_key"]))
            self.hosts[host] = stack.enter_context(dealer)
        self.ask("node", "node_register", {"incarnation": 1, "trusted": True})
        assert [self.job("running", who) for who in ("owner", "admin", "root")] == [1, 2, 3]

    def ask(self, role, name, body, **claims):
        host, who = ROLES[role]
        if who:
            claims = {"vouched": True, "uid": UIDS[who], "gid": UIDS[who], **claims}
        return self.hosts[host].ask(name, body, **claims)

    def job(self, state, who="owner"):
        spec = {"work_dir": "/", "required_nodes": "here", "time_limit": 9}
        body = {"spec": spec, "script": SCRIPT, "immediate": state == "running"}
        if state == "allocated":
            body = {"spec": {**spec, "kind": "detached"}, "immediate": True}
        elif state != "running":
            spec["hold"] = "user"
        job = self.ask("root" if state == "root's" else who, "job_submit", body)["job_id"]
        if state == "stopped":
            self.ask("root", "job_hold", {"filter": {"jobs": [{"id": job}]}, "hold": "admin"})
        return job

    def reservation(self):
        values = {"users": "root", "nodes": "far", "minutes": 1}
        values["start"] = 4_000_000_000 + 3600 * next(self.hosts["broker"].ids)
        edits = [{"field": bus.FIELDS["reservation"][name][0], "values": values} for name in values]
        made = self.ask("root", "reservation_change", {"kind": "create", "edits": edits})
        return made["reservations"][0]["name"]

    def outcome(self, role, name, body):
        """`yes`, `denied`, or some other failure."""
        try:
            reply = self.ask(role, name, body(self) if callable(body) else body)
            for failure in reply.get("failures", []):
                raise Refused(failure)
        except Refused as refusal:
            code = str(refusal).partition(":")[0]
            if (body, code) in (
                (UNREADABLE, "malformed"),
                (UNREADABLE, "unsupported"),
                (NO_STEP, "job_id"),
            ):
                return "yes"
            return code if code == "denied" else str(refusal)
        return "denied" if name == "history_amend" and not reply.get("jobs") else "yes"


@pytest.fixture(scope="module")
def site():
    with contextlib.closing(Cluster()) as cluster, contextlib.ExitStack() as stack:
        cluster.up(CONF)
        cluster.run(
            "set -e; sacctmgr -i add account lab,other;"
            f"sacctmgr -i add user {NAMES['owner']},{NAMES['user']} account=lab;"
            f"sacctmgr -i add user {NAMES['coordinator']} account=other;"
            f"sacctmgr -i add user {NAMES['operator']} account=other adminlevel=operator;"
            f"sacctmgr -i add user {NAMES['admin']} account=other adminlevel=admin;"
            f"sacctmgr -i add coordinator account=lab names={NAMES['coordinator']}"
        )
        roster = cluster.dir / "state/roster"
        roster.write_text(roster.read_text().replace(" login,node ", " node "))
        for daemon in ("here", "far"):
            cluster.kill(daemon)
        cluster.run("scontrol reconfigure")
        cluster.kill("broker")
        yield Site(cluster, stack)


def test_each_message_is_for_its_roles_alone(site):
    listed = {case.partition(":")[0] for case in TABLE}
    assert listed <= bus.TAGS.keys()
    table = {**TABLE, **{name: (set(), UNREADABLE) for name in bus.TAGS.keys() - listed}}
    wrong = []
    for case, (allowed, body) in table.items():
        for role in ROLES:
            outcome = site.outcome(role, case.partition(":")[0], body)
            if outcome != ("yes" if role in allowed else "denied"):
                advice = "" if case in TABLE else " (give it a row in TABLE)"
                wrong.append(f"{case}, from {role}: {outcome}{advice}")
    assert not wrong, "\n".join(wrong)


def test_a_node_cannot_put_a_user_in_another_group(site):
    with pytest.raises(Refused, match="denied: .*member of group 0"):
        site.ask("owner_here", "job_submit", submission(), gid=0)
    own_group = pwd.getpwnam(NAMES["owner"]).pw_gid
    assert site.ask("owner_here", "job_submit", submission(), gid=own_group)["job_id"]


def test_a_node_speaks_only_of_its_own_steps(site):
    job = site.job("running")
    named = {"filter": {"jobs": [{"id": job}]}}
    (step,) = site.ask("root", "step_query", named)["steps"]
    end = {"job_serial": step["job_serial"], "step": step["serial"], "end_time": 2**63 - 1}
    site.hosts["far"].ask("step_ended", end)
    assert site.ask("root", "step_query", named)["steps"] == [step]
    site.hosts["here"].ask("step_ended", end)
    page = site.ask("root", "history_query", {**named, "steps": True})
    assert page["steps"][0]["end_time"] <= page["now"]


def test_a_door_takes_only_its_own_messages(cluster):
    for_the_controller = {case.partition(":")[0] for case in TABLE}
    with Dealer(cluster.door("here")) as dealer:
        for name in bus.TAGS.keys() - for_the_controller - {"identify"}:
            with pytest.raises(Refused, match="malformed" if name in AT_THE_DOOR else "denied"):
                dealer.ask(name, UNREADABLE)
        with pytest.raises(Refused, match="first message"):
            dealer.ask("identify", {"proof": "late"})
        for name in (n for n, (who, _) in TABLE.items() if ":" not in n and not who & USERS):
            with pytest.raises(Refused, match="denied"):
                dealer.ask(name, UNREADABLE)
