"""Registers the collection modes, background jobs and periodic tasks of studies."""

import logging

from celery import shared_task

from annotation.models.collections import CollectionMode
from annotation.studies.checks.messages import mail_leads
from annotation.studies.checks.survey_responses import SURVEYS
from annotation.studies.collections.chat.endings import close_abandoned_chats
from annotation.studies.collections.chat.replies import write_reply
from annotation.studies.collections.chat.work import LIVE_ROLE_PLAY
from annotation.studies.collections.contributions import STORE_JOB
from annotation.studies.collections.donation.preview import PREVIEW_DONATION
from annotation.studies.collections.donation.uploads import MASK_DONATION
from annotation.studies.collections.donation.work import DONATION, forget_abandoned_donations
from annotation.studies.collections.pairs.departures import check_pairs
from annotation.studies.collections.pairs.work import PAIRED_CHAT
from annotation.studies.flow.modes import COLLECTION_MODES
from annotation.studies.invitations.mail import MAIL_JOB, retry_deferred_invitations
from annotation.studies.launch.notices import watch_studies
from annotation.studies.pay.bonuses import BONUS_JOBS
from annotation.studies.platforms.approvals import APPROVAL_JOB
from annotation.studies.platforms.sync import SYNC_JOB, queue_due_syncs
from jobs import kinds, periodic

logger = logging.getLogger(__name__)

COLLECTION_MODES.update(
    {
        CollectionMode.DONATION: DONATION,
        CollectionMode.CHAT: LIVE_ROLE_PLAY,
        CollectionMode.PAIRS: PAIRED_CHAT,
    }
)

kinds.register(
    STORE_JOB,
    MAIL_JOB,
    MASK_DONATION,
    PREVIEW_DONATION,
    SURVEYS.job_kind,
    SYNC_JOB,
    APPROVAL_JOB,
    *BONUS_JOBS,
)

periodic.register("sync with Prolific", queue_due_syncs)
periodic.register("mail leads about questions", mail_leads)
periodic.register("retry invitations", retry_deferred_invitations)
periodic.register("forget abandoned donations", forget_abandoned_donations)
periodic.register("close abandoned chats", close_abandoned_chats)
periodic.register("tend pairs", check_pairs)
periodic.register("watch studies", watch_studies)
periodic.register("mask surveys", SURVEYS.queue, urgent=True)


# Never delivered twice: after a crash, it is the participant who asks again.
@shared_task(name="chat.reply", acks_late=False)
def reply(exchange_id: int, attempt: int) -> None:
    try:
        write_reply(exchange_id, attempt)
    except Exception:
        # Celery's own report of a failure quotes the exception, which may quote a chat.
        logger.exception("Reply %s broke off.", exchange_id)
