"""A minority class under the default consensus. Each rater labels it as often as it occurs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from accounts.models import Project
from annotation.reports.document import Cell
from annotation.reports.services import Spec, build_report
from bench.calibration.crowds import Column, added_on_disagreement, seat_raters
from bench.calibration.storing import Dice, Outcome, Study, cells_of, covers, store_batch, store_chats
from datasets.models import Dataset

SHARE, SENSITIVITY = 0.2, 0.76
FALSE_ALARMS = SHARE * (1 - SENSITIVITY) / (1 - SHARE)
CHATS, TURNS = 60, (1, 3, 5, 7)


def minority_shares(raters: int, most: int | None, project: Project, dice: Dice, copies: int) -> list[Cell]:
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    store_chats(dataset, [(len(TURNS), {})] * CHATS)
    keys = [f"minority{copy}" for copy in range(copies)]
    questions = {key: {"type": "boolean"} for key in keys}
    batch = store_batch(dataset, dice, questions, raters=raters, max_raters=most)
    seats = seat_raters(batch, dice, TURNS)
    for key in keys:
        chances = np.repeat(dice.beta(5 * SHARE, 5 * (1 - SHARE), CHATS), len(TURNS))
        truth = (dice.random(len(chances)) < chances)[seats.unit]
        values: Column = dice.random(len(truth)) < np.where(truth, SENSITIVITY, FALSE_ALARMS)
        seats.label(key, values, added_on_disagreement(seats, values, raters) if most else None)
    tables = build_report(Spec(batch)).tables
    return [cells_of(tables[f"shares-{key}"], "Yes")[0] for key in keys]


def minority(raters: int, most: int | None, project: Project, dice: Dice, copies: int) -> Iterator[Outcome]:
    for cell in minority_shares(raters, most, project, dice, copies):
        yield "share", "interval", covers(cell, SHARE)


STUDIES: dict[str, Study] = {
    **{f"minority-{raters}": partial(minority, raters, None) for raters in (2, 3, 4)},
    "minority-adaptive": partial(minority, 2, 3),
}
