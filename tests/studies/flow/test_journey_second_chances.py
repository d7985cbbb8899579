"""Going on after a lead lifts a failed qualification, and leaving when work comes back."""

import pytest
from django.urls import reverse

from annotation.labelling.batches.lifecycle import open_batch, pause_batch
from annotation.models.studies import Participation, Step
from annotation.studies.launch.services import set_up_study
from annotation.studies.training import results
from tests.factories.studies import Pupil, Worker, make_study


@pytest.fixture
def failed(project):
    study = make_study(project, pass_mark=0.8, quota_turns=2, places=1, platform="prolific")
    pupil = Pupil(study, PROLIFIC_PID="p1", SESSION_ID="s1").arrive()
    pupil.sit(wrong=3)
    pupil.sit(wrong=3)
    return pupil


@pytest.fixture
def decide(failed, api_as, lead):
    address = reverse("api:qualify", args=[failed.study.pk, failed.participation.enrolment_id])
    return lambda decision: api_as(lead).post(address, {"decision": decision}, format="json").json()["note"]


@pytest.mark.parametrize("decision", ["grant", "reset"])
def test_the_worker_goes_on_in_the_same_submission(failed, decide, decision):
    failed.post()
    assert failed.codes() == ["screened_out"]
    assert "They can go on" in decide(decision)
    assert "Go on with the study" in failed.client.get(failed.link, follow=True).text
    failed.post()
    if decision == "reset":
        failed.sit()
    assert (failed.label().codes(), Participation.objects.count()) == (["completed"], 1)


def test_a_settled_submission_stays_ended_and_a_new_one_is_let_in(failed, decide):
    Participation.objects.update(platform_status="RETURNED")
    assert "only with a new one" in decide("grant")
    failed.post()
    assert failed.participation.outcome == "screened_out"
    again = Worker(failed.study, failed.client, PROLIFIC_PID="p1", SESSION_ID="s2").arrive()
    assert again.participation.step == Step.WORK


def test_the_lead_is_told_when_the_place_has_gone(failed, decide):
    Worker(failed.study, PROLIFIC_PID="p2", SESSION_ID="s2").arrive()
    assert "no place" in decide("grant")
    failed.post()
    assert failed.codes() == ["screened_out"]


def test_leaving_a_full_study_does_not_begin_it_when_a_place_has_come_free(project, lead):
    study = make_study(project, places=1)
    Worker(study).arrive()
    late = Worker(study)
    assert 'name="leave">Leave the study' in late.client.get(late.link).text
    set_up_study(study.batch, actor=lead, places=2)
    assert late.arrive(leave="").codes() == ["no_work"]


def test_stopping_before_any_work_holds_when_the_batch_has_reopened(project, lead):
    worker = Worker(make_study(project)).arrive()
    pause_batch(worker.study.batch, actor=lead)
    assert 'name="finish"' in worker.page().text
    open_batch(worker.study.batch, actor=lead)
    worker.post(finish="")
    assert worker.codes() == ["no_work"]


def test_a_submission_that_was_paid_for_its_time_is_not_reopened(failed, decide):
    failed.participation.adjustments.create(amount=1, reason="By transfer", is_payment=True, key="k")
    assert "only with a new one" in decide("grant")
    failed.post()
    assert failed.codes() == ["screened_out"]


def test_a_grant_between_two_tries_leads_on_to_the_work(project, lead):
    pupil = Pupil(make_study(project, pass_mark=0.8)).arrive()
    pupil.sit(wrong=3)
    results.decide(pupil.participation.enrolment, "grant", actor=lead)
    pupil.page()
    assert pupil.participation.step == Step.WORK


def test_both_are_told_of_a_request_to_return_that_still_stands(failed, decide):
    failed.study.platform_submissions.create(submission_id="s1", status="ACTIVE", is_return_requested=True)
    assert "not to return it" in decide("grant")
    assert "do not return it" in failed.page().text
    failed.post()
    assert "do not return it" in failed.label().page().text
