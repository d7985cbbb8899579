import re

import pytest
from django.test import Client

from accounts.models import Annotator
from annotation.labelling.batches.credentials import reissue_private_key
from annotation.models import Annotation
from annotation.models.studies import Outcome, Step
from annotation.studies.flow import transitions
from tests.factories.labelling import Tab, crd_answers
from tests.factories.studies import Worker, make_study


@pytest.fixture
def study(project):
    return make_study(project, conversations=6, platform="prolific", quota_turns=4, submissions_each=2)


def arrive(study, person="p1", submission="s1", client=None):
    return Worker(study, client, PROLIFIC_PID=person, SESSION_ID=submission).arrive()


def private_link(worker):
    return re.search(r"/resume/\w+/", worker.page().text)[0]


@pytest.mark.scenario("S9")
def test_s9_the_same_link_in_another_browser_resumes_and_signs_nobody_out(study):
    first = arrive(study).label()
    link = private_link(first)
    second = arrive(study)
    assert (second.pk, Annotator.objects.count()) == (first.pk, 1)
    assert second.label().codes() == first.codes() == arrive(study).codes() == [Outcome.COMPLETED]
    for address in (link, private_link(second)):
        assert "You have finished" in Client().get(address, follow=True).text
    assert "cc=CODE0XCOMPLETED" in first.page().text
    reissue_private_key(first.participation.enrolment, actor=None)
    assert first.page().status_code == second.page().status_code == 401


def test_a_participant_id_alone_neither_resumes_nor_ends_a_submission(study):
    owner = arrive(study).label()
    for other in (arrive(study, submission="s2"), arrive(study, person="p2")):
        assert other.response.status_code == 409
        assert not any(name.startswith("turnmark_worker") for name in other.client.cookies)
    assert owner.participation.step == Step.WORK
    assert Annotator.objects.count() == 1


def test_without_submission_ids_only_the_key_resumes(project):
    study = make_study(project, platform="connect", quota_turns=2, submissions_each=2)
    owner = Worker(study, participantId="p1").arrive().label()
    assert Worker(study, participantId="p1").arrive(again="").response.status_code == 409
    first = owner.pk
    assert owner.arrive().pk == first
    assert "Take it again" in owner.client.get(owner.link).text
    assert owner.arrive(again="").pk != first


def test_a_retake_in_a_new_browser_is_one_annotator_and_sees_nothing_earlier(study):
    owner = arrive(study)
    old = owner.take()
    owner.label(2)
    retake = arrive(study, submission="s2").label()
    assert Annotator.objects.count() == 1
    assert (retake.participation.turns_done, retake.codes()) == (2, [])
    by_link = Client()
    by_link.get(private_link(retake))
    for client in (retake.client, arrive(study, submission="s2").client, by_link):
        assert client.get(retake.address).status_code == 200
        assert client.get(owner.address).status_code == client.get(old.address).status_code == 404
    assert owner.client.get(retake.address).status_code == 404
    assert "HX-Redirect" in Tab(owner.client, old.address).submit(crd_answers(motive="assist")).headers
    retake.withdraw()
    assert Annotation.objects.counted().count() == 2
    assert study.batch.slots.filter(is_filled=True).count() == 2


def test_retakes_stop_at_the_limit(study):
    first = arrive(study).label(2)
    second = arrive(study, submission="s2", client=first.client).label(2)
    assert second.participation.is_proven
    assert second.codes() == [Outcome.COMPLETED]
    assert arrive(study, submission="s3", client=first.client).codes() == [Outcome.NO_WORK]


def test_one_person_is_one_annotator_across_studies_and_a_shared_browser_is_two(project, study):
    first = arrive(study)
    later = arrive(make_study(project, platform="prolific"), submission="s2")
    other = arrive(study, "p2", "s3", client=first.client)
    annotators = [each.participation.enrolment.annotator_id for each in (first, later, other)]
    assert annotators[0] == annotators[1] != annotators[2]


@pytest.mark.scenario("S10")
def test_s10_a_handed_back_submission_frees_its_work_and_marks_its_labels(project, lead, page_as):
    study = make_study(project, conversations=2, platform="prolific", places=1)
    leaver = arrive(study).label()
    assert arrive(study, "p2", "s2").codes() == [Outcome.NO_WORK]
    transitions.abandon(leaver.participation)
    assert leaver.codes() == []
    assert arrive(study, "p3", "s3").label().codes() == [Outcome.COMPLETED]
    assert list(Annotation.objects.order_by("pk").values_list("is_handed_back", flat=True)) == [True, False]
    conversation = Annotation.objects.get(is_handed_back=True).conversation
    assert "(handed back)" in page_as(lead).get(conversation.get_absolute_url()).text
