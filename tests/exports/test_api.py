import hashlib
from pathlib import Path

import pytest

from accounts.annotators import create_annotator
from accounts.models import AuditEvent
from annotation.models import Export
from tests.factories.datasets import make_dataset
from tests.factories.exports import content

EXPORTS = "/api/v1/exports/"


@pytest.fixture
def export(batch, exported):
    return exported(batch=batch)


@pytest.fixture
def fetch(export, api_as, reader):
    client = api_as(reader)
    return lambda headers=None: client.get(f"{EXPORTS}{export.pk}/file/", headers=headers)


def downloads():
    return AuditEvent.objects.filter(action="export.downloaded")


@pytest.mark.scenario("S18")
def test_a_reader_starts_polls_and_pulls(batch, api_as, reader, run_jobs):
    client = api_as(reader)
    response = client.post(EXPORTS, {"batch": batch.pk, "format": "csv"})
    assert response.status_code == 201
    started = response.json()
    assert client.get(started["file_url"]).status_code == 409
    run_jobs()
    assert client.get(f"/api/v1/jobs/{started['job']}/").json()["state"] == "done"
    done = client.get(response["Location"]).json()
    file = client.get(done["file_url"])
    body = file.getvalue()
    assert (done["state"], done["answer_count"], done["size"]) == ("done", 12, len(body))
    assert file["ETag"] == f'"{hashlib.sha256(body).hexdigest()}"' == f'"{done["sha256"]}"'
    assert file["Content-Length"] == str(len(body))
    assert file["Content-Type"] == "text/csv; charset=utf-8"
    assert file["Content-Disposition"] == f'attachment; filename="round-one-export-{done["id"]}.csv"'
    assert downloads().get().actor == reader


@pytest.mark.parametrize(
    "body",
    [
        {},
        [],
        {"batch": 1, "dataset": 1},
        {"batch": "\0"},
        {"batch": 10**30},
        {"batch": 1, "format": "doc"},
        {"batch": 1, "format": "csv", "include_surplus": True},
    ],
)
def test_a_bad_request_starts_nothing(api_as, lead, body):
    assert api_as(lead).post(EXPORTS, body).status_code == 422
    assert not Export.objects.exists()


def test_the_list_filters_and_pages(export, exported, api_as, reader):
    other = exported(dataset=export.dataset)
    client = api_as(reader)
    assert [row["id"] for row in client.get(EXPORTS, {"batch": export.batch_id}).json()["results"]] == [
        export.pk
    ]
    following = client.get(EXPORTS, {"limit": 1}).json()["next"]
    assert [row["id"] for row in client.get(following).json()["results"]] == [other.pk]
    assert client.get(EXPORTS, {"batch": "\0"}).status_code == 422


@pytest.mark.parametrize("accept", ["text/csv", "application/octet-stream", "text/html", "nonsense"])
def test_any_accept_header_gets_the_same_bytes(export, fetch, accept):
    assert fetch({"Accept": accept, "Accept-Encoding": "gzip"}).getvalue() == content(export)


@pytest.mark.parametrize(
    ("asked", "part"),
    [
        ("0-0", slice(0, 1)),
        ("10-19", slice(10, 20)),
        ("100-", slice(100, None)),
        ("-7", slice(-7, None)),
        ("5-" + "9" * 30, slice(5, None)),
        ("-999999", slice(None)),
    ],
)
def test_an_interrupted_download_resumes(export, fetch, asked, part):
    response = fetch({"Range": f"bytes={asked}", "If-Range": export.etag})
    span = range(export.size)[part]
    assert (response.status_code, response.getvalue()) == (206, content(export)[part])
    assert response["Content-Range"] == f"bytes {span[0]}-{span[-1]}/{export.size}"
    assert response["Content-Length"] == str(len(span))


@pytest.mark.parametrize(
    "headers",
    [
        *({"Range": asked} for asked in ("bytes=9-2", "bytes=-", "lines=1-2", "bytes=0-1,5-6", "bytes=²-")),
        {"Range": "bytes=5-", "If-Range": '"another"'},
        {"Range": "bytes=5-", "If-Range": "Wed, 21 Oct 2015 07:28:00 GMT"},
        {"If-None-Match": '"another"'},
    ],
)
def test_a_range_that_cannot_be_trusted_gets_the_whole_file(export, fetch, headers):
    response = fetch(headers)
    assert (response.status_code, response.getvalue()) == (200, content(export))


def test_answers_without_the_file_are_not_downloads(export, fetch, api_as, reader):
    for asked in (f"bytes={export.size}-", "bytes=-0"):
        response = fetch({"Range": asked})
        assert (response.status_code, response["Content-Range"]) == (416, f"bytes */{export.size}")
    response = fetch({"If-None-Match": export.etag})
    assert (response.status_code, response["ETag"]) == (304, export.etag)
    assert fetch({"If-Match": '"another"'}).status_code == 412
    assert api_as(reader).head(f"{EXPORTS}{export.pk}/file/")["Content-Length"] == str(export.size)
    assert not downloads().exists()


def test_a_damaged_or_missing_file_is_gone(export, fetch):
    Path(export.file.path).write_bytes(b"half")
    assert fetch().status_code == 410
    Path(export.file.path).unlink()
    assert fetch().status_code == 410


def test_an_empty_dataset_with_an_awkward_name_downloads(project, exported, api_as, reader):
    export = exported(dataset=make_dataset(project, 0, name='../"対話"\n'))
    response = api_as(reader).get(f"{EXPORTS}{export.pk}/file/")
    assert (response.status_code, response.getvalue(), response["Content-Length"]) == (200, b"", "0")
    assert export.file_name == f"対話-export-{export.pk}.jsonl"


def test_only_a_lead_deletes(export, api_as, lead, reader, stored_files, django_capture_on_commit_callbacks):
    assert api_as(reader).delete(f"{EXPORTS}{export.pk}/").status_code == 404
    with django_capture_on_commit_callbacks(execute=True):
        assert api_as(lead).delete(f"{EXPORTS}{export.pk}/").status_code == 204
    assert stored_files() == []
    assert AuditEvent.objects.get(action="export.deleted").actor == lead


@pytest.mark.parametrize("who", ["outsider", "reviewer", "annotator_member", "script"])
@pytest.mark.scenario("S20")
def test_someone_elses_export_is_like_one_that_does_not_exist(export, api_as, request, who, stored_files):
    client = api_as(create_annotator(export.project_id) if who == "script" else request.getfixturevalue(who))

    def attempts(offset):
        responses = [
            client.get(f"{EXPORTS}{export.pk + offset}/"),
            client.get(f"{EXPORTS}{export.pk + offset}/file/"),
            client.get(f"/api/v1/jobs/{export.job_id + offset}/"),
            client.delete(f"{EXPORTS}{export.pk + offset}/"),
            client.post(EXPORTS, {"batch": export.batch_id + offset}),
            client.post(EXPORTS, {"dataset": export.dataset_id + offset}),
        ]
        return [(response.status_code, response.json()) for response in responses]

    assert attempts(0) == attempts(1000)
    assert {status for status, _ in attempts(0)} <= {403, 404}
    assert not client.get(EXPORTS).json().get("results")
    assert Export.objects.count() == len(stored_files()) == 1
