"""Several requests at once, under a cap. Runs stand for probes here, since both use one sender."""

import json
import threading
from collections import Counter
from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.labelling.batches.creation import create_batch
from annotation.llm import request_pool
from annotation.llm.endpoints.capabilities import fits_strict
from annotation.llm.labels.methods import model_sentences
from annotation.llm.labels.prompt import Prompt
from annotation.llm.labels.runs import start_run, tally_of
from annotation.models.llm import ModelReply, ModelRun
from annotation.schemes.engine import Scheme, check_answers
from annotation.schemes.engine.builtin import builtin_schemes
from datasets.models import Conversation, Turn
from jobs.models import Job
from jobs.runner import Run, run_job
from tests.factories.datasets import make_dataset
from tests.factories.labelling import fresh, make_batch
from tests.factories.llm import fitting, label, obey, resume
from tests.stand_ins.models import AZURE_FILTER, OPENROUTER_FLAGGED, REFUSAL, Fault, Say, rate_limit


@pytest.fixture
def model(server):
    return server


@pytest.fixture
def in_flight(monkeypatch):
    """How many requests were in flight each time that the sender waited."""
    counts, receive = [], request_pool.Sender._receive

    def counting(sender, seconds):
        counts.append(len(sender.in_flight))
        receive(sender, seconds)

    monkeypatch.setattr(request_pool.Sender, "_receive", counting)
    return counts


def long_batch(project, turns, scheme="conversation"):
    return create_batch(dataset=make_dataset(project, 1, turns), name="Long", scheme=scheme, actor=None)


def test_requests_go_together_up_to_the_limit(project, model, in_flight):
    together = threading.Barrier(4, timeout=30)
    model.answer = lambda body: [together.wait(), obey(body)][1]
    run = label(model, make_batch(project, conversations=8), concurrency=4)
    assert (run.state, tally_of(run).labelled, len(model.requests), max(in_flight)) == ("done", 8, 8, 4)


def test_a_burst_of_429s_is_one_failure_and_halves_the_limit(project, model, monkeypatch):
    limits, back_off = [], request_pool.Sender._back_off

    def noting(sender, call, failure):
        back_off(sender, call, failure)
        limits.append((sender.limit, sender.row.failures_in_a_row, sender.row.waits_until))
        if len(limits) == 8:
            sender.row.waits_until = None

    monkeypatch.setattr(request_pool.Sender, "_back_off", noting)
    model.script(*[rate_limit(300)] * 8)
    run = label(model, make_batch(project, conversations=8), concurrency=8)
    assert {each[:2] for each in limits} == {(4, 1)}
    assert limits[0][2] > timezone.now() + timedelta(seconds=200)
    assert (run.state, tally_of(run).labelled, len(model.requests)) == ("done", 8, 16)


@pytest.mark.parametrize(
    ("fault", "tries"),
    [
        (AZURE_FILTER, 1),
        (OPENROUTER_FLAGGED, 1),
        (REFUSAL, 1),
        (Say(None, "content_filter"), 1),
        (Fault(400, "context_length_exceeded"), 1),
        (Fault(500), 3),
        (Fault(400), 3),
        (Say(""), 3),
    ],
)
def test_one_conversation_cannot_stop_the_rest(project, lead, model, api_as, page_as, fault, tries):
    model.answer = lambda body: fault if "of chat 1" in str(body) else obey(body)
    run = label(model, make_batch(project))
    assert (run.state, tally_of(run).labelled, len(model.requests)) == ("done", 2, 2 + tries)
    [listed] = api_as(lead).get(f"/api/v1/model-runs/{run.pk}/problems/").json()["results"]
    assert listed["conversation"] == Conversation.objects.get(name="c1").pk
    [shown] = page_as(lead).get(run.get_absolute_url()).context["rows"][0]["problems"]
    assert shown.problem == listed["problem"] != ""


@pytest.mark.parametrize("concurrency", [1, 12])
def test_refusals_that_come_before_any_reply_are_listed(project, model, concurrency):
    def answer(body):
        if "of chat 9" not in str(body):
            return Fault(400, 400, "Provider returned error")
        return Say(obey(body), pause=0.2)

    model.answer = answer
    run = label(model, make_batch(project, conversations=10), concurrency=concurrency)
    assert (run.state, tally_of(run).labelled, tally_of(run).problems) == ("done", 1, 9)


