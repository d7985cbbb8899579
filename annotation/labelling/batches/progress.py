"""How far batches have got, and what workers have flagged or skipped.

Slots are read through the index of the unfilled ones. They are read in full only while a job changes a
batch's raters, since some are then missing or spare.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Case, Count, Exists, F, IntegerField, Max, OuterRef, Q, QuerySet, Sum, When
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from annotation.labelling.batches.lifecycle import rater_changes_of
from annotation.models.assignments import Assignment, AssignmentState, Flag
from annotation.models.batches import Batch, Item, Slot, Standing, in_use
from datasets.models import WITHHELD


def flags_of(batch: Batch) -> QuerySet[Flag]:
    # Starts from the few flags. Given a join, SQLite starts from every assignment.
    in_batch = Assignment.objects.filter(pk=OuterRef("assignment"), enrolment__batch=batch)
    return (
        Flag.objects.filter(Exists(in_batch))
        .select_related("assignment__enrolment__annotator", "assignment__item__conversation")
        .defer("assignment__draft")
        .order_by("-pk")
    )


def skips_of(batch: Batch) -> QuerySet[Assignment]:
    """Includes those with `declined_warning`, which count against nobody."""
    return (
        Assignment.objects.filter(enrolment__batch=batch, state=AssignmentState.SKIPPED)
        .select_related("enrolment__annotator", "item__conversation")
        .defer("draft")
        .order_by("-finished_at", "pk")
    )


@dataclass(frozen=True)
class Ratings:
    wanted: int
    filled: int
    conversations: int
    items: int

    @property
    def percent(self) -> int:
        return 100 * self.filled // self.wanted if self.wanted else 0

    @property
    def is_complete(self) -> bool:
        return self.filled == self.wanted


@dataclass(frozen=True)
class Progress(Ratings):
    complete: int
    held: int
    skips: int
    declined: int
    surplus: int
    flags: int
    workers: int
    in_review: int = 0
    added: int = 0
    paused_workers: int = 0
    excluded_workers: int = 0


@dataclass(frozen=True)
class Filling(Ratings):
    """The part of the progress that takes longer to read as the batch grows."""

    complete: int
    in_review: int
    added: int


@dataclass(frozen=True)
class Workload:
    """The ratings that are still wanted, their turns, and the most that one item lacks."""

    ratings: int
    turns: int
    most_raters: int


def turns_of(item: str = "") -> Any:
    """An item's turns, as an expression. `item` is the way to it, such as "item__"."""
    end = Coalesce(f"{item}end", f"{item}conversation__turn_count", output_field=IntegerField())
    return end - F(f"{item}start")


def workload_of(batch: Batch) -> Workload:
    if rater_changes_of(batch).exists():
        lacks = F("wants") - F("has")
        items = _counted_items(batch).annotate(length=turns_of())
        return Workload(
            **items.aggregate(
                ratings=Sum(lacks, default=0),
                turns=Sum(lacks * F("length"), default=0),
                most_raters=Max(lacks, default=0),
            )
        )
    unfilled = batch.slots.wanted()
    return Workload(
        **unfilled.aggregate(ratings=Count("*"), turns=Sum(turns_of("item__"), default=0)),
        **unfilled.values("item").annotate(n=Count("*")).aggregate(most_raters=Max("n", default=0)),
    )


def ratings_of(batches: Sequence[Batch]) -> list[tuple[Batch, Ratings]]:
    """For a list of batches, in three queries, and one more each if any has windows or adds raters."""
    ordinary = Item.objects.filter(in_use(), is_gold=False)
    for pilot in (batch for batch in batches if batch.pilot_end is not None):
        ordinary = ordinary.exclude(batch=pilot, position__gte=pilot.pilot_end)
    items = _per_batch(ordinary.filter(batch__in=batches))
    unfilled = _per_batch(Slot.objects.wanted().filter(batch__in=batches))
    windowed = [batch for batch in batches if batch.window]
    first_windows = _per_batch(ordinary.filter(batch__in=windowed, start=0))
    added = _added(batches)
    changing = {params["batch"] for params in rater_changes_of(*batches).values_list("params", flat=True)}
    rows: list[tuple[Batch, Ratings]] = []
    for batch in batches:
        if batch.pk in changing:
            rows.append((batch, _filling_by_item(batch)))
            continue
        count = items.get(batch.pk, 0)
        wanted = count * batch.raters + added.get(batch.pk, 0)
        filled = max(0, wanted - unfilled.get(batch.pk, 0))
        rows.append((batch, Ratings(wanted, filled, first_windows.get(batch.pk, count), count)))
    return rows


