import json
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.exports.services import start_export
from annotation.models.answers import Annotation
from annotation.models.collections import DonatedChat, DonorProfile, Handover
from annotation.models.studies import Participation
from annotation.reports.services import Spec, build_report
from annotation.studies.collections.donation.settings import change_settings
from annotation.studies.collections.donation.work import forget_abandoned_donations
from datasets.masking import model
from datasets.models import Conversation, Turn
from tests.factories.collections import CHAT, TACTIC, Donor, everything_stored, listed, make_collection


@pytest.fixture
def study(project, lead):
    return make_collection(project, lead, "donation").study


@pytest.fixture
def donor(study):
    return Donor(study).introduce(knowledge_level=2, job="Falconer")


@pytest.fixture
def chat(donor, run_jobs):
    chat = donor.bring()
    run_jobs()
    return chat


def test_what_a_participant_hides_is_stored_nowhere(donor, chat, run_jobs):
    donor.act(chat, "turn", turn=3)
    assert "halloumi" in donor.act(chat, "undo").text
    donor.act(chat, "words", words="fernhollow")
    donor.act(chat, "selection", turn=0, start=9, end=14)
    donor.act(chat, "turn", turn=3)
    assert not Conversation.objects.exists()

    assert donor.give(chat, reason="Nobody at Fernhollow eats ribs.").status_code == 200
    run_jobs()

    hidden = "[MASKED: USER CONTENT]"
    assert list(Turn.objects.order_by("index").values_list("text", flat=True)) == [
        f"🦔 Plan a {hidden} at {hidden}. Mail me at {hidden}",
        f"{hidden} suits a barbecue with ribs.",
        CHAT[2],
        "[MASKED: WHOLE RESPONSE]",
    ]
    assert [mask["kind"] for mask in Turn.objects.get(index=0).masks] == ["other", "other", "email"]
    stored = everything_stored()
    assert [word for word in ("ernhollow", "rook@", "halloumi") if word in stored] == []
    assert Annotation.objects.get().source == "self_report"
    assert donor.codes() == ["completed"]


def test_two_chats_that_are_wholly_hidden_both_keep_their_answers(donor, chat, run_jobs):
    other = donor.bring(["a", "b", "c", "d"])
    run_jobs()
    for each in (chat, other):
        donor.act(each, "chat")
        donor.answer(each)
    donor.finish()
    run_jobs()

    assert {turn.text for turn in Turn.objects.all()} == {"[MASKED: WHOLE CHAT]"}
    assert [each.labels.get(question="D_intent").value for each in Annotation.objects.all()] == ["7", "7"]
    assert "barbecue" not in everything_stored()


def test_it_exports_in_kim_et_als_shape_and_feeds_the_knowledge_tables(
    study, donor, chat, lead, run_jobs, api_as
):
    donor.give(chat)
    change_settings(study, actor=lead, asks_method=True)
    expert = Donor(study).introduce(knowledge_level=7)
    theirs = expert.bring(["One", "Two", "Three", "Four"])
    run_jobs()
    expert.give(theirs, score=3, tactic=TACTIC | {"tactic_code": "T4"})
    run_jobs()
    dataset = study.batch.dataset
    export = start_export(dataset=dataset, format="dissatisfaction", actor=lead, enqueue=False)
    run_jobs()

    download = api_as(lead).get(f"/api/v1/exports/{export.pk}/file/")
    people = json.loads(b"".join(download.streaming_content))
    low, high = sorted(
        people.values(), key=lambda each: each["user_info"]["LLM_knowledge"]["knowledge_level"]
    )
    assert (low["user_info"]["job"], low["chat_data_1"]["chat_date"]) == ("Falconer", "2024-01-31")
    (response,) = low["chat_data_1"]["dissatisfaction_responses"]
    assert response["dissatisfaction_chatgpt_response"] == CHAT[1]
    assert sorted(response["dissatisfaction_category_score"].values()) == [0] * 6 + [7]
    assert response["tactics"] == [
        {
            "tactic_type": "user_prompt",
            "tactic_prompt": CHAT[2],
            "tactic_prompt_chat_num": 3,
            "tactic_effectiveness_score": 8,
            "tactic_effectiveness_reason": "Fine",
        }
    ]
    assert high["chat_data_1"]["dissatisfaction_responses"][0]["tactics"][0]["tactic_theme"] == "T_specify"
    tables = build_report(Spec(dataset)).tables
    assert [cell.value for cell in tables["dissatisfaction-knowledge-severity"].rows[0].cells] == [7, 3]


