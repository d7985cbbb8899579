"""What the writers of other people's chat formats share."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from datasets.formats.records import ConversationRecord
from datasets.formats.writer import WriteOptions

Object = dict[str, Any]
# An answer's value, by its turn and question.
Values = dict[tuple[int | None, str], Any]


class Omissions(Counter[str]):
    """Counts, under the words that name them, the things that a format could not hold."""

    def notes(self) -> list[str]:
        return [f"{what}: {count:,}." for what, count in self.items() if count]


def question_types(options: WriteOptions) -> dict[tuple[str, str], str]:
    """By scheme and question. Empty where the records come from a file and not from a project."""
    return {
        (scheme["key"], question["key"]): question["type"]
        for scheme in options.schemes
        for outer in scheme["questions"]
        for question in (outer["questions"] if outer["type"] == "scores" else [outer])
    }


def values_of(answers: Iterable[Mapping[str, Any]]) -> Values:
    return {(item["turn"], item["question"]): item["value"] for item in answers if item["value"] is not None}


def resolutions_by_batch(record: ConversationRecord) -> list[list[Object]]:
    """Two batches can resolve one question differently, so their labels are never mixed."""
    groups: dict[str, list[Object]] = {}
    for resolution in record.get("resolutions", ()):
        if resolution["value"] is not None:
            groups.setdefault(repr((resolution.get("scheme"), resolution.get("batch"))), []).append(
                resolution
            )
    return list(groups.values())


def in_key_order(value: Any) -> Any:
    """Postgres hands keys back in an order of its own, and equal data must give equal bytes."""
    if isinstance(value, dict):
        return {key: in_key_order(value[key]) for key in sorted(value)}
    return [in_key_order(item) for item in value] if isinstance(value, list) else value


def json_line(value: Any) -> bytes:
    try:
        line = orjson.dumps(value)
    except TypeError:
        # Such as a number beyond 64 bits.
        line = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    if line.isascii():
        return line
    text = line.decode()
    # Legal inside a JSON string, but str.splitlines and many editors would break the line there.
    for character in "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text.encode()
