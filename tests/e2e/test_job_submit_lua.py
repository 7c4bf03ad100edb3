"""job_submit.lua, as sites write it."""

import pwd

import pytest
from bus import Dealer, batch_job
from harness import OTHER_USER, USER, eventually
from plugin_kit import EXAMPLES, NODES, reconfigure, show

LUA = f"""{NODES}PartitionName=gpu Nodes=n[1-2] DefaultTime=20 AllowGroups={USER}
JobSubmitPlugins=lua
PluginParameters=lua.memory=16
PluginTimeout=2
"""


def script(submit="", modify="", top=""):
    return f"""{top}
function slurm_job_submit(job_desc, part_list, submit_uid) {submit}
end
function slurm_job_modify(job_desc, job_rec, part_list, modify_uid) {modify}
end
"""


def install(cluster, text):
    (cluster.dir / "new.lua").write_text(text)
    (cluster.dir / "new.lua").rename(cluster.dir / "job_submit.lua")


CONF = NODES


@pytest.fixture
def lua(cluster):
    """lua(...) puts a script in force. It takes what script() does."""
    install(cluster, script())
    reconfigure(cluster, LUA)
    yield lambda *parts, **named: install(cluster, script(*parts, **named))
    install(cluster, script())


def tell(record, names):
    """Lua that tells the user those fields."""
    values = ", ".join(f"tostring({record}.{name})" for name in names.split())
    return f"slurm.log_user('%s', table.concat({{ {values} }}, ' '))"


def told(cluster, command, **options):
    return cluster.run(command, **options).stderr.partition(": ")[2].strip()


def test_what_was_not_asked_for_is_as_in_slurm(cluster, lua):
    lua(
        """for value, names in pairs({
            [slurm.NO_VAL] = 'time_limit min_nodes max_nodes num_tasks priority nice time_min',
            [slurm.NO_VAL16] = 'cpus_per_task ntasks_per_node shared requeue pn_min_cpus',
            [slurm.NO_VAL64] = 'pn_min_memory', [0] = 'begin_time mail_type contiguous bitflags', [1] = 'min_cpus' }) do
            for name in names:gmatch('%S+') do assert(job_desc[name] == value, name) end
        end
        for name in ('partition account qos gres min_mem_per_cpu min_mem_per_node nonsense'):gmatch('%S+') do
            assert(job_desc[name] == nil, name)
        end
        slurm.log_user(job_desc.script and 'batch' or 'interactive')"""
    )
    assert told(cluster, "sbatch --wrap true") == "batch"
    assert told(cluster, "srun true") == "interactive"


def test_fields_are_read(cluster, lua):
    fields = "name partition time_limit min_nodes max_nodes num_tasks min_cpus min_mem_per_cpu"
    lua(
        tell("job_desc", f"{fields} tres_per_node tres_per_job shared nice array_inx environment.X")
    )
    options = "-H -J a -p debug -t 1:30:00 -N2 -n2 -c2 --mem-per-cpu=500 --gres=gpu:a100:1 -Ga100:2"
    said = told(cluster, f"X=y sbatch {options} --exclusive --nice=5 -a 1-2 --wrap true")
    assert said == f"a debug 90 2 2 2 4 500 gres:gpu:a100:1 gres:gpu:a100:2 0 {2**31 + 5} 1-2 y"


def test_what_scripts_for_slurm_22_take_for_granted(cluster, lua):
    lua(
        """job_desc.bitflags = job_desc.bitflags + slurm.SPREAD_JOB
        slurm.log_user('%s|%d%% %u %u %s %u', table.concat(job_desc.argv, '|', 0), job_desc.argc / 2,
            job_desc.num_tasks, job_desc.pn_min_cpus, job_desc.std_in, job_desc.bitflags)"""
    )
    path = cluster.write("a script", "#!/bin/sh\n")
    said = told(cluster, "sbatch -H -N2 --ntasks-per-node=2 -c2 --use-min-nodes a?script 'x y' z")
    assert said == f"{path}|x y|z|1% 4 2 /dev/null 768"


@pytest.mark.root
def test_fields_are_set_with_the_sites_rights(cluster, lua):
    lua(
        """job_desc.partition = 'debug'; job_desc.time_limit = 90 / 2
        job_desc.comment = job_desc.user_name .. submit_uid; job_desc.admin_comment = 'seen'
        job_desc.min_mem_per_node = 700; job_desc.tres_per_node = 'gres/gpu:1'
        job_desc.nice = slurm.NICE_OFFSET - 9; job_desc.priority = 0; job_desc.requeue = 0
        job_desc.environment.SITE = 'here'; job_desc.std_out = 'made'
        job_desc.script = job_desc.script .. 'echo added'
        job_desc.burst_buffer = 'x'"""
    )
    job = cluster.submit("--mem-per-cpu=10", "--wrap", "echo $SITE", user=USER)
    wanted = {
        "Partition": "debug",
        "TimeLimit": "00:45:00",
        "Comment": f"{USER}{pwd.getpwnam(USER).pw_uid}",
        "AdminComment": "seen",
        "MinMemoryNode": "700M",
        "TresPerNode": "gres:gpu:1",
        "Nice": "-9",
        "Reason": "JobHeldAdmin",
        "Requeue": "0",
    }
    assert dict(zip(wanted, show(cluster, job, *wanted), strict=True)) == wanted
    assert "setting job_desc.burst_buffer has no effect" in cluster.log("controller")
    cluster.run("scontrol", "release", job)
    cluster.wait_state(job, "COMPLETED")
    assert (cluster.work / "made").read_text() == "here\nadded\n"
    # What a user may not ask for stays theirs, even if the script touches it.
    assert "only an operator" in cluster.fails("sbatch --nice=-100 --wrap true", user=USER)


