"""A conversation as the rows of tables, which Parquet, Excel and Hugging Face share."""

import json
from collections.abc import Iterator
from typing import Any

import orjson

from datasets.formats.records import ConversationRecord

Row = tuple[Any, ...]

_PLACE = ("conversation", "turn", "role", "text")
# Both end with the value, which each format stores in its own way.
ANSWERS = (*_PLACE, "scheme", "scheme_version", "annotator", "source", "batch", "meta", "question", "value")
RESOLVED = (*_PLACE, "scheme", "method", "confidence", "raters", "votes", "batch", "question", "value")


def answer_rows(record: ConversationRecord) -> Iterator[Row]:
    places = _places(record)
    for annotation in record["annotations"]:
        meta = dict(annotation.get("meta") or ())
        batch = as_text(meta.pop("batch", None))
        author = (
            annotation["scheme"],
            _whole(annotation.get("scheme_version")),
            annotation["annotator"],
            annotation["source"],
            batch,
            as_text(meta or None),
        )
        for answer in annotation["answers"]:
            yield places[answer["turn"]] + author + (answer["question"], answer["value"])


def resolved_rows(record: ConversationRecord) -> Iterator[Row]:
    places = _places(record)
    # An imported resolution is checked for its turn, question and value alone.
    for resolution in record.get("resolutions", ()):
        yield (
            *places[resolution["turn"]],
            as_text(resolution.get("scheme")),
            as_text(resolution.get("method")),
            as_number(resolution.get("confidence")),
            _whole(resolution.get("raters")),
            as_text(resolution.get("votes")),
            as_text(resolution.get("batch")),
            resolution["question"],
            resolution["value"],
        )


def as_text(value: Any) -> str | None:
    """Text and null as they are, and anything else as JSON with its keys in order."""
    if value is None or isinstance(value, str):
        return value
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
    except orjson.JSONEncodeError:
        # Postgres hands 1e30 back as a whole number, which is too large for orjson.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)


def as_number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e308 else None


def _whole(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 2**63 else None


def _places(record: ConversationRecord) -> dict[int | None, Row]:
    id = record["id"]
    places: dict[int | None, Row] = {None: (id, None, None, None)}
    for index, turn in enumerate(record["turns"]):
        places[index] = (id, index, turn["role"], turn["text"])
    return places
