"""What a donor hides leaves all that they give, and they give only what they have seen."""

import json
import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.models.answers import Label
from annotation.models.checks import SurveyResponse
from annotation.models.collections import DonatedChat, DonorProfile, Handover
from annotation.models.studies import Participation, Study
from annotation.studies.checks.survey import DEFAULT_SURVEY
from annotation.studies.collections.donation.work import forget_abandoned_donations
from datasets.masking import model
from datasets.models import Conversation, Original
from datasets.records import load_records
from tests.factories.collections import Donor, everything_stored, make_collection

HIDDEN = "[MASKED: USER CONTENT]"
AT_WORK = ["I work nights at Zentrova with the herons", "That is hard.", "Yes.", "Rest well."]


@pytest.fixture
def study(project, lead):
    return make_collection(project, lead, "donation").study


@pytest.fixture
def donor(study):
    return Donor(study).introduce(job="Nurse at Zentrova")


@pytest.fixture
def chat(donor, run_jobs):
    chat = donor.bring(AT_WORK)
    run_jobs()
    return chat


def stored_jobs():
    people = Conversation.objects.values_list("contributor", flat=True)
    return [each["value"] for person in people for each in person["answers"] if each["question"] == "job"]


@pytest.mark.parametrize(
    "hiding",
    [
        {"action": "words", "words": "ZENTROVA"},
        {"action": "selection", "turn": 0, "start": 17, "end": 25},
        {"action": "selection", "turn": 0, "start": 7, "end": 41},
        {"action": "turn", "turn": 0},
    ],
)
def test_what_is_hidden_in_a_later_chat_leaves_every_answer(donor, run_jobs, hiding):
    first, later = donor.bring(), donor.bring(AT_WORK)
    run_jobs()
    donor.answer(first, reason="Not for Zentrova.")
    donor.act(later, **hiding)
    donor.give(later)
    run_jobs()

    assert stored_jobs() == [f"Nurse at {HIDDEN}"] * 2
    assert "zentrova" not in everything_stored().lower()


def test_a_hidden_message_takes_its_names_out_of_the_answers_and_no_other_words(donor, run_jobs):
    chat = donor.bring(["zentrova pays a nurse badly. Ask Quillon, in Oslo", "Oslo is dear.", "c", "d"])
    run_jobs()
    donor.act(chat, "turn", turn=0)
    assert "Quillon" not in donor.client.get(donor.url("home")).text
    donor.give(chat, reason="It pays badly, said quillon of Oslo.")
    run_jobs()
    assert stored_jobs() == [f"Nurse at {HIDDEN}"]
    assert Label.objects.get(question="reason").value == f'"It pays badly, said {HIDDEN} of Oslo."'


def test_hide_everywhere_takes_a_word_that_is_already_masked_and_reaches_other_chats(donor, chat, run_jobs):
    other = donor.bring(["Zentrova again", "b", "c", "d"])
    run_jobs()
    donor.act(chat, "chat")
    response = donor.act(chat, "words", words="Zentrova")
    assert response.status_code == 200
    assert "already under a mask" in response.text
    donor.answer(other)
    donor.give(chat)
    run_jobs()
    assert "Zentrova" not in everything_stored()


def test_what_is_stored_is_what_they_saw_and_has_no_original(study, run_jobs):
    donor = Donor(study).introduce(job="Ask <b>wren@example.org</b>")
    chat = donor.bring()
    run_jobs()
    donor.answer(chat, reason="Call +44 20 7946 0958")
    page = donor.check()
    assert "Ask &lt;b&gt;" in page.text
    assert [word for word in ("wren@", "7946", "rook@") if word in page.text] == []
    assert not Handover.objects.exists()
    [seen] = DonorProfile.objects.get().preview
    donor.finish()
    run_jobs()

    [(_pk, stored)] = load_records(Conversation.objects.all())
    assert [turn["text"] for turn in stored["turns"]] == [turn["text"] for turn in seen["turns"]]
    assert [stored[key] for key in ("id", "meta", "contributor")] == [
        seen[key] for key in ("id", "meta", "contributor")
    ]
    labels = Label.objects.order_by("pk").values_list("turn", "question", "value")
    answers = [{"turn": turn, "question": key, "value": json.loads(value)} for turn, key, value in labels]
    assert answers == seen["annotations"][0]["answers"]
    assert page.text.count("<dd dir=") == len(answers)
    assert not Original.objects.exists()
    assert [word for word in ("wren@", "7946", "rook@") if word in everything_stored()] == []


