"""Queries whose SQL is built once, and which Postgres plans once.

For what runs at every submit, autosave or poll: there the ORM takes ten times as long as the database.
This leans on the ORM's compiler, so tests/accounts/test_prebuilt.py holds each result against the ORM's own.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property, lru_cache, wraps
from itertools import count
from typing import Any, Generic, ParamSpec, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, JSONField, Model, QuerySet
from django.db.models import query as orm
from django.db.models.expressions import DatabaseDefault
from django.db.models.signals import post_save
from django.db.models.sql import UpdateQuery

Row = TypeVar("Row")
Values = ParamSpec("Values")


class _Blank(Expression):
    """Stands in the built SQL for the value that each run gives at this place."""

    def __init__(self, place: int) -> None:
        super().__init__(output_field=Field())
        self.place = place

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class _Statement:
    def __init__(self, sql: str, parameters: Sequence[Any]) -> None:
        database: Any = connections[DEFAULT_DB_ALIAS]
        self.is_prepared = database.vendor == "postgresql"
        if self.is_prepared:
            # A plan that is kept can use a partial index only if the constants are in the text.
            numbers = count(1)
            sql %= tuple(
                f"${next(numbers)}" if isinstance(each, _Blank) else database.ops.compose_sql("%s", [each])
                for each in parameters
            )
            parameters = [each for each in parameters if isinstance(each, _Blank)]
        self.sql, self.parameters = sql, parameters

    def run(self, database: Any, values: Sequence[Any], *, fetch: bool = True) -> Any:
        """The rows, or else how many were changed."""
        given = [values[each.place] if isinstance(each, _Blank) else each for each in self.parameters]
        with database.cursor() as cursor:
            if self.is_prepared:
                # Django's usual cursor writes the values into the text, and that cannot be prepared.
                cursor.cursor = database.Database.RawCursor(database.connection)
            cursor.execute(self.sql, given)
            if self.is_prepared and database.queries_logged:
                # A prepared cursor does not remember its text, which is where Django's log looks.
                database.queries_log[-1]["sql"] = self.sql
            return cursor.fetchall() if fetch else cursor.rowcount


class _Select:
    def __init__(self, rows: Any) -> None:
        self.compiler = compiler = rows.query.get_compiler(DEFAULT_DB_ALIAS)
        self.statement = _Statement(*compiler.as_sql())
        self.converters = compiler.get_converters([column[0] for column in compiler.select])
        for converters, column in self.converters.values():
            if isinstance(column.output_field, JSONField):
                converters[:] = [_from_json]
        self.model = rows.model if rows._fields is None else None
        if self.model:
            places = compiler.klass_info["select_fields"]
            self.own = slice(places[0], places[-1] + 1)
            self.names = [column[0].target.attname for column in compiler.select[self.own]]
            populators_of = vars(orm)["get_related_populators"]
            self.related = populators_of(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)

    def run(self, database: Any, values: Sequence[Any]) -> list[Any]:
        rows = self.statement.run(database, values)
        if self.converters:
            rows = self.compiler.apply_converters(rows, self.converters)
        if self.model is None:
            return [tuple(row) for row in rows]
        objects = []
        for row in rows:
            objects.append(self.model.from_db(DEFAULT_DB_ALIAS, self.names, row[self.own]))
            for related in self.related:
                related.populate(row, objects[-1])
        return objects


def _from_json(text: str | None, column: Any, database: Any) -> Any:
    # Most are empty, and a turn has three.
    if text == "[]":
        return []
    if text == "{}":
        return {}
    return column.output_field.from_db_value(text, column, database)


class _Built:
    """A query with blanks for its values, and the statements made from it so far."""

    def __init__(self, rows: Any) -> None:
        self.rows = rows
        self.updates: dict[Hashable, _Statement] = {}

    @cached_property
    def all(self) -> _Select:
        return _Select(self.rows.all())

    @cached_property
    def first(self) -> _Select:
        return _Select(self.rows[:1])

    def update(self, columns: dict[str, Any], first_place: int) -> _Statement:
        expressions = {name: value for name, value in columns.items() if hasattr(value, "resolve_expression")}
        shape = (*columns, *expressions.items())
        if shape not in self.updates:
            query = self.rows.query.chain(UpdateQuery)
            blanks = {name: _Blank(place) for place, name in enumerate(columns, first_place)}
            query.add_update_values(blanks | expressions)
            self.updates[shape] = _Statement(*query.get_compiler(DEFAULT_DB_ALIAS).as_sql())
        return self.updates[shape]


@dataclass
class Query(Generic[Row]):
    _built: _Built
    _values: list[Any]
    _database: Any

    def all(self) -> list[Row]:
        return self._built.all.run(self._database, self._values)

    def first(self) -> Row | None:
        """Unlike a queryset's, it adds no ordering."""
        return next(iter(self._built.first.run(self._database, self._values)), None)

    def get(self) -> Row:
        if (row := self.first()) is None:
            raise self._built.rows.model.DoesNotExist
        return row

    def update(self, **columns: Any) -> int:
        """Related rows are given by id."""
        field = self._built.rows.model._meta.get_field
        stored = [field(name).get_db_prep_save(value, self._database) for name, value in columns.items()]
        statement = self._built.update(columns, len(self._values))
        changed: int = statement.run(self._database, self._values + stored, fetch=False)
        return changed