def test_a_draft_comes_back_and_another_device_cannot_overwrite_it_unseen(donor, chat):
    donor.act(chat, "approve")
    answers, address = listed(1, {"dissatisfied": True}), donor.url("report_draft", chat.pk)
    assert donor.client.post(address, donor.draft(answers), "application/json").status_code == 204

    other = donor.client.post(address, donor.draft([], writer="b"), "application/json")
    assert (other.status_code, other.json()["answers"]) == (409, answers)
    unfinished = donor.client.post(donor.url("report_submit", chat.pk), {"draft": donor.draft(answers)})
    assert unfinished.status_code == 422
    assert json.loads(donor.client.get(donor.url("report", chat.pk)).context["work"])["answers"] == answers


def test_a_mask_added_elsewhere_must_be_approved_before_the_chat_is_given(donor, chat, run_jobs):
    donor.act(chat, "words", words="ribs")
    assert "has changed" in donor.act(chat, "selection", turn=0, start=0, end=3, version=0).text
    assert "no mask among them" in donor.act(chat, "words", words="[MASKED: URL]").text
    assert "inside one message" in donor.act(chat, "selection", turn=0, start=3, end=999).text
    donor.client.post(donor.url("report_submit", chat.pk), {"draft": donor.draft([])})
    chat.refresh_from_db()
    assert (chat.state, chat.hidings) == ("checking", [{"words": "ribs"}])


def test_limits_and_repeats(study, donor, lead, run_jobs, api_as, page_as):
    address = f"/api/v1/batches/{study.pk}/study/donation/"
    assert api_as(lead).patch(address, {"least": 2, "most": 2}, format="json").json()["least"] == 2
    page = reverse("donation:settings", args=[study.pk])
    assert "no more than the most" in page_as(lead).post(page, {"least": 3, "most": 2}).text
    assert "one reply" in donor.send(["Only me"]).json()["detail"]
    assert "400 messages" in donor.send(["x"] * 401).json()["detail"]
    assert donor.send(title="Private").status_code == 422
    first, again, second = donor.bring(), donor.bring(), donor.bring(["a", "b"])
    assert first == again
    assert "no more chats" in donor.send(["c", "d"]).json()["detail"]
    run_jobs()
    donor.answer(first)
    donor.answer(first)

    assert donor.participation.items_done == 1
    assert "still waiting" in donor.client.get(donor.url("check")).text
    donor.act(second, "drop")
    assert "at least 2" in donor.client.post(donor.url("check"), {"action": "give"}).text
    assert not Handover.objects.exists()
    assert api_as(lead).get(address).json()["chats"] == {
        "masking": 0,
        "checking": 0,
        "reporting": 0,
        "ready": 1,
        "given": 0,
    }


def test_masking_that_fails_stops_the_chat_and_tells_both_sides(
    study, donor, lead, run_jobs, monkeypatch, page_as
):
    def refuse(on_progress):
        raise model.ModelUnavailable("The name model is missing.")

    monkeypatch.setattr(model, "ensure_model", refuse)
    datasets = study.batch.project.datasets
    datasets.update(masking="full")
    chat = donor.bring()
    run_jobs()

    assert "could not mask" in donor.act(chat, "approve").text
    assert "name model is missing" in page_as(lead).get(reverse("donation:settings", args=[study.pk])).text
    datasets.update(masking="patterns")
    donor.act(chat, "retry")
    run_jobs()
    assert "Hide what is private" in donor.client.get(donor.url("masks", chat.pk)).text


def test_a_waiting_chat_is_its_participants_alone(study, donor, chat, lead, page_as):
    other = Donor(study).introduce()
    for client in (other.client, page_as(lead)):
        assert client.get(donor.url("masks", chat.pk)).status_code in (401, 403, 404)
    assert other.client.get(other.url("masks", chat.pk)).status_code == 404


@pytest.mark.parametrize("has_finished", [True, False])
def test_withdrawing_erases_what_was_given_and_what_waited(donor, chat, run_jobs, has_finished):
    donor.answer(chat)
    if has_finished:
        donor.finish()
    else:
        donor.check()
        donor.bring(["A second secret", "b"])
    run_jobs()
    donor.withdraw()
    run_jobs()

    stored = everything_stored()
    assert [word for word in ("barbecue", "second secret", "Falconer", "It had meat") if word in stored] == []


def test_an_abandoned_donation_is_deleted(chat):
    forget_abandoned_donations()
    assert DonatedChat.objects.exists()
    Participation.objects.update(last_seen_at=timezone.now() - timedelta(days=8))
    forget_abandoned_donations()
    assert (DonatedChat.objects.count(), DonorProfile.objects.get().answers) == (0, None)


def test_a_hidden_word_in_an_address_leaves_none_of_the_address_in_an_answer(donor, chat, run_jobs):
    donor.act(chat, "words", words="fernhollow")
    donor.give(chat, reason="Ask wren.fernhollow@example.org or see https://example.org/fernhollow/plot9 now")
    run_jobs()
    stored = everything_stored()
    assert [word for word in ("Ask ", "wren.", "plot9") if word in stored] == ["Ask "]
