"""Invitations and reminders by mail. Rows say whose mail is due, so a job can go on where it stopped."""

import logging
from datetime import timedelta
from smtplib import SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.mail import mail_is_set_up
from accounts.models import User
from accounts.refusal import Refusal
from annotation.batches.models import BatchState
from annotation.crowd.invited.invitees import find_invitees, require_invitations
from annotation.crowd.invited.models import Invitee, Status
from annotation.crowd.models import Study
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.queue import start_job
from jobs.runner import Run

logger = logging.getLogger(__name__)

REMINDER_GAP = timedelta(days=1)


def uninvited(study: Study) -> QuerySet[Invitee]:
    return find_invitees(study, status=Status.LISTED).filter(is_mail_due=False)


def remindable(study: Study) -> QuerySet[Invitee]:
    unfinished = Q(status__in=[Status.MAILED, Status.STARTED])
    rested = Q(mailed_at=None) | Q(mailed_at__lte=timezone.now() - REMINDER_GAP)
    return find_invitees(study).filter(unfinished, rested, is_mail_due=False, was_refused=False)


def _lane(study: Study) -> str:
    return f"invitations-{study.pk}"


def latest_mailing(study: Study) -> Job | None:
    return study.batch.project.jobs.filter(lane=_lane(study)).order_by("pk").last()


@transaction.atomic
def mail_invitees(study: Study, invitees: QuerySet[Invitee], *, site: str, actor: User | None) -> Job:
    """`site` is the address that the links start with."""
    require_invitations(study)
    if not mail_is_set_up():
        raise Refusal(_("This server has no mail set up. Copy the links, or download them as CSV."))
    if study.batch.state != BatchState.OPEN:
        raise Refusal(_("Open the batch first, or the links would turn people away."))
    chosen = study.invitees.filter(pk__in=invitees.values("pk"), revoked_at=None, is_mail_due=False)
    count = chosen.update(is_mail_due=True)
    if not count:
        raise Refusal(_("Nobody is waiting for this mail."))
    project = study.batch.project
    audit.record("invitees.mailed", project=project, actor=actor, target=study.batch, people=count)
    return start_job(
        MAIL_JOB.name, project=project, actor=actor, lane=_lane(study), study=study.pk, site=site
    )


def _message(invitee: Invitee, job: Job) -> EmailMessage:
    batch = invitee.study.batch
    subject = _("Reminder: %(batch)s") if invitee.mails_sent else _("You are invited to label: %(batch)s")
    context = {
        "invitee": invitee,
        "batch": batch,
        "lead": job.created_by,
        "url": job.params["site"] + invitee.personal_path,
    }
    return EmailMessage(
        " ".join((subject % {"batch": batch.name}).split()),
        render_to_string("invited/mail.txt", context),
        to=[invitee.email],
        reply_to=[job.created_by.email] if job.created_by else None,
    )


def _due(job: Job) -> QuerySet[Invitee]:
    return Invitee.objects.filter(study=job.params["study"], is_mail_due=True)


def _send_due(run: Run) -> None:
    waiting = list(_due(run.job).order_by("pk").values_list("pk", flat=True))
    for done, pk in enumerate(waiting):
        words = _("Mailed %(done)d of %(all)d") % {"done": done, "all": len(waiting)}
        run.report(done / len(waiting), words)
        # Read afresh: the person may have been revoked or erased since the job began.
        if invitee := _due(run.job).select_related("study__batch__project").filter(pk=pk).first():
            is_taken = _send(_message(invitee, run.job))
            sent = {"mailed_at": timezone.now(), "mails_sent": F("mails_sent") + 1} if is_taken else {}
            # Not in a step: a mail that has gone must be recorded even if the job was just cancelled.
            Invitee.objects.filter(pk=pk).update(is_mail_due=False, was_refused=not is_taken, **sent)


def _send(message: EmailMessage) -> bool:
    """False if this one address is at fault."""
    try:
        return bool(message.send())
    except (SMTPRecipientsRefused, ValueError):
        return False
    except OSError as error:
        # Not the error's words, which may quote the address.
        cause = f"{type(error).__name__} {getattr(error, 'smtp_code', '')}".strip()
        logger.error("Mail could not be sent through %s (%s).", settings.EMAIL_HOST, cause)
        words = _("The mail server failed (%(cause)s). Send again to reach those who are left.")
        raise Refusal(words % {"cause": cause}) from None


def _forget_due(job: Job) -> None:
    _due(job).update(is_mail_due=False)


MAIL_JOB = JobKind("mail_invitations", _send_due, "quick", clean_up=_forget_due)
