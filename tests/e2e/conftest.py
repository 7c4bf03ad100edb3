"""Fixtures for end-to-end tests.

cluster        one for the whole module, from the module's CONF or else harness.DEFAULT_CONF;
               after each test its dead daemons are started again and its queue is emptied
make_cluster   makes clusters that last for one test
make_site      makes sites of hosts in namespaces, which last for one test: see hosts.py
@pytest.mark.root   for a test that acts as other users
@pytest.mark.slow   for one that tests/run runs only with --all
"""

import contextlib
import signal

import pytest

pytest.register_assert_rewrite("harness", "hosts")

from harness import DEFAULT_CONF, IS_ROOT, SLUICE, Cluster, is_alive  # noqa: E402
from hosts import Site, skip_without_namespaces  # noqa: E402

CLUSTERS = pytest.StashKey[list]()


def pytest_configure(config):
    if not SLUICE.exists():
        raise pytest.UsageError(f"{SLUICE} is missing: build it, or set SLUICE_BUILD")
    # So that a run that is ended from outside takes its clusters down too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_runtest_setup(item):
    item.stash[CLUSTERS] = []
    if item.get_closest_marker("root") and not IS_ROOT:
        pytest.skip("needs root, to act as other users")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if not report.failed or not hasattr(report.longrepr, "addsection"):
        return
    for cluster in item.stash.get(CLUSTERS, []):
        for name, tail in cluster.log_tails().items():
            report.longrepr.addsection(name, tail)


@pytest.fixture(scope="module")
def module_cluster(request):
    """The cluster behind `cluster`, for fixtures that prepare it once for a module."""
    with contextlib.closing(Cluster()) as shared:
        shared.up(getattr(request.module, "CONF", DEFAULT_CONF))
        yield shared


@pytest.fixture
def cluster(request, module_cluster):
    request.node.stash[CLUSTERS].append(module_cluster)
    yield module_cluster
    if not all(map(is_alive, module_cluster.pids().values())):
        module_cluster.revive()
    module_cluster.clear_queue()
    module_cluster.check_sanitizers()


@pytest.fixture
def make_cluster(request):
    """make_cluster(conf, files={"gres.conf": ...}, owner=USER). A conf of None starts nothing."""
    with contextlib.ExitStack() as stack:

        def make(conf=DEFAULT_CONF, files=None, **options):
            made = stack.enter_context(contextlib.closing(Cluster(**options)))
            request.node.stash[CLUSTERS].append(made)
            if conf is not None:
                made.up(conf, files)
            return made

        yield make


@pytest.fixture
def make_site(request):
    """make_site(ipv6=True). It has no hosts yet."""
    skip_without_namespaces()
    with contextlib.ExitStack() as stack:

        def make(**options):
            made = stack.enter_context(contextlib.closing(Site(**options)))
            request.node.stash[CLUSTERS].append(made)
            return made

        yield make
