"""What the readers of nested records share, whether the records come as JSON or as Parquet."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from datasets.formats import speakers
from datasets.formats.files.json_values import first_records, json_values
from datasets.formats.files.parquet import column_names, parquet_rows
from datasets.formats.files.source import Source
from datasets.formats.limits import first_few
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.system_replies import with_system_replies

Object = dict[str, Any]


class Converted(NamedTuple):
    """A conversation, with what else a Candidate takes."""

    data: Object
    person: str | None
    as_written: Any = None


# Takes a record and yields its conversations, and a text for each thing that it had to change.
Converter = Callable[[Object], Iterable[Object | Converted | str]]

_ROLE_NAMES = {
    "user": "user human prompter",
    "assistant": "assistant gpt chatgpt bot ai model bard bing claude chatbot",
    "system": "system developer",
    "tool": "tool function function_call function_response function-call function-response observation",
}
_UNIX_TIME = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")
_ROLE_FOR = {name: role for role, names in _ROLE_NAMES.items() for name in names.split()}


def sample(source: Source) -> list[Object]:
    if not _is_parquet(source):
        return first_records(source)
    if source.parquet_sample is None:
        source.parquet_sample = []
        # The table reader explains a damaged file.
        with suppress(UnreadableFile):
            rows = (row.data for row in _parquet_rows(source, report=False))
            source.parquet_sample = first_few(rows, 20, lambda row: len(str(row)))
    return source.parquet_sample


def records(source: Source) -> Iterator[Candidate | Note]:
    if _is_parquet(source):
        yield from source.watched(_parquet_rows(source, report=True))
    else:
        yield from source.encoding_notes()
        yield from json_values(source)


def convert_each(items: Iterable[Candidate | Note], convert: Converter) -> Iterator[Candidate | Note]:
    """A bad record is skipped with a note. Each kind of change is reported once."""
    return with_system_replies(_converted(items, convert))


def _converted(items: Iterable[Candidate | Note], convert: Converter) -> Iterator[Candidate | Note]:
    reported = set()
    for item in items:
        if isinstance(item, Note):
            yield item
            continue
        try:
            if not isinstance(item.data, dict):
                raise BadRecord("The record must be an object")
            results = list(convert(item.data))
        except (BadRecord, RecursionError) as error:
            cause = error if isinstance(error, BadRecord) else "The record is nested too deeply"
            # A whole export is often one line.
            place = f" (number {item.position} in the file)" if item.position != item.line else ""
            yield Note(item.line, "skipped", f"{cause}, so the conversation{place} was skipped.")
            continue
        for result in results:
            if isinstance(result, dict):
                yield Candidate(item.line, item.position, result)
            elif isinstance(result, Converted):
                yield Candidate(item.line, item.position, result.data, (), result.person, result.as_written)
            elif result not in reported:
                reported.add(result)
                yield Note(item.line, "altered", result)


def objects(value: Any, at: str) -> list[Object]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise BadRecord(f"{at} must be a list of objects")
    return value


def as_object(value: Any) -> Object:
    return value if isinstance(value, dict) else {}


def as_key(value: Any) -> str | None:
    """An id in one spelling, whether it was saved as 7, 7.0 or "7"."""
    if value is None or value == "":
        return None
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def text_of(value: Any, at: str) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if type(value) in (int, float):
        return str(value)
    raise BadRecord(f"{at} must be text")


def known_role(value: Any) -> str | None:
    name = str(value)
    return _ROLE_FOR.get(name) or _ROLE_FOR.get(
        unicodedata.normalize("NFKC", name).lower().strip().rstrip(".:")
    )


def role_of(value: Any, at: str) -> str:
    role = known_role(value) or (speakers.known_role(value) if isinstance(value, str) else None)
    if role is None:
        raise BadRecord(f"{at} is missing" if value is None else f"{at} is not a known role")
    return role


def make_turn(role: str, text: str, meta: Object | None = None, *, speaker: Any = None) -> Object:
    return {"role": role, "text": text, "speaker": speaker, "alternatives": [], "meta": filled(meta or {})}


def filled(meta: Object) -> Object:
    return {key: value for key, value in meta.items() if value is not None and value not in ("", [], {})}


def rest(data: Object, used: Collection[str]) -> Object:
    return filled({key: value for key, value in data.items() if key not in used})


def iso_time(value: Any) -> Any:
    """Unix seconds or milliseconds, or a time with a zone, as ISO 8601 in UTC. Anything else stays."""
    with suppress(ValueError, OverflowError, OSError):
        if type(value) in (int, float) or (isinstance(value, str) and _UNIX_TIME.fullmatch(value)):
            seconds = float(value)
            moment = datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        elif not isinstance(value, str) or (moment := datetime.fromisoformat(value)).tzinfo is None:
            return value
        return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    return value


def _is_parquet(source: Source) -> bool:
    return source.first_bytes.startswith(b"PAR1\x15")


def _parquet_rows(source: Source, *, report: bool) -> Iterator[Candidate]:
    names = column_names(source)
    for number, values in enumerate(parquet_rows(source, report=report), 1):
        yield Candidate(number, number, dict(zip(names, map(_plain, values), strict=True)))


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    return None if isinstance(value, bytes) else str(value)
