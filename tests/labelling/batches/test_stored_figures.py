from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from annotation.quality.workers.report import report_on
from annotation.quality.workers.status import exclude_worker
from jobs.models import Job
from tests.factories.labelling import enrol, fresh, make_batch
from tests.factories.workers import label


@pytest.fixture
def crowd(project):
    batch = make_batch(project)
    workers = [enrol(batch), enrol(batch)]
    for worker in workers:
        label(worker)
    return workers


def make_large(monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)


def shown(page):
    return [page.context[name] for name in ("progress", "workers", "counts")]


def test_a_large_batchs_page_reads_stored_figures(crowd, lead, page_as, run_jobs, monkeypatch):
    client, address = page_as(lead), crowd[0].batch.get_absolute_url()
    exact = shown(client.get(address))
    make_large(monkeypatch)
    assert "Counting the labels" in client.get(address).text
    client.get(address)
    assert Job.objects.count() == 2
    run_jobs()
    with CaptureQueriesContext(connection) as queries:
        page = client.get(address)
    assert shown(page) == exact
    assert "As of" not in page.text
    assert not any("annotation_label" in query["sql"] or " OVER " in query["sql"] for query in queries)

    label(crowd[0])
    page = client.get(address)
    assert (page.text.count("As of"), page.context["progress"].filled, Job.objects.count()) == (3, 2, 2)
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=1))
    poll = client.get(address).context["polls"]["progress"]["url"]
    assert client.get(poll).status_code == 204
    run_jobs()
    assert client.get(poll).context["progress"].filled == 3

    exclude_worker(fresh(crowd[0]), actor=None)
    assert client.get(address).context["progress"].filled == 1


def test_worker_quality_comes_from_a_job(crowd, reviewer, page_as, api_as, run_jobs, monkeypatch):
    make_large(monkeypatch)
    batch, client, api = crowd[0].batch, page_as(reviewer), api_as(reviewer)
    address, rest = (
        reverse("workers:list", args=[batch.pk]),
        reverse("api:worker_quality", args=[crowd[0].pk]),
    )
    page = client.get(address).text
    assert "<progress" in page
    assert "Not computed yet" in page
    row = api.get(rest).json()
    assert (row["computed_at"], row["is_stale"], row["agreement"]) == (None, True, None)
    run_jobs()
    row = api.get(rest).json()
    assert (row["is_stale"], row["agreement"]["value"]) == (False, 1)

    label(crowd[0])
    assert "has changed since" in client.get(reverse("workers:detail", args=[crowd[0].pk])).text
    assert Job.objects.count() == 1
    # An exclusion cuts the rest short.
    exclude_worker(fresh(crowd[1]), actor=None)
    assert report_on(batch).freshness.job
    run_jobs()
    assert api.get(rest).json()["agreement"] is None
