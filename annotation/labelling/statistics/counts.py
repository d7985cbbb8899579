"""A batch's size and its cached counts, without reading it."""

from collections.abc import Callable, Collection
from typing import Any

from annotation.models.answers import Label
from annotation.models.batches import Batch
from datasets.stored_counts import ALL_BUT_WORK, is_over_limit, stored_count, synchronous_conversations
from datasets.versions import Part


def has_many_items(batch: Batch, *, times: int = 1) -> bool:
    """`times` is how often each would be read."""
    beyond = batch.items.filter(position__gte=synchronous_conversations() // times, is_gold=False)
    return bool(beyond.order_by("position").values_list("pk")[:1])


def has_many_answers(batch: Batch) -> bool:
    return is_over_limit(Label.objects.filter(annotation__batch=batch))


def batch_count(
    batch: Batch,
    name: str,
    count: Callable[[], Any],
    *,
    parts: Collection[Part] = ALL_BUT_WORK,
    depends_on: object = "",
) -> Any:
    """By default, for what a lead can change and a submit cannot."""
    key = f"batch {batch.pk} {name}"
    return stored_count(batch.dataset, key, count, batch=batch.pk, parts=parts, depends_on=depends_on)


def latest_annotation(batch: Batch) -> int | None:
    return batch.annotations.current().without_runs().order_by("-pk").values_list("pk", flat=True).first()
