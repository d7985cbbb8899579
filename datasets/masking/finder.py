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
        self.find_known: Detector = partial(_sparing, self._spared, self.known.detect)
        # How sure the model was of each word that it nearly masked.
        self.near_misses: list[float] = []

    def rewrite(
        self, text: str, given: Sequence[MaskRecord] = (), lead_in: str = "", reading: Reading = "prose"
    ) -> Rewrite:
        """The text with its masks. The names in it join `known`, so earlier texts may need another look.

        The model judges by context, which a mask changes. So it reads the masked text again until it
        finds nothing, and that is the text that a second masking would give it.
        """
        rewrite = Rewrite(text, scan(text, self.rules, given, lead_in))
        if self._reader is None:
            return rewrite
        for span in rewrite.before:
            hidden = text[span.start : span.end]
            if span.token == PROPER_NOUN and span.origin != "list" and not ANY_TOKEN.search(hidden):
                self.known.add(hidden, span.kind, span.confidence)
        found: list[Span] = []
        for round_number in range(MAX_ROUNDS):
            new = self._read(rewrite, lead_in, reading)
            if not new and (round_number or not self.known):
                break
            found += new
            spreads = reading != "answer" or _may_be_a_known_name(text)
            detectors = (*self.rules, self.find_known) if spreads else self.rules
            rewrite = Rewrite(text, scan(text, detectors, given, lead_in, found))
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
        return bool(self._reader and self._spared.spare(text, self._reader.read(text, "", "field", False)[0]))

    def _read(self, rewrite: Rewrite, lead_in: str, reading: Reading) -> list[Span]:
        assert self._reader is not None
        text = fold(rewrite.text)
        spans, near_misses = self._reader.read(text, lead_in, reading, self._places)
        self.near_misses += [span.confidence for span in self._spared.spare(text, near_misses)]
        spans = self._spared.spare(text, spans)
        for span in spans:
            self.known.add(text[span.start : span.end], span.kind, span.confidence)
        return [span.at(*rewrite.move_back(span.start, span.end)) for span in spans]


def _sparing(phrases: Phrases, detector: Detector, text: str) -> Iterable[Span]:
    return phrases.spare(text, detector(text))


def _may_be_a_known_name(answer: str) -> bool:
    """A codebook's short keys, such as "nat" or "T4", stay even in a chat with someone called Nat."""
    return " " in answer or (answer.isalpha() and (len(answer) > 3 or answer.istitle()))
