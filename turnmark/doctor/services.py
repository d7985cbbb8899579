"""Checks of the database, the broker and the workers."""

import fcntl
import os
import time
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import click
from django.conf import settings
from django.db import connection
from django.utils import timezone

from jobs.kinds import KINDS
from jobs.models import Job, JobState
from jobs.queue import overdue
from turnmark import encrypted_keys
from turnmark.backups import schema
from turnmark.celery import app
from turnmark.doctor.findings import Finding
from turnmark.server import peer_check
from turnmark.server.broker import QUEUES
from turnmark.startup import database_title

PATIENCE_SECONDS = 5
# Several sweeps after the one that should have rung for it.
STUCK_AFTER = timedelta(minutes=3)
START = "Start `turnmark serve`, or its parts `worker`, `chat` and `beat`. If they run, read their log."


def database() -> Iterator[Finding]:
    if unknown := schema.unknown_among(schema.applied_migrations()):
        fix = "Upgrade Turnmark, or restore an earlier backup into an empty database."
        yield Finding("fault", f"A later Turnmark has migrated it ({unknown}).", fix)
    elif pending := schema.pending_migrations():
        fix = "Start `turnmark serve`, which applies them. If it holds a study, back it up first."
        yield Finding("fault", f"Migrations that are not applied: {len(pending)}.", fix)
    elif connection.vendor == "sqlite" and not _is_sound():
        yield Finding("fault", "The SQLite file is damaged.", "Restore a backup into a new data folder.")
    else:
        yield Finding("ok", f"It is {database_title()}, and is up to date.")


def _is_sound() -> bool:
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)


def servers() -> Iterator[Finding]:
    if connection.vendor != "postgresql":
        return
    try:
        peer_check.require_a_shared_key()
        peer_check.refuse_to_differ()
    except click.ClickException as refusal:
        yield Finding("fault", "`serve` would refuse these settings.", refusal.message)
    else:
        yield Finding("ok", "None that is connected has other keys or files.")


def stored_keys() -> Iterator[Finding]:
    if unopened := encrypted_keys.unopened_keys():
        yield Finding("fault", f"Some cannot be opened: {unopened}.", encrypted_keys.ADVICE)
    else:
        yield Finding("ok", "All can be opened.")


def jobs() -> Iterator[Finding]:
    # A periodic task renews a waiting job's heartbeat, so an old one means that beat or its worker is gone.
    silent = Job.objects.filter(heartbeat_at__lt=timezone.now() - STUCK_AFTER)
    if stuck := list(silent.filter(state__in=[JobState.QUEUED, JobState.RUNNING]).order_by("pk")):
        some = ", ".join(f"{job.pk} ({job.kind})" for job in stuck[:5])
        yield Finding("fault", f"{len(stuck):,} stuck for over three minutes, starting with {some}.", START)
    else:
        yield Finding("ok", "None is stuck.")


def broker() -> Iterator[Finding]:
    if not settings.REDIS_URL and not settings.BROKER_FILE.exists():
        yield Finding("warning", "The embedded broker has not been made yet.", "Start `turnmark serve`.")
        return
    with app.connection_for_write() as link:
        link.ensure_connection(max_retries=0)
        _waiting(link, QUEUES[0])
    yield Finding("ok", "Redis answers." if settings.REDIS_URL else "The embedded broker can be read.")


def workers() -> Iterator[Finding]:
    if not settings.REDIS_URL and not _is_serving():
        yield Finding("fault", "No server is running on this data folder.", "Start `turnmark serve`.")
        return
    running = Job.objects.filter(state=JobState.RUNNING, heartbeat_at__gt=overdue())
    busy = {KINDS[kind].queue for kind in running.values_list("kind", flat=True) if kind in KINDS}
    if unheard := _unheard([queue for queue in QUEUES if queue not in busy]):
        yield Finding("fault", f"Nothing takes messages from: {', '.join(unheard)}.", START)
    else:
        yield Finding("ok", f"Each queue has one: {', '.join(QUEUES)}.")


def _unheard(queues: list[str]) -> list[str]:
    """Enqueues job 0, which does not exist, and returns the queues that do not then get shorter."""
    with app.connection_for_write() as link:
        before = {queue: _waiting(link, queue) for queue in queues}
        for queue in queues:
            app.send_task("jobs.run", [0], queue=queue, connection=link, ignore_result=True)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while queues and time.monotonic() < deadline:
            time.sleep(0.1)
            queues = [queue for queue in queues if _waiting(link, queue) > before[queue]]
    return queues


def _waiting(link: Any, queue: str) -> int:
    return link.default_channel.queue_declare(queue).message_count


def _is_serving() -> bool:
    path = settings.DATA_DIR / "serve.lock"
    if not os.path.exists(path):
        return False
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
