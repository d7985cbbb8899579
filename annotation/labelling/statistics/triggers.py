"""The tables that cached statistics read, and the triggers that count changes to them.

The triggers are in no migration: SQLite loses a table's triggers when it rebuilds the table, and cannot
rebuild one that another table's trigger names. So they are dropped before migrations and made again
afterwards.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from datasets.versions import COUNTED, Part

INSERT, UPDATE, DELETE = EVENTS = ("INSERT", "UPDATE", "DELETE")


@dataclass(frozen=True)
class Watch:
    """`owner` selects the dataset and batch of a changed `row`, with batch 0 for the whole dataset.

    An update counts if it changes one of the columns in `only`, or else any that is not in `ignored`.
    Only rows that meet `where`, before or after, count.
    """

    table: str
    part: Part
    owner: str
    events: tuple[str, ...] = EVENTS
    only: str = ""
    ignored: str = ""
    where: str = "true"


def _batch(key: str = "row.batch_id") -> str:
    return f"SELECT dataset_id AS dataset, id AS batch FROM annotation_batch WHERE id = {key}"


def _project(key: str) -> str:
    return f"SELECT id AS dataset, 0 AS batch FROM datasets_dataset WHERE project_id = {key}"


def _enrolments(match: str) -> str:
    return (
        "SELECT b.dataset_id AS dataset, b.id AS batch FROM annotation_enrolment e "
        f"JOIN annotation_batch b ON b.id = e.batch_id WHERE {match}"
    )


_DATASET = "SELECT row.dataset_id AS dataset, 0 AS batch"
_ENROLMENT = _enrolments("e.id = row.enrolment_id")
# What an import stores counts once it is published, so that it outdates nothing until then.
_TURN = (
    "SELECT dataset_id AS dataset, 0 AS batch FROM datasets_conversation "
    "WHERE id = row.conversation_id AND is_ready"
)
_ANSWER = (
    "SELECT dataset_id AS dataset, COALESCE(row.batch_id, 0) AS batch FROM datasets_conversation "
    "WHERE id = row.conversation_id AND (is_ready OR row.batch_id IS NOT NULL)"
)
_LABEL = (
    "SELECT c.dataset_id AS dataset, COALESCE(a.batch_id, 0) AS batch FROM annotation_annotation a "
    "JOIN datasets_conversation c ON c.id = a.conversation_id "
    "WHERE a.id = row.annotation_id AND a.is_current AND (c.is_ready OR a.batch_id IS NOT NULL)"
)
_RUN_OF_JOB = _batch("(SELECT batch_id FROM annotation_modelrun WHERE job_id = row.id)")
_RUN = _batch("(SELECT batch_id FROM annotation_modelrun WHERE id = row.run_id)")
_NOT_COMPUTED = "(row.batch_id IS NULL OR row.method IN ('adjudicated', 'ambiguous'))"
# Not a replaced answer, nor a reviewer's note.
_IS_CURRENT = "row.is_current"
_LATER = (UPDATE, DELETE)

# A claim, a submit and an autosave update one row of these, for which a row's trigger is the cheaper kind.
UPDATED_SINGLY = frozenset(
    {"annotation_slot", "annotation_enrolment", "annotation_assignment", "annotation_participation"}
)

WATCHES = (
    Watch("accounts_project", Part.SETUP, _project("row.id"), (UPDATE,)),
    Watch("accounts_annotator", Part.WORK, _enrolments("e.annotator_id = row.id"), (UPDATE,)),
    Watch(
        "accounts_apitoken", Part.WORK, _enrolments("e.annotator_id = row.annotator_id"), only="annotator_id"
    ),
    Watch("jobs_job", Part.SETUP, _RUN_OF_JOB, (UPDATE,), only="state"),
    Watch(
        "datasets_dataset",
        Part.SETUP,
        "SELECT row.id AS dataset, 0 AS batch",
        (UPDATE,),
        ignored="originals_purged_through",
    ),
    Watch("datasets_upload", Part.SETUP, _DATASET, _LATER, only="name format options masking lacks_model"),
    Watch("datasets_conversation", Part.ADDITIONS, _DATASET, (INSERT,), where="row.is_ready"),
    Watch("datasets_conversation", Part.CONVERSATIONS, _DATASET, _LATER, where="row.is_ready"),
    # A new turn comes with its conversation or its `turn_count`. A trigger would slow imports on SQLite.
    Watch("datasets_turn", Part.CONVERSATIONS, _TURN, _LATER),
    Watch("annotation_schemeversion", Part.SETUP, _project("row.project_id")),
    Watch("annotation_batch", Part.SETUP, "SELECT row.dataset_id AS dataset, row.id AS batch"),
    Watch("annotation_item", Part.ADDITIONS, _batch(), (INSERT,)),
    Watch("annotation_item", Part.SETUP, _batch(), _LATER, ignored="extra_raters"),
    Watch("annotation_item", Part.WORK, _batch(), (UPDATE,), only="extra_raters"),
    Watch("annotation_slot", Part.WORK, _batch(), ignored="holder_id expires_at"),
    Watch("annotation_enrolment", Part.WORK, _batch(), ignored="standing"),
    Watch("annotation_enrolment", Part.SETUP, _batch(), (UPDATE,), only="standing"),
    Watch("annotation_assignment", Part.WORK, _ENROLMENT, (INSERT, DELETE)),
    # Not an autosave.
    Watch("annotation_assignment", Part.WORK, _ENROLMENT, (UPDATE,), where="row.state <> 'active'"),
    Watch(
        "annotation_annotation",
        Part.WORK,
        _ANSWER,
        (INSERT, UPDATE),
        ignored="is_announced",
        where=_IS_CURRENT,
    ),
    Watch("annotation_annotation", Part.SETUP, _ANSWER, _LATER, only="left_out is_excluded is_gold"),
    Watch("annotation_label", Part.WORK, _LABEL),
    Watch("annotation_resolution", Part.DECISIONS, _ANSWER, where=_NOT_COMPUTED),
    Watch("annotation_resolution", Part.RESULTS, _ANSWER, _LATER, where=f"NOT {_NOT_COMPUTED}"),
    Watch("annotation_consensus", Part.SETUP, _batch(), (UPDATE,), only="method"),
    Watch("annotation_gold", Part.SETUP, _batch()),
    Watch("annotation_study", Part.SETUP, _batch()),
    Watch(
        "annotation_participation",
        Part.WORK,
        _ENROLMENT,
        ignored="last_seen_at work_seconds training_seconds keeps_place in_files_until",
    ),
    Watch("annotation_participation", Part.SETUP, _ENROLMENT, (UPDATE,), only="left_out"),
    Watch("annotation_modelitem", Part.WORK, _RUN),
    Watch("annotation_modelrun", Part.SETUP, _batch(), only="job_id model covers_dataset temperature seed"),
)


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


def _keys(watch: Watch) -> list[str]:
    return sorted({f'"{name}"' for name in _ROW_COLUMN.findall(watch.owner)})


def _of(row: str, sql: str) -> str:
    return _ROW_COLUMN.sub(rf"{row}.\1", sql)


def _for_sqlite(watch: Watch, event: str) -> Iterator[str]:
    """Once a row, which is all that SQLite has."""
    when = " OR ".join(f"({_of(side, watch.where)})" for side in _SIDES[event])
    steps = [_count(watch.part, f"({_of(side, watch.owner)})") for side in _SIDES[event]]
    if event == UPDATE:
        columns = _compared(watch)
        event = f"UPDATE OF {', '.join(columns)}"
        when = f"({when}) AND ({' OR '.join(f'old.{name} IS NOT new.{name}' for name in columns)})"
    yield f"CREATE TRIGGER {{name}} AFTER {event} ON {watch.table} WHEN {when} BEGIN {'; '.join(steps)}; END"


def _for_postgres(watch: Watch, event: str) -> Iterator[str]:
    write = _once_a_row if event == UPDATE and watch.table in UPDATED_SINGLY else _once_a_statement
    body, firing = write(watch, event)
    yield (
        "CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ "
        f"DECLARE hit record; mark text; marks text; BEGIN {body} RETURN NULL; END $$"
    )
    yield f"CREATE TRIGGER {{name}} AFTER {firing} EXECUTE FUNCTION {{name}}()"


def _count_once(part: Part, owners: str) -> str:
    """Skips what this transaction has counted since it last read the counts. A rollback undoes both."""
    return (
        f"FOR hit IN {owners} LOOP "
        f"mark := '<{part} ' || hit.dataset::text || ' ' || hit.batch::text || '>'; "
        f"marks := COALESCE(current_setting('{COUNTED}', true), ''); "
        "IF strpos(marks, mark) = 0 THEN "
        f"{_count(part, '(SELECT hit.dataset AS dataset, hit.batch AS batch)')}; "
        f"marks := set_config('{COUNTED}', marks || mark, true); "
        "END IF; END LOOP;"
    )


def _once_a_row(watch: Watch, event: str) -> tuple[str, str]:
    """Nothing runs for an update of other columns, or of a row that does not meet `where`."""

    def differ(columns: list[str]) -> str:
        return " OR ".join(f"old.{name} IS DISTINCT FROM new.{name}" for name in columns)

    old, new = (_count_once(watch.part, _of(side, watch.owner)) for side in _SIDES[event])
    body = f"{new} IF {differ(_keys(watch))} THEN {old} END IF;"
    if watch.only or watch.ignored:
        # Not in WHEN, which Postgres compiles again for every statement.
        body = f"IF {differ(_compared(watch))} THEN {body} END IF;"
        event = f"UPDATE OF {', '.join(_compared(watch))}"
    when = f"({_of('old', watch.where)}) OR ({_of('new', watch.where)})"
    return body, f"{event} ON {watch.table} FOR EACH ROW WHEN ({when})"


def _once_a_statement(watch: Watch, event: str) -> tuple[str, str]:
    """So that a million rows cost one call."""
    keys = _keys(watch)
    # Comparing whole rows would cost more than counting the rare update that changes nothing.
    compares = event == UPDATE and bool(watch.only or watch.ignored)
    columns = ", ".join(dict.fromkeys([*keys, *(_compared(watch) if compares else ())]))
    where, owner = _of("changed", watch.where), _of("changed", watch.owner)
    sides = [f"SELECT {columns} FROM {side}_rows changed WHERE {where}" for side in _SIDES[event]]
    if compares:
        # No join: its plan would be kept from a statement of one row, and used for a million.
        old, new = sides
        sides = [f"({old} EXCEPT {new})", f"({new} EXCEPT {old})"]
    changed = f"SELECT DISTINCT {', '.join(keys)} FROM ({' UNION ALL '.join(sides)}) found"
    # The offset keeps this one look-up a key, for the same reason.
    owners = f"SELECT dataset, batch FROM ({changed}) changed, LATERAL ({owner} OFFSET 0) owner"
    tables = " ".join(f"{side} TABLE AS {side}_rows" for side in _SIDES[event])
    firing = f"{event} ON {watch.table} REFERENCING {tables} FOR EACH STATEMENT"
    return _count_once(watch.part, owners), firing
