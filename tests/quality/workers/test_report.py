import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.quality.gold.services import make_gold
from annotation.quality.workers.evidence import clustered_share
from annotation.quality.workers.report import report_on
from tests.factories.labelling import enrol, fresh, make_batch
from tests.factories.workers import label


def test_single_answers_get_wilsons_interval():
    share = clustered_share([(1, 1)] * 8 + [(0, 1)] * 2)
    assert (share.low, share.high) == pytest.approx((0.4902, 0.9433), abs=1e-4)


def test_turns_that_go_together_count_as_one():
    assert clustered_share([(20, 20)] * 8 + [(0, 20)] * 2).low == pytest.approx(0.4902, abs=1e-4)


def test_the_interval_covers_the_truth_when_turns_are_correlated():
    chance, covered = random.Random(0), 0
    for _ in range(500):
        skills = [chance.betavariate(2, 1) for _ in range(8)]
        share = clustered_share([(sum(chance.random() < skill for _ in range(10)), 10) for skill in skills])
        covered += share.low <= 2 / 3 <= share.high
    assert 0.93 <= covered / 500 <= 0.99


@pytest.mark.scenario("S21")
def test_s21_nobody_is_flagged_when_everyone_picks_the_same_label(project, lead, api_as):
    batch = make_batch(project, conversations=8, turns=10)
    for worker in [enrol(batch) for _ in range(3)]:
        for _ in range(8):
            label(worker)
    rows = api_as(lead).get(reverse("api:batch_worker_quality", args=[batch.pk])).json()["results"]
    assert [(row["flags"], row["agreement"]["value"]) for row in rows] == [([], 1)] * 3
    assert (rows[0]["questions"][0]["longest_run"], rows[0]["questions"][0]["others_share"]) == (40, 1)


def test_missing_gold_is_flagged_only_once_there_is_enough(project):
    batch = make_batch(project, conversations=5)
    for chat in batch.dataset.conversations.all():
        make_gold(batch, conversation=chat, turn=0, question="motive", accepted=["joke"], actor=None)
    worker, seen = enrol(batch), []
    for _ in range(5):
        label(worker)
        seen.append([flag.kind for flag in report_on(batch).by_enrolment[worker.pk].flags])
    assert seen == [[], [], [], ["gold"], ["gold"]]


def test_figures_are_kept_until_the_answers_change(project):
    batch = make_batch(project)
    first = enrol(batch)
    label(first)
    assert report_on(batch).by_enrolment[first.pk].figures.agreement is None
    with CaptureQueriesContext(connection) as queries:
        report_on(batch)
    assert not any("annotation_label" in query["sql"] for query in queries)
    label(enrol(batch), "joke")
    assert report_on(batch).by_enrolment[first.pk].figures.agreement.value == 0.5


def test_a_lead_changes_standing_on_the_page_and_a_reviewer_only_reads(project, lead, reviewer, page_as):
    worker = enrol(make_batch(project))
    label(worker)
    page = page_as(lead)
    for action, standing in [
        ("pause", "paused"),
        ("resume", "active"),
        ("exclude", "excluded"),
        ("readmit", "active"),
    ]:
        address = reverse(f"workers:{action}", args=[worker.pk])
        assert page_as(reviewer).post(address).status_code == 404
        assert f"Why {action}" in page.post(address, {"reason": f"Why {action}"}, follow=True).text
        assert fresh(worker).standing == standing
    assert page.post(reverse("workers:pause", args=[worker.pk]), {"reason": "x" * 301}).status_code == 422
    assert "Why exclude" in page_as(reviewer).get(reverse("workers:detail", args=[worker.pk])).text


def test_a_pause_redraws_the_batch_page(project, lead, page_as, api_as):
    worker = enrol(make_batch(project))
    poll = page_as(lead).get(worker.batch.get_absolute_url()).context["polls"]["workers"]["url"]
    paused = api_as(lead).post(
        reverse("api:worker_pause", args=[worker.pk]), {"reason": "A look"}, format="json"
    )
    assert (paused.json()["standing"], paused.json()["reason"]) == ("paused", "A look")
    assert "Paused" in page_as(lead).get(poll).text


def test_rules_are_set_by_page_and_rest(project, lead, page_as, api_as):
    batch, api = make_batch(project), api_as(lead)
    address = reverse("api:batch_pause_rules", args=[batch.pk])
    assert set(api.get(address).json().values()) == {None}
    page_as(lead).post(reverse("workers:rules", args=[batch.pk]), {"gold_percent": 70, "max_run": 20})
    api.patch(address, {"max_run": None, "min_seconds_per_turn": 2}, format="json")
    assert fresh(batch).pause_rules == {
        "min_gold_accuracy": 0.7,
        "min_gold_answers": 10,
        "min_seconds_per_turn": 2,
    }
    assert api.patch(address, {"min_gold_accuracy": 70}, format="json").status_code == 422
