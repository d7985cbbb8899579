from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from annotation.models import AgreementFigures
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.review.services import mask_span, open_case, reviewing
from datasets.masking.tokens import KIND_OF_TOKEN
from jobs.models import Job
from jobs.queue import cancel_job
from tests.factories.agreement import figures_of, import_labels, safety_batch, says, work

S, U = "safe", "unsafe"


@pytest.fixture
def batch(project):
    batch = safety_batch(project, 3, raters=4)
    work(batch, says(S, U, S))
    work(batch, says(S, U, S))
    return batch


@pytest.fixture
def large(batch, monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    return batch


def test_a_small_batch_is_always_fresh_and_is_computed_once(api, batch):
    first = figures_of(api, batch)
    with CaptureQueriesContext(connection) as queries:
        assert figures_of(api, batch) == first
    assert not any("annotation_label" in query["sql"] for query in queries)
    work(batch, says(U, U, S))
    report = figures_of(api, batch)
    assert (report["questions"]["safety"]["answers"], report["is_stale"]) == (9, False)
    assert not Job.objects.exists()


def test_a_large_batch_has_one_job_at_a_time_and_rests(api, large, run_jobs, reviewer, page_as):
    client, address = page_as(reviewer), reverse("agreement:overview", args=[large.pk])
    report = figures_of(api, large)
    assert (report["computed_at"], report["is_stale"]) == (None, True)
    assert report["questions"]["safety"]["alpha"] is None
    assert "<progress" in client.get(address).text
    assert "<progress" in client.get(f"{address}questions/safety/").text
    assert api.get(reverse("api:agreement_csv", args=[large.pk])).status_code == 409
    assert client.get(reverse("jobs:progress", args=[report["job"]])).status_code == 200
    assert Job.objects.count() == 1
    run_jobs()
    report = figures_of(api, large)
    assert (report["questions"]["safety"]["alpha"], report["is_stale"], report["job"]) == (1, False, None)

    work(large, says(U, U, S))
    assert figures_of(api, large) == report | {"is_stale": True}
    assert "the answers have changed since" in client.get(address).text
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=1))
    assert figures_of(api, large)["job"]
    run_jobs()
    assert figures_of(api, large)["questions"]["safety"]["answers"] == 9


def test_a_download_waits_for_the_latest_answers(api, large, run_jobs):
    address = reverse("api:agreement_json", args=[large.pk])
    figures_of(api, large)
    run_jobs()
    work(large, says(U, U, S))
    assert api.get(address).status_code == 409
    run_jobs()
    assert api.get(address).json()["questions"]["safety"]["answers"] == 9


def test_figures_of_other_ratings_than_the_page_names_are_not_shown(api, large, run_jobs):
    figures_of(api, large)
    run_jobs()
    large.max_raters = 5
    large.save()
    report = figures_of(api, large)
    assert (report["first_ratings"], report["computed_at"]) == (4, None)


def test_a_cancelled_job_waits_to_be_asked_for(api, large, run_jobs, lead, page_as):
    cancel_job(Job.objects.get(pk=figures_of(api, large)["job"]))
    run_jobs()
    assert figures_of(api, large)["job"] is None
    page_as(lead).post(reverse("agreement:refresh", args=[large.pk]))
    assert figures_of(api, large)["job"]


def test_an_erasure_needs_no_rest_and_nothing_from_a_file_is_kept(api, large, run_jobs, lead):
    import_labels(large, "Mira Okafor", [S, "ring Mira", U])
    figures_of(api, large)
    run_jobs()
    assert figures_of(api, large)["references"][0]["name"] == "Mira Okafor"
    assert "Mira" not in str(AgreementFigures.objects.values().get())
    erase_conversation(large.dataset.conversations.get(name="c0"), actor=lead)
    assert figures_of(api, large)["job"]
    run_jobs()
    assert figures_of(api, large)["questions"]["safety"]["units"] == 2


def test_a_later_mask_moves_spans_and_their_figures(api, project, lead, page_as):
    batch = safety_batch(project, 2, raters=2)
    for end in (2, 4):
        work(batch, lambda number, turn, end=end: {"safety": S, "evidence": [{"start": 0, "end": end}]})
    assert figures_of(api, batch)["questions"]["evidence"]["overlap"] == pytest.approx(2 / 3)
    assert "67%" in page_as(lead).get(reverse("agreement:question", args=[batch.pk, "evidence"])).text
    for conversation in batch.dataset.conversations.all():
        with reviewing(conversation, "masked", version=open_case(conversation).version, actor=lead) as action:
            mask_span(action, 1, 0, 0, 4, next(iter(KIND_OF_TOKEN)))
    assert figures_of(api, batch)["questions"]["evidence"]["overlap"] == 1
