"""What a command or a server needs before it may touch the database."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import click

from turnmark.bootstrap import data_dir, prepare

DEFAULT_URL = "http://127.0.0.1:8000"
ADDRESS_FILE = "address"
SETUP_LOCK_KEY = int.from_bytes(b"turnmark")
SETUP_POLL_SECONDS = 0.1


def require_posix() -> None:
    """For the server and for every command that opens its database."""
    try:
        import fcntl  # noqa: F401
    except ImportError:
        raise click.ClickException(
            "This command needs Linux or macOS. On Windows, run it in WSL or Docker. "
            "These work here: pull, convert, mask, consensus and agreement."
        ) from None


def start_django() -> None:
    """Loads Django and brings the database up to date. Models may be imported once this returns."""
    prepare()
    from django.apps import apps

    # A host that loaded Django itself, such as pytest or manage.py, looks after its own database.
    if not apps.ready:
        load_django()
        migrate()


def load_django() -> None:
    require_posix()
    prepare()
    import django
    from django.core.exceptions import ImproperlyConfigured

    path = sys.path.copy()
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(f"A setting is wrong: {first_line(error)}") from None
    # Celery puts the working directory first, where a user's own jobs.py or yaml.py would shadow ours.
    sys.path[:] = path


def migrate() -> None:
    from django.core.management import call_command
    from django.db import DatabaseError

    try:
        # Even the check waits for the lock: SQLite refuses two first connections that both switch to WAL.
        with setup_lock():
            if _needs_migrating():
                call_command("migrate", interactive=False, verbosity=0)
    except DatabaseError as error:
        raise click.ClickException(database_failure(error)) from None


def database_failure(error: Exception) -> str:
    place = "at DATABASE_URL" if os.environ.get("DATABASE_URL") else f"in {data_dir()}"
    return f"The database {place} cannot be used: {first_line(error)}"


def database_title() -> str:
    """Which database this is, so that a command run without the server's variables gives itself away."""
    from django.db import connection

    options = connection.settings_dict
    host = f" on {options['HOST']}" if options["HOST"] else ""
    return f"the {connection.display_name} database {options['NAME']}{host}"


def first_line(error: Exception) -> str:
    """Later lines of a database error may quote a row."""
    return str(error).strip().partition("\n")[0]


def server_url() -> str:
    """Where links that a command prints should point, without a final slash."""
    if public := os.environ.get("TURNMARK_URL"):
        return public.rstrip("/")
    try:
        return (data_dir() / ADDRESS_FILE).read_text().strip() or DEFAULT_URL
    except FileNotFoundError:
        return DEFAULT_URL


def _needs_migrating() -> bool:
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from annotation.labelling.statistics.triggers import are_triggers_current

    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes())) or not are_triggers_current()


@contextmanager
def setup_lock() -> Iterator[None]:
    """Held for work that must be done once, however many processes start together. Not re-entrant."""
    import fcntl

    from django.db import Error, connection

    if connection.vendor != "postgresql":
        with (data_dir() / "setup.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
        return
    # In the database, because the other process may be on another machine. It belongs to a transaction on a
    # connection of its own, since behind a pooler a session's lock would stay with whoever got that session.
    with closing(connection.copy()) as holder, holder.cursor() as cursor:
        while True:
            cursor.execute("BEGIN ISOLATION LEVEL READ COMMITTED")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [SETUP_LOCK_KEY])
            if cursor.fetchone()[0]:
                break
            # Those that waited in the database could take all of a pooler's sessions from the one at work.
            cursor.execute("ROLLBACK")
            time.sleep(SETUP_POLL_SECONDS)
        try:
            yield
        finally:
            # A connection that broke has let go of the lock already.
            with suppress(Error):
                cursor.execute("ROLLBACK")
