"""A ConvoKit corpus: utterances.jsonl, with speakers.json and conversations.json if they came with it."""

from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from datasets.formats.branches import Node, Tree
from datasets.formats.files.json_values import json_members
from datasets.formats.files.source import Source
from datasets.formats.message_groups import Links, gather
from datasets.formats.own_corpora import from_convokit, is_own_convokit
from datasets.formats.people import person_id
from datasets.formats.records import BadRecord, Candidate, Note, UnreadableFile
from datasets.formats.structured import (
    Converted,
    Object,
    as_key,
    as_object,
    convert_each,
    iso_time,
    known_role,
    make_turn,
    records,
    sample,
    text_of,
)

# These hold free metadata, so only their names, which ConvoKit fixes, tell them apart.
_PARTS = ("speakers.json", "users.json", "conversations.json", "corpus.json", "index.json")


def recognises(source: Source) -> bool:
    return any(
        {"id", "text"} <= record.keys()
        and record.keys() & {"speaker", "user"}
        and record.keys() & {"reply-to", "reply_to"}
        for record in sample(source)
    )


def is_companion(source: Source) -> bool:
    name = PurePosixPath(source.name)
    return (
        name.name.lower() in _PARTS
        and source.head.lstrip().startswith("{")
        and (name.name.lower() == "speakers.json" or any(recognises(other) for other in _beside(source)))
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    speakers, conversations = (
        _metadata(source, "speakers.json", "users.json"),
        _metadata(source, "conversations.json"),
    )
    return convert_each(gather(records(source), _links), partial(_conversation, speakers, conversations))


def _beside(source: Source) -> list[Source]:
    """Its folder's files; or all, where they were uploaded one by one and so have no folder."""
    folder = PurePosixPath(source.name).parent
    return [
        other for other in source.sidecars() if PurePosixPath(other.name).parent in (folder, PurePosixPath())
    ]


def _metadata(source: Source, *names: str) -> dict[str, Object]:
    for other in _beside(source):
        if (name := PurePosixPath(other.name).name.lower()) in names and other.head.lstrip().startswith("{"):
            try:
                return {key: _bare(item.data) for key, item in json_members(other)}
            except UnreadableFile as error:
                raise UnreadableFile(f"{name}: {error}") from None
    return {}


def _bare(entry: Any) -> Object:
    data = as_object(entry)
    return as_object(data["meta"]) if "meta" in data and data.keys() <= {"meta", "vectors"} else data


def _links(utterance: Object) -> Links:
    return (
        as_key(utterance.get("id")),
        as_key(utterance.get("reply-to", utterance.get("reply_to"))),
        as_key(utterance.get("conversation_id", utterance.get("root"))),
    )


def _conversation(
    speakers: dict[str, Object], conversations: dict[str, Object], data: Object
) -> Iterator[Converted | str]:
    utterances = data["messages"]
    # Some corpora leave reply-to empty, and mean the order of the file.
    is_tree = any(_links(utterance)[1] for utterance in utterances)
    nodes: dict[str, Node] = {}
    previous = None
    for utterance in utterances:
        key, parent, _ = _links(utterance)
        if key in nodes:
            raise BadRecord("Two utterances have one id")
        nodes[str(key)] = Node(parent if is_tree else previous, _turns(utterance, speakers))
        previous = key
    tree = Tree(nodes)
    path = tree.first_path()
    turns = [turn for key in (*path, *nodes) for turn in nodes[key].turns]
    if unknown := [turn for turn in turns if not turn["role"]]:
        has_user = any(turn["role"] == "user" for turn in turns)
        for turn in unknown:
            turn["role"] = (
                "user" if not has_user and turn["speaker"] == unknown[0]["speaker"] else "assistant"
            )
        yield "Where speakers have no role, the first was taken as the user and the others as the assistant."
    id = _links(utterances[0])[2] or path[0]
    meta = conversations.get(id, {})
    *notes, conversation = tree.conversation(path, id, meta)
    yield from map(str, notes)
    if is_own_convokit(meta):
        yield Converted(from_convokit(meta, utterances, speakers), None, conversation)
    else:
        person = next((turn["speaker"] for turn in turns if turn["role"] == "user"), None)
        yield Converted(as_object(conversation), person_id(person))


def _turns(utterance: Object, speakers: dict[str, Object]) -> list[Object]:
    speaker = utterance.get("speaker", utterance.get("user"))
    speaker = as_key(speaker.get("id") if isinstance(speaker, dict) else speaker)
    meta = {**as_object(utterance.get("meta"))}
    meta.setdefault("time", iso_time(stamp) if _is_unix(stamp := utterance.get("timestamp")) else stamp)
    clues = (meta.get("role"), speakers.get(speaker or "", {}).get("role"), speaker)
    role = next(filter(None, map(known_role, clues)), "")
    text = text_of(utterance.get("text"), "An utterance's text")
    return [make_turn(role, text, meta, speaker=speaker)] if text.strip() else []


def _is_unix(stamp: Any) -> bool:
    # Many corpora number their utterances here.
    return isinstance(stamp, (int, float)) and stamp > 1e8
