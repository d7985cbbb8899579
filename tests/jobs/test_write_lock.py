import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from django.db import connection

from datasets.chunks import in_chunks
from jobs import write_lock
from jobs.write_lock import in_steps, short_write


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0, pauses=[], monotonic=lambda: clock.now)

    def sleep(seconds):
        clock.pauses.append(round(seconds, 3))
        clock.now += seconds

    clock.sleep = sleep
    monkeypatch.setattr(write_lock, "time", clock)
    write_lock.forget_other_writers()
    yield clock
    write_lock.forget_other_writers()


def write_for(clock, seconds):
    with short_write():
        clock.now += seconds


def test_steps_cover_everything_and_settle_on_a_short_size(clock):
    steps = []
    for step in in_steps(range(1000)):
        clock.now += len(step) / 2048
        steps.append(step)
    assert [each for step in steps for each in step] == list(range(1000))
    assert [len(step) for step in steps[:5]] == [20, 40, 80, 81, 81]


def test_a_lone_writer_pauses_once_a_second_and_only_on_sqlite(transactional_db, clock):
    for _ in range(9):
        write_for(clock, 0.25)
    assert clock.pauses == ([0.11, 0.11] if connection.vendor == "sqlite" else [])


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Only SQLite has one write lock.")
def test_beside_another_writer_half_the_time_is_left_free_and_chunks_shrink(transactional_db, clock):
    write_for(clock, 0.05)
    with closing(sqlite3.connect(connection.settings_dict["NAME"], uri=True)) as other:
        other.executescript("CREATE TABLE other (x); DROP TABLE other")
    for _ in range(3):
        write_for(clock, 0.05)
    assert clock.pauses == [0.05, 0.05]
    assert len(next(in_chunks(range(1000), turns=lambda each: 1))) == 100
    clock.now += 11
    assert len(next(in_chunks(range(1000), turns=lambda each: 1))) == 500
