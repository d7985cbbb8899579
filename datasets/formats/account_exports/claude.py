"""Claude's account export: conversations.json, or one conversation from it."""

import re
from collections.abc import Iterator

from datasets.formats.account_exports.base import (
    DETAILS,
    LEFT_OUT,
    drop_details,
    is_memory_tool,
    read_export,
    seconds,
)
from datasets.formats.branches import Node, Tree
from datasets.formats.content_blocks import block_turns, call_id, is_result, is_tool_block
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.structured import (
    Object,
    as_key,
    as_object,
    filled,
    iso_time,
    make_turn,
    objects,
    role_of,
    sample,
    text_of,
)

# The name that Claude gives a long paste, if any.
_PASTE = re.compile(r"(paste(d[ _-]?(text|content))?([ _-]?\d+)?(\.txt)?)?", re.IGNORECASE)


def recognises(source: Source) -> bool:
    _refuse_manifest(source)
    return any(isinstance(record.get("chat_messages"), list) for record in sample(source))


def read(source: Source) -> Iterator[Candidate | Note]:
    _refuse_manifest(source)
    return read_export(source, _conversation)


def _refuse_manifest(source: Source) -> None:
    for record in sample(source)[:1]:
        files = record.get("data_files")
        if isinstance(files, list) and any("export_url" in as_object(file) for file in files):
            raise UnreadableFile(
                "This is Claude's list of download links, and holds no chats. Its owner must open the link "
                "to conversations-000.zip, and to any further part, while signed in to Claude. Add those."
            )


def _conversation(data: Object, only_shown: bool) -> Iterator[Object | str]:
    if "chat_messages" not in data:
        raise BadRecord("chat_messages is missing")
    messages = objects(data["chat_messages"], "chat_messages")
    if only_shown:
        shown = _without_memory(messages)
        # The summary is written for Claude's memory.
        if shown != messages or data.get("summary"):
            yield LEFT_OUT
        messages, data = shown, data | {"summary": None}
    is_tree = any(message.get("parent_message_uuid") for message in messages)
    nodes: dict[str, Node] = {}
    times = {}
    previous = None
    unknown: list[object] = []
    for index, message in enumerate(messages):
        key = as_key(message.get("uuid"))
        if key is None or key in nodes:
            key = f"#{index}"
        parent = as_key(message.get("parent_message_uuid", previous)) if is_tree else previous
        nodes[key] = Node(parent, _turns(message, f"chat_messages[{index}]", only_shown, unknown))
        times[key] = seconds(message.get("created_at"))
        previous = key
    if drop_details(turn for node in nodes.values() for turn in node.turns):
        yield DETAILS
    if unknown:
        yield "Parts of messages of an unknown kind were left out, here and wherever else they occur."
    tree = Tree(nodes)
    leaf = as_key(data.get("current_leaf_message_uuid"))
    if not is_tree or leaf not in nodes:
        leaf = tree.newest_leaf(times.__getitem__)
    meta = {
        "title": data.get("name"),
        "summary": data.get("summary"),
        "time": iso_time(data.get("created_at")),
        "updated": iso_time(data.get("updated_at")),
        "model": data.get("model"),
    }
    yield from tree.conversation(tree.path_to(leaf), data.get("uuid"), meta)


def _without_memory(messages: list[Object]) -> list[Object]:
    calls: list[object] = []
    in_memory = False

    def is_memory(block: Object) -> bool:
        nonlocal in_memory
        if not is_tool_block(block):
            return False
        if not is_result(block):
            in_memory = is_memory_tool(block.get("name"))
            calls.extend([call_id(block)] if in_memory else [])
            return in_memory
        # A result names its tool or its call, or else only follows the call.
        if name := block.get("name"):
            return is_memory_tool(name)
        return block["tool_use_id"] in calls if block.get("tool_use_id") else in_memory

    shown = []
    for message in messages:
        if isinstance(blocks := message.get("content"), list):
            kept = [block for block in blocks if not is_memory(as_object(block))]
            if len(kept) < len(blocks):
                message = message | {"content": kept, "text": ""}
        shown.append(message)
    return shown


def _turns(message: Object, at: str, only_shown: bool, unknown: list[object]) -> list[Object]:
    role = role_of(message.get("sender"), f"{at}.sender")
    meta = {"time": iso_time(message.get("created_at"))}
    # `text` repeats the blocks, with thinking mixed in and a stock sentence for each tool.
    content = message.get("content") or message.get("text")
    turns = block_turns(role, content, meta, f"{at}.content", unknown=unknown)
    attachments = [
        filled({"name": item.get("file_name"), "text": text_of(item.get("extracted_content"), at)})
        for item in objects(message.get("attachments"), f"{at}.attachments")
    ]
    if not turns and (attachments or message.get("files")):
        # A long paste becomes an attachment, and may be the whole prompt.
        pasted = [
            each for each in attachments if not only_shown or _PASTE.fullmatch(str(each.get("name", "")))
        ]
        attachments = [each for each in attachments if each not in pasted]
        text = "\n\n".join(each["text"] for each in pasted if "text" in each)
        turns = [make_turn(role, text or "[file]", meta)]
    if attachments:
        turns[0]["meta"]["attachments"] = attachments
    return turns
