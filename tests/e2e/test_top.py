"""sluice top, in tmux."""

import contextlib
import re

import pytest
from harness import SLUICE, eventually

SLEEP = "--wrap=exec sleep 600"


class Terminal:
    """A tmux server of its own, whose one pane runs `sluice top` and then tells its status."""

    def __init__(self, cluster, arguments="", locale="C.UTF-8"):
        self.cluster = cluster
        command = f"LC_ALL={locale} {SLUICE} top {arguments}; echo ended with $?; exec sleep 600"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x110", "-y30", command)

    def tmux(self, *words):
        return self.cluster.out("tmux", "-u", "-S", self.cluster.root / "tmux", *words)

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern, absent=None):
        screen = ""

        def shows():
            nonlocal screen
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen, re.M) and not (absent and absent in screen)

        with contextlib.suppress(AssertionError):
            eventually(shows)
        assert re.search(pattern, screen, re.M) and not (absent and absent in screen), screen
        return screen

    def close(self):
        self.keys("q")
        self.wait_for("ended with 0")
        self.tmux("kill-server")
        eventually(
            lambda: (
                not any(
                    "tmux" in line.split()[0] for line in self.cluster.processes().values() if line
                )
            )
        )


@pytest.fixture
def top(cluster):
    with contextlib.closing(Terminal(cluster)) as terminal:
        terminal.wait_for("^test  0 running  0 pending")
        yield terminal


def test_it_follows_jobs_and_nodes_and_the_size_of_the_window(cluster, top):
    job = cluster.submit("-J", "solver", "-wn1", "-c4", SLEEP)
    cluster.run("scontrol update node=n3 state=drain reason=fan")
    top.wait_for(rf"^{job} +solver +\S+ +main +R +\d:\d\d +4 +n1$")
    assert " 25% 4/16" in top.wait_for("^ +■·D·$")
    top.tmux("resize-window", "-x45", "-y8")
    top.wait_for(rf"^{job} +solver +R +\d:\d\d\n+q quit", absent="PARTITION")
    for size in (("-x2", "-y2"), ("-x150", "-y50")):
        top.tmux("resize-window", *size)
    top.wait_for(r"^test.{138}\d\d:\d\d:\d\d$")
    cluster.run(f"scancel {job} && scontrol update node=n3 state=resume")
    top.wait_for("No jobs.")
    top.keys("e")
    top.wait_for(rf"^{job} +solver .* CA ")
    top.keys("q")
    top.wait_for("ended with 0", absent="PARTITION")


def test_keys_search_sort_scroll_and_ask_why(cluster, top):
    script = "for i in $(seq -w 30); do sbatch --parsable -H -J job$i --wrap true; done"
    jobs = cluster.out(script).split()
    top.wait_for("job01[^$]*1/30", absent="job30")
    top.keys("End")
    top.wait_for("job30[^$]*30/30", absent="job01")
    top.keys("/", "job2x", "BSpace", "Enter", "r")
    top.wait_for("job29.*\n.*job28[^$]*1/10", absent="job30")
    top.keys("Down", "Enter")
    top.wait_for(f"^Job {jobs[27]}\n.*held")
    top.keys("Escape")
    top.wait_for("2/10")


@pytest.mark.parametrize(("locale", "shown"), [("C.UTF-8", "日本"), ("C", "??")])
def test_a_name_cannot_steer_the_terminal_or_shift_the_columns(cluster, locale, shown):
    cluster.submit("--hold", "-J", "\x1b]2;taken\a\n日本", SLEEP)
    cluster.submit("--hold", "-J", "日本" * 50, SLEEP)
    with contextlib.closing(Terminal(cluster, "state:pending", locale)) as top:
        screen = top.wait_for(re.escape(rf"\x1b]2;taken\x07\n{shown}") + "[^$]*1/2")
        rows = [row for row in screen.splitlines() if " PD " in row]
        assert len({row.replace("日", "xx").replace("本", "xx").index(" PD ") for row in rows}) == 1
        assert top.tmux("display-message", "-p", "#{pane_title}") != "taken"


def test_it_outlives_the_controller(cluster, top):
    cluster.kill("controller")
    cluster.revive()
    top.wait_for(f"^{cluster.submit('--hold', SLEEP)} ")


def test_it_needs_a_terminal(cluster):
    assert "a script can use squeue" in cluster.fails(SLUICE, "top")
