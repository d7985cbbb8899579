"""Celery beat, which sends `requeue_stalled_jobs` round."""

from collections.abc import Callable

from celery.beat import Service
from django.db import connection

from jobs.queue import sweep
from turnmark.celery import app


def run(*, ready: Callable[[], object]) -> None:
    ready()
    # Jobs that the last server handed back need not wait for the first tick.
    sweep()
    connection.close()
    Service(app, scheduler_cls=app.conf.beat_scheduler).start()
