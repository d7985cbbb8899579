"""Claude's account export: conversations.json, or one conversation from it."""

from collections.abc import Iterator
from datetime import UTC, datetime

from datasets.formats.branches import Node, Tree
from datasets.formats.content_blocks import block_turns
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.source import Source
from datasets.formats.structured import (
    Object,
    as_key,
    convert_each,
    filled,
    iso_time,
    make_turn,
    objects,
    records,
    role_of,
    sample,
    text_of,
)


def recognises(source: Source) -> bool:
    return any(isinstance(record.get("chat_messages"), list) for record in sample(source))


def read(source: Source) -> Iterator[Candidate | Note]:
    return convert_each(records(source), _conversation)


def _conversation(data: Object) -> Iterator[Object | str]:
    if "chat_messages" not in data:
        raise BadRecord("chat_messages is missing")
    messages = objects(data["chat_messages"], "chat_messages")
    is_tree = any(message.get("parent_message_uuid") for message in messages)
    nodes: dict[str, Node] = {}
    times = {}
    previous = None
    for index, message in enumerate(messages):
        key = as_key(message.get("uuid"))
        if key is None or key in nodes:
            key = f"#{index}"
        parent = as_key(message.get("parent_message_uuid", previous)) if is_tree else previous
        nodes[key] = Node(parent, _turns(message, f"chat_messages[{index}]"))
        times[key] = _seconds(message.get("created_at"))
        previous = key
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


def _turns(message: Object, at: str) -> list[Object]:
    role = role_of(message.get("sender"), f"{at}.sender")
    meta = {"time": iso_time(message.get("created_at"))}
    # `text` repeats the blocks, with thinking mixed in and a stock sentence for each tool.
    turns = block_turns(role, message.get("content") or message.get("text"), meta, f"{at}.content")
    attachments = [
        filled({"name": item.get("file_name"), "text": text_of(item.get("extracted_content"), at)})
        for item in objects(message.get("attachments"), f"{at}.attachments")
    ]
    if not turns and (attachments or message.get("files")):
        # A long paste becomes an attachment, and may be the whole prompt.
        pasted = "\n\n".join(item["text"] for item in attachments if "text" in item)
        return [make_turn(role, pasted or "[file]", meta)]
    if attachments:
        turns[0]["meta"]["attachments"] = attachments
    return turns


def _seconds(time: object) -> float:
    try:
        moment = datetime.fromisoformat(str(time))
    except ValueError:
        return 0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
