"""Cached statistics: when they are fresh, when a request computes them, and when a job does."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import orjson
from django.db import transaction
from django.utils import timezone

from accounts.access import STAFF
from accounts.models import User
from annotation.labelling.statistics.downloads import is_since_asked
from annotation.models.answers import Label
from annotation.models.batches import Batch, BatchState, CachedStatistics, StoredFigures
from datasets.models import Dataset
from datasets.stored_counts import ALL_BUT_WORK, is_over_limit, stored_count, synchronous_conversations
from datasets.versions import INPUTS, Part, Versions, versions_of
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run


def has_many_items(batch: Batch, *, times: int = 1) -> bool:
    """`times` is how often each would be read."""
    beyond = batch.items.filter(position__gte=synchronous_conversations() // times, is_gold=False)
    return bool(beyond.order_by("position").values_list("pk")[:1])


def has_many_answers(batch: Batch) -> bool:
    return is_over_limit(Label.objects.filter(annotation__batch=batch))


def batch_count(
    batch: Batch,
    name: str,
    count: Callable[[], Any],
    *,
    parts: Collection[Part] = ALL_BUT_WORK,
    depends_on: object = "",
) -> Any:
    """By default, for what a lead can change and a submit cannot."""
    key = f"batch {batch.pk} {name}"
    return stored_count(batch.dataset, key, count, batch=batch.pk, parts=parts, depends_on=depends_on)


def latest_annotation(batch: Batch) -> int | None:
    return batch.annotations.current().without_runs().order_by("-pk").values_list("pk", flat=True).first()


# While workers submit, figures are stale as soon as they are stored. So a job is followed by a rest.
SHORTEST_REST = timedelta(minutes=1)
REST_FOR_EACH_SECOND = timedelta(seconds=10)
ALL_BUT_DECISIONS = INPUTS - {Part.DECISIONS}


@dataclass(frozen=True)
class Fingerprint:
    """Take it before reading the rows, so that a change meanwhile leaves the result stale.

    Figures of another `edition` are not even shown as stale ones.
    """

    edition: str
    versions: Versions
    parts: Collection[Part] = ALL_BUT_DECISIONS

    @property
    def basis(self) -> str:
        """Of what a lead changes and then waits to see."""
        return f"{self.edition}|{self.versions.of([Part.CONVERSATIONS, Part.SETUP])}"

    @property
    def columns(self) -> dict[str, str]:
        return {"basis": self.basis, "fingerprint": f"{self.basis}|{self.versions.of(self.parts)}"}

    def matches(self, row: CachedStatistics) -> bool:
        return row.fingerprint == self.columns["fingerprint"]

    def has_edition_of(self, row: CachedStatistics) -> bool:
        return row.basis.startswith(f"{self.edition}|")


def fingerprint_of(batch: Batch, edition: object, parts: Collection[Part] = ALL_BUT_DECISIONS) -> Fingerprint:
    return Fingerprint(str(edition), versions_of([batch.dataset_id], batch.pk), parts)


@dataclass(frozen=True)
class Freshness:
    """`job` is the one under way, and `error` is why the last one failed."""

    computed_at: datetime | None
    is_stale: bool = False
    job: Job | None = None
    error: str = ""
    has_new_basis: bool = False


def refresh(
    row: CachedStatistics,
    now: Fingerprint,
    *,
    is_large: Callable[[], bool],
    compute: Callable[[], object],
    start: Callable[[], Job],
    is_awaited: bool = False,
    at_once: bool = False,
) -> Freshness:
    """Leaves the row fresh, or sees to a job. `compute` stores a new result, and puts it on the row too.

    `is_awaited` skips the rest after a job that went well, and `at_once` after any.
    """
    if now.matches(row) or is_since_asked(row.computed_at):
        return Freshness(row.computed_at)
    # What has needed a job is not sized again.
    if row.job is None and not is_large():
        compute()
        return Freshness(row.computed_at)
    is_new = row.basis != now.basis
    if _may_start(row, is_awaited=is_awaited or is_new, at_once=at_once):
        row.job = _start_once(row, start)
    job, computed_at = row.job, row.computed_at if now.has_edition_of(row) else None
    running = job if job and not job.is_finished else None
    return Freshness(computed_at, True, running, job.error if job else "", is_new)


def _may_start(row: CachedStatistics, *, is_awaited: bool, at_once: bool) -> bool:
    if row.job is None:
        return True
    if row.job.finished_at is None:
        return False
    # After a failure or a cancel the page reloads, which must not start the same job again.
    if at_once or (is_awaited and row.job.state == JobState.DONE):
        return True
    return timezone.now() - row.job.finished_at >= max(SHORTEST_REST, row.seconds * REST_FOR_EACH_SECOND)


@transaction.atomic
def _start_once(row: CachedStatistics, start: Callable[[], Job]) -> Job:
    # Under a lock, or two pages opened together would start a job each.
    same = type(row)._default_manager.filter(pk=row.pk)
    last = same.select_for_update().values_list("job", flat=True).first() or 0
    job = Job.objects.filter(pk=last, state__in=UNFINISHED).first()
    if job is None:
        job = start()
        same.update(job=job)
    return job


def job_starter(
    kind: str, subject: Batch | Dataset, *, actor: User | None = None, **params: Any
) -> Callable[[], Job]:
    return lambda: start_job(kind, project=subject.project, actor=actor, **params)


def measured(now: Fingerprint, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The columns to store."""
    computed_at, began = timezone.now(), time.monotonic()
    return compute() | now.columns | {"computed_at": computed_at, "seconds": time.monotonic() - began}


