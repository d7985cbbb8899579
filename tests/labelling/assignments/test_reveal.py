"""Turn-by-turn reveal, windows, and the other things that change what a worker is sent."""

import json

import pytest

from annotation.models import Annotation, Assignment
from tests.factories.labelling import Script, Tab, crd_answers, make_batch, stored_answers


def test_later_turns_are_sent_only_as_the_earlier_ones_are_answered(project, api_as):
    script = Script(api_as, make_batch(project, turns=3, reveal=True))
    assert (script.shown, script.item["has_hidden_turns"]) == (1, True)
    assert script.send("reveal", []).status_code == 422
    assert script.send("submit", crd_answers(3)).status_code == 409
    script.send("reveal", crd_answers(1))
    assert script.shown == 2
    script.send("reveal", crd_answers(2)[1:])
    assert (script.shown, script.item["has_hidden_turns"]) == (3, False)

    changed = script.send("submit", crd_answers(3, motive="joke"))
    assert "`motive` on turn 0 was settled" in changed.json()["detail"]
    assert script.send("submit", crd_answers(3)).status_code == 200
    assert stored_answers(script.item["id"]) == crd_answers(3)
    assert Annotation.objects.get().meta == {"reveal": True}


def test_the_page_holds_no_later_turn_and_a_repeated_request_moves_on_once(project):
    tab = Tab.join(make_batch(project, turns=4, reveal=True))
    assert "Turn 1 of chat" not in tab.client.get(tab.address).text
    for _ in range(2):
        page = tab.submit(crd_answers(1), locked_turns=0).text
        assert "Turn 1 of chat" in page
        assert "Turn 2 of chat" not in page


def test_a_draft_cannot_change_what_is_settled(project):
    tab = Tab.join(make_batch(project, reveal=True))
    tab.submit(crd_answers(1))
    tab.save(tab.draft(crd_answers(motive="joke")))
    assert json.loads(tab.client.get(tab.address).context["work"])["answers"] == crd_answers()
    tab.submit(crd_answers(motive="joke"), locked_turns=1)
    assert stored_answers(tab.assignment) == crd_answers()


def test_with_reveal_the_tactics_wait_until_the_whole_conversation_is_shown(project, api_as):
    batch = make_batch(project, turns=3, scheme="dissatisfaction", options=["tactics"], reveal=True)
    script = Script(api_as, batch)
    unhappy = [
        {"turn": 1, "question": key, "value": value}
        for key, value in {"dissatisfied": True, "D_depth": 2, "overall": 2}.items()
    ]
    assert (script.shown, "tactics" in script.asked[1]) == (2, False)
    script.send("reveal", unhappy)
    assert (script.shown, "tactics" in script.asked[1]) == (3, True)
    assert script.send("submit", unhappy).status_code == 422
    tactics = {"turn": 1, "question": "tactics", "value": [{"tactic_type": "no_tactic"}]}
    assert script.send("submit", [*unhappy, tactics]).status_code == 200


def test_windows_ask_each_turn_once_with_the_earlier_turns_as_context(project, api_as):
    script = Script(api_as, make_batch(project, conversations=1, turns=8, window=4, raters=1))
    assert (script.shown, list(script.asked)) == (4, [0, 1, 2, 3])
    script.send("submit", crd_answers(4))
    script.claim()
    assert (script.shown, list(script.asked)) == (8, [4, 5, 6, 7])
    assert script.send("submit", crd_answers(8)).status_code == 422
    assert script.send("submit", crd_answers(8)[4:]).status_code == 200
    assert [each.meta for each in Annotation.objects.order_by("pk")] == [
        {"window": [0, 4]},
        {"window": [4, 8]},
    ]


def test_the_whole_conversation_is_rated_in_its_last_window_only(project, api_as):
    script = Script(api_as, make_batch(project, conversations=1, turns=8, window=4, scheme="character"))
    assert None not in script.asked
    in_character = [{"turn": turn, "question": "out_of_character", "value": False} for turn in (1, 3)]
    assert script.send("submit", in_character).status_code == 200
    script.claim()
    assert "fluency" in script.asked[None]


def test_a_window_shows_what_came_next_only_where_a_question_needs_it(project, api_as):
    settings = {"conversations": 1, "turns": 8, "window": 4, "scheme": "dissatisfaction"}
    assert Script(api_as, make_batch(project, **settings)).shown == 4
    assert Script(api_as, make_batch(project, options=["tactics"], **settings)).shown == 6


def test_replies_are_shuffled_for_each_worker_and_the_order_is_recorded(project, api_as):
    others = [{"text": f"Reply {number}", "meta": {"model": "secret-model"}} for number in range(5)]
    turns = [{"role": "assistant", "text": "The shown reply", "alternatives": others}]
    batch = make_batch(project, conversations=1, turns=turns, scheme="preference", raters=5)
    scripts = [Script(api_as, batch) for _ in range(5)]
    orders = [script.item["asked"][0]["order"] for script in scripts]
    assert len(set(map(tuple, orders))) > 1
    assert "secret-model" not in json.dumps(scripts[0].item)
    values = {"preference": 5, "preference_reason": "Clearer"}
    scripts[0].send("submit", [{"turn": 0, "question": key, "value": value} for key, value in values.items()])
    assert Annotation.objects.get().meta == {"order": {"0": orders[0]}}


@pytest.mark.parametrize(("meta", "is_free"), [({"content_warning": "Self-harm"}, True), ({}, False)])
def test_a_skip_under_a_content_warning_is_marked_and_uses_none_of_the_cap(project, meta, is_free):
    tab = Tab.join(make_batch(project, cap=1, meta=lambda number: meta))
    assert ("Self-harm" in tab.client.get(tab.address).text) is is_free
    assert "HX-Push-Url" in tab.post("skip", reason="Content warning")
    assert Assignment.objects.get(state="skipped").declined_warning is is_free


def test_a_batch_of_ones_own_chats_records_self_reports(project):
    Tab.join(make_batch(project, is_self_report=True)).submit(crd_answers())
    assert Annotation.objects.get().source == "self_report"
