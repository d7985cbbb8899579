from celery import shared_task

from jobs import queue, runner


@shared_task(name="jobs.run")
def run(job_id: int) -> None:
    runner.run_job(job_id)


@shared_task(name="jobs.sweep")
def sweep() -> None:
    queue.sweep()
