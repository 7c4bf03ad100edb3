"""GPUs from the options to the tasks' variables and the listings."""

import json

import pytest
from harness import eventually

CONF = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
KillWait=1
GresTypes=gpu,shard,mps
AccountingStorageTRES=gres/gpu,gres/gpu:a100
NodeName=g[1-2] CPUs=8 RealMemory=8000 Gres=gpu:a100:4,shard:8
NodeName=m1 CPUs=2 RealMemory=8000 Gres=gpu:t4:1,mps:200 Weight=9
PartitionName=main Nodes=ALL Default=YES
"""

SEEN = "echo $SLURM_PROCID:$CUDA_VISIBLE_DEVICES"


def seen(cluster, options, **more):
    """The GPUs of each rank."""
    lines = cluster.out("srun", "-Q", *options.split(), "sh", "-c", SEEN, **more).split()
    return " ".join(line.split(":")[1] or "-" for line in sorted(lines))


def batch_output(cluster, options, script):
    cluster.run("sbatch", "-W", "-o", "out", *options.split(), "--wrap", script)
    return (cluster.work / "out").read_text().splitlines()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n2 -N1 -G4", "0,1,2,3 0,1,2,3"),
        ("-n2 --gpus-per-task=2", "0,1 2,3"),
        ("-n2 --tres-per-task=cpu=2,gres/gpu:a100=1", "0 1"),
        ("-n2 --gpus-per-task=1 --gpu-bind=none", "0,1 0,1"),
        ("-G2 --ntasks-per-gpu=2", "0 0 1 1"),
        ("-n3 --gres=gpu:4 --gpu-bind=map_gpu:3,1", "3 1 3"),
        ("-n3 --gres=gpu:4 --tres-bind=gres/gpu:mask_gpu:0x3*2,0xc", "0,1 0,1 2,3"),
        ("-n3 --gres=gpu:2 --gpu-bind=single:1", "0 1 0"),
        ("-n2 --gres=gpu:2 --gpu-bind=closest", "0,1 0,1"),
        ("--gres=shard:2", "0"),
        ("-n1", "-"),
    ],
)
def test_each_task_is_told_of_its_gpus(cluster, options, expected):
    assert seen(cluster, f"-w g1 -N1 {options}", env={"CUDA_VISIBLE_DEVICES": "7"}) == expected


def test_shares_are_told_their_size(cluster):
    assert cluster.out("srun -Q --gres=mps:50 printenv CUDA_MPS_ACTIVE_THREAD_PERCENTAGE") == "25"
    assert cluster.out("srun -Q --gres=shard:2 printenv SLURM_SHARDS_ON_NODE") == "2"


def test_a_step_has_its_jobs_gpus_unless_it_names_its_own(cluster):
    script = f"""
        for options in "" "-n1" "-n1 --gpus=2" "-n1 --gres=none"; do
            srun $options sh -c '{SEEN}' | sort | paste -sd' '
        done
        srun -n1 --gpus=3 true 2>&1 | grep -o 'Invalid generic.*'"""
    *steps, refusal = batch_output(cluster, "-n2 -N1 --gpus-per-task=1 --mem-per-gpu=1G", script)
    assert steps == ["0:0 1:1", "0:0", "0:0,1", "0:"]
    assert "gpu:3" in refusal
    assert "gpu:a100:2 on its 1 node" in refusal


def test_a_job_submitted_from_a_job_has_none_of_its_gpus(cluster):
    script = "sbatch -Q -W -o inner --wrap 'srun env'; grep -c 'GPU\\|CUDA_VISIBLE' inner; true"
    assert batch_output(cluster, "-G2 -N1 --cpus-per-gpu=2 --gpu-bind=closest", script) == ["0"]


def test_listings_show_what_is_asked_and_held(cluster):
    job = cluster.submit("-N2", "-G", "a100:3", "--mem-per-gpu=1G", "--wrap", "sleep 1000")
    cluster.wait_state(job, "RUNNING")
    cluster.kill("controller")
    cluster.revive()
    tres = "cpu=2,mem=3G,node=2,billing=2,gres/gpu=3,gres/gpu:a100=3"
    assert cluster.out("squeue -h -O tres-per-job:/,mem-per-tres:/,tres-alloc:") == (
        f"gres:gpu:a100:3/gres:gpu:1024/{tres}"
    )
    assert cluster.out("sinfo -hN -n g2 -O Gres:/,GresUsed:") == (
        "gpu:a100:4,shard:a100:8/gpu:a100:1(IDX:0),shard:a100:0(0/2,0/2,0/2,0/2),mps:0"
    )
    shown = cluster.out(f"scontrol -d show job {job}").split()
    assert {"JOB_GRES=gpu:a100:3", "GRES=gpu:a100:2(IDX:0-1)", f"TRES={tres}"} <= set(shown)
    assert "gres/gpu=9,gres/gpu:a100=8" in cluster.out("scontrol show partition")
    (record,) = json.loads(cluster.out(f"sacct --json -j {job}"))["jobs"]
    held = {item["name"]: item["count"] for item in record["tres"]["allocated"]}
    assert held["gpu"] == 3


def test_a_pending_jobs_gres_can_be_changed(cluster):
    job = cluster.submit("-H", "--gres=gpu:1", "--cpus-per-gpu=2", "--wrap", "sleep 1000")
    assert "no fpga" in cluster.fails(f"scontrol update JobId={job} Gres=fpga:1")
    cluster.run(f"scontrol update JobId={job} Gres=gpu:3")
    cluster.run(f"scontrol release {job}")
    eventually(lambda: cluster.out("squeue -h -o %T/%b/%C") == "RUNNING/gres:gpu:3/6")


def test_gres_help_lists_the_types(cluster):
    assert "shard[[:type]:count]" in cluster.out("sbatch --gres=help").splitlines()


def test_gres_conf_chooses_the_variables_and_numbers(make_cluster):
    files = {
        "gres.conf": "Include more.conf\n",
        "more.conf": "Name=gpu File=/dev/nvidia[0,2] Flags=nvidia_gpu_env\n",
    }
    cluster = make_cluster(
        "NodeName=g1 Gres=gpu:2\nPartitionName=main Nodes=g1 Default=YES\n", files
    )
    told = "echo $CUDA_VISIBLE_DEVICES/$ROCR_VISIBLE_DEVICES/$SLURM_STEP_GPUS"
    assert cluster.out("srun", "-Q", "-G2", "sh", "-c", told) == "0,2//0,1"
