"""What steps serve to MPI programs: PMI-1, PMI-2 and PMIx."""

import shutil
import textwrap
from pathlib import Path

import pytest
from harness import BUILD, REPOSITORY, USER, eventually

CONF = """\
ClusterName=test
TreeWidth=1
KillWait=2
ReturnToService=2
NodeName=n[1-3] CPUs=4 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
"""

CLIENTS = Path(__file__).parent / "mpi"

# All nodes are this host: stay on loopback, and ask no name server or X display.
QUIET = {
    "RES_OPTIONS": "attempts:0",
    "HWLOC_COMPONENTS": "-gl,-opencl",
    "HYDRA_IFACE": "lo",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "tcp,self",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_TLS": "posix,self",
}


@pytest.fixture(scope="module", autouse=True)
def clients(module_cluster):
    module_cluster.env.update(QUIET)
    shutil.copy(CLIENTS / "pmi.py", module_cluster.work)
    shutil.copy(BUILD / "tests/unit/pmix_client", module_cluster.work / "pmix")


def task(cluster, code):
    """A command that runs the code with all of mpi/pmi.py at hand."""
    cluster.write("task.py", "import sys, time\nfrom pmi import *\n" + textwrap.dedent(code))
    return "python3 -BS task.py"


def served(cluster, srun):
    """Which protocols the first task is offered."""
    said = cluster.out(f"{srun} -o 0 env")
    return {name for name in ("PMI_FD", "PMIX_NAMESPACE") if f"\n{name}=" in f"\n{said}"}


def test_the_option_chooses_what_is_served(cluster):
    assert cluster.out("srun --mpi=list").split()[-3:] == ["none", "pmi2", "pmix"]
    assert served(cluster, "srun -n2") == {"PMI_FD", "PMIX_NAMESPACE"}
    assert served(cluster, "srun -n1") == {"PMIX_NAMESPACE"}
    assert served(cluster, "srun --mpi=pmi2") == {"PMI_FD"}
    assert served(cluster, "SLURM_MPI_TYPE=pmix_v4 srun -n2") == {"PMIX_NAMESPACE"}
    assert served(cluster, "SLURM_MPI_TYPE=pmix srun -n2 --mpi=none") == set()
    assert served(cluster, "salloc -n2 srun --external-launcher") == set()
    assert served(cluster, "salloc srun --interactive") == set()


def test_the_settings_choose_what_is_served(make_cluster):
    cluster = make_cluster(CONF + "MpiDefault=pmi2\nMpiParams=disable_slurm_hydra_bootstrap\n")
    assert served(cluster, "srun -n2") == {"PMI_FD"}
    assert served(cluster, "srun -n2 --mpi=pmix") == {"PMIX_NAMESPACE"}
    for launcher in ("srun", "salloc"):
        said = cluster.out(launcher, "env")
        assert "HYDRA" not in said
        assert "OMPI_MCA_plm_slurm_args=--external-launcher" in said


def test_work_started_by_a_task_is_not_in_its_world(cluster):
    inner = "srun --overlap --mpi=none -n1 env; sbatch -W -o batch.env --wrap env; cat batch.env"
    said = cluster.out("srun", "-N1", "-n2", "sh", "-c", f"[ $PMI_RANK = 1 ] || {{ {inner}; }}")
    assert said.count("\nSLURM_JOB_ID=") == 2
    assert "\nPMI" not in said


def test_no_server_starts_for_tasks_that_do_not_connect(cluster):
    children = cluster.out("srun", "-n2", "sh", "-c", "ps -o comm= --ppid $PPID")
    assert "sh" in children or "ps" in children
    assert "pmix" not in children