def _per_batch(rows: QuerySet[Item] | QuerySet[Slot]) -> dict[int, int]:
    return dict(rows.values_list("batch").annotate(count=Count("*")))


def _added(batches: Sequence[Batch]) -> dict[int, int]:
    adaptive = [batch for batch in batches if batch.max_raters]
    items = Item.objects.filter(in_use(), batch__in=adaptive, is_gold=False, extra_raters__gt=0)
    return dict(items.values_list("batch").annotate(Sum("extra_raters")))


def _counted_items(batch: Batch) -> QuerySet[Any]:
    """The ratings that each wants and has. Slow, but right whether or not its slots have been changed yet."""
    # Slots that were added for disagreement count towards a higher number of raters.
    with_added = When(extra_raters__gt=0, then=Greatest(Count("slots"), batch.raters))
    return (
        _ordinary(batch)
        .values("pk")
        .annotate(
            wants=Case(with_added, default=batch.raters, output_field=IntegerField()),
            has=Count("slots", filter=Q(slots__is_filled=True)),
        )
    )


def _ordinary(batch: Batch) -> QuerySet[Item]:
    return batch.items.filter(batch.handed_out, in_use(), is_gold=False)


def _filling_by_item(batch: Batch) -> Filling:
    ordinary, items = _ordinary(batch), _counted_items(batch)
    sums = items.aggregate(wanted=Sum("wants", default=0), filled=Sum("has", default=0), items=Count("pk"))
    short = ordinary.filter(pk__in=items.filter(has__lt=F("wants")).values("pk")).aggregate(
        all=Count("conversation", distinct=True),
        in_review=Count("conversation", distinct=True, filter=Q(conversation__review__in=WITHHELD)),
    )
    conversations = ordinary.filter(start=0).count() if batch.window else sums["items"]
    return Filling(
        **sums,
        conversations=conversations,
        complete=conversations - short["all"],
        added=sums["wanted"] - sums["items"] * batch.raters,
        in_review=short["in_review"],
    )


def filling_of(batch: Batch) -> Filling:
    if rater_changes_of(batch).exists():
        return _filling_by_item(batch)
    ordinary = _ordinary(batch)
    items = ordinary.count()
    conversations = ordinary.filter(start=0).count() if batch.window else items
    added = _added([batch]).get(batch.pk, 0)
    wanted = items * batch.raters + added
    unfilled = batch.slots.wanted().aggregate(
        slots=Count("*"),
        conversations=Count("item__conversation" if batch.window else "position", distinct=True),
        in_review=Count(
            "item__conversation", distinct=True, filter=Q(item__conversation__review__in=WITHHELD)
        ),
    )
    return Filling(
        wanted=wanted,
        filled=max(0, wanted - unfilled["slots"]),
        conversations=conversations,
        complete=conversations - unfilled["conversations"],
        items=items,
        added=added,
        in_review=unfilled["in_review"],
    )


def progress_of(batch: Batch, filling: Filling | None = None) -> Progress:
    """Exact, unless given a stored `filling`."""
    standings = dict(batch.enrolments.values_list("standing").annotate(count=Count("*")))
    skipped = skips_of(batch).aggregate(all=Count("*"), declined=Count("pk", filter=Q(declined_warning=True)))
    assignments = Assignment.objects.filter(enrolment__batch=batch)
    # From the few active assignments to their slots, since no index leads to the held slots.
    held = assignments.filter(
        state=AssignmentState.ACTIVE,
        item__slots__holder=F("enrolment"),
        item__slots__expires_at__gt=timezone.now(),
    )
    return Progress(
        **asdict(filling or filling_of(batch)),
        held=held.count(),
        flags=flags_of(batch).count(),
        workers=sum(standings.values()),
        paused_workers=standings.get(Standing.PAUSED, 0),
        excluded_workers=standings.get(Standing.EXCLUDED, 0),
        skips=skipped["all"] - skipped["declined"],
        declined=skipped["declined"],
        surplus=assignments.filter(is_surplus=True).count(),
    )
