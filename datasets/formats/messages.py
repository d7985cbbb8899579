"""A list of chat messages, as any of the common SDKs spells it, turned into turns."""

from collections.abc import Iterator
from typing import Any

from datasets.formats.block_details import keep
from datasets.formats.content_blocks import (
    block_turns,
    call_id,
    first_of,
    is_result,
    is_thinking,
    is_tool_block,
    tool_call,
    tool_result,
)
from datasets.formats.records import BadRecord
from datasets.formats.structured import Object, as_object, known_role, make_turn, objects, rest, role_of

_CALL_LISTS = ("tool_calls", "toolCalls", "invalid_tool_calls")
_ARGUMENTS = ("arguments", "args", "input", "parameters")
_CALL_KEYS = (*_ARGUMENTS, "id", "toolCallId", "index", "type", "function", "custom", "name", "toolName")
_CALL_FIELDS = "Of a tool call, the name and arguments were kept, and other fields left out."
MESSAGE_KEYS = ("role", "content", "name", "function_call", "toolInvocations", *_CALL_LISTS)
_THINKING = "The model's thinking was left out, here and wherever else it occurs."
_UNKNOWN = "A block of an unknown kind was kept in its turn's meta.blocks, here and wherever else one occurs."
_DETAILS = (
    "What a block holds beside its message, such as a document's text or citations, was kept in its turn's "
    "meta.blocks, here and wherever else it occurs. Files' bytes were left out."
)


def is_messages(value: Any) -> bool:
    return isinstance(value, list) and any(map(is_message, value))


def is_message(value: Any) -> bool:
    message = as_object(_plain(value))
    return "role" in message and ("content" in message or bool(message.keys() & _CALL_LISTS))


def message_turns(messages: Any, at: str, notes: list[str] | None = None) -> list[Object]:
    """`notes` gets a line for the import's report about each thing that did not become a turn."""
    notes = [] if notes is None else notes
    turns: list[Object] = []
    plain = list(map(_plain, messages)) if isinstance(messages, list) else messages
    for index, message in enumerate(objects(plain, at)):
        turns += _turns(message, f"{at}[{index}]", notes)
    return turns


def _turns(message: Object, at: str, notes: list[str]) -> list[Object]:
    role, meta = role_of(message.get("role"), f"{at}.role"), rest(message, MESSAGE_KEYS)
    content = message.get("content")
    if role == "tool" and not (isinstance(content, list) and any(map(is_result, content))):
        return _noted([tool_result(message.get("name"), content, meta)], meta, notes)
    # A spoken reply of OpenAI's has its words beside the sound.
    if not content and (spoken := as_object(meta.get("audio")).get("transcript")):
        content, meta = spoken, rest(meta, ("audio",))
    content = content or meta.pop("refusal", content)
    blocks = content if isinstance(content, list) else [content]
    calls = list(_calls(message, blocks, meta, at, notes))
    if "content" not in message and not calls and "refusal" not in message:
        raise BadRecord(f"{at}.content is missing")
    unknown: list[Any] = []
    turns = block_turns(role, content, meta, f"{at}.content", speaker=message.get("name"), unknown=unknown)
    turns = _noted(turns + calls, meta, notes)
    if any(map(is_thinking, blocks)):
        notes.append(_THINKING)
    if unknown:
        notes.append(_UNKNOWN)
        turns = turns or [make_turn(role, "[unknown content]", meta)]
        keep(turns[0], unknown)
    return turns


def _noted(turns: list[Object], meta: Object, notes: list[str]) -> list[Object]:
    if any(turn["meta"].get("blocks") != meta.get("blocks") for turn in turns):
        notes.append(_DETAILS)
    return turns


def _calls(message: Object, blocks: list[Any], meta: Object, at: str, notes: list[str]) -> Iterator[Object]:
    # LangChain lists a call again that the content already holds.
    given = [call_id(block) for block in blocks if is_tool_block(block)]
    calls = [call for key in _CALL_LISTS for call in objects(message.get(key), f"{at}.{key}")]
    for call in [*calls, *filter(None, [as_object(message.get("function_call"))])]:
        if call.get("id") is None or call["id"] not in given:
            fields = as_object(first_of(call, "function", "custom")) or call
            name = first_of(fields, "name", "toolName") or first_of(call, "name", "function")
            if rest(call | fields, _CALL_KEYS):
                notes.append(_CALL_FIELDS)
            yield tool_call(name, first_of(fields, *_ARGUMENTS), meta)
    if not given:
        invoked = objects(message.get("toolInvocations"), f"{at}.toolInvocations")
        yield from block_turns("tool", [call | {"type": "tool-invocation"} for call in invoked], meta, at)


def _plain(message: Any) -> Any:
    """The message with `role` and `content`, if it has them under other names."""
    if isinstance(message, list) and len(message) == 2 and known_role(message[0]):
        return {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        return message
    if "role" in message:
        parts = message.get("parts")
        # Vercel's `content` repeats the text of the parts, without their tools.
        if isinstance(parts, list) and (not message.get("content") or any(map(is_tool_block, parts))):
            return rest(message, ("parts",)) | {"content": parts}
        return message
    if "lc" in message and isinstance(path := message.get("id"), list) and path:
        kind, fields = path[-1], as_object(message.get("kwargs"))
    else:
        kind, fields = message.get("type"), as_object(message.get("data")) or message
    role = fields.get("role") or known_role(str(kind).removesuffix("Chunk").removesuffix("Message"))
    # The items of OpenAI's Responses API are blocks that stand alone.
    if "content" not in fields or not role:
        is_item = kind and (is_tool_block(message) or is_thinking(message) or _is_item(message))
        return {"role": "assistant", "content": [message]} if is_item else message
    more = as_object(fields.get("additional_kwargs"))
    calls = {key: fields.get(key) or more.get(key) for key in ("tool_calls", "function_call")}
    return rest(fields, ("type", "tool_call_chunks")) | calls | {"role": role, "content": fields["content"]}


def _is_item(message: Object) -> bool:
    return str(message.get("type")).startswith(("mcp_", "item_reference", "compaction"))
