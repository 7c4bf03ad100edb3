"""sbatch and salloc, beyond the conformance cases."""

import signal

import pytest
from harness import PATIENCE_S, USER, eventually


def output_of(cluster, *arguments, **options):
    cluster.run("sbatch", "--wait", "-o", "job.out", *arguments, **options)
    return (cluster.work / "job.out").read_text().removesuffix("\n")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sbatch /bin/true", "binary file"),
        ("sbatch /dev/zero", "4194304"),
        ("yes '#!/bin/sh' | sbatch", "4194304"),
        ("sbatch /tmp", "Is a directory"),
        ("sbatch -N 4294967297 --wrap true", "--nodes"),
        ("sbatch -w 'n[1-1000000000]' --wrap true", "node list"),
        ("sbatch --gpu-freq=low --wrap true", "--gpu-freq is a Slurm option"),
        ("sbatch --export=NONE,A --wrap true", "stands alone"),
        ("sbatch -M elsewhere --wrap true", "takes test or all"),
        ("sbatch --uid=no-such-user --wrap true", "no-such-user"),
        ("sbatch -J $(printf %5000s | tr ' ' x) --wrap true", "--job-name"),
        ("salloc --no-shell true", "--no-shell"),
        ("salloc no-such-program", "No such file"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cluster, command, words):
    assert words in cluster.fails(command)
    eventually(lambda: cluster.out("squeue", "-h") == "")


def test_the_status_of_a_failure_can_be_chosen(cluster):
    refused = cluster.run("sbatch", "-n0", check=False, env={"SLURM_EXIT_ERROR": 9})
    assert refused.returncode == 9


def test_skipped_directives_are_mentioned_only_to_people(cluster):
    cluster.write("late.sh", "#!/bin/sh\ntrue\n#SBATCH -n 2\n")
    assert cluster.run("sbatch", "-H", "late.sh").stderr == ""
    screen = cluster.out("script", "-qec", "sbatch -H late.sh", "/dev/null")
    assert "line 3: this #SBATCH has no effect" in screen


def test_naming_the_cluster_puts_it_in_the_answer(cluster):
    assert cluster.out("sbatch --parsable -H -M test --wrap true").endswith(";test")
    assert cluster.out("sbatch -H -M all --wrap true").endswith(" on cluster test")


def test_export_file_gives_variables_with_any_content(cluster):
    (cluster.work / "variables").write_bytes(b"A=two\nlines\0B=x,y\0")
    show = ["--export-file=variables", "--wrap", 'echo "$A|$B|${C-unset}"']
    assert output_of(cluster, *show, env={"C": 1}) == "two\nlines|x,y|unset"


def test_export_and_open_mode_pass_on_to_srun(cluster):
    cluster.write("kept", "old\n")
    script = "export LATE=1; srun -o kept /bin/sh -c 'echo $A ${LATE-unset}'"
    output_of(cluster, "--export=A=1", "--open-mode=append", "--wrap", script)
    assert (cluster.work / "kept").read_text() == "old\n1 unset\n"


def test_limits_are_propagated_as_asked(cluster):
    def limit_with(option):
        cluster.run(f"ulimit -Sn 123; sbatch -W -o limit {option} --wrap 'ulimit -Sn'")
        return (cluster.work / "limit").read_text().strip()

    assert limit_with("") == limit_with("--propagate=NOFILE") == "123"
    assert limit_with("--propagate=STACK") != "123"


def test_a_job_submitted_from_a_step_has_its_own_shape(cluster):
    inner = "sbatch -W -o inner --wrap 'srun printenv SLURM_NTASKS SLURM_STEP_ID'"
    cluster.run(f"salloc -N2 -n4 -c2 --mem=300 -m cyclic srun -N1 -n1 {inner}")
    assert (cluster.work / "inner").read_text() == "1\n0\n"


def test_steps_follow_a_jobs_arbitrary_layout(cluster):
    where = "srun -l printenv SLURMD_NODENAME | sort; srun -Q -n1 true"
    layout = ["-m", "arbitrary", "-w", "n2,n1,n2"]
    assert output_of(cluster, *layout, "--wrap", where) == "0: n2\n1: n1\n2: n2"


@pytest.mark.root
def test_only_root_submits_as_another_user(cluster):
    assert cluster.out("salloc", f"--uid={USER}", "id", "-un") == USER
    cluster.run("sbatch", "-W", f"--uid={USER}", "-o", "theirs", "--wrap", "id -un")
    assert (cluster.work / "theirs").read_text() == f"{USER}\n"
    assert "denied" in cluster.fails("sbatch", "--uid=root", "--wrap", "true", user=USER)


def test_an_interrupted_salloc_withdraws_its_request(cluster):
    waiting = cluster.popen("salloc", "-H", "true")
    job = waiting.stderr.readline().removeprefix("salloc: Pending job allocation ").strip()
    waiting.send_signal(signal.SIGTERM)
    assert waiting.wait(PATIENCE_S) == 1
    assert f"Job allocation {job} has been revoked" in waiting.stderr.read()
    assert cluster.state(job) == "CANCELLED"


def test_a_revoked_allocation_signals_the_command_if_asked(cluster):
    holder = cluster.popen("salloc", "-KUSR1", "sh", "-c", "echo $SLURM_JOB_ID; exec sleep 100")
    job = holder.stdout.readline().strip()
    cluster.run("scancel", job)
    assert holder.wait(PATIENCE_S) == 128 + signal.SIGUSR1
    assert f"Job allocation {job} has been revoked." in holder.stderr.read()


def test_the_shell_of_salloc_has_job_control_and_gives_the_terminal_back(cluster):
    cluster.write("outer", "#!/bin/sh\nsalloc bash --norc\nread word; echo outer read $word\n")
    keys = "echo flags $-; kill -KILL $$\nback\n"
    screen = cluster.out("script", "-qec", "./outer", "/dev/null", input=keys)
    assert "flags him" in screen
    assert "outer read back" in screen
