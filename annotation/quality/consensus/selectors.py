"""Which resolutions stand: an adjudicated one outranks the consensus beneath it."""

from typing import Any

from django.db.models import Case, Exists, F, IntegerField, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce
from django.db.models.lookups import Exact

from annotation.models.answers import Resolution
from annotation.models.quality import BY_HAND, Reason, Unresolved

_BY_HAND = Q(method__in=BY_HAND, batch__isnull=False)


def standing(resolutions: QuerySet[Resolution]) -> QuerySet[Resolution]:
    """At most one for a batch, turn and question. Imported ones, which have no batch, all stand."""
    is_moot = Exists(_at_same_place(Unresolved.objects.filter(reason=Reason.MOOT)))
    return resolutions.filter((_BY_HAND & ~is_moot) | (~_BY_HAND & ~_is_adjudicated()))


def still_open(unresolved: QuerySet[Unresolved]) -> QuerySet[Unresolved]:
    return unresolved.filter(~_is_adjudicated())


def with_tally(resolutions: QuerySet[Resolution]) -> QuerySet[Any]:
    """Adds `tally`: the row's `extra` or, for an adjudication, the votes that it settled."""
    beneath = (
        _at_same_place(rows).values("extra")[:1]
        for rows in (Resolution.objects.exclude(method__in=BY_HAND), Unresolved.objects.all())
    )
    votes = Coalesce(*beneath, Value("{}"), output_field=TextField())
    return resolutions.annotate(tally=Case(When(_BY_HAND, then=votes), default=F("extra")))


def _is_adjudicated() -> Exists:
    return Exists(_at_same_place(Resolution.objects.filter(method__in=BY_HAND)))


def _at_same_place(rows: QuerySet[Any]) -> QuerySet[Any]:
    own, outer = (Coalesce(turn, -1, output_field=IntegerField()) for turn in (F("turn"), OuterRef("turn")))
    # The sum hides the batch's index, through which a planner would read the whole batch for each row.
    same_batch = Exact(F("batch_id") + 0, OuterRef("batch_id"))
    return rows.filter(
        Exact(own, outer), same_batch, conversation=OuterRef("conversation"), question=OuterRef("question")
    )
