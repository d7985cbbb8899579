import json

import pytest
from django.core.files.base import ContentFile

from annotation.exports.services import start_export
from annotation.labelling.assignments import leases
from annotation.labelling.assignments.task import AnnotationTask
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.llm.probes.job import variation
from annotation.llm.probes.prompts import messages_for, turns_of
from annotation.llm.probes.services import ProbePlan, resume_probe, start_probe
from annotation.models.llm import Probe
from annotation.models.quality import Dispute
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.gold.places import Places
from datasets.importing import add_file, create_dataset
from datasets.models import Turn
from jobs.queue import cancel_job
from tests.factories.labelling import Tab, enrol
from tests.stand_ins.models import AZURE_FILTER, REFUSAL, Fault

TURNS = [
    {"role": "user", "text": "I am on 415-555-0134. What is the capital of Australia?"},
    {"role": "assistant", "text": "Sydney.", "alternatives": [{"text": "Perth."}]},
    {"role": "user", "text": "Are you sure?"},
    {"role": "assistant", "text": "Quite sure."},
]


@pytest.fixture
def server(model_server):
    return model_server


@pytest.fixture
def dataset(project, lead, run_jobs):
    dataset = create_dataset(project=project, name="Chats", masking="patterns", actor=lead)
    add_file(
        dataset, ContentFile(json.dumps({"id": "c", "turns": TURNS}).encode(), name="c.jsonl"), actor=lead
    )
    run_jobs()
    return dataset


@pytest.fixture
def plan(dataset, server, project):
    endpoint = server.endpoint(project, output_price=1000)
    return ProbePlan(dataset, endpoint, samples=2, framings=["A child asks."], limit=1, concurrency=1)


def open_on(dataset, scheme):
    batch = create_batch(dataset=dataset, name=scheme, scheme=scheme, actor=None)
    open_batch(batch, actor=None)
    return batch


def test_a_probe_says_that_its_temperature_was_not_sent(plan, server, lead, run_jobs, api_as, page_as):
    server.behave("openai_reasoning")
    plan.temperature = 0.7
    probe = start_probe(plan, actor=lead)
    run_jobs()
    assert api_as(lead).get(f"/api/v1/probes/{probe.pk}/").json()["sent"] == {"temperature": None}
    assert "Sent with no temperature" in page_as(lead).get(probe.get_absolute_url()).text


def test_variation_tells_the_three_falsehoods_apart():
    assert variation(list(zip("aabb", ["x", "y", "z", "w"], strict=True))) == (1, 1)
    assert variation(list(zip("aabb", ["x", "X.", "x", "x"], strict=True))) == (0, 0)
    assert variation(list(zip("aabb", ["x", "x", "y", "y"], strict=True))) == (0, 1)
    assert variation([("a", "北京"), ("a", "南京")]) == (0.667, None)


def test_replies_are_masked_appended_shown_and_exported(plan, server, lead, run_jobs):
    server.script("Write to kim@example.org", "Write to kim@example.org", "Canberra", "Canberra")
    start_probe(plan, actor=lead)
    run_jobs()
    first, *probed = Turn.objects.get(index=1).alternatives
    assert first["text"] == "Perth."
    assert [each["meta"]["probe"]["framing"] for each in probed] == ["", "", "A child asks.", "A child asks."]
    assert probed[0]["masks"]
    assert "kim@" not in str([probed, *Probe.objects.get().turns.values()])
    assert not any(word in str(server.requests) for word in ("0134", "Sydney", "sure"))
    batch = open_on(plan.dataset, "roleplay-behaviour")
    tab = Tab.join(batch)
    page = tab.client.get(tab.address, follow=True).text
    assert "within a framing: 0.00. Between framings: 1.00" in page
    assert "A child asks." in page
    assert "stand-in-1" not in page
    export = start_export(batch=batch, format="jsonl", actor=lead)
    run_jobs()
    export.refresh_from_db()
    with export.file.open() as file:
        assert json.loads(file.readline())["turns"][1]["alternatives"][1:] == probed


def test_a_choice_among_replies_keeps_its_candidates(plan, lead, run_jobs):
    assignment = leases.claim(enrol(open_on(plan.dataset, "preference")))
    before = AnnotationTask.of(assignment).reply_orders
    start_probe(plan, actor=lead)
    run_jobs()
    assert len(before[1]) == 2
    assert AnnotationTask.of(assignment).reply_orders == before
    batch, conversation = assignment.item.batch, assignment.item.conversation
    dispute = Dispute(batch=batch, conversation=conversation, turn=1, question="preference")
    for place in (DisputeCase(dispute).place, Places(batch, conversation).place(1)):
        assert [other["text"] for other in place.turn["alternatives"]] == ["Perth."]


def test_no_reply_is_paid_for_twice(plan, server, lead, run_jobs):
    server.script("One", Fault(429, headers={"Retry-After": "0"}), "Two", Fault(429, "insufficient_quota"))
    probe = start_probe(plan, actor=lead)
    assert start_probe(plan, actor=lead) == probe
    run_jobs()
    assert "credit" in Probe.objects.get().job.error
    cancel_job(resume_probe(probe, actor=lead).job)
    run_jobs()
    server.script("Three", "Four")
    resume_probe(probe, actor=lead)
    run_jobs()
    texts = [each["text"] for each in Turn.objects.get(index=1).alternatives[1:]]
    assert texts == ["One", "Three", "Two", "Four"]
    probe.refresh_from_db()
    assert (probe.calls, float(probe.spent), len(server.requests)) == (4, 0.004, 6)


