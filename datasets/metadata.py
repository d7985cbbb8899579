"""Queries on conversations' metadata. Django's JSON lookups take the key "0" for a place in a list, and
tell 5 from "5" differently on each database."""

import json
import re
from typing import Any

from django.db import connection
from django.db.models import BooleanField, Func

from datasets.models import Conversation, Dataset
from datasets.stored_counts import stored_count

MAX_KEYS = 500

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_WORDS = ("true", "false", "null")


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


def meta_keys(dataset: Dataset) -> list[str]:
    """The keys of the dataset's metadata, sorted. Of very many, the commonest."""
    return list(stored_count(dataset, "metadata keys", lambda: _read_keys(dataset)))


def _read_keys(dataset: Dataset) -> list[str]:
    entries = (
        "jsonb_object_keys(c.meta) AS e(key)" if connection.vendor == "postgresql" else "json_each(c.meta) e"
    )
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT e.key FROM {Conversation._meta.db_table} c, {entries}"
            " WHERE c.dataset_id = %s AND c.is_ready AND e.key <> ''"
            " GROUP BY e.key ORDER BY COUNT(*) DESC, e.key LIMIT %s",
            [dataset.pk, MAX_KEYS],
        )
        return sorted(key for (key,) in cursor.fetchall())
