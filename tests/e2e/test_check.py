"""sluice check, which needs no cluster."""

import json
import re
import subprocess

import pytest
from harness import DEFAULT_CONF, REPOSITORY, SLUICE

# A lab with GPUs, as it was set up for an older Slurm.
LAB = {
    "slurm.conf": """\
# The lab's cluster
ClusterName=lab
ControlMachine=head
AuthType=auth/munge
PluginDir=/usr/lib/slurm
SwitchType=switch/none
FastSchedule=1
InactiveLimit=0
Waittime=0
ProctrackType=proctrack/cgroup
TaskPlugin=task/affinity,task/cgroup
SelectType=select/cons_res
SelectTypeParameters=CR_Core_Memory,CR_ONE_TASK_PER_CORE
AccountingStorageType=accounting_storage/slurmdbd
AccountingStoragePass=hush
AccountingStorageTRES=gres/gpu
PriorityType=priority/multifactor
PriorityWeightTRES=Mem=.03,GRES/gpu=-1000
TopologyPlugin=topology/tree
GresTypes=gpu,mps
Include nodes.conf
NodeSet=fast Feature=a100
PartitionName=DEFAULT MaxTime=INFINITE State=UP
PartitionName=all Nodes=ALL Default=YES
PartitionName=fast Nodes=fast \\
    Shared=NO
""",
    "nodes.conf": """\
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000
NodeName=r[1-2]n[01-03] Procs=16
NodeName=g1 Gres=gpu:a100:2,mps:200 Feature=a100
""",
    "gres.conf": "NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia[0-1] CPUs=0-3,8-11\n",
    "cgroup.conf": 'CgroupReleaseAgentDir="/etc/slurm/cgroup"\nConstrainDevices=yes\n',
    "topology.conf": "SwitchName=s Nodes=r[1-2]n[01-03],g1\n",
}

SAVINGS = {
    "DOS": lambda text: text.replace("\n", "\r\n").encode(),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "no last newline": lambda text: text.rstrip().encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "spaces": lambda text: re.sub(r"(?m)((?:^| )\w+)=", r"\1 = ", text).encode(),
    "capitals": lambda text: re.sub(r"(?m)(^| )\w+=", lambda m: m[0].upper(), text).encode(),
}


def check(*arguments, **options):
    return subprocess.run([SLUICE, "check", *arguments], capture_output=True, text=True, **options)


@pytest.fixture
def report(tmp_path):
    def run(conf=None, files=None, save=str.encode):
        for name, text in {"slurm.conf": conf, **(files or {})}.items():
            (tmp_path / name).write_bytes(save(text))
        done = check("--json", tmp_path / "slurm.conf")
        found = json.loads(done.stdout.replace(f"{tmp_path}/", ""))
        assert (done.returncode, done.stderr) == (int(bool(found["errors"])), "")
        return found

    return run


def settings(findings):
    return [f"{finding['key']}={finding['value']}" for finding in findings]


def places(findings):
    return [f"{finding['file']}:{finding['line']}" for finding in findings]


def test_a_gpu_lab_has_nothing_unsupported(report):
    found = report(files=LAB)
    assert (found["cluster"], found["nodes"], found["partitions"]) == ("lab", 7, 2)
    assert found["errors"] == found["unsupported"] == found["warnings"] == []
    assert "AccountingStoragePass=..." in settings(found["not_needed"])
    assert "SlurmctldHost=head" in settings(found["honoured"])
    assert "hush" not in json.dumps(found)


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_result_is_the_same_however_the_files_were_saved(report, saving):
    assert report(files=LAB, save=SAVINGS[saving]) == report(files=LAB)


def test_each_item_of_a_list_has_its_own_verdict(report):
    found = report(
        "SchedulerParameters=defer,bf_window=60,pack_serial_at_end,max_rpc_cnt=9,bf_max_job_test=9\n"
        "PrologFlags=Alloc,Contain,X11\nNodeName=c[1-2] State=CLOUD\nNodeName=n State=DRAIN"
    )
    assert settings(found["unsupported"]) == [
        "SchedulerParameters=pack_serial_at_end",
        "PrologFlags=X11",
        "State=CLOUD",
    ]
    assert "ssh -X" in found["unsupported"][1]["message"]
    assert settings(found["not_needed"]) == [
        "SchedulerParameters=defer,max_rpc_cnt=9",
        "PrologFlags=Contain",
    ]
    assert "SchedulerParameters=bf_window=60,bf_max_job_test=9" in settings(found["honoured"])


