import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task

from accounts.mail import retry_deferred_mail
from jobs import periodic, queue, runner

logger = logging.getLogger(__name__)

# Here, since `accounts` lies below this app.
periodic.register("retry mail", retry_deferred_mail)


@shared_task(name="jobs.run")
def run(job_id: int) -> None:
    with _logged_privately(f"Job {job_id}"):
        runner.run_job(job_id, gives_way=True)


@shared_task(name="jobs.sweep")
def requeue_stalled_jobs() -> None:
    with _logged_privately("The sweep"):
        queue.sweep()


@shared_task(name="jobs.periodic")
def run_periodic(urgent: bool = False) -> None:
    periodic.run_periodic_tasks(urgent=urgent)


@contextmanager
def _logged_privately(subject: str) -> Iterator[None]:
    """Celery's own report of a failure quotes the exception, which may quote a chat."""
    try:
        yield
    except Exception:
        logger.exception("%s broke off, and will be tried again.", subject)
