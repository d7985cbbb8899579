"""A message's content, as text or as the typed blocks that OpenAI and Anthropic use, turned into turns."""

import json
from typing import Any

from datasets.formats.structured import Object, make_turn, text_of

_MEDIA = ("image", "audio", "video", "file", "document")


def block_turns(role: str, content: Any, meta: Object, at: str, *, speaker: Any = None) -> list[Object]:
    """Neighbouring text blocks are one turn, and each tool call or result another. Thinking is dropped."""
    turns = []
    texts: list[str] = []

    def end_text() -> None:
        if (text := "\n\n".join(texts)).strip():
            turns.append(make_turn(role, text, meta, speaker=speaker))
        texts.clear()

    for block in content if isinstance(content, list) else [content]:
        kind = block.get("type") if isinstance(block, dict) else None
        if kind == "tool_use":
            end_text()
            turns.append(tool_call(block.get("name"), block.get("input"), meta))
        elif kind == "tool_result":
            end_text()
            turns.append(tool_result(block.get("name"), block.get("content"), meta))
        elif text := _block_text(block, at):
            texts.append(text)
    end_text()
    return turns


def tool_call(name: Any, arguments: Any, meta: Object) -> Object:
    text = f"{name or 'tool'}({as_text(arguments)})"
    return make_turn("tool", text, {**meta, "tool": name, "kind": "call"})


def tool_result(name: Any, content: Any, meta: Object) -> Object:
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        content = "\n\n".join(_block_text(part, "A tool's result") or as_text(part) for part in content)
    return make_turn("tool", as_text(content), {**meta, "tool": name, "kind": "result"})


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _block_text(block: Any, at: str) -> str:
    if not isinstance(block, dict):
        return text_of(block, at)
    kind = str(block.get("type"))
    if "thinking" in kind or kind == "reasoning":
        return ""
    text = text_of(block.get("text") or block.get("refusal"), at)
    return text or next((f"[{medium}]" for medium in _MEDIA if medium in kind), "")
