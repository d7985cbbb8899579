from datetime import timedelta
from decimal import Decimal

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.labelling.batches.lifecycle import update_batch
from annotation.labelling.batches.pilot import start_pilot
from annotation.labelling.batches.progress import progress_of, ratings_of
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch
from annotation.quality.gold.services import make_gold
from annotation.studies.launch.checklist import checklist_of
from annotation.studies.launch.estimate import estimate_of, submission_turns
from annotation.studies.launch.notices import watch_studies
from annotation.studies.launch.pace import Pace, pace_of
from annotation.studies.launch.services import grow_study, set_up_study
from common.refusal import Refusal
from tests.factories.labelling import fresh, make_batch
from tests.factories.studies import Worker, make_study


def findings(study, site="https://label.example.org/"):
    checks = checklist_of(study, estimate_of(study), site=site, may_review=True)
    assert all(check.fix for check in checks if check.level != "ok")
    return {check.key: check.level for check in reversed(checks) if check.level != "ok"}


def test_an_estimate_worked_by_hand(project, lead):
    study = make_study(
        project,
        conversations=10,
        turns=4,
        raters=3,
        quota_turns=10,
        seconds_per_turn=45,
        reward=Decimal("1.50"),
    )
    # 120 turns to rate. A quota of 10 takes three items: 12 turns, 9 minutes.
    estimate = estimate_of(study)
    assert (estimate.places, estimate.minutes, estimate.prolific_maximum_minutes) == (10, 9, 26)
    assert (estimate.cost, estimate.hourly, estimate.reward_for_target) == (15, 10, Decimal("1.80"))
    charged = estimate_of(set_up_study(study.batch, actor=lead, fee_percent="33.33"))
    assert (charged.fees, charged.cost, charged.cost_at_target, charged.hourly) == (5, 20, 24, 10)

    first = study.batch.dataset.conversations.first()
    make_gold(study.batch, conversation=first, turn=0, question="motive", accepted=["convo"], actor=lead)
    study.batch.gold_rate = 0.2
    assert estimate_of(study).places == 13
    study.quota_turns = 1000
    assert estimate_of(study).places == 3
    assert submission_turns([5, 78, 5, 5, 5], 10, None) == (83 + 10) / 2
    assert submission_turns([5] * 4, 100, 2) == 10


def test_the_checklist_finds_each_fault_and_clears_once_it_is_mended(project, lead):
    study = make_study(
        project, platform="prolific", endings={}, places=1, quota_turns=2, consent="By [[who]]"
    )
    batch = study.batch
    batch.dataset.masking = "off"
    batch.dataset.uploads.update(masking="off")
    faults = ("masking", "codes", "address", "places", "pay", "consent")
    assert findings(study, "http://127.0.0.1:8000/") == dict.fromkeys(faults, "problem")

    batch.dataset.masking = "full"
    batch.dataset.uploads.update(masking="full")
    study = set_up_study(
        batch, actor=lead, places=3, reward=1, consent_text="By us", platform_study_id="abc123" * 4
    )
    batch.dataset.masking = "full"
    assert findings(study, "http://label.example.org/") == {"masking": "warning", "address": "warning"}
    batch.dataset.conversations.update(review="done")
    assert findings(study) == {}
    assert findings(study, "https://192.168.1.4/") == {"address": "problem"}


def test_opening_a_draft_shows_the_checklist_first(project, lead, page_as, api_as):
    batch, page = make_study(project).batch, page_as(lead)
    Batch.objects.update(state="draft")
    address = reverse("batches:open", args=[batch.pk])
    assert "Open it anyway" in page.post(address, follow=True).text
    assert fresh(batch).state == "draft"
    page.post(address, {"checked": "1"})
    assert fresh(batch).state == "open"
    opened = api_as(lead).post(reverse("api:batch_open", args=[batch.pk]))
    assert "address" in [check["key"] for check in opened.data["checklist"]]


