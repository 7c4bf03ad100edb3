"""The rarer options of sbatch, salloc and srun, and the settings that give them defaults."""

import os
import random

import pytest
from harness import PATIENCE_S, eventually

CONF = """
ClusterName=test
KillWait=2
KillOnBadExit=1
LaunchParameters=use_interactive_step
MpiParams=ports=12000-12004
MCSPlugin=mcs/user
NodeName=n[1-2] CPUs=4 Features=old
NodeName=n3 CPUs=4 Features=new
PartitionName=main Nodes=n[1-3] Default=YES
"""

FIRST_FAILS = "sh -c '[ $SLURM_PROCID = 0 ] && exit 3; sleep $0; echo done'"


def test_kill_on_bad_exit_is_a_default_that_srun_overrides(cluster):
    assert cluster.run(f"srun -n2 {FIRST_FAILS} 99", check=False).stdout == ""
    assert cluster.run(f"srun -n2 -K0 {FIRST_FAILS} 0.3", check=False).stdout == "done\n"


def test_wait_time_is_a_default_that_srun_overrides(make_cluster):
    cluster = make_cluster(CONF.replace("KillOnBadExit", "WaitTime"))
    assert "First task exited 1s ago" in cluster.fails(f"srun -n2 {FIRST_FAILS} 99")
    assert cluster.run(f"srun -n2 -W0 {FIRST_FAILS} 1.3", check=False).stdout == "done\n"


def test_the_shell_of_salloc_is_a_step_that_takes_nothing(cluster):
    typed = "echo at=$SLURMD_NODENAME n=$SLURM_NTASKS; squeue -h -s -o %i; srun echo t=$((6*7)); exit 5\n"
    result = cluster.run(
        "script -qec 'salloc -w n2 -n2' /dev/null",
        input=typed,
        check=False,
        env={"SHELL": "/bin/sh"},
    )
    assert result.returncode == 5
    assert "at=n2 n=2" in result.stdout
    assert ".interactive" in result.stdout
    assert result.stdout.count("t=42") == 2


def test_the_script_runs_and_is_signalled_on_the_node_that_batch_chooses(cluster):
    script = "trap 'echo got; exit 0' USR1; echo $SLURMD_NODENAME; sleep 99 & wait"
    job = cluster.submit("-N3", "--batch=new", "-o", "lead.out", "--wrap", script)
    output = cluster.work / "lead.out"
    eventually(lambda: output.exists() and output.read_text() == "n3\n")
    cluster.kill("controller")
    cluster.revive()
    assert cluster.out("squeue", "-hj", job, "-o", "%B") == "n3"
    eventually(lambda: cluster.run("scancel", "-bs", "USR1", job, check=False).returncode == 0)
    cluster.wait_state(job, "COMPLETED")
    assert output.read_text() == "n3\ngot\n"
    assert "--batch" in cluster.fails("sbatch --batch=none --wrap true")


def test_steps_on_one_node_get_different_ports(cluster):
    show = "printenv SLURM_STEP_RESV_PORTS"
    inner = f"srun --overlap --resv-ports=2 {show}"
    shown = cluster.out(f"srun -n1 --resv-ports sh -c '{show}; {inner}'")
    assert shown == "12000-12001\n12002-12003"
    assert "MpiParams has 5" in cluster.fails("srun --resv-ports=6 true")


def test_a_label_keeps_others_off_its_nodes(cluster):
    keeper = cluster.submit("-w", "n1", "--exclusive=mcs", "--wrap", "sleep 99")
    cluster.wait_state(keeper, "RUNNING")
    label = cluster.out("squeue", "-hj", keeper, "-O", "MCSLabel").strip()
    assert label == cluster.out("id -un")
    assert cluster.out("srun printenv SLURMD_NODENAME") == "n2"
    assert cluster.out(f"srun --mcs-label={label} printenv SLURMD_NODENAME") == "n1"
    assert "your user name" in cluster.fails("srun --mcs-label=other true")


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_a_compressed_copy_arrives_intact(cluster, size):
    content = random.Random(1).randbytes(size // 2) + b"a" * (size // 2)
    (cluster.work / "big").write_bytes(content)
    cluster.run("salloc sbcast -f --compress big copy")
    assert (cluster.work / "copy").read_bytes() == content


def test_libraries_go_along_with_a_program(cluster):
    maps = cluster.out(
        "srun --bcast=mine --compress --send-libs --bcast-exclude=NONE cat /proc/self/maps"
    )
    assert f"{cluster.work}/mine_libs/libc.so" in maps
    cluster.run("srun --bcast=usual --send-libs true")
    assert not (cluster.work / "usual_libs").exists()
    without_ldd = "srun=$(type -p srun); PATH=/nowhere $srun --bcast=none --send-libs /bin/true"
    assert "cannot run ldd" in cluster.fails(without_ldd)


def test_a_narrow_launch_reaches_every_node_and_tells_of_its_tasks(cluster):
    result = cluster.run("srun -N3 -T1 --slurmd-debug=info echo x")
    assert result.stdout == "x\n" * 3
    assert "n3: task 2 started as process" in result.stderr
    assert "n3: task 2 ended with status 0" in result.stderr


def test_salloc_adds_the_login_environment_under_its_own(cluster):
    result = cluster.run(
        "salloc", "-Q", "--get-user-env", "printenv", "LOGNAME", "HOME",
        env={"LOGNAME": None, "HOME": "/mine"},
    )  # fmt: skip
    assert result.stdout.split() == [cluster.out("id -un"), "/mine"]


def test_a_script_can_wait_for_the_prolog_of_every_node(make_cluster, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    prolog = tmp_path / "prolog"
    prolog.write_text(f"#!/bin/sh\n[ $SLURMD_NODENAME != n2 ] || cat {gate} >{tmp_path}/passed\n")
    prolog.chmod(0o755)
    cluster = make_cluster(CONF + f"Prolog={prolog}\n")
    sbatch = cluster.popen(f"sbatch -W -N2 --wait-all-nodes=1 --wrap 'test -s {tmp_path}/passed'")
    gate.write_text("open")
    assert sbatch.wait(PATIENCE_S) == 0
