"""The names found so far in a conversation, which are then masked wherever else they occur."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from datasets.masking.folding import fold
from datasets.masking.names import cues
from datasets.masking.names.lexicon import Lexicon
from datasets.masking.names.sentences import WORD
from datasets.masking.names.word_lists import MONTHS, PARTICLES, PRODUCTS, TITLES
from datasets.masking.phrases import UNSPACED
from datasets.masking.spans import Span
from datasets.masking.tokens import PROPER_NOUN

_WORD = re.compile(WORD)
_UNSPACED_NAME = re.compile(f"[{UNSPACED}]{{2,}}")
_BETWEEN_PARTS = re.compile(r"[ _-]|\. ?")
# After "Will", "May" or "Mark" at the start of a sentence, these make it a verb.
_AFTER_A_VERB = re.compile(
    r" (?:i|you|we|he|she|it|they|the|this|that|these|those|my|your|there|do|all|as|to)\b", re.I
)


def _plain(word: str) -> str:
    """The same for "José", "jose" and "JOSE"."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", word.casefold()) if not "\u0300" <= c <= "\u036f")


def _parts(name: str) -> tuple[str, ...]:
    return tuple(_plain(word) for word in _WORD.findall(fold(name)))


class KnownNames:
    def __init__(self, lexicon: Lexicon | None) -> None:
        self._lexicon = lexicon
        # Each with its kind and confidence, in the order found.
        self._wholes: dict[tuple[str, ...], tuple[str, float]] = {}
        self._unspaced: dict[str, tuple[str, float]] = {}
        self._by_part: dict[str, list[tuple[str, ...]]] = {}

    def __len__(self) -> int:
        return len(self._wholes) + len(self._unspaced)

    def add(self, name: str, kind: str, confidence: float) -> None:
        if _UNSPACED_NAME.fullmatch(name):
            self._unspaced.setdefault(name, (kind, confidence))
        elif (parts := _parts(name)) and parts not in self._wholes:
            self._wholes[parts] = kind, confidence
            for part in dict.fromkeys(parts):
                self._by_part.setdefault(part, []).append(parts)

    def covers(self, word: str) -> bool:
        """Whether `detect` masks this word wherever it stands."""
        word = _plain(word)
        is_person = word in self._by_part and self._wholes[self._by_part[word][0]][0] == "name"
        return is_person and self._lexicon is not None and not self._lexicon.is_ordinary(word)

    def whole_name(self, name: str) -> str:
        """The fullest form of a name: "tom" is the first "Tom Okafor" in the conversation."""
        parts = _parts(name)
        wholes = (
            [whole for whole in self._by_part.get(parts[0], []) if set(parts) < set(whole)] if parts else []
        )
        return self.whole_name(" ".join(wholes[0])) if wholes else " ".join(sorted(parts)) or name

    def detect(self, text: str) -> Iterator[Span]:
        for name, (kind, confidence) in self._unspaced.items():
            for match in re.finditer(re.escape(name), text):
                yield Span(*match.span(), kind, PROPER_NOUN, "model", None, confidence)
        words = (
            [match for match in _WORD.finditer(text) if _plain(match[0]) in self._by_part]
            if self._wholes
            else []
        )
        plain = [_plain(match[0]) for match in words]
        index = 0
        while index < len(words):
            whole = max(
                (whole for whole in self._by_part[plain[index]] if _spells(whole, words, plain, index)),
                key=len,
                default=(),
            )
            size = max(len(whole), 1)
            kind, confidence = self._wholes[whole or self._by_part[plain[index]][0]]
            # "York" alone is not "New York", but "Okafor" alone is "Tom Okafor".
            if size > 1 or ((whole or kind == "name") and self._stands_alone(words[index], plain[index])):
                start, end = words[index].start(), words[index + size - 1].end()
                yield Span(start, end, kind, PROPER_NOUN, "model", None, confidence)
            index += size

    def _stands_alone(self, match: re.Match[str], word: str) -> bool:
        """Whether one part of a known name is a name here, and not "will" or "may" as an ordinary word."""
        before, after = (
            match.string[max(0, match.start() - 40) : match.start()],
            match.string[match.end() : match.end() + 12],
        )
        if len(word) < 2 or word in TITLES or word in PRODUCTS or after[:2].lower() == "'t":
            return False
        if self._lexicon is None or not self._lexicon.is_ordinary(word):
            return True
        if word in MONTHS and re.search(
            r"(?:\d(?:st|nd|rd|th)?(?: of)?|\b(?i:in|of|last|next)) \0|\0,? \d", f"{before}\0{after}"
        ):
            return False
        if match[0].istitle():
            opens = re.search(r"(?:^|[.!?\n])\W*$", before) is not None
            return not (opens and (_AFTER_A_VERB.match(after) or word in PARTICLES))
        if self._lexicon.is_well_known_name(word):
            return True
        lead, tail = (" ".join(re.findall(r"'?\w+|\S", side.lower())) + " " for side in (before, after))
        is_cued = cues.WEAK.search(lead) or cues.STRONG.search(lead) or cues.FOLLOWING.match(tail)
        is_verb = word in ("will", "may") and re.match(r" (?:do|be|not|have|try|you|i)\b", after)
        return bool(is_cued) and not is_verb and word not in PARTICLES


def _spells(whole: tuple[str, ...], words: list[re.Match[str]], plain: list[str], index: int) -> bool:
    run = words[index : index + len(whole)]
    return tuple(plain[index : index + len(whole)]) == whole and all(
        _BETWEEN_PARTS.fullmatch(left.string, left.end(), right.start()) for left, right in pairwise(run)
    )
