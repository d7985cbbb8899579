"""How well raters agree on one question, overall and over time. See docs/reference/agreement.md.

The sequences are parallel, with one entry for each answer. Values are numbers at the ordinal, interval
and ratio levels, lists for "masi", and lists of {"start", "end"} for "spans". None is a missing answer.
Figures for single raters are in raters.py and pairs.py.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from annotation.quality.stats import interpretation
from annotation.quality.stats.alpha import estimate_alpha
from annotation.quality.stats.categories import (
    MAX_LISTED_VALUES,
    Confusion,
    LabelAgreement,
    agreement_by_label,
    character_overlap,
    confusion_of,
    kappa_and_ac1,
    raw_agreement,
)
from annotation.quality.stats.interpretation import band, read_agreement
from annotation.quality.stats.table import RatingTable, count_each, tabulate


@dataclass
class Agreement:
    level: str
    # These four count only what can be compared: units with two answers or more.
    units: int
    answers: int
    raters: int
    clusters: int
    lone_units: int
    alpha: float | None = None
    ci: tuple[float, float] | None = None
    is_rare: bool = False
    band: str = "undefined"
    reading: str = ""
    raw: float | None = None
    fleiss_kappa: float | None = None
    gwet_ac1: float | None = None
    overlap: float | None = None
    labels: list[LabelAgreement] | None = None
    confusion: Confusion | None = None
    # For the name of every field above that is None, why.
    reasons: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Slice:
    # The earliest and latest places, in the caller's sequences, at which one of its clusters was completed.
    first: int
    last: int
    units: int
    clusters: int
    alpha: float | None
    ci: tuple[float, float] | None
    raw: float
    reason: str | None


def measure_agreement(
    units: Sequence[Hashable],
    raters: Sequence[Hashable],
    values: Sequence[Any],
    *,
    level: str,
    clusters: Sequence[Hashable] | None = None,
    resamples: int = 1000,
    seed: int = 0,
    categories: int | None = None,
) -> Agreement:
    return agreement_in(tabulate(units, raters, values, level, clusters), resamples, seed, categories)


def agreement_in(
    table: RatingTable, resamples: int = 1000, seed: int = 0, categories: int | None = None
) -> Agreement:
    """`categories` is how many options were on offer, for AC1; by default, how many were used."""
    paired = table.pairable()
    alpha = estimate_alpha(paired, resamples, seed)
    found = Agreement(
        level=table.level,
        units=len(paired.sizes),
        answers=len(paired.unit),
        raters=int(np.count_nonzero(count_each(paired.rater, len(paired.raters)))),
        clusters=paired.clusters,
        lone_units=len(table.sizes) - len(paired.sizes),
        alpha=alpha.value,
        ci=alpha.ci,
        band=band(alpha.value, alpha.ci),
        reading=read_agreement(alpha.value, alpha.ci, clusters=paired.clusters),
    )
    if alpha.reason == interpretation.RARE:
        found.is_rare, found.band, found.reading = True, "undefined", interpretation.RARE
    if alpha.reason:
        found.reasons["ci"] = alpha.reason
        if alpha.value is None:
            found.reasons["alpha"] = alpha.reason
            found.reading += f" {alpha.reason}"
    if found.units:
        found.raw = raw_agreement(paired)
        _add_kappas(found, table, found.raw, categories or 0)
        _add_detail(found, paired)
    else:
        others = ("raw", "fleiss_kappa", "gwet_ac1", "overlap", "labels", "confusion")
        found.reasons |= dict.fromkeys(others, interpretation.NO_OVERLAP)
    return found


def drift_in(
    table: RatingTable, *, slices: int = 8, min_clusters: int = 10, resamples: int = 1000, seed: int = 0
) -> list[Slice]:
    """Alpha in up to `slices` runs of whole clusters, placed by their last answer. Pass answers in order."""
    table = table.pairable()
    if not table.clusters:
        return []
    completed = np.zeros(table.clusters, dtype=table.position.dtype)
    np.maximum.at(completed, table.cluster_of_unit[table.unit], table.position)
    found = []
    for run in np.array_split(np.argsort(completed), max(1, min(slices, table.clusters // min_clusters))):
        part = table.only(np.isin(table.cluster_of_unit, run))
        alpha = estimate_alpha(part, resamples, seed)
        found.append(
            Slice(
                first=int(completed[run[0]]),
                last=int(completed[run[-1]]),
                units=len(part.sizes),
                clusters=len(run),
                alpha=alpha.value,
                ci=alpha.ci,
                raw=raw_agreement(part),
                reason=alpha.reason,
            )
        )
    return found


def _add_kappas(found: Agreement, table: RatingTable, raw: float, categories: int) -> None:
    reason = interpretation.NOT_CATEGORIES if table.level == "spans" else found.reasons.get("alpha")
    if reason:
        found.reasons |= dict.fromkeys(("fleiss_kappa", "gwet_ac1"), reason)
    else:
        used = int(np.count_nonzero(table.totals))
        found.fleiss_kappa, found.gwet_ac1 = kappa_and_ac1(table, raw, max(categories, used))


def _add_detail(found: Agreement, paired: RatingTable) -> None:
    if paired.level == "spans":
        found.reasons |= dict.fromkeys(("labels", "confusion"), interpretation.NOT_CATEGORIES)
        found.overlap = character_overlap(paired)
        if found.overlap is None:
            found.reasons["overlap"] = interpretation.NOTHING_MARKED
        return
    found.reasons["overlap"] = interpretation.NOT_SPANS
    few = np.count_nonzero(paired.totals) <= MAX_LISTED_VALUES
    if few or paired.level == "masi":
        found.labels = agreement_by_label(paired)
    else:
        found.reasons["labels"] = interpretation.TOO_MANY_VALUES
    if few:
        found.confusion = confusion_of(paired)
    else:
        found.reasons["confusion"] = interpretation.TOO_MANY_VALUES
