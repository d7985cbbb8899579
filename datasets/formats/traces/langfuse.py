"""Langfuse's traces, observations and scores, from its pages, its API or its storage export."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from datasets.formats.content_blocks import first_of
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, Part
from datasets.formats.structured import Object, as_key, as_object, filled, rest
from datasets.formats.traces.exports import first_rows, number, rows
from datasets.formats.traces.payloads import decoded
from datasets.formats.traces.sessions import read_sessions
from datasets.formats.traces.spans import Kind, Score, Span, annotator, seconds

_OWN_KEYS = {"htmlPath", "bookmarked", "observations", "parentObservationId"}
_KINDS: dict[str, Kind] = {"GENERATION": "model", "AGENT": "agent", "TOOL": "tool"}
_LISTS = ("input", "output", "metadata", "tags", "traceTags", "observations", "scores")
# The span's own attributes, which repeat its messages.
_TELEMETRY = ("attributes", "resourceAttributes", "scope")


def recognises(source: Source) -> bool:
    return any(_is_span(_camel(_opened(row))) for row in first_rows(source, "input"))


def is_scores(source: Source) -> bool:
    found = first_rows(source, "observation")
    return bool(found) and all(_is_score(_camel(row)) for row in found)


def read(source: Source) -> Iterator[Candidate | Note]:
    return rows(source, is_scores)


def join(parts: Iterable[Part]) -> Iterator[Candidate | Note]:
    return read_sessions(parts, _parse, "langfuse")


def _opened(record: Object) -> Object:
    """A trace's page downloads as {"trace": ..., "observations": ...}."""
    trace = as_object(record.get("trace"))
    return trace | filled(rest(record, ("trace",))) if trace else record


def _camel(record: Object) -> Object:
    """The Python SDK and the storage export write snake case."""
    return {re.sub("_([a-z])", lambda match: match[1].upper(), key): value for key, value in record.items()}


def _is_span(fields: Object) -> bool:
    is_observation = "traceId" in fields and fields.get("type") == "GENERATION"
    is_trace = fields.keys() >= {"sessionId", "userId", "release", "tags"}
    is_own = is_observation or is_trace or bool(fields.keys() & _OWN_KEYS)
    is_whole = fields.keys() >= {"projectId", "observations"}
    return is_whole or (is_own and fields.keys() >= {"id", "input", "output"})


def _is_score(fields: Object) -> bool:
    return fields.keys() >= {"name", "traceId", "dataType"} and "input" not in fields


def _parse(record: Object, place: str) -> Iterator[Span | Score]:
    record = _opened(record)
    fields = _camel(record)
    if _is_score(fields):
        yield from _scores(fields)
        return
    id = as_key(fields.get("id")) or place
    trace = as_key(fields.get("traceId")) or id
    is_trace = "type" not in fields
    about = as_object(decoded(fields.get("metadata")))
    yield Span(
        f"whole {id}" if is_trace else id,
        trace,
        None if is_trace else as_key(fields.get("parentObservationId")) or f"whole {trace}",
        as_key(fields.get("sessionId")),
        kind=_KINDS.get(str(fields.get("type")).upper(), "other"),
        name=as_key(fields.get("name")) or "",
        time=seconds(first_of(fields, "startTime", "timestamp")),
        input=fields.get("input"),
        output=fields.get("output"),
        model=as_key(first_of(fields, "model", "providedModelName")),
        person=as_key(fields.get("userId")),
        meta=filled(
            {key: decoded(fields.get(key)) for key in ("name", "tags", "environment", "release", "version")}
            | {"metadata": rest(about, _TELEMETRY), "error": fields.get("statusMessage")}
        ),
    )
    for index, inner in enumerate(_objects(fields.get("observations"))):
        yield from _parse({"type": "SPAN"} | inner | {"traceId": trace}, f"{place}.{index}")
    for score in _objects(fields.get("scores")) + _objects(fields.get("corrections")):
        yield from _scores(_camel(score) | {"traceId": trace})
    # An export of the traces table has a column for each score, with a list of its values.
    for name, cell in (rest(record, _LISTS) | as_object(decoded(fields.get("scores")))).items():
        if isinstance(values := decoded(cell), list) and not re.match("tool_?(call|def)", name, re.I):
            for value in values:
                given = as_object(value).get("content") if name == "comments" else value
                if isinstance(given, str | int | float):
                    yield Score(name, given, "langfuse-scores", trace=trace)


def _objects(value: Any) -> list[Object]:
    """The API's list of traces gives only the ids of their parts."""
    items = decoded(value)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _scores(fields: Object) -> Iterator[Score]:
    name, source = as_key(fields.get("name")) or "score", str(fields.get("source") or "api").lower()
    value = fields.get("longStringValue") or fields.get("stringValue") or number(fields.get("value"))
    if fields.get("dataType") == "BOOLEAN":
        value = value in (1, "True")
    for question, answer in filled({name: value, f"{name}:comment": fields.get("comment")}).items():
        yield Score(
            question,
            answer,
            annotator("langfuse", fields.get("authorUserId"), source if source == "eval" else "api"),
            "model" if source == "eval" else "imported",
            trace=as_key(fields.get("traceId")),
            session=as_key(fields.get("sessionId")),
        )
