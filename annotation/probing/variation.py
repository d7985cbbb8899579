"""How much replies differ: the mean Jaccard distance of their sets of words."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean

# Chinese, Japanese and Thai put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W{_UNSPACED}]+")


def variation(replies: Sequence[tuple[str, str]]) -> tuple[float | None, float | None]:
    """From pairs of a framing and a text: within one framing, and between framings. None without a pair."""
    worded = [(framing, _words(text)) for framing, text in replies]
    within: list[float] = []
    between: list[float] = []
    for (framing, words), (other, others) in combinations(worded, 2):
        (within if framing == other else between).append(1 - len(words & others) / len(words | others))
    return _mean(within), _mean(between)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())) or {text.strip()}


def _mean(distances: list[float]) -> float | None:
    return round(fmean(distances), 3) if distances else None
