"""Nodes find their own hardware: here a made-up host, a stand-in NVML and a stand-in sysfs."""

import os
import signal
import subprocess

import pytest
from harness import BUILD, eventually

SLUICED = BUILD / "sbin/sluiced"
HEAD = "ClusterName=test\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=10\n"
PARTITION = "PartitionName=main Nodes=ALL Default=YES\n"
A100 = "nvidia_a100-sxm4-40gb"


def host(sockets=2, gigabytes=8, **more):
    """Variables that make the probe see sockets of two cores with two threads each."""
    return {
        "HWLOC_SYNTHETIC": f"[numa(memory={gigabytes << 30})] pack:{sockets} core:2 pu:2",
        "LD_LIBRARY_PATH": str(BUILD / "tests/unit/nvml"),
        "SLUICE_SYSTEM_ROOT": "/nonexistent",
        **more,
    }


def describe(variables):
    result = subprocess.run(
        [SLUICED, "-C"], env=variables, capture_output=True, text=True, check=True
    )
    *lines, uptime = result.stdout.splitlines()
    assert uptime.startswith("UpTime=")
    return lines[0].split(" ", 1)[1], lines[1:], result.stderr


def make_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return str(root)


def test_this_host_is_described_as_a_line_of_settings():
    fields = dict(pair.split("=") for pair in describe({})[0].split())
    assert 1 <= int(fields["CPUs"]) <= os.cpu_count()
    assert int(fields["RealMemory"]) > 100


def test_a_host_without_a_loaded_driver_has_no_gpus():
    line, gpus, said = describe(host())
    assert line == (
        "CPUs=8 Boards=1 SocketsPerBoard=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=8192"
    )
    assert not gpus
    assert "Driver Not Loaded" in said


def test_nvidia_gpus_and_mig_instances_are_found(tmp_path):
    minors = "config 1\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\n"
    minors += "gpu0/gi3/access 30\ngpu0/gi3/ci0/access 31\ngpu1/gi1/access 147\n"
    root = make_tree(tmp_path, {"proc/driver/nvidia-caps/mig-minors": minors})
    line, gpus, said = describe(host(NVML_GPUS="axam", SLUICE_SYSTEM_ROOT=root))
    assert line.endswith(f" Gres=gpu:{A100}:2,gpu:{A100}_1g.5gb:1,gpu:{A100}_3g.15gb:1")
    files = "MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap{},/dev/nvidia-caps/nvidia-cap{}"
    assert gpus == [
        f"# Name=gpu Type={A100} File=/dev/nvidia3 Cores=0-1 # GPU-0-0",
        f"# Name=gpu Type={A100} File=/dev/nvidia1 Cores=2-3 # GPU-2-0",
        f"# Name=gpu Type={A100}_1g.5gb {files.format(12, 13)} Cores=2-3 # MIG-3-1",
        f"# Name=gpu Type={A100}_3g.15gb {files.format(30, 31)} Cores=2-3 # MIG-3-3",
    ]
    assert "GPU 1 is left out: GPU is lost" in said


def test_amd_gpus_are_found(tmp_path):
    nodes, drm = "sys/class/kfd/kfd/topology/nodes", "sys/class/drm/renderD129/device"
    files = {
        f"{nodes}/0/properties": "cpu_cores_count 8\nsimd_count 0\ndrm_render_minor 0\n",
        f"{nodes}/1/properties": "simd_count 416\ndrm_render_minor 129\nunique_id 255\n",
        f"{nodes}/2/gpu_id": "4711\n",
        f"{nodes}/3/properties": "simd_count 416\ngfx_target_version 90010\ndrm_render_minor 128\n",
        f"{drm}/product_name": "AMD Instinct MI210\n",
        f"{drm}/local_cpulist": "4-7\n",
    }
    line, gpus, _ = describe(host(SLUICE_SYSTEM_ROOT=make_tree(tmp_path, files)))
    assert line.endswith(" Gres=gpu:amd_instinct_mi210:1,gpu:gfx90a:1")
    assert gpus == [
        "# Name=gpu Type=amd_instinct_mi210 File=/dev/dri/renderD129 Cores=2-3"
        " # GPU-00000000000000ff",
        "# Name=gpu Type=gfx90a File=/dev/dri/renderD128",
    ]


def move_to(cluster, variables):
    """Starts n1's daemon again as on a real node, which is not trusted."""
    cluster.kill("n1")
    registrations = cluster.log("n1").count("registered as")
    paths = {"passport": "keys/n1.passport", "pid-file": "run/n1.pid", "spool": "spool/n1"}
    options = [f"--{name}={cluster.dir / path}" for name, path in paths.items()]
    with (cluster.dir / "log/n1.log").open("a") as log:
        conf = f"--conf={cluster.dir}/slurm.conf"
        cluster.popen(SLUICED, conf, *options, env=variables, stdout=log, stderr=log)
    eventually(lambda: cluster.log("n1").count("registered as") > registrations)


