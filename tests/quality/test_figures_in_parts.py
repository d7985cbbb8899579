"""Large batches are read and summed a part at a time, which must change no figure."""

import numpy as np
import orjson
import pytest

from annotation.quality import ratings
from annotation.quality.agreement import conditions
from annotation.quality.agreement.figures import measure_batch
from annotation.quality.consensus.votes import Count
from annotation.quality.stats import consensus, raters, table
from annotation.quality.workers import figures
from bench.calibration.storing import store_annotations, store_batch, store_chats, store_labels
from datasets.models import Dataset

CHOICES = [{"key": key, "name": key} for key in "abc"]
QUESTIONS = {
    "flag": ({"type": "boolean"}, [True, False]),
    "kind": ({"type": "choice", "choices": CHOICES}, [*"abc"]),
    "ticks": ({"type": "multi", "choices": CHOICES}, [("a",), ("a", "b"), ("c",)]),
    # More values than one byte can number.
    "amount": ({"type": "number"}, range(1000)),
    "degree": ({"type": "scale", "min": 1, "max": 5, "when": {"question": "flag", "is": [True]}}, [1, 2, 5]),
}


def all_figures(batch):
    count = Count(batch, "majority", [])
    found = orjson.dumps([measure_batch(batch), figures._measure(batch)], option=orjson.OPT_SERIALIZE_NUMPY)
    return orjson.loads(found), count.outcomes(sorted(count.conversations))


def leaves(tree):
    if isinstance(tree, dict | list):
        return [leaf for each in (tree.values() if isinstance(tree, dict) else tree) for leaf in leaves(each)]
    return [tree]


def test_small_parts_give_the_figures_of_one_part(project, monkeypatch):
    dice, dataset = np.random.default_rng(0), Dataset.objects.create(project=project, name="Chats")
    chats = store_chats(dataset, [(2, {})] * 40)
    batch = store_batch(dataset, dice, {key: each[0] for key, each in QUESTIONS.items()}, raters=3)
    rows = [
        {"conversation_id": int(pk), "annotator": f"w{dice.integers(6)}"} for pk in dice.choice(chats, 120)
    ]
    annotations, turns = np.repeat(store_annotations(batch, rows), 2), np.tile([1, 3], len(rows))
    for key, (_question, values) in QUESTIONS.items():
        given = dice.random(len(turns)) < 0.9
        picks = dice.integers(len(values), size=given.sum())
        store_labels(key, annotations[given], turns[given], [values[pick] for pick in picks])
    imported = [{"conversation_id": pk, "annotator": "expert", "batch": None} for pk in chats]
    experts = np.array(store_annotations(batch, imported, "imported"))
    store_labels("kind", experts, np.ones_like(experts), dice.choice([*"abc"], len(experts)).tolist())
    whole, outcomes = all_figures(batch)
    monkeypatch.setattr(ratings, "_ANNOTATIONS_A_QUERY", 17)
    monkeypatch.setattr(table, "UNITS_A_PART", 17)
    monkeypatch.setattr(consensus, "_UNITS_A_TALLY", 17)
    monkeypatch.setattr(conditions, "_ROWS_AT_ONCE", 17)
    monkeypatch.setattr(figures, "_ROWS_AT_ONCE", 17)
    monkeypatch.setattr(raters, "_ROWS_AT_ONCE", 17)
    in_parts, outcomes_in_parts = all_figures(batch)
    assert all(headline["units"] > 3 * 17 for headline in whole[0][0].values())
    assert whole[0][0]["kind"]["references"][0]["units"] > 17
    assert leaves(in_parts) == pytest.approx(leaves(whole))
    assert outcomes_in_parts == outcomes
