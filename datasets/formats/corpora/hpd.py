"""The Harry Potter Dialogue dataset (Chen et al. 2023), with English or Chinese keys."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.role_play import Fields, Object, built, character, filled, head_keys, keyed_records

_HARRY = {"harry", "harry potter", "哈利", "哈利·波特", "哈利波特"}
_SPOKEN = re.compile(r"\s*+([^:：\n]{1,80}?)\s*[:：]\s*(.*)", re.DOTALL)


def recognises(source: Source) -> bool:
    keys = head_keys(source)
    return {"说话人", "对话历史"} <= keys or (
        "dialogue" in keys and ("relationswithharry" in keys or {"speakers", "scene", "position"} <= keys)
    )


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    for key, item in keyed_records(source, {"dialogue", "对话历史"}):
        yield built(item, partial(_conversation, id=key))


def _conversation(data: Any, id: str | None) -> Object:
    fields = Fields(data)
    is_chinese = "对话历史" in data
    listed = [name.strip() for name in fields.texts("speakers", "说话人")]
    turns = []
    for line in fields.texts("dialogue", "对话历史"):
        spoken = _SPOKEN.match(line)
        speaker, text = (spoken[1], spoken[2]) if spoken else (None, line)
        if text.strip():
            role = "assistant" if speaker and speaker.casefold() in _HARRY else "user"
            turns.append({"role": role, "text": text.strip(), "speaker": speaker})
    if not turns:
        raise BadRecord("dialogue is missing or empty")
    names = [turn["speaker"] for turn in turns if turn["speaker"]] + listed
    harry = next((name for name in names if name.casefold() in _HARRY), "哈利" if is_chinese else "Harry")

    right = fields.texts("positive_response", "positive_responses", "正确答案")
    wrong = fields.texts("negative_response", "negative_responses", "错误答案")
    if right:
        alternatives = [
            {"text": _unsigned(text), "meta": {"response": kind}}
            for kind, texts in (("positive", right[1:]), ("negative", wrong))
            for text in texts
        ]
        reply: Object = {"role": "assistant", "text": _unsigned(right[0]), "speaker": harry}
        turns.append(reply | {"alternatives": alternatives})

    attributes = _by_name(fields.take("attributes", "属性", "人物属性", "角色属性"), "attributes")
    relations = _by_name(fields.take("relations with Harry", "关系"), "relations with Harry")
    scene = "\n".join(fields.texts("scene", "背景"))
    personas = []
    for name in dict.fromkeys([harry, *names, *attributes, *relations]):
        details = _known(attributes.get(name))
        if name == harry:
            details["scene"] = scene
        if name in relations:
            details["relationships"] = {harry: _known(relations[name])}
        personas.append(character(name, attributes=details))
    meta = filled(
        {"position": fields.take("position", "位置"), "negative_responses": None if right else wrong}
    )
    return {"id": id or fields.take("id"), "meta": meta | fields.rest, "personas": personas, "turns": turns}


def _unsigned(text: str) -> str:
    spoken = _SPOKEN.match(text)
    return (spoken[2] if spoken and spoken[1].casefold() in _HARRY else text).strip()


def _by_name(value: Any, name: str) -> Object:
    return Fields(value, name).rest if value and value != "None" else {}


def _known(details: Any) -> Object:
    """The files write "None" for what the books have not yet told."""
    if not isinstance(details, dict):
        details = {"description": details}
    return filled({key: value for key, value in details.items() if value != "None"})
