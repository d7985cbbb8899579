"""The persona or character sheet."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from datasets.rendering.chips import with_chips

MAX_DEPTH = 6


def persona_sheet(personas: Sequence[Mapping[str, Any]]) -> SafeString:
    """`data-persona` and `data-line` count from 0, and the numbers that people see from 1."""
    return SafeString("".join(_persona(persona, number) for number, persona in enumerate(personas)))


def _persona(persona: Mapping[str, Any], number: int) -> str:
    if persona.get("explicit") is False:
        title = _("Speaker's history")
    else:
        title = _("Character") if persona.get("kind") == "character" else _("Persona")
    speaker = f": <bdi>{_value(persona['speaker'])}</bdi>" if persona.get("speaker") else ""
    lines = "".join(
        f'<li data-persona="{number}" data-line="{place}" dir="auto">{_value(line)}</li>'
        for place, line in enumerate(persona.get("lines") or ())
    )
    content = f'<ol class="persona-lines">{lines}</ol>' if lines else ""
    if persona.get("attributes"):
        content += _value(persona["attributes"])
    content = content or f'<p class="turn-note">{escape(_("Nothing is recorded."))}</p>'
    return f'<div class="persona"><h2>{escape(title)}{speaker}</h2>{content}</div>'


def _value(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return with_chips(value)
    if isinstance(value, bool):
        return escape(_("Yes") if value else _("No"))
    if value in (None, [], {}):
        return "–"
    if isinstance(value, dict) and depth < MAX_DEPTH:
        facts = "".join(
            f'<dt dir="auto">{with_chips(name)}</dt><dd dir="auto">{_value(item, depth + 1)}</dd>'
            for name, item in value.items()
        )
        return f"<dl>{facts}</dl>"
    if isinstance(value, list) and depth < MAX_DEPTH:
        return f"<ul>{''.join(f'<li>{_value(item, depth + 1)}</li>' for item in value)}</ul>"
    return with_chips(json.dumps(value, ensure_ascii=False))
