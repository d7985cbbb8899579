"""Streams the records of a JSON file: one a line, in an array, or indented over many lines.

Python's own parser reads every value. orjson would round a long id, and refuse NaN and half an emoji,
which real exports hold and cleaning reports. ijson serves only to recognise a file by its start.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.limits import check_record_length
from datasets.formats.records import Candidate, Note, UnreadableFile

_SPACE = " \t\r\n"
_NOT_SPACE = re.compile(f"[^{_SPACE}]")
_STARTS_JSON = re.compile(r"(^|[\r\n])[ \t]*[\[{]")
# What comes with JSON that was copied from a chat or a README.
_WRAPPING = re.compile(r"(?:```\w*|//[^\r\n]*)(?=[ \t]*(?:[\r\n]|\Z))")
_PREAMBLE = re.compile(rf"(?>(?:[{_SPACE}]*+{_WRAPPING.pattern})*)[{_SPACE}]*")
_SAMPLE_LENGTH = 1 << 21


def json_values(source: Source) -> Iterator[Candidate | Note]:
    """Each line of JSONL, each item of an array, or each of several indented objects."""
    if _is_document(source.head):
        return source.watched(_Document(source.chunks()).values())
    newline = "\r" if "\r" in source.head[:-1] and "\n" not in source.head else "\n"
    return source.watched(_line_values(source.lines(newline=newline)))


def json_members(source: Source, *, split_lists: bool = False) -> Iterator[tuple[str, Candidate]]:
    """Each key and value of a file that is one large object.

    With `split_lists`, a value that is a list comes an item at a time, each under the list's key.
    """
    for key, item in _Document(source.chunks()).members(split_lists):
        source.on_record(item.data)
        yield key, item


def first_records(source: Source) -> list[dict[str, Any]]:
    """The first few objects that `json_values` would give, to recognise a file by. Do not change them.

    Only the start of the file is parsed. A first record that is huge or broken comes as far as it goes.
    """
    if source.json_sample is None:
        source.json_sample = _sample(source) if _STARTS_JSON.search(source.head) else []
    return source.json_sample


def _sample(source: Source) -> list[dict[str, Any]]:
    text = source.start(_SAMPLE_LENGTH)
    is_document = _is_document(source.head)
    items = _Document(iter([text])).values() if is_document else _line_values(text.split("\n", 50)[:50])
    records = []
    with suppress(UnreadableFile):
        for item in islice(items, 50):
            if isinstance(item, Candidate) and isinstance(item.data, dict):
                records.append(item.data)
    return records or _partial_record(text)


def _partial_record(text: str) -> list[dict[str, Any]]:
    import ijson

    builder = ijson.ObjectBuilder()
    events = ijson.basic_parse(_PREAMBLE.sub("", text, count=1).encode(errors="replace"), use_float=True)
    with suppress(ijson.JSONError, ValueError):
        for event, value in events:
            builder.event(event, value)
    found = getattr(builder, "value", None)
    return [item for item in (found[:1] if isinstance(found, list) else [found]) if isinstance(item, dict)]


def _is_document(head: str) -> bool:
    lines = [
        line for line in re.split(r"[\r\n]+", _PREAMBLE.sub("", head, count=1), maxsplit=20) if line.strip()
    ]
    first, second = [*lines, "", ""][:2]
    first = first.rstrip()
    if first.startswith("["):
        return first == "[" or first.endswith(",") or not second.startswith("{")
    if not first.startswith("{") or not second.lstrip().startswith(('"', "{")):
        return False
    if second.lstrip().startswith("{"):
        return first.endswith("[") and second[0].isspace()
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return True
    return False


def _line_values(lines: Iterable[str]) -> Iterator[Candidate | Note]:
    position = 0
    for number, line in enumerate(lines, 1):
        line = line.strip(_SPACE)
        if not line or (line[0] != "{" and _WRAPPING.fullmatch(line)):
            continue
        position += line.startswith("{")
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            column = f", at character {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else ""
            yield Note(number, "skipped", f"The line is not valid JSON ({_cause(error)}{column}).")
        else:
            yield Candidate(number, position, value)


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        cause = re.sub(r"( starting)? at$", "", error.msg)
        return cause[0].lower() + cause[1:]
    return "nested too deeply" if isinstance(error, RecursionError) else "a number is too long"


class _Document:
    """Holds one record at a time. After a syntax error nothing shows where the next starts, so it stops."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks = chunks
        self._decoder = json.JSONDecoder()
        self._text = ""
        self._offset = 0
        self._line = 1
        self._position = 0

    def values(self) -> Iterator[Candidate]:
        while character := self._peek_outside():
            if character == "[":
                yield from self._array()
            else:
                yield self._value()

    def members(self, split_lists: bool) -> Iterator[tuple[str, Candidate]]:
        self._peek_outside()
        yield from self._object(split_lists)
        while self._peek_outside():
            yield from self._object(split_lists)

    def _object(self, split_lists: bool) -> Iterator[tuple[str, Candidate]]:
        self._expect("{", "expecting an object")
        while (character := self._peek()) != "}":
            if character != '"':
                raise self._unreadable(
                    "expecting a key" if character else "the file ends before its closing brace"
                )
            key = self._value().data
            self._position -= 1
            self._expect(":", "expecting ':' delimiter")
            is_list = self._peek() == "["
            for candidate in self._array() if is_list and split_lists else [self._value()]:
                yield key, candidate
            if self._peek() not in ("}", ""):
                self._expect(",", "expecting ',' delimiter")
        self._advance(self._offset + 1)

    def _peek_outside(self) -> str:
        """Between whole values, where a code fence or a comment may stand."""
        while (character := self._peek()) and (match := _WRAPPING.match(self._text, self._offset)):
            self._advance(match.end())
        return character

    def _expect(self, character: str, cause: str) -> None:
        if self._peek() != character:
            raise self._unreadable(cause)
        self._advance(self._offset + 1)

    def _array(self) -> Iterator[Candidate]:
        self._advance(self._offset + 1)
        while (character := self._peek()) != "]":
            if not character:
                raise self._unreadable("the file ends before its closing bracket")
            yield self._value()
            if (character := self._peek()) == ",":
                self._advance(self._offset + 1)
            elif character not in ("]", ""):
                raise self._unreadable("expecting ',' delimiter")
        self._advance(self._offset + 1)

    def _value(self) -> Candidate:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._offset)
            except json.JSONDecodeError as error:
                cut_short = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if cut_short and self._read_more():
                    continue
                self._advance(error.pos)
                raise self._unreadable(_cause(error)) from None
            except (ValueError, RecursionError) as error:
                raise self._unreadable(_cause(error)) from None
            if end < len(self._text) or not self._read_more():
                break
        self._position += 1
        candidate = Candidate(self._line, self._position, value)
        self._advance(end)
        return candidate

    def _peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while not (match := _NOT_SPACE.search(self._text, self._offset)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match[0]

    def _advance(self, offset: int) -> None:
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset

    def _read_more(self) -> bool:
        # Doubling keeps the retries on one huge record linear.
        wanted = len(self._text) - self._offset
        check_record_length(wanted, self._line)
        chunks = []
        for chunk in self._chunks:
            chunks.append(chunk)
            if (wanted := wanted - len(chunk)) <= 0:
                break
        if chunks:
            self._text, self._offset = "".join([self._text[self._offset :], *chunks]), 0
        return bool(chunks)

    def _unreadable(self, cause: str) -> UnreadableFile:
        return UnreadableFile(f"line {self._line}: The file is not valid JSON ({cause}).")
