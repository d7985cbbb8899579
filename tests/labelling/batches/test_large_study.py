"""A large study's pages, with the sizes at which they change their ways lowered to nothing."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from annotation.http.access.batches import question_or_404
from annotation.quality.adjudication import queue
from annotation.quality.adjudication.counts import count_disputes, tally
from annotation.quality.agreement import freshness as agreement
from annotation.quality.agreement.confusion_matrix import cases_in_cell
from annotation.quality.consensus import resolutions
from annotation.quality.workers.status import exclude_worker
from annotation.reports import services
from annotation.reports.document import Condition, Where
from annotation.reports.drill_down import first_turns_behind, turns_behind
from annotation.reports.spec import Spec
from annotation.studies.launch.services import set_up_study
from datasets import pagination, stored_counts
from datasets.models import Review
from jobs.models import Job
from tests.factories.adjudication import decide, rate
from tests.factories.labelling import crd_answers, enrol, make_batch

pytestmark = pytest.mark.one_database

PAGES = """
batches:detail workers:list agreement:overview consensus:overview adjudication:queue gold:list
launch:overview reports:batch
"""
SUMS_UP_A_LARGE_TABLE = re.compile(
    r'(COUNT|SUM)\(((?! FROM ).)* FROM "(annotation_(annotation|label|item|slot)|datasets_conversation)"'
)


@pytest.fixture
def batch(project, monkeypatch):
    """Two raters disagree on three conversations, and a fourth is left."""
    monkeypatch.setattr(stored_counts, "SYNCHRONOUS_LIMIT", 0)
    batch = make_batch(project, conversations=4, raters=2)
    for motive in ("convo", "assist"):
        worker = enrol(batch)
        for _ in range(3):
            rate(worker, crd_answers(motive=motive))
    return batch


def end_rests():
    Job.objects.exclude(finished_at=None).update(finished_at=timezone.now() - timedelta(days=1))


def test_no_page_sums_up_the_batch_even_while_labelling_goes_on(batch, lead, page_as, run_jobs):
    set_up_study(batch, actor=lead, consent_text="Do you agree?", quota_turns=20, reward=2)
    client = page_as(lead)
    addresses = [reverse(name, args=[batch.pk]) for name in PAGES.split()]
    addresses += [reverse(name, args=[batch.project_id]) for name in ("batches:overview", "batches:new")]

    def visit():
        with CaptureQueriesContext(connection) as queries:
            assert {
                client.get(each).status_code for each in [*addresses, batch.dataset.get_absolute_url()]
            } == {200}
        return [query["sql"] for query in queries if SUMS_UP_A_LARGE_TABLE.search(query["sql"])]

    assert visit()
    run_jobs()
    visit()
    rate(batch.enrolments.first(), crd_answers())
    # The report's paragraph is written once more, to leave out the agreement that has gone stale.
    visit()
    rate(batch.enrolments.last(), crd_answers())
    assert visit() == []


def test_figures_go_stale_with_a_submit_an_exclusion_or_a_decision(batch, lead, run_jobs):
    def stale():
        end_rests()
        found = {
            "agreement": agreement.current_figures(batch).is_stale,
            "consensus": resolutions.refresh_consensus(batch, actor=None)[1],
            "report": services.current_report(Spec(batch))[1].is_stale,
        }
        queue.refresh_queue(batch)
        run_jobs()
        return {name for name, is_stale in found.items() if is_stale}

    assert len(stale()) == 3
    assert stale() == set()
    decide(batch, lead, rater="A")
    assert stale() == {"consensus", "report"}
    rate(batch.enrolments.first(), crd_answers())
    assert len(stale()) == 3
    exclude_worker(batch.enrolments.first(), reason="Random answers", actor=lead)
    assert len(stale()) == 3
    assert stale() == set()


def test_jobs_find_the_disputes_and_the_queue_keeps_their_counts(batch, lead, run_jobs, monkeypatch):
    monkeypatch.setattr(queue, "ITEMS_A_JOB", 2)
    assert queue.refresh_queue(batch) == 4
    assert not batch.disputes.exists()
    run_jobs()
    run_jobs()
    assert Job.objects.filter(kind="disputes").count() == 2
    assert queue.refresh_queue(batch) == 0
    decide(batch, lead, rater="A")
    assert count_disputes(batch) == tally(batch.disputes.all())
    assert count_disputes(batch)["motive"] == {"open": 2, "waiting": 0, "settled": 1, "moot": 0}
    batch.dataset.conversations.filter(disputes__state="open").update(review=Review.FLAGGED)
    assert count_disputes(batch)["motive"]["open"] == 0


def test_the_turns_behind_a_figure_are_the_same_when_read_in_stretches(batch, monkeypatch):
    rate(batch.enrolments.first(), crd_answers())
    resolutions.resolve_batch(batch)
    question = question_or_404(batch, "motive")
    cases = list(cases_in_cell(batch, question, "convo", "assist"))
    where = Where(conditions=[Condition(question="naturalness", value="nat")], group="All")
    monkeypatch.setattr(pagination, "_FIRST_STRETCH", 1)
    assert list(cases_in_cell(batch, question, "convo", "assist")) == cases
    assert list(first_turns_behind(Spec(batch), where)) == turns_behind(Spec(batch), where)
    assert (len(cases), len(turns_behind(Spec(batch), where))) == (3, 4)
