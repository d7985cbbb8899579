"""How many disputes a batch has. A large batch's queue keeps the counts, under its lock."""

from collections import Counter

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotation.labelling.statistics.cache import batch_count, has_many_items
from annotation.models.batches import Batch, BatchState, Slot
from annotation.models.quality import Dispute, DisputeQueue, DisputeState
from datasets.models import withheld
from datasets.versions import INPUTS

# By question, then by state.
Counts = dict[str, dict[str, int]]


def tally(disputes: QuerySet[Dispute]) -> Counts:
    return _plus({}, _pairs(disputes))


def count_disputes(batch: Batch) -> Counts:
    """Without the conversations that wait for a privacy review."""
    stored = _stored(batch)
    if stored is None:
        shown = batch.disputes.filter(conversation__is_ready=True).exclude(withheld("conversation__"))
        return tally(shown)
    hidden = batch.dataset.conversations.filter(withheld())
    moves: Counter[tuple[str, str]] = Counter()
    moves.subtract(_pairs(batch.disputes.filter(conversation__in=hidden)))
    return _plus(stored, moves)


def count_partly_rated(batch: Batch) -> int:
    """Items that have some ratings and wait for more, and so are not compared yet."""
    if batch.state == BatchState.CLOSED:
        return 0
    is_begun = Exists(Slot.objects.filter(item=OuterRef("item"), is_filled=True))
    items = Slot.objects.wanted().filter(is_begun, batch=batch).values("item").distinct()
    if not has_many_items(batch):
        return items.count()
    return int(batch_count(batch, "partly rated", items.count, parts=INPUTS))


def adjust_counts(batch: Batch, moves: Counter[tuple[str, str]]) -> None:
    if (stored := _stored(batch)) is not None:
        DisputeQueue.objects.filter(batch=batch).update(counts=_plus(stored, moves))


def _stored(batch: Batch) -> Counts | None:
    return DisputeQueue.objects.filter(batch=batch).values_list("counts", flat=True).first()


def _pairs(disputes: QuerySet[Dispute]) -> Counter[tuple[str, str]]:
    rows = disputes.values_list("question", "state").annotate(Count("pk"))
    return Counter({(key, state): count for key, state, count in rows})


def _plus(counts: Counts, moves: Counter[tuple[str, str]]) -> Counts:
    for (key, state), more in moves.items():
        states = counts.setdefault(key, dict.fromkeys(DisputeState.values, 0))
        states[state] = max(states[state] + more, 0)
    return {key: states for key, states in counts.items() if any(states.values())}
