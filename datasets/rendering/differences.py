"""Which words of several replies differ. The result does not depend on the order of the replies."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, groupby, islice

from datasets.masking.tokens import ANY_TOKEN
from datasets.rendering.pieces import Run

MAX_REPLIES = 6
MAX_WORDS = 3_000
MAX_LENGTH = 50_000
MIN_SHARED = 0.3

# Scripts without spaces are compared character by character.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
# What must stay with the character before it: accents, vowel signs, skin tones and variation selectors.
_ATTACHED = (
    "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31\u0e33-\u0e3a\u0e47-\u0e4e"
    "\u200c\u20e3\u3099\u309a\ufe00-\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f"
)
_WORD = re.compile(
    rf"{ANY_TOKEN.pattern}|(?:[^\W_{_UNSPACED}]|[{_ATTACHED}])+"
    rf"|(?:[\U0001f1e6-\U0001f1ff]{{2}}|[^\s*_`#|~>-])(?:[{_ATTACHED}]|\u200d.)*"
)


def differences(texts: Sequence[str]) -> list[tuple[Run, ...]]:
    """For each text, the stretches that are missing from some other text that resembles it."""
    distinct = tuple(sorted(set(texts)))
    if len(distinct) > MAX_REPLIES or sum(map(len, distinct)) > MAX_LENGTH:
        return [() for _ in texts]
    found = _compare(distinct)
    return [found[distinct.index(text)] for text in texts]


@lru_cache(maxsize=128)
def _compare(texts: tuple[str, ...]) -> list[tuple[Run, ...]]:
    matches = [list(islice(_WORD.finditer(text), MAX_WORDS + 1)) for text in texts]
    words = [[match[0] for match in found] for found in matches]
    differing: list[set[int]] = [set() for _ in texts]
    for pair in combinations(range(len(texts)), 2):
        one, other = (words[number] for number in pair)
        if max(len(one), len(other)) > MAX_WORDS:
            continue
        shared = _shared(one, other)
        if 2 * len(shared) >= MIN_SHARED * (len(one) + len(other)):
            for side, number in enumerate(pair):
                differing[number] |= set(range(len(words[number]))) - {places[side] for places in shared}
    return [_runs(*each) for each in zip(matches, differing, strict=True)]


def _shared(one: Sequence[str], other: Sequence[str]) -> list[tuple[int, int]]:
    """A longest common subsequence, a row of bits at a time. difflib can take cubic time."""
    places: dict[str, int] = {}
    for place, word in enumerate(other):
        places[word] = places.get(word, 0) | 1 << place
    ones = (1 << len(other)) - 1
    rows = [ones]
    for word in one:
        hits = rows[-1] & places.get(word, 0)
        rows.append(((rows[-1] + hits) | (rows[-1] - hits)) & ones)
    pairs = set()
    i, j = len(one), len(other)
    while i and j:
        if one[i - 1] == other[j - 1]:
            i, j = i - 1, j - 1
            pairs.add((i, j))
        elif rows[i] >> (j - 1) & 1:
            j -= 1
        else:
            i -= 1
    # A lone "the" or comma amid changes is chance, and would chop one change into several.
    pairs_and_ends = pairs | {(-1, -1), (len(one), len(other))}
    return [(i, j) for i, j in pairs if (i - 1, j - 1) in pairs_and_ends or (i + 1, j + 1) in pairs_and_ends]


def _runs(matches: Sequence[re.Match[str]], differing: set[int]) -> tuple[Run, ...]:
    groups = (
        list(group) for differs, group in groupby(range(len(matches)), differing.__contains__) if differs
    )
    return tuple((matches[group[0]].start(), matches[group[-1]].end()) for group in groups)