def store(row: CachedStatistics, columns: dict[str, Any]) -> None:
    """An erasure meanwhile may have deleted the row, and then nothing is stored."""
    type(row)._default_manager.filter(pk=row.pk).update(**columns)
    for name, value in columns.items():
        setattr(row, name, value)


def is_at_rest(batch: Batch) -> bool:
    """No more submits will come, so its figures are worth computing without delay."""
    return batch.state != BatchState.OPEN


def batch_of(run: Run) -> Batch | None:
    return Batch.objects.select_related("scheme", "dataset").filter(pk=run.params["batch"]).first()


@dataclass(frozen=True)
class BatchStatistic:
    """`measure` returns anything that orjson can write. Raise `edition` when its result changes."""

    name: str
    measure: Callable[[Batch], Any]
    edition: int = 1
    is_large: Callable[[Batch], bool] = has_many_answers

    @property
    def job_kind(self) -> JobKind:
        return JobKind(self.name, self._work, queue="quick", watchers=STAFF)

    def current(self, batch: Batch) -> tuple[Any, Freshness]:
        """Parsed JSON, or None until first computed."""
        row = StoredFigures.objects.select_related("job").get_or_create(batch=batch, kind=self.name)[0]
        freshness = refresh(
            row,
            fingerprint_of(batch, self.edition),
            is_large=lambda: self.is_large(batch),
            compute=lambda: store(row, self._compute(batch)),
            start=job_starter(self.name, batch, batch=batch.pk),
            is_awaited=is_at_rest(batch),
        )
        return orjson.loads(row.figures) if freshness.computed_at else None, freshness

    def has_job(self, batch: Batch) -> bool:
        return StoredFigures.objects.filter(batch=batch, kind=self.name, job__isnull=False).exists()

    def _compute(self, batch: Batch) -> dict[str, Any]:
        def compute() -> dict[str, str]:
            figures = self.measure(reread(batch))
            return {"figures": orjson.dumps(figures, option=orjson.OPT_NON_STR_KEYS).decode()}

        return measured(fingerprint_of(batch, self.edition), compute)

    def _work(self, run: Run) -> None:
        if batch := batch_of(run):
            columns = self._compute(batch)
            with run.last_step():
                StoredFigures.objects.filter(batch=batch, kind=self.name).update(**columns)


def reread(batch: Batch) -> Batch:
    """Call after taking a fingerprint: the batch's own settings may have changed since it was fetched."""
    return Batch.objects.select_related("scheme", "dataset").filter(pk=batch.pk).first() or batch
