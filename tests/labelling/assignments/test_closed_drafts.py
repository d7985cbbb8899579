"""A closed batch keeps no text as it was typed."""

import pytest

from annotation.labelling.batches.lifecycle import close_batch, open_batch
from tests.factories.labelling import Tab, stored_answers
from tests.factories.privacy import chat, imported, notes, notes_batch, places_holding


@pytest.fixture
def dataset(project, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    turns = [{"role": role, "text": "Hi."} for role in ("user", "assistant") * 2]
    return imported(project, [chat("c1", turns=turns)])


def test_closing_drops_typed_text_and_keeps_the_other_answers(dataset, lead):
    batch = notes_batch(dataset)
    tab = Tab.join(batch)
    tab.save(tab.draft(notes(why="Zorla", what="Quillon", age=40)))
    close_batch(batch, actor=lead)
    assert places_holding("Zorla", "Quillon") == set()

    assert tab.save(tab.draft(notes(why="Zorla again", what="Quillon", age=41))).status_code == 204
    assert places_holding("Zorla", "Quillon") == set()
    open_batch(batch, actor=lead)
    assert [answer["value"] for answer in tab.assignment.draft] == [True, [{"grave": False}], 41]


def test_a_page_that_is_open_at_the_close_still_submits_its_text(dataset, lead):
    batch = notes_batch(dataset)
    tab, answers = Tab.join(batch), notes(why="Too short") + notes(turn=3)
    tab.save(tab.draft(answers))
    close_batch(batch, actor=lead)
    assert tab.submit(answers).status_code == 200
    assert stored_answers(tab.assignment) == answers


def test_text_typed_over_a_submitted_answer_goes_back_to_that(dataset, lead):
    batch = notes_batch(dataset)
    tab, answers = Tab.join(batch), notes(why="Too short", what="Rude") + notes(turn=3)
    tab.submit(answers)
    tab.save(tab.draft(notes(why="Zorla", what="Rude") + notes(turn=3, what="Quillon")))
    close_batch(batch, actor=lead)
    assert places_holding("Zorla", "Quillon") == set()
    assert tab.assignment.draft[:4] == answers


def test_work_with_settled_text_can_be_finished_after_reopening(dataset, lead):
    batch = notes_batch(dataset, reveal=True)
    tab = Tab.join(batch)
    tab.submit(notes(why="Zorla", what="Quillon"))
    close_batch(batch, actor=lead)
    assert places_holding("Zorla", "Quillon") == set()

    open_batch(batch, actor=lead)
    tab.submit(notes(turn=3), locked_turns=2)
    hidden = "[MASKED: USER CONTENT]"
    assert stored_answers(tab.assignment) == notes(why=hidden, what=hidden) + notes(turn=3)
