"""A reviewer's verbs, and what they do to answers, exports and workers."""

import json
import random

import pytest
from django.core.files.base import ContentFile
from django.urls import reverse

from accounts.models import AuditEvent
from annotation.exports.services import start_export
from annotation.labelling.assignments.span_offsets import move_value
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models import Annotation, Assignment, BulkMask, Label, Resolution, ReviewStep
from annotation.privacy.review.masked_text import MaskedText, Redaction
from datasets.importing import add_file, create_dataset
from datasets.masking.tokens import PROPER_NOUN as NAME
from datasets.masking.tokens import USER_CONTENT, WHOLE_CHAT, WHOLE_PROMPT, WHOLE_RESPONSE
from datasets.models import Conversation, Original, Turn
from jobs.models import Job
from jobs.runner import run_job
from tests.factories.datasets import make_dataset
from tests.factories.labelling import Tab, crd_answers, fresh, make_batch, stored_answers
from tests.factories.privacy import Desk

PROMPT = "🙂 I am Zorla, mail zq@example.org about the heron"
EVIDENCE = {"turn": 0, "question": "why", "value": [{"start": 8, "end": 13}]}


def chat(number=0):
    reply = {"role": "assistant", "text": "Hello ZORLA of Zorlaville", "alternatives": [{"text": "Hi zorla"}]}
    answers = [
        {
            "turn": 0,
            "question": "why",
            "value": [{"part": [{"start": PROMPT.index("heron"), "end": len(PROMPT), "text": "heron"}]}],
        },
        {"turn": None, "question": "note", "value": "Zorla was cross"},
    ]
    return {
        "id": f"c{number}",
        "meta": {"owner": "zorla_92", "number": number},
        "personas": [{"speaker": "Zorla", "kind": "persona", "lines": ["Zorla keeps bees."]}],
        "turns": [{"role": "user", "text": PROMPT, "speaker": "Zorla"}, reply],
        "annotations": [{"scheme": "own", "annotator": "a", "source": "imported", "answers": answers}],
    }


@pytest.fixture
def dataset(project, lead):
    dataset = create_dataset(project=project, name="Chats", masking="patterns", actor=lead)
    lines = "".join(json.dumps(chat(number)) + "\n" for number in range(2))
    run_job(add_file(dataset, ContentFile(lines.encode(), name="c.jsonl"), actor=lead, enqueue=False).job_id)
    return dataset


@pytest.fixture
def desk(dataset, lead, api_as):
    return Desk(api_as(lead), dataset.conversations.order_by("pk").first())


def page_of(dataset):
    return reverse("privacy:review", args=[dataset.pk])


def test_only_the_privacy_grant_opens_review(desk, dataset, reviewer, page_as, api_as):
    assert page_as(reviewer).get(page_of(dataset)).status_code == 404
    assert api_as(reviewer).get(desk.address).status_code == 404
    assert api_as(reviewer).post(desk.address, {"action": "mask_chat"}).status_code == 404
    reviewer.memberships.update(privacy=True)
    assert "zq@example.org" in page_as(reviewer).get(page_of(dataset)).text
    assert AuditEvent.objects.get(action="review.hidden_text_viewed").actor == reviewer


def test_flagged_come_first_and_then_the_least_certain(project, lead, api_as, page_as):
    dataset = make_dataset(project, 6)
    states = [
        ("optional", 0.1),
        ("needed", None),
        ("needed", 0.9),
        ("done", 0),
        ("needed", 0.5),
        ("flagged", 1),
    ]
    pks = list(dataset.conversations.order_by("pk").values_list("pk", flat=True))
    for pk, (review, confidence) in zip(pks, states, strict=True):
        Conversation.objects.filter(pk=pk).update(review=review, least_confidence=confidence)
    left = api_as(lead).get(f"/api/v1/datasets/{dataset.pk}/review/").json()
    assert left == {
        "flagged": 1,
        "needed": 3,
        "optional": 1,
        "done": 1,
        "queue": [pks[n] for n in (5, 4, 2, 1, 0)],
    }
    page = page_as(lead)
    assert page.get(page_of(dataset), {"conversation": pks[2]}).context["following"].pk == pks[1]
    assert page.get(page_of(dataset), {"conversation": "\0"}).status_code == 404
    assert "1 of 6 reviewed" in page.get(dataset.get_absolute_url()).text


