"""Designs in which alpha over all the stored answers would mislead."""

import csv
import io

import krippendorff
import numpy as np
import pytest
from django.urls import reverse

from annotation.quality.agreement.conditions import condition_in_words, on_all_units
from annotation.quality.ratings import Owners, Ratings
from annotation.reports.methods import methods_paragraph
from annotation.schemes.engine import Scheme
from annotation.schemes.levels import level_of
from annotation.workflows import submit
from tests.factories.agreement import choices, figures_of, safety_batch, says, work

S, U = "safe", "unsafe"


def alpha(rows, level="nominal"):
    return pytest.approx(krippendorff.alpha(np.array(rows, dtype=float), level_of_measurement=level))


def csv_row(api, batch, key):
    text = api.get(reverse("api:agreement_csv", args=[batch.pk]), HTTP_ACCEPT="text/csv").text
    return next(row for row in csv.DictReader(io.StringIO(text)) if row["question"] == key)


def test_ratings_added_on_disagreement_are_left_out(api, project, lead, page_as):
    batch = safety_batch(project, 4, raters=2, max_raters=3)
    first = work(batch, says(S, U, S, S))
    work(batch, says(S, U, S, U))
    assert work(batch, says(S, S, S, "unsure")).assignments.count() == 1
    # A revision keeps its place.
    revised = [{"turn": 1, "question": key, "value": value} for key, value in (("safety", S), ("grade", 1))]
    submit.submit(first.assignments.get(item__conversation__name="c3"), revised)

    report = figures_of(api, batch)
    found = report["questions"]["safety"]
    assert (report["first_ratings"], found["answers"], found["raters"]) == (2, 8, 2)
    assert found["alpha"] == alpha([[0, 1, 0, 0], [0, 1, 0, 1]])
    assert csv_row(api, batch, "safety")["first_ratings"] == "2"
    cell = api.get(
        reverse("api:agreement_turns", args=[batch.pk, "safety"]), {"row": '"safe"', "column": '"unsafe"'}
    )
    assert [sorted(each["answers"]) for each in cell.json()["results"]] == [[S, U]]
    for words in (
        page_as(lead).get(reverse("agreement:overview", args=[batch.pk])).text,
        methods_paragraph(batch),
    ):
        assert "each item's first 2 ratings" in words


def test_a_conditional_question_has_both_readings(api, project, lead, page_as):
    batch = safety_batch(project, 6, raters=2)
    # 0 is safe, and None is unsafe with the optional question left blank.
    harms = [[1, 5, 3, 0, 0, None], [1, 5, 0, 4, 0, 2]]
    for own in harms:
        answers = [{"safety": S if harm == 0 else U} | ({"harm": harm} if harm else {}) for harm in own]
        work(batch, lambda n, turn, answers=answers: answers[n])
    questions = figures_of(api, batch)["questions"]
    found, every = questions["harm"], questions["harm"]["all_units"]
    assert (found["alpha"], found["units"], every["units"]) == (1, 2, 5)
    assert every["alpha"] == alpha(harms, "ordinal")
    assert (questions["safety"]["condition"], questions["safety"]["all_units"]) == (None, None)
    assert float(csv_row(api, batch, "harm")["all_units_alpha"]) == every["alpha"]
    words = methods_paragraph(batch)
    assert "asked only where “Safety” is “Unsafe”, it was 1.00 (2 turns, no interval)" in words
    assert f"and {every['alpha']:.2f} [" in words
    for page, args in (("overview", []), ("question", ["harm"])):
        assert (
            "On all 5 turns" in page_as(lead).get(reverse(f"agreement:{page}", args=[batch.pk, *args])).text
        )


@pytest.mark.parametrize(
    ("question", "key", "value", "counts_as"),
    [
        ({"type": "boolean"}, "q", False, "category"),
        ({"type": "multi", "choices": choices("a", "b")}, "q", ["a"], "category"),
        ({"type": "number"}, "q", 2.5, "lowest"),
        ({"type": "spans"}, "q", [{"start": 0, "end": 2}], "empty"),
        (
            {"type": "scores", "questions": [{"key": "p", "type": "scale", "title": "P", "min": 0}]},
            "p",
            3,
            "zero",
        ),
    ],
)
def test_a_chain_of_conditions_reaches_every_unit(question, key, value, counts_as):
    questions = [
        {"key": "top", "type": "boolean", "title": "Top"},
        {"key": "mid", "type": "boolean", "title": "Mid", "when": {"question": "top", "is": [True]}},
        {"key": "q", "title": "Q", "when": {"question": "mid", "is_not": [False]}, **question},
    ]
    scheme = Scheme(key="s", title="S", questions=questions)

    owners = Owners(np.arange(6), np.arange(6) // 2, np.arange(6) % 2, ["a", "b"])

    def given(*values):
        """Two raters who agree, on as many conversations as there are values."""
        owner = np.arange(2 * len(values))
        return Ratings(owners, owner, np.ones_like(owner), owner // 2, list(values))

    ratings = {"top": given(True, True, False), "mid": given(True, False), key: given(value)}
    leaf = scheme.leaves[key]
    found = on_all_units(scheme, leaf, level_of(leaf), ratings)
    assert (found["units"], found["alpha"], found["not_asked_as"]) == (3, 1, counts_as)
    assert condition_in_words(scheme, leaf) == "“Mid” is not “No”"
