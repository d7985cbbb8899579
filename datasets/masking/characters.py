"""The names of a conversation's fictional characters, which are what a role-play study is about."""

import re
from collections.abc import Iterator
from typing import Any

from datasets.masking.tokens import ANY_TOKEN

_NAME_KEYS = re.compile(r"(?:(?:full|nick)[ _]?)?names?|alias(?:es)?|姓名|昵称", re.IGNORECASE)
_RELATIONSHIP_KEYS = re.compile(r"relation|关系", re.IGNORECASE)
_OTHER_PARTY = ("name", "speaker", "with", "to", "person", "character", "target")
_CAPITALISED_RUN = re.compile(r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)+")


def character_names(personas: list[dict[str, Any]]) -> list[str]:
    """Whole names and their parts. A real person who has a persona is not among them."""
    names: list[str] = []
    for persona in personas:
        if persona.get("kind") != "character":
            continue
        own = list(_strings(persona.get("speaker")))
        attributes = persona.get("attributes")
        for key, value in (persona | (attributes if isinstance(attributes, dict) else {})).items():
            if _NAME_KEYS.fullmatch(str(key)):
                own += [name for text in _strings(value) for name in re.split(r"\s*[,;、，]\s*", text)]
            elif _RELATIONSHIP_KEYS.search(str(key)):
                names += _related(value)
        # A card that is headed "Mira" may go on to say "Mira Voss".
        runs = (run for text in _strings(persona) for run in _CAPITALISED_RUN.findall(text))
        names += own + [run for run in runs if run.split()[0] in own]
    real = {persona.get("speaker") for persona in personas if persona.get("kind") != "character"}
    names = [name for name in names if name not in real and not ANY_TOKEN.search(name)]
    return names + [part for name in names for part in name.split() if len(part) > 1 and part[0].isupper()]


def _related(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _related(item)
    elif isinstance(value, dict):
        named = [value[key] for key in _OTHER_PARTY if isinstance(value.get(key), str)]
        yield from named or map(str, value)
    elif isinstance(value, str):
        yield from re.findall(r"[A-Z][^\W\d_]+(?: [A-Z][^\W\d_]+)*", ANY_TOKEN.sub("", value))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
