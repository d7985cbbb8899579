"""Runs one job, in a Celery worker or in a command's own process."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.refusal import Refusal
from jobs.estimates import blockers, is_holding_up_another
from jobs.kinds import KINDS, JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.outages import DISK_IS_FULL, is_database_away, is_disk_full
from jobs.queue import SILENCE_LIMIT, enqueue_job, overdue
from jobs.write_lock import forget_other_writers, short_write

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 4
HEARTBEAT_SECONDS = SILENCE_LIMIT.total_seconds() / 4
REPORT_SECONDS = 0.25
# A job runs for at least this long before it gives way, or estimates the time left.
SHORTEST_RUN_SECONDS = 2.0

Watcher = Callable[[float, str], None]


class Cancelled(Exception):
    pass


class Superseded(Exception):
    """This run no longer has the job: it gave way, or it was thought dead."""


class Blocked(Exception):
    """A job that this one waits for was queued after it began. It is queued again, behind that one."""


class Run:
    """What a job's work function is handed. It raises `Refusal` to fail with a message for the lead."""

    def __init__(self, job: Job, watcher: Watcher | None = None, gives_way: bool = False) -> None:
        self.job = job
        self.params: dict[str, Any] = job.params
        self._watcher, self._gives_way = watcher, gives_way
        self._reported_at, self._stage = 0.0, ""
        self._started_at = self.touched_at = time.monotonic()
        # When the current stage was first reported, and the progress then.
        self._stage_began = self._started_at, 0.0

    def report(self, progress: float, stage: str, *, timed: bool = False) -> None:
        """Records progress from 0 to 1, and stops the work if the job was cancelled. Cheap to call often.

        With `timed`, the rest of the job is taken to go at this stage's pace.
        """
        now = time.monotonic()
        if stage != self._stage:
            self._stage_began = now, progress
        if stage != self._stage or now - self._reported_at >= REPORT_SECONDS:
            self._reported_at, self._stage = now, stage
            seconds, made = now - self._stage_began[0], progress - self._stage_began[1]
            is_known = timed and made > 0 and seconds >= SHORTEST_RUN_SECONDS
            estimate = {"seconds_left": max(0, round(seconds / made * (1 - progress)))} if is_known else {}
            self._touch(progress=min(progress, 0.99), stage=stage, **estimate)
            if self._watcher:
                self._watcher(progress, stage)

    def should_give_way(self) -> bool:
        is_due = self._gives_way and time.monotonic() - self._started_at >= SHORTEST_RUN_SECONDS
        return is_due and is_holding_up_another(self.job)

    def give_way(self) -> None:
        """Queues the job again if another needs its worker. Call it where all the work so far is stored."""
        if self.should_give_way():
            with self.step():
                self.row().update(state=JobState.QUEUED, attempt=self.job.attempt - 1)
                transaction.on_commit(partial(enqueue_job, self.job))
            raise Superseded

    def count(self, **counts: int) -> None:
        """Adds to the job's result. Call it in the step that did what is counted."""
        self.job.result |= {key: self.job.result.get(key, 0) + count for key, count in counts.items()}
        self.row().update(result=self.job.result)

    def remember(self, **params: int) -> None:
        """Stores where a later run is to go on. Call it in a step."""
        self.params |= params
        self.row().update(params=self.params)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A transaction that commits only while this run still owns the job. Do no slow work in it."""
        with short_write():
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
        self.row().update(
            state=state, error=error, stage="", seconds_left=None, finished_at=timezone.now(), **done
        )

    def row(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=JobState.RUNNING)

    def _touch(self, **fields: Any) -> None:
        if not self.row().filter(cancel_requested=False).update(heartbeat_at=timezone.now(), **fields):
            raise Cancelled if self.row().exists() else Superseded
        self.touched_at = time.monotonic()


def run_job(job_id: int, *, watcher: Watcher | None = None, gives_way: bool = False) -> None:
    """Does nothing if the job is finished, running elsewhere, or has to wait for another."""
    job = _take(job_id)
    if job is None:
        return
    run = Run(job, watcher, gives_way)
    forget_other_writers()
    must_finish = job.kind in KINDS and KINDS[job.kind].must_finish
    with _heartbeat(run), _seldom_collecting():
        try:
            if job.cancel_requested:
                raise Cancelled
            if job.attempt > MAX_ATTEMPTS and not must_finish:
                raise Refusal(
                    _(
                        "The job was cut off each time it ran. Its worker may be short of memory, or the "
                        "database may keep stopping. Once that is mended, try again."
                    )
                )
            KINDS[job.kind].work(run)
        except Superseded:
            return
        except Blocked:
            _hand_back(run)
            enqueue_job(job)
            return
        except KeyboardInterrupt:
            if must_finish:
                _hand_back(run)
            else:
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
            if must_finish:
                # `requeue_stalled_jobs` enqueues it again.
                fault = _explain(job, error)
                run.row().update(state=JobState.QUEUED, stage="", error=fault, heartbeat_at=timezone.now())
                return
            _abandon(run, JobState.FAILED, _explain(job, error))
        else:
            run.finish(JobState.DONE)
    _enqueue_those_behind(job)


def _enqueue_those_behind(job: Job) -> None:
    queued = Job.objects.filter(state=JobState.QUEUED).order_by("pk")
    if job.concurrency_key and (following := queued.filter(concurrency_key=job.concurrency_key).first()):
        enqueue_job(following)
    kinds = [kind.name for kind in KINDS.values() if kind.waits_for is not JobKind.waits_for]
    for other in queued.filter(kind__in=kinds, project=job.project_id):
        if Job.objects.filter(KINDS[other.kind].waits_for(other), pk=job.pk).exists():
            enqueue_job(other)


def run_to_end(job: Job, *, watcher: Watcher | None = None) -> Job:
    """For commands: runs the job here, after those that it waits for, or waits for whoever has it."""
    while True:
        _run_blockers(job)
        run_job(job.pk, watcher=watcher)
        job.refresh_from_db()
        if job.is_finished:
            return job
        if watcher:
            watcher(job.progress, job.stage)
        time.sleep(0.25)


def _run_blockers(job: Job) -> None:
    for earlier in blockers(job):
        if earlier.concurrency_key != job.concurrency_key:
            _run_blockers(earlier)
        run_job(earlier.pk)


@transaction.atomic
def _take(job_id: int) -> Job | None:
    now = timezone.now()
    job = Job.objects.select_for_update().filter(pk=job_id, state__in=UNFINISHED).first()
    if job is None or (job.state == JobState.RUNNING and job.heartbeat_at > overdue()):
        return None
    if not job.cancel_requested and blockers(job).exists():
        return None
    job.state, job.attempt, job.heartbeat_at = JobState.RUNNING, job.attempt + 1, now
    job.error = ""
    job.save(update_fields=["state", "attempt", "heartbeat_at", "error"])
    return job


def _hand_back(run: Run) -> None:
    """Stopping here is no fault of the job's, so it does not count as an attempt."""
    with suppress(Error):
        run.row().update(state=JobState.QUEUED, attempt=run.job.attempt - 1, stage="", heartbeat_at=overdue())


def _try_later(run: Run) -> None:
    """What the job has stored is kept. If this fails too, the job is later found to have stalled."""
    logger.warning("Job %s lost the database, and will be run again.", run.job.pk, exc_info=True)
    with suppress(Error):
        if not connection.in_atomic_block:
            connection.close()
        run.row().update(state=JobState.QUEUED, stage="", heartbeat_at=overdue())


def _abandon(run: Run, state: JobState, error: str) -> None:
    # If the database is away this raises, the row stays running, and `requeue_stalled_jobs` starts it again.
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
            # The job would take a needless beat for someone else's write, and slow down.
            if time.monotonic() - run.touched_at < HEARTBEAT_SECONDS / 2:
                continue
            with suppress(Error):
                run.row().update(heartbeat_at=timezone.now())
            connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        stop.set()
