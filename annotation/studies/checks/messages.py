"""Workers' questions and the leads' replies. Each participation has a thread."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Max, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import LEADS
from accounts.mail import mail_each, mail_is_set_up
from accounts.models import User
from annotation.labelling.assignments import leases
from annotation.models.checks import Message
from annotation.models.studies import Participation, Study
from common.refusal import Refusal

MAX_TEXT = 2000
QUESTIONS_AN_HOUR = 5
BETWEEN_MAILS = timedelta(minutes=15)
UNREAD = Q(is_from_worker=True, read_at=None)


class TooManyQuestions(Refusal):
    pass


def thread_of(participation: Participation) -> QuerySet[Message]:
    return participation.messages.order_by("pk")


def shown_to_worker(participation: Participation) -> QuerySet[Message]:
    """With their earlier submissions' threads, unless all that links them is an id that others may know."""
    if not participation.is_proven:
        return thread_of(participation)
    messages = Message.objects.filter(participation__enrolment=participation.enrolment_id)
    return messages.filter(participation__is_proven=True).order_by("pk")


def threads_in(study: Study) -> QuerySet[Message, Any]:
    """The unread first, then the latest."""
    return (
        Message.objects.filter(participation__study=study)
        .values("participation")
        .annotate(unread=Count("pk", filter=UNREAD), last=Max("pk"))
        .order_by("-unread", "-last")
    )


def unread_count(study: Study) -> int:
    return Message.objects.filter(UNREAD, participation__study=study).count()


def unread_replies(participation: Participation) -> int:
    return shown_to_worker(participation).filter(is_from_worker=False, read_at=None).count()


def mark_read(participation: Participation, *, by_worker: bool, up_to: int) -> None:
    """`up_to` is the last message that was shown: a later one is still news."""
    shown = shown_to_worker(participation) if by_worker else thread_of(participation)
    unread = shown.filter(is_from_worker=not by_worker, read_at=None, pk__lte=up_to)
    unread.update(read_at=timezone.now())


@transaction.atomic
def ask(participation: Participation, text: str) -> Message:
    leases.lock_worker(participation.enrolment)
    if repeated := _repeated(participation, text, is_from_worker=True):
        return repeated
    recent = thread_of(participation).filter(
        is_from_worker=True, created_at__gt=timezone.now() - timedelta(hours=1)
    )
    if recent.count() >= QUESTIONS_AN_HOUR:
        why = _("You have sent %(most)d messages in the last hour. Please send this one later.")
        raise TooManyQuestions(why % {"most": QUESTIONS_AN_HOUR})
    return participation.messages.create(is_from_worker=True, step=participation.step, text=text)


@transaction.atomic
def reply(participation: Participation, text: str, *, actor: User) -> Message:
    leases.lock_worker(participation.enrolment)
    if repeated := _repeated(participation, text, is_from_worker=False):
        return repeated
    audit.record(
        "message.sent",
        project=participation.study.batch.project,
        actor=actor,
        target=participation.enrolment.annotator,
        batch=participation.study_id,
    )
    return participation.messages.create(
        is_from_worker=False, author=actor, step=participation.step, text=text
    )


def _repeated(participation: Participation, text: str, *, is_from_worker: bool) -> Message | None:
    """A double click sends the same words twice."""
    last = thread_of(participation).last()
    return last if last and (last.text, last.is_from_worker) == (text, is_from_worker) else None


def mail_leads() -> None:
    """A periodic task, so that no worker waits for a mail server and a crowd's questions make one mail."""
    if not mail_is_set_up():
        return
    now = timezone.now()
    news = Message.objects.filter(UNREAD, is_mailed=False)
    lately = Message.objects.filter(mail_tried_at__gt=now - BETWEEN_MAILS).values("participation__study")
    studies = Study.objects.filter(pk__in=news.values("participation__study")).exclude(pk__in=lately)
    for study in studies.select_related("batch__project"):
        untried = Q(mail_tried_at=None) | Q(mail_tried_at__lte=now - BETWEEN_MAILS)
        mine = news.filter(participation__study=study)
        # Whoever changes the rows sends the mail.
        if mine.filter(untried).update(mail_tried_at=now) and _mail(study):
            mine.filter(mail_tried_at=now).update(is_mailed=True)


def _mail(study: Study) -> bool:
    batch = study.batch
    url = settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("checks:inbox", args=[batch.pk])
    context = {"name": batch.name, "unread": unread_count(study), "url": url}
    subject = _("A worker's question waits in “%(name)s”") % {"name": batch.name}
    leads = batch.project.memberships.filter(role__in=LEADS, user__is_active=True)
    users = [lead.user for lead in leads.select_related("user")]
    return mail_each(users, subject, "checks/mail.txt", context, topic=f"questions/{study.pk}") > 0
