"""A Celery worker for one queue."""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import celery.worker.consumer  # noqa: F401 (before the fork, so that the workers share it)
from celery.exceptions import WorkerShutdown
from django.conf import settings

from turnmark.celery import app
from turnmark.server.database import pool_connections

CHAT_CONNECTIONS = 4
NICENESS = 5


def run(queue: str, *, ready: Callable[[], object]) -> None:
    # The job runs in this process's main thread, where a signal can interrupt it.
    worker = _worker(queue, pool="solo", concurrency=1)
    signal.signal(signal.SIGTERM, _shut_down)
    # Before the broker answers: pages work without it, and the worker keeps trying.
    ready()
    worker.start()


def run_chat(*, ready: Callable[[], object]) -> None:
    """A model's reply is nearly all waiting, so one process reads many, and they share a few connections.

    SIGTERM ends it at once. Threads cannot be interrupted, and a reply that is cut off can be asked again.
    """
    pool_connections(CHAT_CONNECTIONS)
    worker = _worker("chat", pool="threads", concurrency=settings.CHAT_THREADS)
    ready()
    worker.start()


def _worker(queue: str, *, pool: str, concurrency: int) -> Any:
    # Someone is waiting for every page, so pages come first.
    os.nice(NICENESS)
    # Linux may share the cores out by session first, and each child has a session of its own.
    with suppress(OSError):
        Path("/proc/self/autogroup").write_text(str(NICENESS))
    # Or Celery would load every page's code into each worker, only to run Django's checks on it.
    os.environ["CELERY_SKIP_CHECKS"] = "1"
    return app.WorkController(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue],
        pool_cls=pool,
        concurrency=concurrency,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )


def _shut_down(*_: object) -> None:
    """Celery would finish the job first, which can take an hour. The runner hands it back instead."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise WorkerShutdown(0)
