"""Keeps a batch's disputes, and the resolutions that decisions make, in step with its ratings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Count, Q, Sum
from django.utils.translation import gettext as _

from accounts.access import STAFF
from annotation.labelling.statistics.cache import (
    batch_count,
    batch_of,
    fingerprint_of,
    has_many_items,
    is_at_rest,
    job_starter,
    refresh,
    reread,
    store,
)
from annotation.models.answers import Label, Resolution
from annotation.models.batches import Batch, BatchState, Item
from annotation.models.quality import (
    ALWAYS_REVIEWED,
    ComparedItem,
    Decision,
    DecisionMethod,
    Dispute,
    DisputeQueue,
)
from annotation.quality.adjudication.comparison import TurnComparison, compare, disagreement
from annotation.quality.adjudication.counts import adjust_counts, tally
from annotation.quality.adjudication.records import digest, read_records
from annotation.quality.ratings import counted_in
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from common.bulk import as_json
from jobs.kinds import JobKind
from jobs.queue import start_job
from jobs.runner import Run

# Raise it when the same ratings give other disputes or figures, so that stored ones are compared again.
EDITION = 2
ITEMS_A_STEP = 100
# So that the first look at a large batch answers at once. The next request carries on.
ITEMS_A_REQUEST = 1000
# Then it queues itself again, and lets other jobs through.
ITEMS_A_JOB = 20_000

# An item and a turn.
Unit = tuple[int, int | None]
# An assignment, its current annotation, and the value.
Rating = tuple[Any, int, Any]


def lock_queue(batch: Batch) -> None:
    DisputeQueue.objects.select_for_update().get_or_create(batch=batch)


def refresh_queue(batch: Batch) -> int:
    """Gives how many items are still to be compared. A large batch's are left to a job."""
    queue = DisputeQueue.objects.select_related("job").get_or_create(batch=batch)[0]

    def compare_now() -> None:
        # Only a job keeps the counts right.
        if queue.counts is not None:
            store(queue, {"counts": None})
        queue.unread = _catch_up(batch, ITEMS_A_REQUEST)

    freshness = refresh(
        queue,
        fingerprint_of(batch, EDITION),
        is_large=lambda: has_many_items(batch),
        compute=compare_now,
        start=job_starter(DISPUTES_JOB.name, batch, batch=batch.pk),
        is_awaited=is_at_rest(batch),
    )
    if freshness.is_stale and queue.counts is None:
        # Before the first job has looked, the queue must not pass for empty.
        return int(batch_count(batch, "items", batch.items.count))
    return queue.unread


def _work(run: Run) -> None:
    if (batch := batch_of(run)) is None:
        return
    stage = _("Comparing the ratings")
    with run.step():
        lock_queue(batch)
        # Afresh, since an erasure deletes disputes without a word to the queue.
        DisputeQueue.objects.filter(batch=batch).update(counts=tally(batch.disputes.all()))
    left = _catch_up(batch, ITEMS_A_JOB, lambda share: run.report(share, stage))
    with run.last_step():
        if left:
            successor = start_job(DISPUTES_JOB.name, project=batch.project, actor=None, batch=batch.pk)
            DisputeQueue.objects.filter(batch=batch).update(job=successor)


DISPUTES_JOB = JobKind("disputes", _work, "quick", watchers=STAFF)


def _catch_up(batch: Batch, most: int, report: Callable[[float], None] = lambda share: None) -> int:
    """Reads only the items whose ratings have changed, and at most so many. Gives how many are left."""
    now, batch = fingerprint_of(batch, EDITION), reread(batch)
    short = _short_of_raters(batch)
    totals = counted_in(batch).values_list("assignment__item").annotate(Count("pk"), Sum("pk"))
    ratings = {
        item: f"{EDITION}:{count}:{total}" for item, count, total in totals if item and item not in short
    }
    compared = dict(ComparedItem.objects.filter(item__batch=batch).values_list("item", "fingerprint"))
    # A decided item that has lost a rater is read at every change, to show that its ratings differ.
    decided = Decision.objects.filter(dispute__batch=batch, dispute__item__slots__is_filled=False)
    changed = sorted(
        {item for item in {*ratings, *compared} if ratings.get(item, "") != compared.get(item, "")}
    )
    due = [*changed[:most], *short.intersection(decided.values_list("dispute__item", flat=True))]
    for start in range(0, len(due), ITEMS_A_STEP):
        report(start / len(due))
        items = sorted(set(due[start : start + ITEMS_A_STEP]))
        with transaction.atomic():
            lock_queue(batch)
            compare_items(batch, items)
            ComparedItem.objects.filter(item__in=items).delete()
            ComparedItem.objects.bulk_create(
                ComparedItem(item_id=item, fingerprint=ratings[item]) for item in items if item in ratings
            )
            DisputeQueue.objects.filter(batch=batch).update(unread=max(len(changed) - start - len(items), 0))
    left = max(len(changed) - most, 0)
    DisputeQueue.objects.filter(batch=batch).update(
        unread=left, **{"fingerprint": ""} if left else now.columns
    )
    return left


