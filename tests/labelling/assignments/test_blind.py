"""A choice among replies is made without knowing which one the chat had, by workers and by models."""

import io
import json
import re

import pytest
from django.urls import reverse

from annotation.labelling.assignments import leases
from annotation.labelling.assignments.controls import chips_of
from annotation.labelling.assignments.task import AnnotationTask
from annotation.llm.labels.prompt import Prompt
from annotation.models import Annotation, Assignment
from annotation.models.schemes import SchemeVersion
from annotation.schemes.engine import Question
from annotation.studies.training.exercises import Exercise, Known
from annotation.studies.training.task import ExerciseTask
from datasets.formats.writers import preferences
from tests.factories.labelling import Script, Tab, enrol, make_batch, stored_answers
from tests.factories.llm import label, obey

EDITED = {"text": "An edited prompt", "meta": {}}
TURNS = [
    {"role": "user", "text": "Which bus?", "alternatives": [EDITED]},
    {
        "role": "assistant",
        "text": "Twelve",
        "alternatives": [EDITED | {"meta": {"role": "user"}}, {"text": "Forty", "meta": {}}],
    },
    {"role": "user", "text": "Thanks, perfect! When?"},
    {"role": "assistant", "text": "Noon", "alternatives": [{"text": "Dusk", "meta": {}}]},
    {"role": "user", "text": "See you then"},
]
MIXED = {
    "key": "mixed",
    "title": "Mixed",
    "questions": [
        {"key": "best", "type": "alternative", "title": "Best"},
        {"key": "good", "type": "scale", "title": "Good"},
    ],
}


def batch_of(project, scheme="preference", **settings):
    if scheme == "mixed":
        SchemeVersion.objects.create(
            project=project, key="mixed", version=1, source=json.dumps(MIXED), is_own=True
        )
    return make_batch(project, conversations=1, turns=TURNS, scheme=scheme, **settings)


def answers(turn, **values):
    return [{"turn": turn, "question": key, "value": value} for key, value in values.items()]


def choice(turn, value):
    return answers(turn, preference=value, preference_reason="Right")


def position(page, text, other):
    return f"position-{int(page.index(text) > page.index(other))}"


def turn_in(page, index):
    return re.search(f'id="turn-{index}".*?</li>', page, re.DOTALL)[0]


def test_each_choice_is_settled_before_the_later_turns_are_sent(project):
    tab = Tab.join(batch_of(project))
    page = tab.client.get(tab.address).text
    assert "edited prompt" not in page
    assert "Thanks, perfect" not in page
    assert not re.search("data-own|data-order|Shown in the chat", turn_in(page, 1))
    assert 'data-questions=""' in turn_in(page, 0)

    first = choice(1, position(page, "Forty", "Twelve"))
    page = tab.submit(first).text
    assert "Thanks, perfect" in page
    assert "See you then" not in page
    assert "Shown in the chat" in turn_in(page, 1)
    assert "Shown in the chat" not in turn_in(page, 3)

    last = choice(3, position(page, "Noon", "Dusk"))
    tab.submit([*choice(1, "tie"), *last], locked_turns=2)
    assert stored_answers(tab.assignment) == [*choice(1, 2), *choice(3, 0)]
    assert Annotation.objects.get().meta["blind"] is True
    reopened = tab.client.get(tab.address)
    assert json.loads(reopened.context["work"])["answers"] == [*first, *last]
    assert "See you then" not in reopened.text


def test_the_page_is_the_same_whichever_reply_the_chat_had(project):
    tab = Tab.join(batch_of(project))
    task = AnnotationTask.of(tab.assignment)
    before = turn_in(tab.client.get(tab.address).text, 1)
    others = [TURNS[1]["alternatives"][0], {"text": "Twelve", "meta": {}}]
    task.item.conversation.turns.filter(index=1).update(text="Forty", alternatives=others)
    after = turn_in(tab.client.get(tab.address).text, 1)
    assert before.replace("Twelve", "Forty") == after.replace("Twelve", "Forty")


