import gzip
import json
import os
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation.models.answers import Label
from datasets.importing import preview
from datasets.importing.expiry import expire_files
from datasets.importing.report import report_of
from datasets.models import Dataset, DraftFile, ImportDraft, Upload
from datasets.stores import arrivals_folder, store
from tests.factories.datasets import as_file, chat, jsonl, queue, records, stored_files

TABLE = b"alpha,beta,gamma\n7,Dana,Where is my parcel?\n7,Kiosk,It left the depot today.\n"


def url(name, row):
    return reverse(f"datasets:{name}", args=[row.pk])


@pytest.fixture
def client(page_as, lead):
    return page_as(lead)


@pytest.fixture
def send(client, project):
    def post(*files, **fields):
        data = {"name": "Pilot", "masking": "patterns", "files": list(files)} | fields
        return client.post(url("new", project), data, follow=True)

    return post


@pytest.fixture
def confirm(client, run_jobs):
    def post():
        client.post(url("import_draft", ImportDraft.objects.get()))
        run_jobs()
        return records(Dataset.objects.get())

    return post


def test_only_the_sender_sees_the_preview_and_nothing_exists_until_it_is_confirmed(
    send, confirm, page_as, second_lead
):
    page = send(as_file(jsonl(chat("mail a@example.com"), "{broken")), always_mask="mail\r\n\r\nmail")
    for words in ("Guessed: Turnmark JSONL", "1 conversation", "a@example.com", "1 skipped", "Line 2:"):
        assert words in page.text
    assert not Dataset.objects.exists()
    other, draft = page_as(second_lead), ImportDraft.objects.get()
    assert other.get(url("draft", draft)).status_code == 404
    assert other.post(url("import_draft", draft)).status_code == 404
    [record] = confirm()
    assert "mail" not in record["turns"][0]["text"]
    assert Dataset.objects.get().always_mask == ["mail"]
    assert (DraftFile.objects.count(), stored_files()) == (0, [])


def test_the_lead_corrects_a_tables_columns_and_roles(send, confirm, client):
    send(as_file(TABLE, "support.csv"))
    file = DraftFile.objects.get()

    def choose(choices):
        data = {f"file-{file.pk}-{key}": value for key, value in choices.items()} | {"file": file.pk}
        return client.post(url("change_draft", file.draft), data, follow=True).text

    columns = {"column-conversation": 0, "column-role": 1, "column-text": 2}
    assert "Who is who" in choose(columns)
    assert "no longer fits" in choose({"column-text": 9})
    choose(columns | {"role-0": "assistant", "role-1": "user"})
    [record] = confirm()
    assert [(turn["role"], turn["text"][:5]) for turn in record["turns"]] == [
        ("assistant", "Where"),
        ("user", "It le"),
    ]


def test_a_pasted_transcript_is_imported(send, confirm):
    send(pasted="User: Hello\r\nthere\r\nAssistant: Good day")
    assert [turn["text"] for turn in confirm()[0]["turns"]] == ["Hello\nthere", "Good day"]


def test_a_corpus_sent_as_files_is_one_import(send, confirm, shared):
    corpus = sorted((shared / "data/formats/convokit/written_corpus").iterdir())
    page = send(*(as_file(path.read_bytes(), path.name) for path in corpus))
    assert page.text.count("completes another") == 4
    assert any(record["meta"] for record in confirm())
    assert (Upload.objects.count(), stored_files()) == (1, [])


def test_files_that_cannot_be_read_cannot_be_confirmed(send, client):
    send(as_file(b"%PDF-1.7 and so on", "notes.pdf"))
    assert (
        "None of the files" in client.post(url("import_draft", ImportDraft.objects.get()), follow=True).text
    )
    assert not Dataset.objects.exists()


def test_a_large_file_is_previewed_by_a_job_that_reads_only_its_start(send, client, run_jobs, monkeypatch):
    monkeypatch.setattr(preview, "ENOUGH_SECONDS", 0)
    assert "<progress" in send(as_file(jsonl(*[chat("word " * 100)] * 2500))).text
    draft = ImportDraft.objects.get()
    assert "not ready" in client.post(url("import_draft", draft), follow=True).text
    run_jobs()
    assert "only its start was read" in client.get(url("draft", draft)).text
    assert draft.files.get().preview["conversation_count"] == 3


