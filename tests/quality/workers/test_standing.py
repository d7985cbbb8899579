import pytest

from accounts.models import AuditEvent
from annotation.labelling.answers.label_counts import label_counts_of
from annotation.labelling.assignments import leases
from annotation.labelling.batches.progress import progress_of
from annotation.models import Annotation, Label
from annotation.quality.ratings import counted_in
from annotation.quality.workers.status import exclude_worker, pause_worker, readmit_worker, resume_worker
from annotation.workflows import submit
from common.refusal import Refusal
from tests.factories.labelling import crd_answers, enrol, fresh, label_next, make_batch


@pytest.fixture
def worker(project):
    """Has submitted two of three conversations, and holds the third."""
    worker = enrol(make_batch(project, raters=1))
    label_next(worker)
    label_next(worker)
    leases.claim(fresh(worker))
    return fresh(worker)


def counted_ids(batch):
    return set(counted_in(batch).values_list("pk", flat=True))


def test_excluding_reopens_every_slot_and_deletes_nothing(worker, lead):
    batch, before = worker.batch, counted_ids(worker.batch)
    exclude_worker(worker, reason="Random answers", actor=lead)
    assert not batch.slots.exclude(holder=None).exists()
    assert (progress_of(batch).filled, label_counts_of(batch)[0].total) == (0, 0)
    assert counted_ids(batch) != before
    assert (Annotation.objects.count(), Label.objects.count(), fresh(worker).submitted) == (2, 4, 2)
    assert leases.claim(fresh(worker)) is None
    other = enrol(batch)
    assert all(label_next(other) for _ in range(3))
    assert AuditEvent.objects.get(action="worker.excluded").details["reason"] == "Random answers"


def test_undoing_at_once_restores_everything(worker):
    before = counted_ids(worker.batch)
    exclude_worker(worker, actor=None)
    readmit_worker(worker, actor=None)
    assert (counted_ids(worker.batch), progress_of(worker.batch).filled) == (before, 2)
    assert label_next(worker)


@pytest.mark.parametrize("take", [label_next, leases.claim])
def test_undoing_keeps_as_surplus_what_someone_else_has_taken(worker, take):
    exclude_worker(worker, actor=None)
    taken = take(enrol(worker.batch))
    readmit_worker(worker, actor=None)
    assert Annotation.objects.get(is_surplus=True).assignment.item == taken.item
    assert worker.slots.filter(is_filled=True).count() == progress_of(worker.batch).surplus == 1


def test_work_sent_while_excluded_counts_only_after_the_undo(worker):
    held = leases.claim(worker)
    exclude_worker(fresh(worker), actor=None)
    submit.submit(fresh(held), crd_answers())
    assert not counted_in(worker.batch).exists()
    readmit_worker(fresh(worker), actor=None)
    assert counted_in(worker.batch).count() == progress_of(worker.batch).filled == 3


def test_a_paused_worker_finishes_what_they_hold_and_gets_no_more(project):
    worker = enrol(make_batch(project))
    leases.claim(worker)
    pause_worker(fresh(worker), actor=None)
    assert label_next(worker)
    assert not label_next(worker)
    resume_worker(fresh(worker), actor=None)
    assert label_next(worker)


@pytest.mark.parametrize("verb", [pause_worker, resume_worker])
def test_an_exclusion_is_not_lifted_by_the_way(worker, verb):
    exclude_worker(fresh(worker), actor=None)
    with pytest.raises(Refusal, match="Undo the exclusion"):
        verb(worker, actor=None)
