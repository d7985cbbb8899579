"""Find the names in one text: choose the sentences, give them capitals, and weigh what the model says."""

import re
from collections.abc import Callable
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
    NATIONS,
    PRODUCTS,
    PRODUCTS_OR_NAMES,
    TITLES,
)
from datasets.masking.spans import Span
from datasets.masking.tokens import PROPER_NOUN

if TYPE_CHECKING:
    from datasets.masking.model.tagger import Odds, Tagger

# A person's turn; an assistant's, whose capitals can be trusted; a metadata value, which may be a machine's
# word; or an answer, which may be a codebook's key.
Reading = Literal["prose", "reply", "field", "answer"]

# The odds that the model must give. It must be surer of an ordinary word to which we gave a capital.
CUED = 0.1
RARE = 0.3
WRITTEN = 0.3
GUESSED = 0.8
DOUBTFUL = 0.98
CERTAIN = 0.0
NEVER = 2.0
NEAR_MISS = 0.15
CUE_CONFIDENCE = 0.6
# How many units the model sees on each side of a candidate.
CONTEXT = 5
_LATIN = re.compile(r"[A-Za-zÀ-ɏḀ-ỿ]")
_NO_NAME = INFORMAL | TITLES | {"i"}
_NEEDS_THOUGHT = NAMES_OR_WORDS | PRODUCTS | TITLES | {"i"}


@dataclass(slots=True)
class _Word:
    """A unit as the model will see it."""

    shown: str
    needs: float = NEVER
    # Whether this word alone makes its sentence worth the model's time.
    is_candidate: bool = False


@dataclass(frozen=True, slots=True)
class _Style:
    """What a sentence's capitals are worth."""

    is_shouted: bool
    is_foreign: bool
    is_edited: bool


