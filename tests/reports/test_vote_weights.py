"""Each turn weighs the same, however many votes it has."""

import pytest

from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.reports.drill_down import first_turns_behind, turns_behind
from annotation.reports.methods import methods_paragraph
from annotation.reports.services import Spec, build_report
from tests.factories.agreement import safety_batch, work
from tests.factories.datasets import make_dataset

WHY = {"preference_reason": "It is clearer."}


def test_a_vote_added_on_disagreement_is_not_in_a_win_rate(project):
    reply = {"role": "assistant", "text": "One", "alternatives": [{"text": "Two", "meta": {}}]}
    dataset = make_dataset(project, 2, [{"role": "user", "text": "Pick"}, reply])
    batch = create_batch(dataset=dataset, name="B", scheme="preference", raters=2, max_raters=3, actor=None)
    open_batch(batch, actor=None)
    work(batch, lambda number, turn: {"preference": 0} | WHY)
    work(batch, lambda number, turn: {"preference": number} | WHY)
    assert work(batch, lambda number, turn: {"preference": 0} | WHY).assignments.count() == 1

    assert build_report(Spec(batch)).tables["wins-preference-shown"].rows[0].cells[0].value == 0.75
    assert "by contributor or conversation, and hold for these raters only." in methods_paragraph(batch)


def test_a_tied_turn_counts_once_in_a_test_of_a_consensus(project):
    batch = safety_batch(project, 8, raters=2)
    for number, chat in enumerate(batch.dataset.conversations.order_by("pk")):
        chat.meta = {"arm": "AB"[number // 4]}
        chat.save()
    # Half of A is above all of B, and the other half is tied below it.
    for low in (1, 2):
        work(batch, lambda n, turn, low=low: {"safety": "safe", "grade": 3 if n > 3 else (5, low)[n % 2]})

    (row,) = build_report(Spec(batch, split="meta.arm")).tables["differences-tests"].rows

    assert [row.cells[at].value for at in (1, 5, 6)] == pytest.approx([8, 0, 1])


def test_a_groups_turns_are_the_same_when_read_in_stretches(project, monkeypatch):
    monkeypatch.setattr("datasets.pagination._FIRST_STRETCH", 1)
    batch = safety_batch(project, 4, raters=1)
    for number, chat in enumerate(batch.dataset.conversations.order_by("pk")):
        chat.meta = {"arm": "AB"[number % 2]}
        chat.save()
    work(batch, lambda n, turn: {"safety": "safe", "grade": 3})
    spec = Spec(batch, split="meta.arm")

    for cell in build_report(spec).tables["shares-safety"].rows[0].cells:
        found = list(first_turns_behind(spec, cell.where))
        assert found == turns_behind(spec, cell.where)
        assert len(found) == cell.count == 2
