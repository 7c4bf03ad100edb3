"""The history: importing it, reporting on it, amending, hiding, purging and archiving it."""

import gzip
import time

import pytest
from harness import DEFAULT_CONF, OTHER_USER, USER, eventually

CONF = DEFAULT_CONF + (
    "PriorityType=priority/multifactor\nPriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n"
    "AccountingStorageTRES=gres/gpu\nAccountingStoreFlags=job_env\n"
)

HEADINGS = "JobID|User|Account|JobName|WCKey|Submit|Start|End|State|AllocTRES|MaxRSS\n"
DAY = "2020-03-02T"
HISTORY = HEADINGS + "".join(
    f"{ids}|{DAY}00:00:00|{DAY}{start}:00|{DAY}{end}:00|{rest}\n"
    for ids, start, end, rest in [
        ("901|games|physics|a|b|red", "01:00", "02:00", "COMPLETED|billing=8,cpu=4,node=1|"),
        ("901.batch||physics|batch|", "01:00", "02:00", "COMPLETED|cpu=4,node=1|2048K"),
        ("902_1|games|optics|x|*red", "01:00", "01:30", "FAILED|cpu=2,gres/gpu=1,node=1|"),
        ("902_2|games|optics|x|*red", "01:00", "01:30", "COMPLETED|cpu=2,gres/gpu=1,node=1|"),
        ("905|news|biology|'; --|", "03:00", "03:10", "CANCELLED by 9|cpu=60,node=2|"),
    ]
)
WINDOW = "start=2020-03-02 end=2020-03-03"
IN_2020 = "-a -S 2020-01-01 -E 2020-12-31"


def move_in(cluster):
    cluster.run(
        "sacctmgr -i add account physics,biology && sacctmgr -i add account optics parent=physics"
        " && sacctmgr -i add user games account=physics,optics"
        " && sacctmgr -i add user news account=biology"
    )
    assert "Imported 4 jobs and 1 steps" in cluster.out("sluice import -", input=HISTORY)
    return cluster


@pytest.fixture(scope="module", autouse=True)
def imported(module_cluster):
    move_in(module_cluster)


def report(cluster, words, **options):
    return cluster.out(f"sreport -nP {words} {WINDOW}", **options).splitlines()


def raw_usage(cluster):
    return cluster.out("sshare -anP -A physics,optics,biology -o Account,User,RawUsage").split()


def test_imported_jobs_are_listed_and_charged_once(cluster):
    (cluster.work / "again.gz").write_bytes(gzip.compress(HISTORY.encode()))
    assert "4 jobs were there already" in cluster.out("sluice import again.gz")
    assert cluster.out(f"sacct -nP {IN_2020} -j 901,902,905 -o JobID,JobName,MaxRSS").split(
        "\n"
    ) == [
        "901|a|b|",
        "901.batch|batch|2M",
        "902_1|x|",
        "902_2|x|",
        "905|'; --|",
    ]
    usage = raw_usage(cluster)
    assert {"physics||36000", "physics|games|28800", "biology|news|36000"} <= set(usage)
    assert int(cluster.submit("-H", "--wrap", "true")) > 905


@pytest.mark.parametrize(
    ("cells", "complaint"),
    [
        (f"{DAY}00:00:00|soon|{DAY}01:00:00|FAILED|cpu=1|", "Start"),
        (f"{DAY}00:00:00|{DAY}09:00:00|{DAY}01:00:00|FAILED|cpu=1|", "before its Start"),
        (f"{DAY}00:00:00|{DAY}00:00:00|2099-01-01T00:00:00|FAILED|cpu=1|", "future"),
        (f"{DAY}00:00:00", "fields"),
    ],
)
def test_a_damaged_line_is_named_and_nothing_is_imported(cluster, cells, complaint):
    text = f"{HISTORY.replace('905', '906')}907|games|physics|x||{cells}\n"
    said = cluster.fails("sluice import -", input=text)
    assert "line 7" in said
    assert complaint in said
    assert "Would import 1 jobs" in cluster.out("sluice import -n --skip-damaged -", input=text)
    assert cluster.out("sacct -n -j 906 -S 2020-01-01 -E 2020-12-31") == ""


