"""Runs one job, in a Celery worker or in a command's own process."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from jobs.kinds import KINDS
from jobs.models import UNFINISHED, Job, JobState
from jobs.outages import DISK_IS_FULL, is_database_away, is_disk_full
from jobs.queue import SILENCE_LIMIT, overdue, ring_for

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
HEARTBEAT_SECONDS = SILENCE_LIMIT.total_seconds() / 4
REPORT_SECONDS = 0.25

Watcher = Callable[[float, str], None]


class Cancelled(Exception):
    pass


class Superseded(Exception):
    """This run was thought dead, and another has the job now."""


class Run:
    """What a job's work function is handed. It raises `Refusal` to fail with a message for the lead."""

    def __init__(self, job: Job, watcher: Watcher | None = None) -> None:
        self.job = job
        self.params: dict[str, Any] = job.params
        self._watcher = watcher
        self._reported_at, self._stage = 0.0, ""

    def report(self, progress: float, stage: str) -> None:
        """Records progress from 0 to 1, and stops the work if the job was cancelled. Cheap to call often."""
        if stage != self._stage or time.monotonic() - self._reported_at >= REPORT_SECONDS:
            self._reported_at, self._stage = time.monotonic(), stage
            self._touch(progress=min(progress, 0.99), stage=stage)
            if self._watcher:
                self._watcher(progress, stage)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that commits only while this run still owns the job."""
        with transaction.atomic():
            self._touch()
            yield

    @contextmanager
    def last_step(self, *, otherwise: Callable[[], object] = lambda: None) -> Iterator[None]:
        """A step that also ends the job, so that a late cancel cannot undo what it publishes.

        `otherwise` removes what was to be published, and is called only if the step surely did not commit.
        """
        try:
            with self.step():
                yield
                self.finish(JobState.DONE)
        except Exception as error:
            if not is_database_away(error):
                otherwise()
            raise

    def finish(self, state: JobState, error: str = "") -> None:
        done = {"progress": 1} if state == JobState.DONE else {}
        self.row().update(state=state, error=error, stage="", finished_at=timezone.now(), **done)

    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=JobState.RUNNING)

    def _touch(self, **fields: Any) -> None:
        if not self.row().filter(cancel_requested=False).update(heartbeat_at=timezone.now(), **fields):
            raise Cancelled if self.row().exists() else Superseded


def run_job(job_id: int, *, watcher: Watcher | None = None) -> None:
    """Does nothing if the job is finished, running elsewhere, or behind another in its lane."""
    job = _take(job_id)
    if job is None:
        return
    run = Run(job, watcher)
    with _heartbeat(run), _seldom_collecting():
        try:
            if job.cancel_requested:
                raise Cancelled
            if job.attempt > MAX_ATTEMPTS:
                raise Refusal(
                    _(
                        "The job was cut off each time it ran. Its worker may be short of memory, or the "
                        "database may keep stopping. Once that is mended, try again."
                    )
                )
            KINDS[job.kind].work(run)
        except Superseded:
            return
        except KeyboardInterrupt:
            _abandon(run, JobState.CANCELLED, "")
            raise
        except SystemExit:
            _hand_back(run)
            raise
        except Cancelled:
            _abandon(run, JobState.CANCELLED, "")
        except Exception as error:
            if is_database_away(error):
                _try_later(run)
                return
            _abandon(run, JobState.FAILED, _explain(job, error))
        else:
            run.finish(JobState.DONE)
    if job.lane and (
        following := Job.objects.filter(lane=job.lane, state=JobState.QUEUED).order_by("pk").first()
    ):
        ring_for(following)


def run_to_end(job: Job, *, watcher: Watcher | None = None) -> Job:
    """For commands: runs the job here, after those before it in its lane, or waits for whoever has it."""
    while True:
        if job.lane:
            for earlier in _earlier_in_lane(job).order_by("pk"):
                run_job(earlier.pk)
        run_job(job.pk, watcher=watcher)
        job.refresh_from_db()
        if job.is_finished:
            return job
        if watcher:
            watcher(job.progress, job.stage)
        time.sleep(0.25)


def _earlier_in_lane(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(lane=job.lane, state__in=UNFINISHED, pk__lt=job.pk)


@transaction.atomic
def _take(job_id: int) -> Job | None:
    now = timezone.now()
    job = Job.objects.select_for_update().filter(pk=job_id, state__in=UNFINISHED).first()
    if job is None or (job.state == JobState.RUNNING and job.heartbeat_at > overdue()):
        return None
    if job.lane and not job.cancel_requested and _earlier_in_lane(job).exists():
        return None
    job.state, job.attempt, job.heartbeat_at = JobState.RUNNING, job.attempt + 1, now
    job.save(update_fields=["state", "attempt", "heartbeat_at"])
    return job


def _hand_back(run: Run) -> None:
    """The worker is stopping. That is no fault of the job's, so it does not count as an attempt."""
    with suppress(Error):
        run.row().update(state=JobState.QUEUED, attempt=run.job.attempt - 1, stage="", heartbeat_at=overdue())


def _try_later(run: Run) -> None:
    """What the job has stored is kept. If this fails too, the sweeper finds the job by its silence."""
    logger.warning("Job %s lost the database, and will be run again.", run.job.pk, exc_info=True)
    with suppress(Error):
        if not connection.in_atomic_block:
            connection.close()
        run.row().update(state=JobState.QUEUED, stage="", heartbeat_at=overdue())


def _abandon(run: Run, state: JobState, error: str) -> None:
    # If the database is away this raises, the row stays running, and the sweeper starts it again.
    if run.row().exists():
        KINDS[run.job.kind].clean_up(run.job)
        run.finish(state, error)


def _explain(job: Job, error: Exception) -> str:
    if isinstance(error, Refusal):
        return str(error)
    logger.error("Job %s (%s) failed.", job.pk, job.kind, exc_info=error)
    if is_disk_full(error):
        return str(DISK_IS_FULL)
    # Not the exception's own words: they may quote a chat.
    return _("The job met a fault (%(name)s). The server's log has the details.") % {
        "name": type(error).__name__
    }


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Rows form no cycles, and searching them for some would take a sixth of an import or an export."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def _heartbeat(run: Run) -> Iterator[None]:
    """Keeps the job from looking dead during one long call that reports no progress."""
    stop = threading.Event()

    def beat() -> None:
        while not stop.wait(HEARTBEAT_SECONDS):
            with suppress(Error):
                run.row().update(heartbeat_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
