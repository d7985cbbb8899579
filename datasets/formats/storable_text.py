"""Replaces what a database or a JSON writer would refuse, and says where it did."""

import math
import re
from dataclasses import replace
from typing import Any

import orjson

from datasets.formats.records import BadRecord, Candidate, Note

# A little under what orjson can write.
MAX_DEPTH = 250

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_UNPRINTABLE = re.compile("[\0-\x1f\ud800-\udfff]")
_CHARACTER = "held a zero byte or half of a surrogate pair, which was replaced with U+FFFD"
_NOT_FINITE = "held NaN or an infinite number, which was replaced with null"
_TOO_LARGE = "held a whole number of more than 64 bits, which was kept as text"
# A note names a place only as far as these go. Below them, keys are the user's and may be personal.
_LISTS = frozenset({"turns", "alternatives", "masks", "annotations", "answers", "personas", "resolutions"})
_FIELDS = frozenset({"id", "meta", "text", "speaker", "value", "contributor", "lines", "attributes"})

Place = tuple[str | int, ...]


def clean(candidate: Candidate) -> tuple[Candidate, list[Note]]:
    """Text keeps its length, so offsets into it still hold."""
    if _is_clean(candidate.data):
        return candidate, []
    changes: list[tuple[Place, str]] = []
    data = _clean(candidate.data, (), changes)
    notes = (Note(_line(candidate, place), "altered", f"{_name(place)} {what}.") for place, what in changes)
    return replace(candidate, data=data), list(dict.fromkeys(notes))


def storable(text: str, instead: str = "\ufffd") -> str:
    """No database takes half of a surrogate pair, and Postgres takes no zero byte."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub(instead, text)


def printable(text: str, instead: str = "\ufffd") -> str:
    """For what must also stay on one line, such as a file's name."""
    return _UNPRINTABLE.sub(instead, text)


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)


def storable_json(value: Any) -> Any:
    """For a value whose changes need no report."""
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, list | tuple):
        return [storable_json(inner) for inner in value]
    if isinstance(value, dict):
        return {storable(key): storable_json(inner) for key, inner in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _is_clean(data: Any) -> bool:
    # Many times faster than a walk: orjson refuses surrogates and huge numbers, and writes NaN as null.
    try:
        written = orjson.dumps(data)
    except orjson.JSONEncodeError:
        return False
    return b"\\u0000" not in written and (b"null" not in written or orjson.loads(written) == data)


def _clean(value: Any, place: Place, changes: list[tuple[Place, str]]) -> Any:
    if len(place) > MAX_DEPTH:
        raise BadRecord(f"{_name(place)} is nested too deeply")
    if isinstance(value, str):
        value, count = _UNSTORABLE.subn("\ufffd", value)
        if count:
            changes.append((place, _CHARACTER))
    elif isinstance(value, float) and not math.isfinite(value):
        changes.append((place, _NOT_FINITE))
        return None
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        changes.append((place, _TOO_LARGE))
        return str(value)
    elif isinstance(value, list):
        return [_clean(item, (*place, index), changes) for index, item in enumerate(value)]
    elif isinstance(value, dict):
        cleaned = {}
        for key, item in value.items():
            new_key = _clean(key, place, changes)
            # Two keys that differ only in what was replaced must not overwrite each other.
            while new_key != key and (new_key in value or new_key in cleaned):
                new_key += "\ufffd"
            cleaned[new_key] = _clean(item, (*place, key), changes)
        return cleaned
    return value


def _line(candidate: Candidate, place: Place) -> int:
    match place:
        case ("turns", int(index), *_) if index < len(candidate.turn_lines):
            return candidate.turn_lines[index]
    return candidate.line


def _name(place: Place) -> str:
    name = ""
    for step in place[:6]:
        if isinstance(step, int):
            name += f"[{step}]"
            continue
        if step in _LISTS or step in _FIELDS:
            name += f".{step}"
        if step not in _LISTS:
            break
    return name.lstrip(".") or "The record"