def _short_of_raters(batch: Batch, items: Collection[int] | None = None) -> set[int]:
    if batch.state == BatchState.CLOSED:
        return set()
    slots = batch.slots.filter(is_filled=False)
    return set((slots if items is None else slots.filter(item__in=items)).values_list("item", flat=True))


def basis_of(batch: Batch, question: Question, ratings: Sequence[Rating]) -> str:
    """A new mask changes evidence and free text without any rater's doing, so there the revision counts."""
    by_revision = question.type in ALWAYS_REVIEWED
    return digest(batch, sorted((str(who), pk if by_revision else value) for who, pk, value in ratings))


def _ratings(annotations: Sequence[tuple[int, int, Any]]) -> dict[Unit, dict[str, list[Rating]]]:
    """Takes each annotation's id, item and assignment."""
    owners = {row[0]: row[1:] for row in annotations}
    found: dict[Unit, dict[str, list[Rating]]] = defaultdict(lambda: defaultdict(list))
    labels = Label.objects.filter(annotation__in=list(owners)).order_by("pk")
    for pk, turn, key, text in labels.values_list("annotation", "turn", "question", "value"):
        item, assignment = owners[pk]
        found[item, turn][key].append((assignment, pk, orjson.loads(text)))
    return found


def compare_items(batch: Batch, items: Collection[int]) -> None:
    """Call with the queue locked."""
    scheme, short = scheme_of(batch.scheme), _short_of_raters(batch, items)
    conversations = dict(Item.objects.filter(pk__in=items, is_erased=False).values_list("pk", "conversation"))
    owners = counted_in(batch).filter(assignment__item__in=items)
    rated = list(owners.values_list("pk", "assignment__item", "assignment"))
    ratings, raters = _ratings(rated), Counter(item for _pk, item, _assignment in rated)
    old = {(row.item_id, row.turn, row.question): row for row in Dispute.objects.filter(item__in=items)}
    current = list(
        Decision.objects.filter(dispute__item__in=items, is_current=True).select_related("dispute")
    )
    records = read_records(current, scheme.leaves)
    decisions: dict[Unit, dict[str, Decision]] = defaultdict(dict)
    for decision in current:
        decisions[decision.dispute.item_id, decision.dispute.turn][decision.dispute.question] = decision
    new = []
    moves: Counter[tuple[str, str]] = Counter()
    moves.subtract((row.question, row.state) for row in old.values())
    for unit in sorted({*ratings, *decisions}, key=lambda unit: (unit[0], unit[1] is None, unit[1])):
        item, turn = unit
        if item not in conversations:
            continue
        values = {key: [value for *_, value in given] for key, given in ratings[unit].items()}
        decided = {key: records[decision.pk].value for key, decision in decisions[unit].items()}
        result = compare(scheme, values, decided, options=batch.options, is_complete=item not in short)
        where = {"batch": batch, "conversation_id": conversations[item], "turn": turn}
        moves.update(result.states.items())
        for key, state in result.states.items():
            question = scheme.leaves[key]
            columns = {
                "state": state,
                "disagreement": disagreement(question, values.get(key, []), raters[item]),
                "basis": basis_of(batch, question, ratings[unit][key]),
            }
            if (row := old.pop((item, turn, key), None)) is None:
                new.append(Dispute(item_id=item, question=key, **where, **columns))
            elif any(getattr(row, name) != value for name, value in columns.items()):
                Dispute.objects.filter(pk=row.pk).update(**columns)
        if decided:
            _publish(where, batch.scheme.key, result, decisions[unit])
    Dispute.objects.filter(pk__in=[row.pk for row in old.values()]).delete()
    Dispute.objects.bulk_create(new)
    adjust_counts(batch, moves)


def _publish(
    where: dict[str, Any], scheme: str, result: TurnComparison, decisions: dict[str, Decision]
) -> None:
    """Replaces the consensus on what was decided, and on what the decisions rule out."""
    wanted = {
        key: (decisions[result.origins[key]].method, as_json(value)) for key, value in result.resolved.items()
    }
    rows = Resolution.objects.filter(**where)
    by_hand = Q(method__in=DecisionMethod.values)
    if wanted == {row.question: (row.method, row.value) for row in rows.filter(by_hand)}:
        return
    rows.filter(by_hand | Q(question__in={*result.resolved, *result.ruled_out})).delete()
    Resolution.objects.bulk_create(
        Resolution(**where, scheme=scheme, question=key, method=method, value=value)
        for key, (method, value) in wanted.items()
    )
