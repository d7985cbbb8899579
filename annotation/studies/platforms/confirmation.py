"""Which of a Prolific study's submissions are still to be checked, and a lead's word for them."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts import audit
from accounts.models import User
from annotation.models.answers import Annotation
from annotation.models.batches import Batch
from annotation.models.collections import Contribution
from annotation.models.studies import Participation, Platform, Study, Verification
from common.refusal import Refusal
from datasets.models import Dataset


def with_work(participations: QuerySet[Participation]) -> QuerySet[Participation]:
    """Those that have labels or gave a chat."""
    labels = Annotation.objects.filter(assignment__participation=OuterRef("pk"))
    chats = Contribution.objects.filter(participation=OuterRef("pk"))
    return participations.filter(Exists(labels) | Exists(chats))


def unconfirmed(participations: QuerySet[Participation]) -> QuerySet[Participation]:
    """Those whose work counts although nothing shows that they came from Prolific."""
    return with_work(participations.filter(study__platform=Platform.PROLIFIC, verification="", left_out=""))


def refuse_while_unconfirmed(subject: Batch | Dataset) -> None:
    """For a release. A batch's also holds the chats that other studies gathered."""
    if isinstance(subject, Batch):
        held = subject.items.filter(is_gold=False).values("conversation")
        givers = Contribution.objects.filter(conversation__in=held, conversation__is_left_out=False)
        whose = Q(study=subject.pk) | Q(pk__in=givers.values("participation"))
    else:
        whose = Q(study__batch__dataset=subject)
    waiting = unconfirmed(Participation.objects.filter(whose)).order_by("study")
    if names := list(waiting.values_list("study__batch__name", flat=True)):
        words = ngettext(
            "%(n)d submission to %(studies)s has not been checked against Prolific.",
            "%(n)d submissions to %(studies)s have not been checked against Prolific.",
            len(names),
        ) % {"n": len(names), "studies": ", ".join(f"“{name}”" for name in dict.fromkeys(names))}
        advice = _(
            "On the study's Submissions page, sync with a token, upload Prolific's file of submissions, "
            "or vouch for them. Then make the release."
        )
        raise Refusal(f"{words} {advice}")


@transaction.atomic
def vouch(study: Study, *, actor: User) -> int:
    """For those that are unchecked now. Whatever Prolific says of them later wins."""
    ids = list(unconfirmed(study.participations.all()).values_list("pk", flat=True))
    count = study.participations.filter(pk__in=ids, verification="").update(verification=Verification.VOUCHED)
    if not count:
        raise Refusal(_("No submission is waiting to be checked."))
    batch = study.batch
    audit.record(
        "submissions.vouched", project=batch.project, actor=actor, target=batch, batch=batch.pk, count=count
    )
    return count
