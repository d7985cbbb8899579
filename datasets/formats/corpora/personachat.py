"""Persona-Chat (Zhang et al. 2018), as ParlAI's numbered lines or as Hugging Face's JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from datasets.formats.files.source import Source
from datasets.formats.records import BadRecord, Candidate, Note
from datasets.formats.role_play import Fields, Object, built, filled, head_keys, keyed_records

# Both are people. The one whose persona every file gives takes the assistant's part.
_SPEAKERS = {"assistant": "Responder", "user": "Partner"}
_SILENCE = "__silence__"
_NUMBERED = re.compile(r"\s*([0-9]{1,6})[ \t\xa0](.*)", re.DOTALL)
_PERSONA = re.compile(r"\s*(your|partner['’]s)\s+persona\s*:(.*)", re.IGNORECASE | re.DOTALL)


def recognises(source: Source) -> bool:
    return _is_json(source) or _is_text(source.head)


def read(source: Source) -> Iterator[Candidate | Note]:
    yield from source.encoding_notes()
    yield from _read_json(source) if _is_json(source) else _read_text(source)


def _is_json(source: Source) -> bool:
    return head_keys(source) >= {"personality", "utterances", "history"}


def _is_text(head: str) -> bool:
    lines = [line for line in head.splitlines()[:40] if line.strip()]
    numbered = [match for line in lines if (match := _NUMBERED.match(line))]
    if not numbered or int(numbered[0][1]) != 1 or len(numbered) * 2 < len(lines):
        return False
    # The files without personas are known by their empty reward and their candidates.
    return bool(_PERSONA.match(numbered[0][2]) or re.match(r"[^\t]+\t[^\t]+\t\t[^\t]+\|", numbered[0][2]))


@dataclass
class _Dialogue:
    personas: dict[str, list[str]] = field(default_factory=lambda: {"assistant": [], "user": []})
    turns: list[Object] = field(default_factory=list)

    def say(self, role: str, text: str) -> None:
        if text.strip() and text.strip().lower() != _SILENCE:
            self.turns.append({"role": role, "text": text.strip(), "speaker": _SPEAKERS[role]})

    def data(self, meta: Object) -> Object:
        personas = [
            {
                "speaker": _SPEAKERS[role],
                "kind": "persona",
                "explicit": True,
                "lines": lines,
                "attributes": {},
            }
            for role, lines in self.personas.items()
            # A lone persona is taken for the assistant's, so the partner's never stands alone.
            if lines or (role == "assistant" and self.personas["user"])
        ]
        return {"meta": meta, "personas": personas, "turns": self.turns}


def _read_text(source: Source) -> Iterator[Candidate | Note]:
    dialogue = _Dialogue()
    start = position = previous = 0
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        if not (match := _NUMBERED.match(line)):
            yield Note(number, "skipped", "The line does not start with its number in the dialogue.")
            continue
        persona = _PERSONA.match(match[2])
        if not start or int(match[1]) == 1 or (int(match[1]) < previous) or (persona and dialogue.turns):
            if start:
                yield Candidate(start, position, dialogue.data({}))
            dialogue, start, position = _Dialogue(), number, position + 1
        previous = int(match[1])
        if persona:
            dialogue.personas["assistant" if persona[1].lower() == "your" else "user"].append(
                persona[2].strip()
            )
            continue
        prompt, reply, *more = f"{match[2]}\t".split("\t")
        source.on_record(
            dict(zip(("reward", "candidates"), (cell.split("|") for cell in more), strict=False))
        )
        dialogue.say("user", prompt)
        dialogue.say("assistant", reply)
        if not reply.strip():
            yield Note(number, "kept", "The line has no reply after a tab, so it was read as one turn.")
    if start:
        yield Candidate(start, position, dialogue.data({}))


def _read_json(source: Source) -> Iterator[Candidate | Note]:
    for split, item in keyed_records(source, {"utterances"}, split_lists=True):
        yield built(item, partial(_entry, split=split))


def _entry(data: Any, split: str | None) -> Object:
    entry = Fields(data)
    dialogue = _Dialogue()
    dialogue.personas["assistant"] = [line.strip() for line in entry.texts("personality")]
    utterances = entry.take("utterances")
    if not isinstance(utterances, list) or not utterances:
        raise BadRecord("utterances must be a list that is not empty")
    # Each history repeats the one before, and the last candidate is what was really said.
    last = Fields(utterances[-1], "The last of utterances")
    history, candidates = last.take("history"), last.take("candidates")
    if not isinstance(history, list) or not isinstance(candidates, list) or not candidates:
        raise BadRecord("The last of utterances must have the lists history and candidates")
    texts = [*history, candidates[-1]]
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise BadRecord("history and candidates must hold only text")
        dialogue.say("assistant" if (len(texts) - index) % 2 else "user", text)
    return dialogue.data(filled({"split": split}) | entry.rest)
