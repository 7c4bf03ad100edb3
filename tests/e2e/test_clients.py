"""The command lines of programs that are built on Slurm, and what each of them reads in the answer.

The conformance area `clients` runs some of those programs themselves.
"""

import json
import os
import pwd
import re
import shlex
from types import SimpleNamespace

import pytest
from harness import BUILD, eventually

CONF = """\
ClusterName=test
SelectTypeParameters=CR_Core_Memory
PriorityType=priority/multifactor
DefMemPerCPU=100
KillWait=2
GresTypes=gpu
AccountingStorageTRES=gres/gpu
Licenses=solver:4
NodeName=n[1-3] CPUs=4 RealMemory=8000 Features=a,b Gres=gpu:tesla:2
NodeName=base CPUs=4 RealMemory=8000
PartitionName=main Nodes=n[1-3] Default=YES MaxTime=2-0
PartitionName=side Nodes=base
"""

ME = pwd.getpwuid(os.geteuid()).pw_name
US, RS = "\x1f", "\x1e"
UNKNOWN = "999999"
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
PLAIN, PARSABLE = r"Submitted batch job (\d+)", r"(\d+)"


@pytest.fixture(scope="module")
def site(module_cluster):
    """A cluster with a job that has failed, one that runs, a held one, and a held array."""
    cluster = module_cluster
    cluster.run(f"sacctmgr -i add account lab && sacctmgr -i add user {ME} account=lab")
    cluster.run(
        f"scontrol create reservation Reservation=later Nodes=n3 Users={ME} Start=now+9days "
        "Duration=60"
    )
    ended = cluster.submit("-J", "uuid", "-t5", "--comment=rule", "--wrap", "srun true; exit 3")
    running = cluster.submit("-J", "run", "-p", "side", "-t", "60", "--wrap", "sleep 3000")
    held = cluster.submit("-H", "-J", "held", "--wrap", "true")
    array = cluster.submit("-H", "-J", "array", "--array=3-9,11%4", "--wrap", "true")
    cluster.wait_state(ended, "FAILED")
    cluster.wait_state(running, "RUNNING")
    names = {"ended": ended, "running": running, "held": held, "array": array}
    names |= {"me": ME, "unknown": UNKNOWN, "stamp": STAMP, "US": US, "RS": RS}

    def fill(text):
        return re.sub(r"<(\w+)>", lambda found: names[found[1]], text)

    def out(command, **options):
        return cluster.out(fill(command), **options)

    return SimpleNamespace(cluster=cluster, fill=fill, out=out, **names)


def rows(text):
    """A client's name, a command, and after it the indented pattern of all that it prints."""
    for block in re.split(r"\n(?=\S)", text.strip()):
        (client, command), *lines = (block.split("\n")[0].split(": ", 1), *block.split("\n")[1:])
        yield pytest.param(command, "\n".join(line[4:] for line in lines), id=client)


