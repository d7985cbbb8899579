import json
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from annotation.models.chats import ChatSetup, Exchange, LiveChat
from annotation.studies.collections.chat import assignment, budget, drafts, endings, messages, replies
from annotation.studies.collections.chat.work import LIVE_ROLE_PLAY
from datasets.models import Conversation
from tests.factories.collections import Chatter, make_role_play
from tests.factories.studies import CODES, Worker
from tests.stand_ins.models import KEY, Fault, Say


@pytest.fixture
def model(model_server):
    return model_server


@pytest.fixture
def setup(project, lead, model):
    return make_role_play(project, lead, model)


def limit(setup, **limits):
    ChatSetup.objects.filter(pk=setup.pk).update(**limits)


def only(setup, name):
    setup.conditions.exclude(name=name).update(is_active=False)


def ago(**time):
    return timezone.now() - timedelta(**time)


def texts(view):
    return [line["text"] for line in view["lines"]]


def test_a_chat_is_stored_masked_with_its_condition_and_settings(setup, model, run_jobs):
    only(setup, "Boss")
    limit(setup, least_turns=2)
    model.script("Why is it late?", "Fine.")
    chatter = Chatter(setup)
    assert not chatter.say("Ring me on 415-555-0134")["may_finish"]
    assert "too soon" in chatter.finish().text
    assert chatter.say("I was ill")["may_finish"]
    assert [each["role"] for each in model.requests[1]["messages"]] == ["system", "user", "assistant", "user"]
    assert "furniture" in model.requests[1]["messages"][0]["content"]
    assert "Why is it late?" in chatter.client.get(chatter.to("talk")).text
    for _ in range(2):
        assert CODES["completed"] in chatter.finish(rating="6").text
    run_jobs()
    stored = Conversation.objects.get()
    turns = list(stored.turns.all())
    assert [turn.role for turn in turns] == ["assistant", "user", "assistant", "user", "assistant"]
    assert "555" not in turns[1].text
    assert stored.meta.items() >= {"condition": "Boss", "persona": "Boss", "rating": 6}.items()
    assert turns[2].meta.items() >= {"model": "stand-in-1", "temperature": 0.8, "max_tokens": 300}.items()
    assert stored.personas[0]["speaker"] == "Boss"
    assert not Exchange.objects.exists()


def test_no_response_tells_the_condition(setup, model):
    only(setup, "Boss")
    model.script(Fault(404, message="No model stand-in-1"))
    chatter = Chatter(setup)
    seen = json.dumps([chatter.send("Hi").json(), chatter.serve(), chatter.retry()])
    seen += chatter.client.get(chatter.to("talk")).text + chatter.finish().text
    assert not [
        word for word in ("Boss", "furniture", "tand-in-1", "Stand-in", KEY, model.url) if word in seen
    ]


def test_conditions_and_scenarios_stay_in_balance_and_drop_outs_are_made_up_for(setup):
    setup.scenarios.create(name="Second", text="Another")
    chats = [Chatter(setup).chat for _ in range(6)]
    assert len({(chat.condition_id, chat.scenario_id) for chat in chats}) == 6
    LiveChat.objects.filter(condition=chats[0].condition).update(active_at=ago(hours=1))
    assert {Chatter(setup).chat.condition for _ in range(2)} == {chats[0].condition}


@pytest.mark.parametrize(
    "fault", [Fault(429), Fault(500), Say("Half", then="break"), Say("Half", then="error"), Say(None), "hang"]
)
def test_a_fault_keeps_the_message_and_offers_a_retry(setup, model, fault, monkeypatch):
    only(setup, "No role")
    model.script(Say("Half", then="hang") if fault == "hang" else fault, "Whole.")
    chatter = Chatter(setup)
    with monkeypatch.context() as patch:
        patch.setattr(replies, "TIMEOUT_SECONDS", 0.1 if fault == "hang" else 30)
        view = chatter.say("Hello")
    assert (view["phase"], texts(view)) == ("failed", ["Hello"])
    assert chatter.send("More").status_code == 409
    view = chatter.retry()
    assert (view["phase"], texts(view)) == ("yours", ["Hello", "Whole."])


