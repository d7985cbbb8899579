"""What is handed out, and what the lead is shown, while Mask everywhere is unfinished."""

from types import SimpleNamespace

import pytest
from django.urls import reverse

from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.samples import WHOLE
from annotation.llm.labels.job import _Item
from annotation.models.llm import ModelRun
from annotation.privacy.bulk_mask import start_bulk_mask
from datasets.masking.tokens import PROPER_NOUN
from datasets.models import Turn
from jobs.models import Job
from jobs.queue import cancel_job
from jobs.runner import run_job
from tests.factories.datasets import make_dataset
from tests.factories.labelling import Tab, fresh, make_batch


@pytest.fixture
def batch(project):
    batch = make_batch(project)
    Turn.objects.update(text="Ask Zorla about herons")
    return batch


@pytest.fixture
def job(batch, lead):
    return start_bulk_mask(batch.dataset, "Zorla", PROPER_NOUN, actor=lead)


def test_a_page_is_masked_out_of_turn_and_counted_once(batch, job):
    tab = Tab.join(batch)
    page = tab.client.get(tab.address).text
    assert ("about herons" in page, "Zorla" in page) == (True, False)
    run_job(job.pk)
    assert fresh(job).result == {"places": 6, "conversations": 3}


def test_a_script_gets_the_masked_text(batch, job, lead, api_as):
    script = api_as(add_script(batch, name="S", actor=lead)[1])
    item = script.post(f"/api/v1/batches/{batch.pk}/claim/").text
    assert ("about herons" in item, "Zorla" in item) == (True, False)
    assignment = batch.items.get(assignments__isnull=False).assignments.get()
    assert assignment.sent_version == assignment.text_version > 0


def test_a_model_gets_the_masked_text(batch, job, monkeypatch):
    monkeypatch.setattr("annotation.llm.labels.prompt.Prompt.fit", lambda self, endpoint: True)
    labelling = SimpleNamespace(run=ModelRun(pk=1, batch=batch))
    sent = str(_Item(labelling, batch.items.first().conversation_id, WHOLE).request(None).messages)
    assert ("about herons" in sent, "Zorla" in sent) == (True, False)


def test_the_job_estimates_its_time(job, monkeypatch):
    monkeypatch.setattr("jobs.runner.SHORTEST_RUN_SECONDS", 0)
    monkeypatch.setattr("jobs.runner.REPORT_SECONDS", 0)
    left = []
    run_job(job.pk, watcher=lambda *_: left.append(Job.objects.get(pk=job.pk).seconds_left))
    assert left[-1] == 0


def test_the_datasets_page_shows_the_job_and_that_it_stopped(batch, job, lead, page_as):
    client, address = page_as(lead), batch.dataset.get_absolute_url()
    assert f'id="job-{job.pk}"' in client.get(address).text
    cancel_job(job)
    run_job(job.pk)
    assert "may still show the text" in client.get(address).text
    run_job(start_bulk_mask(batch.dataset, "Zorla", PROPER_NOUN, actor=lead).pk)
    assert "may still show the text" not in client.get(address).text


def test_deletion_is_offered_only_without_batches(batch, project, lead, page_as):
    for dataset, is_offered in (batch.dataset, False), (make_dataset(project, 1), True):
        page = page_as(lead).get(reverse("datasets:settings", args=[dataset.pk])).text
        assert (reverse("datasets:delete", args=[dataset.pk]) in page) is is_offered
        assert ("This dataset has batches" in page) is not is_offered
