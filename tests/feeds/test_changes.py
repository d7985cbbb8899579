import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from annotation.labelling.feed import changes as feed_changes
from annotation.labelling.feed.events import announce
from annotation.models import Annotation
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.quality.workers.status import exclude_worker
from annotation.workflows import submit
from tests.factories.labelling import crd_answers, enrol, fresh, label_next, make_batch
from tests.support.routes import CHAT_TEXT, World


class Follower:
    def __init__(self, api, project):
        self.api, self.address, self.cursor = api, f"/api/v1/projects/{project.pk}/changes/", "0"

    def read(self, **query):
        page = self.api.get(self.address, {"cursor": self.cursor, **query}).json()
        changes = page["results"]
        while page["next"]:
            page = self.api.get(page["next"]).json()
            changes += page["results"]
        self.cursor = page["cursor"]
        return changes

    def types(self, **query):
        return [change["type"] for change in self.read(**query)]


@pytest.fixture
def follower(project, lead, api_as):
    return Follower(api_as(lead), project)


def test_the_feed_tells_a_batchs_story_once_and_in_order(project, follower, monkeypatch):
    monkeypatch.setattr(feed_changes, "STEP", 2)
    batch = make_batch(project, conversations=2, raters=1)
    worker = enrol(batch)
    first = label_next(worker)
    submit.submit(fresh(first), crd_answers(motive="assist"))
    label_next(worker)
    story = follower.read(limit=3)
    assert [change["type"] for change in story] == [
        *("batch.created", "batch.opened", "annotation.submitted", "annotation.revised"),
        *("annotation.submitted", "batch.done"),
    ]
    assert [change["number"] for change in story] == [1, 2, 3, 4, 5, 6]
    assert follower.read() == []
    exclude_worker(worker, actor=None)
    erase_conversation(first.item.conversation, actor=None)
    assert follower.types(type="annotation") == ["annotation.excluded"] * 2 + ["annotation.erased"]
    label_next(enrol(batch))
    assert follower.types() == ["annotation.submitted", "batch.done"]


def test_imports_and_exports_are_told_without_text(project, lead, api_as):
    World(project, lead)
    changes = Follower(api_as(lead), project).read()
    assert {"import.done", "export.done"} <= {change["type"] for change in changes}
    assert CHAT_TEXT not in str(changes)
    with pytest.raises(TypeError):
        announce(project, "export.done", export=CHAT_TEXT)


def test_a_cursor_can_start_now_and_a_foreign_one_is_refused(project, follower):
    announce(project, "export.done", export=1)
    assert (follower.read(cursor="now"), follower.cursor) == ([], "1")
    for query in ({"cursor": "2"}, {"cursor": "x"}, {"type": "batch.dnoe"}, {"after": "1"}):
        assert follower.api.get(follower.address, query).status_code == 422


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite's writers take turns.")
@pytest.mark.django_db(transaction=True)
def test_nothing_is_missed_when_transactions_interleave(project, follower):
    batch = make_batch(project, conversations=9, raters=4)
    early, late, *crowd = (enrol(batch) for _ in range(4))
    follower.read()
    has_written, may_commit = threading.Event(), threading.Event()

    def apart(work):
        try:
            return work()
        finally:
            connection.close()

    @transaction.atomic
    def commit_late():
        label_next(early)
        announce(project, "export.done", export=1)
        has_written.set()
        assert may_commit.wait(60)

    with ThreadPoolExecutor(4) as pool:
        held = pool.submit(apart, commit_late)
        assert has_written.wait(60)
        label_next(late)
        announce(project, "export.done", export=2)
        before = follower.read()
        may_commit.set()
        held.result()
        after = follower.read()
        assert after[0]["data"]["annotation"] < before[0]["data"]["annotation"]
        assert [each[1]["data"]["export"] for each in (before, after)] == [2, 1]

        # A reader in mid-step holds up no submit.
        with transaction.atomic():
            label_next(early)
            feed_changes.number_changes(project.pk)
            assert pool.submit(apart, lambda: label_next(late)).result(60)

        busy = [pool.submit(apart, lambda w=worker: [label_next(w) for _ in range(9)]) for worker in crowd]
        rival = pool.submit(apart, lambda: [feed_changes.number_changes(project.pk) for _ in range(15)])
        seen = before + after
        while not all(each.done() for each in busy):
            seen += follower.read()
        for each in (*busy, rival):
            each.result()
    seen += follower.read()
    assert [change["number"] for change in seen] == list(range(3, 3 + len(seen)))
    told = sorted(change["data"]["annotation"] for change in seen if "annotation" in change["data"])
    assert told == sorted(Annotation.objects.values_list("pk", flat=True))