def test_a_429_costs_nothing_and_its_wait_is_kept(setup, model):
    model.script(Fault(429, headers={"Retry-After": "50"}))
    chatter = Chatter(setup)
    assert chatter.say("Hello")["wait"] > 0
    assert chatter.retry()["phase"] == "failed"
    assert (len(model.requests), budget.spent_by(setup)) == (1, 0)


def test_a_draft_loses_what_turns_out_to_be_thinking(setup, model):
    model.script("I play the boss.\n</think>\n\nYou are late.")
    Chatter(setup).send("Hello")
    call = replies._begin(Exchange.objects.get().pk, 1)
    replies._read(call)
    assert "".join(call.draft.pieces) == "You are late."


def test_finishing_waits_for_the_reply_under_way(setup, model, run_jobs):
    only(setup, "No role")
    model.script("First.", "Second.")
    chatter = Chatter(setup)
    chatter.say("One")
    chatter.send("Two")
    call = replies._begin(Exchange.objects.get(number=1).pk, 1)
    refused = chatter.finish(rating="6")
    assert refused.status_code == 409
    assert "still writing" in refused.text
    assert 'value="6" checked' in refused.text
    replies._end(call, replies._read(call))
    assert CODES["completed"] in chatter.finish().text
    run_jobs()
    assert [turn.text for turn in Conversation.objects.get().turns.all()] == [
        "One",
        "First.",
        "Two",
        "Second.",
    ]


@pytest.mark.parametrize(
    ("so_far", "shown"),
    [
        ("A **bold sta", "<strong>bold sta</strong>"),
        ("A **bold** and **", "<strong>bold</strong> and</p>"),
        ("A **bold*", "<strong>bold</strong>"),
        ("*sighs and", "<em>sighs and</em>"),
        ("Call `a*b", "<code>a*b</code>"),
        ("So 2 * 3 and 2*3", "So 2 * 3 and 2*3</p>"),
        ("* one\n* two", "two</li>"),
        ("<img src=x> **b", "&lt;img src=x&gt;"),
        ("```\na **b", "a **b"),
    ],
)
def test_a_reply_is_laid_out_while_it_streams(setup, so_far, shown):
    chatter = Chatter(setup)
    chatter.send("Hello")
    Exchange.objects.update(state="streaming", reply=so_far)
    assert shown in re.sub(
        r'<span data-src="[^"]*"></span>| dir="\w+"', "", chatter.view()["lines"][-1]["html"]
    )


def test_a_worker_that_was_thought_dead_cannot_write_over_the_retry(setup, model):
    model.script("Second.", "Late.")
    chatter = Chatter(setup)
    chatter.send("Hello")
    call = replies._begin(Exchange.objects.get().pk, 1)
    assert chatter.view()["phase"] == "replying"
    Exchange.objects.update(touched_at=ago(minutes=1))
    assert chatter.view()["phase"] == "failed"
    chatter.retry()
    replies._end(call, replies._read(call))
    assert texts(chatter.view())[-1] == "Second."


def test_one_statement_writes_all_the_replies_that_are_still_wanted(setup, django_assert_num_queries):
    chatters, writer = [Chatter(setup) for _ in range(4)], drafts.Writer()
    for chatter in chatters:
        chatter.send("Hello")
    calls = [replies._begin(exchange.pk, 1) for exchange in Exchange.objects.order_by("pk")]
    calls[2].row.update(attempt=2)
    calls[3].row.update(state="done", reply="Whole.")
    with ExitStack() as stack, django_assert_num_queries(1):
        for number, call in enumerate(calls):
            stack.enter_context(writer.keeping(call.draft))
            call.draft.pieces += ["100%s ", str(number)]
        writer.write_if_due()
        assert [call.draft.is_unwanted for call in calls] == [False, False, True, True]
    assert [texts(each.view())[-1] for each in chatters] == ["100%s 0", "100%s 1", "Hello", "Whole."]


