"""Figures that ask only whether two answers are the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.quality.stats import interpretation
from annotation.quality.stats.distances import Masi, Spans
from annotation.quality.stats.table import Floats, RatingTable

MAX_LISTED_VALUES = 100


@dataclass(frozen=True)
class LabelAgreement:
    label: Any
    answers: int
    # When one rater chose this label, the chance that another did too.
    specific: float
    # Of this label against all the others.
    alpha: float | None
    reason: str | None


@dataclass(frozen=True)
class Confusion:
    """Rows and columns both follow `labels`."""

    labels: list[Any]
    # Krippendorff's: each answer counts once, so a row sums to its label's answers.
    coincidences: list[list[float]]
    # How many units have one answer with the row's label and another with the column's.
    units: list[list[int]]


def raw_agreement(paired: RatingTable) -> float:
    """The share of a unit's pairs of answers that match, averaged over units."""

    def matching(part: RatingTable) -> Floats:
        cells, sizes = part.cells, part.sizes
        return (np.bincount(cells.unit, cells.tally * (cells.tally - 1)) / (sizes * (sizes - 1))).sum()

    return float(paired.sum_of(matching) / len(paired.sizes))


def kappa_and_ac1(table: RatingTable, raw: float, categories: int) -> tuple[float, float]:
    """Fleiss' and Gwet's, as Gwet (2014) extends them: a lone answer counts towards chance only."""
    votes = table.sum_of(lambda part: np.bincount(part.value, 1 / part.sizes[part.unit], len(part.labels)))
    shares = votes / len(table.sizes)
    fleiss = float(shares @ shares)
    gwet = (1 - fleiss) / (categories - 1)
    return (raw - fleiss) / (1 - fleiss), (raw - gwet) / (1 - gwet)


def agreement_by_label(paired: RatingTable) -> list[LabelAgreement]:
    """For multiple choice, each option is a label of its own."""
    if paired.level == "masi":
        masi = Masi(paired)
        labels = masi.options
        answers: Floats = np.zeros(len(labels))
        matched = np.zeros(len(labels))
        for _units, part in paired.parts():
            for option, column in enumerate(masi.chosen.T):
                tally = np.bincount(part.unit, column[part.value])
                answers[option] += tally.sum()
                matched[option] += (tally * (tally - 1) / (part.sizes - 1)).sum()
    else:
        labels, answers, matched = paired.labels, paired.totals, paired.sum_of(_matched)
    total, found = len(paired.value), []
    for label, chosen, same in zip(labels, answers, matched, strict=True):
        if not chosen:
            continue
        reason = interpretation.ONE_UNIT if len(paired.sizes) == 1 else None
        reason = interpretation.NO_VARIATION if chosen == total else reason
        alpha = None if reason else float(1 - (total - 1) * (chosen - same) / (chosen * (total - chosen)))
        found.append(LabelAgreement(label, int(chosen), float(same / chosen), alpha, reason))
    return found


def _matched(part: RatingTable) -> Floats:
    """For each value, its coincidences with itself."""
    cells = part.cells
    shares = cells.tally * (cells.tally - 1) / (part.sizes[cells.unit] - 1)
    return np.bincount(cells.value, shares, len(part.labels)).astype(float)


def confusion_of(paired: RatingTable) -> Confusion:
    used = np.flatnonzero(paired.totals)
    together, units = np.zeros((len(used), len(used))), np.zeros((len(used), len(used)), dtype=int)
    matched, repeated = np.zeros(len(used)), np.zeros(len(used), dtype=int)
    for _units, part in paired.parts():
        cells = part.cells
        code, share = np.searchsorted(used, cells.value), cells.tally / (part.sizes[cells.unit] - 1)
        for i, j in cells.pairs():
            np.add.at(together, (code[i], code[j]), share[i] * cells.tally[j])
            np.add.at(units, (code[i], code[j]), 1)
        matched += _matched(part)[used]
        repeated += np.bincount(code[cells.tally > 1], minlength=len(used))
    together, units = together + together.T + np.diag(matched), units + units.T + np.diag(repeated)
    return Confusion([paired.shown(each) for each in used.tolist()], together.tolist(), units.tolist())


def character_overlap(paired: RatingTable) -> float | None:
    """When one rater marked a character, the chance that another did too: F1 on characters."""
    spans, both = Spans(paired), 0.0
    for _units, part in paired.parts():
        cells = part.cells
        share = cells.tally / (part.sizes[cells.unit] - 1)
        both += float((share * (cells.tally - 1)) @ spans.size[cells.value])
        for i, j in cells.pairs():
            both += 2 * float((share[i] * cells.tally[j]) @ spans.shared(cells.value[i], cells.value[j]))
    marked = float(spans.size @ paired.totals)
    return both / marked if marked else None
