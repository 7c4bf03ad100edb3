"""Linked clusters: making links, -M, who a peer's users are, and steps that cross a link."""

import contextlib
import ctypes
import hashlib
import os
import pwd
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bus import Dealer, Refused
from harness import OTHER_USER, SLUICE, USER, Cluster, eventually, is_alive
from test_standby import roles

FIRST_IDS = {"alpha": 1001, "beta": 2001, "gamma": 3001}


def conf(name, more=""):
    return f"""\
ClusterName={name}
FirstJobId={FIRST_IDS[name]}
KillWait=2
ReturnToService=2
NodeName={name[0]}[1-2] CPUs=2 RealMemory=4000
PartitionName=main Nodes={name[0]}[1-2] Default=YES DefaultTime=60
{more}"""


def links(cluster):
    """By name, the rest of each row of `sluice link`."""
    rows = [line.split() for line in cluster.out("sluice link").splitlines()[1:]]
    return {row[0]: row[1:] for row in rows}


def wait_link(cluster, name, state="up"):
    eventually(lambda: links(cluster)[name][0] == state, f"the link with {name} is {state}")


def wait_in_touch(**clusters):
    for name, cluster in clusters.items():
        for other in clusters.keys() - {name}:
            wait_link(cluster, other)


def peer(cluster, other):
    return cluster.sluice("up", "--peer", other.dir)


def link_by_token(issuer, joiner, *options):
    return joiner.out("sluice", "link", *options, "-", input=issuer.out("sluice token --cluster"))


def occupy(cluster, minutes):
    name = cluster.out("scontrol show config | awk '$1 == \"ClusterName\" { print $3 }'")
    job = cluster.submit("-M", name, "-N2", "--exclusive", f"-t{minutes}", "--wrap", "sleep 600")
    cluster.wait_state(job, "RUNNING")


@pytest.fixture(scope="module")
def module_trio():
    with contextlib.ExitStack() as stack:
        made = {name: stack.enter_context(contextlib.closing(Cluster())) for name in FIRST_IDS}
        for name, cluster in made.items():
            cluster.up(conf(name))
        peer(made["beta"], made["alpha"])
        peer(made["gamma"], made["alpha"])
        yield made


@pytest.fixture
def trio(module_trio):
    yield module_trio.values()
    for cluster in module_trio.values():
        if is_alive(cluster.pid("controller")):
            cluster.kill("controller", signal.SIGCONT)
        cluster.revive()
        cluster.clear_queue()
        cluster.check_sanitizers()
    wait_in_touch(**module_trio)


# Making links


def test_a_peer_is_made_known_to_the_peers_of_the_other(trio):
    _, beta, _ = trio
    assert {name: row[:2] for name, row in links(beta).items()} == {
        "alpha": ["up", "yes"],
        "gamma": ["up", "yes"],
    }
    assert beta.out("sacctmgr -nP show cluster format=cluster").split() == list(FIRST_IDS)
    assert beta.out("srun -M gamma printenv SLURM_CLUSTER_NAME") == "gamma"


def test_a_name_that_is_taken_is_refused(trio, make_cluster):
    alpha, *_ = trio
    before = links(alpha)
    for name, words in ("alpha", "both clusters are named"), ("beta", "another cluster named beta"):
        twin = make_cluster(conf(name))
        assert words in twin.fails(SLUICE, "up", "--dir", twin.dir, "--peer", alpha.dir)
        assert words in twin.fails("sluice", "link", alpha.out("sluice token --cluster"))
        assert not links(twin)
    assert links(alpha) == before


def test_a_token_links_two_clusters_once_and_either_can_unlink(trio, make_cluster):
    alpha, beta = make_cluster(conf("alpha")), make_cluster(conf("beta"))
    *_, gamma = trio
    assert "is no token" in beta.fails("sluice link alpha")
    token = alpha.out("sluice token --cluster --trust")
    for _ in range(2):  # as if the first answer had been lost
        assert "linked with alpha" in beta.out("sluice", "link", token)
    wait_in_touch(alpha=alpha, beta=beta)
    assert (links(alpha)["beta"][1], links(beta)["alpha"][1]) == ("yes", "no")
    assert beta.out("srun -M alpha printenv SLURMD_NODENAME") == "a1"
    assert "used up" in make_cluster(conf("gamma")).fails("sluice", "link", token)
    assert "no link with a cluster 'delta'" in gamma.fails("sluice unlink delta")

    alpha.run("sluice unlink beta")
    eventually(lambda: not links(beta), "beta has heard of it")
    assert "No cluster 'alpha' known" in beta.fails("srun -M alpha true")


