"""The plain SQL gives what the ORM gives, on whichever database the tests run."""

import itertools
import uuid
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection, transaction
from django.utils import timezone

from accounts.models import Annotator
from annotation.http.access import assignments
from annotation.labelling.assignments import leases, statements
from annotation.labelling.assignments.drafts import Draft
from annotation.labelling.batches.credentials import participations_opened_by
from annotation.models import Annotation, Assignment, Batch, Enrolment, Gold, Item, Participation, Slot, Study
from annotation.models.chats import ChatCondition, ChatSetup, LiveChat
from annotation.models.collections import Collection
from annotation.models.studies import ExtraKey
from annotation.web.work import views
from datasets.models import Conversation, Review
from tests.factories.labelling import Tab, crd_answers, enrol, fresh, make_batch
from tests.factories.studies import Worker, make_study

AWKWARD = '100% o\'clock %s \\ $1 "😀"'


def columns(row):
    return row and [(type(value := getattr(row, f.attname)), value) for f in row._meta.concrete_fields]


def parts(assignment):
    item, enrolment = assignment.item, assignment.enrolment
    batch = enrolment.batch
    rows = [assignment, item, item.conversation, enrolment, enrolment.annotator, batch, batch.scheme]
    return [columns(row) for row in [*rows, getattr(batch, "study", None), assignment.participation]]


@pytest.mark.parametrize("has_study", [False, True])
def test_an_assignment_comes_with_its_relations(project, has_study, django_assert_num_queries):
    batch = make_batch(project, meta=lambda number: {"n": [10**20, None], "text": AWKWARD})
    held = leases.claim(enrol(batch))
    if has_study:
        study = Study.objects.create(batch=batch, reward=Decimal("1.10"))
        held.participation = Participation.objects.create(study=study, enrolment=held.enrolment, reward=3)
        held.save()
    expected = parts(assignments._assignments().get(pk=held.pk))
    with django_assert_num_queries(1):
        assert parts(statements.assignment_by_id(held.pk)) == expected
    assert statements.assignment_by_id(uuid.uuid4()) is None


def test_new_rows_are_stored_as_they_were_made(project):
    held = leases.claim(enrol(make_batch(project)))
    assert not held._state.adding
    assert fresh(held).claimed_at == held.claimed_at
    assert not statements.insert_assignment(Assignment(enrolment=held.enrolment, item=held.item))
    annotation = Annotation(conversation=held.item.conversation, annotator=AWKWARD, meta={"a": [AWKWARD]})
    labels = [(1, "b", AWKWARD), (None, "a", "null"), (0, "c", '"\\u0000"')]
    statements.insert_annotation(annotation, labels)
    assert columns(fresh(annotation)) == columns(annotation)
    assert list(annotation.labels.order_by("pk").values_list("turn", "question", "value")) == labels


def test_the_next_slot_is_the_first_that_the_orm_finds_free(project):
    batch = make_batch(project, conversations=12, raters=1)
    worker, other, now = enrol(batch), enrol(batch), timezone.now()
    items = list(batch.items.order_by("position"))
    Conversation.objects.filter(items=items[0]).update(review=Review.NEEDED)
    Conversation.objects.filter(items=items[1]).update(review=Review.FLAGGED)
    Conversation.objects.filter(items=items[2]).update(is_left_out=True)
    items[3].slots.update(holder=other, expires_at=now + timedelta(minutes=1))
    items[4].slots.update(holder=other, is_filled=True)
    Assignment.objects.create(enrolment=worker, item=items[5], state="skipped")
    Assignment.objects.create(enrolment=worker, item=items[6], state="submitted")
    Gold.objects.create(
        batch=batch, conversation=items[7].conversation, item=items[6], twin=items[7], accepted=[]
    )
    items[8].slots.update(holder=other, expires_at=now)
    Assignment.objects.create(enrolment=worker, item=items[9], state="lapsed")
    Assignment.objects.create(enrolment=other, item=items[10], state="skipped")
    for item in items[8:]:
        found = statements.lock_next_slot(worker, now)
        assert found == leases._lock_first(leases._released(worker)) == (item.slots.get().pk, item)
        Slot.objects.filter(pk=found[0]).update(is_filled=True)
    assert statements.lock_next_slot(worker, now) is None


