"""A message's content, as text or as the blocks that the common SDKs write, turned into turns."""

import json
import re
from typing import Any

from datasets.formats.block_details import details, keep
from datasets.formats.structured import Object, as_object, make_turn, rest, text_of

_MEDIA = ("image", "audio", "video", "file", "document")
_FILES = ("inline_data", "file_data", "blob", "uri", "binary", "media")
# These mark a place in a message and say nothing.
_MARKS = ("step_start", "cache_point")
# By kind, where a block has its words: Bedrock's cited and guarded text, and the transcript of speech.
_WRAPPERS = {
    "citations_content": ("content",),
    "guard_content": ("text",),
    "output_audio": ("transcript",),
    "text_delta": ("text", "textDelta", "delta"),
    "output_text": ("content",),
    "input_text": ("content",),
}
_CALL = re.compile(r"(.+_)?(tool_use|call)|function|executable_code|tool_invocation|dynamic_tool")
_RESULT = re.compile(
    r"(.+_)?(tool_result|call_output|call_response|call_result)|function_res(ponse|ult)|code_execution_result"
)
_NAME_KEYS = ("name", "toolName", "tool_name")
_ID_KEYS = ("call_id", "toolCallId", "tool_call_id", "toolUseId", "tool_use_id", "id")
_ARGUMENT_KEYS = ("input", "arguments", "args", "parameters", "action", "queries", "code")
_RESULT_KEYS = ("content", "output", "response", "result", "results", "outputs", "errorText", "error")
_ABOUT_KEYS = ("type", "status", "state", "index", "cache_control", *_NAME_KEYS, *_ID_KEYS)


def block_turns(
    role: str, content: Any, meta: Object, at: str, *, speaker: Any = None, unknown: list[Any] | None = None
) -> list[Object]:
    """Neighbouring text blocks are one turn, and each tool call or result another. Thinking is dropped.

    What else a block holds goes to its turn's `meta.blocks`.
    Blocks of no known kind are added to `unknown`, for the caller to keep or report.
    """
    turns = []
    texts: list[str] = []
    more: list[Object] = []
    follows_cited = False

    def end_text() -> None:
        if (text := "\n\n".join(texts)).strip():
            turns.append(keep(make_turn(role, text, meta, speaker=speaker), more))
            more.clear()
        texts.clear()

    for block in content if isinstance(content, list) else [content]:
        if is_tool_block(block):
            end_text()
            turns += _tool_turns(block, meta)
        elif (text := _block_text(block, at)) is not None:
            # A cited passage is cut out of its sentence.
            is_cited = _opened(block)[0] == "citations_content"
            if texts and (is_cited or follows_cited) and _runs_on(texts[-1], text):
                texts[-1] += text
            elif text:
                texts.append(text)
            follows_cited = is_cited
            more += _details(block)
        elif unknown is not None:
            unknown.append(block)
    end_text()
    if turns:
        keep(turns[-1], more)
    elif unknown is not None:
        unknown += more
    return turns


def item_turns(items: list[Object], meta: Object, at: str) -> list[Object]:
    """A reply as the items of OpenAI's Responses API, where only a call has its tool's name."""
    names = {str(call_id(item)): item["name"] for item in items if item.get("name")}
    turns = []
    for item in items:
        named = {"name": names.get(str(call_id(item)))} | item if is_result(item) else item
        turns += block_turns(
            "assistant", item.get("content") if item.get("type") == "message" else named, meta, at
        )
    return turns


def tool_call(name: Any, arguments: Any, meta: Object) -> Object:
    text = f"{name or 'tool'}({as_text(arguments)})"
    return make_turn("tool", text, {**meta, "tool": name, "kind": "call"})


def tool_result(name: Any, content: Any, meta: Object) -> Object:
    more = []
    if isinstance(content, list) and all(map(_is_result_part, content)):
        more = [each for part in content if _block_text(part, "A tool's result") for each in _details(part)]
        content = "\n\n".join(map(_result_part, content))
    return keep(make_turn("tool", as_text(content), {**meta, "tool": name, "kind": "result"}), more)


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def first_of(data: Object, *keys: str) -> Any:
    return next((data[key] for key in keys if data.get(key) is not None), None)


def is_tool_block(block: Any) -> bool:
    kind = _opened(block)[0]
    return bool(_CALL.fullmatch(kind) or _RESULT.fullmatch(kind) or _tool_in_type(block))


def is_result(block: Any) -> bool:
    return bool(_RESULT.fullmatch(_opened(block)[0]))


def is_thinking(block: Any) -> bool:
    kind = _opened(block)[0]
    return "thinking" in kind or kind.startswith("reasoning") or as_object(block).get("thought") is True


def call_id(block: Any) -> Any:
    return first_of(_opened(block)[1], *_ID_KEYS)


