"""A test that no pass took would go unnoticed, so the sharing has tests of its own."""

from collections import Counter
from itertools import permutations
from types import SimpleNamespace

import pytest

from tests.stack.sharing import claim, plan


def item(name, fixtures=(), markers=()):
    marks = [SimpleNamespace(name=marker) for marker in markers]
    return SimpleNamespace(nodeid=name, path="one.py", fixturenames=fixtures, iter_markers=lambda: marks)


ITEMS = [
    item("plain"),
    item("fixture", ["db"]),
    item("marked", markers=["django_db"]),
    item("beside a browser", ["db"], ["browser"]),
    item("live", ["live_server"], ["browser"]),
    item("server", markers=["stack"]),
    item("whole", markers=["stack", "browser"]),
]


def run(items, name, folder):
    own, groups = plan(items, name)
    return [each.nodeid for group in [own, *(g for g in groups if claim(g, folder))] for each in group]


@pytest.mark.parametrize("order", list(permutations(["sqlite", "postgres", "servers"])), ids="-".join)
def test_database_tests_run_on_both_and_the_rest_once(order, tmp_path):
    ran = {name: run(ITEMS, name, tmp_path) for name in order}
    counts = Counter(test for tests in ran.values() for test in tests)
    assert counts == {each.nodeid: 1 for each in ITEMS} | {"fixture": 2, "marked": 2}
    assert all({"fixture", "marked"} <= set(ran[name]) for name in ("sqlite", "postgres"))


def test_a_pass_that_chose_fewer_tests_of_a_file_hides_none_from_the_others(tmp_path):
    assert run([item("a")], "sqlite", tmp_path) == ["a"]
    assert "b" in run([item("a"), item("b")], "servers", tmp_path)
