"""Agreement with raters added on disagreement: among workers, and between them and a model."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import multivariate_normal, norm

from accounts.models import Project
from annotation.quality.agreement.figures import measure_batch
from annotation.reports.services import Spec, build_report
from bench.calibration.crowds import added_on_disagreement, cut, seat_raters
from bench.calibration.storing import (
    Dice,
    Outcome,
    cells_of,
    covers,
    store_annotations,
    store_batch,
    store_chats,
    store_labels,
)
from datasets.models import Dataset

HARD = 0.25
# How often a rater sees the right one of four labels, in a hard and an easy chat. Otherwise they guess.
CLARITY = (0.39, 0.95)
# Two raters agree beyond chance where both see it: 0.715.
TRUE_ALPHA = HARD * CLARITY[0] ** 2 + (1 - HARD) * CLARITY[1] ** 2


def alpha(project: Project, dice: Dice, copies: int, chats: int = 100) -> Iterator[Outcome]:
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    store_chats(dataset, [(3, {})] * chats)
    keys = [f"label{copy}" for copy in range(copies)]
    question = {"type": "choice", "choices": [{"key": key, "name": key} for key in "abcd"]}
    batch = store_batch(dataset, dice, dict.fromkeys(keys, question), raters=2, max_raters=5)
    seats = seat_raters(batch, dice, (1, 3, 5))
    for key in keys:
        clarity = np.where(dice.random(chats) < HARD, *CLARITY)[seats.chat]
        truth, guess = dice.integers(4, size=3 * chats)[seats.unit], dice.integers(4, size=len(clarity))
        given = np.where(dice.random(len(clarity)) < clarity, truth, guess)
        seats.label(key, np.array([*"abcd"])[given], added_on_disagreement(seats, given))
    for found in measure_batch(batch)[0].values():
        yield "alpha", "interval", found["ci"] and bool(found["ci"][0] <= TRUE_ALPHA <= found["ci"][1])


PEOPLE_SAY, MODEL_SAYS = 0.3, 0.4
LENIENCY, NOISE = 0.05, 0.2


def _same(first: float, second: float) -> float:
    """How often two raters agree, who say yes this often."""
    shared = 1 - LENIENCY - NOISE
    both = multivariate_normal(cov=[[1, shared], [shared, 1]]).cdf(norm.ppf([first, second]))
    return float(1 - first - second + 2 * both)


def sources(project: Project, dice: Dice, copies: int, chats: int = 100) -> Iterator[Outcome]:
    """The model is as noisy as a worker, and says yes more often."""
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    ids = store_chats(dataset, [(2, {})] * chats)
    keys = [f"flag{copy}" for copy in range(copies)]
    batch = store_batch(dataset, dice, {key: {"type": "boolean"} for key in keys}, raters=2, max_raters=3)
    seats = seat_raters(batch, dice, (1, 3))
    rows = [{"conversation_id": pk, "annotator": "m", "batch": None} for pk in ids]
    model = np.repeat(store_annotations(batch, rows, "model"), 2)
    own, first = LENIENCY + NOISE, seats.seat == 0
    for key in keys:
        seen = (1 - own) ** 0.5 * seats.normals(dice, chat=0.4)
        errors = own**0.5 * seats.leniency(dice, LENIENCY / own)(dice.normal(size=len(seen)))
        given = cut(seen + errors, (1 - PEOPLE_SAY, PEOPLE_SAY)) == 1
        seats.label(key, given, added_on_disagreement(seats, given))
        says = cut(seen[first] + own**0.5 * dice.normal(size=len(model)), (1 - MODEL_SAYS, MODEL_SAYS)) == 1
        store_labels(key, model, seats.turn[first], says.tolist())
    tables = build_report(Spec(batch, "workers")).tables
    same, among = _same(PEOPLE_SAY, MODEL_SAYS), _same(PEOPLE_SAY, PEOPLE_SAY)
    chance = PEOPLE_SAY * MODEL_SAYS + (1 - PEOPLE_SAY) * (1 - MODEL_SAYS)
    truths = {"same": same, "kappa": (same - chance) / (1 - chance), "among": among}
    for key in keys:
        for kind, cell in zip(truths, cells_of(tables["model1-agreement"], key)[1:], strict=True):
            yield kind, "interval", covers(cell, truths[kind])
        yield "share", "interval", covers(cells_of(tables[f"model1-shares-{key}"], "Yes")[1], PEOPLE_SAY)