def test_a_job_with_many_steps_spans_requests_and_strangers_are_told_of(cluster):
    times = "1500000000|1500000000|1500000060|COMPLETED|cpu=1|"
    lines = [f"800|ghost|gone|x||{times}", *(f"800.{i}||gone|s||{times}" for i in range(1200))]
    result = cluster.run("sluice import -", input=HEADINGS + "\n".join(lines))
    assert "Imported 1 jobs and 1200 steps" in result.stdout
    assert "ghost/gone" in result.stderr
    assert cluster.out("sacct -n -j 800 | wc -l") == "1201"
    months = (time.gmtime().tm_year - 2018) * 12
    dump = f"archive dump Jobs Steps PurgeJobAfter={months} Directory={cluster.work}"
    assert "Purged 1 jobs, 1200 steps" in cluster.out(f"sacctmgr -i {dump}")
    cluster.run("sacctmgr -i archive load test_archive_*")
    assert cluster.out("sacct -n -j 800 | wc -l") == "1201"


def test_all_that_sacct_prints_can_be_imported(cluster):
    cluster.run("srun -n2 true")
    said = cluster.out("sacct -aDP -S 2020-01-01 --delimiter=$'\\x1f' -o ALL | sluice import -n -")
    assert "Would import 0 jobs" in said


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (
            "cluster AccountUtilizationByUser tree format=account,login,used",
            [
                "root||960",
                " biology||600",
                "  biology|news|600",
                " physics||360",
                "  physics|games|240",
                "  optics||120",
                "   optics|games|120",
            ],
        ),
        ("cluster Account accounts=optics format=a,l,u", ["optics||120", "optics|games|120"]),
        (
            "-t hours cluster UserUtilizationByAccount users=games format=a,u",
            ["physics|4", "optics|2"],
        ),
        ("cluster WCKey format=w,l,u", ["*||600", "*|news|600", "red||360", "red|games|360"]),
        (
            "-T gres/gpu,billing cluster UserUtilizationByWckey wckeys=red format=tresn,u",
            ["gres/gpu|60", "billing|600"],
        ),
        ("user top group format=l,a,u", ["news|biology|600", "games|optics, physics|360"]),
        ("user top topcount=1 accounts=physics format=l,u", ["games|240"]),
        ("job sizes", ["test|root|360|600|0|0|0|100.00%"]),
        (
            "job sizes acctasparent grouping=4 printjobcount",
            ["test|biology|0|1|25.00%", "test|physics|2|1|75.00%"],
        ),
        ("job sizesbywckey grouping=individual users=games", ["test|red|120|240|100.00%"]),
        (
            "job sizesbyaccountandwckey flatview jobs=902 grouping=9",
            ["test|optics:red|120|0|100.00%"],
        ),
        ("cluster util format=alloc", ["960"]),
    ],
)
def test_reports(cluster, words, lines):
    assert report(cluster, words) == lines


def test_a_report_goes_on_past_its_first_page(cluster):
    lines = (f"{job}|root|1550000000|1550000001|1" for job in range(10001, 16001))
    text = "JobID|User|Start|End|NCPUS\n" + "\n".join(lines)
    cluster.run("sluice import --keep-next-id -", input=text)
    words = "-nP -t seconds user top format=used start=2019-01-01 end=2020-01-01"
    assert cluster.out(f"sreport {words}") == "6000"


