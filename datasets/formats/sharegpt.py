"""ShareGPT: {"conversations": [{"from", "value"}, ...]}, with tool calls and preference pairs."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.content_blocks import as_text
from datasets.formats.files.source import Source
from datasets.formats.openai_messages import is_messages, message_turns
from datasets.formats.preferences.sides import chosen_labels
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Object,
    as_object,
    convert_each,
    make_turn,
    objects,
    records,
    rest,
    role_of,
    sample,
    text_of,
)

# The browser extension that gave the format its name calls the list "items".
_LISTS = ("conversations", "conversation", "items", "messages")


def recognises(source: Source) -> bool:
    return any(_list_key(record) or is_messages(record.get("conversations")) for record in sample(source))


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(records(source), _conversation)


def _list_key(record: Object) -> str | None:
    for key in _LISTS:
        if isinstance(items := record.get(key), list) and any(
            {"from", "value"} <= as_object(item).keys() for item in items
        ):
            return key
    return None


def _conversation(data: Object) -> Iterator[Object | str]:
    key = _list_key(data) or "conversations"
    if is_messages(data.get(key)):
        notes: list[str] = []
        turns = message_turns(data[key], key, notes)
        yield from notes
    else:
        turns = [
            _turn(message, f"{key}[{index}]") for index, message in enumerate(objects(data.get(key), key))
        ]
    used = ["id", "system", key]
    if data.get("chosen"):
        used += ["chosen", "rejected"]
        turns.append(_answer(data["chosen"], "chosen"))
        if data.get("rejected"):
            rejected = _answer(data["rejected"], "rejected")
            turns[-1]["alternatives"] = [{"text": rejected["text"], "meta": {"rejected": True}}]
            if rejected["meta"]:
                yield "Of a rejected reply, the text was kept, and other fields left out."
    turns = [turn for turn in turns if turn["text"].strip()]
    if not turns:
        raise BadRecord(f"{key} is missing or empty")
    system = text_of(data.get("system"), "system")
    if system.strip() and (turns[0]["role"], turns[0]["text"]) != ("system", system):
        turns.insert(0, make_turn("system", system))
    yield {
        "id": data.get("id"),
        "meta": rest(data, used),
        "turns": turns,
        "annotations": chosen_labels(turns),
    }


def _answer(value: Any, at: str) -> Object:
    return _turn(value, at) if isinstance(value, dict) else make_turn("assistant", text_of(value, at))


def _turn(message: Object, at: str) -> Object:
    role, meta = role_of(message.get("from"), f"{at}.from"), rest(message, ("from", "value"))
    if "value" not in message:
        raise BadRecord(f"{at}.value is missing")
    if role == "tool":
        kind = "call" if "call" in message["from"].lower() else "result"
        return make_turn(role, as_text(message["value"]), {**meta, "kind": kind})
    return make_turn(role, text_of(message["value"], f"{at}.value"), meta)
