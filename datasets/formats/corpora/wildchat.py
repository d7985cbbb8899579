"""WildChat, and LMSYS-Chat in the same shape: a conversation a row, as JSON or Parquet."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.openai_messages import is_messages, message_turns
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Object,
    as_object,
    convert_each,
    iso_time,
    objects,
    records,
    rest,
    sample,
)

_PERSONAL = ("hashed_ip", "header", "country", "state")
_SCORES = ("openai_moderation", "detoxify_moderation")
_IDS = ("conversation_hash", "conversation_id", "id")


def recognises(source: Source) -> bool:
    return any(is_messages(record.get("conversation")) for record in sample(source))


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(records(source), _conversation)


def _conversation(data: Object) -> Iterator[Object | str]:
    messages = objects(data.get("conversation"), "conversation")
    if any(part.get(key) for part in (data, *messages) for key in _PERSONAL):
        yield f"The fields that describe a person ({', '.join(_PERSONAL)}) were dropped throughout."
    if any(data.get(key) for key in _SCORES):
        yield "Moderation scores were dropped throughout. Flagged categories are in each turn's meta."
    verdicts = data.get("openai_moderation")
    if not isinstance(verdicts, list) or len(verdicts) != len(messages):
        verdicts = [None] * len(messages)
    turns = message_turns(list(map(_message, messages, verdicts)), "conversation")
    if not turns:
        raise BadRecord("conversation is missing or empty")
    yield {
        "id": next((data[key] for key in _IDS if data.get(key) is not None), None),
        "meta": _impersonal(data, *_SCORES, *_IDS, "conversation", "turn"),
        "turns": turns,
    }


def _message(message: Object, verdict: Any) -> Object:
    categories = as_object(as_object(verdict).get("categories"))
    # Each category comes in two spellings.
    flagged = {name.replace("/", "_").replace("-", "_") for name, is_set in categories.items() if is_set}
    kept = _impersonal(message, "turn_identifier")
    return {**kept, "content": message.get("content"), "flagged": sorted(flagged)}


def _impersonal(data: Object, *used: str) -> Object:
    return rest({**data, "time": iso_time(data.get("timestamp"))}, (*_PERSONAL, *used, "timestamp"))