def test_a_double_send_counts_once_and_bad_ones_are_refused(setup, model):
    chatter = Chatter(setup)
    assert [chatter.send("Hello", 0).status_code for _ in range(2)] == [200, 200]
    chatter.serve()
    chatter.serve()
    for text, number in [("From another tab", 0), (" ", 1), ("x" * 4001, 1), ("Ahead", 5), ("Odd", "x")]:
        assert chatter.send(text, number).json()["problem"]
    assert Exchange.objects.count() == len(model.requests) == 1


def test_a_poll_takes_one_read_and_opens_for_its_participant_only(
    setup, lead, page_as, django_assert_num_queries
):
    chatter = Chatter(setup)
    chatter.say("One")
    whole = chatter.say("Two")
    with django_assert_num_queries(1) as queries:
        part = chatter.view(since=1)
    assert all(query["sql"].startswith("SELECT") for query in queries)
    assert whole["lines"][part["from"] :] == part["lines"] == whole["lines"][-2:]
    for other in (Chatter(setup).client, page_as(lead)):
        assert other.get(chatter.to("state")).status_code == 404


@pytest.mark.parametrize("ending", ["turns", "tokens", "context", "spending"])
def test_a_limit_ends_the_chat_with_the_code(setup, model, run_jobs, ending):
    limit(setup, least_turns=2, most_turns=2 if ending == "turns" else 9)
    chatter = Chatter(setup)
    chatter.say("One")
    if ending == "context":
        setup.collection.study.batch.project.endpoints.update(context_size=300)
    limit(setup, **{"tokens": {"token_limit": 300}, "spending": {"spending_limit": 0.01}}.get(ending, {}))
    assert chatter.say("Two")["phase"] == "over"
    assert len(model.requests) == 1 + (ending == "turns")
    assert chatter.send("Three").status_code == 409
    assert CODES["completed"] in chatter.finish().text
    run_jobs()
    assert Conversation.objects.get().meta["ending"] == ending.replace("context", "tokens")
    if ending == "spending":
        assert CODES["no_work"] in Chatter(setup).page().text
        assert "spending" in LIVE_ROLE_PLAY.problems(setup.collection)[0]


def test_spending_is_what_the_server_counted(setup, model):
    model.script("three words here")
    Chatter(setup).say("Hello")
    sent = sum(len(each["content"].split()) for each in model.requests[0]["messages"])
    assert round(budget.spent_by(setup), 10) == Decimal(10 * sent + 100 * 3) / 1_000_000


@pytest.mark.django_db(transaction=True)
def test_chats_at_once_stay_in_balance_and_under_the_spending_limit(setup, monkeypatch):
    monkeypatch.setattr(messages, "_enqueue", lambda exchange: None)
    limit(setup, spending_limit=Decimal("0.09"))
    people = [Worker(setup.collection.study).arrive().participation for _ in range(6)]

    def at_once(work, things):
        def apart(thing):
            try:
                return work(thing)
            finally:
                connection.close()

        with ThreadPoolExecutor(len(things)) as pool:
            return list(pool.map(apart, things))

    chats = at_once(assignment.start_chat, people)
    assert list(Counter(chat.condition_id for chat in chats).values()) == [2, 2, 2]
    at_once(lambda chat: messages.send_message(chat, number=0, text="Hello"), chats)

    def begin(exchange):
        with suppress(budget.MustWait):
            return replies._begin(exchange.pk, 1)

    calls = at_once(begin, list(Exchange.objects.all()))
    assert sum(call is not None for call in calls) == 2
    assert not LiveChat.objects.exclude(ending="").exists()
    assert budget.spent_by(setup) <= Decimal("0.09")