def test_every_mistake_is_listed_with_its_place_and_a_cure(report):
    found = report(
        "KilWait=3\nSelectType=select/cons_tress\nNodeName=n[1-2] RealMemroy=1 Gres=gpu:1\n"
        "PartitionName=a Nodes=n[1-2] \\\n MaxTime=soon\nPartitionName=b MinNodes=2 MaxNodes=1\n",
        {"gres.conf": "\nName=gpu File=nvidia0", "cgroup.conf": "ConstrainCores=perhaps"},
    )
    assert (found["nodes"], found["partitions"]) == (2, 2)
    cures = {
        "slurm.conf:1": "is KillWait",
        "slurm.conf:2": "did you mean select/cons_tres?",
        "slurm.conf:3": "is RealMemory",
        "slurm.conf:5": "MaxTime",
        "slurm.conf:6": "lower it",
        "gres.conf:2": "absolute path",
        "cgroup.conf:1": "one of NO,YES",
    }
    assert places(found["errors"]) == list(cures)
    for error, cure in zip(found["errors"], cures.values(), strict=True):
        assert cure in error["message"]


def test_a_missing_include_is_one_error(report):
    [error] = report("Include nodes.conf\nPartitionName=p Nodes=n[1-4]")["errors"]
    assert (error["file"], error["line"]) == ("slurm.conf", 1)
    assert "nodes.conf: No such file" in error["message"]


def test_what_this_host_lacks_is_a_warning(report, tmp_path):
    found = report(
        f"Prolog=/nowhere/*\nEpilog=/bin/true\nTaskProlog={tmp_path}/slurm.conf\nTmpFS=/nowhere\n"
        'RebootProgram="/bin/true -r now"\nSlurmUser=no.such\nNodeName=n\n'
        "PartitionName=p Nodes=n Default=YES AllowGroups=root,no-such"
    )
    assert [warning["key"] for warning in found["warnings"]] == [
        "Prolog",
        "TaskProlog",
        "TmpFS",
        "SlurmUser",
        None,
    ]
    assert "spelling: no-such." in found["warnings"][-1]["message"]
    assert found["errors"] == []


def test_missing_plugins_are_warnings(report):
    found = report("PluginDir=/usr/lib/slurm\nJobSubmitPlugins=lua,require_timelimit,ours")
    plugin, script = [warning["message"] for warning in found["warnings"][:2]]
    assert "job_submit.lua" in script
    assert "no sluice_job_submit_ours.so" in plugin


def test_a_sites_own_plugins_for_slurm_are_unsupported(report):
    lines = "JobSubmitPlugins=require_timelimit,ours,pbs\nTaskPlugin=task/cgroup,task/ours\n"
    found = report(lines + "SwitchType=switch/myrinet")
    assert found["errors"] == []
    assert sorted(settings(found["unsupported"])) == [
        "JobSubmitPlugins=ours,pbs",
        "SwitchType=switch/myrinet",
        "TaskPlugin=task/ours",
    ]
    assert "JobSubmitPlugins=require_timelimit" in settings(found["honoured"])
    assert settings(report(lines + "PluginDir=/nowhere")["unsupported"]) == ["JobSubmitPlugins=pbs"]
    [slip] = report("JobSubmitPlugins=require_timelimits")["errors"]
    assert "did you mean require_timelimit?" in slip["message"]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("JobSubmitPlugins=none", None),
        ("JobSubmitPlugins=all_partitions,all_partitions", None),
        ("TaskPlugin=Task/Cgroup", None),
        ("MpiDefault=PMI2", None),
        ("Licenses=matlab*4;ansys:10", None),
        ("HealthCheckNodeState=ALLOCATED", None),
        ("PriorityType=priority/multifactor PriorityWeightTRES=CPU=1000,Mem=2000G", None),
        ("PartitionName=q TRESBillingWeights=Mem=0.25GB", None),
        ("NodeName=m CpuBind=cores", None),
        ("MpiDefault=mvapich2", "unsupported"),
        ("JobAcctGatherParams=UsePss,ShowCgroupStats", "unsupported"),
        ("DependencyParameters=kill_invalid_depend,newer", "unsupported"),
        ("JobAcctGatherParams=OverMemoryKill", "warnings"),
        ("SchedulerParameters=bf_max_job_test=1000bf_continue", "warnings"),
        ("HealthCheckProgram=nhc", "warnings"),
        ("NodeName=m CPUs=4 CoreSpecCount=1 CpuSpecList=0", "warnings"),
    ],
)
def test_what_slurm_runs_with_is_no_error(report, line, verdict):
    found = report(f"NodeName=n\nPartitionName=p Nodes=n Default=YES\n{line}")
    said = [kind for kind in ("errors", "unsupported", "warnings") if found[kind]]
    assert said == ([verdict] if verdict else [])