def test_a_draft_replaces_the_rows_that_it_follows(project):
    held = leases.claim(enrol(make_batch(project)))
    row = Assignment.objects.filter(pk=held.pk)
    for revision, writer, base, version in itertools.product([1, 2, 3], "ab", [1, 2], [0, 1]):
        row.update(revision=2, writer="a", draft=[])
        draft = Draft(answers=[], revision=revision, writer=writer, base=base, text_version=version)
        follows = row.filter(draft.follows()).exists()
        assert draft.write(held, draft=[AWKWARD]) == follows
        assert fresh(held).draft == [AWKWARD] * follows


LONG_AGO = timezone.now() - timedelta(days=1)
# A change, and whether an autosave is still the usual one after it.
CHANGES = [
    (Assignment, {}, True),
    (Assignment, {"claimed_at": LONG_AGO}, True),
    (Assignment, {"participation": None}, True),
    (Slot, {"expires_at": LONG_AGO}, True),
    (Batch, {"state": "paused"}, True),
    (Enrolment, {"standing": "paused"}, True),
    (Slot, {"holder": None}, False),
    (Annotator, {"key_hash": "another's"}, False),
    (Participation, {"is_proven": False}, False),
    (Participation, {"withdrawn_at": LONG_AGO}, False),
    (Enrolment, {"standing": "excluded"}, False),
    (Batch, {"state": "closed"}, False),
    (Batch, {"hidden_at": LONG_AGO}, False),
    (Item, {"is_erased": True}, False),
    (Conversation, {"review": Review.FLAGGED}, False),
    (Conversation, {"is_left_out": True}, False),
    (Assignment, {"state": "submitted"}, False),
    (Assignment, {"state": "lapsed"}, False),
    (Assignment, {"text_version": 1}, False),
    (Assignment, {"revision": 5}, False),
]


def test_the_usual_autosave_does_what_any_autosave_does(project, monkeypatch):
    batch = make_batch(project, conversations=1, raters=1)
    tab = Tab.join(batch)
    study = Study.objects.create(batch=batch)
    Assignment.objects.update(
        participation=Participation.objects.create(study=study, enrolment=tab.assignment.enrolment, reward=0)
    )
    draft = tab.draft(
        crd_answers(), seconds={"0": 600, "1": 5}, asides=[{"turn": 0, "question": "@a", "value": True}]
    )
    taken, now = [], timezone.now() + timedelta(seconds=20)
    monkeypatch.setattr(timezone, "now", lambda: now)

    def usual(*arguments):
        taken.append(statements.save_usual_draft(*arguments))
        return taken[-1]

    def outcome(first_try, model, change):
        monkeypatch.setattr(views, "save_usual_draft", first_try)
        with transaction.atomic():
            model.objects.update(**change)
            response = tab.save(draft)
            row = Assignment.objects.values().get()
            row["active_seconds"] = (
                pytest.approx(row["active_seconds"], abs=0.01)
                if first_try is usual
                else row["active_seconds"]
            )
            found = response.status_code, dict(response.headers), row, Slot.objects.values().get()
            transaction.set_rollback(True)
        # Only the longer way looks at the session.
        found[1].pop("Vary", None)
        return found

    for model, change, is_usual in CHANGES:
        assert outcome(usual, model, change) == outcome(lambda *_: False, model, change), change
        assert taken.pop() == is_usual, change


