"""Open WebUI's export of one chat, of a person's chats, or of everyone's."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from datasets.formats.account_exports.base import (
    DETAILS,
    LEFT_OUT,
    drop_details,
    is_memory_tool,
    read_export,
    seconds,
)
from datasets.formats.branches import Node, Tree
from datasets.formats.content_blocks import block_turns, item_turns, tool_call, tool_result
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Object,
    as_key,
    as_object,
    filled,
    iso_time,
    make_turn,
    objects,
    records,
    role_of,
    sample,
)

# Thinking and tools are folded into the text of a reply. One that was stopped may lack its end.
_FOLDED = re.compile(
    r'<details\s+type="(reasoning|tool_calls|code_interpreter)"((?:\s+\w+="[^"]*")*)(.*?)(?:</details>|\Z)'
    r"|\A\s*<think>.*?(?:</think>|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


def recognises(source: Source) -> bool:
    return any(
        "parentId" in as_object(message)
        for record in sample(source)
        for message in as_object(_history(record).get("messages")).values()
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    return read_export(source, _conversation, _with_accounts)


def _chat(record: Object) -> Object:
    return as_object(record.get("chat")) or record


def _history(record: Object) -> Object:
    """A chat that a script made may have only a list of messages."""
    history, listed = as_object(_chat(record).get("history")), as_object(record.get("chat")).get("messages")
    if history.get("messages") or not isinstance(listed, list) or "models" not in record["chat"]:
        return history
    messages = {str(n): as_object(each) | {"parentId": n - 1} for n, each in enumerate(listed)}
    return {"messages": messages, "currentId": len(listed) - 1}


def _with_accounts(source: Source) -> Iterator[Candidate | Note]:
    for item in records(source):
        if isinstance(item, Candidate) and isinstance(item.data, dict):
            item = replace(item, data=item.data | {"account": {"uuid": item.data.get("user_id")}})
        yield item


def _conversation(data: Object, _only_shown: bool) -> Iterator[Object | str]:
    chat, history = _chat(data), _history(data)
    messages = history.get("messages")
    if not isinstance(messages, dict) or not all(isinstance(each, dict) for each in messages.values()):
        raise BadRecord("history.messages must be an object of messages")
    has_unseen = bool(chat.get("system") or as_object(chat.get("params")).get("system"))
    nodes = {}
    for key, message in messages.items():
        turns = _turns(message)
        shown = [turn for turn in turns if not _is_private(turn)]
        has_unseen |= len(shown) < len(turns) or any(map(message.get, ("userContext", "sources", "files")))
        nodes[key] = Node(as_key(message.get("parentId")), shown)
    if drop_details(turn for node in nodes.values() for turn in node.turns):
        yield DETAILS
    if has_unseen:
        yield LEFT_OUT
    tree, leaf = Tree(nodes), as_key(history.get("currentId"))
    if leaf not in nodes:
        leaf = tree.newest_leaf(lambda key: seconds(messages[key].get("timestamp")))
    models = chat.get("models")
    time = iso_time(data.get("created_at") or chat.get("timestamp"))
    meta = {
        "title": data.get("title") or chat.get("title"),
        "time": time,
        "updated": iso_time(data.get("updated_at")) or time,
        "model": models[0] if isinstance(models, list) and len(models) == 1 else None,
        "tags": as_object(data.get("meta")).get("tags"),
    }
    yield from tree.conversation(tree.path_to(leaf), data.get("id") or None, meta)


def _is_private(turn: Object) -> bool:
    if turn["role"] != "tool":
        return bool(turn["role"] == "system")
    # A tool with no name may be the memory.
    return not (name := turn["meta"].get("tool")) or is_memory_tool(name)


def _turns(message: Object) -> list[Object]:
    content = message.get("content")
    # Open WebUI can leave a stub, with no role, where it saved a reply's status alone.
    if not (content or message.get("output") or message.get("files")):
        return []
    role = role_of(message.get("role"), "A message's role")
    meta = {"time": iso_time(message.get("timestamp")), "model": message.get("model")}
    if message.get("done") is False:
        meta["unfinished"] = True
    if role == "assistant" and content and isinstance(content, str):
        turns = list(_unfolded(content, meta))
    elif content:
        turns = block_turns(role, content, meta, "A message's content")
    else:
        turns = item_turns(objects(message.get("output"), "A message's output"), meta, "A message's output")
    if not turns and (files := objects(message.get("files"), "A message's files")):
        turns = [make_turn(role, "[image]" if files[0].get("type") == "image" else "[file]", meta)]
    given = as_object(message.get("annotation"))
    feedback = {key: given.get(key) for key in ("rating", "reason", "comment")}
    for turn in [turn for turn in turns if turn["role"] == "assistant"][-1:]:
        turn["meta"] |= filled(feedback | {"score": as_object(given.get("details")).get("rating")})
    return turns


def _unfolded(content: str, meta: Object) -> Iterator[Object]:
    def said(text: str) -> list[Object]:
        return [make_turn("assistant", text.strip(), meta)] if text.strip() else []

    start = 0
    for part in _FOLDED.finditer(content):
        yield from said(content[start : part.start()])
        start = part.end()
        given = {name: _decoded(value) for name, value in _ATTRIBUTE.findall(part[2] or "")}
        body = html.unescape((part[3] or "").partition("</summary>")[2].strip())
        if part[1] == "tool_calls":
            name, arguments, result = given.get("name"), given.get("arguments"), given.get("result") or body
        elif part[1] == "code_interpreter":
            name, arguments, result = part[1], body, given.get("output")
        else:
            continue
        yield tool_call(name, arguments, meta)
        if result:
            yield tool_result(name, result, meta)
    yield from said(content[start:])


def _decoded(attribute: str) -> Any:
    text = html.unescape(attribute)
    with suppress(ValueError):
        return json.loads(text)
    return text