@pytest.mark.slow
def test_links_are_checked_and_limited_and_dead_ones_hold_nothing_up(make_cluster):
    alpha = make_cluster(conf("alpha"))
    with socket.socket() as deaf, Dealer(alpha.door()) as dealer:
        deaf.bind(("127.0.0.1", 0))
        closed_port = "tcp://{}:{}".format(*deaf.getsockname())

        def add(name, address=closed_port, key_size=32):
            pair = [{"address": address, "key": os.urandom(key_size)} for _ in range(2)]
            dealer.ask("link_change", {"link": {"name": name, "controllers": pair}})

        for name, address, key_size, words in (
            ("all", closed_port, 32, "could not name"),
            ("a:b", closed_port, 32, "could not name"),
            ("beta", "ipc:///nowhere", 32, "no HOST:PORT"),
            ("beta", closed_port, 31, "32 bytes"),
        ):
            with pytest.raises(Refused, match=words):
                add(name, address, key_size)
        for number in range(255):
            add(f"far{number}")
        with pytest.raises(Refused, match="linked with 255 others"):
            add("beta")
        alpha.kill("controller")
        alpha.revive()
        assert [row[0] for row in links(alpha).values()] == ["down"] * 255
        assert alpha.out("srun -Q -M all printenv SLURM_CLUSTER_NAME") == "alpha"


# Who the other's users are


@pytest.mark.root
def test_a_peers_root_and_operators_are_nobody_until_it_is_trusted(make_cluster):
    alpha, beta = make_cluster(conf("alpha")), make_cluster(conf("beta"))
    link_by_token(beta, alpha)
    wait_in_touch(alpha=alpha, beta=beta)
    for cluster in alpha, beta:
        cluster.run(f"sacctmgr -i add user {OTHER_USER} account=root adminlevel=admin")
    job = alpha.submit("-Mbeta", "--hold", "--wrap", "true", user=USER)
    assert beta.out("squeue -h -o %u") == USER
    drain = "scontrol -M beta update node=b1 state=drain reason=why"

    assert f"JobId={job}" in alpha.out("scontrol -M beta show job")
    for command in "sbatch -M beta --wrap true", f"scancel -M beta {job}", "srun -M beta true":
        assert "sluice link --trust alpha" in alpha.fails(command)
    assert "denied" in alpha.fails(f"scontrol -M beta write batch_script {job} -")
    assert "denied" in alpha.fails("scontrol -M beta reconfigure")
    assert "another user" in alpha.fails(f"scancel -M beta {job}", user=OTHER_USER)
    for user in None, OTHER_USER:
        alpha.fails(drain, user=user)
    assert beta.out("sinfo -h -o %T") == "idle"

    beta.run("sluice link --trust alpha")
    alpha.run(drain, user=OTHER_USER)
    assert "denied" in alpha.fails("scontrol -M beta reconfigure", user=USER)
    assert alpha.out("srun -M beta id -u") == "0"
    beta.run("sluice link --no-trust alpha")
    alpha.fails(f"scancel -M beta {job}")
    assert beta.state(job) == "PENDING"


# -M


def test_commands_reach_the_cluster_that_they_name(trio):
    alpha, beta, gamma = trio
    said = alpha.out("sbatch -M BETA --hold --wrap true")
    job = said.split()[3]
    assert said == f"Submitted batch job {job} on cluster beta"
    other = alpha.submit("--hold", "--wrap", "true", env={"SLURM_CLUSTERS": "gamma"})
    alpha.run("scontrol", "-M", "beta", "update", f"job={job}", "name=far")
    assert (beta.out("squeue -h -o %j"), gamma.out("squeue -h -o %i")) == ("far", other)
    assert "NodeName=g1" in alpha.out("scontrol", input="cluster gamma\nshow node g1\n")
    assert alpha.out("sshare -M all | grep CLUSTER | xargs") == " ".join(
        f"CLUSTER: {name}" for name in FIRST_IDS
    )
    assert "Only one cluster" in alpha.fails("sdiag -M beta,gamma")
    assert "takes alpha, beta, gamma or all" in alpha.fails("scancel -M nowhere --me")

    alpha.run("scancel -M all --me")
    assert (beta.state(job), gamma.state(other)) == ("CANCELLED", "CANCELLED")
    assert "Cluster: beta" in alpha.out("seff", "-M", "beta", job)


