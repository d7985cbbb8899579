"""Which tests a run takes, in what order, and which of them pytest-xdist keeps in one process."""

import os
from collections import Counter

import pytest
from django.db import connection

DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}
SHARED_SERVERS = {"embedded_server", "production_server"}
SLOW_FIXTURES = {"name_model", "consumer_python"}
SLOW_PATHS = ("tests/compatibility/", "tests/fuzzing/", "tests/operations/", "tests/privacy/test_canary")
# They wait for servers to start, stop and recover, so they run beside the tests that keep a core busy.
WAITING_PATHS = ("tests/drill/", "tests/operations/test_machines.py")
# Their code has no SQL of its own for either database. Postgres, the stricter, runs all these tests, and
# SQLite a sample.
PLAIN_ORM = (
    "tests/accounts/",
    "tests/client/",
    "tests/consumers/",
    "tests/llm/test_endpoints.py",
    "tests/llm/test_model_servers.py",
    "tests/quality/gold/",
    "tests/quality/workers/",
    "tests/releases/",
    "tests/schemes/",
    "tests/studies/",
    "tests/test_body_limits.py",
    "tests/test_old_tabs.py",
    "tests/test_repeated_forms.py",
    "tests/test_stale_buttons.py",
)
# Within those: SQLite has no decimals, and keeps a chat's drafts and erases text in ways of its own.
UNLIKE_ON_SQLITE = (
    "tests/studies/pay/",
    "tests/studies/collections/test_live_chat",
    "tests/studies/collections/test_closing_and_erasing.py",
)
SAMPLE_PER_FILE = 2
# Each may hold a browser, the name model and a server.
MOST_PROCESSES = 6


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run a few short tests of each file.")
    parser.addoption(
        "--both-databases", action="store_true", help="Leave out what the run on the other database takes."
    )


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """Xdist would count cores that a container may not use. One more fills the waits for servers."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    has_waits = connection.vendor == "sqlite" and not config.getoption("quick")
    return min(cores + has_waits, MOST_PROCESSES)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if {"postgres", *SHARED_SERVERS}.intersection(item.fixturenames):
            item.add_marker("stack")
    yield
    kept = items
    if config.getoption("both_databases"):
        kept = taken_on(connection.vendor, kept)
    if config.getoption("quick"):
        kept = list(first_of_each_file(filter(is_short, kept)))
    config.hook.pytest_deselected(items=list(set(items) - set(kept)))
    items[:] = sorted(kept, key=lambda item: group(item)[0])
    for item in items:
        item.add_marker(pytest.mark.xdist_group("-".join(map(str, group(item)))))


def taken_on(vendor, items):
    """A test that starts its own servers, or needs no database, runs once: in the run on SQLite."""
    on_postgres = [item for item in items if uses_database(item) and not needs_servers(item)]
    if vendor == "postgresql":
        return on_postgres
    plain = [item for item in on_postgres if is_alike_on_both(item)]
    long = [item for item in on_postgres if "one_database" in markers(item)]
    left_out = {*plain, *long} - (set(first_of_each_file(plain)) - set(long))
    return [item for item in items if item not in left_out]


def is_alike_on_both(item):
    # A test that one database skips must not be left to that one.
    if commits(item) or markers(item) & {"skipif", "scenario"}:
        return False
    return item.nodeid.startswith(PLAIN_ORM) and not item.nodeid.startswith(UNLIKE_ON_SQLITE)


def group(item):
    """Its rank and name. Short tests come last, so that the processes end together."""
    file = item.nodeid.partition("::")[0]
    if SHARED_SERVERS.intersection(item.fixturenames) or markers(item) >= {"stack", "browser"}:
        # One group, or each process would start these servers for itself.
        return 4, "shared-servers"
    if needs_servers(item):
        needs_only_servers = not uses_database(item) and "browser" not in markers(item)
        return 0 if needs_only_servers and file.startswith(WAITING_PATHS) else 5, file
    if not uses_database(item):
        return 7 if is_short(item) else 6, file
    # As in Django, tests that commit follow those that roll back.
    return 3 if commits(item) else 1 if "one_database" in markers(item) else 2, file


def first_of_each_file(items):
    taken = Counter()
    for item in items:
        taken[item.path] += 1
        if taken[item.path] <= SAMPLE_PER_FILE:
            yield item


def is_short(item):
    is_slow = "one_database" in markers(item) or SLOW_FIXTURES.intersection(item.fixturenames)
    return not (is_slow or needs_servers(item) or item.nodeid.startswith(SLOW_PATHS))


def uses_database(item):
    return "django_db" in markers(item) or not DATABASE_FIXTURES.isdisjoint(item.fixturenames)


def commits(item):
    in_marker = any(marker.kwargs.get("transaction") for marker in item.iter_markers("django_db"))
    return in_marker or "transactional_db" in item.fixturenames


def needs_servers(item):
    return bool(markers(item) & {"stack", "browser"})


def markers(item):
    return {marker.name for marker in item.iter_markers()}
