"""Find the names in one text: choose the sentences, give them capitals, and weigh what the model says."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from datasets.masking.names import cues
from datasets.masking.names.lexicon import Lexicon
from datasets.masking.names.sentences import Unit, sentences
from datasets.masking.names.spans import join_words
from datasets.masking.names.word_lists import (
    INFORMAL,
    MONTHS,
    NAMES_OR_WORDS,
    PRODUCTS,
    PRODUCTS_OR_NAMES,
    TITLES,
)
from datasets.masking.spans import Span
from datasets.masking.tokens import PROPER_NOUN

if TYPE_CHECKING:
    from datasets.masking.model.tagger import Odds, Tagger

# A turn; a metadata value, which may be a machine's word; or an answer, which may be a codebook's key.
Reading = Literal["prose", "field", "answer"]

# The odds that the model must give. A capital that we supplied sways it, so then it must be surer.
WRITTEN = 0.3
GUESSED = 0.8
DOUBTFUL = 0.98
CERTAIN = 0.0
NEVER = 2.0
NEAR_MISS = 0.15
CUE_CONFIDENCE = 0.6
_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]")
_NO_NAME = INFORMAL | TITLES | {"i"}


@dataclass(slots=True)
class _Word:
    """A unit as the model will see it."""

    shown: str
    needs: float = NEVER
    # Whether this word alone makes its sentence worth the model's time.
    is_candidate: bool = False


class NameReader:
    def __init__(self, tagger: "Tagger") -> None:
        self._tagger = tagger
        self.lexicon = Lexicon(tagger.knows)

    def read(self, text: str, label: str, reading: Reading, places: bool) -> tuple[list[Span], list[Span]]:
        """The names, and the words that nearly counted as names. `label` is a key or the question before."""
        is_labelled = len(text) < 80 and cues.LABEL.search(label.strip()) is not None
        if reading != "prose" and not is_labelled and self._is_a_key(text, reading):
            return [], []
        names: list[Span] = []
        near_misses: list[Span] = []
        for units in sentences(text):
            words = self._prepare(units, is_labelled and not text[: units[0].start].strip())
            if not any(word.is_candidate for word in words):
                continue
            shown = [word.shown for word in words]
            odds = self._tagger.tag((*shown, ".") if shown[-1] not in ".!?" else tuple(shown))
            verdicts = [_verdict(word, chance, places) for word, chance in zip(words, odds, strict=False)]
            names += join_words(units, verdicts, odds, self.lexicon)
            near_misses += [
                Span(unit.start, unit.end, "name", PROPER_NOUN, "model", None, round(1 - chance.person, 2))
                for unit, word, chance in zip(units, words, odds, strict=False)
                if NEAR_MISS <= chance.person < word.needs < NEVER
            ]
        return names, near_misses

    def _is_a_key(self, text: str, reading: Reading) -> bool:
        if " " in text or not re.fullmatch(r"[\w.:/+-]*", text):
            return False
        if reading == "answer":
            return not (text.istitle() and len(text) > 3 and self.lexicon.is_well_known_name(text))
        return not (text.istitle() or (len(text) > 3 and self.lexicon.is_well_known_name(text)))

    def _prepare(self, units: list[Unit], is_labelled: bool) -> list[_Word]:
        lowered = [unit.text.lower() for unit in units]
        plain = [unit.text for unit in units if unit.kind == "word"]
        is_shouted = sum(word.isupper() for word in plain) * 2 > len(plain) > 1
        strange = sum(word.islower() and not self.lexicon.is_ordinary(word) for word in plain)
        # In another language every word is strange, and capitals would turn them all into names.
        is_foreign = strange >= 5 and strange * 2 > len(plain)
        first = next((index for index, unit in enumerate(units) if unit.kind in ("word", "other")), 0)
        words = []
        for index, unit in enumerate(units):
            if unit.kind == "token":
                words.append(_Word("John" if unit.text == PROPER_NOUN else "this"))
                continue
            word = _Word(
                unit.text.lower() if is_shouted else unit.text[:20] if unit.kind != "word" else unit.text
            )
            if unit.kind in ("word", "unspaced"):
                before = " ".join(lowered[max(0, index - 6) : index]) + " "
                after = " ".join(lowered[index + 1 : index + 3]) + " "
                is_answer = is_labelled and index == 0 and len(plain) <= 4
                if self._is_named(unit, before, after, is_answer):
                    word = _Word(unit.text.title(), CERTAIN, True)
                elif unit.kind == "word" and _LATIN.match(unit.text):
                    word = self._weigh(unit.text, before, after, index == first, is_shouted, is_foreign)
            words.append(word)
        self._raise_neighbours(units, words)
        words[first].shown = words[first].shown[0].upper() + words[first].shown[1:]
        return words

    def _is_named(self, unit: Unit, before: str, after: str, is_answer: bool) -> bool:
        """Whether the words before leave no doubt."""
        lower = unit.text.lower()
        if unit.kind == "unspaced":
            return 1 < len(lower) <= 4 and (is_answer or cues.NAMING.search(before) is not None)
        is_rare = not self.lexicon.is_ordinary(lower)
        if not (is_rare or lower in NAMES_OR_WORDS or unit.text.istitle() or lower in PRODUCTS_OR_NAMES):
            return False
        if lower in PRODUCTS_OR_NAMES:
            return cues.TITLE.search(before) is not None
        if lower in _NO_NAME or lower in PRODUCTS or len(lower) < 2:
            return False
        if cues.NAMING.search(before) or cues.TITLE.search(before):
            return lower not in ("an", "long") and not re.search(r"\d (?:ms|dr) (?:\. )?$", before)
        if is_answer:
            return is_rare or (lower in NAMES_OR_WORDS and not after[0].isalpha())
        is_likely = unit.text.istitle() or self.lexicon.is_well_known_name(lower)
        return (is_rare or lower in NAMES_OR_WORDS) and is_likely and cues.STRONG.search(before) is not None

    def _weigh(
        self, text: str, before: str, after: str, is_first: bool, is_shouted: bool, is_foreign: bool
    ) -> _Word:
        lower = text.lower()
        if lower in _NO_NAME or lower in PRODUCTS:
            is_proper = lower in PRODUCTS or lower in TITLES or lower == "i"
            return _Word(text.capitalize() if is_proper and text.islower() else text)
        is_rare = not self.lexicon.is_ordinary(lower)
        may_be_name = lower in NAMES_OR_WORDS and not (
            lower in MONTHS and re.search(r"\d", before[-6:] + after)
        )
        if text[0].isupper() and not text.isupper():
            return _Word(text, WRITTEN, is_rare or may_be_name or not is_first)
        if len(text) == 1 or is_foreign or not (is_rare or may_be_name):
            return _Word(lower if is_shouted else text)
        is_cued = bool(cues.WEAK.search(before) or cues.STRONG.search(before) or cues.FOLLOWING.match(after))
        is_well_known = self.lexicon.is_well_known_name(lower)
        if not is_rare and not is_cued and not is_well_known:
            return _Word(lower if is_shouted else text)
        if text.isupper() and not is_shouted and not is_cued and not is_well_known and len(text) <= 4:
            return _Word(text, GUESSED)  # An acronym.
        if not is_rare:
            needs = GUESSED if is_cued else DOUBTFUL
        elif is_well_known:
            needs = WRITTEN
        elif self.lexicon.looks_like_english(lower):
            return _Word(text.title(), DOUBTFUL, True) if is_cued else _Word(lower)
        else:
            needs = WRITTEN if is_cued else GUESSED
        return _Word(text.title(), needs, True)

    def _raise_neighbours(self, units: list[Unit], words: list[_Word]) -> None:
        """In "priya brown" and "mark okafor", one guessed name makes a case for the word beside it."""
        guessed = [
            word.is_candidate and not unit.text.istitle() for unit, word in zip(units, words, strict=True)
        ]
        for index, (unit, word) in enumerate(zip(units, words, strict=True)):
            if unit.kind != "word" or word.is_candidate or unit.text.istitle():
                continue
            lower = unit.text.lower()
            follows, precedes = index > 0 and guessed[index - 1], any(guessed[index + 1 : index + 2])
            if lower in ("will", "may", "an", "love", "day", "long") or not (follows or precedes):
                continue
            if lower in NAMES_OR_WORDS or not self.lexicon.is_ordinary(lower):
                words[index] = _Word(unit.text.title(), GUESSED)


def _verdict(word: _Word, odds: "Odds", places: bool) -> tuple[str, float] | None:
    """The kind of name and the confidence."""
    if odds.person >= word.needs:
        return "name", max(odds.person, CUE_CONFIDENCE) if word.needs == CERTAIN else odds.person
    if places and odds.place + odds.organisation >= max(word.needs, 0.5):
        return "place" if odds.place > odds.organisation else "organisation", odds.place + odds.organisation
    return None