class NameReader:
    def __init__(self, tagger: "Tagger") -> None:
        self._tagger = tagger
        self.lexicon = Lexicon(tagger.knows)

    def read(
        self, text: str, label: str, reading: Reading, places: bool, is_known: Callable[[str], bool]
    ) -> tuple[list[Span], list[Span]]:
        """The names, and the words that nearly counted as names. `label` is a key or the question before.

        A word that `is_known` will be masked anyway, so it is no reason to run the model.
        """
        is_labelled = len(text) < 80 and cues.LABEL.search(label.strip()) is not None
        if reading in ("field", "answer") and not is_labelled and self._is_a_key(text, reading):
            return [], []
        units: list[Unit] = []
        words: list[_Word] = []
        for sentence in sentences(text):
            prepared = self._prepare(sentence, is_labelled, reading == "reply" and not places, is_known)
            for unit, word in _excerpt(sentence, prepared, places):
                units.append(unit)
                words.append(word)
            ending = text[max(sentence[0].start, sentence[-1].end - 40) : sentence[-1].end]
            is_labelled = ending.endswith("?") and cues.LABEL.search(ending.rstrip("? ")) is not None
        if not words:
            return [], []
        # One run for the whole text: loading the weights costs as much as reading fifteen words.
        odds = self._tagger.tag(tuple(word.shown for word in words))
        verdicts = [_verdict(word, chance, places) for word, chance in zip(words, odds, strict=True)]
        near_misses = [
            Span(unit.start, unit.end, "name", PROPER_NOUN, "model", None, round(1 - chance.person, 2))
            for unit, word, chance in zip(units, words, odds, strict=True)
            if NEAR_MISS <= chance.person < word.needs < NEVER
        ]
        return join_words(units, verdicts, odds, self.lexicon), near_misses

    def _is_a_key(self, text: str, reading: Reading) -> bool:
        if " " in text or not re.fullmatch(r"[\w.:/+-]*", text):
            return False
        if reading == "answer":
            return not (text.istitle() and len(text) > 3 and self.lexicon.is_well_known_name(text))
        return not (text.istitle() or (len(text) > 3 and self.lexicon.is_well_known_name(text)))

    def _prepare(
        self, units: list[Unit], is_labelled: bool, is_reply: bool, is_known: Callable[[str], bool]
    ) -> list[_Word]:
        lowered = [unit.text.lower() for unit in units]
        plain = [unit.text for unit in units if unit.kind == "word"]
        is_shouted = sum(word.isupper() for word in plain) * 2 > len(plain) > 1
        strange = sum(word.islower() and not self.lexicon.is_ordinary(word) for word in plain)
        # In another language every word is strange, and capitals would turn them all into names.
        is_foreign = strange >= 5 and strange * 2 > len(plain)
        first = next((index for index, unit in enumerate(units) if unit.kind in ("word", "other")), 0)
        style = _Style(is_shouted, is_foreign, is_reply and units[first].text[0].isupper())
        words = []
        for index, unit in enumerate(units):
            if unit.kind == "token":
                words.append(_Word("John" if unit.text == PROPER_NOUN else "this"))
                continue
            word = _Word(
                unit.text.lower() if is_shouted else unit.text[:20] if unit.kind != "word" else unit.text
            )
            lower = lowered[index]
            is_dull = unit.text == lower and self.lexicon.is_ordinary(lower) and lower not in _NEEDS_THOUGHT
            if unit.kind in ("word", "unspaced") and not is_dull:
                before = " ".join(lowered[max(0, index - 6) : index]) + " "
                after = " ".join(lowered[index + 1 : index + 3]) + " "
                is_answer = is_labelled and index == 0 and len(plain) <= 4
                if self._is_named(unit, before, after, is_answer):
                    word = _Word(unit.text.title(), CERTAIN, True)
                elif unit.kind == "word" and _LATIN.match(unit.text):
                    word = self._weigh(unit.text, before, after, index == first, style)
            words.append(word)
        self._raise_neighbours(units, words)
        for unit, word in zip(units, words, strict=True):
            if word.is_candidate and is_known(unit.text):
                word.is_candidate = False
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
            return lower != "long" and not re.search(r"\d (?:ms|dr) (?:\. )?$", before)
        if is_answer:
            return is_rare or (lower in NAMES_OR_WORDS and not after[0].isalpha())
        is_likely = unit.text.istitle() or self.lexicon.is_well_known_name(lower)
        return (is_rare or lower in NAMES_OR_WORDS) and is_likely and cues.STRONG.search(before) is not None

    def _weigh(self, text: str, before: str, after: str, is_first: bool, style: _Style) -> _Word:
        lower = text.lower()
        if lower in _NO_NAME or lower in PRODUCTS:
            is_proper = lower in PRODUCTS or lower in TITLES or lower == "i"
            return _Word(text.capitalize() if is_proper and text.islower() else text)
        if lower in NATIONS:
            return _Word(text.title(), WRITTEN if text.istitle() else GUESSED)
        is_rare = not self.lexicon.is_ordinary(lower)
        is_date = lower in MONTHS and re.search(r"\d", before[-6:] + after)
        may_be_name = lower in NAMES_OR_WORDS and not is_date
        is_cued = bool(cues.WEAK.search(before) or cues.STRONG.search(before) or cues.FOLLOWING.match(after))
        is_cued = is_cued or cues.ADDRESSING.search(f"{before}\0{after}") is not None
        if text[0].isupper() and not text.isupper():
            if is_rare or may_be_name:
                return _Word(text, CUED if is_cued and is_rare else WRITTEN, True)
            # An assistant gives capitals to headings and titles, which are seldom people.
            is_candidate = is_cued if is_first or style.is_edited else True
            return _Word(text, GUESSED if is_first else 2 * WRITTEN, is_candidate and not is_date)
        as_it_is = _Word(lower if style.is_shouted else text)
        if len(text) == 1 or style.is_foreign or not (is_rare or may_be_name):
            return as_it_is
        if self.lexicon.is_well_known_name(lower):
            return _Word(text.title(), (CUED if is_cued else WRITTEN) if is_rare else GUESSED, True)
        if not is_rare:
            return _Word(text.title(), GUESSED, True) if is_cued and not style.is_edited else as_it_is
        if self.lexicon.looks_like_english(lower):
            return _Word(text.title(), DOUBTFUL, True) if is_cued else as_it_is
        if is_cued and not (style.is_edited and before.endswith(("with ", ", "))):
            return _Word(text.title(), DOUBTFUL if style.is_edited else CUED, True)
        if text.isupper() and not style.is_shouted and len(text) <= 4:
            return _Word(text, GUESSED)  # An acronym.
        return as_it_is if style.is_edited and text.islower() else _Word(text.title(), RARE, True)

    def _raise_neighbours(self, units: list[Unit], words: list[_Word]) -> None:
        """In "priya brown" and "mark okafor", one guessed name makes a case for the word beside it."""
        guessed = [
            word.is_candidate and not unit.text.istitle() for unit, word in zip(units, words, strict=True)
        ]
        for index, (unit, word) in enumerate(zip(units, words, strict=True)):
            if unit.kind != "word":
                continue
            if word.is_candidate:
                if guessed[index] and any(
                    guessed[max(0, index - 1) : index] + guessed[index + 1 : index + 2]
                ):
                    word.needs = min(word.needs, 2 * WRITTEN)
                continue
            lower = unit.text.lower()
            if unit.text.istitle():
                is_surname = index > 0 and words[index - 1].is_candidate and len(lower) > 1
                word.is_candidate = is_surname and word.needs < NEVER
                continue
            # An initial may stand between them.
            back = (
                2 if index > 1 and len(units[index - 1].text) == 1 and units[index - 1].kind == "word" else 1
            )
            follows, precedes = index > 0 and guessed[index - back], any(guessed[index + 1 : index + 2])
            if lower in ("will", "may", "love", "day", "long") or not (follows or precedes):
                continue
            if lower in NAMES_OR_WORDS or not self.lexicon.is_ordinary(lower):
                words[index] = _Word(unit.text.title(), GUESSED)


def _excerpt(units: list[Unit], words: list[_Word], places: bool) -> list[tuple[Unit, _Word]]:
    """The sentence's candidates and the words round them, each run of them closed with a full stop."""
    chosen = {
        near
        for index, word in enumerate(words)
        if word.is_candidate or (places and word.needs < NEVER and units[index].text.lower() in NATIONS)
        for near in range(max(0, index - CONTEXT), min(len(words), index + CONTEXT + 1))
    }
    excerpt = []
    for index in sorted(chosen):
        excerpt.append((units[index], words[index]))
        if index + 1 not in chosen and units[index].text not in ".!?":
            gap = Unit(units[index].end, units[index].end, "\n", "mark")
            # The model takes a name on a line of its own for a dateline, unless it is given a verb.
            is_bare = (
                1 < sum(word.is_candidate for word in words) == sum(u.kind == "word" for u in units) <= 3
            )
            excerpt += [(gap, _Word(shown)) for shown in (("said", ".") if is_bare else (".",))]
    return excerpt


def _verdict(word: _Word, odds: "Odds", places: bool) -> tuple[str, float] | None:
    """The kind of name and the confidence."""
    if odds.person >= word.needs:
        return "name", max(odds.person, CUE_CONFIDENCE) if word.needs == CERTAIN else odds.person
    if places and odds.place + odds.organisation >= max(word.needs, 0.5):
        return "place" if odds.place > odds.organisation else "organisation", odds.place + odds.organisation
    return None
