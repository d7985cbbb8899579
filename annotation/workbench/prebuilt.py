"""Queries of every submit whose SQL is built once, since the ORM takes longer over that than the database."""

from collections.abc import Callable
from copy import copy
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Generic, TypeVar
from uuid import UUID

from django.db import connection, connections
from django.db.models import DateTimeField, Model, QuerySet, UUIDField

Row = TypeVar("Row", bound=Model)


def _as_sent(value: Any) -> Any:
    if isinstance(value, UUID):
        return UUIDField().get_db_prep_value(value, connection)
    return DateTimeField().get_db_prep_value(value, connection) if isinstance(value, datetime) else value


def _blank(kind: type, number: int) -> Any:
    """A value that no query holds for its own sake."""
    blanks = {
        int: 2**62 + number,
        UUID: UUID(int=number + 1),
        datetime: datetime(1901 + number, 1, 1, tzinfo=UTC),
    }
    return blanks[kind]


class Prebuilt(Generic[Row]):
    """`build` gets one value of each of `kinds`. It must only filter by them, and never branch on them."""

    def __init__(self, build: Callable[..., QuerySet[Row]], *kinds: type) -> None:
        self._build = build
        self._blanks = [_blank(kind, number) for number, kind in enumerate(kinds)]

    @cached_property
    def _built(self) -> tuple[QuerySet[Row], Any, str, Any]:
        rows = self._build(*self._blanks)[:1]
        compiler = rows.query.get_compiler(connection.alias)
        sql, parameters = compiler.as_sql()
        assert all(_as_sent(blank) in parameters for blank in self._blanks)
        return rows, compiler, sql, parameters

    def first(self, *values: Any) -> Row | None:
        template, built, sql, parameters = self._built
        given = {_as_sent(blank): _as_sent(value) for blank, value in zip(self._blanks, values, strict=True)}
        compiler = copy(built)
        # The thread that built it has a connection of its own.
        compiler.connection = connections[built.using]
        compiler.as_sql = lambda: (sql, [given.get(each, each) for each in parameters])
        rows: Any = template.all()
        rows.query.get_compiler = lambda **_: compiler
        return next(iter(rows), None)
