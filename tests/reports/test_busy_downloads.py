"""A large batch's downloads hold what was so when they were asked for, and arrive while work goes on."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.quality.workers.status import exclude_worker
from jobs.models import Job
from tests.factories.agreement import safety_batch, says, work

FILES = {
    "report/": "is_stale",
    "report/file/?kind=tex&table=shares-safety": "Safe &",
    "report/file/?kind=html": "Krippendorff",
    "report/file/?kind=txt": "Final labels were reached",
    "agreement/csv/": "safety",
    "agreement/json/": "safety",
}
WAITS = (202, 409)


@pytest.fixture
def batch(project, monkeypatch):
    monkeypatch.setattr("datasets.stored_counts.SYNCHRONOUS_LIMIT", 0)
    batch = safety_batch(project, 2, raters=9)
    submit(batch)
    submit(batch)
    return batch


@pytest.fixture
def get(batch, lead, api_as):
    api = api_as(lead)
    return lambda path: api.get(f"/api/v1/batches/{batch.pk}/{path}")


def submit(batch):
    return work(batch, says("safe", "unsafe"))


def answers_in(response):
    return response.json()["questions"]["safety"]["answers"]


@pytest.mark.parametrize("path", FILES)
def test_a_download_arrives_though_someone_submits_after_every_job(batch, get, run_jobs, path):
    for _round in range(3):
        if (response := get(path)).status_code not in WAITS:
            break
        run_jobs()
        submit(batch)
    assert (response.status_code, FILES[path] in response.text) == (200, True)
    assert get(path).status_code in WAITS


@pytest.mark.parametrize("path", FILES)
def test_an_exclusion_during_the_wait_begins_it_again(batch, get, run_jobs, lead, path):
    get(path)
    run_jobs()
    exclude_worker(batch.enrolments.first(), reason="Careless", actor=lead)
    assert get(path).status_code in WAITS


def test_figures_begun_before_the_request_or_collected_late_will_not_do(batch, get, run_jobs):
    get("agreement/csv/")
    run_jobs()
    submit(batch)
    assert get("agreement/json/").status_code == 409
    run_jobs()
    submit(batch)
    assert answers_in(get("agreement/json/")) == 6

    get("agreement/json/")
    run_jobs()
    submit(batch)
    Job.objects.update(finished_at=timezone.now() - timedelta(minutes=11))
    assert get("agreement/json/").status_code == 409
    run_jobs()
    assert answers_in(get("agreement/json/")) == 10


def test_a_download_from_the_page_arrives_too(batch, lead, page_as, run_jobs):
    page, address = page_as(lead), f"/batches/{batch.pk}/report/file/?kind=csv&table=shares-safety"
    assert "being worked out" in page.get(address, follow=True).text
    run_jobs()
    submit(batch)
    assert "Safe," in page.get(address).text