QUESTIONS = r"""
submitit: sacct -o JobID,State,NodeList --parsable2 -j <running> -j <array>
    JobID\|State\|NodeList
    <running>\|RUNNING\|base
    <running>.batch\|RUNNING\|base
    <array>_\[3-9,11%4]\|PENDING\|None assigned
parsl: sacct -X >/dev/null
parsl: sacct -X --noheader --format=jobid,state%20 --job '<ended>,<held>'
    <ended> +FAILED *
    <held> +PENDING *
parsl: squeue --noheader --format='%i %t' --job '<running>,<unknown>'
    <running> R
parsl: scontrol show hostname 'n[1-2]'
    n1
    n2
snakemake: sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State --starttime 2020-01-01T10:00 --endtime now --name uuid
    <ended>\|FAILED
snakemake: squeue '--format=%i|%T' --states=all --noheader --name uuid
    <ended>\|FAILED
snakemake: sacct -j <ended>.0 --format=Reason --noheader
    [ \w\n]*
snakemake: sacct -j <running> -n -X -o nodelist%-256
    base {252,253}
snakemake: scontrol show config | grep -E '^(MinJobAge|MaxArraySize) '
    MaxArraySize += \d+
    MinJobAge += 300 sec
snakemake: sinfo -o %P
    PARTITION
    main\*
    side
snakemake: scontrol show partition | grep -oE '\b(PartitionName|MaxTime|MaxNodes|TotalCPUs|TotalNodes|DefMemPer\w+|TRES)=\S+' | xargs
    PartitionName=main MaxNodes=UNLIMITED MaxTime=2-00:00:00 TotalCPUs=12 TotalNodes=3 DefMemPer\S+ TRES=\S*gres/gpu=6 PartitionName=side .*
snakemake: ! sacct -nu <me> -o Account%256 '|' tail -1
snakemake: sacctmgr -n -s list user <me> format=account%256 | grep lab
     +lab ?
snakemake: sshare -U --format Account%256 --noheader
    ( *(root|lab) *\n?)+
snakemake: sacct --name=uuid --parsable2 --noheader --format=JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem
    <ended>\|uuid\|rule\|[\d:]+\|[\d:.]+\|1\|1\|\|100M
    <ended>.batch\|batch\|\|[\d:]+\|[\d:.]+\|1\|1\|(0|[\d.]+[KMG])\|
    <ended>.0\|true\|\|[\d:]+\|[\d:.]+\|1\|1\|(0|[\d.]+[KMG])\|
snakemake7: sacct -P -n --format=JobIdRaw,State -j <held>
    <held>\|PENDING
snakemake7: scontrol show jobid -dd <running> | grep -o 'JobState=\w*'
    JobState=RUNNING
snakemake7: sacct -nu <me> -o Account%20 | sed -n 1p
     +(root|lab) ?
nextflow: squeue --noheader -o '%i %t' -t all -p side -u <me>
    <running> R
nextflow: squeue --noheader -o '%i %t' -t all --only-job-state | grep -E '^(<ended>|<held>) ' | sort -n
    <ended> F
    <held> PD
ondemand: sinfo '-aho %F/%C' -M test
     1/3/0/4/1/15/0/16
ondemand: sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong | sed -n 2p
    n1 {98}gpu:tesla:2 {501}gpu:tesla:0\S* +idle *
ondemand: sinfo -ho '<RS>%c<US>%n<US>%f' | sort | sed -n 1,2p
    <RS>4<US>base<US>\(null\)
    <RS>4<US>n1<US>a,b
ondemand: scontrol show part -o -M test
    PartitionName=main (?=.*AllowAccounts=ALL AllowQos=ALL)(?=.* TRES=)(\w+=\S+ ?)+
    PartitionName=side (\w+=\S+ ?)+
ondemand: sacctmgr -nP show users withassoc format=account,qos where user=<me> cluster=test | grep lab
    lab\|normal
ondemand: sacct -P --delimiter '<US>' -n --units G --allocations -o User,Group,JobId,JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,TotalCPU,MaxRSS,Partition,Submit,Start,End,ReqTRES --state F -j <ended> -S 2020-01-01 -E now -M test | tr '<US>' ' '
    <me> \S+ <ended> uuid [\d:]+ 0.10G 1 1 00:05:00 FAILED \S+  main <stamp> <stamp> <stamp> billing=1,cpu=1,mem=0.10G,node=1
ondemand: scontrol hold <ended> 2>&1 || true; scontrol release <unknown> 2>&1 || true; scancel <ended> <unknown> -M test
    (?s:.*)Invalid job id specified.*
batchspawner: squeue -h -j <running> -o '%T %B'
    RUNNING base
batchspawner: ! squeue -h -j <unknown> -o '%T %B' 2>&1
    slurm_load_jobs error: Invalid job id specified.*
batchspawner: ! SLUICE_DOOR=/nowhere SLUICE_TIMEOUT=1 squeue -h -j <running> -o '%T %B' 2>&1
    slurm_load_jobs error: Unable to contact slurm controller.*
batchtools: squeue --user=$USER --states=PD,CF,RF,RH,RQ,SE --noheader --format=%i -r | sort -V | xargs
    <held>( <array>_\d+){8}
batchtools: squeue --user=$USER --states=R,S,CG,RS,SI,SO,ST --noheader --format=%i -r
    <running>
aiida: SLURM_TIME_FORMAT=standard squeue --noheader -o '%i^^^%t^^^%r^^^%B^^^%u^^^%D^^^%C^^^%R^^^%P^^^%l^^^%M^^^%S^^^%j^^^%V' --jobs=<held>,<held> | sed 's/\^^^/ /g'
    <held> PD JobHeldUser n/a <me> 1 1 \(JobHeldUser\) main 2-00:00:00 0:00 N/A held <stamp>
aiida: squeue --noheader -o %i -u<me> --jobs=<unknown>,<unknown>
psij: squeue -O JobArrayID,StateCompact,Reason -t all --me
    JOBID +ST +REASON *(\n\S+ +[A-Z]+ +\S+ *){4}
psij: squeue --me -o %i -h -r -t all | wc -l; scancel -Q <unknown>
    11
reframe: SLURM_TIME_FORMAT=%s sacct -S 2020-01-01 -P -j <ended>,<held> -o jobid,state,exitcode,end,nodelist | grep -vF .
    JobID\|State\|ExitCode\|End\|NodeList
    <ended>\|FAILED\|3:0\|\d{10}\|n1
    <held>\|PENDING\|0:0\|Unknown\|None assigned
reframe: squeue -h -j <running> -o '%i|%T|%N|%r'; squeue -h -j <held> -o '%A|%r'
    <running>\|RUNNING\|base\|None
    <held>\|JobHeldUser
reframe: scontrol -a show -o nodes n1
    NodeName=n1 .*ActiveFeatures=a,b .* State=IDLE .* Partitions=main .*
reframe: scontrol -a show -o partitions
    PartitionName=main .* Default=YES .*
    PartitionName=side .* Default=NO .*
reframe: scontrol -a show -o reservations later
    ReservationName=later .* Nodes=n3 .* Flags=\S* .*
reframe: srun -N2 --test-only true 2>&1
    srun: Job \d+ to start at <stamp> .* in partition main
toil: sinfo -a -o '%P %G %l %p %c %m'
    PARTITION GRES TIMELIMIT PRIO_TIER CPUS MEMORY
    main\* gpu:tesla:2 2-00:00:00 1 4 8000
    side \(null\) infinite 1 4 8000
toil: scontrol show job
    (JobId=\d+ .*\n(   .*\n)+\n?){4}
toil: scontrol show job <ended> | grep -oE '\b(JobState|ExitCode)=\S+' | xargs
    JobState=FAILED ExitCode=3:0
toil: sacct -n -j <ended> --format JobIDRaw,State,ExitCode -P -S 1970-01-01 | sed -n 1p
    <ended>\|FAILED\|3:0
toil: sacct -n -j <ended>,<held> --format JobIDRaw,State,ExitCode -P -S 2020-01-01T00:00:00 -E 2090-01-01T00:00:00 | wc -l
    4
toil: squeue -h --format '%i %t %M' | grep R
    <running> R \d+:\d\d
cromwell: squeue -j <running> | wc -l
    2
openmpi: squeue -h -j <running> -o %L
    (1:00:00|\d\d:\d\d)
clustershell: sinfo -h -o %N -p main -t idle; sinfo -h -o %R; sinfo -h -o %T | sort -u
    n\[1-3]
    main
    side
    idle
    mixed
clustershell: sinfo -h -N -o %R -n n2; sinfo -h -N -o %T -n n2
    main
    idle
clustershell: scontrol -o show reservation
    ReservationName=later .* Nodes=n3 .*
clustershell: squeue -h -j <running> -o %N; squeue -h -u <me> -o %N -t R; squeue -h -A root,lab -o %N -t R; squeue -h -q normal -o %N -t R
    base(\nbase){3}
clustershell: squeue -h -o %i -t R; squeue -h -w base -o '%i %u %a %q'
    <running>
    <running> <me> (root|lab) normal
vpenso: squeue -a -r -h '-o %A,%T,%r' --states=all | grep RUN; squeue -a -r -h '-o %A|%a|%T|%C' | grep RUN; squeue -a -r -h '-o %A|%u|%T|%C' | grep RUN
     <running>,RUNNING,None
     <running>\|(root|lab)\|RUNNING\|1
     <running>\|<me>\|RUNNING\|1
vpenso: squeue -a -r -h -o%P --states=PENDING | uniq -c
     +9 main
vpenso: sinfo -h '-o %C'; sinfo -h '-o %D,%T' | sort; sinfo -h -o%R,%C
     1/15/0/16
     1,mixed
     3,idle
    main,0/12/0/12
    side,1/3/0/4
vpenso: sinfo -h -N -O NodeList,AllocMem,Memory,CPUsState,StateLong | sed -n 1p
    base +100 +8000 +1/3/0/4 +mixed *
vpenso: sshare -n -P -o account,fairshare
    root\|[\d.]*(\n +\w+\|[\d.]*)+
vpenso: sdiag | grep -E '^(Server thread|Agent queue|DBD Agent)'
    Server thread count: +\d+
    Agent queue size: +\d+
    DBD Agent queue size: +\d+
vpenso: sdiag | grep -E '^\s+(Last cycle:|Cycles per|Total backfilled)'
    \s+Last cycle: +\d+
    (\s+Cycles per minute: +\d+\n)?\s+Total backfilled jobs \(since last slurm start\): \d+
    \s+Total backfilled jobs \(since last stats cycle start\): \d+
    \s+Total backfilled heterogeneous job components: \d+
    \s+Last cycle: +\d+
rivosinc: sacctmgr show assoc format=User,Account,GrpCPU,GrpMem,GrpJobs,GrpSubmit --noheader --parsable2 | grep lab
    \|lab\|\|\|\|
    <me>\|lab\|\|\|\|
sckyzo: squeue -a -r -h -O 'JobID:|,Account:|,UserName:|,Partition:|,State:|,NumNodes:|,NumCPUs:|,tres-alloc:' | grep RUN
    <running>\|(root|lab)\|<me>\|side\|RUNNING\|1\|1\|cpu=1,mem=100M,node=1,billing=1
sckyzo: squeue -h -o '%P|%T|%C|%r|%u' | grep RUN
    side\|RUNNING\|1\|None\|<me>
sckyzo: sinfo -h -N -O 'NodeList: ,AllocMem: ,Memory: ,CPUsState: ,StateLong: ,Partition: ,Gres: ,GresUsed:' | sed -n 2p
    n1 0 8000 0/4/0/4 idle main\* gpu:tesla:2 gpu:tesla:0\S*
sckyzo: sinfo -h -N -o '%N|%E|%H|%T' | sed -n 2p; sinfo -h -o '%R|%D|%T|%b' | sed -n 1p
    n1\|none\|Unknown\|idle
    main\|3\|idle\|a,b
sckyzo: scontrol show nodes -o | wc -l; scontrol show licenses -o; scontrol show reservation | sed -n 1p
    4
    LicenseName=solver Total=4 Used=0 Free=4 .*
    ReservationName=later StartTime=<stamp> EndTime=<stamp> Duration=01:00:00
sckyzo: sshare -a -P -n -o Account,User,RawShares,NormShares,RawUsage,NormUsage,FairShare | grep 'lab|<me>'
     +lab\|<me>\|1\|[\d.]+\|\d+\|[\d.]*\|[\d.]+
jobstats: SLURM_TIME_FORMAT=%s sacct -P -X -o jobidraw,start,end,cluster,alloctres,admincomment,user,account,state,nnodes,ncpus,reqmem,qos,partition,timelimitraw,jobname -j <ended> -M test | tr '|' ' '
    JobIDRaw Start End Cluster AllocTRES AdminComment User Account State NNodes NCPUS ReqMem QOS Partition TimelimitRaw JobName
    <ended> \d{10} \d{10} test billing=1,cpu=1,mem=100M,node=1 \S* <me> (root|lab) FAILED 1 1 100M normal main 5 uuid
jobstats: sacct -j <ended> -B | grep srun
    srun true; exit 3
jobstats: sacctmgr -i update job where jobid=<ended> set AdminComment=JS1:abc= >/dev/null && sacct -nPX -j <ended> -o AdminComment
    JS1:abc=
reportseff: sacct --parsable -n '--delimiter=^|^' --format=JobID,JobIDRaw,State,AdminComment,TotalCPU,AllocCPUS,Elapsed,ReqMem,NNodes,MaxRSS,NTasks,Timelimit --jobs=<running> --user=<me> --allusers --starttime=2020-01-01 --endtime=now+1hour --partition=side --cluster=test | sed -n '1s/\^|^/ /gp'
    <running> <running> RUNNING  00:00:00 1 [\d:]+ 100M 1   01:00:00[ ]
reportseff: scontrol --cluster test show partition | grep -c MaxTime=
    2
seff: seff <ended> | grep -E '^(State|CPU Efficiency)'
    State: FAILED \(exit code 3\)
    CPU Efficiency: .*
"""


