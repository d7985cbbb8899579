"""Many rows in one statement, where the ORM would spend most of the time on each row or value."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import orjson
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import F, Lookup, Model, Q, QuerySet


def as_json(value: Any) -> str:
    """A value for a JSON column. Keys are sorted, so that equal values have equal text."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def insert_rows(model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Rows hold text, numbers, booleans and None, for every column that has no database default."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        else:
            cursor.executemany(
                f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", list(rows)
            )


class _IsAny(Lookup):
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, parameters = compiler.compile(self.lhs)
        return f"{column} = ANY(%s)", [*parameters, self.rhs]


def among(field: str, values: Collection[int] | Collection[str]) -> Q:
    """As `field__in`. Postgres gets the values as one parameter."""
    if values and connection.vendor == "postgresql":
        # The driver takes ten times as long to write out a list of numbers.
        are_numbers = all(type(value) is int for value in values)
        return Q(_IsAny(F(field), f"{{{','.join(map(str, values))}}}" if are_numbers else list(values)))
    return Q(**{f"{field}__in": values})


def plain_rows(rows: QuerySet[Any, Any]) -> list[Any]:
    """A `values_list` of numbers and texts, fetched in one go and unconverted."""
    try:
        sql, parameters = rows.query.sql_with_params()
    except EmptyResultSet:
        return []
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())
