"""Tell ordinary words from possible names, by the model's own vocabulary."""

import re
from collections.abc import Callable
from functools import lru_cache

from datasets.masking.names.word_lists import INFORMAL, MONTHS, MOSTLY_NAMES, NAMES_OR_WORDS, PRODUCTS, TITLES

_ENDINGS = (
    *("s", "es", "ed", "ing", "ings", "ly", "ally", "ers", "est", "ness", "ment", "ments", "ful", "fully"),
    *("less", "able", "ably", "ive", "ity", "ation", "ations", "ion", "ions", "ize", "ise", "ized", "izing"),
    *("ous", "ism", "ist", "ists", "ship", "ional", "ical", "er", "ative"),
)
_BEGINNINGS = ("un", "re", "non", "dis", "mis", "pre", "over", "under", "inter", "multi", "sub")
_LISTED = INFORMAL | PRODUCTS | MONTHS | TITLES | NAMES_OR_WORDS


class Lexicon:
    def __init__(self, knows: Callable[[str], bool]) -> None:
        self._knows = knows
        self.is_ordinary = lru_cache(maxsize=100_000)(self._is_ordinary)

    def is_well_known_name(self, word: str) -> bool:
        """Frequent with a capital and rare without one, like "Sarah" or "Leeds"."""
        return self._knows(word.capitalize()) and not self._knows(word.lower())

    def _is_ordinary(self, word: str) -> bool:
        """For a word in lower case."""
        if word in MOSTLY_NAMES:
            return False
        if word in _LISTED or self._knows(word):
            return True
        # "James" is no plural of "jam".
        if self._knows(word.capitalize()):
            return False
        if re.search(r"(.)\1\1", word):
            return True  # "sooo"
        stems = [word, *(word.removeprefix(start) for start in _BEGINNINGS if len(word) - len(start) >= 5)]
        return any(self._is_derived(stem) for stem in dict.fromkeys(stems))

    def _is_derived(self, word: str) -> bool:
        if self._knows(word):
            return True
        for ending in _ENDINGS:
            stem = word.removesuffix(ending)
            if stem != word and len(stem) >= 4:
                stems = [stem, stem + "e", stem[:-1] if stem[-1] == stem[-2] else re.sub("i$", "y", stem)]
                if any(self._knows(stem) and stem not in NAMES_OR_WORDS for stem in stems):
                    return True
        return False

    def looks_like_english(self, word: str) -> bool:
        """A slip for an ordinary word, or two such words joined. Some names look so too."""
        if len(word) < 5 or self.is_well_known_name(word):
            return False
        cuts = range(1, len(word))
        slips = [
            *(word[: cut - 1] + word[cut] + word[cut - 1] + word[cut + 1 :] for cut in cuts),
            *(word[:cut] + word[cut - 1 :] for cut in cuts),
            *(word[:cut] + word[cut + 1 :] for cut in cuts if word[cut] == word[cut - 1]),
        ]
        halves = [(word[:cut], word[cut:]) for cut in range(4, len(word) - 3)]
        return any(map(self._knows, slips)) or any(all(map(self._knows, pair)) for pair in halves)
