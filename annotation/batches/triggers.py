"""The triggers that count changes to the watched tables.

They are in no migration: SQLite loses a table's triggers when it rebuilds the table, and cannot rebuild one
that another table's trigger names. So they are dropped before migrations and made again afterwards.
"""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from annotation.batches.watched_tables import DELETE, INSERT, UPDATE, WATCHES, Watch
from datasets.versions import Part

_PREFIX = "count_changes_"
_ROW_COLUMN = re.compile(r"\brow\.(\w+)")
_SIDES = {INSERT: ["new"], UPDATE: ["old", "new"], DELETE: ["old"]}


def are_triggers_current() -> bool:
    return _installed() == _wanted().keys()


def install_triggers(*, outdate: bool = True) -> None:
    """`outdate`: rows may have changed while there were no triggers."""
    with transaction.atomic(), connection.cursor() as cursor:
        drop_triggers()
        for statements in _wanted().values():
            for statement in statements:
                cursor.execute(statement)
        if outdate:
            cursor.execute(_count(Part.SETUP, "(SELECT id AS dataset, 0 AS batch FROM datasets_dataset)"))


def drop_triggers() -> None:
    drop = "DROP TRIGGER {}" if connection.vendor == "sqlite" else "DROP FUNCTION {} CASCADE"
    with connection.cursor() as cursor:
        for name in _installed():
            cursor.execute(drop.format(name))


def before_migrations(plan: list[Any], **kwargs: Any) -> None:
    if plan:
        drop_triggers()


def after_migrations(**kwargs: Any) -> None:
    executor = MigrationExecutor(connection)
    # They are written for the latest tables.
    if not are_triggers_current() and not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        install_triggers()


def _installed() -> set[str]:
    if connection.vendor == "sqlite":
        names = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
    else:
        names = "SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid) AND NOT tgisinternal"
    with connection.cursor() as cursor:
        cursor.execute(names)
        return {name for (name,) in cursor.fetchall() if name.startswith(_PREFIX)}


def _wanted() -> dict[str, list[str]]:
    """By name, which holds a digest, so that another version's trigger is told from this one's."""
    wanted = {}
    for watch in WATCHES:
        for event in watch.events:
            write = _for_sqlite if connection.vendor == "sqlite" else _for_postgres
            statements = list(write(watch, event))
            name = _PREFIX + hashlib.sha256(repr(statements).encode()).hexdigest()[:16]
            wanted[name] = [each.replace("{name}", name) for each in statements]
    return wanted


def _count(part: Part, owners: str) -> str:
    # A Postgres session runs one transaction at a time, so no writer waits for another's row.
    session = "0" if connection.vendor == "sqlite" else "pg_backend_pid()"
    # Labels that belong to no batch were imported.
    named = f"CASE batch WHEN 0 THEN '{Part.SETUP}' ELSE '{part}' END"
    return (
        "INSERT INTO datasets_changecount (dataset, batch, part, session, changes) "
        f"SELECT dataset, batch, {named if part in (Part.WORK, Part.DECISIONS) else repr(part.value)}, "
        f"{session}, 1 FROM {owners} AS owners WHERE true "
        "ON CONFLICT (dataset, batch, part, session) "
        "DO UPDATE SET changes = datasets_changecount.changes + 1"
    )


def _compared(watch: Watch) -> list[str]:
    """With the primary key, so that two rows that swap values have changed."""
    meta = next(each._meta for each in apps.get_models() if each._meta.db_table == watch.table)
    names = [meta.pk.column, *(watch.only.split() or (field.column for field in meta.concrete_fields))]
    return [f'"{name}"' for name in dict.fromkeys(names) if name not in watch.ignored.split()]


def _for_sqlite(watch: Watch, event: str) -> Iterator[str]:
    """Once a row, which is all that SQLite has."""

    def of(side: str, sql: str) -> str:
        return _ROW_COLUMN.sub(rf"{side}.\1", sql)

    when = " OR ".join(f"({of(side, watch.where)})" for side in _SIDES[event])
    steps = [_count(watch.part, f"({of(side, watch.owner)})") for side in _SIDES[event]]
    if event == UPDATE:
        columns = _compared(watch)
        event = f"UPDATE OF {', '.join(columns)}"
        when = f"({when}) AND ({' OR '.join(f'old.{name} IS NOT new.{name}' for name in columns)})"
    yield f"CREATE TRIGGER {{name}} AFTER {event} ON {watch.table} WHEN {when} BEGIN {'; '.join(steps)}; END"


def _for_postgres(watch: Watch, event: str) -> Iterator[str]:
    """Once a statement, so that a million rows count as one change."""
    keys = sorted({f'"{name}"' for name in _ROW_COLUMN.findall(watch.owner)})
    # Comparing whole rows would cost more than counting the rare update that changes nothing.
    compares = event == UPDATE and bool(watch.only or watch.ignored)
    columns = ", ".join(dict.fromkeys([*keys, *(_compared(watch) if compares else ())]))
    where, owner = (_ROW_COLUMN.sub(r"changed.\1", sql) for sql in (watch.where, watch.owner))
    sides = [f"SELECT {columns} FROM {side}_rows changed WHERE {where}" for side in _SIDES[event]]
    if compares:
        # No join: its plan would be kept from a statement of one row, and used for a million.
        old, new = sides
        sides = [f"({old} EXCEPT {new})", f"({new} EXCEPT {old})"]
    found = " UNION ALL ".join(sides)
    changed = f"SELECT DISTINCT {', '.join(keys)} FROM ({found}) found"
    # The offset keeps this one look-up a key, for the same reason.
    owners = f"(SELECT DISTINCT dataset, batch FROM ({changed}) changed, LATERAL ({owner} OFFSET 0) owner)"
    tables = " ".join(f"{side} TABLE AS {side}_rows" for side in _SIDES[event])
    yield (
        "CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
        f"IF EXISTS ({found}) THEN {_count(watch.part, owners)}; END IF; RETURN NULL; END $$"
    )
    yield (
        f"CREATE TRIGGER {{name}} AFTER {event} ON {watch.table} REFERENCING {tables} "
        "FOR EACH STATEMENT EXECUTE FUNCTION {name}()"
    )