def test_a_report_is_laid_out_as_slurms(cluster):
    assert cluster.out(f"sreport user top topcount=1 {WINDOW}").split("\n") == [
        "-" * 80,
        "Top 1 Users 2020-03-02T00:00:00 - 2020-03-02T23:59:59 (86400 secs)",
        "Usage reported in CPU Minutes",
        "-" * 80,
        "  Cluster     Login     Proper Name         Account     Used   Energy ",
        "--------- --------- --------------- --------------- -------- -------- ",
        "     test      news            news         biology      600        0 ",
    ]
    typed = f"time hours\nparsable2\nuser top {WINDOW} format=login,used\nexit\n"
    assert "\nnews|10\n" in cluster.out("sreport", input=typed)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("cluster nothing", "Not valid report"),
        ("user top tree", "Unknown condition"),
        ("user top format=size", "Unknown field"),
        ("-T gres/none user top", "No valid TRES"),
        ("-T cpu,mem job sizes", "one TRES"),
        ("-M other user top", "other"),
        ("user top start=2021-01-01 end=2020-01-01", "End must come after"),
        ("job sizes grouping=many", "Grouping"),
    ],
)
def test_a_wrong_report_is_refused(cluster, words, complaint):
    assert complaint in cluster.fails(f"sreport {words}")


def test_an_outage_is_an_event_and_down_time(cluster):
    cluster.run("scontrol update NodeName=n4 State=DRAIN Reason=fan")
    down = "sreport -nP -t sec cluster util start=now-1hour end=now+1hour format=down"
    eventually(lambda: int(cluster.out(down)) >= 4)
    events = "sacctmgr -nP show event format=node,state,reason"
    assert cluster.out(f"{events} states=drain") == "n4|DRAIN|fan"
    cluster.run("scontrol update NodeName=n4 State=RESUME")
    assert cluster.out(f"{events} condflags=open") == ""
    assert cluster.out(f"{events} nodes=n[3-4] reason=fan") == "n4|DRAIN|fan"


