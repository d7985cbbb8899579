"""Find listed words and phrases: whole, in any case, however they are spaced."""

import re
from collections.abc import Iterable
from functools import lru_cache

from datasets.masking.folding import fold
from datasets.masking.spans import Span
from datasets.masking.tokens import PROPER_NOUN, USER_CONTENT

# Scripts that put no space round a name: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_LETTER = re.compile(rf"[^\W\d_{UNSPACED}]")
_SCHEME = re.compile(r"(?:https?://)?(?:www\.)?", re.IGNORECASE)


def _edge(character: str) -> str:
    """What may not touch this end of a phrase. A digit may touch a letter, as in `priya92`."""
    if character.isdigit():
        return r"\d"
    return _LETTER.pattern if _LETTER.match(character) else r"[^\s\S]"


@lru_cache(maxsize=64)
def _compile(phrases: tuple[str, ...]) -> re.Pattern[str] | None:
    longest_first = sorted({fold(phrase).strip() for phrase in phrases} - {""}, key=lambda p: (-len(p), p))
    choices = [
        f"(?<!{_edge(phrase[0])})" + r"\s+".join(map(re.escape, phrase.split())) + f"(?!{_edge(phrase[-1])})"
        for phrase in longest_first
    ]
    return re.compile("|".join(choices), re.IGNORECASE) if choices else None


class Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._pattern = _compile(tuple(phrases))

    def __bool__(self) -> bool:
        return self._pattern is not None

    def places(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self._pattern.finditer(text)] if self._pattern else []

    def detect(self, text: str) -> Iterable[Span]:
        for start, end in self.places(text):
            if re.search(r"[\d@/]", text[start:end]):
                yield Span(start, end, "other", USER_CONTENT, "list")
            else:
                yield Span(start, end, "name", PROPER_NOUN, "list")

    def spare(self, text: str, spans: Iterable[Span]) -> list[Span]:
        """The spans, less the phrases. A name loses those words; an address goes only if listed whole."""
        spans = list(spans)
        places = self.places(text) if spans else []
        kept = []
        for span in spans:
            touching = [(start, end) for start, end in places if start < span.end and span.start < end]
            if not touching:
                kept.append(span)
            elif span.token == PROPER_NOUN:
                starts = [span.start, *(end for _start, end in touching)]
                ends = [*(start for start, _end in touching), span.end]
                for start, end in zip(starts, ends, strict=True):
                    if rest := re.search(r"\w.*\w", text[start:end], re.DOTALL):
                        kept.append(span.at(start + rest.start(), start + rest.end()))
            elif not any(
                _SCHEME.fullmatch(text[span.start : start]) and text[end : span.end] in ("", "/")
                for start, end in touching
            ):
                kept.append(span)
        return kept
