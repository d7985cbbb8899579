"""What a collection has brought in."""

from dataclasses import dataclass

from django.db.models import Count, Q, Sum

from annotation.collect.models import Collection, Contribution
from annotation.collect.storing import failed_in, waiting_in
from datasets.models import WITHHELD, Conversation, ConversationQuerySet


@dataclass(frozen=True)
class Intake:
    conversations: int
    turns: int
    in_review: int
    contributors: int
    being_masked: int
    failed: int
    failure: str
    withdrew: int


def conversations_in(collection: Collection) -> ConversationQuerySet:
    given = Contribution.objects.filter(participation__study=collection.pk)
    return Conversation.objects.ready().filter(pk__in=given.values("conversation"))


def intake_of(collection: Collection) -> Intake:
    stored = conversations_in(collection).aggregate(
        conversations=Count("pk"),
        turns=Sum("turn_count", default=0),
        in_review=Count("pk", filter=Q(review__in=WITHHELD)),
    )
    people = collection.study.participations.aggregate(
        contributors=Count("enrolment", distinct=True, filter=Q(contributions__isnull=False)),
        withdrew=Count("enrolment", distinct=True, filter=Q(withdrawn_at__isnull=False)),
    )
    errors = list(failed_in(collection).order_by("pk").values_list("job__error", flat=True))
    return Intake(
        **stored,
        **people,
        being_masked=max(0, waiting_in(collection).count() - len(errors)),
        failed=len(errors),
        failure=(errors[-1] or "") if errors else "",
    )
