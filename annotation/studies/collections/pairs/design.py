"""The lead's side: the rules, the pool, and how the pairs are doing."""

from typing import Any

from django.db import transaction
from django.db.models import Count, Prefetch, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.pairs import Pair, PairSetup, Seat
from annotation.studies.collections.pairs.personas import Persona, checked_pool
from annotation.studies.collections.pairs.seats import lock_room, present_in
from common.bounds import check_fields
from common.refusal import Refusal

RULES = ["least_turns", "most_turns", "max_length", "wait_minutes", "turn_minutes", "silence_seconds"]


@transaction.atomic
def change_setup(setup: PairSetup, *, actor: User | None, **changes: Any) -> None:
    """Takes any of `RULES`, and `personas`. Pairs under way keep their personas, turns and length."""
    lock_room(setup.pk)
    setup.refresh_from_db()
    for name, value in changes.items():
        setattr(setup, name, checked_pool(value) if name == "personas" else value)
    check_fields(setup, changes)
    if setup.least_turns > setup.most_turns:
        raise Refusal(_("The least turns cannot be more than the most turns."))
    setup.save()
    batch = setup.collection.study.batch
    details = {"batch": batch.pk, "fields": sorted(changes)}
    audit.record("collection.changed", project=batch.project, actor=actor, target=batch, **details)


@transaction.atomic
def import_personas(setup: PairSetup, found: list[Persona], *, replace: bool, actor: User | None) -> None:
    if not found:
        raise Refusal(_("The file has no personas."))
    lock_room(setup.pk)
    setup.refresh_from_db()
    # The new ones first, so that an error's number is the persona's place in the file.
    change_setup(setup, actor=actor, personas=found + ([] if replace else setup.personas))


def figures_of(setup: PairSetup) -> dict[str, int]:
    pairs = setup.pairs.aggregate(
        chatting=Count("pk", filter=Q(ending="")), ended=Count("pk", filter=~Q(ending=""))
    )
    seats = setup.seats.aggregate(
        unmatched=Count("pk", filter=Q(pair=None, left_at__isnull=False)),
        reports=Count("pk", filter=~Q(report="")),
        waited=Sum("waited_seconds", default=0),
    )
    waiting = present_in(setup.pk).filter(pair=None).count()
    return {"waiting": waiting, "waited_minutes": round(seats.pop("waited") / 60), **pairs, **seats}


def pairs_in(setup: PairSetup) -> QuerySet[Pair]:
    seats = Seat.objects.select_related("participation__enrolment__annotator").order_by("side")
    return setup.pairs.prefetch_related(Prefetch("seats", seats)).order_by("-pk")
