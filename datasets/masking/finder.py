"""Everything that one conversation's texts are searched with: patterns, lists, the model, known names."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from datasets.formats.records import MaskRecord
from datasets.masking.detectors import Detector, detectors_for
from datasets.masking.folding import fold
from datasets.masking.names import KnownNames, Reading, name_reader
from datasets.masking.phrases import Phrases
from datasets.masking.policy import Policy
from datasets.masking.scan import MAX_ROUNDS, scan
from datasets.masking.spans import Rewrite, Span
from datasets.masking.tokens import ANY_TOKEN, PROPER_NOUN

_NAME_SHAPED = re.compile(r"(?:[A-Za-zÀ-ɏ .'’-]){2,80}")


class Finder:
    def __init__(self, mode: str, policy: Policy, characters: Sequence[str] = ()) -> None:
        self.mode = mode
        self.patterns = detectors_for(mode)
        if never := Phrases(policy.never):
            self.patterns = tuple(partial(_sparing, never, detector) for detector in self.patterns)
        always = Phrases(() if mode == "off" else policy.always)
        self.rules: tuple[Detector, ...] = (always.detect, *self.patterns) if always else self.patterns
        self._reader = name_reader() if mode == "full" else None
        self._places = policy.places
        self._spared = Phrases([*policy.never, *characters])
        self.known = KnownNames(self._reader.lexicon if self._reader else None)
        # For each text that the model has finished with, how sure it was of the words it nearly masked.
        self._near_misses: dict[tuple[str, str, Reading], list[float]] = {}
        self._done: dict[tuple[str, str, str, Reading], tuple[Rewrite, list[Span]]] = {}

    @property
    def near_misses(self) -> list[float]:
        return [confidence for found in self._near_misses.values() for confidence in found]

    def rewrite(
        self, text: str, given: Sequence[MaskRecord] = (), lead_in: str = "", reading: Reading = "prose"
    ) -> Rewrite:
        """The text with its masks. The names in it join `known`, so earlier texts may need another look.

        The model judges by context, which a mask changes. So it reads the masked text again until it
        finds nothing, and that is the text that a second masking would give it.
        """
        if self._reader is None:
            return Rewrite(text, scan(text, self.rules, given, lead_in))
        key = text, repr(given), lead_in, reading
        rewrite, found = self._done.get(key) or (Rewrite(text, scan(text, self.rules, given, lead_in)), [])
        for span in rewrite.before:
            hidden = text[span.start : span.end]
            if span.token == PROPER_NOUN and span.origin != "list" and not ANY_TOKEN.search(hidden):
                self.known.add(hidden, span.kind, span.confidence)
        spreads = reading != "answer" or _may_be_a_known_name(text)
        for _round in range(2 * MAX_ROUNDS):
            masked = fold(rewrite.text)
            new = self._read(masked, lead_in, reading) or (self._recall(masked) if spreads else [])
            if not new:
                break
            found += [span.at(*rewrite.move_back(span.start, span.end)) for span in new]
            rewrite = Rewrite(text, scan(text, self.rules, given, lead_in, found))
        self._done[key] = rewrite, found
        return rewrite

    def remember(self, hidden: str) -> None:
        """Masks a string wherever it occurs, and a name by its parts too."""
        if ANY_TOKEN.search(hidden):
            return
        if self._reader and _NAME_SHAPED.fullmatch(hidden) and len(hidden.split()) <= 5:
            self.known.add(hidden, "name", 1.0)
        else:
            self.rules = (*self.rules, partial(_sparing, self._spared, Phrases([hidden]).detect))

    def holds_a_name(self, text: str) -> bool:
        """By the text alone, so that the answer is the same in every conversation."""
        if self._reader is None:
            return False
        return bool(
            self._spared.spare(text, self._reader.read(text, "", "field", False, lambda word: False)[0])
        )

    def _read(self, text: str, lead_in: str, reading: Reading) -> list[Span]:
        if self._reader is None or (text, lead_in, reading) in self._near_misses:
            return []
        spans, near_misses = self._reader.read(text, lead_in, reading, self._places, self.known.covers)
        spans = self._spared.spare(text, spans)
        for span in spans:
            self.known.add(text[span.start : span.end], span.kind, span.confidence)
        if not spans:
            doubts = self._spared.spare(text, near_misses)
            self._near_misses[text, lead_in, reading] = [span.confidence for span in doubts]
        return spans

    def _recall(self, text: str) -> list[Span]:
        if not self.known:
            return []
        # Someone called Link is not in "[MASKED: LINK]".
        text = ANY_TOKEN.sub(lambda token: "#" * len(token[0]), text)
        return self._spared.spare(text, self.known.detect(text))


def _sparing(phrases: Phrases, detector: Detector, text: str) -> Iterable[Span]:
    return phrases.spare(text, detector(text))


def _may_be_a_known_name(answer: str) -> bool:
    """A codebook's short keys, such as "nat" or "T4", stay even in a chat with someone called Nat."""
    return " " in answer or (answer.isalpha() and (len(answer) > 3 or answer.istitle()))
