"""CharacterEval (Tu et al. 2024): a scene as one string, with profiles and metrics in files of their own."""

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
    as_text,
    built,
    character,
    filled,
    head_keys,
    sidecar_personas,
    whole_object,
)

# A name has none of a sentence's punctuation, so a wrapped line that holds a colon starts no turn.
_SPOKEN = re.compile(r"\s*+([^：。！？\n]{1,40}?)\s*：\s*(.*)", re.DOTALL)


def recognises(source: Source) -> bool:
    return head_keys(source) >= {"role", "novelname", "context"}


def is_companion(source: Source) -> bool:
    return _is_profiles(source) or _is_metrics(source)


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    profiles, metrics = (
        {key: value for sheet in sidecar_personas(source, fits) for key, value in sheet.items()}
        for fits in (_is_profiles, _is_metrics)
    )
    for item in json_values(source):
        yield built(item, partial(_conversation, profiles=profiles, metrics=metrics))


def _is_profiles(source: Source) -> bool:
    keys = head_keys(source)
    if "姓名" not in keys or "对话历史" in keys:
        return False
    sheet = whole_object(source)
    return bool(sheet) and all(isinstance(profile, dict) for profile in sheet.values())


def _is_metrics(source: Source) -> bool:
    if not re.match(r'\s*\{\s*"[0-9]+"\s*:\s*\[\s*\[\s*"', source.head):
        return False
    sheet = whole_object(source)
    return bool(sheet) and all(key.isdigit() and isinstance(value, list) for key, value in sheet.items())


def _conversation(data: Any, profiles: Object, metrics: Object) -> Object:
    fields = Fields(data)
    id, name = fields.take("id"), fields.text("role").strip()
    turns: list[Object] = []
    for line in filter(str.strip, re.split(r"\r\n?|\n", fields.text("context"))):
        if spoken := _SPOKEN.match(line):
            role = "assistant" if spoken[1] == name else "user"
            turns.append({"role": role, "text": spoken[2].strip(), "speaker": spoken[1]})
        elif turns:
            turns[-1]["text"] = f"{turns[-1]['text']}\n{line}".strip()
        else:
            turns.append({"role": "system", "text": line.strip(), "speaker": None})
    speakers = [turn["speaker"] for turn in turns if turn["speaker"]]
    if not speakers:
        raise BadRecord("No line of context starts with a name and a full-width colon")
    if output := "\n".join(fields.texts("model_output")):
        text = re.sub(rf"\A\s*{re.escape(name)}\s*[：:]", "", output).strip()
        turns.append({"role": "assistant", "text": text, "speaker": name})
    novel = fields.take("novel_name")
    meta = filled({"novel_name": novel, "metrics": metrics.get(as_text(id) or "")})
    personas = [
        character(
            speaker, attributes=profiles.get(speaker, {}) | {"work": novel if speaker == name else None}
        )
        for speaker in dict.fromkeys([name, *speakers])
    ]
    turns = [turn for turn in turns if turn["text"]]
    return {"id": id, "meta": meta | fields.rest, "personas": personas, "turns": turns}
