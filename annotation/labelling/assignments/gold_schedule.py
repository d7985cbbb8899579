"""When a worker is due a gold item, and which one. labelling/assignments/leases.py hands it out."""

import random
from math import ceil, floor
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet

from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Enrolment, Item, Slot
from annotation.models.quality import Gold
from datasets.models import withheld

# The first gold is a worker's second or third item, so that carelessness shows early.
# Never the first, which carries the questions about the worker: those answers must count.
EARLY = 3
_PRIME = 1_000_003


def is_due(enrolment: Enrolment) -> bool:
    """Each run of 1/rate submissions has one gold, at a seeded place. A skip does not dodge it."""
    rate, place = enrolment.batch.gold_rate, enrolment.submitted
    if rate <= 0:
        return False
    near = floor(place * rate)
    return any(_place(enrolment, run) == place for run in range(max(0, near - 1), near + 2))


def _place(enrolment: Enrolment, run: int) -> int:
    start, end = (ceil(edge / enrolment.batch.gold_rate) for edge in (run, run + 1))
    if run == 0:
        start, end = 1, min(end, EARLY)
    return _chance(enrolment, run).randrange(start, max(start + 1, end))


def _chance(enrolment: Enrolment, purpose: int | str) -> random.Random:
    return random.Random(f"gold {enrolment.batch.seed} {enrolment.pk} {purpose}")


def next_gold_item(enrolment: Enrolment, *, ordinary_work: QuerySet[Slot]) -> Item | None:
    """One whose conversation the worker has not met, and is not wanted for as a rater."""
    same_conversation = {"item__conversation": OuterRef("conversation")}
    met = Assignment.objects.filter(enrolment=enrolment, **same_conversation).exclude(
        item=OuterRef("pk"), state=AssignmentState.LAPSED
    )
    wants_raters = Slot.objects.filter(batch=enrolment.batch_id, is_filled=False, **same_conversation)
    items = Item.objects.filter(
        Exists(ordinary_work),
        ~Exists(met),
        ~Exists(wants_raters),
        pk__in=Gold.objects.in_use().filter(batch=enrolment.batch_id).values("item"),
        is_erased=False,
    ).exclude(withheld("conversation__"))
    own_order = F("pk") * _chance(enrolment, "order").randrange(1, _PRIME) % _PRIME
    return items.select_related("conversation").order_by(own_order).first()


def twins_in_use(enrolment: Enrolment) -> QuerySet[Gold, Any]:
    """The ordinary items that have a gold on them."""
    return Gold.objects.in_use().filter(batch=enrolment.batch_id).values("twin")


def twins_done_as_gold(enrolment: Enrolment, *states: str) -> QuerySet[Gold, Any]:
    """The ordinary items whose turns the worker has already had as a gold item."""
    return Gold.objects.filter(
        batch=enrolment.batch_id,
        twin__isnull=False,
        item__assignments__enrolment=enrolment.pk,
        item__assignments__state__in=states,
    ).values("twin")
