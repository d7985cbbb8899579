from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from annotation.labelling.batches import worker_progress
from annotation.labelling.batches.lifecycle import close_batch
from annotation.labelling.batches.progress import Progress, Ratings, progress_of, ratings_of
from annotation.models.assignments import Assignment
from annotation.workflows.submit import flag


def described(batch):
    return worker_progress.describe_workers(batch, list(worker_progress.enrolments_of(batch).order_by("pk")))


def test_progress_counts_each_kind_of_work(batch, lead, join):
    first, second, late, gone = join(), join(), join(), join()
    first.submit()
    second.submit()
    first.submit()
    flag(second.skip(), kind="broken", reason="Cut off")
    held = late.claim()
    first.claim()
    gone.claim()
    gone.let_lease_end()
    close_batch(batch, actor=lead)
    held.enrolment.batch.refresh_from_db()
    late.submit(held)
    assert progress_of(batch) == Progress(
        wanted=8,
        filled=3,
        conversations=4,
        items=4,
        declined=0,
        complete=1,
        held=1,
        skips=1,
        surplus=1,
        flags=1,
        workers=4,
    )
    assert ratings_of([batch]) == [(batch, Ratings(wanted=8, filled=3, conversations=4, items=4))]


def test_pace_is_the_median_of_active_time(batch, join):
    worker = join()
    join()
    for seconds in (10, 900, 30):
        worker.submit(seconds=seconds)
    worker.skip()
    busy, idle = described(batch)
    assert (busy.submitted, busy.skips, busy.seconds_per_conversation, busy.seconds_per_turn) == (
        3,
        1,
        30,
        15,
    )
    assert (idle.submitted, idle.seconds_per_conversation, idle.last_active_at) == (0, None, None)


def test_pace_without_active_time_runs_from_claim_to_submit(batch, join):
    join().submit()
    Assignment.objects.update(claimed_at=F("finished_at") - timedelta(seconds=8))
    assert described(batch)[0].seconds_per_conversation == 8


def test_pace_follows_the_latest_submissions(batch, join, monkeypatch):
    monkeypatch.setattr(worker_progress, "PACE_WINDOW", 2)
    worker = join()
    for seconds in (100, 100, 2, 4):
        worker.submit(seconds=seconds)
    assert described(batch)[0].seconds_per_conversation == 3


def test_a_renewed_lease_counts_as_activity(batch, join):
    worker = join()
    worker.claim()
    saved_at = timezone.now() - timedelta(minutes=5)
    Assignment.objects.update(claimed_at=saved_at - timedelta(hours=1))
    worker.enrolment.slots.update(expires_at=saved_at + timedelta(minutes=batch.lease_minutes))
    assert described(batch)[0].last_active_at == saved_at
