"""Counts over a large dataset or its batches that labelling does not change, kept until something does."""

from collections.abc import Callable, Sequence
from typing import Any

import orjson
from django.db import transaction
from django.db.models import OuterRef, Subquery

from accounts.models import AuditEvent
from datasets.models import Conversation, Dataset, StoredCount

MAX_CONVERSATIONS_ON_THE_SPOT = 2000
_CHANGES_NO_COUNT = (
    r"^(export|release|report|token|webhook|member|invit[a-z]*|join_link|script|identity|message"
    r"|participation|pay|payment|dispute|work)\.|viewed$"
)
# Not just the last: an event with a lower id may commit later.
_EVENTS_IN_A_STAMP = 20


def large_among(datasets: Sequence[Dataset]) -> list[Dataset]:
    own = Conversation.objects.filter(dataset=OuterRef("pk")).order_by("dataset", "pk").values("pk")
    beyond = Subquery(own[MAX_CONVERSATIONS_ON_THE_SPOT : MAX_CONVERSATIONS_ON_THE_SPOT + 1])
    rows = Dataset.objects.filter(pk__in=[dataset.pk for dataset in datasets]).values_list("pk", beyond)
    large = {pk for pk, found in rows if found}
    return [dataset for dataset in datasets if dataset.pk in large]


def stored_count(dataset: Dataset, key: str, count: Callable[[], Any], *, depends_on: object = "") -> Any:
    """What `count` gives, as JSON would hold it. An audit event or a new conversation outdates it."""
    if not large_among([dataset]):
        return orjson.loads(_as_json(count()))
    # The stamp and the row come first, so that a change or a `forget_counts` meanwhile is not lost.
    stamp = f"{_stamp(dataset)} {depends_on}"
    row = StoredCount.objects.get_or_create(dataset=dataset, key=key)[0]
    if row.stamp != stamp:
        row.value = _as_json(count())
        StoredCount.objects.filter(pk=row.pk).update(stamp=stamp, value=row.value)
    return orjson.loads(row.value)


def forget_counts(dataset_id: int) -> None:
    """For a change that leaves no audit event, or that may remove a metadata key."""
    transaction.on_commit(StoredCount.objects.filter(dataset=dataset_id).delete, robust=True)


def _stamp(dataset: Dataset) -> str:
    events = AuditEvent.objects.filter(project=dataset.project_id).exclude(action__regex=_CHANGES_NO_COUNT)
    latest = events.order_by("-pk").values_list("pk", flat=True)[:_EVENTS_IN_A_STAMP]
    newest = dataset.conversations.filter(is_ready=True).order_by("-pk").values_list("pk", flat=True).first()
    return f"{sum(latest)}:{newest}"


def _as_json(value: Any) -> str:
    # Postgres gives a sum of ids as a Decimal.
    return orjson.dumps(value, default=int, option=orjson.OPT_NON_STR_KEYS).decode()
