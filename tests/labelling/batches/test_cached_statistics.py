"""Whatever is served as fresh equals a fresh computation, after any run of actions."""

import random
import re
import threading
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import pairwise

import orjson
import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.labelling.assignments import leases
from annotation.labelling.batches.lifecycle import close_batch, open_batch
from annotation.labelling.batches.overview import LABELS, PROGRESS
from annotation.labelling.batches.pilot import pilot_size
from annotation.labelling.statistics import triggers
from annotation.labelling.statistics.triggers import WATCHES
from annotation.models import (
    AgreementFigures,
    Annotation,
    Assignment,
    ComparedItem,
    Consensus,
    DisputeQueue,
    Label,
    StoredFigures,
    StoredReport,
)
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.review.services import mask_span, open_case, reviewing
from annotation.quality.adjudication.counts import count_disputes, count_partly_rated
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.adjudication.leases import disputes_in
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.consensus.resolutions import refresh_consensus, set_method
from annotation.quality.workers.figures import WORKER_FIGURES
from annotation.quality.workers.status import exclude_worker
from annotation.reports.services import Spec, choices_for, current_report
from annotation.templatetags.labels import dataset_label_counts
from annotation.workflows import submit
from common.refusal import Refusal
from datasets import stored_counts
from datasets.masking.tokens import KIND_OF_TOKEN
from datasets.metadata import meta_keys
from datasets.models import ChangeCount, Review, StoredCount, Turn
from datasets.versions import Part, merge_change_counts, versions_of
from jobs.models import Job
from tests.factories.adjudication import rate
from tests.factories.gold import add_gold
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch

MOTIVES = ("convo", "assist", "joke")
CACHES = (StoredFigures, AgreementFigures, StoredReport, StoredCount, ComparedItem)
# What is worked out from the watched tables.
DERIVED = {model._meta.db_table for model in (*CACHES, DisputeQueue, ChangeCount)}
DERIVED |= {"annotation_dispute", "annotation_dispute_skipped_by", "annotation_unresolved"}
# A decision is published as resolutions.
DERIVED |= {"annotation_decision"}


class Actions:
    def __init__(self, batch, lead, seed):
        self.batch_id, self.lead, self.random = batch, lead, random.Random(seed)

    @property
    def batch(self):
        return fresh(self.batch_id)

    def one(self, rows):
        if not rows.exists():
            raise Refusal("Nothing is left to act on.")
        return self.random.choice(list(rows.order_by("pk")))

    def conversation(self):
        return self.one(self.batch.dataset.conversations.released())

    def answers(self):
        return crd_answers(motive=self.random.choice(MOTIVES))

    def submit(self):
        worker = enrol(self.batch)
        for _ in range(2):
            if assignment := leases.claim(fresh(worker)):
                submit.submit(assignment, self.answers())

    def revise(self):
        done = Assignment.objects.filter(state="submitted", enrolment__standing="active")
        submit.submit(self.one(done.filter(item__is_erased=False)), self.answers())

    def exclude(self):
        exclude_worker(self.one(self.batch.enrolments), reason="Random answers", actor=self.lead)

    def erase(self):
        erase_conversation(self.conversation(), actor=self.lead)

    def mask(self):
        conversation = self.conversation()
        with reviewing(
            conversation, "masked", version=open_case(conversation).version, actor=self.lead
        ) as act:
            mask_span(act, 1, 0, 0, 4, next(iter(KIND_OF_TOKEN)))

    def adjudicate(self):
        case = DisputeCase(self.one(disputes_in(self.batch).filter(question="motive")))
        settle(case.dispute, reviewer=self.lead, version=case.version, rater="A")

    def gold(self):
        add_gold(self.batch, self.conversation())

    def import_labels(self):
        given = Annotation.objects.create(
            conversation=self.conversation(), scheme="crd", annotator="Theirs", source="imported"
        )
        Label.objects.create(annotation=given, turn=0, question="motive", value='"joke"')

    def import_conversation(self):
        new = self.batch.dataset.conversations.create(
            name="new", fingerprint="new", turn_count=1, meta={"a": 1}
        )
        Turn.objects.create(conversation=new, index=0, role="user", text="Is anybody there?")
        self.batch.dataset.conversations.filter(pk=new.pk).update(is_ready=True)

    def change_method(self):
        set_method(self.batch, "majority", actor=self.lead)

    def close_or_open(self):
        (close_batch if self.batch.state == "open" else open_batch)(self.batch, actor=self.lead)

    def update_labels(self):
        counted = Annotation.objects.counted().filter(batch=self.batch)
        Label.objects.filter(annotation=self.one(counted), question="motive").update(value='"reset"')

    def update_annotations(self):
        Annotation.objects.filter(pk=self.one(Annotation.objects.counted()).pk).update(is_surplus=True)

    def update_conversations(self):
        same = self.batch.dataset.conversations.filter(pk=self.conversation().pk)
        same.update(review=Review.FLAGGED, meta={"arm": "b"})

    def update_turns(self):
        Turn.objects.filter(index=0).update(text="Why, why, why would you say such a thing to me?")

    def update_times(self):
        Assignment.objects.update(active_seconds=self.random.randrange(5, 50))


ACTIONS = (
    *("submit", "revise", "exclude", "erase", "mask", "adjudicate", "gold", "import_labels"),
    *("import_conversation", "change_method", "close_or_open", "update_labels", "update_annotations"),
    *("update_conversations", "update_turns", "update_times"),
)