def test_pmi1_brings_every_rank_the_keys_of_all(cluster):
    code = """
        init(1)
        assert ask1("get_maxes")["vallen_max"] == "1024"
        assert ask1("get_universe_size")["size"] == "6"
        name = ask1("get_my_kvsname")["kvsname"]
        for turn in range(3):
            ask1("put", kvsname=name, key=f"{turn}-{RANK}", value=f"a b={RANK}")
            assert ask1("barrier_in")["cmd"] == "barrier_out"
            for rank in range(SIZE):
                assert ask1("get", kvsname=name, key=f"{turn}-{rank}")["value"] == f"a b={rank}"
        print(ask1("get", kvsname=name, key="PMI_process_mapping")["value"])
        assert ask1("finalize")["cmd"] == "finalize_ack"
    """
    said = cluster.out(f"srun -N3 --ntasks-per-node=2 -m cyclic {task(cluster, code)}")
    assert said.split() == ["(vector,(0,3,1),(0,3,1))"] * 6


def test_pmi2_has_keys_attributes_and_a_ring(cluster):
    code = """
        reply = init(2)
        assert (reply["rank"], reply["size"]) == (str(RANK), "4")
        assert ask2("job-getid", thrid="t1")["thrid"] == "t1"
        ask2("kvs-put", key=f"k{RANK}", value=f";{RANK};= x")
        ask2("kvs-fence")
        assert ask2("kvs-get", key=f"k{3 - RANK}")["value"] == f";{3 - RANK};= x"
        assert ask2("kvs-get", key="other") == {"rc": "0", "found": "FALSE"}
        assert ask2("info-getjobattr", key="PMI_process_mapping")["value"] == "(vector,(0,2,2))"
        if RANK % 2:
            ask2("info-putnodeattr", key="memory", value=RANK)
        assert ask2("info-getnodeattr", key="memory", wait="TRUE")["value"] == str(RANK | 1)
        ring = ask2("ring", ring_count=1, ring_left=f"L{RANK}", ring_right=f"R{RANK}")
        print(ring["ring-count"], ring["ring-left"], ring["ring-right"])
        ask2("finalize")
    """
    said = cluster.out(f"srun --mpi=pmi2 -N2 --ntasks-per-node=2 {task(cluster, code)} | sort")
    assert said.splitlines() == ["0 R3 L1", "1 R0 L2", "2 R1 L3", "3 R2 L0"]


def test_a_large_exchange_passes_input_that_nobody_reads(cluster):
    code = """
        init(1)
        for number in range(2000):
            ask1("put", key=f"{RANK}-{number}", value=f"{number:01000}")
        ask1("barrier_in")
        print(int(ask1("get", key=f"{(RANK + 1) % SIZE}-1999")["value"]))
        ask1("finalize")
    """
    assert cluster.out(f"srun -N3 {task(cluster, code)} </dev/zero").split() == ["1999"] * 3


def test_a_barrier_survives_a_dead_relay(cluster):
    code = """
        init(1)
        ask1("put", key=RANK, value=RANK * 7)
        print("ready", flush=True)
        while not os.path.exists("go"):
            time.sleep(0.02)
        send(b"cmd=barrier_in\\n")
        open(f"entered.{RANK}", "w").close()
        read1()
        print(*(ask1("get", key=rank)["value"] for rank in range(SIZE)))
        ask1("finalize")
    """
    srun = cluster.popen(f"srun -N3 {task(cluster, code)}")
    assert [srun.stdout.readline() for _ in range(3)] == ["ready\n"] * 3
    cluster.kill("n2")
    cluster.write("go", "")
    eventually(lambda: len(list(cluster.work.glob("entered.*"))) == 3)
    cluster.revive()
    assert [srun.stdout.readline() for _ in range(3)] == ["0 7 14\n"] * 3
    assert srun.wait() == 0


def test_requests_that_cannot_be_met_are_refused_and_the_step_goes_on(cluster):
    code = """
        assert ask1("init", pmi_version=9)["msg"] == "unknown_version"
        init(1)
        assert ask1("get", key="absent")["msg"] == "key_not_found"
        assert ask1("put", key="k")["msg"] == "key_or_value_missing"
        assert ask1("put", key="k", value="x" * 1025)["msg"] == "key_or_value_too_long"
        assert ask1("publish_name", service="s", port="p")["rc"] == "-1"
        for part in (1, 2):
            send(b"mcmd=spawn\\narg1=a b\\ntotspawns=2\\nspawnssofar=%d\\nendcmd\\n" % part)
        assert read1()["cmd"] == "spawn_result"
        assert ask1("finalize")["cmd"] == "finalize_ack"
        init(2)
        assert ask2("name-lookup", name="s")["errmsg"] == "not_supported_by_srun"
        ask2("finalize")
        print("done")
    """
    assert cluster.out(f"srun --mpi=pmi2 {task(cluster, code)}") == "done"