@pytest.mark.parametrize("command, pattern", rows(QUESTIONS))
def test_a_question(site, command, pattern):
    printed = site.out(command)
    assert re.fullmatch(site.fill(pattern), printed), printed


def test_every_command_tells_the_version_without_a_cluster(site):
    for command in (BUILD / "libexec/sluice/slurm").iterdir():
        for option in ("--version", "-V"):
            printed = site.cluster.out(command, option, env={"SLURM_CONF": "/nowhere"})
            assert re.fullmatch(r"slurm 24\.11\.0 \(Sluice \d+\.\d+\.\d+\)", printed)


@pytest.mark.parametrize(
    "command, title",
    [
        ("squeue", "CLUSTER: test"),
        ("squeue -h -j <running> -o %T", "RUNNING"),
        ("sinfo", "CLUSTER: test"),
        ("sprio -h >/dev/null", ""),
        ("sshare", "CLUSTER: test"),
        ("sacct -nPX -j <ended> -o Cluster", "test"),
        ("sreport -nP cluster utilization >/dev/null", ""),
        ("sdiag >/dev/null", ""),
        ("scontrol show hostname n1", "n1"),
        ("scancel <ended>", ""),
        ("srun printenv SLURM_CLUSTER_NAME", "test"),
        ("salloc printenv SLURM_CLUSTER_NAME", "test"),
        ("sbatch --test-only --wrap true", ""),
    ],
)
def test_a_command_takes_this_cluster_and_no_other(site, command, title):
    name, _, rest = site.fill(command).partition(" ")
    for line in ("{} -M test {}", "{} --clusters=all {}", "SLURM_CLUSTERS=test {} {}"):
        assert site.out(line.format(name, rest)).split("\n")[0] == title
    assert "'far'" in site.cluster.fails(f"{name} -M far {rest}")
    assert "'far'" in site.cluster.run(f"{name} -M test,far {rest}").stderr