@pytest.mark.parametrize("status", [400, 500])
def test_a_resume_lists_what_is_still_refused(project, model, monkeypatch, status):
    model.answer = lambda body: obey(body) if len(model.requests) == 1 else Fault(401)
    run = label(model, make_batch(project))
    model.answer = lambda body: Fault(status)
    monkeypatch.setattr(Run, "should_give_way", lambda job: True)
    run = resume(run, concurrency=12)
    assert (run.state, tally_of(run).labelled, tally_of(run).problems) == ("done", 1, 2)


@pytest.mark.parametrize(
    ("service", "sent", "words"),
    [
        ("openai", {"temperature": 0, "seed": 0}, "temperature 0, seed 0"),
        ("gemini", {"temperature": 0, "seed": None}, "temperature 0, no seed"),
        (
            "openai_reasoning",
            {"temperature": None, "seed": 0},
            "no temperature (the model uses its own), seed 0",
        ),
    ],
)
def test_a_run_says_what_was_sent(project, lead, model, api_as, page_as, service, sent, words):
    model.behave(service)
    run = label(model, make_batch(project, conversations=1))
    told = api_as(lead).get(f"/api/v1/model-runs/{run.pk}/").json()
    assert (told["sent"], told["temperature"], told["seed"]) == (sent, 0, 0)
    for used in (model.requests[-1], run.annotations().get().meta):
        assert {name: used.get(name) for name in sent} == sent
    assert words in page_as(lead).get(run.get_absolute_url()).text
    assert f"It was sent {words}." in model_sentences(run.batch, Conversation.objects.all())


def test_the_estimate_and_its_cap_allow_for_thinking(project, lead, model, page_as):
    batch, model.thinking = make_batch(project, conversations=10), 4000
    endpoint = model.endpoint(project, input_price=1, output_price=10, thinking_tokens=4096)
    page = page_as(lead).get(
        reverse("model_labels:new", args=[batch.pk]), {"endpoint": endpoint.pk, "temperature": 0, "seed": 0}
    )
    estimate = page.context["estimate"]
    assert estimate.output_tokens_with_thinking == estimate.output_tokens + 10 * 4096
    assert f"– {estimate.output_tokens_with_thinking:,}" in page.text
    run = label(model, batch, endpoint, spending_cap=estimate.suggested_cap)
    assert run.state == "done"
    assert estimate.cost < run.spent < estimate.cost_with_thinking


def test_a_crowded_server_costs_no_conversation_its_labels(project, model, monkeypatch):
    crowded = Fault(500, message="Context size has been exceeded.")

    # The server is crowded for two conversations until it has only one request.
    def answer(body):
        is_big = "of chat 1" in str(body) or "of chat 2" in str(body)
        return crowded if is_big and len(senders[0].in_flight) > 1 else obey(body)

    senders, work = [], request_pool.Sender._work
    monkeypatch.setattr(request_pool.Sender, "_work", lambda sender: senders.append(sender) or work(sender))
    model.answer, model.delay = answer, 0.05
    run = label(model, make_batch(project, conversations=9), concurrency=32)
    assert (run.state, tally_of(run).labelled) == ("done", 9)


def test_a_fault_of_every_request_stops_the_run_and_blames_no_conversation(project, model):
    model.answer = lambda body: Fault(400)
    run = label(model, make_batch(project))
    assert (run.state, tally_of(run).left, len(model.requests)) == ("failed", 3, 3)


def test_the_cap_holds_with_a_table_thinking_and_requests_in_flight(project, lead, model, page_as):
    batch = make_batch(project, conversations=12)
    Turn.objects.filter(index=0).update(text="Turn " + "1,2,3,4\n" * 1000)
    model.count, model.thinking = len, 400
    endpoint = model.endpoint(project, input_price=1, output_price=4, thinking_tokens=500)
    run = label(model, batch, endpoint, spending_cap=0.04, concurrency=12)
    assert (run.state, run.reserved, len(model.requests)) == ("paused", 0, tally_of(run).labelled)
    assert Decimal("0.02") < run.spent <= Decimal("0.04")
    page = page_as(lead).get(run.get_absolute_url()).text
    assert "Paused at its cap" in page
    assert "Failed" not in page
    assert (resume(run, spending_cap=1).state, len(model.requests)) == ("done", 12)


