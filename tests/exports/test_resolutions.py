import csv
import io

import pytest

from annotation.quality.consensus.resolutions import resolve_batch, set_method
from common.refusal import Refusal
from tests.factories.datasets import import_files
from tests.factories.exports import content, records
from tests.factories.labelling import annotate, bare_batch

VOTES = {"raters": 3, "votes": [{"value": "convo", "count": 3}]}
MOTIVE = {"scheme": "crd", "turn": 0, "question": "motive", "value": "convo"}


@pytest.fixture
def first(batch):
    set_method(batch, "majority", actor=None)
    return batch.dataset.conversations.order_by("pk")[0]


def test_a_batch_holds_its_own_resolutions_and_a_dataset_names_each_batch(batch, first, exported):
    annotate(first, batch=bare_batch(batch.dataset, name="Round two"))
    own = records(exported(batch=batch))[0]["resolutions"]
    assert (len(own), own[0]) == (2, MOTIVE | VOTES | {"method": "majority", "confidence": 1})
    every = records(exported(dataset=batch.dataset))[0]["resolutions"]
    assert [each["batch"] for each in every] == ["Round one"] * 2 + ["Round two"] * 2


def test_an_adjudication_takes_the_place_of_the_consensus(batch, first, exported):
    batch.resolutions.create(conversation=first, **MOTIVE | {"value": '"other"'}, method="adjudicated")
    motive, _naturalness = records(exported(batch=batch))[0]["resolutions"]
    assert motive == MOTIVE | VOTES | {"value": "other", "method": "adjudicated"}


def test_the_bytes_do_not_depend_on_what_was_resolved_before(batch, first, exported):
    before = content(exported(batch=batch))
    passing = annotate(first, "a-4", [(0, "motive", "convo")], batch=batch)
    resolve_batch(batch)
    passing.delete()
    assert content(exported(batch=batch)) == before


def test_resolutions_survive_an_import(project, batch, exported):
    export = exported(dataset=batch.dataset)
    again = exported(dataset=import_files(project, {"labels.jsonl": content(export)}))
    assert records(export)[0]["resolutions"] == records(again)[0]["resolutions"]


@pytest.mark.parametrize("asked", ["surplus", "excluded", "gold"])
def test_each_option_lets_in_only_its_own_kind(batch, first, exported, asked):
    for kind in ("surplus", "excluded", "gold"):
        annotate(first, kind, batch=batch, **{f"is_{kind}": True})
    annotate(first, "both", batch=batch, is_surplus=True, is_excluded=True)
    record = records(exported(batch=batch, **{f"include_{asked}": True}))[0]
    assert [(each["annotator"], each["meta"]) for each in record["annotations"][3:]] == [
        (asked, {asked: True})
    ]
    assert record["resolutions"][0]["raters"] == 3
    with pytest.raises(Refusal, match="cannot mark"):
        exported("csv", batch=batch, **{f"include_{asked}": True})


def test_resolved_csv_has_a_row_for_each_resolution(batch, first, exported):
    rows = list(csv.DictReader(io.StringIO(content(exported("resolved-csv", batch=batch)).decode())))
    assert len(rows) == 4
    assert rows[0] == MOTIVE | {
        "conversation": first.name,
        "turn": "0",
        "role": "user",
        "text": first.turns.get(index=0).text,
        "method": "majority",
        "confidence": "1.0",
        "raters": "3",
        "votes": '[{"count": 3, "value": "convo"}]',
        "batch": "Round one",
    }
