"""An application's own log, with a request and its response in each record, and OpenAI's stored responses."""

from collections.abc import Iterable, Iterator

from datasets.formats.content_blocks import first_of
from datasets.formats.files.source import Source
from datasets.formats.records import Candidate, Note, Part
from datasets.formats.structured import Object, as_key, as_object, records, rest, sample
from datasets.formats.traces.payloads import decoded, holds_messages
from datasets.formats.traces.sessions import read_sessions
from datasets.formats.traces.spans import PERSON_KEYS, SESSION_KEYS, Score, Span, seconds

_INPUT = ("input", "inputs", "request", "input_items")
_OUTPUT = ("output", "outputs", "response")
_TIME = ("timestamp", "created_at", "createdAt", "start_time", "startTime", "time", "created")
_USED = (*_INPUT, *_OUTPUT, *_TIME, *SESSION_KEYS, *PERSON_KEYS, "id", "instructions", "tools", "scores")


def recognises(source: Source) -> bool:
    return any(
        record.get("object") == "response"
        or (
            holds_messages(first_of(record, *_INPUT)) and record.keys() & _OUTPUT and "messages" not in record
        )
        for record in sample(source)
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    return records(source)


def join(parts: Iterable[Part]) -> Iterator[Candidate | Note]:
    return read_sessions(parts, _parse, "scores")


def _parse(record: Object, place: str) -> Iterator[Span | Score]:
    sent, received = decoded(first_of(record, *_INPUT)), decoded(first_of(record, *_OUTPUT))
    request, response = as_object(sent), as_object(received)
    fields = response | request | as_object(record.get("metadata")) | record
    session = first_of(fields, *SESSION_KEYS, "conversation")
    # A later call names the response that it follows.
    id = as_key(response.get("id") if response.get("object") == "response" else record.get("id")) or place
    yield Span(
        place,
        id,
        session=as_key(as_object(session).get("id", session)),
        follows=as_key(fields.get("previous_response_id")),
        kind="model",
        name="",
        time=seconds(first_of(fields, *_TIME)),
        input=request["data"] if request.get("object") == "list" and "data" in request else sent,
        output=received,
        system=record.get("instructions"),
        model=as_key(fields.get("model")),
        person=as_key(first_of(fields, *PERSON_KEYS, "safety_identifier")),
        meta=rest(record, _USED),
        is_row="response" not in (record.get("object"), response.get("object")),
    )
    scores = record.get("scores")
    if isinstance(scores, list):
        scores = {str(each.get("name", "score")): each.get("value") for each in map(as_object, scores)}
    for name, value in rest(as_object(scores), ()).items():
        yield Score(name, value, "scores", span=place)
