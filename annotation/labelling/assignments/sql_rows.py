"""Runs the SQL of statements.py, and converts values between the two drivers and the models."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model


def run(sql: str, *values: Any, lock: str = "") -> list[Any]:
    """`lock` is for Postgres. SQLite's transactions run in turn."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "postgresql":
        rows: list[Any] = database.run_prepared(f"{sql} {lock}", values)
        return rows
    with database.cursor() as cursor:
        return list(cursor.execute(sql, [_for_sqlite(value) for value in values]).fetchall())


def _for_sqlite(value: Any) -> Any:
    if isinstance(value, datetime):
        return str(value.astimezone(UTC).replace(tzinfo=None))
    return value.hex if isinstance(value, UUID) else value


def read_json(text: str) -> Any:
    # Most are empty, and a turn has three.
    return [] if text == "[]" else {} if text == "{}" else json.loads(text)


def read_time(value: datetime | None) -> datetime | None:
    return value and (value if value.tzinfo else value.replace(tzinfo=UTC))


def _reader(field: Any) -> Callable[[Any], Any] | None:
    """For the types that one of the drivers does not give as the model holds them."""
    readers: dict[str, Callable[[Any], Any]] = {
        "JSONField": read_json,
        "DateTimeField": read_time,
        "UUIDField": field.to_python,
        "DecimalField": lambda value: round(Decimal(str(value)), field.decimal_places),
    }
    return readers.get(field.get_internal_type())


class Columns:
    """All of a model's columns in a SELECT, and the object that they make."""

    def __init__(self, model: type[Model], alias: str) -> None:
        fields = model._meta.concrete_fields
        self.model, self.names = model, [field.attname for field in fields]
        self.sql = ", ".join(f'{alias}."{field.column}"' for field in fields)
        self.readers = [(place, read) for place, field in enumerate(fields) if (read := _reader(field))]

    def take(self, row: Iterator[Any]) -> Any:
        """None where an outer join found no row."""
        values = list(islice(row, len(self.names)))
        if values[0] is None:
            return None
        for place, read in self.readers:
            if values[place] is not None:
                values[place] = read(values[place])
        return self.model.from_db(DEFAULT_DB_ALIAS, self.names, values)


def stored_values(model: type[Model], columns: dict[str, Any]) -> list[Any]:
    json_columns = _json_columns(model)
    return [json.dumps(value) if name in json_columns else value for name, value in columns.items()]


@cache
def _json_columns(model: type[Model]) -> set[str]:
    return {field.attname for field in model._meta.concrete_fields if _reader(field) is read_json}


def insert_row(row: Model, *, on_conflict: str = "") -> list[Any]:
    meta = row._meta
    fields: list[Any] = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = {field.column: field.pre_save(row, True) for field in fields}
    names, marks = '", "'.join(columns), ", ".join(["%s"] * len(columns))
    sql = f'INSERT INTO {meta.db_table} ("{names}") VALUES ({marks}) {on_conflict} RETURNING id'
    if ids := run(sql, *stored_values(type(row), columns)):
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return ids
