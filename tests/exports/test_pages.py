import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotation.models import Export
from tests.factories.datasets import make_dataset
from tests.factories.exports import content


@pytest.fixture
def url(project):
    return reverse("exports:list", args=[project.pk])


def test_an_empty_project_says_what_to_do(url, page_as, lead):
    assert "Import conversations" in page_as(lead).get(url).text


def test_a_link_preselects_a_batch_or_dataset(url, batch, page_as, reader):
    client = page_as(reader)
    for kind, pk in (("batch", batch.pk), ("dataset", batch.dataset_id)):
        assert f'value="{kind}-{pk}" selected' in client.get(url, {kind: pk}).text
    assert client.get(url, {"batch": "\0", "page": "\0"}).status_code == 200


def test_a_reader_starts_an_export_and_downloads_it(url, batch, page_as, reader, run_jobs):
    client = page_as(reader)
    waiting = client.post(url, {"subject": f"batch-{batch.pk}", "format": "jsonl"}, follow=True).text
    export = Export.objects.get()
    download = reverse("exports:download", args=[export.pk])
    assert reverse("jobs:progress", args=[export.job_id]) in waiting
    assert client.get(download).status_code == 409

    run_jobs()
    export.refresh_from_db()
    page = client.get(url).text
    assert export.sha256 in page
    assert f"-o {export.file_name} http://testserver/api/v1/exports/{export.pk}/file/" in page
    assert "Delete" not in page
    assert client.get(download).getvalue() == content(export)
    assert client.get(download, headers={"Range": "bytes=3-"}).getvalue() == content(export)[3:]


def test_a_bad_choice_is_explained(url, batch, page_as, lead, outsider):
    foreign = make_dataset(outsider.memberships.get().project)
    for given, message in (
        ({}, "Choose a batch or a dataset."),
        ({"subject": "\0", "format": "\0"}, "Choose a format."),
        ({"subject": f"dataset-{foreign.pk}", "format": "csv"}, "no longer here"),
        ({"subject": f"batch-{batch.pk}", "format": "csv", "include_surplus": "on"}, "cannot mark surplus"),
    ):
        response = page_as(lead).post(url, given)
        assert response.status_code == 422
        assert message in response.text
    assert not Export.objects.exists()


def test_only_a_lead_deletes(batch, exported, page_as, lead, reader):
    delete = reverse("exports:delete", args=[exported(batch=batch).pk])
    assert page_as(reader).post(delete).status_code == 404
    assert page_as(lead).get(delete).status_code == 405
    assert "No exports yet" in page_as(lead).post(delete, follow=True).text


@pytest.mark.parametrize("who", ["outsider", "reviewer", "annotator_member"])
def test_others_find_nothing(url, batch, exported, page_as, request, who):
    export, client = exported(batch=batch), page_as(request.getfixturevalue(who))
    responses = [
        client.get(url),
        client.post(url, {"subject": f"batch-{batch.pk}", "format": "jsonl"}),
        client.get(reverse("exports:download", args=[export.pk])),
        client.post(reverse("exports:delete", args=[export.pk])),
    ]
    assert {response.status_code for response in responses} == {404}
    assert Export.objects.count() == 1


def test_more_exports_cost_no_more_queries(url, batch, exported, page_as, lead):
    client, counts = page_as(lead), []
    for _ in range(2):
        exported(batch=batch), exported(dataset=batch.dataset)
        with CaptureQueriesContext(connection) as queries:
            client.get(url)
        counts.append(len(queries))
    assert counts[0] == counts[1]
