"""OpenAI's chat format, as used for fine-tuning: {"messages": [{"role", "content"}, ...]} a line."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.content_blocks import first_of, is_thinking, is_tool_block
from datasets.formats.files.source import Source
from datasets.formats.messages import MESSAGE_KEYS, is_messages, message_turns
from datasets.formats.preferences.sides import chosen_labels
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import Object, as_object, convert_each, records, rest, sample

__all__ = ["is_messages", "message_turns", "read", "recognises"]

_BARE_KEYS = frozenset({*MESSAGE_KEYS, "tool_call_id", "weight", "refusal", "parts"})
_ITEM_KEYS = _BARE_KEYS | {"type", "id", "status", "phase"}
_RECORD_KEYS = ("id", "messages", "input", "preferred_output", "non_preferred_output")
_GEMINI_SYSTEM = ("systemInstruction", "system_instruction")


def recognises(source: Source) -> bool:
    found = sample(source)
    return _is_bare(found) or any(is_messages(_messages(record)) for record in found)


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(_as_one(source) if _is_bare(sample(source)) else records(source), _conversation)


def _messages(record: Object) -> Any:
    if _is_gemini(record):
        system = first_of(record, *_GEMINI_SYSTEM)
        first = [{"role": "system", "content": as_object(system).get("parts", system)}] if system else []
        return first + record["contents"]
    given = record.get("input")
    return record.get("messages") or (given if is_messages(given) else as_object(given).get("messages"))


def _is_gemini(record: Object) -> bool:
    return "messages" not in record and is_messages(record.get("contents"))


def _is_bare(found: list[Object]) -> bool:
    """Whether the file is the list of messages itself."""
    return is_messages(found) and all(map(_stands_alone, found))


def _stands_alone(message: Object) -> bool:
    """Other keys make it a table's row, which may name its conversation."""
    if "role" not in message and "type" in message:
        is_langchain = "lc" in message or message.keys() == {"type", "data"} or "additional_kwargs" in message
        return is_langchain or is_tool_block(message) or is_thinking(message)
    is_item = message.get("type") == "message" or "parts" in message
    return (_ITEM_KEYS if is_item else _BARE_KEYS).issuperset(message)


def _as_one(source: Source) -> Iterator[Candidate | Note]:
    messages = []
    for item in records(source):
        if isinstance(item, Note):
            yield item
        else:
            messages.append(item.data)
    yield Candidate(1, 1, {"messages": messages})


def _conversation(data: Object) -> Iterator[Object | str]:
    notes: list[str] = []
    turns = message_turns(_messages(data), "messages", notes)
    if preferred := message_turns(data.get("preferred_output"), "preferred_output", notes):
        others = message_turns(data.get("non_preferred_output"), "non_preferred_output", notes)
        preferred[0]["alternatives"] = [{"text": turn["text"], "meta": {"rejected": True}} for turn in others]
    if not turns:
        raise BadRecord("messages is missing or empty")
    yield from notes
    meta = rest(data, (*_RECORD_KEYS, "contents", *_GEMINI_SYSTEM) if _is_gemini(data) else _RECORD_KEYS)
    if "messages" in data and data.get("input"):
        meta["input"] = data["input"]
    turns += preferred
    yield {"id": data.get("id"), "meta": meta, "turns": turns, "annotations": chosen_labels(turns)}