def _opened(block: Any) -> tuple[str, Object]:
    """A block's kind in snake case, and its fields. Gemini and Bedrock give the kind as the only key."""
    if not isinstance(block, dict):
        return "", {}
    if kind := block.get("type"):
        inner = first_of(block, "toolInvocation", "function", "server_tool_call", "server_tool_call_response")
        return _snake(str(kind)), block | as_object(inner)
    key = next((key for key, value in block.items() if isinstance(value, dict)), None)
    return (_snake(key), block[key]) if key and not block.get("text") else ("", block)


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _tool_in_type(block: Any) -> str | None:
    """Vercel's UI messages have parts such as {"type": "tool-weather"}."""
    kind = str(as_object(block).get("type"))
    is_named = kind.startswith("tool-") and "toolCallId" in block and "toolName" not in block
    return kind.removeprefix("tool-") if is_named and "state" in block else None


def _tool_turns(block: Object, meta: Object) -> list[Object]:
    kind, fields = _opened(block)
    name = _tool_in_type(block) or first_of(fields, *_NAME_KEYS)
    result = first_of(fields, *_RESULT_KEYS)
    if kind == "image_generation_call" and result:
        result = "[image]"
    elif isinstance(result, dict) and result.keys() == {"type", "value"}:
        result = result["value"]
    elif isinstance(result, dict) and "image_url" in result:
        result = [result | {"type": "image"}]
    # Under a key that we do not know, the arguments or the result are whatever else the block holds.
    other = rest(fields, (*_ABOUT_KEYS, *_ARGUMENT_KEYS, *_RESULT_KEYS, "function", "toolInvocation")) or None
    spare = _after_first(fields, _RESULT_KEYS)
    if is_result(block) and not _tool_in_type(block):
        if not fields.keys() & _RESULT_KEYS:
            return [tool_result(name, other, meta)]
        return [keep(tool_result(name, result, meta), details(kind, spare | (other or {})))]
    if not name and kind not in ("tool_use", "tool_call", "function_call", "function"):
        # A provider's own tool, such as web_search_call.
        name = kind.removesuffix("_call")
    arguments = other
    if fields.keys() & _ARGUMENT_KEYS:
        arguments = first_of(fields, *_ARGUMENT_KEYS)
        spare |= _after_first(fields, _ARGUMENT_KEYS) | (other or {})
    call = keep(tool_call(name, arguments, meta), details(kind, spare))
    return [call] if result is None else [call, tool_result(name, result, meta)]


def _after_first(fields: Object, keys: tuple[str, ...]) -> Object:
    return dict([(key, fields[key]) for key in keys if fields.get(key) is not None][1:])


def _details(block: Any) -> list[Object]:
    """Of a block of text or media."""
    kind, fields = _opened(block)
    if is_thinking(block) or kind in _MARKS:
        return []
    wrapped = as_object(fields.get("text"))
    if key := _inner_key(kind, fields):
        return details(kind, rest(fields, (key,)))
    said = ("text", "refusal", *(("content", "value") if kind == "text" else ()))
    # Where the kind is the key, a text inside is the document's own.
    is_keyed = bool(kind) and "type" not in block
    own = fields if is_keyed and kind != "text" else rest(fields, said) | rest(wrapped, ("value",))
    return details(kind or "text", own)


def _runs_on(before: str, after: str) -> bool:
    return before[-1].isspace() or not after[:1].isalnum()


def _inner_key(kind: str, fields: Object) -> str | None:
    """The field that holds what was said, in a block that wraps it."""
    return next((key for key in _WRAPPERS.get(kind, ()) if fields.get(key)), None)


def _inner_text(value: Any, at: str) -> str:
    if isinstance(value, list):
        return "".join(_inner_text(part, at) for part in value)
    return _block_text(value, at) or ""


def _is_result_part(part: Any) -> bool:
    return isinstance(part, dict) and (
        "type" in part or (len(part) == 1 and bool(part.keys() & {"text", "json", *_MEDIA}))
    )


def _result_part(part: Object) -> str:
    if part.keys() == {"json"}:
        return as_text(part["json"])
    return _block_text(part, "A tool's result") or as_text(part)


def _block_text(block: Any, at: str) -> str | None:
    """None for a block of no known kind."""
    if not isinstance(block, dict):
        return text_of(block, at)
    kind, fields = _opened(block)
    if is_thinking(block) or kind in _MARKS:
        return ""
    if key := _inner_key(kind, fields):
        return _inner_text(fields[key], at)
    text = block.get("text") or block.get("refusal") or (block.get("content") if kind == "text" else None)
    # OpenAI's Assistants API wraps the text once more.
    text = as_object(text).get("value", text) or (fields.get("value") if kind == "text" else None)
    if text:
        return text_of(text, at)
    if kind in _FILES:
        given = str(first_of(fields, "modality", "mimeType", "mime_type", "media_type"))
        return f"[{next((medium for medium in _MEDIA if given.startswith(medium)), 'file')}]"
    if medium := next((medium for medium in _MEDIA if medium in kind), None):
        return f"[{medium}]"
    is_empty = "text" in block or not rest(block, ("type",))
    return "" if is_empty else None
