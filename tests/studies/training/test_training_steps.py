from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from annotation.models.studies import Outcome, Participation, Step
from annotation.models.training import Attempt, WorkerTraining
from annotation.quality.gold.services import make_gold
from annotation.studies.training.material import training_of
from annotation.studies.training.steps import needs_step, training_minutes, training_problems
from datasets.models import WITHHELD, Conversation
from tests.factories.studies import Pupil, make_study

FILE = """instructions: Read **closely**.
practice:
  - turns:
      - user: Hello
        answers: {motive: {accept: convo, why: A greeting.}}
"""


@pytest.fixture
def staff(lead, page_as):
    return page_as(lead)


def test_practice_keeps_answers_and_time_and_gives_reasons(project):
    study = make_study(project, shows_instructions=True, has_practice=True)
    pupil = Pupil(study).arrive()
    assert "make one choice on every turn" in pupil.page().text
    pupil.post()
    answers = pupil.open().answers(wrong=1)
    earlier = timezone.now() - timedelta(minutes=5)
    Attempt.objects.update(opened_at=earlier)
    Participation.objects.update(started_at=earlier)
    assert pupil.save(answers[:2], seconds={"0": 20}).status_code == 204
    assert pupil.save([], writer="b", revision=5).json()["answers"] == answers[:2]
    assert pupil.open().work["answers"] == answers[:2]
    assert pupil.submit(answers[:2]).status_code == 422
    for _repeat in range(2):
        assert pupil.submit(answers, seconds={"0": 30}).status_code == 200
    assert pupil.save([], revision=9)["Turnmark-Reload"]
    assert pupil.participation.training_seconds == 30
    feedback = pupil.page().text
    assert "5 of 6 right" in feedback
    assert "It gives the AI a part to play" in feedback
    assert "model-labelled" in feedback
    pupil.post(exercise=pupil.exercise.key)
    assert pupil.practise().participation.step == Step.WORK
    assert training_minutes(study) > 3
    assert training_problems(study) == []


def test_a_second_try_passes_and_carries_over(project):
    pupil = Pupil(make_study(project, has_practice=True, pass_mark=10 / 12)).arrive().practise()
    failed = pupil.sit(wrong=2).text
    assert "66.7% right" in failed
    reasons = [k.why for each in training_of(pupil.study.batch).qualification for k in each.known]
    assert not [why for why in reasons if why in failed + pupil.text]
    assert "make one choice on every turn" in pupil.text
    pupil.post()
    assert pupil.submit(pupil.answers()).status_code == 200
    assert Attempt.objects.get(finished_at=None).answers == {}, "a tab from the first try answers nothing"
    pupil.sit(wrong=1)
    assert pupil.participation.step == Step.WORK
    later = Pupil(make_study(project, has_practice=True, pass_mark=0.9), pupil.client).arrive()
    assert later.participation.step == Step.WORK


def test_a_failure_stands_until_a_lead_says_otherwise(project, staff, api):
    study = make_study(project, pass_mark=0.8)
    pupil = Pupil(study).arrive()
    pupil.sit(wrong=3)
    pupil.sit(wrong=3)
    assert pupil.codes() == [Outcome.SCREENED_OUT]
    again = Pupil(make_study(project, has_practice=True, pass_mark=0.5, tries=5), pupil.client).arrive()
    assert again.codes() == [Outcome.SCREENED_OUT]

    results = api.get(reverse("api:training_results", args=[study.pk])).json()
    assert (results["tested"], results["failed"], results["pass_rate"]) == (1, 1, 0)
    assert [(each["missed"], each["answered"]) for each in results["most_missed"]] == [(1, 1)] * 6
    assert "Give new tries" in staff.get(reverse("training:manage", args=[study.pk])).text
    where = [study.pk, pupil.participation.enrolment_id]
    staff.post(reverse("training:qualify", args=where), {"decision": "grant"})
    assert not needs_step(pupil.participation, Step.QUALIFICATION)
    for decision, verdict, tries in [("revoke", "revoked", 2), ("reset", "open", 0)]:
        row = api.post(reverse("api:qualify", args=where), {"decision": decision}, format="json").json()
        assert (row["verdict"], row["tries_used"]) == (verdict, tries)
        assert needs_step(pupil.participation, Step.QUALIFICATION)


def test_a_file_replaces_the_set_even_in_mid_practice(project, staff, api):
    study = make_study(project, has_practice=True, pass_mark=0.8)
    pupil = Pupil(study).arrive().open()
    address = reverse("api:training", args=[study.pk])
    refused = api.put(address, {"yaml": FILE.replace("convo", "chat")}, format="json")
    assert (refused.status_code, refused.json()["errors"][0]["line"]) == (422, 5)
    upload = SimpleUploadedFile("mine.yaml", FILE.replace("convo", "chat").encode())
    assert "Line 5: " in staff.post(reverse("training:use_file", args=[study.pk]), {"file": upload}).text
    used = api.put(address, {"yaml": FILE}, format="json").json()
    assert (used["made_from"], used["is_model_labelled"], len(used["problems"])) == ("file", False, 1)
    assert staff.get(reverse("training:download", args=[study.pk])).text == FILE
    assert pupil.submit(pupil.answers()).status_code == 200
    assert pupil.practise().participation.step == Step.WORK
    api.delete(address)
    assert api.get(address).json()["made_from"] == "shipped"


def test_gold_trains_without_a_copy_of_its_text(project, lead, staff):
    study = make_study(project, has_practice=True, pass_mark=0.8)
    batch = study.batch
    for conversation in batch.dataset.conversations.all():
        make_gold(batch, conversation=conversation, turn=0, question="motive", accepted=["convo"], actor=lead)
    address = reverse("training:use_gold", args=[study.pk])
    assert "the batch has 3" in staff.post(address, {"practice": 2, "qualification": 2}).text
    assert staff.post(address, {"practice": 1, "qualification": 2}).status_code == 302
    assert batch.golds.in_use().count() == 2
    assert "used for practice" in staff.post(address, {"practice": 0, "qualification": 3}).text
    pupil = Pupil(study).arrive().practise()
    pupil.sit()
    assert pupil.participation.step == Step.WORK
    Conversation.objects.update(review=next(iter(WITHHELD)))
    assert training_of(batch).practice == training_of(batch).qualification == []


def test_a_leads_preview_goes_through_every_step_and_stores_nothing(project, staff):
    study = make_study(project, shows_instructions=True, has_practice=True, pass_mark=0.8)
    training, pupil = training_of(study.batch), Pupil(study)
    pupil.work = {"revision": 0}
    page = staff.get(reverse("training:preview", args=[study.pk], query={"next": "/after/"}))

    def answer(page, exercise):
        pupil.exercise = exercise
        sent = staff.post(page.context["preview_action"], {"draft": pupil.draft(pupil.answers(wrong=1))})
        return staff.get(sent["HX-Redirect"])

    for exercise in training.practice:
        page = answer(staff.get(page.context["onward"]), exercise)
        assert "5 of 6 right" in page.text
    page = staff.get(staff.get(page.context["onward"], follow=True).context["onward"])
    for exercise in training.qualification:
        page = answer(page, exercise)
    assert "83.3% right" in page.text
    assert staff.get(page.context["onward"]).url == "/after/"
    assert not WorkerTraining.objects.exists()
    assert "It is sarcasm." in staff.get(reverse("training:read", args=[study.pk]), {"qualification": 2}).text