ONDEMAND_LETTERS = "aABcCdDeEfFgGhHiIjJkKlLmMnNoOqPQrStTuUvVwWxXyYzZb"
ONDEMAND_FIELDS = """Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency
Feature ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment
ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command Contiguous QOS Partition
PriorityLong Reason StartTime StateCompact State UserName UserID Reservation SubmitTime WCKey
Licenses ExcNodes CoreSpec Nice SchedNodes SCT WorkDir tres-alloc tres-per-node"""


def test_ondemand_lists_jobs_by_letters_and_by_names(site):
    squeue = ("squeue", "--all", "--states=all", "--noconvert", "-u", ME, "-j", site.running)
    letters = RS + US.join(f"%{letter}" for letter in ONDEMAND_LETTERS)
    _, _, row = site.cluster.out(*squeue, "-o", letters).split(RS)
    job = dict(zip(ONDEMAND_LETTERS, row.split(US), strict=True))
    assert (job["A"], job["t"], job["N"], job["Y"]) == (site.running, "R", "base", "(null)")

    names = ONDEMAND_FIELDS.split()
    fields = "".join(f"{name}:{US}," for name in names)
    title, header, row = site.cluster.out(*squeue, "-O", fields, "-M", "test").split("\n")
    assert title == "CLUSTER: test" and header.endswith(US)
    job = dict(zip(names, row.split(US)[:-1], strict=True))
    assert (job["JobID"], job["State"], job["MinMemory"]) == (site.running, "RUNNING", "100M")