def test_refusals_have_slurms_words(cluster, lua):
    lua(
        "slurm.log_user('one\\n%u%%', 2); slurm.user_msg(job_desc.comment); return slurm[job_desc.name]"
    )
    said = cluster.fails("sbatch", "-J", "ERROR", "--comment=%s\033", "--wrap", "true").splitlines()
    assert said[:3] == ["sbatch: error: one", "sbatch: error: 2%", "sbatch: error: %s\\x1b"]
    assert said[3].startswith("sbatch: error: Batch job submission failed: Unspecified error")
    said = cluster.fails("srun -J ESLURM_INVALID_ACCOUNT --comment=x true")
    assert "Invalid account or account/partition combination specified" in said
    assert cluster.out("squeue -h") == ""


@pytest.mark.root
def test_the_cluster_is_seen(cluster, lua):
    held = cluster.submit("-H", "-J", "first", "--wrap", "true")
    cluster.run("scontrol create reservation=r start=now+1hour duration=30 users=root nodes=n1")
    cluster.run(f"sacctmgr -i add account lab; sacctmgr -i add user {USER} account=lab")
    lua(
        f"""local names, waiting = {{}}, 0
        for name in pairs(part_list) do table.insert(names, name) end
        for id, job in pairs(slurm.jobs) do waiting = waiting + (job.job_state == 0 and 1 or 0) end
        table.sort(names)
        slurm.log_user('%s %u %u %u %s %s %s %u %s %s', table.concat(names, ','), part_list.main.max_time,
            part_list.main.flag_default, waiting, slurm.jobs['{held}'].name, slurm.jobs[99999],
            slurm.reservations.r.node_list, slurm.reservations.r.duration,
            job_desc.default_account, job_desc.default_qos)"""
    )
    said = told(cluster, "sbatch -H --wrap true", user=USER)
    assert said == "debug,gpu,main 600 1 1 first nil n1 30 lab normal"
    said = told(cluster, "sbatch -H --wrap true", user=OTHER_USER)
    assert said == "debug,main 600 1 2 first nil n1 30 nil nil"
    cluster.run("scontrol delete reservation=r")


def test_changes_and_holds_are_vetted(cluster, lua):
    lua(
        modify="""if job_desc.priority == slurm.INFINITE then return slurm.ESLURM_ACCESS_DENIED end
        if job_desc.time_limit ~= slurm.NO_VAL then
            job_desc.time_limit = math.min(job_desc.time_limit, 20)
            slurm.log_user('%s had %u', job_rec.name, job_rec.time_limit)
        end
        if job_desc.comment then job_desc.comment = job_desc.comment .. job_rec.job_id end"""
    )
    a, b = (cluster.submit("-H", "-J", "twin", "-t", "10", "--wrap", "true") for _ in "ab")
    assert told(cluster, f"scontrol update job={a} timelimit=+50") == "twin had 10"
    cluster.run(f"scontrol update job={a} comment=x")
    assert show(cluster, a, "TimeLimit", "Comment") == ["00:20:00", f"x{a}"]
    assert "one at a time" in cluster.fails(f"scontrol update job={a},{b} comment=y")
    assert "permission denied" in cluster.fails("scontrol", "release", a)
    assert "Invalid job id" in cluster.fails("scontrol update job=99999 comment=x")


def test_each_component_is_vetted(cluster, lua):
    lua("job_desc.comment = 'part' .. job_desc.het_job_offset")
    cluster.submit("-H", "-n1", ":", "-n2", "--wrap", "true")
    assert cluster.out("squeue -ho %k | sort") == "part0\npart1"


