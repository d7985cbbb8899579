"""A prebuilt query gives what the ORM gives."""

from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.forms import model_to_dict

from accounts.prebuilt import insert, prebuilt, refresh, store
from annotation.models import Assignment, Slot
from annotation.workbench import leases
from datasets.models import Conversation, Turn
from tests.factories import make_dataset
from tests.workbench.cast import enrol, fresh, make_batch

AWKWARD = "100% o'clock %s \\ $1 😀"


def test_objects_and_their_relations_equal_the_orms(project, django_assert_num_queries):
    held = leases.claim(enrol(make_batch(project, meta=lambda number: {"n": [number, None]})))

    def build(pk, since):
        rows = Assignment.objects.filter(pk=pk, claimed_at__gte=since)
        return rows.select_related("item__conversation", "enrolment__batch__study", "participation")

    expected, query = build(held.pk, held.claimed_at).get(), prebuilt(build)
    with django_assert_num_queries(1):
        found = query(held.pk, held.claimed_at).get()
        assert found.participation is None
        assert not hasattr(found.enrolment.batch, "study")
        for reach in (lambda row: row, lambda row: row.item, lambda row: row.item.conversation):
            assert model_to_dict(reach(found)) == model_to_dict(reach(expected))
    assert query(held.pk, held.claimed_at + timedelta(microseconds=1)).first() is None
    with pytest.raises(Assignment.DoesNotExist):
        query(held.item.alias, held.claimed_at).get()


def test_neither_a_value_nor_a_constant_is_read_as_sql(project):
    make_dataset(project, 1, [{"role": "user", "text": text} for text in (AWKWARD, "plain", "%")])

    @prebuilt
    def others(texts):
        rows = Turn.objects.filter(text__in=texts).exclude(speaker=AWKWARD).exclude(text__startswith="%")
        return rows.annotate(odd=F("index") % 2).order_by("index").values_list("text", "odd", "meta")

    assert others([AWKWARD]).all() == [(AWKWARD, 0, {})]
    assert others(["plain", "%", AWKWARD]).all() == [(AWKWARD, 0, {}), ("plain", 1, {})]


def test_updates_take_other_columns_and_expressions_each_time(project):
    batch = make_batch(project, raters=2)
    slots = prebuilt(lambda position: Slot.objects.filter(position=position))
    first = batch.slots.order_by("position")[0].position
    assert slots(first).update(is_filled=True) == 2
    assert slots(first).update(position=F("position") + 10, is_filled=False) == 2
    assert slots(first + 10).update(position=F("position") + 20, is_filled=True) == 2
    assert slots(first).update(is_filled=False) == 0
    assert list(batch.slots.filter(is_filled=True).values_list("position", flat=True)) == [first + 30] * 2


def test_a_row_is_inserted_stored_and_refreshed(project):
    fields = {"dataset": make_dataset(project, 0), "turn_count": 0, "meta": {"big": 10**20, "text": AWKWARD}}
    row = Conversation(name="a", fingerprint="a", **fields)
    insert(row)
    assert not row._state.adding
    assert model_to_dict(fresh(row)) == model_to_dict(row)
    other = fresh(row)
    row.meta, row.name = {"n": [1]}, "not stored"
    store(row, "meta")
    refresh(other, "meta", "name")
    assert (other.meta, other.name) == ({"n": [1]}, "a")


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite keeps its own statements")
def test_postgres_keeps_the_statement_with_its_constants(db):
    prebuilt(lambda pk: Assignment.objects.filter(enrolment=pk, state="kept").values_list("pk"))(1).all()
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE '%$1%''kept''%'")
        assert cursor.fetchone() == (1,)
