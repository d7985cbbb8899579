"""What a batch's page shows. A small batch is read on the spot, a large one from stored figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from annotation.answers.counts import QuestionCounts, revive_counts
from annotation.batches.freshness import Keeper, Kept, has_many_answers
from annotation.batches.label_counts import label_counts_of
from annotation.batches.models import Batch, Item
from annotation.batches.progress import (
    Filling,
    Progress,
    Ratings,
    Workload,
    filling_of,
    progress_of,
    ratings_of,
    workload_of,
)
from annotation.batches.stamps import MAX_ITEMS_ON_THE_SPOT, has_many_items
from annotation.batches.workers import Activity, activity_of

MAX_RATINGS_ON_THE_SPOT = 3000


def _measure(batch: Batch) -> dict[str, Any]:
    enrolments = list(batch.enrolments.values_list("pk", flat=True))
    # One at a time, which bounds the rows in memory and the ids in a query.
    activity = {pk: each for one in enrolments for pk, each in activity_of([one]).items()}
    return {"filling": filling_of(batch), "activity": activity, "workload": workload_of(batch)}


PROGRESS = Keeper("batch_progress", _measure, is_large=lambda batch: True)
LABELS = Keeper("label_counts", label_counts_of)


@dataclass(frozen=True)
class Overview:
    progress: Progress
    # Both are None where everything is read on the spot.
    activity: dict[int, Activity] | None = None
    kept: Kept | None = None


def _is_large(batch: Batch) -> bool:
    beyond = batch.items.filter(position__gte=MAX_RATINGS_ON_THE_SPOT // batch.raters, is_gold=False)
    return bool(beyond.order_by("position").values_list("pk")[:1])


def _stored(batch: Batch) -> Kept | None:
    kept = PROGRESS.current(batch)
    # Until the job is done: a lead who has changed the batch must see the change.
    return None if kept.figures is None or kept.has_new_basis else kept


def listed_ratings(batches: Sequence[Batch]) -> list[tuple[Batch, Ratings]]:
    """`ratings_of` for a page, where the largest batches may be a minute or so behind."""
    beyond = Item.objects.filter(batch__in=batches, position=MAX_ITEMS_ON_THE_SPOT)
    large = set(beyond.values_list("batch", flat=True))
    stored = {batch: kept for batch in batches if batch.pk in large and (kept := _stored(batch))}
    ratings = dict(ratings_of([batch for batch in batches if batch not in stored]))
    ratings |= {batch: Filling(**kept.figures["filling"]) for batch, kept in stored.items()}
    return [(batch, ratings[batch]) for batch in batches]


def work_left(batch: Batch) -> Workload:
    """A large batch's may be a minute or so behind."""
    kept = _stored(batch) if has_many_items(batch) else None
    return Workload(**kept.figures["workload"]) if kept else workload_of(batch)


def overview_of(batch: Batch) -> Overview:
    kept = _stored(batch) if _is_large(batch) else None
    if kept is None:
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
    return revive_counts(kept.figures or []), kept
