"""A Celery worker for one queue."""

import os
import signal
import socket
from collections.abc import Callable

import celery.worker.consumer  # noqa: F401 (before the fork, so that the workers share it)
from celery.exceptions import WorkerShutdown

from turnmark.celery import app


def run(queue: str, *, ready: Callable[[], object]) -> None:
    # Or Celery would load every page's code into each worker, only to run Django's checks on it.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    worker = app.WorkController(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        # The job runs in this process's main thread, where a signal can interrupt it.
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    signal.signal(signal.SIGTERM, _shut_down)
    # Before the broker answers: pages work without it, and the worker keeps trying.
    ready()
    worker.start()


def _shut_down(*_: object) -> None:
    """Celery would finish the job first, which can take an hour. The runner hands it back instead."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise WorkerShutdown(0)