def test_text_is_masked_in_every_field_and_evidence_follows(desk, dataset, lead):
    export = start_export(dataset=dataset, format="jsonl", actor=lead, enqueue=False)
    run_job(export.job_id)
    before = desk.stored()
    masks = desk.do("mask_text", text="zorla")["masks"]
    after = desk.stored()
    assert "zorla" not in json.dumps(after).lower().replace("zorlaville", "")
    assert after["turns"][1]["text"] == f"Hello {NAME} of Zorlaville"
    assert {mask["entity"] for mask in masks if mask["token"] == NAME} == {1}
    assert fresh(desk.conversation).mask_count == len(masks) == 4
    [span] = after["labels"][0][0]["part"]
    assert after["turns"][0]["text"][span["start"] : span["end"]] == span["text"] == "heron"
    assert Original.objects.get(pk=desk.conversation.pk).hidden["0.0"] == ["Zorla", "zq@example.org"]
    assert fresh(export).withdrawn_at
    assert (desk.take_back(), desk.stored(), desk.take_back()) == (200, before, 409)


def test_text_that_stands_only_in_an_answer_is_masked(desk):
    desk.do("mask_text", text="cross", token=USER_CONTENT)
    assert desk.stored()["labels"][1] == f"Zorla was {USER_CONTENT}"


def test_undoing_a_wider_mask_leaves_those_that_it_swallowed(desk):
    before = desk.stored()["turns"]
    desk.do("mask_turn", turn=0)
    desk.do("mask_turn", turn=1)
    prompt, reply = desk.stored()["turns"]
    assert (prompt["text"], reply["alternatives"][0]["text"]) == (WHOLE_PROMPT, WHOLE_RESPONSE)
    desk.do("undo_mask", turn=0, mask=0)
    assert desk.stored()["turns"][0] == before[0]
    desk.do("undo_mask", turn=0, mask=0)
    assert desk.stored()["turns"][0]["text"] == PROMPT


def test_a_whole_chat_leaves_nothing_and_can_be_taken_back(desk):
    before = desk.stored()
    desk.do("mask_chat")
    left = json.dumps(desk.stored()).lower()
    assert not any(word in left for word in ("zorla", "heron", "bees", "cross", "owner"))
    assert desk.stored()["turns"][0]["text"] == WHOLE_CHAT
    assert (desk.take_back(), desk.stored()) == (200, before)


def test_a_field_and_an_alternative_can_be_masked(desk):
    labels = desk.do("mask_span", turn=1, reply=1, start=3, end=8)["field_labels"]
    desk.do("mask_field", field=labels.index("Metadata · owner"), start=0, end=8)
    desk.do("mask_field", field=labels.index("Speaker"), start=0, end=5)
    record = desk.stored()
    assert record["turns"][1]["alternatives"][0]["text"] == f"Hi {NAME}"
    assert (
        record["meta"]["owner"] == record["personas"][0]["speaker"] == record["turns"][0]["speaker"] == NAME
    )


def test_a_second_reviewer_with_old_offsets_is_refused(desk):
    old = desk.do("accept_mask", turn=0, mask=0)["version"]
    desk.do("mask_span", turn=0, start=7, end=12, version=old)
    before = desk.stored()
    desk.do("mask_span", 409, turn=0, start=2, end=3, version=old)
    desk.do("accept", 409, version=old)
    desk.do("mask_span", 409, turn=0, start=2, end=999)
    desk.do("mask_span", 422, turn=0)
    desk.do("mask_text", 422, text=" ? ")
    assert desk.stored() == before