@pytest.mark.parametrize(
    ("deed", "code", "complaint"),
    [
        (r"send(b'hello\x1b\n')", 137, r'bad PMI-1 request on PMI_FD: "hello\x1b" does not begin'),
        (r"send(b'cmd=barrier_in\n')", 137, "barrier_in came before init"),
        (r"init(1); send(b'cmd=dance\n')", 137, 'there is no command "dance"'),
        (r"init(1); send(b'cmd=barrier_in\n' * 2)", 137, "came while its barrier_in was waiting"),
        (r"init(1); send(b'x' * 65536)", 137, "more than 65536 bytes"),
        (r"init(2); send(b'-1    ')", 137, 'bad PMI-2 request on PMI_FD: "-1    " is not a length'),
        (r"init(1); init(1)", 137, "when its last had not called MPI_Finalize"),
        (r"init(1); send(b'cmd=abort exitcode=42\n')", 42, "n2: MPI rank 3 aborted with code 42"),
        (r"init(2); ask2('abort', msg='no input')", 1, "rank 3 aborted with code 1: no input"),
        (r"init(1); sys.exit(3)", 3, "MPI rank 3 ended without calling MPI_Finalize"),
        (r"sys.exit(5)", 5, "task 3 has exited, and MPI ranks are waiting for it"),
    ],
)
def test_a_rank_that_fails_ends_the_step_everywhere(cluster, deed, code, complaint):
    program = f"""
        if RANK == 3:
            {deed}
        elif RANK != 2 or {"exit(5)" in deed}:
            init(1)
            ask1("barrier_in")
        time.sleep(600)
    """
    result = cluster.run(f"srun -N2 --ntasks-per-node=2 {task(cluster, program)}", check=False)
    assert complaint in result.stderr
    assert result.returncode == code


def test_ranks_do_not_wait_for_a_node_whose_tasks_have_exited(cluster):
    code = "if RANK: init(1); ask1('barrier_in')"
    said = cluster.fails(f"srun -N2 {task(cluster, code)}")
    assert "n1: its tasks have exited" in said
    assert "--mpi=none" in said


@pytest.mark.parametrize("mode", ["collect", "fetch", "even"])
def test_pmix_brings_every_rank_the_values_of_the_others(cluster, mode):
    said = cluster.out(f"srun -N3 --ntasks-per-node=2 -m cyclic sh -c './pmix {mode}; exit' | sort")
    assert said.splitlines() == [
        "0 of 6 on n1 with 0,3",
        "1 of 6 on n2 with 1,4",
        "2 of 6 on n3 with 2,5",
        "3 of 6 on n1 with 0,3",
        "4 of 6 on n2 with 1,4",
        "5 of 6 on n3 with 2,5",
    ]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("./pmix abort", "n2: MPI rank 3 aborted with code 7: on purpose"),
        ("./pmix die", "n2: MPI rank 3 ended without calling MPI_Finalize"),
        ("sh -c './pmix die; sleep 600'", "n2: MPI rank 3 ended without calling MPI_Finalize"),
        ("sh -c '[ $PMIX_RANK = 3 ] || ./pmix'", "n2: task 3 has exited"),
    ],
)
def test_a_pmix_rank_that_fails_ends_the_step_everywhere(cluster, command, complaint):
    assert complaint in cluster.fails(f"srun --mpi=pmix -N2 --ntasks-per-node=2 {command}")


