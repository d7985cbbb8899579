"""Starting, cancelling and re-queueing jobs."""

import logging
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from celery import current_app
from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.access import project_ids
from accounts.models import Project, User
from common.refusal import Refusal
from jobs.kinds import KINDS
from jobs.models import UNFINISHED, Job, JobState

logger = logging.getLogger(__name__)

SILENCE_LIMIT = timedelta(seconds=settings.JOB_SILENCE_SECONDS)


def start_job(
    kind: str,
    *,
    project: Project,
    actor: User | None,
    concurrency_key: str = "",
    enqueue: bool = True,
    **params: Any,
) -> Job:
    """Queues a job. `params` hold ids only. With `enqueue` off, the caller runs the job itself."""
    job = Job.objects.create(
        project=project, created_by=actor, kind=kind, concurrency_key=concurrency_key, params=params
    )
    if enqueue:
        transaction.on_commit(partial(enqueue_job, job))
    return job


def enqueue_job(job: Job) -> None:
    # Cancelling a job that waits must not itself wait behind an hour of masking.
    queue = "quick" if job.cancel_requested else KINDS[job.kind].queue
    try:
        current_app.tasks["jobs.run"].apply_async([job.pk], queue=queue)
    except Exception as error:
        # The row is stored, so `requeue_stalled_jobs` will enqueue it again once the broker is back.
        logger.warning("Job %s waits: the broker cannot be reached (%s).", job.pk, type(error).__name__)
        Job.objects.filter(pk=job.pk, state=JobState.QUEUED).update(heartbeat_at=overdue())


def overdue() -> datetime:
    """A heartbeat so old that the next sweep rings for the job."""
    return timezone.now() - SILENCE_LIMIT


def can_cancel(job: Job) -> bool:
    return not (job.kind in KINDS and KINDS[job.kind].must_finish)


def cancel_job(job: Job) -> None:
    if not can_cancel(job):
        raise Refusal(_("This job cannot be cancelled, since that would leave its work half done."))
    if Job.objects.filter(pk=job.pk, state__in=UNFINISHED).update(cancel_requested=True):
        job.cancel_requested = True
        transaction.on_commit(partial(enqueue_job, job))


def sweep() -> int:
    """Rings again for jobs whose message was lost or whose worker went silent."""
    silent = list(Job.objects.filter(state__in=UNFINISHED, heartbeat_at__lte=overdue()).order_by("pk"))
    for job in silent:
        Job.objects.filter(pk=job.pk, state=JobState.QUEUED).update(heartbeat_at=timezone.now())
        enqueue_job(job)
    return len(silent)


def jobs_for(user: User) -> QuerySet[Job]:
    watched = Q(pk__in=[])
    for roles in {tuple(kind.watchers) for kind in KINDS.values()}:
        kinds = [kind.name for kind in KINDS.values() if tuple(kind.watchers) == roles]
        watched |= Q(kind__in=kinds, project__in=project_ids(user, roles))
    return Job.objects.filter(watched)
