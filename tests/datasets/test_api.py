import errno

import pytest
from django.core.files.storage import FileSystemStorage

from datasets.models import Conversation, Dataset
from tests.factories.datasets import as_file, chat, import_bytes, jsonl, make_dataset


def post_dataset(client, project_id, **fields):
    data = {
        "project": project_id,
        "name": "Pilot",
        "masking": "patterns",
        "file": as_file(jsonl(chat("a@example.com", id="c1"), "{")),
    }
    return client.post("/api/v1/datasets/", data | fields, format="multipart")


@pytest.mark.scenario("S15")
def test_a_script_imports_two_files_and_reads_the_outcome(api_as, lead, project, run_jobs):
    client = api_as(lead)
    started = post_dataset(client, project.pk).json()
    address = f"/api/v1/datasets/{started['id']}/"
    added = client.post(address + "files/", {"file": as_file(jsonl(chat("Hi", "Hello")))}, format="multipart")
    assert client.get(address + "conversations/").json()["results"] == []
    run_jobs()
    for job in (started["job"], added.json()["job"]):
        assert client.get(f"/api/v1/jobs/{job}/").json()["state"] == "done"
    shown = client.get(address).json()
    assert (shown["masking"], shown["conversation_count"], shown["turn_count"]) == ("patterns", 2, 3)
    assert client.get("/api/v1/datasets/", {"project": project.pk}).json()["results"] == [shown]
    files = client.get(address + "files/").json()["results"]
    assert [(file["state"], file["skipped_count"]) for file in files] == [("done", 1), ("done", 0)]
    unanswered, line = client.get(f"/api/v1/uploads/{started['upload']}/report/").json()["results"]
    assert (unanswered["kind"], line["line"], line["kind"]) == ("kept", 2, "skipped")
    [masked] = client.get(address + "conversations/", {"masked": "true"}).json()["results"]
    assert (masked["id"], masked["turns"][0]["text"]) == ("c1", "[MASKED: USER CONTENT]")
    assert client.get(f"/api/v1/conversations/{masked['pk']}/").json() == masked


def test_filtered_conversations_come_by_cursor(api_as, reviewer, project):
    dataset = make_dataset(project, 7, meta=lambda number: {"odd": number % 2})
    address, ids = f"/api/v1/datasets/{dataset.pk}/conversations/?meta_key=odd&meta_value=0&limit=3", []
    while address:
        page = api_as(reviewer).get(address).json()
        address, ids = page["next"], ids + [record["id"] for record in page["results"]]
    assert ids == ["c0", "c2", "c4", "c6"]


@pytest.mark.parametrize("query", ["search=x", "q=%00", "min_turns=x"])
def test_a_bad_filter_is_a_problem(api_as, lead, dataset, query):
    assert api_as(lead).get(f"/api/v1/datasets/{dataset.pk}/conversations/?{query}").status_code == 422


@pytest.mark.parametrize(
    "fields",
    [
        {"masking": "some"},
        {"name": "\0"},
        {"file": "text"},
        {"file": as_file(b"")},
        {"file": []},
        {"format": "abacus"},
        {"columns": "{"},
        {"columns": '{"txet": "Message"}'},
        {"columns": '{"text": "\\u0000"}'},
        {"always_mask": "x" * 501},
    ],
)
def test_a_bad_request_makes_no_dataset(api_as, lead, project, fields):
    assert post_dataset(api_as(lead), project.pk, **fields).status_code == 422
    assert not Dataset.objects.exists()


def test_a_full_disk_is_named_and_leaves_no_dataset(api_as, lead, project, monkeypatch):
    def save(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(FileSystemStorage, "_save", save)
    assert "No space left" in post_dataset(api_as(lead), project.pk).json()["detail"]
    assert not Dataset.objects.exists()


def test_a_lead_renames_and_deletes(api_as, lead, dataset):
    address = f"/api/v1/datasets/{dataset.pk}/"
    assert api_as(lead).patch(address, {"name": "Main", "masking": "off"}).json()["name"] == "Main"
    assert Dataset.objects.get().masking == "patterns"
    assert api_as(lead).delete(address).status_code == 204
    assert not Dataset.objects.exists()


def test_leads_write_reviewers_read_and_others_find_nothing(api_as, reviewer, reader, outsider, dataset):
    upload = import_bytes(dataset, jsonl(chat("Hi")))
    base = f"/api/v1/datasets/{dataset.pk}/"
    reading = [
        base,
        base + "files/",
        base + "conversations/",
        f"/api/v1/conversations/{Conversation.objects.get().pk}/",
    ]
    reading += [f"/api/v1/uploads/{upload.pk}/", f"/api/v1/uploads/{upload.pk}/report/"]
    for user in (reviewer, reader, outsider):
        client = api_as(user)
        assert {client.get(address).status_code for address in reading} == {200 if user == reviewer else 404}
        assert len(client.get("/api/v1/datasets/").json()["results"]) == (user == reviewer)
        writes = [post_dataset(client, pk) for pk in (dataset.project_id, 10**30)]
        writes += [client.post(base + "files/"), client.patch(base), client.delete(base)]
        assert {reply.status_code for reply in writes} == {404}
