"""The pool of personas: the one that ships, and those that a lead writes or imports."""

import re
from pathlib import Path
from typing import Any

import orjson
from django.utils.translation import gettext as _

from common.refusal import Refusal
from datasets.formats.files.encoding import Undecodable
from datasets.formats.files.source import decode
from datasets.formats.storable_text import storable

Persona = list[str]
MOST_PERSONAS, MOST_LINES, MOST_CHARACTERS = 2000, 12, 300
MOST_BYTES = 2_000_000
_PERSONA_CHAT = re.compile(r"\s*(\d+)\s+(your|partner['’]s)\s+persona:(.*)")


def shipped_pool() -> list[Persona]:
    return from_text(Path(__file__).with_name("pool.txt").read_text(encoding="utf-8"))


def as_text(pool: list[Persona]) -> str:
    return "\n\n".join("\n".join(persona) for persona in pool)


def from_text(text: str) -> list[Persona]:
    text = "\n".join(text.strip().splitlines())
    return [block.splitlines() for block in re.split(r"\n\s*\n", text) if block]


def from_file(content: bytes) -> list[Persona]:
    """Plain text, a JSON list, or Persona-Chat's numbered lines."""
    if len(content) > MOST_BYTES:
        raise Refusal(_("The file is over 2 MB. Import a part of it."))
    try:
        text = decode(content)[0].strip()
    except Undecodable as error:
        raise Refusal(str(error)) from None
    if text.startswith(("[", "{")):
        return _from_json(text)
    return _from_persona_chat(text) if _PERSONA_CHAT.match(text) else from_text(text)


def _from_json(text: str) -> list[Persona]:
    try:
        entries = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Refusal(_("The JSON is broken on line %(line)d.") % {"line": error.lineno}) from None
    if not isinstance(entries, list):
        raise Refusal(_("The JSON must be a list of personas."))
    found: list[Any] = [
        each.get("lines", each.get("personality")) if isinstance(each, dict) else each for each in entries
    ]
    return found


def _from_persona_chat(text: str) -> list[Persona]:
    pool: list[Persona] = []
    whose = None
    for line in text.splitlines():
        match = _PERSONA_CHAT.match(line)
        if match:
            if match[2] != whose or match[1] == "1":
                pool.append([])
            pool[-1].append(match[3])
        whose = match[2] if match else None
    return pool


def checked_pool(pool: list[Persona]) -> list[Persona]:
    """Tidied, and with each persona once, so that two partners never get the same."""
    distinct: dict[frozenset[str], Persona] = {}
    for number, given in enumerate(pool, 1):
        at = {"number": number, "lines": MOST_LINES, "characters": MOST_CHARACTERS}
        if not isinstance(given, list) or not all(isinstance(line, str) for line in given):
            raise Refusal(_("Persona %(number)d is not a list of lines.") % at)
        lines = [tidy for line in given if (tidy := " ".join(storable(line, "").split()))]
        if not 1 <= len(lines) <= MOST_LINES:
            raise Refusal(_("Persona %(number)d must have from 1 to %(lines)d lines.") % at)
        if any(len(line) > MOST_CHARACTERS for line in lines):
            raise Refusal(_("Persona %(number)d has a line of over %(characters)d characters.") % at)
        distinct.setdefault(frozenset(line.casefold() for line in lines), lines)
    if not 2 <= len(distinct) <= MOST_PERSONAS:
        why = _("The pool needs from 2 to %(most)d different personas, and this has %(count)d.")
        raise Refusal(why % {"most": MOST_PERSONAS, "count": len(distinct)})
    return list(distinct.values())