def sinfo(cluster, fields):
    return cluster.out("sinfo", "-hN", "-n", "n1", "-o", fields)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("", "8 2:2:2 8192"),
        ("CPUs=4 RealMemory=500", "4 2:2:1 500"),
        ("Sockets=1", "8 1:4:2 8192"),
        ("Sockets=1 CoresPerSocket=8", "8 1:8:1 8192"),
        ("CPUs=3", "3 3:1:1 8192"),
    ],
)
def test_what_a_line_leaves_out_is_found_and_remembered(make_cluster, written, shown):
    cluster = make_cluster(f"{HEAD}NodeName=n1 {written}\n{PARTITION}")
    move_to(cluster, host())
    assert sinfo(cluster, "%c %z %m %T") == f"{shown} idle"
    assert int(sinfo(cluster, "%d")) > 0
    assert f"TotalCPUs={shown[0]} " in cluster.out("scontrol show partition")
    cluster.kill("n1", signal.SIGSTOP)
    cluster.kill("controller")
    cluster.popen("sluice", "up", "--dir", cluster.dir)
    assert sinfo(cluster, "%c %z %m") == shown
    cluster.kill("n1", signal.SIGCONT)


def test_the_queue_sees_a_node_grow(make_cluster):
    cluster = make_cluster(f"{HEAD}NodeName=n1\n{PARTITION}")
    move_to(cluster, host(sockets=4))
    job = cluster.submit("-H", "-c16", "--wrap", "true")
    move_to(cluster, host(sockets=1))
    cluster.run("scontrol", "release", job)
    eventually(lambda: cluster.out("squeue -ho %r") == "PartitionConfig")
    assert "the most in partition main is 8192M" in cluster.fails("sbatch --mem=9G --wrap true")
    move_to(cluster, host(sockets=4, gigabytes=16))
    cluster.wait_state(job, "COMPLETED")
    cluster.run("srun --mem=9G true")


def test_a_node_with_less_than_was_declared_is_down_until_it_has_enough(make_cluster):
    line = "NodeName=n1 CPUs=16 RealMemory=16000\n"
    cluster = make_cluster(f"{HEAD}ReturnToService=2\n{line}{PARTITION}")
    assert sinfo(cluster, "%c %m %d %T") == "16 16000 0 idle"
    assert not (cluster.dir / "spool/n1/survey").exists()
    move_to(cluster, host())
    assert sinfo(cluster, "%T %E") == (
        "down Low CPUs (found 8, declared 16); Low RealMemory (found 8192, declared 16000)"
    )
    move_to(cluster, host(sockets=4, gigabytes=16, NVML_GPUS="k"))
    assert sinfo(cluster, "%T %E").startswith("down Hardware survey error: ")
    move_to(cluster, host(sockets=4, gigabytes=16))
    assert sinfo(cluster, "%T %E %z") == "idle none 4:2:2"


def test_config_overrides_trusts_the_settings(make_cluster):
    line = "NodeName=n1 CPUs=16\n"
    cluster = make_cluster(f"{HEAD}SlurmdParameters=config_overrides\n{line}{PARTITION}")
    move_to(cluster, host())
    assert sinfo(cluster, "%c %m %T") == "16 8192 idle"


def test_gpus_that_are_found_are_given_to_jobs_and_told_to_the_prolog(make_cluster):
    cluster = make_cluster(None)
    prolog = cluster.write("prolog", f"#!/bin/sh\necho $SLURM_JOB_GPUS >{cluster.work}/told\n")
    cluster.up(f"{HEAD}GresTypes=gpu\nProlog={prolog}\nNodeName=n1\n{PARTITION}")
    move_to(cluster, host(NVML_GPUS="aaa"))
    assert sinfo(cluster, "%G") == f"gpu:{A100}:3(S:0-1)"
    assert cluster.out("srun --gpus=2 sh -c 'echo $CUDA_VISIBLE_DEVICES; cat told'") == "0,1\n0,1"

    job = cluster.submit("--wrap", "sleep 60")
    cluster.wait_state(job, "RUNNING")
    move_to(cluster, host(NVML_GPUS="aax"))
    assert sinfo(cluster, "%T %E") == "draining Low gres/gpu (found 2, declared 3)"
    cluster.clear_queue()
    move_to(cluster, host(NVML_GPUS="aax"))
    assert sinfo(cluster, "%T %G") == f"idle gpu:{A100}:2(S:0)"


def test_a_node_with_fewer_gpus_than_were_declared_is_down(make_cluster):
    cluster = make_cluster(f"{HEAD}GresTypes=gpu\nNodeName=n1 Gres=gpu:a100:2\n{PARTITION}")
    move_to(cluster, host(NVML_GPUS="ax"))
    assert sinfo(cluster, "%T %E") == "down Low gres/gpu (found 1, declared 2)"
    move_to(cluster, host(NVML_GPUS="aa"))
    assert sinfo(cluster, "%T %G") == "idle gpu:a100:2(S:0)"


def test_mending_the_settings_returns_a_node_and_resuming_it_does_not(make_cluster):
    cluster = make_cluster(f"{HEAD}SlurmdTimeout=6\nNodeName=n1 CPUs=16 RealMemory=50\n{PARTITION}")
    move_to(cluster, host())
    job = cluster.submit("--wrap", "true")
    cluster.run("scontrol update NodeName=n1 State=RESUME")
    eventually(lambda: sinfo(cluster, "%E") == "Low CPUs (found 8, declared 16)")
    assert cluster.state(job) == "PENDING"
    (cluster.dir / "slurm.conf").write_text(f"{HEAD}NodeName=n1\n{PARTITION}")
    cluster.run("scontrol reconfigure")
    cluster.wait_state(job, "COMPLETED")
    assert sinfo(cluster, "%c %m") == "8 8192"