def test_slurms_other_files_are_named(report):
    found = report("NodeName=n", {"oci.conf": "", "slurmdbd.conf": ""})
    assert places(found["unsupported"] + found["not_needed"]) == [
        "oci.conf:None",
        "slurmdbd.conf:None",
    ]


@pytest.mark.parametrize(
    "content", ["", "\x7fELF\x02", "=\n" * 100_000], ids=["empty", "binary", "long"]
)
def test_a_file_of_another_kind_still_gets_an_answer(report, content):
    assert 1 <= len(report(content)["errors"]) <= 1000


def test_the_text_ends_with_what_matters(tmp_path):
    (tmp_path / "slurm.conf").write_text("KillWait=3\nUsePAM=1\nNodeName=n\n")
    (tmp_path / "gres.conf").touch()
    whole = check(env={"SLURM_CONF": str(tmp_path / "slurm.conf")})
    assert whole.returncode == 0
    assert re.search(
        r"(?s)^Honoured\n  KillWait=3 .*Not supported\n  slurm.conf:2: UsePAM=1\n", whole.stdout
    )
    assert "can be run: 1 node and 0 partitions" in whole.stdout.splitlines()[-2]
    assert check(tmp_path).stdout == check(tmp_path / "gres.conf").stdout == whole.stdout
    strict = check("--quiet", "--strict", tmp_path)
    assert strict.returncode == 1
    assert "KillWait" not in strict.stdout
    missing = check(tmp_path / "none")
    assert missing.returncode == 1
    assert "No such file" in missing.stdout


@pytest.mark.parametrize(
    "conf",
    sorted(REPOSITORY.glob("deploy/examples/*/slurm.conf")),
    ids=lambda path: path.parent.name,
)
def test_the_examples_use_only_what_is_supported(conf):
    assert check("--strict", conf).returncode == 0


def test_what_works_in_a_list_stays_in_force(make_cluster):
    cluster = make_cluster(
        "NodeName=n CPUs=1 RealMemory=9\nLaunchParameters=mem_sort,use_interactive_step"
    )
    assert cluster.out("scontrol show config | grep ^LaunchP").endswith("= use_interactive_step")


def test_a_prolog_that_is_set_twice_runs_both(make_cluster):
    cluster = make_cluster(None)
    paths = [cluster.write(name, f"#!/bin/sh\necho {name} >>{cluster.work}/ran\n") for name in "ba"]
    said = cluster.up(DEFAULT_CONF + "".join(f"Prolog={path}\n" for path in paths))
    assert "warning" not in said.stderr
    assert cluster.out("srun cat ran") == "b\na"
    assert f"= {paths[0]},{paths[1]}\n" in cluster.out("scontrol show config")


def test_users_are_not_said_to_have_scontrol_top(report):
    found = report(f"{DEFAULT_CONF}\nSchedulerParameters=enable_user_top,disable_user_top\n")
    assert [entry["value"] for entry in found["unsupported"]] == ["enable_user_top"]
