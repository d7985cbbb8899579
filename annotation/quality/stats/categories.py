"""Figures that ask only whether two answers are the same."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.quality.stats import reasons
from annotation.quality.stats.distances import Masi, Spans
from annotation.quality.stats.table import Table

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


def raw_agreement(paired: Table) -> float:
    """The share of a unit's pairs of answers that match, averaged over units."""
    cells, sizes = paired.cells, paired.sizes
    return float((np.bincount(cells.unit, cells.tally * (cells.tally - 1)) / (sizes * (sizes - 1))).mean())


def kappa_and_ac1(table: Table, raw: float, categories: int) -> tuple[float, float]:
    """Fleiss' and Gwet's, as Gwet (2014) extends them: a lone answer counts towards chance only."""
    shares = np.bincount(table.value, 1 / table.sizes[table.unit]) / len(table.sizes)
    fleiss = float(shares @ shares)
    gwet = (1 - fleiss) / (categories - 1)
    return (raw - fleiss) / (1 - fleiss), (raw - gwet) / (1 - gwet)


def agreement_by_label(paired: Table) -> list[LabelAgreement]:
    """For multiple choice, each option is a label of its own."""
    if paired.level == "masi":
        masi = Masi(paired)
        labels, answers, matched = masi.options, [], []
        for column in masi.chosen.T:
            tally = np.bincount(paired.unit, column[paired.value])
            answers.append(tally.sum())
            matched.append((tally * (tally - 1) / (paired.sizes - 1)).sum())
    else:
        cells, labels, answers = paired.cells, paired.labels, paired.totals.tolist()
        shares = cells.tally * (cells.tally - 1) / (paired.sizes[cells.unit] - 1)
        matched = np.bincount(cells.value, shares, len(labels)).tolist()
    total, found = len(paired.value), []
    for label, chosen, same in zip(labels, answers, matched, strict=True):
        if not chosen:
            continue
        reason = reasons.ONE_UNIT if len(paired.sizes) == 1 else None
        reason = reasons.NO_VARIATION if chosen == total else reason
        alpha = None if reason else float(1 - (total - 1) * (chosen - same) / (chosen * (total - chosen)))
        found.append(LabelAgreement(label, int(chosen), float(same / chosen), alpha, reason))
    return found


def confusion_of(paired: Table) -> Confusion:
    cells, used = paired.cells, np.flatnonzero(paired.totals)
    code, share = np.searchsorted(used, cells.value), cells.tally / (paired.sizes[cells.unit] - 1)
    together, units = np.zeros((len(used), len(used))), np.zeros((len(used), len(used)), dtype=int)
    for i, j in cells.pairs():
        np.add.at(together, (code[i], code[j]), share[i] * cells.tally[j])
        np.add.at(units, (code[i], code[j]), 1)
    together = together + together.T + np.diag(np.bincount(code, share * (cells.tally - 1)))
    units = units + units.T + np.diag(np.bincount(code[cells.tally > 1], minlength=len(used)))
    return Confusion([paired.shown(each) for each in used.tolist()], together.tolist(), units.tolist())


def character_overlap(paired: Table) -> float | None:
    """When one rater marked a character, the chance that another did too: F1 on characters."""
    cells, spans = paired.cells, Spans(paired)
    share = cells.tally / (paired.sizes[cells.unit] - 1)
    both = float((share * (cells.tally - 1)) @ spans.size[cells.value])
    for i, j in cells.pairs():
        both += 2 * float((share[i] * cells.tally[j]) @ spans.shared(cells.value[i], cells.value[j]))
    marked = float(spans.size[paired.value].sum())
    return both / marked if marked else None
