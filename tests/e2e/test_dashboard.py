"""The page of sluice web, in headless Chromium, against a live cluster."""

import subprocess

import pytest
from browser import Browser
from harness import DEFAULT_CONF, REPOSITORY, eventually
from monitors import Web

pytestmark = pytest.mark.slow

CONF = DEFAULT_CONF + "PriorityType=priority/multifactor\n"
SLEEP = "--wrap=exec sleep 600"
MARKUP = "<img src=x onerror=alert(1)><b id=planted>'\"&amp;</b>"
VIEWS = ["overview", "nodes", "jobs", "timeline", "shares"]
LOADED = "document.querySelector('.card') && !document.body.innerText.includes('Loading')"


@pytest.fixture(scope="module")
def browser():
    subprocess.run([REPOSITORY / "deploy/install-packages", "browser"], check=True)
    with Browser() as running:
        yield running


@pytest.fixture(scope="module")
def web(module_cluster):
    with Web(module_cluster) as running:
        yield running


@pytest.fixture
def page(browser):
    browser.look()
    yield browser
    assert not browser.problems


def color_at(page, x, y):
    pen = "document.querySelector('canvas').getContext('2d')"
    return page.value(f"[...{pen}.getImageData({x}, {y}, 1, 1).data]")


def test_the_overview_follows_the_cluster_without_a_reload(cluster, web, page):
    page.open(web.url)
    page.wait_text(".figure", "0 of 16")
    page.wait_for("document.querySelector('canvas')")
    idle = color_at(page, 10, 40)
    cluster.submit("-wn1", "-c4", "-J", "first", SLEEP)
    cluster.submit("--hold", SLEEP)
    page.wait_text(".figure", "25%")
    page.wait_text(".events", "first")
    page.wait_text(".ranking", "JobHeldUser")
    eventually(lambda: color_at(page, 10, 40) != idle)
    page.wait_for("document.querySelector('.usage path.line')")
    page.click(".usage .choice a:nth-child(2)")
    page.wait_for("performance.getEntriesByType('resource').some(e => e.name.endsWith('=day'))")
    page.wait_for("document.querySelector('.usage path.line')")


def test_a_node_is_found_on_the_map(cluster, web, page):
    job = cluster.submit("-wn1", SLEEP)
    page.open(f"{web.url}#nodes")
    page.wait_text(".legend", "1 mixed")
    eventually(lambda: page.point_at("canvas") and "1 of 4" in page.text("#tip"))
    page.click("canvas")
    page.wait_text("dialog h2", "n1")
    page.wait_text("dialog table", job)
    page.wait_for("document.querySelector('.why-summary')")
    page.click("dialog .close")
    page.wait_for("!document.querySelector('dialog').open")


def test_search_keeps_its_focus_and_leads_to_a_jobs_why_and_history(cluster, web, page):
    cluster.submit("-J", "hay", SLEEP)
    job = cluster.submit("--hold", "-J", "needle", "--wrap=exit 3")
    page.open(f"{web.url}#jobs")
    page.wait_text("tbody", "needle")
    page.click("input.search")
    page.type("nee")
    cluster.submit("--hold", "-J", "neat need", SLEEP)
    eventually(lambda: page.texts("td.name") == ["needle", "neat need"])
    page.type("dle")
    eventually(lambda: page.texts("td.name") == ["needle"])
    page.click("td.name")
    page.wait_text("dialog .why", "held")
    cluster.run("scontrol", "release", job)
    page.wait_text("dialog dl", "status 3")
    page.wait_text("dialog .events", "Failed")
    assert "Running" in page.texts("dialog .events .badge")


def test_the_timeline_and_fair_share_are_drawn(cluster, web, page):
    cluster.run("sacctmgr -i add account big fairshare=8 && sacctmgr -i add account small")
    cluster.submit("-N4", "--exclusive", "-t6:00:00", SLEEP)
    cluster.submit("-N4", "-t12:00:00", "-J", "next", SLEEP)
    page.open(f"{web.url}#timeline")
    page.wait_text(".lane:has(.span.planned)", "next")
    left, width = page.value(
        "(({left, width}) => [left, width].map(parseFloat))(document.querySelector('.span.planned').style)"
    )
    assert (left, width) == (pytest.approx(25, abs=0.5), pytest.approx(50, abs=0.5))
    page.click("nav a[href='#shares']")
    page.wait_text("tbody", "small")
    assert [row for row in page.texts("tbody tr") if row.startswith("big80%")]


def test_markup_in_names_stays_text_everywhere(cluster, web, page):
    job = cluster.submit("-J", MARKUP, "-t10", "-wn1", SLEEP)
    cluster.run("scontrol", "update", "node=n1", "state=drain", f"reason={MARKUP}")
    for place in ("overview", "nodes", "jobs", "timeline", f"shares?job={job}", "shares?node=n1"):
        page.open(f"{web.url}#{place}")
        page.wait_text("body", MARKUP)
        assert (
            page.value("document.querySelectorAll('#planted, img:not([src=\"icon.svg\"])').length")
            == 0
        )
    page.open(f"{web.url}#jobs?job=<b+id=planted>")
    page.wait_text("dialog h2", "<b id=planted>")
    cluster.run("scontrol update node=n1 state=resume")


@pytest.mark.parametrize("width", [360, 1280])
def test_each_view_fits_its_screen_and_asks_nobody_else(cluster, web, page, width):
    job = cluster.submit("-J", "long" * 60, "-t10", SLEEP)
    page.look(width, scheme="dark" if width < 400 else "light")
    page.requests.clear()
    for place in [*VIEWS, f"jobs?job={job}"]:
        page.open(f"{web.url}#{place}")
        page.wait_for(LOADED)
        for box in ("documentElement", "querySelector('dialog')"):
            assert page.value(f"document.{box}.scrollWidth") <= width, place
    assert [url for url in page.requests if not url.startswith(web.url)] == []


def test_it_says_what_is_private_and_when_it_has_no_answer(make_cluster, page):
    cluster = make_cluster(DEFAULT_CONF + "PrivateData=all\n")
    cluster.submit("--hold", "-J", "secret", SLEEP)
    with Web(cluster, env={"SLUICE_TIMEOUT": "1"}) as web:
        for view in reversed(VIEWS):
            page.open(f"{web.url}#{view}")
            page.wait_text("main", "private (PrivateData)")
            assert "secret" not in page.text("body")
        page.wait_text(".figure", "1 pending")
        cluster.kill("controller")
        page.wait_text("#trouble", "Unable to contact")
        cluster.revive()
        page.wait_text(".health", "Live")
    page.wait_text("#trouble", "server does not answer")