def test_a_dataset_is_swept_by_a_job_that_holds_ids_only(desk, dataset):
    other = Desk(desk.api, dataset.conversations.order_by("pk").last())
    job = desk.do("mask_text", text="Zorla", everywhere=True)["job"]
    assert Job.objects.get(pk=job).params == {"sweep": BulkMask.objects.get().pk, "unmasks": False}
    run_job(job)
    assert other.stored()["turns"][1]["text"] == f"Hello {NAME} of Zorlaville"
    assert (fresh(dataset).always_mask, BulkMask.objects.count(), desk.take_back()) == (["Zorla"], 0, 409)
    run_job(desk.do("undo_mask", turn=0, mask=0, everywhere=True)["job"])
    assert other.stored()["turns"][1]["text"] == "Hello ZORLA of Zorlaville"
    assert (fresh(dataset).always_mask, fresh(dataset).never_mask) == ([], ["Zorla"])


def test_purged_originals_keep_nothing_and_undo_nothing(desk, dataset, lead, page_as):
    desk.do("mask_span", turn=1, start=6, end=11)
    Original.objects.all().delete()
    assert not ReviewStep.objects.exists()
    assert "cannot be undone" in page_as(lead).get(page_of(dataset)).text
    dataset.keep_originals_days = 0
    dataset.save()
    desk.do("undo_mask", 409, turn=0, mask=0)
    desk.do("mask_text", text="Zorla")
    assert (Original.objects.count(), ReviewStep.objects.count()) == (0, 0)


def test_masks_added_and_undone_in_any_order_give_the_text_back():
    chance = random.Random(4)
    for _ in range(200):
        text = MaskedText(0, 0, plain := "abcdefghijklmnopqrstuvwxyz END", [])
        for _ in range(4):
            start = chance.randrange(len(text.text) - 4)
            text.cover(start, chance.randint(start + 1, len(text.text) - 4), NAME, lambda kind, was: 1)
            assert all(text.text[mask["start"] : mask["end"]] == NAME for mask in text.masks)
            span = move_value({"start": 27, "end": 30}, 0, text.moves)
            assert text.text[span["start"] : span["end"]] == "END"
        while text.masks:
            text.uncover(chance.choice(text.masks))
        assert text.text == plain


def test_words_are_found_whole_and_never_inside_a_token():
    assert Redaction("noun", "*")(f"{NAME} nouns Noun") == f"{NAME} nouns *"
    assert Redaction("王伟", "*")("我是王伟啊") == "我是*啊"
    assert Redaction("the Red Lion", "*")(f"the {NAME}, the Red {NAME}") == f"the {NAME}, *"


@pytest.fixture
def tab(project):
    return Tab.join(make_batch(project, conversations=2, raters=2))


@pytest.fixture
def held(tab, lead, api_as):
    return Desk(api_as(lead), tab.assignment.item.conversation)


def test_every_stored_span_moves(tab, held):
    Assignment.objects.update(draft=[EVIDENCE], locked_answers=[EVIDENCE])
    row = {"turn": 0, "question": "why", "value": json.dumps(EVIDENCE["value"])}
    old = Annotation.objects.create(conversation=held.conversation, scheme="own", is_current=False)
    rows = (
        Label.objects.create(annotation=old, **row),
        Resolution.objects.create(conversation=held.conversation, **row),
    )
    held.do("mask_span", turn=0, start=0, end=4)
    moved = [{"start": 25, "end": 30}]
    assert [json.loads(fresh(row).value) for row in rows] == [moved, moved]
    assert tab.assignment.draft == tab.assignment.locked_answers == [EVIDENCE | {"value": moved}]
    assert Original.objects.get().record["turns"][0]["text"].startswith("Turn 0")