def test_aiida_asks_for_every_field(site):
    fields = ",".join(site.out("sacct --helpformat").split())
    header, row, *_ = site.out(f"sacct --format={fields}, --parsable --jobs=<ended>").split("\n")
    assert dict(zip(header.split("|"), row.split("|"), strict=True))["State"] == "FAILED"


def test_an_exporter_builds_json_from_formats(site):
    jobs = '{"a": "%a", "id": %A, "end": "%e", "u": "%u", "state": "%T", "p": "%P", "cpu": %C, '
    jobs += '"mem": "%m", "array_id": "%K", "r": "%R"}'
    printed = site.cluster.out("squeue", "--states=all", "-h", "-r", "-o", jobs)
    held = next(job for job in map(json.loads, printed.split("\n")) if job["id"] == int(site.held))
    assert (held["cpu"], held["end"], held["array_id"]) == (1, "N/A", "N/A")
    nodes = '{"s": "%T", "mem": %m, "n": "%n", "l": "%O", "p": "%R", "f": "%e", "c": "%C", "w": %w}'
    printed = site.cluster.out("sinfo", "-h", "-o", nodes)
    assert [node["mem"] for node in map(json.loads, printed.split("\n"))] == [8000] * 4


def test_what_is_read_of_json(site):
    (job,) = json.loads(site.out("scontrol show job <running> --json"))["jobs"]
    assert (job["job_state"], job["partition"], job["qos"]) == (["RUNNING"], "side", "normal")
    assert job["current_working_directory"] == str(site.cluster.work) and job["account"]
    assert job["time_limit"] == {"set": True, "infinite": False, "number": 60}
    for key in ("memory_per_cpu", "memory_per_node", "threads_per_core", "start_time", "end_time"):
        assert set(job[key]) == {"set", "infinite", "number"}
    (node,) = job["job_resources"]["nodes"]["allocation"]
    states = [core["status"] for socket in node["sockets"] for core in socket["cores"]]
    assert (node["name"], node["cpus"]["count"], states.count(["ALLOCATED"])) == ("base", 1, 1)

    (license_,) = json.loads(site.out("scontrol show lic --json"))["licenses"]
    assert (license_["LicenseName"], license_["Total"], license_["Free"]) == ("solver", 4, 4)
    assert {"Used", "Remote", "Reserved", "LastConsumed", "LastDeficit"} <= set(license_)
    statistics = json.loads(site.out("sdiag --json"))["statistics"]
    counts = "server_thread_count dbd_agent_queue_size bf_backfilled_jobs bf_cycle_sum "
    counts += "bf_cycle_counter bf_last_depth bf_last_depth_try"
    assert all(isinstance(statistics[key], int) for key in counts.split())
    costs = {"count", "total_time", "average_time"}
    assert costs | {"user", "user_id"} <= set(statistics["rpcs_by_user"][0])
    assert costs | {"message_type", "type_id"} <= set(statistics["rpcs_by_message_type"][0])


