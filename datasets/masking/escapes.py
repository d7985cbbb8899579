"""Text as it reads once JSON's, URLs' and HTML's escapes are undone, with a way back to the original."""

import html
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote_to_bytes

from datasets.masking.look_alikes import fold
from datasets.masking.spans import Rewrite, Span

# JSON inside JSON only multiplies the backslashes, so one pass undoes any depth.
_BACKSLASHED = re.compile(
    r"""(?P<path>(?<![^\W_])[A-Za-z]:(?P<step>\\++)(?![nrt"]|u[0-9a-fA-F]{4})[^\s"\\]*+
        (?>(?:(?P=step)(?![\\"])[^\s"\\]*+)*))
    | (?<!\\)\\++(?!(?:text|times|theta|tau|tan|tilde|right|rho|rangle|rfloor|nabla|neq|newline)(?![a-z]))
      (?P<code>[nrt"'/]|u[dD][89abAB][0-9a-fA-F]{2}\\++u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4})""",
    re.VERBOSE,
)
_BYTE = "%(?>(?:25)*)"
_TAIL = f"{_BYTE}[89AB][0-9A-F]"
_PERCENT = re.compile(
    rf"{_BYTE}(?:[0-7][0-9A-F]|[CD][0-9A-F]{_TAIL}|E[0-9A-F](?:{_TAIL}){{2}}|F[0-4](?:{_TAIL}){{3}})", re.I
)
# A value in a query string or a form's body, where a plus is a space.
_FORM_VALUE = re.compile(
    r"""(?P<joined>[?&])?(?<![\w.\[\]-])[\w.\[\]-]++=(?P<value>[^\s&="]++)(?(joined)|(?=&))"""
)
_ENTITY = re.compile(r"&(?>(?:amp;)*)(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8});")
# Each round undoes every kind, so only kinds that alternate need another.
_MOST_ROUNDS = 8


def _backslashed(match: re.Match[str]) -> str:
    code = match["code"]
    if code is None:
        return match[0]
    return code if code == "'" else str(json.loads('"\\' + re.sub(r"\\+", r"\\", code) + '"'))


def _percent(match: re.Match[str]) -> str:
    return unquote_to_bytes(re.sub("%(?:25)+", "%", match[0])).decode(errors="replace")


def _entity(match: re.Match[str]) -> str:
    return html.unescape("&" + match[0][1:].replace("amp;", "")) or match[0]


def _replaced(pattern: re.Pattern[str], decode: Callable[[re.Match[str]], str], text: str) -> list[Span]:
    return [
        Span(*each.span(), "", new) for each in pattern.finditer(text) if (new := decode(each)) != each[0]
    ]


def _pluses(text: str) -> list[Span]:
    places = (at for match in _FORM_VALUE.finditer(text) for at in range(*match.span("value")))
    return [Span(at, at + 1, "", " ") for at in places if text[at] == "+"]


_KINDS: tuple[tuple[str, Callable[[str], list[Span]]], ...] = (
    ("\\", partial(_replaced, _BACKSLASHED, _backslashed)),
    ("+", _pluses),
    ("%", partial(_replaced, _PERCENT, _percent)),
    ("&", partial(_replaced, _ENTITY, _entity)),
)


@dataclass(frozen=True, slots=True)
class Unescaped:
    """`text` is folded too."""

    text: str
    steps: tuple[Rewrite, ...] = ()

    def move_back(self, start: int, end: int) -> tuple[int, int]:
        for step in reversed(self.steps):
            start, end = step.move_back(start, end)
        return start, end


def stages(text: str) -> Iterator[Unescaped]:
    """The text at each stage of decoding. A pattern needs them all, since a URL with `%20` is one URL."""
    steps: tuple[Rewrite, ...] = ()
    shown = None
    for _round in range(_MOST_ROUNDS):
        before = len(steps)
        for sign, escapes_in in _KINDS:
            if sign in text and (spans := escapes_in(text)):
                steps = (*steps, Rewrite(text, spans))
                text = steps[-1].text
            if shown != len(steps):
                shown = len(steps)
                yield Unescaped(fold(text), steps)
        if len(steps) == before:
            return


def unescaped(text: str) -> Unescaped:
    return list(stages(text))[-1]
