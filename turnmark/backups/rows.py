"""A table as lines of JSON arrays. A JSON column travels as its own text, so nothing in it is re-read."""

import json
from collections.abc import Iterable, Iterator
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import connection, connections
from django.db.models import JSONField, TextField
from django.db.models.functions import Cast


def columns_of(model: Any) -> list[str]:
    return [field.column for field in model._meta.local_concrete_fields]


def read_rows(model: Any) -> Iterator[bytes]:
    wanted = [
        Cast(field.attname, TextField()) if isinstance(field, JSONField) else field.attname
        for field in model._meta.local_concrete_fields
    ]
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_text).encode
    for row in model._base_manager.order_by("pk").values_list(*wanted).iterator(500):
        yield f"{encode(row)}\n".encode()


def _as_text(value: object) -> str:
    if isinstance(value, date | time | Decimal | UUID):
        return str(value)
    raise TypeError(f"A backup cannot hold a {type(value).__name__}.")


def load_rows(model: Any, columns: list[str], lines: Iterable[bytes]) -> None:
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    rows = map(json.loads, lines)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            marks = ", ".join(["%s"] * len(columns))
            stream: Any = _for_sqlite(model, columns, rows)
            cursor.executemany(f"INSERT INTO {target} VALUES ({marks})", stream)
            return
        with cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _for_sqlite(model: Any, columns: list[str], rows: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """Postgres reads times, decimals and UUIDs from text. SQLite must get Django's own spelling."""
    database = connections["default"]
    fields = {field.column: field for field in model._meta.local_concrete_fields}
    spelled = [
        (place, fields[column])
        for place, column in enumerate(columns)
        if fields[column].db_type(database) in ("datetime", "date", "time", "decimal", "char(32)")
    ]
    for row in rows:
        for place, field in spelled:
            row[place] = field.get_db_prep_save(field.to_python(row[place]), database)
        yield row
