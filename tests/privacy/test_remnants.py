"""Deleted text is in no byte of SQLite's file or its write-ahead log."""

import json
import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.db import connection

from annotation.exports.release_withdrawal import withdraw_release
from annotation.privacy.erasure import vacuum
from annotation.privacy.originals import purge_originals
from annotation.releases.access_requests import set_gate
from annotation.releases.lifecycle import override_scan
from annotation.workflows.batch_deletion import delete_batch
from annotation.workflows.project_deletion import delete_project
from datasets.importing.drafts import discard_draft, start_draft
from datasets.lifecycle import delete_dataset
from tests.factories.exports import archive, exported, make_release
from tests.factories.privacy import chat, imported, notes, notes_batch

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(
        connection.vendor != "sqlite", reason="Postgres keeps rows until it reuses their space."
    ),
]
WORDS = {"zqturn", "zqlong", "zqmasked", "zqmeta", "zqlabel", "zqid"}


def on_disk(*words):
    name = connection.settings_dict["NAME"]
    data = b"".join(path.read_bytes() for path in (Path(name), Path(f"{name}-wal")) if path.exists())
    return {word for word in words if word.encode() in data}


@pytest.fixture(autouse=True)
def other_process(transactional_db):
    """As on a server. Closing the last connection would empty the log by itself."""
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as other:
        other.execute("SELECT 1 FROM sqlite_master").fetchall()
        yield other


@pytest.fixture
def dataset(project):
    label = {"scheme": "notes", "annotator": "a", "source": "expert", "answers": notes(why="zqlabel")}
    # Enough rows to split pages, and a text that overflows one.
    chats = [
        chat(f"zqid{n}", f"zqturn {n} zqmasked@example.org", meta={"a": "zqmeta"}, annotations=[label])
        for n in range(200)
    ]
    dataset = imported(project, [*chats, chat("long", "zqlong " * 3000)])
    exported(dataset=dataset)
    assert on_disk(*WORDS) == WORDS
    return dataset


def test_a_deleted_dataset_with_a_release_that_outlives_it(dataset, lead):
    release = make_release(dataset, datasheet={"uses": "Ask a@example.org"})
    override_scan(release, reason="“zqturn” is harmless", actor=lead)
    first = json.loads(archive(release).open("data/conversations.jsonl").readline())["id"]
    set_gate(release, is_public=True, terms="Any", sample=[first], actor=lead)
    withdraw_release(release, actor=lead)
    delete_dataset(dataset, actor=lead)
    assert on_disk(*WORDS) == set()


def test_a_deleted_project(dataset, lead):
    notes_batch(dataset)
    delete_project(dataset.project, actor=lead)
    assert on_disk(*WORDS) == set()


def test_a_deleted_batch(dataset, lead):
    batch = notes_batch(dataset, instructions="zqinstructions")
    assert on_disk("zqinstructions")
    delete_batch(batch, actor=lead)
    assert not on_disk("zqinstructions")


def test_purged_originals(dataset, lead):
    purge_originals(dataset, actor=lead)
    assert on_disk(*WORDS) == WORDS - {"zqmasked"}


def test_the_periodic_task_reaches_a_discarded_preview(project, lead):
    file = ContentFile(json.dumps(chat("c", "zqpreview")).encode(), name="chats.jsonl")
    discard_draft(start_draft(project, [file], actor=lead, new_dataset={"name": "Chats"}))
    assert on_disk("zqpreview")
    vacuum.vacuum_if_due()
    assert not on_disk("zqpreview")


def test_the_periodic_task_makes_up_for_a_long_read(dataset, lead, other_process, monkeypatch):
    monkeypatch.setattr(vacuum, "_PATIENCE_MS", 1)
    other_process.execute("BEGIN")
    other_process.execute("SELECT 1 FROM sqlite_master").fetchall()
    delete_dataset(dataset, actor=lead)
    assert on_disk("zqturn")
    other_process.execute("COMMIT")
    vacuum.vacuum_if_due()
    assert on_disk(*WORDS) == set()


@pytest.fixture
def moved_rows(other_process):
    """The words of deleted rows that `secure_delete` missed, since SQLite had moved the rows as they grew."""
    dice, run = random.Random(1), other_process.execute
    run("PRAGMA secure_delete=ON")
    run("CREATE TABLE moved (id INTEGER PRIMARY KEY, text)")
    run("BEGIN")
    for number in range(300):
        run("INSERT INTO moved VALUES (?, '')", [number])
    for _ in range(1500):
        number = dice.randrange(300)
        run("UPDATE moved SET text = ? WHERE id = ?", [f"zq{number}qz " * dice.randrange(1, 60), number])
    run("DELETE FROM moved WHERE id % 4 = 0")
    run("COMMIT")
    run("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
    left = on_disk(*(f"zq{number}qz" for number in range(0, 300, 4)))
    assert left
    yield left
    run("DROP TABLE moved")


def test_copies_of_moved_rows_go_too(moved_rows):
    vacuum.vacuum_on_commit()
    assert not on_disk(*moved_rows)


def test_a_large_file_is_rewritten_once_it_is_idle(moved_rows, monkeypatch):
    monkeypatch.setattr(vacuum, "_SMALL_FILE_BYTES", 0)
    vacuum.vacuum_on_commit()
    vacuum.vacuum_if_due()
    assert on_disk(*moved_rows)
    os.utime(connection.settings_dict["NAME"], (0, 0))
    vacuum.vacuum_if_due()
    assert not on_disk(*moved_rows)


def test_a_request_calls_off_the_rewriting_of_a_large_file(moved_rows, monkeypatch, client):
    monkeypatch.setattr(vacuum, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(vacuum, "_INSTRUCTIONS_A_LOOK", 1)
    vacuum.vacuum_on_commit()
    os.utime(connection.settings_dict["NAME"], (0, 0))

    def arrive(execute, sql, *rest):
        if sql == "VACUUM":
            client.post("/sign-in/")
        return execute(sql, *rest)

    with connection.execute_wrapper(arrive):
        vacuum.vacuum_if_due()
    assert on_disk(*moved_rows)
    os.utime(connection.settings_dict["NAME"], (0, 0))
    vacuum.vacuum_if_due()
    assert not on_disk(*moved_rows)
