import csv
import io

import pytest
from django.urls import reverse

from annotation.labelling.answers import masks
from annotation.models import SurveyResponse
from annotation.privacy.erasure.workers import erase_worker
from annotation.studies.checks import survey_responses
from annotation.studies.checks.survey import DEFAULT_SURVEY, as_text, check_survey, from_text
from common.refusal import Refusal
from datasets.models import Dataset
from tests.factories.studies import Worker, make_study


@pytest.fixture
def worker(project):
    return Worker(make_study(project, quota_turns=2, survey=DEFAULT_SURVEY)).arrive().label()


def answer(worker, pasted=(), **answers):
    return worker.post(pasted=pasted, **{f"survey-{key}": value for key, value in answers.items()})


def rows(client, study):
    content = client.get(reverse("checks:responses_csv", args=[study.pk])).content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_default_survives_the_editor():
    assert check_survey(DEFAULT_SURVEY) == from_text(as_text(DEFAULT_SURVEY), []) == DEFAULT_SURVEY
    assert [each["key"] for each in from_text("Worker\n\n好？\n\n好？", [])] == [
        "worker_2",
        "question",
        "question_2",
    ]


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Why?", "its type"),
        ({"type": ["text"]}, "its type"),
        ({"type": "text"}, "write the question"),
        ({"type": "text", "prompt": "a\0"}, "must be text"),
        ({"type": "text", "prompt": "Why?", "key": "clarity"}, "is taken"),
        ({"type": "text", "prompt": "Why?", "points": 3}, "no “points”"),
        ({"type": "scale", "prompt": "Why?", "points": 50}, "2 to 11"),
        ({"type": "choice", "prompt": "Why?", "choices": ["a", "a"]}, "all different"),
    ],
)
def test_a_bad_question_is_named(question, words):
    with pytest.raises(Refusal, match=f"question 2: .*{words}"):
        check_survey([DEFAULT_SURVEY[0], question])


def test_answers_are_masked_counted_once_and_safe_in_a_spreadsheet(worker, lead, page_as):
    assert worker.codes() == []
    refused = answer(worker, clarity=9, comments="Keep me")
    assert (refused.status_code, "Keep me" in refused.text) == (422, True)
    answer(worker, ["comments", "clarity"], clarity=4, length="More time", comments="=1+1 ring 415-555-0134")
    worker.client.post(reverse("checks:survey", args=[worker.pk]), {"survey-clarity": 1})
    assert worker.codes() == ["completed"]

    (row,) = rows(page_as(lead), worker.study)
    assert row["worker"] == worker.participation.enrolment.annotator.pseudonym
    assert (row["clarity"], row["length"], row["difficulty"], row["pasted"]) == (
        "4",
        "More time",
        "",
        "comments",
    )
    assert row["comments"].startswith("'=1+1 ring")
    assert "0134" not in row["comments"]
    page = page_as(lead).get(reverse("checks:responses", args=[worker.study.pk])).text
    assert "mean 4.0" in page
    assert ">Pasted<" in page

    erase_worker(worker.participation.enrolment.annotator, actor=lead)
    assert SurveyResponse.objects.get().answers == {"clarity": 4, "length": "More time"}


def test_skipping_stores_nothing_and_gives_the_code(worker):
    worker.post(skip="", **{"survey-comments": "Never mind"})
    response = SurveyResponse.objects.get()
    assert (response.is_skipped, response.answers, worker.codes()) == (True, {}, ["completed"])


def test_text_is_hidden_until_the_name_model_has_seen_it(worker, lead, api_as, run_jobs, monkeypatch):
    def comments():
        listed = api_as(lead).get(reverse("api:survey_responses", args=[worker.study.pk])).json()
        return listed["results"][0]["answers"]["comments"]

    Dataset.objects.update(masking="full")
    answer(worker, comments="I am Maria")
    assert comments() == "(Waiting to be masked)"
    monkeypatch.setattr(masks, "mask_words", lambda texts, *_, mode: dict.fromkeys(texts, f"by {mode}"))
    survey_responses.SURVEYS.queue()
    run_jobs()
    assert comments() == "by full"


def test_a_changed_question_is_not_pooled_with_its_old_answers(worker, lead, page_as, api_as):
    answer(worker, clarity=5)
    page, address = page_as(lead), reverse("checks:edit_survey", args=[worker.study.pk])
    refused = page.post(address, {"questions": "One?\nTwo?"})
    assert (refused.status_code, "Line 2" in refused.text, "Two?" in refused.text) == (422, True, True)
    page.post(address, {"questions": "How clear were the instructions?\r\n1 to 7"})
    assert [(row["clarity"], row["clarity.2"]) for row in rows(page, worker.study)] == [("", "5")]

    api, address = api_as(lead), reverse("api:survey", args=[worker.study.pk])
    assert api.get(address).json()["questions"][0]["points"] == 7
    assert api.put(address, {"questions": [{"type": "essay"}]}).status_code == 409
    assert api.put(address, {"questions": []}).json() == {"questions": []}


@pytest.mark.parametrize("reworded", ["How hard was it?\n- Very\n- Not", ""])
def test_answers_are_kept_under_the_questions_that_the_worker_saw(worker, lead, reworded):
    asked = worker.page().context["form"].asked
    survey_responses.set_survey(worker.study, from_text(reworded, DEFAULT_SURVEY), actor=lead)
    worker.post(asked=asked, **{"survey-clarity": "4"})
    response = SurveyResponse.objects.get()
    assert (response.questions, response.answers) == (DEFAULT_SURVEY, {"clarity": 4})
    assert worker.codes() == ["completed"]