def test_a_tab_with_the_old_text_is_reloaded_with_its_answers_moved(tab, held):
    held.do("mask_span", turn=0, start=0, end=4)
    moved = EVIDENCE | {"value": [{"start": 25, "end": 30}]}
    assert tab.save(tab.draft([EVIDENCE]))["Turnmark-Reload"]
    assert tab.assignment.draft == [moved]
    assert "changed while you worked" in tab.submit([EVIDENCE, *crd_answers()]).text
    assert (tab.assignment.state, tab.assignment.draft) == ("active", [moved, *crd_answers()])
    assert "Turnmark-Reload" not in tab.save(tab.draft([moved], text_version=1))
    tab.submit(crd_answers(), text_version=1)
    assert stored_answers(tab.assignment) == crd_answers()


def test_a_flag_withdraws_the_item_until_it_is_reviewed(tab, held, lead, page_as):
    batch = tab.assignment.enrolment.batch
    other = Tab.join(batch)
    tab.save(tab.draft(crd_answers()[:1]))
    following = Tab(tab.client, tab.post("flag", kind="personal_data", reason="A surname")["HX-Push-Url"])
    assert following.assignment.item != tab.assignment.item
    assert "withdrawn for a privacy review" in tab.client.get(tab.address, follow=True).text
    assert other.save(other.draft(crd_answers()))["Turnmark-Reload"]
    other.submit(crd_answers())
    assert stored_answers(other.assignment) == crd_answers()
    assert other.client.get(other.address).status_code == 302

    home = following.submit(crd_answers())["HX-Redirect"]
    assert "waiting for a privacy review" in tab.client.get(home).text
    assert "waiting for a privacy review" in page_as(lead).get(batch.get_absolute_url()).text
    assert "A surname" in page_as(lead).get(page_of(batch.dataset)).text
    held.do("accept")
    assert tab.client.post(home).url == tab.address
    assert (tab.assignment.draft, tab.assignment.skip_reason) == (crd_answers()[:1], "")


def test_a_scripts_spans_are_moved_from_the_text_that_it_was_sent(project, lead, api_as):
    question = {"key": "why", "title": "Why", "prompt": "Where?", "type": "spans", "about": "turn"}
    api = api_as(lead)
    scheme = {"key": "own", "title": "Own", "questions": [question]}
    created = api.post(f"/api/v1/projects/{project.pk}/schemes/", scheme, format="json")
    assert created.status_code == 201, created.text
    batch = make_batch(project, conversations=1, turns=1, scheme="own")
    item = api.post(f"/api/v1/batches/{batch.pk}/claim/").json()["id"]
    Desk(api, batch.dataset.conversations.get()).do("mask_span", turn=0, start=0, end=4)
    for _ in range(2):
        sent = api.post(f"/api/v1/assignments/{item}/submit/", {"answers": [EVIDENCE]}, format="json")
        assert sent.status_code == 200, sent.text
    assert json.loads(Label.objects.get().value) == [{"start": 25, "end": 30}]


def test_a_reason_is_shown_to_the_reviewer_before_the_name_model_has_read_it(tab, lead, page_as):
    dataset = tab.assignment.enrolment.batch.dataset
    dataset.masking = "full"
    dataset.save()
    tab.post("flag", kind="personal_data", reason="A surname")
    assert "A surname" in page_as(lead).get(page_of(dataset)).text


def test_a_script_gets_nothing_that_waits_for_review(project, lead, api_as):
    dataset = make_dataset(project, 1)
    batch = create_batch(dataset=dataset, name="B", scheme="crd", actor=lead, reveal=True)
    open_batch(batch, actor=lead)
    script, claim = api_as(add_script(batch, name="S", actor=lead)[1]), f"/api/v1/batches/{batch.pk}/claim/"
    item = script.post(claim).json()["id"]
    dataset.conversations.update(review="needed")
    revealed = script.post(f"/api/v1/assignments/{item}/reveal/", {"answers": crd_answers(1)}, format="json")
    assert (revealed.status_code, script.post(claim).status_code) == (409, 204)
    assert Turn.objects.last().text not in revealed.text
