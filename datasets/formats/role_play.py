"""What the role-play and study readers share: loose keys, characters, and files that describe them."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from datasets.formats.files.json_values import first_records, json_members, json_values
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile

Object = dict[str, Any]

# A file of descriptions is held whole. The largest published one is under 1 MB.
MAX_SHEET_BYTES = 32 << 20

_KEY = re.compile(r'[{,]\s*("(?:[^"\\\n]|\\u[0-9a-fA-F]{4}){1,60}")\s*:')
# JSON lines can stand below a comment or a code fence, which is then reported as a line that is not JSON.
_STARTS_JSON = re.compile(r"\s*([\[{]|(```|//|#)[^\r\n]*[\r\n]+\{[^\r\n]*}[\r\n])")
# Each file of a folder is a sidecar file of every other, and would otherwise be searched once for each.
_head_keys: WeakKeyDictionary[Source, set[str]] = WeakKeyDictionary()
_NOT_LETTERS = re.compile(r"[\W_]+")


def loose(key: str) -> str:
    return _NOT_LETTERS.sub("", unicodedata.normalize("NFKC", key).casefold())


def head_keys(source: Source) -> set[str]:
    """The keys near the start of a JSON file, loosely spelt. Even a broken file finds its reader so."""
    if source not in _head_keys:
        keys = set(_KEY.findall(source.head)) if _STARTS_JSON.match(source.head) else set()
        _head_keys[source] = {loose(json.loads(key, strict=False)) for key in keys}
    return _head_keys[source]


class Fields:
    """An object's values by loosely spelt key. What nobody takes is left in `rest`, so none is lost."""

    def __init__(self, data: Any, name: str = "The record") -> None:
        if not isinstance(data, dict):
            raise BadRecord(f"{name} must be an object")
        self.rest: Object = dict(data)
        self._keys = {loose(key): key for key in reversed(data)}

    def take(self, *spellings: str) -> Any:
        for spelling in spellings:
            key = self._keys.get(loose(spelling))
            value = None if key is None else self.rest.pop(key, None)
            # pandas writes NaN for a gap.
            if value is not None and not (isinstance(value, float) and math.isnan(value)):
                return value
        return None

    def text(self, *spellings: str) -> str:
        value = as_text(self.take(*spellings))
        if value is None or not value.strip():
            raise BadRecord(f"{spellings[0]} is missing, empty or not text")
        return value

    def texts(self, *spellings: str) -> list[str]:
        """A list of texts, where one text counts as a list of one. Blank ones are left out."""
        value = self.take(*spellings)
        items = [
            as_text(item) for item in (value if isinstance(value, list) else [value]) if item is not None
        ]
        if None in items:
            raise BadRecord(f"{spellings[0]} must be text or a list of texts")
        return [item for item in items if item and item.strip()]


def as_text(value: Any) -> str | None:
    if type(value) in (int, float):
        return str(value)
    return value if isinstance(value, str) else None


def filled(values: Mapping[str, Any]) -> Object:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def character(name: str, lines: Iterable[str] = (), attributes: Mapping[str, Any] | None = None) -> Object:
    return {
        "speaker": name,
        "kind": "character",
        "explicit": True,
        "lines": [line.strip() for text in lines for line in text.splitlines() if line.strip()],
        "attributes": filled(attributes or {}),
    }


def keyed_records(
    source: Source, marks: set[str], *, split_lists: bool = False
) -> Iterator[tuple[str | None, Candidate | Note]]:
    """The values of one large object, each with its key, or the same records saved as a list or as lines.

    `marks` are loose keys, any of which shows that an object is a record and not a wrapper round some.
    """

    def is_record(data: Any) -> bool:
        return not isinstance(data, dict) or not marks.isdisjoint(map(loose, data))

    if source.head.lstrip().startswith("{") and not any(map(is_record, first_records(source))):
        yield from json_members(source, split_lists=split_lists)
        return
    for item in json_values(source):
        if isinstance(item, Note) or not item.data or is_record(item.data):
            yield None, item
        else:
            yield from ((key, replace(item, data=data)) for key, data in item.data.items())


def built(item: Candidate | Note, build: Callable[[Any], Object]) -> Candidate | Note:
    """The conversation that `build` makes of one record, or the reason why there is none."""
    if isinstance(item, Note):
        return item
    try:
        return replace(item, data=build(item.data))
    except BadRecord as error:
        return Note(item.line, "skipped", f"{error}, so the conversation was skipped.")


def whole_object(source: Source) -> Object:
    """A small file's one JSON object. Empty for any other file."""
    with suppress(UnreadableFile, ValueError, RecursionError):
        if source.size <= MAX_SHEET_BYTES and source.head.lstrip().startswith("{"):
            data: Object = json.loads(source.start(source.size), strict=False)
            return data
    return {}


def sidecar_personas(source: Source, fits: Callable[[Source], bool]) -> Iterator[Object]:
    for sidecar in source.sidecars():
        with suppress(UnreadableFile):
            if fits(sidecar):
                yield whole_object(sidecar)
