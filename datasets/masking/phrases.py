"""The one rule by which a phrase matches: for the lead's lists, for review and for search.

Case, spacing, the shape of quotes and dashes, and how an accent or an escape is encoded do not count.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache

from datasets.masking.escapes import stages, unescaped
from datasets.masking.look_alikes import fold
from datasets.masking.spans import Span
from datasets.masking.tokens import ANY_TOKEN, PROPER_NOUN, USER_CONTENT

# Scripts that put no space round a name: Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
# Accents and vowel signs, which Python does not count as letters.
MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u09e3\u0a01-\u0a5e\u0a81-\u0de3"
LETTER = rf"(?:[^\W\d_{UNSPACED}]|[{MARKS}])"

Stretch = tuple[int, int]

_SAME = ("'‘’ʼ′´`", '"“”„«»', "-‐‑‒–—−", "σςΣ", "iIıİ")
_SPACE = "(?:[\\s\u00a0\u2007\u2009\u200e\u200f\u202f\u3000]|\\\\+[nrt])+"
_UNIT = re.compile(rf"({LETTER}+|\d+|[^\W_])")
_SCHEME = re.compile(r"(?:https?://)?(?:www\.)?", re.IGNORECASE)
# Beyond this many words a phrase is not sought round masks: the ways to place them grow too many.
_MOST_UNITS = 12


def pattern_of(phrase: str) -> str:
    """Python and Postgres read it alike. It spells out each letter's cases, which neither database folds."""
    return _SPACE.join("".join(map(_any_form, word)) for word in unicodedata.normalize("NFC", phrase).split())


def _any_form(character: str) -> str:
    forms = {character, fold(character)}
    forms |= {change(form) for form in forms for change in (str.lower, str.upper, str.title)}
    forms |= {other for group in _SAME if forms & set(group) for other in group}
    forms = {form for form in forms if len(form) == 1}
    choices = [f"[{''.join(map(re.escape, sorted(forms)))}]"]
    if not (character.isascii() and character.isalnum()):
        choices += sorted({unicodedata.normalize("NFD", form) for form in forms} - forms)
        choices += [rf"\\+u{ord(form):04x}" for form in sorted(forms) if 0x7F < ord(form) <= 0xFFFF]
    return f"(?:{'|'.join(choices)})" if choices[1:] else choices[0]


def plain(text: str) -> str:
    """The same for "José", "jose" and "JOSE"."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", fold(text).casefold())
    return re.sub("[\u0300-\u036f]", "", decomposed).replace("ı", "i")


def same_phrase(one: str, other: str) -> bool:
    return (0, len(other.strip())) in Phrases([one]).places(other.strip())


def _whole(phrase: str, body: str) -> re.Pattern[str]:
    """Not inside a longer word or number. A digit may touch a letter, as in `priya92`."""
    before, after = (
        next((edge for edge in (LETTER, r"\d") if re.match(edge, character)), r"[^\s\S]")
        for character in (phrase[0], phrase[-1])
    )
    return re.compile(f"(?<!{before})(?:{body})(?!{after})")


@lru_cache(maxsize=20_000)
def _exact(phrase: str) -> re.Pattern[str]:
    return _whole(phrase, pattern_of(phrase))


@lru_cache(maxsize=16)
def _round_masks(phrase: str) -> re.Pattern[str]:
    """Also matches where a mask stands for any of the words, or for up to three together."""
    parts = _UNIT.split(unicodedata.normalize("NFC", phrase))
    if len(parts) > 2 * _MOST_UNITS + 1:
        return _exact(phrase)
    token = f"(?:{ANY_TOKEN.pattern})"
    choices = [
        f"(?:{pattern_of(part)}|{token})" if index % 2 else _SPACE.join(map(pattern_of, part.split(" ")))
        for index, part in enumerate(parts)
    ]
    spans = [(first, first + size) for size in (3, 5) for first in range(1, len(parts) - size, 2)]
    shorter = ["".join([*choices[:start], token, *choices[end:]]) for start, end in spans]
    return _whole(phrase, "|".join(["".join(choices), *shorter]))


@lru_cache(maxsize=64)
def _with_keys(phrases: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each with its longest word, which a text must hold before the pattern is worth running."""
    tidy = sorted({" ".join(phrase.split()) for phrase in phrases} - {""})
    return [(phrase, max(re.findall(r"[^\W_ʼ]*", plain(phrase)), key=len)) for phrase in tidy]


class Phrases:
    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = _with_keys(tuple(phrases))

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def places(self, text: str) -> list[Stretch]:
        """In order, with those that overlap joined."""
        found = []
        for stage in stages(text) if self._phrases else ():
            searched = plain(stage.text)
            for phrase in (phrase for phrase, key in self._phrases if key in searched):
                found += [stage.move_back(*match.span()) for match in _exact(phrase).finditer(stage.text)]
        return joined(found)

    def places_round_masks(self, text: str) -> list[Stretch]:
        """Also where masks stand for up to half of a phrase's words. Never inside a token."""
        found = self.places(ANY_TOKEN.sub(lambda token: "\0" * len(token[0]), text))
        for stage in stages(text) if ANY_TOKEN.search(text) else ():
            for phrase, _key in self._phrases:
                for match in _round_masks(phrase).finditer(stage.text):
                    shown, masks = ANY_TOKEN.subn(" ", match[0])
                    if masks and 2 * len(_UNIT.findall(shown)) >= len(_UNIT.findall(phrase)):
                        found.append(stage.move_back(*match.span()))
        return joined(found)

    def half_in(self, text: str) -> list[str]:
        """The phrases of several words of which the text has at least half, so masks may hide the rest."""
        searched = plain(unescaped(text).text)
        units = ((phrase, _UNIT.findall(plain(phrase).replace("ʼ", " "))) for phrase, _key in self._phrases)
        return [
            phrase for phrase, words in units if 1 < len(words) <= 2 * sum(word in searched for word in words)
        ]

    def may_be_in(self, text: str) -> bool:
        """A quick look that misses no place, even one that is partly masked or part of an id."""
        enough = any if ANY_TOKEN.search(text) else all
        return any(
            enough(word in searched for word in _UNIT.findall(plain(phrase).replace("ʼ", " ")))
            for searched in (plain(stage.text) for stage in stages(text))
            for phrase, _key in self._phrases
        )

    def detect(self, text: str) -> Iterable[Span]:
        for start, end in self.places(text):
            token = token_for(text[start:end])
            yield Span(start, end, "name" if token == PROPER_NOUN else "other", token, "list")

    def spare(self, text: str, spans: Iterable[Span]) -> list[Span]:
        """The spans, less the phrases. A name loses those words; an address goes only if listed whole."""
        spans = list(spans)
        places = self.places(text) if spans else []
        kept = []
        for span in spans:
            first = bisect_right(places, span.start, key=lambda place: place[1])
            touching = places[first : bisect_left(places, span.end, key=lambda place: place[0])]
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


def token_for(phrase: str) -> str:
    return USER_CONTENT if re.search(r"[\d@/]", phrase) else PROPER_NOUN


def joined(places: list[Stretch]) -> list[Stretch]:
    kept: list[Stretch] = []
    for start, end in sorted(places):
        if kept and start < kept[-1][1]:
            kept[-1] = kept[-1][0], max(end, kept[-1][1])
        else:
            kept.append((start, end))
    return kept
