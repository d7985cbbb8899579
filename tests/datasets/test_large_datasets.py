import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts import audit
from datasets import pagination, search, search_index, stored_counts
from datasets.filters import filter_conversations
from datasets.models import Turn
from datasets.search_index import segments, update_search_index
from datasets.stored_counts import stored_count
from datasets.views import datasets
from jobs.models import Job
from tests.factories.datasets import make_dataset

WORDS = ("HERON", "chat 3", "C11", "ΟΔΌΣ", "straße", "a.b*", "turn", "nowhere", "of", "İzmir", "egret")

on_postgres = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no search index")


@pytest.fixture
def dataset(project, monkeypatch):
    monkeypatch.setattr(stored_counts, "SYNCHRONOUS_LIMIT", 20)
    monkeypatch.setattr(search, "_SAMPLED_CONVERSATIONS", 3)
    monkeypatch.setattr(search_index, "MAX_UNINDEXED_TURNS", 4)
    monkeypatch.setattr(search_index, "SHORTEST_SEGMENT_TURNS", 6)
    monkeypatch.setattr(datasets, "PAGE_SIZE", 2)
    dataset = make_dataset(project, 12)
    turns = Turn.objects.filter(conversation__name__in=["c3", "c4", "c5", "c10"], index=1)
    turns.update(text="A heron on the οδός, by the Straße to İzmir: a.b*")
    dataset.conversations.filter(name="c7").update(meta={"title": "An Egret"})
    return dataset


def found(dataset):
    return [
        set(filter_conversations(dataset, {"q": words}).values_list("name", flat=True)) for words in WORDS
    ]


def build(run_jobs):
    # An index cannot be made while this transaction's foreign keys are still to be checked.
    connection.check_constraints()
    update_search_index()
    run_jobs()


def test_a_count_is_kept_until_something_may_have_changed_it(dataset):
    numbers = iter(range(9))

    def count():
        return stored_count(dataset, "test", lambda: next(numbers))

    assert (count(), count()) == (0, 0)
    audit.record("export.started", project=dataset.project, actor=None)
    assert count() == 0
    dataset.conversations.filter(name="c1").delete()
    assert count() == 1
    dataset.conversations.create(name="new", fingerprint="new", is_ready=True)
    assert count() == 2
    dataset.conversations.create(name="staged", fingerprint="staged", is_ready=False)
    assert count() == 2
    Turn.objects.update(meta={"mood": "calm"})
    assert (count(), count()) == (3, 3)


def test_a_long_result_is_counted_only_as_far_as_it_is_read(dataset, lead, page_as, monkeypatch):
    monkeypatch.setattr(pagination, "MAX_COUNTED", 4)

    def page(number):
        return page_as(lead).get(dataset.get_absolute_url(), {"q": "turn", "page": number})

    assert "More than 4 conversations" in page(1).text
    assert page(5).context["page"].has_next()
    for number in (6, 99):
        assert "<strong>12 conversations" in page(number).text
        assert [each.name for each in page(number).context["page"]] == ["c10", "c11"]


@on_postgres
def test_search_finds_the_same_with_its_indexes(dataset, run_jobs):
    before = found(dataset)
    assert before[0] == before[3] == {"c3", "c4", "c5", "c10"}
    assert before[-1] == {"c7"}
    build(run_jobs)
    assert [each.through - segments()[0].through for each in segments()] == [0, 3, 9]
    with CaptureQueriesContext(connection) as queries, connection.cursor() as cursor:
        assert found(dataset) == before
        # So few rows would otherwise be read faster without.
        cursor.execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
        # After rows were updated in place, Postgres keeps a new index from the transaction that made it.
        cursor.execute("UPDATE pg_index SET indcheckxmin = false WHERE indrelid = 'datasets_turn'::regclass")
        cursor.execute("ALTER TABLE datasets_turn DROP CONSTRAINT one_turn_an_index")
        cursor.execute("EXPLAIN " + next(query["sql"] for query in queries if "UNION" in query["sql"]))

        assert "search_text_" in str(cursor.fetchall())
        assert found(dataset) == before


@on_postgres
def test_later_conversations_are_found_before_and_after_they_are_indexed(dataset, run_jobs):
    build(run_jobs)
    kept = segments()[:-1]
    for number in range(3):
        update_search_index()
        assert Job.objects.count() == 1
        late = dataset.conversations.create(
            name=f"l{number}", fingerprint=number, is_ready=True, turn_count=2
        )
        late.turns.create(index=0, role="user", text="Another heron")
    before = found(dataset)
    assert len(before[0]) == 7
    build(run_jobs)
    assert (segments()[: len(kept)], segments()[-1].through) == (kept, late.pk)
    assert found(dataset) == before


@on_postgres
def test_a_page_of_results_stops_at_the_segment_that_fills_it(dataset, lead, page_as, run_jobs):
    build(run_jobs)
    first, last = (page_as(lead).get(dataset.get_absolute_url(), {"q": "heron", "page": n}) for n in (1, 2))
    assert "More than 2 conversations" in first.text
    assert "<strong>4 conversations" in last.text
    assert [each.name for page in (first, last) for each in page.context["page"]] == ["c3", "c4", "c5", "c10"]


@on_postgres
def test_without_the_right_to_make_the_extension_search_still_works(dataset):
    with connection.cursor() as cursor:
        cursor.execute("CREATE ROLE without_rights; GRANT pg_read_all_data TO without_rights")
        cursor.execute("SET LOCAL ROLE without_rights")
    update_search_index()
    assert not Job.objects.exists()
    assert len(found(dataset)[0]) == 4