def test_a_request_that_broke_off_or_was_lost_with_its_worker_counts_in_full(project, model):
    endpoint = model.endpoint(project, output_price=1000)
    batch = make_batch(project, conversations=1)
    most = Decimal(Prompt(batch, Conversation.objects.get(), (0, None)).max_tokens) / 1000
    run = start_run(batch, endpoint, spending_cap=1 + 2.5 * float(most), actor=None)
    ModelRun.objects.update(reserved=1)
    model.answer = lambda body: Say("Half", then="break")
    run_job(run.job_id)
    assert (fresh(run).state, fresh(run).spent, len(model.requests)) == ("paused", 1 + 2 * most, 2)


@pytest.mark.parametrize("stop", ["cancelled", "queued"])
def test_replies_on_their_way_are_kept_when_it_stops(project, model, monkeypatch, stop):
    if stop == "cancelled":
        monkeypatch.setattr(
            request_pool, "remember", lambda endpoint: Job.objects.update(cancel_requested=True)
        )
    else:
        monkeypatch.setattr(Run, "should_give_way", lambda job: True)
    run = label(model, make_batch(project, conversations=8), concurrency=5)
    assert (run.state, tally_of(run).labelled, len(model.requests), run.reserved) == (stop, 5, 5, 0)


def test_a_long_conversation_is_split_and_no_part_is_paid_for_twice(project, model):
    model.behave("openai")
    batch = long_batch(project, 60)
    parts = len(Prompt(batch, Conversation.objects.get(), (0, None)).steps)
    model.answer = lambda body: obey(body) if len(model.requests) != parts else Fault(401)
    run = label(model, batch)
    assert (run.state, ModelReply.objects.count()) == ("failed", parts - 1)
    assert parts > 1
    labels = resume(run).annotations().get().labels.values_list("turn", "question")
    assert (len(model.requests), ModelReply.objects.count()) == (parts + 1, 0)
    assert {turn for turn, _question in labels} == set(range(60))
    assert len(set(labels)) == len(labels)


def assert_fits_and_adds_up(prompt):
    answers = []
    for step in prompt.steps:
        assert fits_strict(step.schema)
        assert step.max_tokens <= 8192
        answers += step.check(json.dumps(fitting(step._exact_schema))).answers
    assert max(Counter((each["turn"], each["question"]) for each in answers).values()) == 1
    task = prompt.task
    excused = [q.key for q in task.scheme.questions if q.about == "person"]
    context = {"personas": task.personas, "options": task.batch.options, "excused": excused}
    assert check_answers(task.scheme, task.turns, answers, **context).problems == []


def test_every_built_in_scheme_fits_the_strict_limits_on_a_long_conversation(project):
    dataset = make_dataset(project, 1, 120)
    Conversation.objects.update(personas=[{"speaker": "assistant", "lines": ["I fish."] * 600}])
    Turn.objects.filter(index=1).update(alternatives=[{"text": "Other.", "meta": {}}])
    for key, scheme in builtin_schemes().items():
        batch = create_batch(dataset=dataset, name=key, scheme=key, options=list(scheme.options), actor=None)
        assert_fits_and_adds_up(Prompt(batch, dataset.conversations.get(), (0, None)))


@pytest.mark.parametrize("are_linked", [False, True])
def test_one_turn_with_too_many_choices_fits_too(project, monkeypatch, are_linked):
    choices = [{"key": f"c{number}", "name": f"C{number}"} for number in range(100)]
    questions = [{"key": f"q{n}", "type": "choice", "title": "Q", "choices": choices} for n in range(15)]
    for question in questions[1:] if are_linked else questions[-1:]:
        question["when"] = {"question": "q0", "is": ["c99"]}
    derived = {"source": "q1", "mapping": {"c99": "last"}, "otherwise": "other"}
    questions.append({"key": "kind", "type": "derived", "title": "Kind"} | derived)
    scheme = Scheme.model_validate({"key": "wide", "title": "Wide", "questions": questions})
    batch = long_batch(project, 2)
    monkeypatch.setattr("annotation.labelling.assignments.task.scheme_of", lambda stored: scheme)
    prompt = Prompt(batch, Conversation.objects.get(), (0, None))
    assert len(prompt.steps) == (1 if are_linked else 2)
    assert_fits_and_adds_up(prompt)
