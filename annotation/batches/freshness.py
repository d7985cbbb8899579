"""Figures that read a whole batch are stored, and for a large batch a job refreshes them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Count, Model, Q, Sum
from django.utils import timezone

from accounts.access import STAFF
from accounts.models import Project
from annotation.answers.models import Label
from annotation.batches.figure_models import StoredFigures
from annotation.batches.models import Batch, BatchState, Standing
from annotation.batches.stamps import quick_stamp
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

MAX_ANSWERS_ON_THE_SPOT = 20_000
# While workers submit, figures are stale as soon as they are stored. So a job is followed by a rest.
SHORTEST_REST = timedelta(minutes=1)
REST_FOR_EACH_SECOND = timedelta(seconds=10)


@dataclass(frozen=True)
class Kept:
    """`figures` is parsed JSON, and None until first computed. `job` is the one under way."""

    figures: Any
    computed_at: datetime | None
    is_stale: bool = False
    job: Job | None = None
    error: str = ""
    has_new_basis: bool = False


def has_rested(job: Job | None, seconds: float, *, is_awaited: bool) -> bool:
    """Whether another job may start. `is_awaited`: a lead waits for it, or no more submits will come."""
    if job is None:
        return True
    if job.finished_at is None:
        return False
    # After a failure or a cancel the page reloads, which must not start the same job again.
    if job.state == JobState.DONE and is_awaited:
        return True
    return timezone.now() - job.finished_at >= max(SHORTEST_REST, seconds * REST_FOR_EACH_SECOND)


@transaction.atomic
def start_once(row: Model, kind: str, project: Project, **params: int) -> Job:
    """Gives the job under way for a row that has a `job` column, after starting one if need be."""
    # Under a lock, or two pages opened together would start a job each.
    same = type(row)._default_manager.filter(pk=row.pk)
    last = same.select_for_update().values_list("job", flat=True).first() or 0
    job = Job.objects.filter(pk=last, state__in=UNFINISHED).first()
    if job is None:
        job = start_job(kind, project=project, actor=None, lane="", ring=True, **params)
        same.update(job=job)
    return job


def measured(compute: Callable[[], dict[str, Any]], *, stamp: str, basis: str) -> dict[str, Any]:
    """The columns to store. The stamps are taken first, so that a change meanwhile leaves them stale."""
    now, began = timezone.now(), time.monotonic()
    columns = compute()
    return columns | {"stamp": stamp, "basis": basis, "computed_at": now, "seconds": time.monotonic() - began}


def has_many_answers(batch: Batch) -> bool:
    return Label.objects.filter(annotation__batch=batch)[MAX_ANSWERS_ON_THE_SPOT:].exists()


def basis_of(batch: Batch) -> str:
    out = Q(standing=Standing.EXCLUDED)
    excluded = batch.enrolments.filter(out).aggregate(Count("pk"), Sum("pk")).values()
    return ":".join(map(str, (batch.state, batch.raters, batch.max_raters, batch.pilot_end, *excluded)))


@dataclass(frozen=True)
class Keeper:
    """Keeps one kind of figures. `measure` returns anything that orjson can write."""

    name: str
    measure: Callable[[Batch], Any]
    stamp: Callable[[Batch], str] = quick_stamp
    is_large: Callable[[Batch], bool] = has_many_answers

    @property
    def job_kind(self) -> JobKind:
        return JobKind(self.name, self._work, queue="quick", watchers=STAFF)

    def current(self, batch: Batch) -> Kept:
        """The stored figures, after doing or starting what they need."""
        row = StoredFigures.objects.select_related("job").get_or_create(batch=batch, kind=self.name)[0]
        basis = basis_of(batch)
        if (row.stamp, row.basis) == (self.stamp(batch), basis):
            return Kept(orjson.loads(row.figures), row.computed_at)
        # A batch that has needed a job is not sized again.
        if row.job is None and not self.is_large(batch):
            columns = self._compute(batch)
            StoredFigures.objects.filter(pk=row.pk).update(**columns)
            return Kept(orjson.loads(columns["figures"]), columns["computed_at"])
        job, is_new = row.job, row.basis != basis
        if has_rested(job, row.seconds, is_awaited=is_new or batch.state != BatchState.OPEN):
            job = start_once(row, self.name, batch.project, batch=batch.pk)
        running = job if job and not job.is_finished else None
        error = job.error if job else ""
        return Kept(orjson.loads(row.figures), row.computed_at, True, running, error, is_new)

    def has_job(self, batch: Batch) -> bool:
        return StoredFigures.objects.filter(batch=batch, kind=self.name, job__isnull=False).exists()

    def _compute(self, batch: Batch) -> dict[str, Any]:
        return measured(
            lambda: {"figures": orjson.dumps(self.measure(batch), option=orjson.OPT_NON_STR_KEYS).decode()},
            stamp=self.stamp(batch),
            basis=basis_of(batch),
        )

    def _work(self, run: Run) -> None:
        batch = Batch.objects.select_related("scheme").filter(pk=run.params["batch"]).first()
        if batch is None:
            return
        columns = self._compute(batch)
        with run.last_step():
            StoredFigures.objects.filter(batch=batch, kind=self.name).update(**columns)
