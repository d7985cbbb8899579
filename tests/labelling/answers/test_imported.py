import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.exports.contents import Contents
from annotation.models import Annotation, Label
from datasets.hooks import store_labels
from datasets.records import load_records
from tests.factories.datasets import make_dataset


def annotation(*answers, **fields):
    given = [dict(zip(("turn", "question", "value"), answer, strict=True)) for answer in answers]
    return {"scheme": "crd", "annotator": "x", "source": "imported", "answers": given} | fields


def store(dataset, **labels):
    """Gives every conversation the same labels, and returns the remarks."""
    conversations = dataset.conversations.in_bulk()
    imported = [
        (conversations[pk], record | labels) for pk, record in load_records(dataset.conversations.all())
    ]
    return [remark for _, remark in store_labels(dataset, imported)]


def stored(dataset):
    return list(Contents(dataset))


def test_annotations_come_back_as_they_were_given(project):
    dataset = make_dataset(project)
    annotations = [
        annotation((1, "naturalness", "nat"), (0, "motive", "joke"), source="expert", scheme_version=1),
        annotation(annotator="silent"),
        annotation(
            *(
                (None, "q", value)
                for value in (5.0, 5, True, None, "", "5", "a\tb\\\n😀", [{"end": 4}], 2**63)
            ),
            scheme="own",
            source="model",
            meta={"temperature": 0.5},
        ),
    ]
    assert store(dataset, annotations=annotations) == []
    for record in stored(dataset):
        assert json.dumps(record["annotations"], sort_keys=True) == json.dumps(annotations, sort_keys=True)


@pytest.mark.parametrize(
    "fields",
    [
        {"scheme": "crd", "method": "majority", "confidence": 0.0},
        {},
        {"scheme": None, "method": "", "confidence": None},
        {"scheme": 7, "method": "m" * 500, "confidence": "high", "judge": {"name": "j"}},
        {"confidence": True},
    ],
)
def test_resolutions_come_back_as_they_were_given(project, fields):
    dataset = make_dataset(project, 1)
    resolutions = [{"turn": None, "question": "fluency", "value": 4} | fields]
    store(dataset, resolutions=resolutions)
    assert json.dumps(stored(dataset)[0]["resolutions"], sort_keys=True) == json.dumps(
        resolutions, sort_keys=True
    )


def test_answers_that_do_not_fit_are_kept_and_named_but_not_quoted(project):
    dataset = make_dataset(project, 1)
    unfit = annotation((0, "motive", "my secret"), (1, "secret question", 3), (1, "naturalness", "nat"))
    [remark] = store(dataset, annotations=[annotation((0, "motive", "convo")), unfit])
    assert "annotations[1]" in remark
    assert "motive on turns[0], an unknown question on turns[1]." in remark
    assert "secret" not in remark
    assert stored(dataset)[0]["annotations"][1] == unfit


def test_a_remark_stays_short(project):
    dataset = make_dataset(project, 1, turns=60)
    [remark] = store(dataset, annotations=[annotation(*((turn, "motive", 1) for turn in range(0, 60, 2)))])
    assert "and 20 more" in remark


def test_over_long_names_are_shortened_and_stay_apart(project):
    dataset = make_dataset(project, 1)
    long = [annotation((0, "q" * 300, 1), scheme="s" * 201, annotator="é" * 250 + end) for end in "ab"]
    remarks = store(dataset, annotations=long)
    assert [("shortened" in remark) for remark in remarks] == [True, True]
    assert len(set(Annotation.objects.values_list("annotator"))) == 2
    rows = Label.objects.values_list("question", "annotation__scheme", "annotation__annotator")
    assert {len(name) for row in rows for name in row} == {200}


def test_more_conversations_cost_no_more_queries(project):
    counts = []
    for size in (2, 30):
        dataset = make_dataset(project, size)
        with CaptureQueriesContext(connection) as queries:
            store(dataset, annotations=[annotation((0, "motive", "convo"), scheme_version=9)])
        counts.append(len(queries))
    assert counts[0] == counts[1]