def test_a_pilot_gets_all_its_raters_then_grows_at_the_measured_pace(
    project, lead, api_as, page_as, settings, mailoutbox
):
    settings.EMAIL_HOST = "mail.example.org"
    study = make_study(project, conversations=6, raters=1, quota_minutes=2, places=2)
    batch, api = study.batch, api_as(lead)
    api.post(reverse("api:study_pilot", args=[batch.pk]), {"conversations": 2}, format="json")
    update_batch(batch, actor=lead, raters=2)
    assert progress_of(batch).wanted == batch.slots.count() == 4
    assert (estimate_of(study).turns_left, estimate_of(study, is_whole=True).turns_left) == (8, 24)

    workers = [Worker(study).arrive().label(2) for _ in range(2)]
    assert [worker.codes() for worker in workers] == [["completed"]] * 2
    assert ratings_of([batch])[0][1].is_complete
    with pytest.raises(Refusal, match="too late"):
        start_pilot(batch, 1, actor=lead)
    with pytest.raises(Refusal, match="only grow"):
        grow_study(study, 2, actor=lead)
    watch_studies()
    watch_studies()
    assert [(mail.to, "pilot" in mail.subject) for mail in mailoutbox] == [([lead.email], True)]

    Assignment.objects.update(active_seconds=1)
    assert pace_of(study).source == "guess"
    Assignment.objects.update(active_seconds=60)
    assert pace_of(study) == Pace(30, "batch", 4, 2)
    assert pace_of(make_study(project)).source == "project"
    assert pace_of(make_study(project, batch=make_batch(project, scheme="persona"))).source == "guess"
    page = page_as(lead).post(reverse("launch:grow", args=[batch.pk]), {"carries_pace": "on"}, follow=True)
    assert "measured on 4 items of this batch" in page.text
    study = fresh(study)
    assert (study.quota, study.places, progress_of(study.batch).wanted) == (4, 6, 12)
    assert Worker(study).arrive().take().assignment.item.position == 2


def test_the_funnel_the_finish_time_and_a_stall(project, lead, api_as, page_as, settings, mailoutbox):
    study = make_study(project, conversations=6, quota_turns=6, consent="Agree?")
    Worker(study).arrive()
    Worker(study).arrive().consent("decline")
    Worker(study).arrive().consent().label(3)
    Assignment.objects.update(claimed_at=timezone.now() - timedelta(hours=2))
    funnel = api_as(lead).get(reverse("api:study_funnel", args=[study.pk])).data
    assert [(stage["key"], stage["count"], stage["here_now"]) for stage in funnel["stages"]] == [
        ("arrived", 3, 0),
        ("consent", 3, 1),
        ("work", 1, 0),
        ("completed", 1, 0),
    ]
    ended = {each["key"]: each["count"] for each in funnel["outcomes"] if each["count"]}
    assert ended == {"under_way": 1, "completed": 1, "no_consent": 1}
    assert (funnel["ratings_left"], funnel["ratings_per_hour"], funnel["situation"]) == (3, 3, None)

    long_ago = timezone.now() - timedelta(days=3)
    study.participations.update(last_seen_at=long_ago)
    Assignment.objects.update(finished_at=long_ago)
    watch_studies()
    assert not study.notices.exists(), "The batch was opened a moment ago."
    project.audit_events.update(created_at=long_ago)
    watch_studies()
    page = page_as(lead).get(reverse("launch:funnel", args=[study.pk])).text
    assert "has stalled" in page
    assert "No mail server" in page
    assert not mailoutbox

    settings.EMAIL_HOST = "mail.example.org"
    Worker(study).arrive().consent().label(3)
    watch_studies()
    watch_studies()
    assert [mail.subject for mail in mailoutbox] == ["Batch: The study has ended"]
    assert "Finished: 2" in mailoutbox[0].body


def test_a_worker_is_told_the_time_that_the_lead_was(project):
    study = make_study(project, turns=8, quota_turns=10, seconds_per_turn=60, consent="Agree?")
    worker = Worker(study)
    # Two whole items, and a minute for consent.
    assert estimate_of(study).minutes == 17
    assert "About 17 minutes" in worker.client.get(worker.link).text


@pytest.mark.parametrize("carries_pace", [True, False])
def test_the_estimate_for_growing_is_what_growing_gives(project, lead, api_as, carries_pace):
    study = make_study(project, conversations=20, quota_minutes=2, seconds_per_turn=30, places=1, reward=2)
    start_pilot(study.batch, 4, actor=lead)
    for _ in range(2):
        Worker(set_up_study(study.batch, actor=lead, places=2)).arrive().label(2)
    Assignment.objects.update(active_seconds=30)
    asked = {"whole": True, "carries_pace": carries_pace}
    promised = api_as(lead).get(reverse("api:study_estimate", args=[study.pk]), asked).data
    grown = grow_study(fresh(study), carries_pace=carries_pace, actor=lead)
    assert promised["places"] == grown.places == (6 if carries_pace else 10)
    assert Decimal(promised["cost"]) == estimate_of(grown).cost


@pytest.mark.parametrize(
    ("checks", "quota", "level"), [(1, 6, "problem"), (2, None, "problem"), (2, 6, None), (0, 6, None)]
)
def test_the_checklist_notices_attention_checks_that_can_stop_nobody(project, checks, quota, level):
    study = make_study(project, attention_checks=checks, failures_to_stop=2, quota_turns=quota)
    assert findings(study).get("attention_checks") == level
