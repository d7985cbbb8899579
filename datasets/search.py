"""Finding text whatever its case, alike on both databases, and showing where it was found."""

import re

from django.db import connection
from django.db.models import Q
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

EXCERPT_LENGTH = 200
_LEAD_IN = 50


def contains(field: str, words: str) -> Q:
    if words.isascii() and connection.vendor == "sqlite":
        # The same answer as the pattern gives, without calling into Python for every row.
        return Q(**{f"{field}__icontains": words})
    return Q(**{f"{field}__regex": _pattern(words)})


def excerpt(text: str, words: str = "", *, length: int = EXCERPT_LENGTH) -> SafeString:
    """The stretch of the text round its first match, or else its start, with every match marked."""
    pattern = re.compile(f"({_pattern(words)})") if words else None
    first = pattern.search(text) if pattern else None
    start = max(0, first.start() - _LEAD_IN) if first and first.end() > length - _LEAD_IN else 0
    end = max(start + length, first.end() if first else 0)
    shown = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    *parts, rest = pattern.split(shown) if pattern else [shown]
    marked = format_html_join("", "{}<mark>{}</mark>", zip(parts[::2], parts[1::2], strict=True))
    return format_html_join("", "{}", [(marked,), (rest,)])


def _pattern(words: str) -> str:
    """Spells out each letter's cases: SQLite folds only ASCII, and Postgres only what its locale knows."""
    return "".join(map(_any_case, words))


def _any_case(character: str) -> str:
    forms = {character, character.lower(), character.upper(), character.title(), character.upper().lower()}
    if "σ" in forms:
        forms.add("ς")
    letters = sorted(form for form in forms if len(form) == 1)
    return f"[{''.join(letters)}]" if len(letters) > 1 else re.escape(character)
