"""What a batch's page shows. A small batch is read on the spot, a large one from stored figures."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from annotation.answers.counts import QuestionCounts, ValueCount
from annotation.batches.freshness import Keeper, Kept, has_many_answers
from annotation.batches.label_counts import label_counts_of
from annotation.batches.models import Batch
from annotation.batches.progress import Filling, Progress, filling_of, progress_of
from annotation.batches.workers import Activity, activity_of

MAX_RATINGS_ON_THE_SPOT = 3000


def _measure(batch: Batch) -> dict[str, Any]:
    enrolments = list(batch.enrolments.values_list("pk", flat=True))
    # One at a time, which bounds the rows in memory and the ids in a query.
    activity = {pk: each for one in enrolments for pk, each in activity_of([one]).items()}
    return {"filling": filling_of(batch), "activity": activity}


PROGRESS = Keeper("batch_progress", _measure, is_large=lambda batch: True)
LABELS = Keeper("label_counts", label_counts_of)


@dataclass(frozen=True)
class Overview:
    progress: Progress
    # Both are None where everything is read on the spot.
    activity: dict[int, Activity] | None = None
    kept: Kept | None = None


def overview_of(batch: Batch) -> Overview:
    if not batch.items.filter(position__gte=MAX_RATINGS_ON_THE_SPOT // batch.raters).exists():
        return Overview(progress_of(batch))
    kept = PROGRESS.current(batch)
    # Until the job is done: a lead who has changed the batch must see the change.
    if kept.figures is None or kept.has_new_basis:
        return Overview(progress_of(batch))
    activity = {
        int(pk): Activity(**each | {"last_at": each["last_at"] and datetime.fromisoformat(each["last_at"])})
        for pk, each in kept.figures["activity"].items()
    }
    return Overview(progress_of(batch, Filling(**kept.figures["filling"])), activity, kept)


def labels_of(batch: Batch) -> tuple[list[QuestionCounts], Kept | None]:
    if not LABELS.has_job(batch) and not has_many_answers(batch):
        return label_counts_of(batch), None
    kept = LABELS.current(batch)
    counts = [
        QuestionCounts(**each | {"values": [ValueCount(**value) for value in each["values"]]})
        for each in kept.figures or []
    ]
    return counts, kept
