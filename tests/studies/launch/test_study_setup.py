import pytest
from django.urls import reverse

from annotation.models.batches import Batch
from annotation.models.studies import Outcome, Study
from annotation.studies.launch.prolific_codes import ON_PROLIFIC
from annotation.studies.launch.services import set_up_study
from tests.factories.labelling import make_batch
from tests.factories.studies import Worker
from tests.support.forms import as_shown


@pytest.fixture
def batch(project):
    return make_batch(project, raters=1)


def at(name, batch):
    return reverse(name, args=[batch.pk])


def test_the_form_makes_a_study_as_it_stands_and_keeps_what_was_typed_when_it_is_wrong(batch, lead, page_as):
    page = page_as(lead)
    assert "Set up a study" in page.get(at("launch:overview", batch)).text
    form = as_shown(page.get(at("launch:setup", batch)))

    wrong = form | {"endings_withdrew_code": form["endings_completed_code"], "consent_text": "My words"}
    refused = page.post(at("launch:setup", batch), wrong)
    assert refused.status_code == 422
    assert "My words" in refused.text
    assert list(refused.context["form"].errors) == ["endings_withdrew_code"]
    twice_wrong = form | {"quota_turns": 10, "has_qualification": "on", "tries": 1}
    errors = page.post(at("launch:setup", batch), twice_wrong).context["form"].errors
    assert set(errors) == {"quota_minutes", "tries"}
    assert not Study.objects.exists()
    assert not batch.consent_texts.exists()

    saved = page.post(at("launch:setup", batch), form | {"has_qualification": "on"}, follow=True)
    assert "PROLIFIC_PID={{%PROLIFIC_PID%}}" in saved.text
    study = Study.objects.get()
    assert (study.quota, study.pass_mark) == (75, 0.7)
    assert study.endings["completed"]["code"] == form["endings_completed_code"]

    assert at("checks:edit_survey", batch) in page.get(at("launch:setup", batch)).text
    page.post(at("launch:setup", batch), as_shown(page.get(at("launch:setup", batch))))
    assert not batch.project.audit_events.filter(action="study.changed").exists()
    page.post(at("launch:remove", batch))
    assert not Study.objects.exists()


def test_rest_names_the_field_and_the_cause(batch, lead, api_as):
    api = api_as(lead)
    done = {"code": "DONE", "url": "https://example.org/done"}
    for asked, field, cause in [
        ({"endings": {"completed": done, "withdrew": {"code": "done"}}}, "endings.withdrew.code", "Finished"),
        ({"endings": {"no_work": {"url": "javascript:x()"}}}, "endings.no_work.url", "https://"),
        (
            {"platform": "connect", "endings": {"completed": done, "no_work": {"url": done["url"]}}},
            "endings.no_work.url",
            "finished work",
        ),
        ({"platform": "prolific", "pass_mark": 0.8, "tries": 1}, "tries", "two tries"),
        ({"platform": "prolific", "attention_checks": 2, "failures_to_stop": 1}, "failures_to_stop", "five"),
        ({"platform": "other"}, "parameters.participant", "worker's id"),
        ({"quota_turns": 5, "quota_minutes": 5}, "quota_minutes", "not both"),
        ({"pass_mark": 80}, "pass_mark", "at most 1"),
        ({"reward": "-1"}, "reward", "equal to 0"),
        ({"seconds_per_turn": "NaN"}, "seconds_per_turn", "number"),
        ({"platform": "prolific", "quota_minutes": 2**62}, "quota_minutes", "600"),
        ({"survey": [{"type": "text"}]}, "survey", "question 1"),
        ({"qouta": 1}, "qouta", "cannot be set"),
    ]:
        response = api.put(at("api:study", batch), asked, format="json")
        assert response.status_code == 422, asked
        assert field in response.text
        assert cause in response.text
    assert api.get(at("api:study", batch)).status_code == 404

    short = {"platform": "prolific", "attention_checks": 1, "failures_to_stop": 1, "quota_minutes": 3}
    made = api.put(at("api:study", batch), short | {"currency": "gbp"}, format="json")
    assert made.status_code == 201
    assert made.data["minimum_hourly"] == "6.00"
    assert len({made.data["endings"][outcome]["code"] for outcome in Outcome.values}) == 6
    changed = api.patch(at("api:study", batch), {"endings": {"completed": {"code": "OURS"}}}, format="json")
    assert changed.data["endings"] == made.data["endings"] | {"completed": {"code": "OURS", "url": ""}}