def test_a_reservation_is_divided_into_use_and_vacancy_and_both_are_charged(cluster):
    def figures(words):
        printed = cluster.out(f"sreport -nP -t seconds {words} start=now-1hour end=now+1hour")
        return [int(figure) for figure in printed.split("|")]

    create = "scontrol create reservation ReservationName=class StartTime=now Duration=60"
    cluster.run(f"{create} Nodes=n3 Users=root,news")
    cluster.run("srun --reservation=class -J pupil -n2 sleep 1.1")
    eventually(lambda: cluster.out("sacct -nPX --name pupil -o State") == "COMPLETED")
    cluster.run("scontrol delete reservation=class")
    report = "-T cpu reservation util names=class format=alloc,idle,trescount"
    used, idle, cpus = figures(report)
    assert (used, cpus) == (int(cluster.out("sacct -nPX --name pupil -o CPUTimeRAW")), 4)
    assert idle >= used > 0
    assert figures("user top users=news format=used") == [idle // 2]
    assert cluster.out("sacctmgr -nP show reservation class format=name,nodenames") == "class|n3"


def test_sacct_knows_associations_starters_and_environments(cluster):
    cluster.run("sbatch -W -J known -o /dev/null --wrap true", env={"MARK": "here"})
    fields = cluster.out("sacct -nPX --name known -o JobID,AssocID,QOSRAW,Flags").split("|")
    job, association = fields[:2]
    assert association == cluster.out("sacctmgr -nP show assoc user=root format=id")
    assert fields[2:] == ["1", "SchedMain,StartReceived"]
    assert cluster.out(f"sacct -cnP --name known -x {association} -F schedmain -o jobid") == job
    assert cluster.out("sacct -n --name known -F SchedBackfill; sacct -n --name known -x 99") == ""
    assert "\nMARK=here\n" in cluster.out(f"sacct -j {job} --env-vars")


def test_jobs_of_any_age_can_be_amended(cluster):
    live = cluster.submit("-H", "--wrap", "true")
    cluster.run(f"sacctmgr -i update job where jobid=905,{live} set AdminComment=JS1 derived=3")
    noted = cluster.out(f"sacct -nPX -j 905,{live} -o AdminComment,DerivedExitCode")
    assert noted.split() == ["JS1|3:0"] * 2
    assert "AdminComment=JS1" in cluster.out("scontrol", "show", "job", live)
    assert "true" in cluster.out(f"sacct -B -j {live}")
    cluster.run("sacctmgr modify job 905 set AdminComment=no", input="n\n")
    assert cluster.out("sacct -nPX -j 905 -o AdminComment") == "JS1"
    assert "Nothing modified" in cluster.fails("sacctmgr -i modify job 5 set comment=x")
    cluster.fails(f"sacctmgr -i modify job 905 StartTime={DAY}03:05 set comment=x")


@pytest.mark.root
def test_users_see_and_change_only_what_is_theirs(make_cluster):
    cluster = move_in(make_cluster(CONF + "PrivateData=jobs,usage,events\n"))
    as_news = {"user": OTHER_USER}
    listing = f"sacct -nPX {IN_2020} -o JobID"
    assert cluster.out(listing, **as_news) == "905"
    assert cluster.out("sacct -n -j 901", **as_news) == ""
    assert report(cluster, "user top format=l,u", **as_news) == ["news|600"]
    assert report(cluster, "job sizes jobs=901", **as_news) == []
    assert report(cluster, "cluster util format=alloc", **as_news) == ["960"]
    assert "PrivateData" in cluster.fails("sacctmgr show event", **as_news)
    cluster.run("sacctmgr -i add coordinator names=news account=physics")
    assert len(cluster.out(listing, **as_news).split()) == 4

    cluster.run("sacctmgr -i modify job 901 set comment=mine", user=USER)
    cluster.fails("sacctmgr -i modify job 905 set comment=theirs", user=USER)
    cluster.fails("sacctmgr -i modify job 901 set admincomment=x", user=USER)
    cluster.fails("sacctmgr -i archive dump PurgeJobAfter=1hours", user=USER)
    cluster.fails("sluice import -", input=HISTORY, user=USER)
    assert cluster.out("sacct -nPX -j 901,905 -o Comment") == "mine\n"


def test_purged_jobs_stay_in_reports_and_come_back_from_their_archive(make_cluster):
    cluster = move_in(make_cluster(CONF))
    listing = f"sacct -nP {IN_2020} -o JobID,State,MaxRSS"

    def accounts():
        return report(cluster, "-T cpu,gres/gpu user top"), raw_usage(cluster)

    jobs, before = cluster.out(listing), accounts()
    recent = f"{HEADINGS}910|root|root|x||{f'{int(time.time()) - 60}|' * 3}FAILED|cpu=1|"
    cluster.run("sluice import -", input=recent)
    assert "nothing has an age" in cluster.fails("sacctmgr -i archive dump")
    said = cluster.out(f"sacctmgr -i archive dump Jobs Steps PurgeJobAfter=1 Dir={cluster.work}")
    assert "Purged 4 jobs, 1 steps" in said
    assert (cluster.out(listing), accounts()) == ("", before)
    assert cluster.out("sacct -nP -j 910 -o JobID") == "910"

    (archive,) = cluster.work.glob("test_archive_*")
    (cluster.work / "cut").write_bytes(archive.read_bytes()[:-1])
    assert "damaged" in cluster.fails("sacctmgr -i archive load cut")
    assert "Loaded 4 jobs, 1 steps" in cluster.out(f"sacctmgr -i archive load file={archive}")
    assert "Loaded 0 jobs" in cluster.out(f"sacctmgr -i archive load file={archive}")
    assert (cluster.out(listing), accounts()) == (jobs, before)

    with (cluster.dir / "slurm.conf").open("a") as conf:
        conf.write("PurgeJobAfter=30days\nArchiveJobs=yes\n")
    cluster.run("scontrol reconfigure")
    eventually(lambda: not cluster.out(listing), "the settings purge")
    assert accounts() == before
    assert list((cluster.dir / "state/archive").iterdir())
