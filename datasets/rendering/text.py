"""One text as HTML: chooses its layout, and remembers those that were costly."""

import re
from collections.abc import Sequence
from functools import lru_cache

from django.utils.safestring import SafeString
from django.utils.translation import get_language

from datasets.formats.records import MaskRecord
from datasets.formats.storable_text import storable
from datasets.rendering.chips import chips_of
from datasets.rendering.markdown import lay_out_markdown
from datasets.rendering.pieces import Chip, Inexact, Run, as_text, write
from datasets.rendering.typed import lay_out_typed

# Past either limit a text shows plain, so that no turn can hold up a page.
MAX_LENGTH = 50_000
MAX_MARKS = 5_000
SHORT = 4_000

_MARKS = "*_`~|\\[>\n"
_INLINE_MARKS = ("*", "_", "`", "~~", "|", "\\", "](")
_BLOCK_MARK = re.compile(r"\n(?: {0,3}(?:[#>+=\t-]|[0-9]{1,9}[.)])| {4})")


def render_text(
    text: str, masks: Sequence[MaskRecord] = (), *, markdown: bool = True, marked: Sequence[Run] = ()
) -> SafeString:
    """The inside of a `.turn-text`. Without `markdown`, only code is set apart."""
    chips = chips_of(text, masks) if masks else ()
    if len(text) <= MAX_LENGTH and (_may_be_markdown(text) if markdown else "`" in text):
        cached = _short_texts if len(text) <= SHORT else _long_texts
        return SafeString(cached(text, chips, tuple(marked), markdown, get_language()))
    return SafeString(write(text, [(0, len(text))], chips, marked) if chips or marked else as_text(text))


def _may_be_markdown(text: str) -> bool:
    return any(mark in text for mark in _INLINE_MARKS) or bool(_BLOCK_MARK.search("\n" + text))


def _formatted(
    text: str, chips: tuple[Chip, ...], marked: tuple[Run, ...], markdown: bool, language: str | None
) -> str:
    """`language` is only there to keep the cache's entries apart."""
    source = _for_parsing(text, chips)
    try:
        if sum(map(source.count, _MARKS)) > MAX_MARKS:
            raise Inexact
        pieces = lay_out_markdown(source) if markdown else lay_out_typed(source)
    except Inexact:
        pieces = [(0, len(text))]
    return write(text, pieces, chips, marked)


_short_texts = lru_cache(maxsize=1024)(_formatted)
_long_texts = lru_cache(maxsize=64)(_formatted)


def _for_parsing(text: str, chips: Sequence[Chip]) -> str:
    """The same length as the text, with one kind of line break, and each mask as one plain word."""
    parts, done = [], 0
    for start, end, _ in chips:
        parts += [text[done:start], "x" * (end - start)]
        done = end
    source = "".join([*parts, text[done:]])
    return storable(source).replace("\r\n", " \n").replace("\r", "\n")
