"""How the passes of scripts/test share the tests, so that they end together.

Each pass first runs the tests that are its alone. It then takes any group that no other pass has taken:
browsers and servers first, because they are long, and quick tests last.
"""

import hashlib
import os
from collections import defaultdict
from itertools import chain, pairwise
from pathlib import Path

import pytest

DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session):
    name = os.environ.get("TEST_PASS")
    if not name or session.testsfailed:
        return None
    own, groups = plan(session.items, name)
    claims = Path(os.environ["TEST_CLAIMS"])
    taken = chain.from_iterable(group for group in groups if claim(group, claims))
    # Pytest must know the next test, to tell which fixtures to keep.
    for item, following in pairwise(chain(own, taken, [None])):
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if session.shouldfail:
            raise session.Failed(session.shouldfail)
        if session.shouldstop:
            raise session.Interrupted(session.shouldstop)
    return True


def plan(items, name):
    """The tests that this pass must run, and the groups that it may take, in order."""
    own, on_shared_servers, slow, quick = [], [], defaultdict(list), defaultdict(list)
    strictest = "postgres" if os.environ.get("TEST_HAS_POSTGRES") else "sqlite"
    for item in items:
        markers = {marker.name for marker in item.iter_markers()}
        uses_database = "django_db" in markers or not DATABASE_FIXTURES.isdisjoint(item.fixturenames)
        if uses_database and not markers & {"stack", "browser"}:
            if name == strictest if "one_database" in markers else name != "servers":
                own.append(item)
        elif uses_database and "live_server" not in item.fixturenames:
            if name == "sqlite":
                own.append(item)
        elif uses_database:
            if name != "postgres":
                slow[item.path, "live"].append(item)
        elif markers >= {"stack", "browser"}:
            # One group, or each pass would start these servers for itself.
            on_shared_servers.append(item)
        else:
            (slow if markers & {"stack", "browser"} else quick)[item.path, ""].append(item)
    return own, list(filter(None, [on_shared_servers, *slow.values(), *quick.values()]))


def claim(group, folder):
    """Named by its tests, so that passes that chose differently, as with --last-failed, lose none."""
    digest = hashlib.sha256(ascii(sorted(item.nodeid for item in group)).encode()).hexdigest()
    try:
        (folder / digest).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
