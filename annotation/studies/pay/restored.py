"""Paying after a restore. The ledger has gone back in time, and the money has not."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.pay import Payment, Transfer, TransferState, Way
from common.refusal import Refusal
from jobs.models import UNFINISHED, Job, JobState

RESTORED = "backup.restored"
# Long enough for a bonus sent just before the restore to show on Prolific.
PAUSE = timedelta(hours=1)


def doubt_payments() -> None:
    """What a backup shows as previewed or waiting may have been sent since."""
    now = timezone.now()
    jobs = Job.objects.filter(pk__in=Payment.objects.values("job"), state__in=UNFINISHED)
    jobs.update(state=JobState.CANCELLED, stage="", finished_at=now)
    by_hand = Transfer.objects.filter(payment__way=Way.HAND, state=TransferState.WAITING)
    by_hand.update(state=TransferState.LISTED)
    unsettled = Transfer.objects.filter(state__in=[TransferState.WAITING, TransferState.SENDING])
    unsettled.update(state=TransferState.UNKNOWN, sent_at=now)
    Payment.objects.filter(confirmed_at=None).delete()


def refuse_soon_after_a_restore(payment: Payment) -> None:
    restores = payment.study.batch.project.audit_events.filter(action=RESTORED)
    if restores.filter(created_at__gt=timezone.now() - PAUSE).exists():
        raise Refusal(_("A backup was restored less than an hour ago. Bonuses can be sent after that hour."))
