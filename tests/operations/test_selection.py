"""A test that neither run took would go unnoticed, so the selection has tests of its own."""

import pytest

from tests.stack.selection import SAMPLE_PER_FILE, group, taken_on


class Item:
    def __init__(self, path, fixtures=(), marks=()):
        self.nodeid, self.path, self.fixturenames = f"{path}::test", path, fixtures
        self.marks = [mark.mark for mark in marks]

    def iter_markers(self, name=None):
        return [mark for mark in self.marks if name in (None, mark.name)]


BOTH = ["sqlite", "postgresql"]


@pytest.mark.parametrize(
    ("folder", "fixtures", "marks", "runs"),
    [
        ("datasets", [], [], ["sqlite"]),
        ("datasets", ["db"], [], BOTH),
        ("datasets", [], [pytest.mark.django_db], BOTH),
        ("datasets", ["db"], [pytest.mark.one_database], ["postgresql"]),
        ("browser", ["live_server"], [pytest.mark.browser], ["sqlite"]),
        ("operations", [], [pytest.mark.stack], ["sqlite"]),
        ("studies", [], [], ["sqlite"]),
        ("studies", ["db"], [], ["postgresql"]),
        ("studies", ["db"], [pytest.mark.skipif(True, reason="")], BOTH),
        ("studies", [], [pytest.mark.django_db(transaction=True)], BOTH),
        ("studies/pay", ["db"], [], BOTH),
    ],
)
def test_each_test_is_taken_by_a_run(folder, fixtures, marks, runs):
    items = [Item(f"tests/{folder}/test_a.py", fixtures, marks) for _ in range(SAMPLE_PER_FILE + 1)]
    assert [vendor for vendor in BOTH if items[-1] in taken_on(vendor, items)] == runs


def test_every_file_of_database_tests_has_a_sample_on_sqlite():
    items = [Item(f"tests/studies/test_{name}.py", ["db"]) for name in "aaabbb"]
    assert taken_on("sqlite", items) == [*items[:2], *items[3:5]]


def test_tests_on_the_shared_servers_stay_in_one_process():
    first, second = Item("tests/a.py", ["embedded_server"]), Item("tests/b.py", ["production_server"])
    assert group(first) == group(second)


def test_long_tests_start_first_and_no_test_rolls_back_after_one_that_commits():
    items = [
        Item("tests/drill/test_drill.py", marks=[pytest.mark.stack]),
        Item("tests/test_walk.py", ["db"], [pytest.mark.one_database]),
        Item("tests/test_rows.py", ["db"]),
        Item("tests/test_races.py", ["transactional_db"]),
        Item("tests/test_page.py", ["live_server"], [pytest.mark.browser]),
        Item("tests/test_names.py", ["name_model"]),
        Item("tests/test_figures.py"),
    ]
    assert sorted(items[1::2] + items[::2], key=group) == items