def test_an_autosave_is_one_statement(project, django_assert_num_queries):
    tab = Tab.join(make_batch(project))
    tab.save(tab.draft([]))
    with django_assert_num_queries(1):
        assert tab.save(tab.draft(crd_answers())).status_code == 204
    assert tab.assignment.draft == crd_answers()


def test_a_chat_opens_to_the_keys_that_open_its_participation(project):

    batch = make_batch(project)
    study, worker, other = Study.objects.create(batch=batch), enrol(batch), enrol(batch)
    own, theirs = (
        Participation.objects.create(study=study, enrolment=each, reward=0) for each in (worker, other)
    )
    collection = Collection.objects.create(study=study, way="chat")
    condition = ChatCondition.objects.create(setup=ChatSetup.objects.create(collection=collection))
    LiveChat.objects.create(condition=condition, participation=own, script={}, least_turns=1, most_turns=2)
    for name, enrolment, participation in [("a", worker, own), ("b", other, theirs)]:
        enrolment.annotator.key_hash = f"first {name}"
        enrolment.annotator.save()
        ExtraKey.objects.create(key_hash=f"whole {name}", annotator=enrolment.annotator)
        ExtraKey.objects.create(
            key_hash=f"one {name}", annotator=enrolment.annotator, participation=participation
        )
    opened = []
    for is_proven, kind, name in itertools.product([True, False], ["first", "whole", "one"], "ab"):
        row, hashes = Participation.objects.filter(pk=own.pk), ["unknown", f"{kind} {name}"]
        row.update(is_proven=is_proven)
        opened.append(bool(statements.poll_chat(own.pk, hashes, 0)))
        assert opened[-1] == row.filter(participations_opened_by(hashes)).exists()
    assert sum(opened) == 4


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite keeps its own statements")
def test_postgres_keeps_a_statement(db):
    statements.turns_before(1, 1)
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_prepared_statements WHERE statement LIKE '%datasets_turn%$2%'")
        assert cursor.fetchone()


def batch_parts(batch):
    study = getattr(batch, "study", None)
    collection = getattr(study, "collection", None)
    rows = [batch, batch.scheme, study, study and study.batch, collection, collection and collection.study]
    return [columns(row) for row in rows]


@pytest.mark.parametrize("kind", ["batch", "study", "collection"])
def test_a_join_link_comes_with_its_relations(project, kind, django_assert_num_queries):
    batch = make_batch(project)
    if kind != "batch":
        study = Study.objects.create(batch=batch, reward=Decimal("1.10"))
    if kind == "collection":
        Collection.objects.create(study=study, way="chat")
    link = fresh(batch.join_links.get())
    expected = columns(link), batch_parts(link.batch)
    with django_assert_num_queries(1):
        found = statements.join_link_by_secret(link.secret)
        assert (columns(found), batch_parts(found.batch)) == expected
    assert statements.join_link_by_secret(AWKWARD) is None


def test_a_participation_comes_with_its_relations_and_only_for_its_key(project, django_assert_num_queries):
    def relations(own):
        rows = [own, own.enrolment, own.enrolment.annotator, own.enrolment.batch]
        return [columns(row) for row in rows], batch_parts(own.study.batch)

    study = make_study(project)
    own, other = (Worker(study).arrive().participation for _ in range(2))
    expected, hashes = relations(own), [own.enrolment.annotator.key_hash]
    with django_assert_num_queries(1):
        assert relations(statements.own_participation(own.pk, hashes)) == expected
    assert statements.own_participation(other.pk, hashes) is None
    assert statements.own_participation(own.pk, []) is None


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no connection to lose")
def test_a_hang_up_is_noticed_between_pings(db):
    other = connection.copy()
    try:
        ((pid,),) = other.run_prepared("SELECT pg_backend_pid()", [])
        assert other.is_usable()
        assert other.is_usable()
        connection.run_prepared("SELECT pg_terminate_backend(%s::integer, 5000)", [pid])
        assert not other.is_usable()
    finally:
        other.close()