# From here on tests submit jobs, so that the queue is no longer the one described above.

SUBMISSIONS = r"""
submitit: --job-name=s --nodes=1 --time=5 --wckey=submitit --signal=USR2@90 --open-mode=append --output=%j_0_log.out --error=%j_0_log.err --mem=4GB --gpus-per-node=1 --cpus-per-gpu=2
    TimeLimit=00:05:00 MinMemoryNode=4G
submitit: --array=0-3%2 --output=%A_%a.out --gpus-per-task=1 --ntasks-per-node=1 --mem-per-gpu=512MB
    ArrayTaskThrottle=2
dask: -J dask-worker -n 1 -N 1 --cpus-per-task=2 --mem=2G -t 00:30:00 -p main -A lab -e w-%J.err -o w-%J.out
    CPUs/Task=2 Account=lab
parsl: --job-name=p --output=o --error=e --nodes=2 --time=10 --ntasks-per-node=1 --exclusive --mem=4g --cpus-per-task=1 --partition=main --account=lab --qos=normal --constraint=a --gres=gpu:1
    OverSubscribe=NO Features=a
snakemake: --job-name uuid2 --output %j.log --export=ALL --comment rule -A lab -p main -t 10 -C a --qos=normal --mem-per-cpu 50 --nodes=1 --requeue --reservation=later --exclude=n1 --gpus=tesla:1 --ntasks-per-gpu=1 --ntasks=1 --cpus-per-task=2 -D /tmp
    Reservation=later ExcNodeList=n1 WorkDir=/tmp
nextflow: -J nf-a -o /dev/null --no-requeue --signal B:USR2@30 -c 2 -t 01:00:00 --mem 100M -p main -A lab --array 0-1
    Requeue=0
ondemand: --requeue -D /tmp --mail-user a@example.org --mail-type BEGIN,END -J sys/dashboard -i /dev/null -o o -e e -p main --priority 5 --begin 2090-01-01T00:00:00 -A lab -t 01:00:00 --qos normal --gpus-per-node 1 -n 2 -d afterok:<running>:<held>,afterany:<ended> --export ALL,A,B
    MailType=BEGIN,END JobName=sys/dashboard
batchspawner: --output=%j.log --job-name=spawner --chdir=/tmp --export=PATH,HOME --get-user-env=L --partition=main --time=1:00:00 --mem=1G --gres=gpu:1 --cpus-per-task=2
    MinMemoryNode=1G
batchtools: --job-name=b --output=o --error=o --time=60 --ntasks=1 --cpus-per-task=1 --mem-per-cpu=1024 --partition='main' --array=1-3
    Partition=main MinMemoryCPU=1G
aiida: --no-requeue --job-name="aiida-7" --output=o --error=e --nodes=1 --get-user-env --mail-user=a@example.org --mail-type=BEGIN --mail-type=FAIL --nice=7 --ntasks-per-node=2 --cpus-per-task=1 --time=1-00:00:00 --mem=500
    JobName=aiida-7 Nice=7 MailType=BEGIN,FAIL
psij: --job-name="j" --chdir="/tmp" -e /dev/null -o /dev/null --export=NONE --exclusive --nodes=1 --ntasks=2 --ntasks-per-node=2 --gpus-per-task=1 --mem=1024K --time=0:10:0
    TimeLimit=00:10:00 MinMemoryNode=1M
reframe: --job-name="rfm" --ntasks=2 --output=o --error=e --ntasks-per-node=2 --ntasks-per-socket=2 --time=0:10:0 --nodelist=n2 --hint=nomultithread --constraint=(a)&(b)
    ReqNodeList=n2 Features=(a)&(b)
toil: -J toil_job_1 --signal=B:INT@30 --export=ALL,K=V --gres=gpu:1 --mem=2048 --cpus-per-task=1 --time=0:600 -o %j.out -e %j.err
    TimeLimit=00:10:00
cromwell: -J c -D /tmp -o o -e e -t 600 -p main -n 2 --mem-per-cpu=1000
    TimeLimit=10:00:00 NumTasks=2
"""