def test_withdrawn_and_abandoned_text_does_not_wait(setup, run_jobs):
    limit(setup, least_turns=2)
    withdrawn, short, long = (Chatter(setup) for _ in range(3))
    for chatter in (withdrawn, withdrawn, short, long, long):
        chatter.say("Hello")
    withdrawn.withdraw()
    LiveChat.objects.update(active_at=ago(hours=25))
    endings.close_abandoned_chats()
    run_jobs()
    assert not Exchange.objects.exists()
    assert Conversation.objects.get().meta["ending"] == "left"
    assert CODES["completed"] in long.finish().text
    condition = short.chat.condition
    short.post()
    assert (short.view()["sent"], short.chat.condition) == (0, condition)


def test_a_trial_stores_nothing(setup, lead, page_as):
    page, condition = page_as(lead), setup.conditions.get(name="Boss")
    assert "furniture" in page.post(reverse("chat:try", args=[condition.pk]), follow=True).text
    turns = reverse("chat:trial_turns", args=[setup.pk])
    page.post(turns, {"number": 0, "text": "Hello"})
    replies.write_reply(Exchange.objects.get().pk, 1)
    assert texts(page.get(turns).json())[-1] == "A reply from the stand-in."
    page.post(reverse("chat:trial", args=[setup.pk]))
    assert not LiveChat.objects.exists()
    assert not setup.collection.handovers.exists()
    assert budget.spent_by(setup) > 0


def test_the_lead_edits_and_imports_cards_on_pages(setup, lead, page_as):
    page, settings = page_as(lead), reverse("chat:settings", args=[setup.pk])
    card = {"name": "Mira", "description": "{{char}} keeps bees.", "first_mes": "Mind the hives."}
    cards = [SimpleUploadedFile("mira.json", json.dumps(card).encode()), SimpleUploadedFile("bad.png", b"x")]
    assert (
        "bad.png: " in page.post(reverse("chat:cards", args=[setup.pk]), {"cards": cards}, follow=True).text
    )
    mira = setup.personas.get(text="Mira keeps bees.", greeting="Mind the hives.")
    add = reverse("chat:add_condition", args=[setup.pk])
    fields = {"name": "Bees", "persona": mira.pk, "temperature": 1, "max_tokens": 50, "is_active": "on"}
    assert "Choose a model for the condition “Bees”" in page.post(add, fields, follow=True).text
    assert "is taken" in page.post(add, fields).text
    deleting = page.post(reverse("chat:persona", args=[mira.pk]), {"delete": ""}, follow=True)
    assert "uses this persona" in deleting.text
    limits = {"least_turns": 9, "most_turns": 3, "token_limit": 1000, "spending_limit": 1}
    assert "cannot be more than" in page.post(settings, limits).text


def test_rest_designs_a_role_play_and_counts_it(setup, lead, outsider, api_as, model):
    api, base = api_as(lead), f"/api/v1/batches/{setup.pk}/study/chat/"
    only(setup, "Boss")
    chatter = Chatter(setup)
    chatter.say("Hello")
    chatter.finish()
    boss = api.patch(base, {"most_turns": 8}).json()["conditions"][1]
    assert (boss["assigned"], boss["finished"], Decimal(boss["spent"]) > 0) == (1, 1, True)
    assert api.delete(f"/api/v1/chat-conditions/{boss['id']}/").status_code == 409
    theirs = model.endpoint(outsider.memberships.get().project)
    for wrong, status in [({"endpoint": theirs.pk}, 404), ({"temperature": 3}, 422), ({"spent": 0}, 422)]:
        assert api.post(f"{base}conditions/", {"name": "New", **wrong}).status_code == status
    made = api.post(f"{base}conditions/", {"name": "New", "endpoint": boss["endpoint"]}).json()
    address = f"/api/v1/chat-conditions/{made['id']}/"
    assert api.patch(address, {"seed": 4}).json() == made | {"seed": 4}
    assert api_as(outsider).get(address).status_code == 404
    assert api.delete(address).status_code == 204
