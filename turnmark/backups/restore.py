"""Restoring a backup, in one transaction that also holds any change of schema."""

import time
from contextlib import ExitStack, closing
from pathlib import Path
from zipfile import ZipFile

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, OperationalError, ProgrammingError, connection, transaction

from accounts import audit
from accounts.models import Project
from annotation.labelling.statistics.triggers import drop_triggers, install_triggers
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.studies.pay.payments import RESTORED, doubt_payments
from common.refusal import Refusal
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import overdue
from turnmark.backups import schema
from turnmark.backups.archive import Manifest, checked_archive, table_lines
from turnmark.backups.create import LEFT_OUT
from turnmark.backups.files import (
    delete_all_but,
    files_put_back,
    owed_deletions,
    refuse_rows_that_point_outside,
    stored_names,
)
from turnmark.backups.rows import columns_of, load_rows
from turnmark.startup import database_title, first_line, setup_lock

LOCK_TRIES = 60
# From a table that was edited, and its checksum with it.
_MISSHAPEN = (
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
    ValidationError,
    ProgrammingError,
)


def restore_backup(path: Path, *, replace: bool = False) -> Manifest:
    with checked_archive(path) as (archive, manifest):
        models = _models_of(manifest)
        # SQLite cannot turn its checks off inside a transaction, and its migrations need them off.
        with (
            setup_lock(),
            connection.constraint_checks_disabled(),
            ExitStack() as files,
            transaction.atomic(),
        ):
            applied = schema.applied_migrations()
            present = models if applied == manifest.migrations else _present_models(applied)
            _lock(present)
            if not replace:
                _refuse_a_study(present)
            old_files = stored_names(present) | owed_deletions(present)
            old_ids, old_runs = schema.last_ids(present), _runs(present)
            drop_triggers()
            if present is models:
                _empty(models)
            else:
                schema.drop_tables(present)
                schema.migrate_to(manifest.migrations)
            _load(archive, manifest, models)
            refuse_rows_that_point_outside(models)
            schema.skip_ids(models, manifest.last_ids, old_ids)
            # Outside the transaction in the stack, so that a failed commit takes the files back too.
            files.enter_context(files_put_back(archive, manifest))
            pending = schema.pending_migrations()
            schema.migrate_to(pending)
            install_triggers(outdate=bool(pending))
            doubt_payments()
            _queue_jobs_again(old_runs)
            for project in Project.objects.all():
                made_at = manifest.created_at.isoformat(timespec="seconds")
                audit.record(RESTORED, project=project, actor=None, target=project, made_at=made_at)
            delete_all_but(manifest.files, old_files)
            vacuum_on_commit()
    return manifest


def _models_of(manifest: Manifest) -> schema.Models:
    if unknown := schema.unknown_among(manifest.migrations):
        raise Refusal(f"The backup needs the migration {unknown}. Upgrade to Turnmark {manifest.turnmark}.")
    models = schema.models_after(manifest.migrations)
    ours = {table: set(columns_of(model)) for table, model in models.items() if table not in LEFT_OUT}
    theirs = {name: set(table.columns) for name, table in manifest.tables.items()}
    if not ours or ours != theirs:
        raise Refusal(f"The backup's tables do not fit its migrations. Use Turnmark {manifest.turnmark}.")
    return models


def _present_models(applied: schema.Migrations) -> schema.Models:
    if unknown := schema.unknown_among(applied):
        raise Refusal(f"A later Turnmark has migrated this database ({unknown}). Restore into an empty one.")
    return schema.models_after(applied)


def _refuse_a_study(models: schema.Models) -> None:
    tables = models.keys() & {"accounts_project", "accounts_user"}
    if any(models[table]._base_manager.exists() for table in tables):
        raise Refusal(
            f"There are already projects or accounts in {database_title()}. To replace all of them, "
            "back it up first and then add --replace."
        )


def _lock(models: schema.Models) -> None:
    """SQLite's transaction has the write lock already."""
    if connection.vendor == "sqlite" or not models:
        return
    tables = ", ".join(map(connection.ops.quote_name, models))
    for _try in range(LOCK_TRIES):
        try:
            # Gives way before Postgres would call it a deadlock, and fail someone's submit.
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SET LOCAL lock_timeout = '300ms'")
                cursor.execute(f"LOCK TABLE {tables} IN ACCESS EXCLUSIVE MODE")
                cursor.execute("SET LOCAL lock_timeout = 0")
            return
        except OperationalError:
            time.sleep(0.5)
    raise Refusal("The database stayed busy. Wait for exports and backups to end, or stop the server.")


def _empty(models: schema.Models) -> None:
    tables = list(map(connection.ops.quote_name, models))
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            for table in tables:
                cursor.execute(f"DELETE FROM {table}")
        else:
            cursor.execute(f"TRUNCATE {', '.join(tables)}")


def _load(archive: ZipFile, manifest: Manifest, models: schema.Models) -> None:
    if connection.vendor == "postgresql":
        # A migration leaves some checked at once, and tables come in no particular order.
        with connection.cursor() as cursor:
            cursor.execute("SET CONSTRAINTS ALL DEFERRED")
    try:
        for name, table in manifest.tables.items():
            place = f"table {name}"
            with closing(table_lines(archive, name)) as lines:
                load_rows(models[name], table.columns, lines)
        if connection.vendor == "postgresql":
            # Or, until autovacuum comes round, queries are planned for the tables as they were.
            with connection.cursor() as cursor:
                cursor.execute(f"ANALYZE {', '.join(map(connection.ops.quote_name, models))}")
        place = "references between tables"
        connection.check_constraints()
    except (DataError, IntegrityError) as error:
        raise Refusal(f"The database refuses the backup's {place}: {first_line(error)}") from None
    except _MISSHAPEN:
        raise Refusal(f"The backup's {place} has a row that does not fit its columns.") from None


def _runs(models: schema.Models) -> dict[int, int]:
    """The attempt of each job that a worker is running now."""
    if "jobs_job" not in models:
        return {}
    return dict(models["jobs_job"]._base_manager.filter(state=JobState.RUNNING).values_list("pk", "attempt"))


def _queue_jobs_again(old_runs: dict[int, int]) -> None:
    unfinished = Job.objects.filter(state__in=UNFINISHED)
    unfinished.update(state=JobState.QUEUED, stage="", heartbeat_at=overdue())
    # The next attempt must have a new number, or a run from before the restore could go on writing.
    for pk, attempt in old_runs.items():
        unfinished.filter(pk=pk, attempt__lt=attempt).update(attempt=attempt)