def test_the_pieces_of_a_heterogeneous_step_are_one_world(cluster):
    said = cluster.out("salloc -w n1 -n2 : -w n2 -n1 srun --mpi=pmix ./pmix : ./pmix | sort")
    assert said.splitlines() == [
        "0 of 3 on n1 with 0,1",
        "1 of 3 on n1 with 0,1",
        "2 of 3 on n2 with 2",
    ]
    said = cluster.out("srun -w n1 ./pmix : -w n1 ./pmix | sort")
    assert said.splitlines() == ["0 of 2 on n1 with 0", "1 of 2 on n1+1 with 1"]
    code = """
        init(1)
        ask1("put", key=RANK, value=os.environ["SLURMD_NODENAME"])
        ask1("barrier_in")
        print(*(ask1("get", key=rank)["value"] for rank in range(SIZE)), "PMIX_RANK" in os.environ)
        ask1("finalize")
    """
    program = task(cluster, code)
    said = cluster.out(f"srun --mpi=pmi2 -w n3 {program} : -w n1 -n2 {program}")
    assert said.splitlines() == ["n3 n1 n1 False"] * 3


def test_nodes_on_one_host_keep_their_shared_memory_apart(cluster):
    script = "./pmix >&2; ls -d $OMPI_MCA_btl_vader_backing_directory"
    folders = set(cluster.out("srun", "-N2", "--ntasks-per-node=2", "sh", "-c", script).split())
    assert len(folders) == 2
    assert not any(Path(folder).exists() for folder in folders)


def test_a_silent_connection_holds_up_no_rank(cluster):
    script = "exec 5<>/dev/tcp/127.0.0.1/${PMIX_SERVER_URI4##*:}; ./pmix"
    assert cluster.out("srun", "-w", "n1", "bash", "-c", script) == "0 of 1 on n1 with 0"


def test_a_lone_task_outlives_the_programs_that_it_runs(cluster):
    said = cluster.out("srun -w n1 sh -c './pmix abort; ./pmix die; ./pmix'")
    assert said == "0 of 1 on n1 with 0"
    assert cluster.run("srun sh -c './pmix die; true'").stderr == ""


@pytest.mark.root
def test_the_pmix_server_is_the_users_and_leaves_nothing(make_cluster, module_cluster):
    cluster = make_cluster(None)
    cluster.up(CONF + f"TmpFS={cluster.work}/%n\n")
    scratch = cluster.work / "n1"
    scratch.mkdir()
    scratch.chmod(0o1777)
    script = f"{module_cluster.work}/pmix; ps -o user=,comm= --ppid $PPID; ls n1"
    said = cluster.out("srun", "-w", "n1", "sh", "-c", script, user=USER, env=QUIET)
    assert [USER, "sluice-pmix"] in [line.split() for line in said.splitlines()]
    assert "\nsluice-pmix." in said
    assert not list(scratch.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "launcher"),
    [("openmpi", "mpirun.openmpi --oversubscribe --bind-to none"), ("mpich", "mpiexec.hydra")],
)
def test_real_programs_need_no_option(cluster, library, launcher):
    if not shutil.which(f"mpicc.{library}"):
        pytest.skip(f"needs {library}")
    cluster.run(f"mpicc.{library} -o ring {REPOSITORY}/tests/conformance/cases/mpi/ring.c")
    for command, ranks in {
        "srun -N3 -n5 ./ring": 5,
        "srun -w n1 -n2 ./ring : -w n1,n2 -N2 ./ring": 4,
        "OMPI_MCA_btl=vader,tcp,self srun -N3 --ntasks-per-node=2 ./ring": 6,
        "srun -N2 sh -c './ring; exit'": 2,
        "srun sh -c './ring abort >&2; ./ring'": 1,
        f"srun {launcher} -n 2 ./ring": 2,
        f"srun -n2 -o 0 {launcher} -n 3 ./ring": 3,
        f"salloc -N2 -n4 {launcher} ./ring": 4,
        "sbatch -QW -o alone --wrap ./ring >&2 && cat alone": 1,
    }.items():
        assert f"the token passed {ranks} of {ranks} ranks" in cluster.out(command), command
    assert cluster.run("srun -N2 ./ring abort", check=False).returncode == 7