@pytest.mark.parametrize("options, fields", rows(SUBMISSIONS))
def test_a_submission(site, options, fields):
    cluster, options = site.cluster, site.fill(options)
    lines = "".join(f"#SBATCH {option}\n" for option in re.split(r" (?=-)", options))
    script = cluster.write("job.sh", f"#!/bin/bash\n{lines}true\n")
    words = shlex.split(options)
    for said, result in (
        (PLAIN, cluster.run("sbatch", "-H", script)),
        (PARSABLE, cluster.run("sbatch", "-H", "--parsable", *words, "--wrap=exec true")),
        (PLAIN, cluster.run("sbatch", "-H", "/dev/stdin", input=script.read_text())),
        (
            PARSABLE + ";test",
            cluster.run("sbatch -H --parsable -M test", input=script.read_text()),
        ),
    ):
        job = re.fullmatch(said + "\n", result.stdout)[1]
        assert set(fields.split()) <= set(cluster.out("scontrol", "show", "job", job).split())
        assert cluster.out("sacct", "-nPX", "-j", job, "-o", "State") == "PENDING"
        assert cluster.out("scancel", job, "--clusters=all") == ""


# Each runs in a job of two nodes, with two tasks of two CPUs on each.
LAUNCHES = r"""
submitit: srun --unbuffered --output %j_%t.out --error %j_%t.err sh -c 'echo $SLURM_NTASKS $SLURM_JOB_NUM_NODES $SLURM_NODEID $SLURM_JOB_NODELIST $SLURM_PROCID $SLURM_LOCALID'; cat ${SLURM_JOB_ID}_3.out
    4 2 1 n\[1-2] 3 1
parsl: srun --ntasks 2 -l bash -c 'echo $SLURM_CPUS_ON_NODE $SLURM_JOB_NAME' | sort; echo $SLURM_CPUS_ON_NODE
    0: \d wrap
    1: \d wrap
    4
parsl: for i in 1 2; do srun --exclusive --nodes 1 -n1 -l true & done; wait; srun --ntasks 2 --ntasks-per-node 1 --nodelist n1,n2 --nodes 2 printenv SLURMD_NODENAME | sort | xargs; scontrol show hostname $SLURM_NODELIST | xargs
    n1 n2
    n1 n2
snakemake: echo 'echo $SLURM_CPUS_PER_TASK' | srun -n1 --cpu-bind=q --cpus-per-task=2 sh -s 2>/dev/null
    2
psij: scontrol show hostnames | xargs
    n1 n2
reframe: srun --cpus-per-task=2 --export=K=V /usr/bin/printenv K | xargs
    V V V V
lightning: srun sh -c 'echo $SLURM_NNODES $SLURM_NTASKS_PER_NODE $SLURM_CPUS_PER_TASK' | uniq
    2 2 2
jax: srun --nodes=1 --ntasks=1 -w n2 printenv SLURM_STEP_NODELIST; srun sh -c 'echo $SLURM_PROCID $SLURMD_NODENAME $SLURM_STEP_NODELIST' | grep ^0
    n2
    0 n1 n\[1-2]
openmpi4: echo $SLURM_JOBID $SLURM_TASKS_PER_NODE $SLURM_JOB_CPUS_PER_NODE $OMPI_MCA_plm_slurm_args; SLURM_CPU_BIND=none srun --ntasks-per-node=1 --kill-on-bad-exit --mpi=none $OMPI_MCA_plm_slurm_args --nodes=1 --nodelist=n2 --ntasks=1 sh -c 'echo $SLURM_NODEID $SLURMD_NODENAME $SLURM_CPUS_ON_NODE'
    \d+ 2\(x2\) 4\(x2\) --external-launcher
    0 n2 4
openmpi5: srun --external-launcher --ntasks-per-node=1 --kill-on-bad-exit --mpi=none --cpu-bind=none $PRTE_MCA_plm_slurm_args --jobid=$SLURM_JOB_ID --no-kill --kill-on-bad-exit=0 --ntasks=2 printenv SLURM_NODEID | sort | xargs
    0 1
mpich: SLURM_EXTERNAL_LAUNCHER=1 srun --nodelist n1,n2 -N 2 -n 2 --input none $HYDRA_LAUNCHER_EXTRA_ARGS printenv SLURM_NODEID | sort | xargs; echo $HYDRA_BOOTSTRAP
    0 1
    slurm
"""


