"""Turnmark JSONL: one conversation a line, with everything that is known about it."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, BinaryIO

import orjson

from datasets.formats.files.json_values import first_records, json_values
from datasets.formats.files.source import Source
from datasets.formats.records import PERSONA_KEYS, Candidate, ConversationRecord, Note
from datasets.formats.writer import DEFAULTS, WriteOptions

# The keys of each fixed shape, in the order written. All other objects have their keys sorted.
_KEY_ORDER = {
    "": ("id", "split", "meta", "contributor", "personas", "turns", "annotations", "resolutions"),
    "turns": ("role", "text", "speaker", "alternatives", "masks", "meta"),
    "alternatives": ("text", "masks", "meta"),
    "masks": ("start", "end", "token"),
    "personas": PERSONA_KEYS,
    "annotations": ("scheme", "scheme_version", "annotator", "source", "meta", "answers"),
    "answers": ("turn", "question", "value"),
    "resolutions": ("scheme", "turn", "question", "value", "method", "confidence"),
}
# Legal inside a JSON string, but str.splitlines and many editors would break the line there.
_LINE_BREAKS = {character.encode(): b"\\u%04x" % ord(character) for character in "\x85\u2028\u2029"}


def recognises(source: Source) -> bool:
    records = first_records(source)
    if any("turns" in record and not _is_anothers(record["turns"]) for record in records):
        return True
    # Too broken to parse, but plainly meant as ours: reading it will name the fault.
    return not any(records) and bool(
        re.search(r"""(?ms)^\s*[\[{].{0,2000}?(?<=[{,\s])["']turns["']\s*:""", source.head[:4096])
    )


def _is_anothers(turns: Any) -> bool:
    """A count of turns, or turns with a speaker in place of a role, as in MultiWOZ."""
    if not isinstance(turns, list) or not turns:
        return isinstance(turns, int)
    return all(isinstance(turn, dict) and turn.get("speaker") and "role" not in turn for turn in turns)


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    yield from json_values(source)


def write(records: Iterable[ConversationRecord], file: BinaryIO, options: WriteOptions = DEFAULTS) -> None:
    """Equal records give equal bytes, although Postgres hands keys back in an order of its own."""
    for record in records:
        line = _dump(_arrange(record, ""))
        if not line.isascii():
            for character, escape in _LINE_BREAKS.items():
                line = line.replace(character, escape)
        file.write(line + b"\n")


def _arrange(data: Mapping[str, Any], shape: str) -> dict[str, Any]:
    arranged = {key: data[key] for key in _KEY_ORDER[shape] if key in data}
    if len(arranged) < len(data):
        arranged.update((key, data[key]) for key in sorted(data))
    for key, value in arranged.items():
        if value and isinstance(value, (list, dict)):
            if key and key in _KEY_ORDER and all(isinstance(item, dict) for item in value):
                arranged[key] = [_arrange(item, key) for item in value]
            else:
                arranged[key] = _sort_keys(value)
    return arranged


def _sort_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sort_keys(value[key]) for key in sorted(value)}
    return [_sort_keys(item) for item in value] if isinstance(value, list) else value


def _dump(data: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(data)
    except orjson.JSONEncodeError:
        # Postgres hands 1e30 back as a whole number, which is too large for orjson.
        return json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode()
