"""OpenAI's chat format, as used for fine-tuning: {"messages": [{"role", "content"}, ...]} a line."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.content_blocks import block_turns, tool_call, tool_result
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.source import Source
from datasets.formats.structured import (
    Object,
    as_object,
    convert_each,
    objects,
    records,
    rest,
    role_of,
    sample,
)

_MESSAGE_KEYS = ("role", "content", "name", "tool_calls", "function_call")
_BARE_KEYS = frozenset({*_MESSAGE_KEYS, "tool_call_id", "weight", "refusal"})
_RECORD_KEYS = ("id", "messages", "input", "preferred_output", "non_preferred_output")


def recognises(source: Source) -> bool:
    found = sample(source)
    return _is_bare(found) or any(is_messages(_messages(record)) for record in found)


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(_as_one(source) if _is_bare(sample(source)) else records(source), _conversation)


def is_messages(value: Any) -> bool:
    return isinstance(value, list) and any({"role", "content"} <= as_object(item).keys() for item in value)


def message_turns(messages: Any, at: str) -> list[Object]:
    turns = []
    for index, message in enumerate(objects(messages, at)):
        here = f"{at}[{index}]"
        role, meta = role_of(message.get("role"), f"{here}.role"), rest(message, _MESSAGE_KEYS)
        if role == "tool":
            turns.append(tool_result(message.get("name"), message.get("content"), meta))
            continue
        calls = [
            call.get("function", call) for call in objects(message.get("tool_calls"), f"{here}.tool_calls")
        ]
        calls += filter(None, [message.get("function_call")])
        if "content" not in message and not calls and "refusal" not in message:
            raise BadRecord(f"{here}.content is missing")
        content = message.get("content") or meta.pop("refusal", message.get("content"))
        turns += block_turns(role, content, meta, f"{here}.content", speaker=message.get("name"))
        turns += [tool_call(call.get("name"), call.get("arguments"), meta) for call in map(as_object, calls)]
    return turns


def _messages(record: Object) -> Any:
    return record.get("messages") or as_object(record.get("input")).get("messages")


def _is_bare(found: list[Object]) -> bool:
    """Whether the file is the list of messages itself."""
    return is_messages(found) and all(_BARE_KEYS.issuperset(message) for message in found)


def _as_one(source: Source) -> Iterator[Candidate | Note]:
    messages = []
    for item in records(source):
        if isinstance(item, Note):
            yield item
        else:
            messages.append(item.data)
    yield Candidate(1, 1, {"messages": messages})


def _conversation(data: Object) -> Iterator[Object]:
    turns = message_turns(_messages(data), "messages")
    if preferred := message_turns(data.get("preferred_output"), "preferred_output"):
        others = message_turns(data.get("non_preferred_output"), "non_preferred_output")
        preferred[0]["alternatives"] = [{"text": turn["text"], "meta": {"rejected": True}} for turn in others]
    if not turns:
        raise BadRecord("messages is missing or empty")
    meta = rest(data, _RECORD_KEYS)
    if "messages" in data and data.get("input"):
        meta["input"] = data["input"]
    yield {"id": data.get("id"), "meta": meta, "turns": turns + preferred}