def served(batch):
    """Each kind of figure, or None where it is not served as fresh."""

    def unless_stale(figures, freshness):
        return None if freshness.is_stale else figures

    batch = fresh(batch)
    agreement, (consensus, job) = current_figures(batch), refresh_consensus(batch, actor=None)
    unread = refresh_queue(batch)
    is_compared = not unread and not Job.objects.filter(kind="disputes", finished_at=None).exists()
    resolutions = batch.resolutions.order_by("conversation", "turn", "question")
    return {
        **{each.name: unless_stale(*each.current(batch)) for each in (PROGRESS, LABELS, WORKER_FIGURES)},
        "agreement": None if agreement.is_stale else (agreement.row.headlines, agreement.row.details),
        "consensus": None
        if job
        else (orjson.loads(consensus.summary), list(resolutions.values_list("value"))),
        "disputes": count_disputes(batch) if is_compared else None,
        "report": unless_stale(*current_report(Spec(batch))),
        "dataset's report": unless_stale(*current_report(Spec(batch.dataset))),
        "counts": (
            *(pilot_size(batch), count_partly_rated(batch), meta_keys(batch.dataset)),
            *(dataset_label_counts(batch.dataset), choices_for(batch)),
        ),
    }


def settled(batch, run_jobs):
    """What is served first as fresh, which for a large batch may take a job."""
    first = served(batch)
    run_jobs()
    Job.objects.update(finished_at=timezone.now() - timedelta(days=1))
    if None not in first.values():
        return first
    return {name: later if first[name] is None else first[name] for name, later in served(batch).items()}


@contextmanager
def nothing_cached(monkeypatch):
    with transaction.atomic(), monkeypatch.context() as patch:
        patch.setattr(stored_counts, "SYNCHRONOUS_LIMIT", 10**6)
        for model in (*CACHES, DisputeQueue):
            model.objects.all().delete()
        Consensus.objects.update(fingerprint="", job=None)
        patch.setitem(vars(PROGRESS), "is_large", lambda batch: False)
        yield
        transaction.set_rollback(True)


@pytest.fixture
def batch(project):
    batch = make_batch(project, conversations=5, raters=2)
    for motives in (("convo", "convo", "joke", "joke"), ("assist", "joke", "convo", "assist")):
        worker = enrol(batch)
        for motive in motives:
            rate(worker, crd_answers(motive=motive))
    return batch


@pytest.mark.parametrize(("seed", "limit", "steps"), [(1, 0, len(ACTIONS)), (2, 20_000, 4)])
def test_what_is_served_as_fresh_equals_a_fresh_computation(
    batch, lead, run_jobs, monkeypatch, seed, limit, steps
):
    monkeypatch.setattr(stored_counts, "SYNCHRONOUS_LIMIT", limit)
    actions, read, seen = Actions(batch, lead, seed), set(), [settled(batch, run_jobs)]
    for name in actions.random.sample(ACTIONS, steps):
        with suppress(Refusal):
            getattr(actions, name)()
        seen.append(settled(batch, run_jobs))
        connection.queries_log.clear()
        with nothing_cached(monkeypatch), CaptureQueriesContext(connection) as queries:
            for kind, figures in served(batch).items():
                assert figures is not None
                assert seen[-1][kind] == figures, f"{kind} after {name}"
        read.update(*(re.findall(r'(?:FROM|JOIN) "(\w+)"', query["sql"]) for query in queries))
    assert sum(before != after for before, after in pairwise(seen)) > steps / 2
    assert read - DERIVED <= {watch.table for watch in WATCHES}


def version(batch):
    return versions_of([batch.dataset_id], batch.pk).of(list(Part))


def test_an_autosave_or_work_on_another_batch_outdates_nothing(batch):
    assignment = leases.claim(enrol(batch))
    other = make_batch(batch.project)
    before = version(batch)
    Assignment.objects.filter(pk=assignment.pk).update(revision=5, active_seconds=3)
    batch.slots.filter(is_filled=False).update(expires_at=timezone.now())
    rate(enrol(other), crd_answers())
    merge_change_counts()
    assert version(batch) == before


def test_a_change_counts_after_a_reading_or_a_rollback_in_the_same_transaction(batch):
    seen = [version(batch)]
    for submitted in (7, 8):
        with transaction.atomic():
            batch.enrolments.update(submitted=0)
            transaction.set_rollback(True)
        batch.enrolments.update(submitted=submitted)
        seen.append(version(batch))
    assert seen[0] < seen[1] < seen[2]


def test_a_row_that_moves_outdates_both_batches(batch):
    other = make_batch(batch.project)
    worker = enrol(batch)
    before = version(batch), version(other)
    batch.enrolments.filter(pk=worker.pk).update(batch=other)
    assert version(batch) > before[0]
    assert version(other) > before[1]


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite counts every row")
def test_a_claim_and_a_submit_in_one_transaction_count_once(batch):
    worker = enrol(batch)
    before = version(batch)
    submit.submit(leases.claim(worker), crd_answers())
    assert version(batch) == before + 1


@pytest.mark.django_db(transaction=True)
def test_migrating_puts_missing_triggers_back_and_outdates_everything(batch):
    before = version(batch)
    triggers.before_migrations(plan=["any"])
    assert not triggers.are_triggers_current()
    call_command("migrate", verbosity=0)
    assert triggers.are_triggers_current()
    assert version(batch) > before


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_writers_do_not_wait_for_each_other_and_a_late_commit_counts(batch):
    first, last = Label.objects.earliest("pk"), Label.objects.latest("pk")
    seen = [version(batch)]

    def overtake():
        with connection.cursor() as cursor:
            cursor.execute("SET lock_timeout = '2s'")
        Label.objects.filter(pk=last.pk).update(value='"a"')
        merge_change_counts()
        seen.append(version(batch))
        connection.close()

    with transaction.atomic():
        Label.objects.filter(pk=first.pk).update(value='"b"')
        other = threading.Thread(target=overtake)
        other.start()
        other.join()
    assert seen[0] < seen[1] < version(batch)
