"""Invitations and reminders by mail. Rows say whose mail is due, so a job can go on where it stopped."""

from datetime import timedelta
from typing import Any

from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.mail import RETRY_FOR, Attempt, attempt, mail_is_set_up, next_try
from accounts.models import MailState, User
from annotation.models.batches import BatchState
from annotation.models.studies import Invitee, Platform, Status, Study
from annotation.studies.invitations.invitees import find_invitees, require_invitations
from common.refusal import Refusal
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.queue import start_job
from jobs.runner import Run

REMINDER_GAP = timedelta(days=1)


def uninvited(study: Study) -> QuerySet[Invitee]:
    return find_invitees(study, status=Status.LISTED).filter(is_mail_due=False)


def remindable(study: Study) -> QuerySet[Invitee]:
    unfinished = Q(status__in=[Status.MAILED, Status.STARTED, Status.UNCONFIRMED])
    rested = Q(mailed_at=None) | Q(mailed_at__lte=timezone.now() - REMINDER_GAP)
    return find_invitees(study).filter(
        unfinished, rested, is_mail_due=False, was_refused=False, retry_at=None
    )


def refused(study: Study) -> QuerySet[Invitee]:
    unfinished = Q(status__in=[Status.UNDELIVERED, Status.STARTED])
    return find_invitees(study).filter(unfinished, was_refused=True, is_mail_due=False)


def _concurrency_key(study: Study) -> str:
    return f"invitations-{study.pk}"


def latest_mailing(study: Study) -> Job | None:
    return study.batch.project.jobs.filter(concurrency_key=_concurrency_key(study)).order_by("pk").last()


@transaction.atomic
def mail_invitees(study: Study, invitees: QuerySet[Invitee], *, site: str, actor: User | None) -> Job:
    """`site` is the address that the links start with."""
    require_invitations(study)
    if not mail_is_set_up():
        raise Refusal(_("This server has no mail set up. Copy the links, or download them as CSV."))
    if study.batch.state != BatchState.OPEN:
        raise Refusal(_("Open the batch first, or the links would turn people away."))
    chosen = study.invitees.filter(pk__in=invitees.values("pk"), revoked_at=None, is_mail_due=False)
    count = chosen.update(is_mail_due=True, is_unconfirmed=False, deferred_at=None, retry_at=None)
    if not count:
        raise Refusal(_("Nobody is waiting for this mail."))
    project = study.batch.project
    audit.record("invitees.mailed", project=project, actor=actor, target=study.batch, people=count)
    return start_job(
        MAIL_JOB.name,
        project=project,
        actor=actor,
        concurrency_key=_concurrency_key(study),
        study=study.pk,
        site=site,
    )


def retry_deferred_invitations() -> None:
    """A periodic task. It starts a job like the last one for each study that has mail to try again."""
    now = timezone.now()
    deferred = Invitee.objects.filter(retry_at__isnull=False)
    for study in Study.objects.filter(pk__in=deferred.values("study")).select_related("batch__project"):
        over = find_invitees(study).filter(status__in=[Status.REVOKED, Status.FINISHED, Status.STOPPED])
        own, last = deferred.filter(study=study), latest_mailing(study)
        own.filter(Q(pk__in=over.values("pk")) | Q(deferred_at__lte=now - RETRY_FOR)).update(retry_at=None)
        is_live = study.batch.state == BatchState.OPEN and study.platform == Platform.INVITED
        if last and is_live and mail_is_set_up():
            with transaction.atomic():
                if own.filter(retry_at__lte=now, is_mail_due=False, revoked_at=None).update(is_mail_due=True):
                    start_job(
                        MAIL_JOB.name,
                        project=last.project,
                        actor=last.created_by,
                        concurrency_key=last.concurrency_key,
                        **last.params,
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
    outage: Attempt | None = None
    failure = ""
    for done, pk in enumerate(waiting):
        words = _("Tried %(done)d of %(all)d") % {"done": done, "all": len(waiting)}
        run.report(done / len(waiting), words)
        # Read afresh: the person may have been revoked or erased since the job began.
        invitee = _due(run.job).select_related("study__batch__project").filter(pk=pk).first()
        if invitee is None:
            continue
        result = outage if outage and not invitee.is_unconfirmed else _send_once(invitee, run.job)
        # Not in a step: a mail that has gone must be recorded even if the job was just cancelled.
        Invitee.objects.filter(pk=pk).update(**_after(invitee, result.state))
        if result.state == MailState.FAILED:
            failure = result.cause
        if result.affects_all:
            outage = result
    if failure:
        words = _("The mail server failed (%(cause)s). Send again to reach those who are left.")
        raise Refusal(words % {"cause": failure})


def _send_once(invitee: Invitee, job: Job) -> Attempt:
    message = _message(invitee, job)
    # Marked first, so that a run which follows a killed one does not send it again.
    if not Invitee.objects.filter(pk=invitee.pk, is_unconfirmed=False).update(is_unconfirmed=True):
        return Attempt(MailState.UNCONFIRMED)
    return attempt(message)


def _after(invitee: Invitee, state: MailState) -> dict[str, Any]:
    now = timezone.now()
    deferred_at = (invitee.deferred_at or now) if state == MailState.DEFERRED else None
    return {
        "is_mail_due": False,
        "was_refused": state == MailState.REFUSED,
        "is_unconfirmed": state == MailState.UNCONFIRMED,
        "deferred_at": deferred_at,
        "retry_at": deferred_at and next_try(deferred_at),
        "mailed_at": now if state in (MailState.SENT, MailState.UNCONFIRMED) else F("mailed_at"),
        "mails_sent": F("mails_sent") + int(state == MailState.SENT),
    }


def _forget_due(job: Job) -> None:
    _due(job).update(is_mail_due=False, retry_at=None)


MAIL_JOB = JobKind("mail_invitations", _send_due, "quick", clean_up=_forget_due)