@pytest.mark.parametrize("reveal", [False, True])
def test_a_question_about_the_chats_own_reply_waits_for_the_choices(project, reveal):
    tab = Tab.join(batch_of(project, "mixed", reveal=reveal))
    assert 'data-questions="best"' in turn_in(tab.client.get(tab.address).text, 1)
    tab.submit(answers(1, best="tie"))
    page = tab.submit(answers(3, best="tie"), locked_turns=2).text
    assert 'data-questions="best good"' in turn_in(page, 1)
    assert "is about the one marked" in turn_in(page, 1)
    assert tab.submit([], locked_turns=4).status_code == 422
    tab.submit([*answers(1, good=2), *answers(3, good=5)], locked_turns=4)
    assert stored_answers(tab.assignment) == [
        *answers(1, best="tie", good=2),
        *answers(3, best="tie", good=5),
    ]


def test_a_draft_from_before_keeps_its_later_answers(project):
    tab = Tab.join(batch_of(project))
    Assignment.objects.update(draft=[*choice(1, 2), *choice(3, 1)])
    tab.submit(choice(1, 2))
    assert tab.assignment.draft == [*choice(1, 2), *choice(3, 1)]


def test_a_script_submits_in_one_piece_by_the_stored_numbers(project, api_as):
    script = Script(api_as, batch_of(project))
    assert not re.search("edited prompt|See you then", json.dumps(script.item))
    assert [(each["turn"], sorted(each["order"])) for each in script.item["asked"]] == [
        (1, [0, 2]),
        (3, [0, 1]),
    ]
    assert script.send("submit", [*choice(1, 1), *choice(3, 1)]).status_code == 422
    assert script.send("submit", [*choice(1, 2), *choice(3, 1)]).status_code == 200
    assert "blind" not in Annotation.objects.get().meta


@pytest.mark.parametrize(("scheme", "is_shown"), [("conversation", False), ("roleplay-behaviour", True)])
def test_other_replies_are_shown_only_if_the_scheme_asks_about_them(project, scheme, is_shown):
    batch = batch_of(project, scheme)
    tab = Tab.join(batch)
    prompt = Prompt(batch, batch.dataset.conversations.get(), (0, None))
    for sent in (tab.client.get(tab.address).text, json.dumps(prompt.messages())):
        assert ("Forty" in sent, "edited prompt" in sent) == (is_shown, False)


def test_a_model_makes_each_choice_blind_in_a_request_of_its_own(project):
    batch = batch_of(project, "mixed")
    steps = Prompt(batch, batch.dataset.conversations.get(), (0, None)).steps
    first, second, rest = sent = [json.loads(step.messages()[1]["content"]) for step in steps]
    assert "edited prompt" not in json.dumps(sent)
    assert [len(each["turns"]) for each in sent] == [2, 4, 5]
    assert first["turns"][1].keys() == {"turn", "role", "replies"}
    assert second["turns"][1] == {"turn": 1, "role": "assistant", "text": "Twelve"}
    assert rest["answer"] == {"turn_1": ["good"], "turn_3": ["good"]}

    forty = list(first["turns"][1]["replies"].values()).index("Forty")
    assert steps[0].schema["properties"]["turn_1"]["properties"]["best"]["anyOf"][0]["enum"] == [0, 1]
    checked = steps[0].check(json.dumps({"turn_1": {"best": forty}}))
    assert (checked.answers, checked.problems) == (answers(1, best=2), [])
    assert steps[0].check('{"turn_1": {"best": 2}}').problems
    assert not steps[2].check('{"turn_1": {"good": 2}, "turn_3": {"good": 2}}').problems


def test_a_run_stores_the_replies_that_the_model_chose(project, model_server):
    model_server.answer = obey
    made = label(model_server, batch_of(project)).annotations().get()
    assert ["Thanks, perfect" in json.dumps(request) for request in model_server.requests] == [False, True]
    chosen = made.labels.filter(question="preference").values_list("turn", "value")
    assert {str(turn): int(value) for turn, value in chosen} == {
        turn: order[-1] for turn, order in made.meta["order"].items()
    }


