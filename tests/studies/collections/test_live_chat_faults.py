"""A role-play at its limit on spending, and with a model that fails."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.batches import Batch
from annotation.models.chats import ChatSetup, Exchange, Reservation
from annotation.models.llm import Endpoint
from annotation.studies.collections.chat import assignment, budget, messages
from annotation.studies.collections.chat import replies as chat_replies
from datasets.models import Conversation
from tests.factories.collections import Chatter, make_role_play
from tests.factories.studies import CODES, Worker
from tests.stand_ins.models import AZURE_FILTER, BAD_KEY, NO_CREDIT, OPENROUTER_FLAGGED, REFUSAL, Fault, Say


@pytest.fixture
def model(model_server):
    return model_server


@pytest.fixture
def setup(project, lead, model, settings):
    settings.EMAIL_HOST = "mail.example.org"
    setup = make_role_play(project, lead, model, least_turns=3, most_turns=200)
    setup.conditions.exclude(name="No role").update(is_active=False)
    return setup


def batch_of(setup):
    return Batch.objects.get(pk=setup.pk)


def limit(setup, **limits):
    ChatSetup.objects.filter(pk=setup.pk).update(**limits)
    setup.refresh_from_db()


def begin(chatter):
    chatter.send("Hello")
    return chat_replies._begin(chatter.chat.exchanges.get().pk, 1)


def room_for_one(setup):
    """A call under way, and a limit that leaves no room for a second beside it."""
    call = begin(Chatter(setup))
    limit(setup, spending_limit=round(call.reservation.amount * Decimal("1.5"), 4))
    return call


def test_a_reply_waits_for_an_overlapping_one_and_the_study_stays_open(setup, monkeypatch):
    first = room_for_one(setup)
    second, seen = Chatter(setup), []

    def while_waiting(seconds):
        seen.append((second.view()["phase"], budget.is_used_up(setup)))
        chat_replies._end(first, chat_replies._read(first))

    monkeypatch.setattr(chat_replies.time, "sleep", while_waiting)
    assert second.say("Hello")["phase"] == "yours"
    assert seen == [("replying", False)]
    assert not Reservation.objects.exists()
    assert Chatter(setup).say("Hello")["phase"] == "yours"


def test_a_dead_workers_reservation_holds_nobody_for_ever(setup, monkeypatch):
    room_for_one(setup)
    monkeypatch.setattr(chat_replies, "LOOKS_AT_THE_LIMIT", 2)
    monkeypatch.setattr(chat_replies, "WRITE_SECONDS", 0)
    second = Chatter(setup)
    assert second.say("Hello")["phase"] == "failed"
    Reservation.objects.update(made_at=timezone.now() - timedelta(hours=1))
    assert second.retry()["phase"] == "over"


def test_a_thinking_model_comes_within_one_reply_of_the_limit(setup, model, lead, page_as, mailoutbox):
    model.behave("gemini")
    model.thinking = 200
    Endpoint.objects.update(thinking_tokens=200)
    limit(setup, spending_limit=Decimal("0.3"))
    chatter = Chatter(setup)
    while chatter.say("Hello")["phase"] == "yours":
        pass
    replies = [each.meta for each in chatter.chat.exchanges.filter(state="done")]
    assert {each["completion_tokens"] for each in replies} == {205}
    billed = sum(Decimal(10 * each["prompt_tokens"] + 100 * 205) for each in replies) / 1_000_000
    assert round(budget.spent_by(setup), 10) == billed
    assert Decimal("0.23") < billed <= Decimal("0.3")
    assert "limit on spending" in page_as(lead).get(batch_of(setup).get_absolute_url()).text
    assert [(each.to, "limit on spending" in each.subject) for each in mailoutbox] == [([lead.email], True)]


def test_a_trial_that_does_not_fit_shuts_nobody_out(setup, lead):
    boss = setup.conditions.get(name="Boss")
    boss.max_tokens = 30_000
    limit(setup, spending_limit=1)
    trial = assignment.start_trial(boss, actor=lead)
    messages.send_message(trial, number=0, text="Hello")
    chat_replies.write_reply(Exchange.objects.get().pk, 1)
    trial.refresh_from_db()
    assert trial.ending == "spending"
    assert Chatter(setup).say("Hello")["phase"] == "yours"


def test_a_reply_that_nobody_waits_for_is_billed_as_the_server_counted(setup, model):
    model.script("three words here")
    chatter = Chatter(setup)
    call = begin(chatter)
    chatter.withdraw()
    call.draft.is_unwanted = True
    chat_replies._end(call, chat_replies._read(call))
    sent = sum(len(each["content"].split()) for each in model.requests[0]["messages"])
    assert round(budget.spent_by(setup), 10) == Decimal(10 * sent + 100 * 3) / 1_000_000
    assert not Exchange.objects.exists()


def test_thinking_is_neither_shown_nor_kept(setup, model):
    model.script(Say("<think>They want a secret.</think>Good morning."))
    chatter = Chatter(setup)
    call = begin(chatter)
    chat_replies._end(call, chat_replies._read(call))
    assert "".join(call.draft.pieces) == Exchange.objects.get().reply == "Good morning."


@pytest.mark.parametrize(
    ("fault", "said"), [(BAD_KEY, "key"), (NO_CREDIT, "credit"), (Fault(404), "404"), (None, "removed")]
)
def test_a_model_that_cannot_be_used_pauses_the_study(
    setup, model, lead, page_as, api_as, mailoutbox, fault, said
):
    talker, newcomer = Chatter(setup), Chatter(setup)
    talker.say("One")
    model.answer = lambda body: fault
    if fault is None:
        Endpoint.objects.all().delete()
    views = [talker.say("Two"), newcomer.say("Hello")]
    assert [(view["phase"], view["may_finish"], view["has_reply"]) for view in views] == [
        ("blocked", True, True),
        ("blocked", True, False),
    ]
    batch = batch_of(setup)
    assert (batch.state, said in batch.pause_reason) == ("paused", True)
    assert batch.pause_reason in page_as(lead).get(batch.get_absolute_url()).text.replace("&#x27;", "'")
    assert api_as(lead).get(f"/api/v1/collections/{setup.pk}/").json()["pause_reason"] == batch.pause_reason
    assert [batch.pause_reason in each.body for each in mailoutbox] == [True]
    assert CODES["completed"] in talker.finish().text
    assert CODES["no_work"] in newcomer.finish().text
    assert newcomer.participation.work_seconds > 0
    assert CODES["completed"] not in Worker(setup.collection.study).arrive().page().text


def test_a_chat_goes_on_once_the_key_is_mended(setup, model, lead):
    model.script(BAD_KEY, "Back.")
    chatter = Chatter(setup)
    chatter.say("Hello")
    assert [line["text"] for line in chatter.retry()["lines"]] == ["Hello", "Back."]
    open_batch(batch_of(setup), actor=lead)
    assert batch_of(setup).pause_reason == ""


def test_a_server_that_stays_down_pauses_the_study(setup, model):
    model.answer = lambda body: Fault(503)
    chatter = Chatter(setup)
    assert (chatter.say("Hello")["wait"], chatter.retry()["wait"] > 0) == (0, True)
    assert batch_of(setup).state == "open"
    assert chatter.retry(after_waiting=True)["phase"] == "blocked"
    assert batch_of(setup).state == "paused"
    assert CODES["no_work"] in chatter.finish().text


def test_one_chats_bad_luck_pauses_nothing(setup, model):
    model.script("First.", Fault(503), Fault(503), "Fine.", Fault(503))
    unlucky = Chatter(setup)
    unlucky.say("One")
    assert not unlucky.say("Two")["may_finish"]
    unlucky.retry()
    Chatter(setup).say("Hello")
    assert unlucky.retry(after_waiting=True)["may_finish"]
    assert batch_of(setup).state == "open"
    assert CODES["completed"] in unlucky.finish().text


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda: Endpoint.objects.all().delete(), "Choose a model"),
        (lambda: Endpoint.objects.update(input_price=0, output_price=0, is_free=False), "prices"),
        (lambda: Endpoint.objects.update(context_size=100), "context"),
        (lambda: ChatSetup.objects.update(token_limit=100), "tokens for one chat"),
    ],
)
def test_nobody_starts_in_a_study_that_could_not_reply(setup, spoil, said):
    spoil()
    chatter = Chatter(setup)
    assert said in batch_of(setup).pause_reason
    assert (chatter.participation.step, chatter.participation.outcome) == ("work", "")


@pytest.mark.parametrize("fault", [AZURE_FILTER, OPENROUTER_FLAGGED, REFUSAL, Fault(400)])
def test_a_filtered_message_gives_way_to_the_next(setup, model, run_jobs, fault):
    limit(setup, least_turns=2)
    model.script("First.", fault, "Second.")
    chatter = Chatter(setup)
    chatter.say("One")
    view = chatter.say("Rude")
    assert (view["phase"], view["sent"], view["may_finish"]) == ("filtered", 1, False)
    assert chatter.retry()["phase"] == "filtered"
    assert "another way" in chatter.send("Rude").json()["problem"]
    assert chatter.say("Polite")["phase"] == "yours"
    assert (len(model.requests), "Rude" in str(model.requests[-1])) == (3, False)
    assert batch_of(setup).state == "open"
    chatter.finish()
    run_jobs()
    turns = list(Conversation.objects.get().turns.all())
    assert [turn.text for turn in turns] == ["One", "First.", "Polite", "Second."]
    assert turns[-1].meta["filtered"] == 1


def test_a_prompt_that_is_filtered_for_a_second_person_pauses_the_study(setup, model):
    model.answer = lambda body: AZURE_FILTER
    for state in ("open", "paused"):
        chatter = Chatter(setup)
        for text in ("One", "Two", "Three"):
            chatter.say(text)
        assert batch_of(setup).state == state
        assert CODES["no_work"] in chatter.finish().text


def test_a_request_that_was_never_taken_pauses_the_study_at_once(setup, model):
    model.answer = lambda body: Fault(400)
    assert Chatter(setup).say("Hello")["phase"] == "blocked"
    assert "refused" in batch_of(setup).pause_reason


def test_a_temperature_that_the_model_refused_is_not_recorded_as_used(setup, model):
    model.behave("openai_reasoning")
    Chatter(setup).say("Hello")
    assert "temperature" not in Exchange.objects.get(state="done").meta
