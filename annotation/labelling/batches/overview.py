"""What a batch's page shows. A small batch is read in the request, a large one from stored figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from annotation.labelling.answers.label_counts import QuestionCounts, label_counts_of, revive_counts
from annotation.labelling.batches.progress import (
    Filling,
    Progress,
    Ratings,
    Workload,
    filling_of,
    progress_of,
    ratings_of,
    workload_of,
)
from annotation.labelling.batches.worker_progress import Activity, activity_of
from annotation.labelling.statistics.cache import BatchStatistic, Freshness, has_many_answers, has_many_items
from annotation.models.batches import Batch, Item
from datasets.stored_counts import synchronous_conversations


def _measure(batch: Batch) -> dict[str, Any]:
    enrolments = list(batch.enrolments.values_list("pk", flat=True))
    # One at a time, which bounds the rows in memory and the ids in a query.
    activity = {pk: each for one in enrolments for pk, each in activity_of([one]).items()}
    return {"filling": filling_of(batch), "activity": activity, "workload": workload_of(batch)}


PROGRESS = BatchStatistic("batch_progress", _measure, is_large=lambda batch: True)
LABELS = BatchStatistic("label_counts", label_counts_of)


@dataclass(frozen=True)
class Overview:
    progress: Progress
    # Both are None where everything is read in the request.
    activity: dict[int, Activity] | None = None
    freshness: Freshness | None = None


def _stored(batch: Batch) -> tuple[Any, Freshness]:
    figures, freshness = PROGRESS.current(batch)
    # Until the job is done: a lead who has changed the batch must see the change.
    return None if freshness.has_new_basis else figures, freshness


def listed_ratings(batches: Sequence[Batch]) -> list[tuple[Batch, Ratings]]:
    """`ratings_of` for a page, where the largest batches may be a minute or so behind."""
    beyond = Item.objects.filter(batch__in=batches, position=synchronous_conversations())
    large = set(beyond.values_list("batch", flat=True))
    stored = {batch: figures for batch in batches if batch.pk in large and (figures := _stored(batch)[0])}
    ratings = dict(ratings_of([batch for batch in batches if batch not in stored]))
    ratings |= {batch: Filling(**figures["filling"]) for batch, figures in stored.items()}
    return [(batch, ratings[batch]) for batch in batches]


def work_left(batch: Batch) -> Workload:
    """A large batch's may be a minute or so behind."""
    figures = _stored(batch)[0] if has_many_items(batch) else None
    return Workload(**figures["workload"]) if figures else workload_of(batch)


def overview_of(batch: Batch) -> Overview:
    figures, freshness = _stored(batch) if has_many_items(batch, times=batch.raters) else (None, None)
    if figures is None:
        return Overview(progress_of(batch))
    activity = {
        int(pk): Activity(**each | {"last_at": each["last_at"] and datetime.fromisoformat(each["last_at"])})
        for pk, each in figures["activity"].items()
    }
    return Overview(progress_of(batch, Filling(**figures["filling"])), activity, freshness)


def labels_of(batch: Batch) -> tuple[list[QuestionCounts], Freshness | None]:
    if not LABELS.has_job(batch) and not has_many_answers(batch):
        return label_counts_of(batch), None
    figures, freshness = LABELS.current(batch)
    return revive_counts(figures or []), freshness
