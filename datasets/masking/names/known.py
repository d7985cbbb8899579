"""The names found so far in a conversation, which are then masked wherever else they occur."""

import re
from collections.abc import Iterator
from itertools import pairwise

from datasets.masking.look_alikes import fold
from datasets.masking.names.public import WORD, words_of
from datasets.masking.names.reader import NameReader
from datasets.masking.phrases import LETTER, UNSPACED, plain
from datasets.masking.spans import Span
from datasets.masking.tokens import ANY_TOKEN, PROPER_NOUN

_UNSPACED = re.compile(f"[{UNSPACED}]")
_BETWEEN_PARTS = re.compile(r"[ _'+-]|\. ?")
_OPENS_A_SENTENCE = re.compile(r"(?:^|[.!?:\n])\W*$")
# A common word that is also a known name needs only this much of the model's belief.
_SUSPICION = 0.02
_BELIEVED = 0.5
_CONTEXT = 30


class KnownNames:
    def __init__(self, reader: NameReader | None) -> None:
        self._reader = reader
        # Each with its kind and confidence, in the order found.
        self._wholes: dict[tuple[str, ...], tuple[str, float]] = {}
        self._unspaced: dict[str, tuple[str, float]] = {}
        # "York" alone is not "New York", but "Okafor" alone is "Tom Okafor".
        self._stand_alone: set[str] = set()
        self._by_part: dict[str, dict[tuple[str, ...], None]] = {}

    def __len__(self) -> int:
        return len(self._wholes) + len(self._unspaced) + len(self._stand_alone)

    def add(self, name: str, kind: str, confidence: float) -> None:
        name = ANY_TOKEN.sub(" ", fold(name))
        if _UNSPACED.search(name):
            for part in (name, *(WORD.findall(name) if kind == "name" else ())):
                if len(part) > 1 and _UNSPACED.search(part):
                    self._unspaced.setdefault(part, (kind, confidence))
        elif (parts := words_of(name)) and confidence > self._wholes.get(parts, ("", -1))[1]:
            self._wholes[parts] = kind, confidence
            for part in dict.fromkeys(parts if kind == "name" else parts[:1]):
                self._by_part.setdefault(part, {})[parts] = None
            written = WORD.findall(name)
            # Not "van" or "the", nor a common word in a name that the model half believes in.
            is_cased = not name.islower() and len(written) > 1
            self._stand_alone.update(
                part
                for part, word in zip(parts, written, strict=True)
                if (kind == "name" or len(parts) == 1)
                and not (self._is_common(word) and (confidence < _BELIEVED or (is_cased and word.islower())))
            )

    def whole_name(self, name: str) -> str:
        """The fullest form of a name: "tom" is the first "Tom Okafor" in the conversation."""
        parts = words_of(name)
        wholes = self._by_part.get(parts[0], {}) if parts else {}
        fuller = next((whole for whole in wholes if set(parts) < set(whole)), None)
        return self.whole_name(" ".join(fuller)) if fuller else " ".join(sorted(parts)) or name

    def is_in(self, identifier: str) -> bool:
        """For an id, where words may be joined in any way: `ilse_brandvold_2`, `IlseB`, `ibrandvold`."""
        words = {
            plain(word) for word in re.findall(f"{LETTER}+", re.sub("(?<=[a-z])(?=[A-Z])", " ", identifier))
        }
        joined = "".join(words_of(identifier))
        for whole, (kind, _confidence) in self._wholes.items():
            parts = [part for part in whole if kind == "name" and len(part) > 2]
            # A hexadecimal id spells "ada" and "bea" by chance.
            if any(part in words and (len(words) < 4 or part.strip("abcdef")) for part in parts):
                return True
            long_parts = [part for part in parts if len(part) > 5 and not self._is_common(part)]
            if any(len(part) > 5 and part in joined for part in (*long_parts, "".join(whole))):
                return True
        return any(name in identifier for name in self._unspaced)

    def detect(self, text: str) -> Iterator[Span]:
        for name, (kind, confidence) in self._unspaced.items():
            for match in re.finditer(re.escape(name), text) if name in text else ():
                yield Span(*match.span(), kind, PROPER_NOUN, "model", None, confidence)
        searched = plain(text)
        is_worth_a_look = len(self._by_part) > 50 or any(part in searched for part in self._by_part)
        words = list(WORD.finditer(text)) if is_worth_a_look else []
        spelt = [plain(match[0]) for match in words]
        index = 0
        while index < len(words):
            if not (wholes := self._by_part.get(spelt[index])):
                index += 1
                continue
            whole = max((each for each in wholes if _spells(each, words, spelt, index)), key=len, default=())
            size = max(len(whole), 1)
            kind, confidence = self._wholes[whole or next(iter(wholes))]
            if size > 1 or (spelt[index] in self._stand_alone and self._stands_alone(words[index])):
                start, end = words[index].start(), words[index + size - 1].end()
                yield Span(start, end, kind, PROPER_NOUN, "model", None, confidence)
            index += size

    def _is_common(self, word: str) -> bool:
        return self._reader is not None and self._reader.is_common_word(word)

    def _stands_alone(self, match: re.Match[str]) -> bool:
        """Whether one part of a known name is a name here, and not "will" or "may" as an ordinary word."""
        word = match[0]
        before = match.string[max(0, match.start() - _CONTEXT) : match.start()]
        after = match.string[match.end() : match.end() + _CONTEXT]
        if len(word) < 2 or after[:2].lower() == "'t":
            return False
        if self._reader is None or not self._is_common(word):
            return True
        is_date = re.search(r"\d(?:st|nd|rd|th)? \0|\0,? \d", f"{before}\0{after}")
        if "_" in before[-1:] + after[:1] and len(word) > 3:
            return True
        if word.istitle() and not is_date and not _OPENS_A_SENTENCE.search(before):
            return True
        return self._reader.chance_of_a_name(before, word, after) >= _SUSPICION


def _spells(whole: tuple[str, ...], words: list[re.Match[str]], spelt: list[str], index: int) -> bool:
    return tuple(spelt[index : index + len(whole)]) == whole and all(
        _BETWEEN_PARTS.fullmatch(left.string, left.end(), right.start())
        for left, right in pairwise(words[index : index + len(whole)])
    )
