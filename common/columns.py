"""A query's rows as numpy columns, for figures over millions of rows.

The database joins each column into one JSON array, which is far quicker to read than a tuple for each row.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import QuerySet
from numpy.typing import NDArray

from common.bulk import among
from common.factorizer import Factorizer

Kind = type | Factorizer


def read_columns(rows: QuerySet[Any, Any], *kinds: Kind) -> list[NDArray[Any]]:
    """The columns of a `values_list` of whole numbers and texts, with the rows in no promised order.

    Each kind is a numpy type, or a factorizer for text. A number must not be null: use `Coalesce`.
    """
    try:
        sql, parameters = rows.query.sql_with_params()
    except EmptyResultSet:
        arrays = [None] * len(kinds)
    else:
        names = [f"c{place}" for place in range(len(kinds))]
        joined = (
            "to_json(array_agg({}))::text" if connection.vendor == "postgresql" else "json_group_array({})"
        )
        columns = ", ".join(map(joined.format, names))
        with connection.cursor() as cursor:
            cursor.execute(
                f"WITH found ({', '.join(names)}) AS ({sql}) SELECT {columns} FROM found", parameters
            )
            arrays = cursor.fetchone()
    lists = (orjson.loads(text or "[]") for text in arrays)
    return [
        kind.encode(values) if isinstance(kind, Factorizer) else np.array(values, kind)
        for kind, values in zip(kinds, lists, strict=True)
    ]


def stream_columns(
    rows: QuerySet[Any, Any], field: str, ids: NDArray[Any], *kinds: Kind, step: int = 5000
) -> Iterator[list[NDArray[Any]]]:
    """`read_columns` of the rows whose `field` is among `ids`, for `step` of those at a time."""
    for start in range(0, len(ids), step):
        yield read_columns(rows.filter(among(field, ids[start : start + step].tolist())), *kinds)