def test_names_that_the_model_masks_in_a_chat_leave_the_answers(study, run_jobs, name_model):
    study.batch.project.datasets.update(masking="full")
    donor = Donor(study).introduce(job="Nurse for Brandvold", usage_language="English")
    chat = donor.bring(["My boss Ilse Brandvold shouts at me", "Ilse sounds hard.", "Yes", "Rest."])
    run_jobs()
    donor.answer(chat, reason="ChatGPT did not get brandvold. GPT-4 is better")
    page = donor.check().text
    assert [word for word in ("randvold", "English", "ChatGPT did", "GPT-4") if word not in page] == [
        "randvold"
    ]
    [seen] = DonorProfile.objects.get().preview
    donor.finish()
    run_jobs()

    assert Conversation.objects.get().contributor == seen["contributor"]
    assert "brandvold" not in everything_stored().lower()


def test_a_change_after_the_check_must_be_seen_before_it_is_given(donor, chat, run_jobs):
    donor.answer(chat)
    seen = donor.check().context["preview"].digest
    assert "Nurse at Zentrova" in donor.client.get(donor.url("about")).context["work"]
    draft = donor.draft(donor.required("person", job="Nurse"))
    assert donor.client.post(donor.url("about_draft"), draft, "application/json").status_code == 204

    refused = donor.client.post(donor.url("check"), {"action": "give", "seen": seen})
    assert "nothing was given" in refused.text
    assert not Handover.objects.exists()
    donor.finish()
    run_jobs()
    assert stored_jobs() == ["Nurse"]


def test_answers_that_are_reopened_and_left_unfinished_are_not_given(donor, chat):
    donor.answer(chat)
    donor.client.post(donor.url("report_draft", chat.pk), donor.draft([]), "application/json")
    assert "still waiting" in donor.client.get(donor.url("check")).text


def test_words_hidden_at_the_check_can_be_brought_back(donor, chat):
    donor.answer(chat)
    donor.client.post(donor.url("check"), {"action": "words", "words": "zentrova"})
    assert "Zentrova" not in donor.check().text
    donor.client.post(donor.url("check"), {"action": "undo", "words": "zentrova"})
    assert donor.check().text.count("Zentrova") == 2


def test_a_dropped_chat_leaves_the_check_too(donor, chat):
    donor.answer(chat)
    donor.check()
    donor.act(chat, "drop")
    assert "herons" not in everything_stored()


@pytest.mark.parametrize(
    "hiding",
    [
        {"action": "words", "words": "lupus"},
        {"action": "selection", "turn": 0, "start": 7, "end": 12},
        {"action": "turn", "turn": 0},
        {"action": "chat"},
    ],
)
def test_what_was_hidden_stays_hidden_when_its_chat_is_dropped(study, run_jobs, hiding):
    donor = Donor(study).introduce(job="None, as I have lupus")
    kept, dropped = donor.bring(), donor.bring(["I have lupus. Is it herons?", "b"])
    run_jobs()
    donor.answer(kept, reason="I have lupus")
    donor.act(dropped, **hiding)
    donor.act(dropped, "drop")
    assert "herons" not in everything_stored()
    donor.finish()
    run_jobs()
    assert stored_jobs()[0].startswith("None, as ")
    assert "lupus" not in everything_stored()


def test_a_dropped_chats_phrase_leaves_other_chats_and_can_be_undone(donor, chat, run_jobs):
    dropped = donor.bring()
    run_jobs()
    donor.answer(chat)
    donor.act(dropped, "words", words="zentrova")
    donor.act(dropped, "drop")
    assert "Zentrova" not in donor.check().text
    donor.client.post(donor.url("check"), {"action": "undo", "words": "zentrova"})
    assert donor.check().text.count("Zentrova") == 2


