"""What steps use, as sstat, sacct and seff tell it. The GPU is a stand-in NVML."""

import re
import sys

from harness import eventually
from test_hardware import host, move_to

CONF = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
GresTypes=gpu
NodeName=n[1-2] CPUs=2 RealMemory=1000 Gres=gpu:1
PartitionName=main Nodes=ALL Default=YES
"""

# Rank 1 holds 60 MiB and spins for 0.2 s of CPU time. Both then wait for the file "stop".
HOG = f"""#!{sys.executable} -S
import os, time
rank = os.environ["SLURM_PROCID"]
held = b"x" * (60 << 20) * int(rank)
while time.process_time() < 0.2 * int(rank):
    pass
open("ready" + rank, "w").write(str(os.getpid()))
while not os.path.exists("stop"):
    time.sleep(0.02)
"""


def start_hog(cluster, options):
    cluster.write("hog", HOG)
    job = cluster.submit(*options.split(), "--wrap", "srun ./hog")
    ready = cluster.work / "ready1"
    eventually(lambda: ready.exists() and ready.read_text() and (cluster.work / "ready0").exists())
    return job, ready.read_text()


def stop_hog(cluster, job):
    cluster.write("stop", "")
    cluster.wait_done(job)


def test_the_largest_task_is_found_while_it_runs_and_afterwards(make_cluster):
    cluster = make_cluster(CONF)
    job, pid = start_hog(cluster, "-N2")
    fields = "-nP --noconvert -o MaxRSS,MaxRSSTask,MaxRSSNode,NTasks"
    live = cluster.out(f"sstat -j {job}.0 {fields}")
    assert f"{job}.0|n2|{pid}" in cluster.out(f"sstat -nPi -j {job}.0").split()
    assert cluster.out(f"sstat -nPa -j {job} -o JobID").split() == [f"{job}.batch", f"{job}.0"]
    stop_hog(cluster, job)
    for line in (live, cluster.out(f"sacct -j {job}.0 {fields}")):
        size, *where = line.split("|")
        assert 60 << 20 < int(size) < 120 << 20
        assert where == ["1", "n2", "2"]
    assert cluster.out(f"sacct -nPX -j {job} -o MaxRSS") == ""
    assert cluster.out(f"sacct -nP -j {job}.0 -o TotalCPU") >= "00:00.200"
    assert cluster.run(f"sstat -nj {job}", check=False).stderr

    told = cluster.out("seff", job)
    assert "State: COMPLETED (exit code 0)" in told
    assert 15 < float(re.search(r"Memory Efficiency: ([\d.]+)% of 400.00 MB", told)[1]) < 40
    assert "GPU" not in told
    assert "Job not found" in cluster.fails("seff 999")


def test_gpu_use_is_kept_where_the_driver_reports_it(make_cluster):
    cluster = make_cluster(CONF)
    use = cluster.work / "use"
    move_to(cluster, host(NVML_GPUS="a", NVML_USE=use))
    job, pid = start_hog(cluster, "-N1 -wn1 -n2 --gres=gpu:1")
    use.write_text(f"{pid} {3 << 30} 80\n1 {5 << 30} 20\n")  # process 1 is not the step's
    live = cluster.out(f"sstat -nP -j {job}.0 -o TRESUsageInTot")
    assert "gres/gpumem=3G,gres/gpuutil=80" in live
    eventually(lambda: cluster.out(f"sacct -nPX -j {job} -o ElapsedRaw") != "0")
    stop_hog(cluster, job)
    assert "gres/gpumem=3G" in cluster.out(f"sacct -nP -j {job}.0 -o TRESUsageInMax")
    assert "GPU Memory Utilized: 3.00 GB" in cluster.out("seff", job)
