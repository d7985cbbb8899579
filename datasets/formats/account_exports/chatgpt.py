"""ChatGPT's account export: conversations.json, its numbered parts, or one conversation from it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from datasets.formats.account_exports.base import CANVAS_MARKS, LEFT_OUT, is_memory_tool, read_export
from datasets.formats.branches import Node, Tree
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Object,
    as_key,
    as_object,
    iso_time,
    make_turn,
    role_of,
    sample,
    text_of,
)

# U+E200 to U+E201 is a citation. U+E203 and U+E204 only mark a stretch of the answer, which stays.
_CITATION = re.compile("\ue200([^\ue200\ue201]*)\ue201|[\ue200-\ue206]")
_ENTITY = re.compile(r'entity\ue202\["[^"]*", ?"([^"]*)"')
_CANVAS = re.compile(r"^:::writing\{([^\n]*)\}[ \t]*\n?(.*?)(?:\n:::[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
_CANVAS_HEADING = re.compile(r'\b(?:subject|title)="([^"]+)"')
_UNSEEN = ("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap")


def recognises(source: Source) -> bool:
    return any(
        isinstance(mapping := record.get("mapping"), dict)
        and ("current_node" in record or any("message" in as_object(node) for node in mapping.values()))
        for record in sample(source)
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    return read_export(source, _conversation)


def _conversation(data: Object, only_shown: bool) -> Iterator[Object | str]:
    mapping = data.get("mapping")
    if not isinstance(mapping, dict) or not all(isinstance(node, dict) for node in mapping.values()):
        raise BadRecord("mapping must be an object of messages")
    messages = {key: as_object(node.get("message")) for key, node in mapping.items()}

    def time(key: str) -> float:
        value = messages[key].get("create_time")
        return value if isinstance(value, (int, float)) else 0

    parents = {key: as_key(node.get("parent")) for key, node in mapping.items()}
    private = {key for key in mapping if _is_private(messages[key], messages.get(parents[key]) or {})}
    if any(_has_content(messages[key]) for key in mapping if key in private or _is_hidden(messages[key])):
        yield LEFT_OUT
    nodes = {
        key: Node(parents[key], [] if only_shown and key in private else _turns(messages[key]))
        for key in sorted(mapping, key=time)
    }
    for key, node in nodes.items():
        node.turns += _report(messages[key])
        for turn in node.turns:
            if only_shown and turn["role"] == "assistant" and _CANVAS.search(turn["text"]):
                turn["text"] = _CANVAS.sub(_canvas_text, turn["text"])
                yield CANVAS_MARKS
    tree = Tree(nodes)
    leaf = as_key(data.get("current_node"))
    if mapping and leaf not in mapping:
        leaf = tree.newest_leaf(time)
        yield "Wherever current_node names no message, the newest branch was taken."
    meta = {
        "title": data.get("title"),
        "time": iso_time(data.get("create_time")),
        "updated": iso_time(data.get("update_time")),
        "model": data.get("default_model_slug"),
    }
    yield from tree.conversation(tree.path_to(leaf), data.get("conversation_id") or data.get("id"), meta)


def _is_hidden(message: Object) -> bool:
    details, content = as_object(message.get("metadata")), as_object(message.get("content"))
    return bool(details.get("is_visually_hidden_from_conversation")) or content.get("content_type") in _UNSEEN


def _is_private(message: Object, parent: Object) -> bool:
    """Memory and instructions, which an export does not always mark as hidden."""
    author, details = as_object(message.get("author")), as_object(message.get("metadata"))
    if author.get("role") == "tool":
        return is_memory_tool(author.get("name") or parent.get("recipient"))
    return (
        is_memory_tool(message.get("recipient"))
        or author.get("role") == "system"
        or bool(details.get("is_user_system_message"))
    )


def _has_content(message: Object) -> bool:
    """Nearly every chat starts with an empty hidden message, which deserves no note."""
    content = as_object(message.get("content"))
    is_copied = as_object(message.get("metadata")).get("user_context_message_data")
    return bool(is_copied) or any(
        value and value != [""] for key, value in content.items() if key != "content_type"
    )


def _turns(message: Object) -> list[Object]:
    details, content = as_object(message.get("metadata")), as_object(message.get("content"))
    if _is_hidden(message):
        return []
    text = _CITATION.sub(_shown_part, _text(content))
    if not text.strip():
        return []
    author = as_object(message.get("author"))
    role = role_of(author.get("role"), "A message's author.role")
    meta = {"time": iso_time(message.get("create_time")), "model": details.get("model_slug")}
    if role == "tool":
        meta |= {"tool": author.get("name"), "kind": "result"}
    elif role == "assistant" and (recipient := message.get("recipient") or "all") != "all":
        role = "tool"
        meta |= {"tool": recipient, "kind": "call"}
    if message.get("status") == "in_progress":
        meta["unfinished"] = True
    return [make_turn(role, text, meta)]


def _report(message: Object) -> list[Object]:
    """Deep research shows its report in a widget, whose state an empty or hidden message carries."""
    state = as_object(as_object(message.get("metadata")).get("chatgpt_sdk")).get("widget_state")
    if isinstance(state, str):
        with suppress(ValueError):
            state = json.loads(state)
    report = as_object(as_object(state).get("report_message"))
    text = _CITATION.sub(_shown_part, _text(as_object(report.get("content"))))
    time = iso_time(report.get("create_time") or message.get("create_time"))
    return [make_turn("assistant", text, {"time": time})] if text.strip() else []


def _canvas_text(canvas: re.Match[str]) -> str:
    headings = [heading for heading in _CANVAS_HEADING.findall(canvas[1]) if heading not in canvas[2]]
    return "\n\n".join([*headings, canvas[2]])


def _shown_part(citation: re.Match[str]) -> str:
    # A linked name is written like a citation, but is a word of the sentence.
    entity = _ENTITY.match(citation[1] or "")
    return entity[1] if entity else ""


def _text(content: Object) -> str:
    parts = content.get("parts")
    if isinstance(parts, list):
        return "\n\n".join(filter(None, map(_part, parts)))
    return text_of(parts or content.get("text") or content.get("result"), "A message's content")


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return text_of(part, "A part of a message")
    if isinstance(text := part.get("text"), str):
        return text
    # A spoken message has its transcription in another part.
    return "[image]" if "image" in str(part.get("content_type")) else ""
