"""Telling that a large batch has changed, without reading it."""

from collections.abc import Callable
from typing import Any

from django.db.models import Sum

from annotation.batches.models import Batch
from datasets.stored_counts import stored_count

MAX_ITEMS_ON_THE_SPOT = 2000


def has_many_items(batch: Batch) -> bool:
    beyond = batch.items.filter(position__gte=MAX_ITEMS_ON_THE_SPOT, is_gold=False).order_by("position")
    return bool(beyond.values_list("pk")[:1])


def batch_count(batch: Batch, name: str, count: Callable[[], Any], *, depends_on: object = "") -> Any:
    """For what a lead can change and a submit cannot."""
    return stored_count(batch.dataset, f"batch {batch.pk} {name}", count, depends_on=depends_on)


def latest_annotation(batch: Batch) -> int | None:
    return batch.annotations.current().without_runs().order_by("-pk").values_list("pk", flat=True).first()


def labelling_stamp(batch: Batch) -> str:
    """Changes with every submit. The sum tells of one that commits after another with a higher id."""
    return f"{latest_annotation(batch)}:{batch.enrolments.aggregate(all=Sum('submitted'))['all']}"


def quick_stamp(batch: Batch) -> str:
    """What is not a submit, such as an erasure, leaves an audit event."""
    event = batch.project.audit_events.order_by("-pk").values_list("pk", flat=True).first()
    return f"{labelling_stamp(batch)}:{event}"