def prebuilt(build: Callable[Values, QuerySet[Any, Row]]) -> Callable[Values, Query[Row]]:
    """`build` must only filter by its arguments, and never branch on them. They are given by position.

    Each is a number, a text, a UUID or a time, or a list of those that is not empty. The rows are
    objects, with what `select_related` adds, or the tuples of `values_list`.
    """

    @lru_cache(maxsize=32)
    def built(*lengths: int | None) -> _Built:
        places = count()
        blanks: Any = [
            _Blank(next(places)) if length is None else [_Blank(next(places)) for _ in range(length)]
            for length in lengths
        ]
        return _Built(build(*blanks))  # type: ignore[call-arg]

    @wraps(build)
    def query(*values: Any) -> Query[Row]:
        database = connections[DEFAULT_DB_ALIAS]
        lengths = (len(value) if isinstance(value, list) else None for value in values)
        flat = (each for value in values for each in (value if isinstance(value, list) else [value]))
        return Query(built(*lengths), [_as_sent(each, database) for each in flat], database)

    return query  # type: ignore[return-value]


def _as_sent(value: Any, database: Any) -> Any:
    if isinstance(value, UUID) and not database.features.has_native_uuid_field:
        return value.hex
    return database.ops.adapt_datetimefield_value(value) if isinstance(value, datetime) else value


def insert(row: Model) -> None:
    """As `row.save()`, for a new row. Its database defaults must be constants."""
    database = connections[DEFAULT_DB_ALIAS]
    statement, fields = _insertion(type(row))
    for field in fields:
        if isinstance(getattr(row, field.attname), DatabaseDefault):
            setattr(row, field.attname, field.db_default)
    values = [field.get_db_prep_save(field.pre_save(row, True), database) for field in fields]
    ((pk,),) = statement.run(database, values)
    if row.pk is None:
        row.pk = pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    post_save.send(type(row), instance=row, created=True, update_fields=None, raw=False, using=row._state.db)


@cache
def _insertion(model: type[Model]) -> tuple[_Statement, list[Any]]:
    quote, meta = connections[DEFAULT_DB_ALIAS].ops.quote_name, model._meta
    fields: list[Any] = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns, marks = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    sql = f"INSERT INTO {quote(meta.db_table)} ({columns}) VALUES ({marks}) RETURNING {quote(meta.pk.name)}"
    return _Statement(sql, [_Blank(place) for place in range(len(fields))]), fields


def row_of(row: Model, *names: str) -> Query[Any]:
    """The object's own row, or with `names` a tuple of those columns."""
    return _columns_of(type(row), names)(row.pk)


def refresh(row: Model, *names: str) -> None:
    """As `row.refresh_from_db(fields=names)`, for columns that are not relations."""
    for name, value in zip(names, row_of(row, *names).get(), strict=True):
        setattr(row, name, value)


def store(row: Model, *names: str) -> None:
    """As `row.save(update_fields=names)`, but it sends no signal."""
    row_of(row).update(**{name: getattr(row, name) for name in names})


@cache
def _columns_of(model: type[Model], names: tuple[str, ...]) -> Callable[[Any], Query[Any]]:
    rows = model._base_manager
    return prebuilt(lambda pk: rows.filter(pk=pk).values_list(*names) if names else rows.filter(pk=pk))