def test_what_workers_rely_on_stays_and_their_consent_is_on_record(batch, lead, api_as, page_as):
    api, page = api_as(lead), page_as(lead)
    study = set_up_study(batch, actor=lead, consent_text="First")
    Worker(study).arrive().consent("decline")
    for asked in (
        {"platform": "connect"},
        {"currency": "EUR"},
        {"consent_text": ""},
        {"endings": {"no_consent": {"code": "NEW"}}},
    ):
        assert api.patch(at("api:study", batch), asked, format="json").status_code == 422
    assert api.delete(at("api:study", batch)).status_code == 409
    assert api.delete(at("api:batch", batch)).status_code == 409
    assert Batch.objects.exists()

    reworded = api.patch(at("api:study", batch), {"consent_text": "Second", "reward": "3"}, format="json")
    assert reworded.data["consent_version"] == 2
    versions = api.get(at("api:study_consent_texts", batch)).data
    assert [(each["text"], each["declined"]) for each in versions] == [("Second", 0), ("First", 1)]
    assert api.get(at("api:study_consents", batch)).data["results"][0]["version"] == 1
    assert ",1,False," in page.get(at("launch:download_consents", batch)).text
    assert "0 agreed, 1 declined" in page.get(at("launch:consents", batch)).text


def test_a_copy_has_the_settings_and_new_codes(project, batch, lead, page_as):
    first = set_up_study(batch, actor=lead, consent_text="Words", reward=3, places=9, platform_study_id="abc")
    later = make_batch(project)
    page_as(lead).post(at("launch:copy", later), {"source": batch.pk})
    copy = Study.objects.get(batch=later)
    assert (copy.reward, copy.consent.text, copy.places, copy.platform_study_id) == (3, "Words", None, "")
    assert copy.consent != first.consent
    assert copy.endings != first.endings


def test_a_walk_through_shows_every_step_and_stores_nothing(batch, lead, page_as):
    survey = [{"type": "text", "prompt": "Any trouble?"}]
    study = set_up_study(batch, actor=lead, consent_text="Our **words**", pass_mark=0.5, survey=survey)
    page = page_as(lead)
    seen = [page.get(at("launch:walk", batch), {"step": step}).text for step in study.steps]
    wanted = [
        "<strong>words",
        *[at("training:preview", batch)] * 3,
        at("work:preview", batch),
        "Any trouble?",
    ]
    for text, part in zip(seen, [*wanted, study.endings["completed"]["code"]], strict=True):
        assert part in text
    assert not batch.enrolments.exists()
    assert not study.participations.exists()


def test_the_usual_hourly_rates_follow_the_currency(batch, lead, page_as):
    def save(**changes):
        page, address = page_as(lead), at("launch:setup", batch)
        return page.post(address, as_shown(page.get(address)) | changes)

    def rates():
        return Study.objects.values_list("minimum_hourly", "target_hourly").get()

    save(currency="gbp")
    assert rates() == (6, 9)
    save(currency="USD", target_hourly="15")
    assert rates() == (8, 15)
    assert list(save(currency="EUR", platform="link").context["form"].errors) == ["minimum_hourly"]
    set_up_study(batch, actor=lead, currency="GBP")
    assert rates() == (6, 15)


def test_with_the_advised_actions_prolific_pays_the_reward_to_finishers_only(request):
    site = request.getfixturevalue("prolific")
    actions = {o: {"action": c.action, "return_reason": str(c.return_reason)} for o, c in ON_PROLIFIC.items()}
    site.set_codes([{"code": outcome, "actions": [action]} for outcome, action in actions.items()])
    for outcome in Outcome:
        site.enter_code(site.add("ACTIVE", id=outcome)["id"], outcome)
    site.wait_three_weeks()
    assert [id for id, row in site.submissions.items() if row["status"] == "APPROVED"] == ["completed"]