def test_a_large_table_is_cut_between_rows_and_its_size_estimated(send, monkeypatch):
    monkeypatch.setattr("datasets.importing.preview.MOST_CHARACTERS", 1000)
    rows = "".join(f'"Question\n{n:04}","Answer\n{n:04}"\n' for n in range(1000))
    send(as_file(f"prompt,reply\n{rows}".encode("utf-16"), "large.csv"))
    shown = DraftFile.objects.get().preview
    assert (shown["error"], shown["skipped_count"], shown["is_whole"]) == ("", 0, False)
    assert shown["conversation_count"] < 50 < 900 < shown["estimate"] < 1100


def test_preference_data_is_previewed_from_its_start_and_imported_whole(send, confirm, monkeypatch):
    monkeypatch.setattr("datasets.formats.first_part.MOST_CHARACTERS", 2000)
    send(as_file(jsonl(*({"prompt": f"Why {n}?", "chosen": "So.", "rejected": "No."} for n in range(200)))))
    shown = DraftFile.objects.get().preview
    assert (shown["format"], shown["error"], shown["is_whole"]) == ("preferences", "", False)
    assert 3 < shown["conversation_count"] < 30
    assert "Only the first rows" in shown["notes"][0]["message"]
    assert len(confirm()) == 200


def test_discarding_deletes_the_files(send, client, django_capture_on_commit_callbacks):
    send(as_file(jsonl(chat("Hi"))))
    with django_capture_on_commit_callbacks(execute=True):
        client.post(url("discard_draft", ImportDraft.objects.get()))
    assert (ImportDraft.objects.count(), Dataset.objects.count(), stored_files()) == (0, 0, [])


def test_old_drafts_and_what_a_crash_left_are_deleted(send, dataset, django_capture_on_commit_callbacks):
    send(as_file(jsonl(chat("Old"))))
    ImportDraft.objects.update(created_at=timezone.now() - timedelta(hours=25))
    send(as_file(jsonl(chat("New"))))
    queue(dataset, jsonl(chat("Queued")))
    for path in (Path(store.path("uploads/lost/0")), arrivals_folder() / "unpacked/0"):
        path.parent.mkdir()
        path.write_bytes(jsonl(chat("Lost")))
    for path in Path(store.path("")).rglob("*"):
        os.utime(path, (time.time() - 7200,) * 2)
    (arrivals_folder() / "part").write_bytes(jsonl(chat("Arriving")))
    with django_capture_on_commit_callbacks(execute=True):
        expire_files()
    left = {json.loads(path.read_bytes())["turns"][0]["text"] for path in stored_files()}
    assert left == {"New", "Queued", "Arriving"}


