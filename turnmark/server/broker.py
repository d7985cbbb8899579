"""Care of the embedded broker, a SQLite file that stands in for Redis."""

import sqlite3
from contextlib import closing

from django.conf import settings

from turnmark.celery import app
from turnmark.startup import setup_lock

JOB_QUEUES = ("quick", "bulk")
QUEUES = (*JOB_QUEUES, "chat")
POLL_SECONDS = 0.25
# Kombu only hides a message that it has delivered, so the table would grow by one row each sweep.
DELETE_DELIVERED = """
    CREATE TRIGGER IF NOT EXISTS delete_delivered AFTER UPDATE OF visible ON kombu_message
    WHEN NOT new.visible BEGIN DELETE FROM kombu_message WHERE id = new.id; END
"""


def prepare() -> None:
    """Makes the tables and queues first: Kombu fails when two processes make them at once."""
    if settings.REDIS_URL:
        return
    with setup_lock():
        with app.connection_for_write() as connection:
            for queue in QUEUES:
                app.amqp.queues[queue].declare(channel=connection.default_channel)
        with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as database:
            database.execute(DELETE_DELIVERED)


def load_transport() -> None:
    """Before the fork, so that every process shares the code."""
    if not settings.REDIS_URL:
        from kombu.transport.sqlalchemy import Transport

        # Not as a transport option: Kombu would hand that on to SQLAlchemy, which refuses it.
        Transport.polling_interval = POLL_SECONDS
    else:
        import kombu.transport.redis  # noqa: F401
