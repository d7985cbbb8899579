"""Counts over a large dataset or its batches that labelling does not change, cached until something does."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import orjson
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery

from datasets.models import Conversation, Dataset, StoredCount
from datasets.versions import Part, versions_of

# The most turns, or answers, that a request reads to compute a statistic.
SYNCHRONOUS_LIMIT = 20_000
_TURNS_A_CONVERSATION = 10
ALL_BUT_WORK = (Part.CONVERSATIONS, Part.ADDITIONS, Part.SETUP)


def synchronous_conversations() -> int:
    """The limit in conversations or items, which an index can count where it cannot count their turns."""
    return SYNCHRONOUS_LIMIT // _TURNS_A_CONVERSATION


def is_over_limit(rows: QuerySet[Any] | int) -> bool:
    return rows > SYNCHRONOUS_LIMIT if isinstance(rows, int) else rows[SYNCHRONOUS_LIMIT:].exists()


def large_among(datasets: Sequence[Dataset]) -> list[Dataset]:
    own = Conversation.objects.filter(dataset=OuterRef("pk")).order_by("dataset", "pk").values("pk")
    most = synchronous_conversations()
    beyond = Subquery(own[most : most + 1])
    rows = Dataset.objects.filter(pk__in=[dataset.pk for dataset in datasets]).values_list("pk", beyond)
    large = {pk for pk, found in rows if found}
    return [dataset for dataset in datasets if dataset.pk in large]


def stored_count(
    dataset: Dataset,
    key: str,
    count: Callable[[], Any],
    *,
    batch: int | None = None,
    parts: Collection[Part] = ALL_BUT_WORK,
    depends_on: object = "",
) -> Any:
    """What `count` gives, as JSON would hold it. A change to one of `parts` outdates it."""
    if not large_among([dataset]):
        return orjson.loads(_as_json(count()))
    # Taken first, so that a change meanwhile leaves the count stale.
    fingerprint = f"v{versions_of([dataset.pk], batch).of(parts)} {depends_on}"
    row = StoredCount.objects.get_or_create(dataset=dataset, key=key)[0]
    if row.fingerprint != fingerprint:
        row.value = _as_json(count())
        StoredCount.objects.filter(pk=row.pk).update(fingerprint=fingerprint, value=row.value)
    return orjson.loads(row.value)


def scrub_counts(dataset_id: int) -> None:
    """For an erasure or a mask. Stale counts are never served, but one may hold a metadata key."""
    transaction.on_commit(StoredCount.objects.filter(dataset=dataset_id).delete, robust=True)


def _as_json(value: Any) -> str:
    # Postgres gives a sum of ids as a Decimal.
    return orjson.dumps(value, default=int, option=orjson.OPT_NON_STR_KEYS).decode()
