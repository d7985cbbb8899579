"""OpenAssistant: trees, threads, or single messages in any order."""

import math
from collections.abc import Iterator

from datasets.formats.branches import Node, Tree
from datasets.formats.files.source import Source
from datasets.formats.message_groups import Links, gather
from datasets.formats.people import person_id
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.structured import (
    Converted,
    Object,
    as_key,
    as_object,
    convert_each,
    iso_time,
    make_turn,
    objects,
    records,
    role_of,
    sample,
    text_of,
)


def recognises(source: Source) -> bool:
    found = sample(source)
    if any(_is_whole(record) for record in found):
        return True
    # Any table of turns could have these columns, but not this name for the user.
    return any(
        {"message_id", "text"} <= record.keys() and str(record.get("role")).lower() == "prompter"
        for record in found
    ) or any({"message_id", "parent_id", "review_count"} <= record.keys() for record in found)


def read(source: Source) -> Iterator[Candidate | Note]:
    if any(_is_whole(record) for record in sample(source)):
        return convert_each(records(source), _whole)
    return convert_each(gather(records(source), _links), _gathered)


def _is_whole(record: Object) -> bool:
    return ("message_tree_id" in record and isinstance(record.get("prompt"), dict)) or (
        "thread_id" in record and isinstance(record.get("thread"), list)
    )


def _links(message: Object) -> Links:
    return as_key(message.get("message_id")), as_key(message.get("parent_id")), None


def _whole(data: Object) -> Iterator[Converted | str]:
    if "thread" in data:
        thread = objects(data["thread"], "thread")
        nodes = {str(index): Node(str(index - 1), _turns(message)) for index, message in enumerate(thread)}
        *notes, conversation = Tree(nodes).conversation(list(nodes), data.get("thread_id"), {})
        yield from map(str, notes)
        yield Converted(as_object(conversation), person_id(thread[0].get("user_id")))
    elif isinstance(data.get("prompt"), dict):
        yield from _tree([data["prompt"]], data)
    else:
        raise BadRecord("prompt is missing")


def _gathered(data: Object) -> Iterator[Converted | str]:
    return _tree(data["messages"], data["messages"][0])


def _tree(messages: list[Object], about: Object) -> Iterator[Converted | str]:
    found: dict[str, tuple[str | None, Object]] = {}
    stack = [(as_key(message.get("parent_id")), message) for message in reversed(messages)]
    while stack:
        parent, message = stack.pop()
        key = as_key(message.get("message_id")) or f"#{len(found)}"
        if found.setdefault(key, (parent, message))[1].get("text") != message.get("text"):
            raise BadRecord("Two different messages have one message_id")
        stack += [(key, reply) for reply in reversed(objects(message.get("replies"), "replies"))]
    ranked = sorted(found, key=lambda key: _rank(found[key][1]))
    tree = Tree({key: Node(found[key][0], _turns(found[key][1])) for key in ranked})
    path = tree.first_path()
    meta = {"tree_state": about.get("tree_state"), "language": found[path[0]][1].get("lang")}
    *notes, conversation = tree.conversation(path, about.get("message_tree_id") or path[0], meta)
    yield from map(str, notes)
    # Many people write one tree. It is the first prompt's author who began it.
    yield Converted(as_object(conversation), person_id(found[path[0]][1].get("user_id")))


def _rank(message: Object) -> tuple[bool, float]:
    try:
        rank = float(message["rank"])
    except (KeyError, TypeError, ValueError, OverflowError):
        rank = math.inf
    return message.get("deleted") is True, math.inf if math.isnan(rank) else rank


def _turns(message: Object) -> list[Object]:
    role, text = role_of(message.get("role"), "A message's role"), text_of(message.get("text"), "text")
    meta = {
        "message_id": message.get("message_id"),
        "time": iso_time(message.get("created_date")),
        "language": message.get("lang"),
        "model": message.get("model_name"),
        "rank": message.get("rank"),
        "synthetic": message.get("synthetic") is True or None,
        "deleted": message.get("deleted") is True or None,
        "spam": message.get("review_result") is False or None,
        "labels": as_object(message.get("labels")),
    }
    return [make_turn(role, text, meta)] if text.strip() else []