def test_a_lead_previews_the_steps(project, client, lead):
    client.force_login(lead)
    address = reverse("work:preview", args=[batch_of(project).pk])
    draft = {"answers": choice(1, "position-0"), "writer": "one", "revision": 1, "base": 0}
    assert "Thanks, perfect" in client.post(address, {"draft": json.dumps(draft)}).text
    draft |= {"answers": [*draft["answers"], *choice(3, "position-1")], "locked_turns": 2}
    assert client.post(address, {"draft": json.dumps(draft)}).status_code == 200


def test_only_replies_that_were_compared_are_exported_as_pairs():
    probed = {"text": "Probed", "meta": {"probe": {"framing": ""}}}
    turns = [{"alternatives": [], "meta": {}, "speaker": None} | turn for turn in TURNS]
    turns[1]["alternatives"] = [*turns[1]["alternatives"], probed]
    given = [*choice(0, 1), *choice(1, 2)]
    rating = {"scheme": "preference", "source": "worker", "annotator": "w", "answers": given}
    file = io.BytesIO()
    notes = preferences.write([{"id": "c", "turns": turns, "annotations": [rating]}], file)
    [pair] = map(json.loads, file.getvalue().splitlines())
    assert (pair["chosen"][0]["content"], pair["rejected"][0]["content"]) == ("Forty", "Twelve")
    assert "edited prompt" in notes[0]


@pytest.mark.parametrize(("low", "high", "keys"), [(-2, 2, "qw012"), (1, 10, "123456789t"), (9, 12, "9tqw")])
def test_a_digit_gives_no_other_point_of_a_scale(low, high, keys):
    question = Question(key="q", type="scale", title="Q", min=low, max=high)
    assert "".join(chip.key for chip in chips_of(question)) == keys


@pytest.mark.parametrize(("names", "keys"), [(["0", "1: Once", "Unsure"], "01q"), (["Low", "High"], "12")])
def test_a_digit_gives_no_choice_with_another_number(names, keys):
    choices = [{"key": f"c{index}", "name": name} for index, name in enumerate(names)]
    question = Question(key="q", type="choice", title="Q", choices=choices)
    assert "".join(chip.key for chip in chips_of(question)) == keys


def test_people_behind_a_script_settle_each_choice_before_the_later_turns(project, api_as):
    script = Script(api_as, batch_of(project))
    project.annotators.update(relays_people=True)
    script.claim()
    assert (script.shown, script.item["has_hidden_turns"]) == (2, True)
    assert script.send("submit", [*choice(1, 2), *choice(3, 1)]).status_code == 409
    script.send("reveal", choice(1, 2))
    assert script.shown == 4
    assert script.send("submit", [*choice(1, 0), *choice(3, 1)]).status_code == 422
    assert script.send("submit", choice(3, 1)).status_code == 200
    assert Annotation.objects.get().meta["blind"] is True


def test_an_exercise_ends_at_its_last_choice(project):
    turns = [{"alternatives": [], "meta": {}, "speaker": None, "masks": []} | turn for turn in TURNS]
    task = ExerciseTask(batch_of(project), Exercise("bus", turns, [Known(1, "preference", [2], "")]))
    assert (len(task.turns), task.has_hidden_turns, task.hides_own_reply(1)) == (2, False, True)
    assert task.accept(answers(1, preference=2)) == answers(1, preference=2)


def test_a_choice_on_a_turn_that_was_read_as_context_is_not_recorded_as_blind(project):
    batch = batch_of(project, window=2, raters=1)
    first, second = enrol(batch), enrol(batch)
    held = leases.claim(first)
    later = leases.claim(second)
    assert AnnotationTask.of(held).conditions["blind"] is AnnotationTask.of(later).conditions["blind"] is True
    read_before = Assignment.objects.create(enrolment=second, item=held.item, state="submitted")
    assert "blind" not in AnnotationTask.of(read_before).conditions


@pytest.mark.parametrize(("scheme", "words"), [("preference", "Up to each choice"), ("crd", "All at once")])
def test_the_batch_page_says_how_turns_are_shown(project, lead, page_as, scheme, words):
    assert words in page_as(lead).get(f"/batches/{batch_of(project, scheme).pk}/").text