def test_a_script_keeps_to_its_limits(cluster, lua):
    lua(
        """calls = calls + 1
        if job_desc.name == 'spin' then while true do pcall(function() while true do end end) end end
        if job_desc.name == 'hoard' then local t = {} while true do t[#t + 1] = {} end end
        if job_desc.name == 'typo' then return job_desc.qos .. 'x' end
        if job_desc.name == 'stale' then return kept.name end
        kept = job_desc
        slurm.log_user('%u', calls)""",
        top="calls = 0",
    )
    assert told(cluster, "sbatch -H --wrap true") == "1"
    spinning = cluster.popen("sbatch -J spin --wrap true")
    assert cluster.out("sinfo -hp main -o %D") == "2"
    assert "job_submit.lua:3: it took longer than PluginTimeout" in spinning.communicate()[1]
    assert "needs more than lua.memory, 16 MiB" in cluster.fails("sbatch -J hoard --wrap true")
    assert "job_submit.lua:5: attempt to concatenate" in cluster.fails("sbatch -J typo --wrap true")
    assert "of an earlier call" in cluster.fails("sbatch -J stale --wrap true")
    assert told(cluster, "sbatch -H --wrap true") == "6"

    reconfigure(cluster, LUA + "PluginParameters=lua.on_error=accept\n")
    assert show(cluster, cluster.submit("-HJ", "typo", "--wrap", "true"), "JobName") == ["typo"]


def test_a_broken_script_leaves_the_last_good_one_in_force(cluster, lua):
    lua("slurm.log_user('good')")
    assert told(cluster, "sbatch -H --wrap true") == "good"
    lua("if then")
    assert told(cluster, "sbatch -H --wrap true") == "good"
    assert "job_submit.lua:2: unexpected symbol near 'then'; the last" in cluster.log("controller")
    assert "job_submit.lua:2: unexpected symbol" in cluster.fails("scontrol reconfigure")
    cluster.kill("controller")
    cluster.revive()
    assert told(cluster, "sbatch -H --wrap true") == "good"
    lua("slurm.log_user('mended')")
    (cluster.dir / "job_submit.lua").chmod(0o666)
    assert "anybody can write" in cluster.fails("scontrol reconfigure")
    (cluster.dir / "job_submit.lua").chmod(0o644)
    assert told(cluster, "sbatch -H --wrap true") == "mended"
    assert len(cluster.out("squeue -h").splitlines()) == 4


def test_a_request_that_is_repeated_is_queued_once(cluster, lua):
    began, go = cluster.work / "began", cluster.work / "go"
    lua(f"io.open('{began}', 'w'):close(); while not io.open('{go}') do end")
    reconfigure(cluster, LUA + "PluginTimeout=50\n")
    sbatch = cluster.popen("sbatch --parsable -H --wrap true")
    eventually(began.exists)
    for daemon in ("broker", "controller"):
        cluster.kill(daemon)
        cluster.revive()
    go.touch()
    assert sbatch.communicate()[0] == cluster.out("squeue -ho %i") + "\n"


@pytest.mark.root
def test_users_take_turns(cluster, lua):
    go = cluster.work / "go on"
    lua(f"while job_desc.name == 'stock' and not io.open('{go}') do end")
    reconfigure(cluster, LUA + "PluginTimeout=50\n")
    cluster.submit("--test-only", "--wrap", "true", user=USER)
    with Dealer(cluster.door()) as flooder:
        asked = [flooder.send("job_submit", batch_job(cluster, "", hold="user")) for _ in range(6)]
        assert flooder.is_unanswered()
        cluster.run("sdiag -r")
        other = cluster.popen("sbatch -H -J other --wrap true", user=USER)
        eventually(lambda: USER in cluster.out("sdiag"))
        go.touch()
        flooder.reply(asked[-1])
    other.communicate()
    assert cluster.out("squeue -h -S i -o %j").split().index("other") <= 2


def test_a_client_cannot_speak_for_the_plugins(cluster, lua):
    forged = {"jobs": [{"admin_comment": "forged"}], "notice": "forged"}
    request = {**batch_job(cluster, "", hold="user"), "vetting": forged}
    for conf in (LUA, NODES):
        reconfigure(cluster, conf)
        with Dealer(cluster.door()) as caller:
            reply = caller.ask("job_submit", request)
        assert "notice" not in reply
        assert "forged" not in cluster.out(f"scontrol show job {reply['job_id']}")


def test_the_example_starts_with_a_cluster(make_cluster):
    conf = f"{NODES}PartitionName=gpu Nodes=n[1-2]\nJobSubmitPlugins=lua\n"
    cluster = make_cluster(None)
    assert "job_submit.lua: No such file" in cluster.up(conf, check=False).stderr
    cluster.up(conf, files={"job_submit.lua": (EXAMPLES / "job_submit.lua").read_text()})
    job = cluster.submit("-H", "-G1", "-a1-2", "--wrap", "true")
    assert show(cluster, job, "Partition", "TimeLimit") == ["gpu", "01:00:00"]


def test_a_standby_without_the_file_runs_the_stored_script(make_cluster):
    conf = f"SlurmctldHost=one\nSlurmctldHost=two\n{NODES}JobSubmitPlugins=lua\n"
    cluster = make_cluster(conf, files={"job_submit.lua": script("job_desc.comment = 'vetted'")})
    (cluster.dir / "job_submit.lua").unlink()
    cluster.run("scontrol takeover")
    assert show(cluster, cluster.submit("-H", "--wrap", "true"), "Comment") == ["vetted"]
    assert "the stored one runs" in cluster.log("standby")