def test_a_job_goes_where_it_can_start_first(trio):
    alpha, beta, gamma = trio

    def destination(cluster, names):
        job, name = cluster.out(f"sbatch --parsable -M {names} -t5 --wrap true").split(";")
        cluster.run("scancel", "-M", name, job)
        return name

    assert destination(gamma, "all") == "gamma"
    occupy(alpha, 30)
    occupy(beta, 20)
    eventually(lambda: not gamma.out("squeue -h"))
    assert alpha.out("srun -M all printenv SLURM_CLUSTER_NAME") == "gamma"
    assert destination(alpha, "alpha,beta") == "beta"
    said = alpha.fails("sbatch -M all -N3 --wrap true")
    assert said.count("Problem with submit to cluster") == 3
    assert "Can't run on any of the specified clusters" in said


def test_commands_in_an_allocation_follow_it(trio):
    alpha, beta, _ = trio
    script = """echo $SLURM_WORKING_CLUSTER; srun printenv SLURMD_NODENAME | sort
        scontrol show job $SLURM_JOB_ID | grep -o ' NodeList=.*'
        srun -N1 -n1 srun --overlap -N1 -n1 -w b2 printenv SLURMD_NODENAME
        sbatch -Q -W -M gamma -o inner --wrap 'srun printenv SLURM_CLUSTER_NAME'; cat inner"""
    lines = alpha.out("salloc", "-Q", "-Mbeta", "-N2", "sh", "-c", script).split()
    assert lines[0].startswith(f"beta:{links(alpha)['beta'][2]}:")
    assert lines[1:] == ["b1", "b2", "NodeList=b[1-2]", "b2", "gamma"]
    assert alpha.out("srun -M beta printenv SLURM_WORKING_CLUSTER") == lines[0]
    assert not alpha.run("srun -M alpha printenv SLURM_WORKING_CLUSTER", check=False).stdout
    assert alpha.run("srun -M beta sh -c 'exit 4'", check=False).returncode == 4
    eventually(lambda: not beta.out("squeue -h"))


def test_srun_runs_the_prolog_of_its_own_cluster(make_cluster):
    clusters = {name: make_cluster(None) for name in ("alpha", "beta")}
    for name, cluster in clusters.items():
        prolog = cluster.write("prolog", f"#!/bin/sh\necho prolog of {name}\n")
        cluster.up(conf(name, f"SrunProlog={prolog}"))
    peer(*clusters.values())
    assert clusters["alpha"].out("srun -M beta echo task") == "prolog of alpha\ntask"


def test_a_job_ends_with_its_srun_in_the_other_cluster(trio):
    alpha, beta, _ = trio
    srun = alpha.popen("srun", "-Mbeta", "sh", "-c", "echo $SLURM_JOB_ID; sleep 600")
    job = srun.stdout.readline().strip()
    srun.kill()
    beta.wait_done(job)


def test_srun_and_its_tie_follow_a_federated_job(trio):
    alpha, beta, _ = trio
    alpha.run("sacctmgr -i add federation pair clusters=alpha,beta")
    try:
        occupy(alpha, 30)
        srun = alpha.popen(
            "srun", "sh", "-c", "echo $SLURM_JOB_ID $SLURM_WORKING_CLUSTER; sleep 600"
        )
        job, working = srun.stdout.readline().split()
        assert working.startswith("beta:")
        srun.kill()
        eventually(lambda: not beta.out("squeue -h"), f"job {job} has ended with its srun")
    finally:
        alpha.clear_queue()
        alpha.run("sacctmgr -i delete federation pair")
        eventually(lambda: not beta.out("sacctmgr -nP show federation"), "beta has heard of it")


def test_signals_and_a_terminal_cross_a_link(trio):
    alpha, *_ = trio
    task = "trap 'echo caught; exit 7' USR1; echo ready; sleep 600 & wait"
    srun = alpha.popen("srun", "-Mbeta", "sh", "-c", task)
    assert srun.stdout.readline() == "ready\n"
    srun.send_signal(signal.SIGUSR1)
    assert (srun.communicate()[0], srun.returncode) == ("caught\n", 7)
    near, far = os.openpty()
    with open(near, "rb", buffering=0) as screen, open(far, "wb") as terminal:
        alpha.run("srun -M beta --pty tty", stdin=terminal, stdout=terminal)
        assert screen.readline().startswith(b"/dev/pts/")


