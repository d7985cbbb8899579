"""What a queued job waits for, and how long a running one has to go."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from jobs.kinds import KINDS
from jobs.models import UNFINISHED, Job, JobState

# A worker that is free takes a job well within this.
PICKED_UP_WITHIN = timedelta(seconds=2)
_SUSPICIOUS_WAIT = timedelta(seconds=30)


def blockers(job: Job) -> QuerySet[Job]:
    """The jobs that must end before this one starts, oldest first."""
    before = KINDS[job.kind].waits_for(job) | (
        Q(concurrency_key=job.concurrency_key, pk__lt=job.pk) if job.concurrency_key else Q()
    )
    return Job.objects.filter(before, state__in=UNFINISHED).order_by("pk") if before else Job.objects.none()


def in_queue_with(job: Job) -> QuerySet[Job]:
    kinds = [kind.name for kind in KINDS.values() if kind.queue == KINDS[job.kind].queue]
    return Job.objects.filter(kind__in=kinds, state__in=UNFINISHED).exclude(pk=job.pk)


def is_holding_up_another(job: Job) -> bool:
    long_ago = timezone.now() - PICKED_UP_WITHIN
    queued = in_queue_with(job).filter(state=JobState.QUEUED, heartbeat_at__lte=long_ago)
    # Only the first of each concurrency key can start.
    firsts = {each.concurrency_key or each.pk: each for each in queued.order_by("-pk")}
    return any(not blockers(each).exists() for each in firsts.values())


def waiting_for(job: Job) -> str:
    """A sentence, or nothing if the job is not being kept waiting. It never names another project's work."""
    if job.state != JobState.QUEUED:
        return ""
    if job.error:
        return _("%(error)s It will be tried again within a minute.") % {"error": job.error}
    if first := blockers(job).first():
        name = KINDS[first.kind].title or _("an earlier job")
        return _("Waiting for %(job)s to finish (%(percent)d%% done).") % {
            "job": name,
            "percent": first.percent,
        }
    waited = timezone.now() - job.created_at
    if waited > PICKED_UP_WITHIN and in_queue_with(job).filter(state=JobState.RUNNING).exists():
        return _("Waiting for a free worker. Other jobs are running.")
    if waited > _SUSPICIOUS_WAIT:
        return _("Waiting for a worker. If this goes on, ask the operator whether one is running.")
    return ""


def time_left(seconds: int) -> str:
    if seconds < 60:
        return _("less than a minute left")
    minutes = round(seconds / 60)
    if minutes < 90:
        return ngettext("about %d minute left", "about %d minutes left", minutes) % minutes
    return _("about %.1f hours left") % (minutes / 60)
