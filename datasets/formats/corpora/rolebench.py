"""RoleBench (Wang et al. 2023): one question a line, answered in character. desc.json describes them."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from datasets.formats.files.json_values import json_values
from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.role_play import (
    Fields,
    Object,
    built,
    character,
    head_keys,
    sidecar_personas,
    whole_object,
)

_NOT_NAMES = {"prompt", "response", "question", "answer", "text", "input", "output", "content", "message"}


def recognises(source: Source) -> bool:
    return head_keys(source) >= {"role", "question", "generated"}


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    descriptions = {
        name.strip(): text
        for sheet in sidecar_personas(source, is_descriptions)
        for name, text in sheet.items()
    }
    for item in json_values(source):
        yield built(item, partial(_conversation, descriptions=descriptions))


def is_descriptions(source: Source) -> bool:
    """Any flat object could pass, so its keys must look like names and its values like sentences."""
    if not re.match(r'\s*\{\s*"[^a-z"][^"]*"\s*:\s*"', source.head):
        return False
    sheet = whole_object(source)
    if not sheet or _NOT_NAMES & set(map(str.lower, sheet)):
        return False
    texts = [text for text in sheet.values() if text is not None]
    return all(isinstance(text, str) for text in texts) and sum(map(len, texts)) >= 15 * len(texts)


def _conversation(data: Any, descriptions: dict[str, str]) -> Object:
    fields = Fields(data)
    name, question, answers = fields.text("role").strip(), fields.text("question"), fields.texts("generated")
    if not answers:
        raise BadRecord("generated is missing or empty")
    alternatives = [{"text": text} for text in answers[1:]]
    return {
        "id": fields.take("id"),
        "meta": fields.rest,
        "personas": [character(name, [descriptions.get(name) or ""])],
        "turns": [
            {"role": "user", "text": question},
            {"role": "assistant", "text": answers[0], "speaker": name, "alternatives": alternatives},
        ],
    }
