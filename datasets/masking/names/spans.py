"""Grow the words that the model chose into whole names: initials, particles, hyphens and surnames."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from datasets.masking.names.lexicon import Lexicon
from datasets.masking.names.sentences import Unit
from datasets.masking.names.word_lists import NAMES_OR_WORDS, PARTICLES, PRODUCTS_OR_NAMES
from datasets.masking.spans import Span
from datasets.masking.tokens import PROPER_NOUN

if TYPE_CHECKING:
    from datasets.masking.model.tagger import Odds

LONGEST_LINK = 4


def join_words(
    units: list[Unit], verdicts: list[tuple[str, float] | None], odds: Sequence["Odds"], lexicon: Lexicon
) -> list[Span]:
    def belongs(index: int, anchor: int) -> bool:
        """Whether a word that the model passed over is part of the name at `anchor`."""
        unit, lower = units[index], units[index].text.lower()
        if unit.kind != "word" or len(lower) == 1:
            return False
        is_rare = not lexicon.is_ordinary(lower)
        if lower in PRODUCTS_OR_NAMES:
            return index + 1 == anchor and odds[index].person > 0.5
        if unit.text[0].isupper() and not unit.text.isupper():
            return is_rare or (lower in NAMES_OR_WORDS and index > anchor)
        same_case = unit.text.islower() == units[anchor].text.islower()
        return is_rare and same_case and sum(odds[index]) > 0.5

    def is_link(index: int) -> bool:
        unit = units[index]
        if unit.text in ("-", "."):
            touches = unit.start == units[index - 1].end
            if unit.text == ".":
                return touches and len(units[index - 1].text) == 1
            return touches and index + 1 < len(units) and unit.end == units[index + 1].start
        is_middle = unit.text in ("a", "r", "A") and all(verdicts[max(0, index - 1) : index + 2 : 2])
        return unit.text.lower() in PARTICLES or is_initial(index) or is_middle

    def is_initial(index: int) -> bool:
        text = units[index].text
        if len(text) != 1 or units[index].kind != "word":
            return False
        has_stop = index + 1 < len(units) and units[index + 1].text == "."
        return has_stop or (text not in "IAaiur" or odds[index].person > 0.5)

    def reach(edge: int, step: int, kind: str) -> int:
        index = edge + step
        while 0 <= index < len(units) and abs(index - edge) <= LONGEST_LINK + 1:
            verdict = verdicts[index]
            if (verdict and verdict[0] == kind) or (kind == "name" and belongs(index, edge)):
                edge = index
            elif not is_link(index):
                break
            elif kind == "name" and is_initial(index) and (odds[index].person > 0.3 or step < 0):
                edge = index if units[index].text.isupper() or odds[index].person > 0.3 else edge
            elif units[index].text.lower() in PARTICLES and odds[index].person > 0.5:
                edge = index
            index += step
        return edge

    spans: list[Span] = []
    last = -1
    for index, verdict in enumerate(verdicts):
        if verdict and index > last:
            kind = verdict[0]
            first, last = max(last + 1, reach(index, -1, kind)), reach(index, 1, kind)
            confidence = min(found[1] for found in verdicts[first : last + 1] if found)
            start, end = units[first].start, units[last].end
            spans.append(Span(start, end, kind, PROPER_NOUN, "model", None, round(confidence, 2)))
    return spans
