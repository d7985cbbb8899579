"""What a worker's keys open.

A participant id is no secret, so a submission begun on the strength of one alone is "unproven". It is
kept apart both ways: its key opens nothing else of the annotator's, and their other keys do not open it.
"""

from django.db.models import Q

from accounts.models import Annotator
from accounts.secrets import hash_secret, new_secret
from annotation.crowd.journey.models import ExtraKey
from annotation.crowd.models import Participation


def whole_annotator(hashes: list[str], prefix: str = "") -> Q:
    """`prefix` is the lookup that reaches an annotator, such as "enrolment__annotator__"."""
    extra = ExtraKey.objects.filter(key_hash__in=hashes, participation=None).values("annotator")
    return Q(**{f"{prefix}key_hash__in": hashes}) | Q(**{f"{prefix}pk__in": extra})


def one_participation(hashes: list[str], prefix: str = "") -> Q:
    granted = ExtraKey.objects.filter(key_hash__in=hashes).exclude(participation=None)
    return Q(**{f"{prefix}pk__in": granted.values("participation")})


def participations_opened_by(hashes: list[str]) -> Q:
    return (whole_annotator(hashes, "enrolment__annotator__") & Q(is_proven=True)) | one_participation(hashes)


def owner_of(hashes: list[str]) -> Q:
    """Annotators for whom one of the keys opens anything."""
    extra = ExtraKey.objects.filter(key_hash__in=hashes).values("annotator")
    return Q(key_hash__in=hashes) | Q(pk__in=extra)


def key_for(participation: Participation, held: str | None) -> str:
    """A key that opens the participation: the browser's own if it can be. No other key stops working."""
    annotator = participation.enrolment.annotator
    is_theirs = held and Annotator.objects.filter(owner_of([hash_secret(held)]), pk=annotator.pk).exists()
    key = held if held and is_theirs else new_secret()
    hashed = hash_secret(key)
    if not Participation.objects.filter(participations_opened_by([hashed]), pk=participation.pk).exists():
        only = None if participation.is_proven else participation
        ExtraKey.objects.create(key_hash=hashed, annotator=annotator, participation=only)
    return key


def forget_extra_keys(annotator: Annotator) -> None:
    """For when the lead vouches for a worker with a new private link, which then opens all that is theirs."""
    ExtraKey.objects.filter(annotator=annotator).delete()
    Participation.objects.filter(enrolment__annotator=annotator).update(is_proven=True)