def test_ranks_exchange_their_keys_across_a_link(trio):
    alpha, *_ = trio
    alpha.write("pmi.py", (Path(__file__).parent / "mpi/pmi.py").read_text())
    task = """from pmi import *
init(2)
ask2("kvs-put", key=f"rank{RANK}", value=os.environ["SLURMD_NODENAME"])
ask2("kvs-fence")
print(RANK, ask2("kvs-get", jobid="", srcid=-1, key=f"rank{1 - RANK}")["value"])
ask2("finalize")"""
    said = alpha.out("srun", "-Mbeta", "-N2", "--mpi=pmi2", "python3", "-BSc", task)
    assert sorted(said.splitlines()) == ["0 b2", "1 b1"]


# Faults


def test_a_cluster_that_is_away_holds_up_nothing_else(trio):
    alpha, beta, gamma = trio
    job = gamma.submit("--hold", "--wrap", "true")
    beta.kill("controller", signal.SIGSTOP)
    late = alpha.popen("sbatch", "--parsable", "-Mbeta", "--hold", "--wrap", "true")
    assert alpha.out("srun -M gamma printenv SLURM_CLUSTER_NAME") == "gamma"
    said = alpha.fails("sshare -M beta", env={"SLUICE_TIMEOUT": 2})
    assert "cluster beta does not answer" in said
    assert late.poll() is None
    beta.kill("controller", signal.SIGCONT)
    assert late.communicate()[0] == beta.out("squeue -h -o '%i;beta'") + "\n"

    beta.kill("controller")
    wait_link(alpha, "beta", "down")
    result = alpha.run("sbatch --parsable -M beta,gamma --wrap true")
    assert result.stdout.endswith(";gamma\n")
    assert "cluster beta: " in result.stderr
    assert "cluster beta: " in alpha.fails("scancel", "-M", "all", "--me")
    assert gamma.state(job) == "CANCELLED"


def copy_through(cluster, name, faults):
    """Sends text through a task in that cluster, with each fault in the middle of a piece."""
    srun = cluster.popen("srun", "-M", name, "cat", stdin=subprocess.PIPE, text=False)
    with ThreadPoolExecutor(1) as writer:
        for fault in faults:
            piece = os.urandom(1 << 20).hex("\n", 40).encode() + b"\n"
            written = writer.submit(lambda data=piece: (srun.stdin.write(data), srun.stdin.flush()))
            back = srun.stdout.read(1000)
            fault()
            back += srun.stdout.read(len(piece) - len(back))
            written.result()
            assert hashlib.sha256(back).digest() == hashlib.sha256(piece).digest()
    assert srun.communicate() == (b"", b"")
    assert srun.returncode == 0


def test_streams_lose_nothing_when_any_daemon_on_their_way_restarts(trio):
    alpha, beta, _ = trio

    def restart(cluster, daemon):
        return lambda: (cluster.kill(daemon), cluster.revive())

    way = (alpha, "broker"), (alpha, "controller"), (beta, "controller"), (beta, "b1")
    copy_through(alpha, "beta", [restart(*place) for place in way])


@pytest.mark.slow
def test_a_link_survives_a_takeover_on_either_side(make_cluster):
    pair = "SlurmctldHost=one\nSlurmctldHost=two\nSlurmctldParameters=failback_delay=never\n"
    alpha, beta = make_cluster(conf("alpha", pair)), make_cluster(conf("beta", pair))
    link_by_token(beta, alpha, "--trust")
    beta.run("sluice link --trust alpha")
    wait_in_touch(alpha=alpha, beta=beta)

    def lose_leader(cluster):
        return lambda: cluster.kill(roles(cluster)[0])

    copy_through(alpha, "beta", [lose_leader(beta), lose_leader(alpha)])
    assert beta.out("srun -M alpha printenv SLURM_CLUSTER_NAME") == "alpha"
    said = alpha.run("scontrol -M beta ping", check=False).stdout
    assert [line.split()[-1] for line in said.splitlines()[:2]] == ["DOWN", "UP"]


# Two sites