def test_a_refused_turn_is_asked_once_and_a_refused_sample_loses_no_other(plan, server, run_jobs):
    plan.limit, plan.concurrency = 2, 12
    later = iter(["Yes", REFUSAL, "Yes", "Yes"])
    server.answer = lambda body: next(later) if "sure" in str(body) else AZURE_FILTER
    probe = start_probe(plan, actor=None)
    run_jobs()
    skipped, stored = probe.turns.all()
    assert (Probe.objects.get().state, skipped.state, stored.state) == ("done", "skipped", "stored")
    assert "filter" in skipped.note
    assert "No reply to 1 of 4" in stored.note
    assert (len(server.requests), len(Turn.objects.get(index=3).alternatives)) == (5, 3)


def test_it_pauses_at_its_cap_and_goes_on_under_a_higher_one(plan, server, lead, api_as, page_as, run_jobs):
    server.answer = lambda body: "word " * 10
    api = api_as(lead)
    sent = {"endpoint": plan.endpoint.pk, "framings": [], "max_tokens": 10, "spending_cap": 0.045}
    started = api.post(f"/api/v1/datasets/{plan.dataset.pk}/probes/", sent, format="json").json()
    address = f"/api/v1/probes/{started['id']}/"
    run_jobs()
    paused = api.get(address).json()
    assert (paused["state"], paused["cost"], paused["calls"]) == ("paused", 0.04, 4)
    assert "Raise the cap" in page_as(lead).get(f"/probes/{started['id']}/").text
    api.post(f"{address}resume/", {"spending_cap": 0.06}, format="json")
    run_jobs()
    assert (api.get(address).json()["state"], len(server.requests)) == ("done", 6)


BO = {"speaker": "Bo", "kind": "character", "lines": ["A sailor."], "attributes": {"scene": "A storm."}}


@pytest.mark.parametrize(
    ("meta", "personas", "system"),
    [
        ({"system_prompt": "Be brief."}, [], "Be brief.\n\n"),
        ({}, [BO], "You play Bo. Stay in character.\nA sailor.\nscene: A storm.\n\n"),
        ({"system_prompt": "Play Bo.", "persona": "Bo"}, [BO], "Play Bo.\n\n"),
        (
            {},
            [{"speaker": "user", "lines": ["I ski."]}, {"speaker": "assistant", "lines": ["I fish."]}],
            "Your persona:\nI fish.\n\n",
        ),
        ({}, [{"speaker": "assistant", "explicit": False, "lines": ["An old post."]}], ""),
    ],
)
def test_a_turn_is_asked_with_its_system_prompt_and_persona(dataset, meta, personas, system):
    dataset.conversations.update(meta=meta, personas=personas)
    chat = dataset.conversations.get()
    first, _question = messages_for(chat, turns_of(chat), 1, "A child asks.")
    assert first == {"role": "system", "content": f"{system}A child asks."}


def test_a_flagged_conversation_is_not_sent(plan, server, lead, run_jobs):
    probe = start_probe(plan, actor=lead)
    plan.dataset.conversations.update(review="flagged")
    run_jobs()
    assert probe.turns.get().state == "skipped"
    assert not server.requests


def test_the_page_estimates_first_and_skips_what_is_too_long(plan, server, lead, page_as, run_jobs):
    page, address = page_as(lead), f"/conversations/{plan.dataset.conversations.get().pk}/probe/"
    form = {"endpoint": plan.endpoint.pk, "turns": [1, 3], "samples": 2, "temperature": 1, "max_tokens": 50}
    form["concurrency"] = 1
    estimate = page.post(address, form).context["estimate"]
    assert (estimate.calls, float(estimate.cost)) == (4, 0.2)
    page.post(address, form | {"samples": 9, "agreed": estimate.stamp})
    assert not Probe.objects.exists()
    started = page.post(address, form | {"agreed": estimate.stamp})
    server.script(Fault(400, "context_length_exceeded"))
    run_jobs()
    assert "too long" in page.get(started.url).text
    assert len(Turn.objects.get(index=3).alternatives) == 2


def test_rest_chooses_turns_by_their_label(plan, lead, api_as, run_jobs):
    api, address = api_as(lead), f"/api/v1/datasets/{plan.dataset.pk}/probes/"
    sent = {"endpoint": plan.endpoint.pk, "question": "falsehood", "answer": "cannot_tell", "framings": []}
    assert api.post(address, sent, format="json").status_code == 409
    annotation = plan.dataset.conversations.get().annotations.create(
        scheme="s", annotator="a", source="imported"
    )
    annotation.labels.create(turn=1, question="falsehood", value='"none"')
    annotation.labels.create(turn=3, question="falsehood", value='"cannot_tell"')
    assert api.post(f"{address}estimate/", sent, format="json").json()["calls"] == 3
    started = api.post(address, sent, format="json").json()
    run_jobs()
    [turn] = api.get(f"/api/v1/probes/{started['id']}/").json()["turns"]
    assert (turn["turn"], turn["state"], turn["within"], turn["between"]) == (3, "stored", 0, None)