@pytest.mark.parametrize("hiding", [{"action": "turn", "turn": 0}, {"action": "chat"}])
@pytest.mark.parametrize(
    ("pasted", "kept"),
    [
        ("I have lupus. My son drinks at night!\nrook@example.org is broke", f"{HIDDEN} {HIDDEN} {HIDDEN}"),
        ("I said my son  drinks, at night", f"I said {HIDDEN}"),
        ("I have a son", "I have a son"),
    ],
)
def test_a_hidden_message_and_its_sentences_leave_the_answers(donor, run_jobs, hiding, pasted, kept):
    chat = donor.bring(["I have lupus. My son drinks at night!\nrook@example.org is broke", "b", "c", "d"])
    run_jobs()
    donor.act(chat, **hiding)
    donor.give(chat, reason=pasted)
    run_jobs()
    assert json.loads(Label.objects.get(question="reason").value).replace("!\n", " ") == kept


@pytest.fixture
def at_survey(donor, chat):
    Study.objects.update(survey=DEFAULT_SURVEY)
    donor.act(chat, "words", words="zentrova")
    donor.act(chat, "turn", turn=1)
    donor.give(chat)
    assert DonorProfile.objects.get().hidden_hashes
    assert "zentrova" not in everything_stored().lower()
    return donor


def test_what_was_hidden_leaves_the_survey(at_survey):
    address = reverse("checks:survey", args=[at_survey.pk])
    field = at_survey.client.get(address).context["form"].visible_fields()[-1].html_name
    at_survey.client.post(address, {field: "Do not tell Zentrova. That is hard."})
    assert SurveyResponse.objects.get().answers["comments"] == f"Do not tell {HIDDEN}. {HIDDEN}."
    assert DonorProfile.objects.get().hidden_hashes == []


@pytest.mark.parametrize("way", ["skip", "withdraw", "stay away"])
def test_the_hashes_do_not_outlast_the_survey(at_survey, way):
    if way == "skip":
        at_survey.client.post(reverse("checks:survey", args=[at_survey.pk]), {"skip": ""})
    elif way == "withdraw":
        at_survey.withdraw()
    else:
        Participation.objects.update(last_seen_at=timezone.now() - timedelta(days=8))
        forget_abandoned_donations()
    assert not DonorProfile.objects.exclude(hidden_hashes=[]).exists()


def test_the_check_gives_a_scales_words(donor, chat):
    donor.answer(chat)
    answers = re.findall(r'<dt>(.*?)</dt><dd dir="auto">(.*?)</dd>', donor.check().text)
    assert ("Memory", "Not at all (1 of 7)") in answers
    assert [name for name, words in answers if re.search(r"(^|: )\d+(,|$)", words)] == []


def test_a_mask_looks_the_same_on_every_page(donor, run_jobs):
    chat = donor.bring(["x " * 50 + "rook@example.org and more", "b", "c", "d"])
    run_jobs()
    donor.answer(chat, reason="Not rook@example.org")
    addresses = [donor.url("home"), donor.url("masks", chat.pk), donor.url("report", chat.pk)]
    for page in (*map(donor.client.get, addresses), donor.check()):
        assert set(re.findall(r'<bdi class="mask"[^>]*>(.*?)</bdi>', page.text)) == {"Private detail"}


def test_a_check_that_fails_gives_nothing_and_can_be_tried_again(
    study, donor, chat, lead, page_as, monkeypatch
):
    def refuse(on_progress):
        raise model.ModelUnavailable("The name model is missing.")

    monkeypatch.setattr(model, "ensure_model", refuse)
    donor.answer(chat)
    study.batch.project.datasets.update(masking="full")
    assert "could not mask your answers" in donor.check().text
    assert "name model is missing" in page_as(lead).get(reverse("donation:settings", args=[study.pk])).text
    study.batch.project.datasets.update(masking="patterns")
    donor.client.post(donor.url("check"), {"action": "retry"})
    assert "Give this and finish" in donor.check().text


def test_a_send_that_is_never_confirmed_is_not_listed_and_is_deleted(donor):
    assert donor.send(AT_WORK).status_code == 201
    assert "herons" not in donor.client.get(donor.url("home")).text
    DonatedChat.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    forget_abandoned_donations()
    assert not DonatedChat.objects.exists()


def test_one_who_gave_a_chat_before_the_upgrade_can_finish(donor):
    donor.participation.donated_chats.create(state="given", source="paste", digest="a", turn_count=2)
    type(donor.participation).objects.update(items_done=1)
    donor.finish()
    assert donor.codes() == ["completed"]