def socket_at(cluster):
    """A TCP socket in that cluster's network. Only the thread that makes it goes there."""

    def make():
        with open(f"/proc/{cluster.pid('broker')}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.socket()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(make).result()


def pump(source, sink):
    with source, contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def port_of(cluster, daemon):
    listen = next(line for line in cluster.passport(daemon).open() if line.startswith("listen"))
    return int(listen.rpartition(":")[2])


@contextlib.contextmanager
def hole(outside, inside):
    """Like a firewall's one rule: an address at one site that leads to the other's controller."""

    def forward():
        with contextlib.suppress(OSError):
            while True:
                near, far = listener.accept()[0], socket_at(inside)
                far.connect(("127.0.0.1", port_of(inside, "controller")))
                for ends in (near, far.dup()), (far, near.dup()):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket_at(outside) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        threading.Thread(target=forward, daemon=True).start()
        yield "{}:{}".format(*listener.getsockname())
        listener.shutdown(socket.SHUT_RDWR)


def start_site(cluster, name, passwd):
    """With a network and a list of users of its own."""
    script = 'ip link set lo up && mount --bind "$1" /etc/passwd && shift && exec "$@"'
    files = cluster.write("passwd", passwd, 0o644), cluster.write("conf", conf(name), 0o644)
    up = SLUICE, "up", "--dir", cluster.dir, "--conf", files[1]
    cluster.run("unshare", "--net", "--mount", "sh", "-c", script, "sh", files[0], *up)


@pytest.mark.root
def test_sites_share_neither_uids_nor_a_way_to_their_nodes(make_cluster):
    alpha, beta = make_cluster(None), make_cluster(None)
    if alpha.run("unshare --net --mount ip link set lo up", check=False).returncode:
        pytest.skip("needs network and mount namespaces, and ip")
    passwd, uid = Path("/etc/passwd").read_text(), pwd.getpwnam(USER).pw_uid
    start_site(alpha, "alpha", passwd)
    theirs = passwd.replace(f"{USER}:x:{uid}:", f"{USER}:x:54001:")
    start_site(beta, "beta", theirs.replace(f"{OTHER_USER}:x:", "somebody:x:"))
    with socket_at(alpha) as probe, pytest.raises(ConnectionRefusedError):
        probe.connect(("127.0.0.1", port_of(beta, "b1")))

    with hole(alpha, beta) as to_beta, hole(beta, alpha) as to_alpha:
        link_by_token(beta, alpha, "--via", to_beta)
        beta.run("sluice", "link", "--via", to_alpha, "alpha")
        wait_in_touch(alpha=alpha, beta=beta)
        task = "read word; echo $word $SLURMD_NODENAME $(id -u)"
        said = alpha.out("srun", "-Mbeta", "-N2", "sh", "-c", task, input="hello\n", user=USER)
        assert sorted(said.splitlines()) == ["hello b1 54001", "hello b2 54001"]
        said = alpha.fails("sbatch -M beta --wrap true", user=OTHER_USER)
        assert f"cluster beta has no user {OTHER_USER}" in said

        job = alpha.submit("-Mbeta", "--hold", "--wrap", "true", user=USER)
        assert alpha.out("squeue -h -M beta --me -t PD -o %i", user=USER) == job
        alpha.run("scancel -M beta --me", user=USER)
        assert beta.state(job) == "CANCELLED"
        assert links(alpha)["beta"][2] == to_beta


@pytest.mark.slow
def test_a_link_between_real_hosts_learns_of_a_new_key_and_a_new_standby(make_site):
    site = make_site()
    near, far = site.boot("near"), site.boot("far")
    near.run("sluice init --cluster alpha")
    far.run("sluice init --cluster beta")
    site.head = far
    site.join_nodes("n1")
    link_by_token(far, near)

    def reaches_beta():
        wait_in_touch(alpha=near, beta=far)
        return near.out("srun -M beta hostname", user=USER) == "n1"

    assert reaches_beta()
    for host in far, near:
        assert "Rotated" in host.out("sluice", "keys", "rotate", f"{host.name}@controller")
        assert reaches_beta()

    near.stop("sluicectld")
    wait_link(far, "alpha", "down")
    assert "cluster alpha is down" in far.fails("sluice keys rotate far@controller")
    near.start("sluicectld")
    assert reaches_beta()

    site.boot("spare").join("--standby")
    site.await_pair()
    far.stop("sluicectld", "KILL")
    eventually(lambda: links(near)["beta"][2].startswith(site["spare"].address), "it follows")
    assert reaches_beta()