@pytest.mark.parametrize("command, pattern", rows(LAUNCHES))
def test_a_launch(site, command, pattern):
    shape = ("-N2", "-w", "n[1-2]", "--ntasks-per-node=2", "-c2", "-t9")
    job = site.cluster.submit(*shape, "-o", "out", "-e", "err", "--wrap", command)
    site.cluster.wait_done(job)
    printed = (site.cluster.work / "out").read_text()
    assert re.fullmatch(pattern + "\n", printed), printed + (site.cluster.work / "err").read_text()


def test_a_job_saves_its_state_on_a_signal_and_requeues_itself(site):
    cluster = site.cluster
    task = "trap 'scontrol requeue ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID' USR2; "
    task += "trap '' TERM CONT; touch ready; while sleep 0.05 || true; do :; done"
    job = cluster.submit("--array=5", "-t9", "--wrap", f"srun bash -c {shlex.quote(task)}")
    eventually((cluster.work / "ready").exists)
    cluster.run("scancel", f"{job}_5", "--signal", "SIGTERM")
    cluster.run("scancel", f"{job}_5", "--signal", "USR2")
    eventually(lambda: "Restarts=1" in cluster.out("scontrol", "show", "job", job))
    cluster.run("scancel", job)


def test_a_held_job_shows_what_it_asked_for(site):
    asked = ("-J", "alone", "-d", "singleton", "--begin=2090-01-01", "-G1", "--mem-per-gpu=1G")
    job = site.cluster.submit("-H", *asked, "--wrap", "true")
    shown = site.cluster.out("scontrol", "show", "job", job).split()
    assert {"Dependency=singleton(unfulfilled)", "EligibleTime=2090-01-01T00:00:00"} <= set(shown)
    assert "MinMemoryNode=0" not in shown


def test_prrte_takes_an_allocation_without_a_shell(site):
    said = site.cluster.run("salloc --no-shell -t9").stderr
    site.cluster.run("scancel", re.search(r"Granted job allocation (\d+)", said)[1])
