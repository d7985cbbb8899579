"""Telling the leads, once, that a study has ended or stalled."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.access import LEADS
from accounts.mail import mail_each
from annotation.models.batches import BatchState
from annotation.models.collections import collection_of
from annotation.models.studies import TAKES_PLACE, NoticeKind, Participation, Study, StudyNotice
from annotation.studies.launch.checklist import PAID_PLATFORMS
from annotation.studies.launch.funnel import funnel_of

# A platform sends workers within minutes. A class or a lab comes back the next day.
QUIET_ON_A_PLATFORM = timedelta(hours=1)
QUIET_ELSEWHERE = timedelta(days=2)
RESTARTS = ("batch.opened", "batch.grown", "study.changed")


def situation_of(study: Study) -> NoticeKind | None:
    batch = study.batch
    last_seen = study.participations.aggregate(at=Max("last_seen_at"))["at"]
    if last_seen is None:
        return None
    if batch.state == BatchState.CLOSED:
        return NoticeKind.ENDED
    if not collection_of(study) and not batch.slots.wanted().exists():
        return NoticeKind.ENDED if batch.pilot_end is None else NoticeKind.PILOT_ENDED
    if batch.state != BatchState.OPEN:
        return None
    finished = study.participations.filter(TAKES_PLACE)
    if study.places and finished.count() >= study.places:
        return NoticeKind.FULL
    since = timezone.now() - (QUIET_ON_A_PLATFORM if study.platform in PAID_PLATFORMS else QUIET_ELSEWHERE)
    is_lively = (
        last_seen > since
        or batch.annotations.filter(assignment__finished_at__gt=since).exists()
        or batch.project.audit_events.filter(
            created_at__gt=since, action__in=RESTARTS, details__batch=batch.pk
        ).exists()
    )
    return None if is_lively else NoticeKind.STALLED


def advice_for(kind: str) -> str:
    advice: dict[str, str] = {
        NoticeKind.PILOT_ENDED: _("Read the agreement and the workers' questions, then grow the pilot."),
        NoticeKind.ENDED: _("Stop the study on its platform, review the submissions, and pay what is owed."),
        NoticeKind.FULL: _("Raise the places, here and on the platform, to finish the batch."),
        NoticeKind.STALLED: _(
            "Nobody has worked for some time, and work is left. Check that the study is live on its "
            "platform and has places there, and see in the funnel where workers stop."
        ),
    }
    return advice[kind]


def watch_studies() -> None:
    """A periodic task."""
    has_ended = Exists(StudyNotice.objects.filter(study=OuterRef("pk"), kind=NoticeKind.ENDED))
    studies = Study.objects.filter(Exists(Participation.objects.filter(study=OuterRef("pk"))))
    for study in studies.filter(Q(batch__state=BatchState.OPEN) | ~has_ended).select_related(
        "batch__project"
    ):
        if kind := situation_of(study):
            _tell_once(study, kind)


def _tell_once(study: Study, kind: NoticeKind) -> None:
    batch = study.batch
    stage = f"{batch.pilot_end}:{batch.raters}:{study.places if kind == NoticeKind.FULL else ''}"
    # The row is committed before any mail goes, so two periodic tasks at once cannot both send.
    notice, is_new = StudyNotice.objects.get_or_create(study=study, kind=kind, stage=stage)
    if not is_new:
        return
    path = reverse("launch:overview", args=[study.pk])
    context = {
        "batch": batch,
        "what": kind.label,
        "advice": advice_for(kind),
        "funnel": funnel_of(study),
        "url": settings.PUBLIC_URL and settings.PUBLIC_URL + path,
    }
    leads = batch.project.memberships.filter(role__in=LEADS, user__is_active=True)
    users, subject = [lead.user for lead in leads.select_related("user")], f"{batch.name}: {kind.label}"
    notice.mailed = mail_each(users, subject, "launch/notice.txt", context, topic=notice.mail_topic)
    notice.save(update_fields=["mailed"])
