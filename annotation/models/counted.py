"""What counts in figures, exports and releases, and why the rest does not.

A paid submission's verdict is stored on it, on its annotations and on the chats that it gave.
`studies/flow/recount.py` keeps those in step with `why_left_out`.
"""

from collections.abc import Collection
from typing import TYPE_CHECKING

from django.db import models
from django.db.models import Case, Q, Value, When
from django.utils.translation import gettext_lazy as _

from datasets.models import Conversation

if TYPE_CHECKING:
    from annotation.models.studies import Participation


class LeftOut(models.TextChoices):
    """Why a submission's work does not count."""

    WITHDREW = "withdrew", _("The person withdrew")
    UNKNOWN = "unknown", _("Prolific does not know it")
    RETURNED = "returned", _("Returned on the platform")
    REJECTED = "rejected", _("Rejected on the platform")
    FAILED_CHECKS = "failed_checks", _("Failed attention checks")


# The person may not want this work used, so no option puts it in a file.
WITHOUT_CONSENT = (LeftOut.WITHDREW, LeftOut.RETURNED)
FOR_QUALITY = (LeftOut.UNKNOWN, LeftOut.REJECTED, LeftOut.FAILED_CHECKS)
# Nothing more that they did would count, so they get no more work while one of these holds.
STOPS_WORK = (LeftOut.UNKNOWN, LeftOut.REJECTED)


def why_left_out(participation: "Participation", *, has_agreed: bool = False) -> str:
    """Empty if its labels and chats count. A time-out is no reason: nobody chose it."""
    status, has_agreed = participation.platform_status, has_agreed or bool(participation.agreed_at)
    reasons = {
        LeftOut.WITHDREW: participation.withdrawn_at is not None,
        LeftOut.UNKNOWN: participation.is_unknown,
        LeftOut.RETURNED: status == "RETURNED" and not has_agreed,
        LeftOut.REJECTED: status == "REJECTED",
        LeftOut.FAILED_CHECKS: participation.outcome == "failed_checks",
    }
    return next((reason.value for reason, holds in reasons.items() if holds), "")


def _flags() -> dict[str, Q]:
    return {
        "replaced": Q(is_current=False),
        # No join, since few conversations are left out and an index lists them.
        "conversation": Q(conversation__in=Conversation.objects.left_out().values("pk")),
        "excluded": Q(is_excluded=True),
        "gold": Q(is_gold=True),
        "surplus": Q(is_surplus=True),
    }


def counts(despite: Collection[str] = ()) -> Q:
    """A filter on annotations. `despite` names reasons to overlook, as `reason_not_counted` spells them."""
    wanted = Q(left_out__in=["", *(reason for reason in LeftOut.values if reason in despite)])
    for reason, holds in _flags().items():
        if reason not in despite:
            wanted &= ~holds
    return wanted


def reason_not_counted() -> Case:
    """An expression on annotations: the first reason that holds, or an empty string."""
    of_submission = [When(left_out=reason, then=Value(reason)) for reason in LeftOut.values]
    others = [When(holds, then=Value(reason)) for reason, holds in _flags().items()]
    return Case(*of_submission, *others, default=Value(""))