def test_archives_are_unpacked_in_the_data_folder(send, confirm, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    send(as_file(gzip.compress(jsonl(chat("Hi"))), "chats.jsonl.gz"))
    assert (len(confirm()), stored_files()) == (1, [])


def test_an_upload_over_the_limit_is_refused_unread(send, api_as, lead, dataset, monkeypatch):
    monkeypatch.setattr("datasets.formats.limits.MAX_FILE_BYTES", 2 * 2**20)
    address, data = f"/api/v1/datasets/{dataset.pk}/files/", b"x" * 2 * 2**20
    for response in (send(as_file(data)), api_as(lead).post(address, {"file": as_file(data)}, "multipart")):
        assert response.status_code == 413
        assert "limit of 2 MB" in response.text
    assert not Path(store.path("")).exists()


def test_the_upload_page_still_checks_for_forgery(lead, dataset):
    client = Client(enforce_csrf_checks=True)
    client.force_login(lead)
    assert client.post(url("add_files", dataset), {"files": as_file(jsonl(chat("Hi")))}).status_code == 403


def test_rest_previews_without_text_and_imports_with_columns(api_as, lead, dataset, run_jobs):
    columns = {"conversation": "alpha", "role": "beta", "text": "gamma", "roles": {"Kiosk": "assistant"}}

    def post(path):
        files = [as_file(TABLE, "support.csv"), as_file(jsonl(chat("parcel", id="Dana")))]
        return api_as(lead).post(
            f"/api/v1/{path}", {"file": files, "columns": json.dumps(columns)}, "multipart"
        )

    shown = post(f"projects/{dataset.project_id}/import-preview/")
    table = shown.json()["files"][0]
    assert (table["format"], table["turn_count"], table["table"]["columns"]["text"]) == ("table", 2, 3)
    assert not any(word in shown.text for word in ("Dana", "parcel", "Kiosk"))
    assert stored_files() == []
    started = post(f"datasets/{dataset.pk}/files/").json()
    assert [file["job"] == started["job"] for file in started["files"]] == [False, True]
    run_jobs()
    assert ([len(record["turns"]) for record in records(dataset)], stored_files()) == ([2, 1], [])


def test_what_is_skipped_is_listed_before_what_is_only_altered(send):
    header = "User ID,Conversation,User Motive,Bot Naturalness\n"
    rows = "A1,H: Hello,convo,\n,Bot: Good morning,,Quan (more)\nA2,,,\nA3,H: Bye,convo,\n"
    page = send(as_file((header + rows).encode(), "crd.csv")).text
    assert page.index("Line 4:") < page.index("Line 3:")


def test_the_lead_makes_an_id_of_several_columns(send, confirm, client):
    rows = "".join(f"{id},user,Is it far?\n{id},bot,No.\n" for id in ("a,1", "a,2", "b,1"))
    assert "part 2" not in send(as_file(f"room,slot,role,text\n{rows}".encode(), "lab.csv")).text
    file = DraftFile.objects.get()
    data = {"file": file.pk}
    for number, (name, offered) in enumerate([("conversation", "part 2"), ("conversation-2", "part 3")]):
        data[f"file-{file.pk}-column-{name}"] = number
        assert offered in client.post(url("change_draft", file.draft), data, follow=True).text
    assert [record["id"] for record in confirm()] == ["a-1", "a-2", "b-1"]


def test_each_raters_row_is_stored_as_an_annotation_and_masked(send, confirm):
    rows = "".join(f"1,{rater},Is it far?,No.,Ask {rater}@example.com\n" for rater in "xy")
    send(as_file(f"chat,rater,prompt,reply,remark\n{rows}".encode(), "rated.csv"))
    assert len(confirm()) == 1
    labels = list(Label.objects.values_list("annotation", "value"))
    assert len(dict(labels)) == 2
    assert all(json.loads(value).startswith("Ask [MASKED") for _, value in labels)


def test_a_code_page_is_shown_with_a_sample_and_another_can_be_chosen(send, client, confirm):
    page = send(as_file("role,text\nuser,Où est la crème?\nassistant,Là\n".encode("cp1252"), "chats.csv"))
    assert "read as Windows-1252 (Western), so line 2 has “<bdi>user,Où est la crème?</bdi>”" in page.text
    file = DraftFile.objects.get()
    choice = {"file": file.pk, f"file-{file.pk}-encoding": "cp1250"}
    assert (
        "<bdi>user,Oů est la crčme?" in client.post(url("change_draft", file.draft), choice, follow=True).text
    )
    assert confirm()[0]["turns"][0]["text"] == "Oů est la crčme?"
    report = " ".join(note.message for note in report_of(Upload.objects.get()))
    assert ("Windows-1250" in report, "est la" in report) == (True, False)


def test_rest_takes_an_encoding_and_shows_no_sample(api_as, lead, dataset, run_jobs):
    def post(path, encoding):
        file = as_file("role,text\nuser,café\nassistant,Oui\n".encode("cp850"), "chats.csv")
        return api_as(lead).post(f"/api/v1/{path}", {"file": file, "encoding": encoding}, "multipart")

    shown = post(f"projects/{dataset.project_id}/import-preview/", "cp850").text
    assert ("CP850" in shown, "caf" in shown) == (True, False)
    assert post(f"datasets/{dataset.pk}/files/", "klingon").status_code == 422
    post(f"datasets/{dataset.pk}/files/", "cp850")
    run_jobs()
    assert records(dataset)[0]["turns"][0]["text"] == "café"
