"""Queries on conversations' metadata. Django's JSON lookups take the key "0" for a place in a list, and
tell 5 from "5" differently on each database."""

import json
import re
from random import Random
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Case, Func, Min, OuterRef, QuerySet, Subquery, TextField, When
from django.db.models.lookups import IsNull

from common.bulk import plain_rows
from datasets.models import Conversation, Dataset, Turn
from datasets.stored_counts import stored_count

MAX_KEYS = 500
SAMPLED_CONVERSATIONS = 500

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_WORDS = ("true", "false", "null")
_TITLE_KEYS = ("title", "Title")


def title_of(conversation: Conversation) -> str:
    """Empty if it has none."""
    titles = (conversation.meta.get(key) for key in _TITLE_KEYS)
    return next((title.strip() for title in titles if isinstance(title, str)), "")


def title_sql(column: str) -> str:
    """As `title_of`. Postgres uses the search index only for this very expression."""
    case = (
        "WHEN jsonb_typeof({0} -> '{1}') = 'string' THEN {0} ->> '{1}'"
        if connection.vendor == "postgresql"
        else "WHEN json_type({0}, '$.{1}') = 'text' THEN json_extract({0}, '$.{1}')"
    )
    return f"(CASE {' '.join(case.format(column, key) for key in _TITLE_KEYS)} ELSE '' END)"


class Title(Func):
    output_field = TextField()

    def __init__(self) -> None:
        super().__init__("meta", template=title_sql("%(expressions)s"))


class HasMeta(Func):
    """True where the key is there and, if a value is given, holds that text, number, boolean or null."""

    output_field = BooleanField()

    def __init__(self, key: str, value: str = "") -> None:
        super().__init__("meta")
        self.key, self.value = key, value
        self.number = value if _NUMBER.fullmatch(value) else None
        self.word = value.lower() if value.lower() in _WORDS else None

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> tuple[str, Any]:
        column, params = compiler.compile(self.get_source_expressions()[0])
        if not self.value:
            return f"({column} -> %s::text) IS NOT NULL", [*params, self.key]
        readings = [json.dumps(self.value), self.number, self.word]
        sql = f"({column} -> %s::text) IN (%s::jsonb, %s::jsonb, %s::jsonb) IS TRUE"
        return f"({sql})", [*params, self.key, *readings]

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> tuple[str, Any]:
        column, params = compiler.compile(self.get_source_expressions()[0])
        entries = f"SELECT 1 FROM json_each({column}) WHERE key = %s"
        if not self.value:
            return f"EXISTS ({entries})", [*params, self.key]
        holds = (
            "type = 'text' AND atom = %s"
            " OR type IN ('integer', 'real') AND atom = CAST(%s AS NUMERIC) OR type = %s"
        )
        return f"EXISTS ({entries} AND ({holds}))", [*params, self.key, self.value, self.number, self.word]


def has_meta_or_turn_with(key: str, value: str) -> Case:
    """A conversation's own metadata decides. Where that lacks the key, any of its turns may have it."""
    # Not `Exists`, which Postgres would answer by reading every turn before it gave the first row.
    first = Turn.objects.filter(HasMeta(key, value), conversation=OuterRef("pk")).values("index")[:1]
    return Case(When(HasMeta(key), then=HasMeta(key, value)), default=IsNull(Subquery(first), False))


def meta_keys(dataset: Dataset) -> list[str]:
    """The keys of the dataset's metadata, sorted. Of very many, the commonest."""
    own = Conversation.objects.filter(dataset=dataset, is_ready=True)
    return list(stored_count(dataset, "metadata keys", lambda: _read_keys(own)))


def filter_keys(dataset: Dataset) -> list[str]:
    """The conversations' keys, and then those that only turns have."""
    of_turns = stored_count(dataset, "metadata keys of turns", lambda: _read_keys(_sampled_turns(dataset)))
    return list(dict.fromkeys([*meta_keys(dataset), *of_turns]))


def _sampled_turns(dataset: Dataset) -> QuerySet[Turn]:
    """Of conversations from all over the dataset, and of each file's first. A page cannot wait for all."""
    own = Conversation.objects.filter(dataset=dataset, is_ready=True)
    pks = [pk for (pk,) in plain_rows(own.order_by("pk").values_list("pk"))]
    if len(pks) > SAMPLED_CONVERSATIONS:
        firsts = own.values("upload").annotate(first=Min("pk")).values_list("first", flat=True)
        pks = [*Random(0).sample(pks, SAMPLED_CONVERSATIONS), *firsts[:SAMPLED_CONVERSATIONS]]
    # An empty list would give no SQL.
    return Turn.objects.filter(conversation__in=pks or [0])


def _read_keys(rows: QuerySet[Any]) -> list[str]:
    entries = (
        "jsonb_object_keys(c.meta) AS e(key)" if connection.vendor == "postgresql" else "json_each(c.meta) e"
    )
    sql, params = rows.values("meta").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT e.key FROM ({sql}) c, {entries} WHERE e.key <> ''"
            " GROUP BY e.key ORDER BY COUNT(*) DESC, e.key LIMIT %s",
            [*params, MAX_KEYS],
        )
        return sorted(key for (key,) in cursor.fetchall())
