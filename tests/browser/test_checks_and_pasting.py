import json

from django.urls import reverse
from playwright.sync_api import expect

from annotation.exports.services import start_export
from annotation.models import Annotation, AttentionCheck, SurveyResponse
from annotation.studies.checks.survey import DEFAULT_SURVEY
from jobs.runner import run_job
from tests.factories.labelling import make_batch
from tests.factories.studies import CODES, Worker, make_study


def paste(page, box, text):
    box.focus()
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+v")
    expect(box).to_have_value(text)


def test_a_check_and_pasted_text_survive_a_reload(live_server, new_page, project, lead, page_as):
    batch = make_batch(project, 2, scheme="dissatisfaction", options=["reason"])
    study = make_study(project, batch=batch, quota_turns=4, attention_checks=2, survey=DEFAULT_SURVEY)
    worker = Worker(study).arrive()
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    cookies = worker.client.cookies.values()
    page.context.add_cookies([{"name": c.key, "value": c.value, "url": live_server.url} for c in cookies])
    page.goto(live_server.url + worker.take().address)

    def answer_up_to_the_reason():
        page.keyboard.press("y")
        page.locator(".score input").first.check(force=True)
        page.locator(".is-scale input").first.check(force=True)
        return page.locator(".is-text textarea")

    def pass_the_check():
        check = AttentionCheck.objects.get(is_passed=None)
        question = page.get_by_role("group", name=check.prompt)
        question.focus()
        page.keyboard.press(str(check.choices.index(check.accepted[0]) + 1))
        return question

    paste(page, answer_up_to_the_reason(), "From elsewhere")
    page.locator("#submit button").click()
    expect(page.locator("#problems")).to_contain_text("Extra question: choose an answer")
    question = pass_the_check()
    expect(page.locator("#save-status")).to_have_text("Saved")
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(question.locator("input:checked")).to_have_count(1)
    page.locator("#submit button").click()
    expect(page.locator("#tally")).to_contain_text("2 of 4")

    box = answer_up_to_the_reason()
    paste(page, box, "Thought better of")
    box.clear()
    box.press_sequentially("Mine")
    pass_the_check()
    page.locator("#submit button").click()

    paste(page, page.locator("#survey textarea"), "All fine")
    page.get_by_label("More time").check()
    page.reload()
    page.get_by_role("button", name="Send and finish").click()
    expect(page.locator("main")).to_contain_text("code")
    assert CODES["completed"] in page.content()

    response = SurveyResponse.objects.get()
    assert (response.answers, response.pasted) == (
        {"length": "More time", "comments": "All fine"},
        ["comments"],
    )
    assert list(AttentionCheck.objects.values_list("is_passed", flat=True)) == [True, True]
    pasted, typed = Annotation.objects.order_by("pk")
    assert (pasted.meta, typed.meta) == ({"pasted": [{"turn": 1, "question": "reason"}]}, {})
    assert "Pasted by" in page_as(lead).get(pasted.conversation.get_absolute_url()).text
    quality = page_as(lead).get(reverse("workers:detail", args=[worker.participation.enrolment_id]))
    assert "1 answer holds pasted text" in quality.text
    export = start_export(batch=batch, format="jsonl", actor=lead, enqueue=False)
    run_job(export.job_id)
    lines = page_as(lead).get(reverse("exports:download", args=[export.pk])).getvalue().splitlines()
    marks = [each.get("meta", {}).get("pasted") for line in lines for each in json.loads(line)["annotations"]]
    assert sorted(marks, key=bool) == [None, pasted.meta["pasted"]]
