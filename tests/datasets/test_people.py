"""Each way of importing can say whose chats a file holds."""

import json

import pytest
from click.testing import CliRunner
from django.urls import reverse

from datasets.masking.fields import pseudonym
from datasets.models import Dataset, DraftFile
from tests.factories.datasets import as_file, import_bytes, records
from turnmark.cli import main

EXPORT = json.dumps([{"uuid": "c1", "chat_messages": [{"sender": "human", "text": "Hi"}]}]).encode()
TABLE = b"code,prompt,reply\nK9,Hi there,Hello there\n"
PID, SESSION = "5f8d0d55b54764421b7156c3", "64a1f0c2e9d83b7a5c41d9e7"


def people():
    return sorted(record["contributor"]["id"] for record in records(Dataset.objects.get()))


def test_the_preview_takes_a_column_and_a_name(page_as, lead, project, run_jobs):
    client = page_as(lead)
    files = [as_file(TABLE, "a.csv"), as_file(EXPORT, "conversations.json")]
    data = {"name": "Pilot", "masking": "patterns", "files": files}
    page = client.post(reverse("datasets:new", args=[project.pk]), data, follow=True).text
    assert "1 conversation names nobody" in page
    assert "person: account-" in page
    table, export = DraftFile.objects.order_by("pk")
    choice = {"file": table.pk, f"file-{table.pk}-column-person": 0}
    page = client.post(reverse("datasets:change_draft", args=[table.draft_id]), choice, follow=True).text
    assert "person: K9" in page
    confirm = reverse("datasets:import_draft", args=[table.draft_id])
    page = client.post(confirm, {f"file-{export.pk}-person": "x" * 201}, follow=True).text
    assert "at most 200 characters" in page
    client.post(confirm, {f"file-{export.pk}-person": " P7 "})
    run_jobs()
    assert people() == ["K9", "P7"]


def test_rest_takes_a_column_and_a_name(api_as, lead, dataset, run_jobs):
    def post(content, **fields):
        address = f"/api/v1/datasets/{dataset.pk}/files/"
        return api_as(lead).post(address, {"file": as_file(content), **fields}, format="multipart")

    post(TABLE, columns='{"person": "code"}')
    post(EXPORT, person="P7")
    assert post(EXPORT, person="a\nb").status_code == 422
    run_jobs()
    assert people() == ["K9", "P7"]


@pytest.mark.parametrize(
    ("content", "option", "person"), [(TABLE, "--column=person=code", "K9"), (EXPORT, "--person=P7", "P7")]
)
def test_the_commands_take_a_column_and_a_name(db, tmp_path, content, option, person):
    (path := tmp_path / "chats").write_bytes(content)
    for command in (["convert"], ["mask", "--mode=patterns"]):
        result = CliRunner().invoke(main, [*command, str(path), option])
        assert json.loads(result.stdout)["contributor"]["id"] == person
    CliRunner().invoke(
        main, ["import", str(path), option, "--masking=patterns", "--project=P", "--dataset=D"]
    )
    assert people() == [person]


def test_a_surveys_platform_ids_are_stored_as_pseudonyms(dataset):
    table = f"PROLIFIC_PID,SESSION_ID,prompt,reply\n{PID},{SESSION},Hi there,Hello there\n"
    import_bytes(dataset, table.encode(), "survey.csv")
    [record] = records(dataset)
    person, session = pseudonym(PID, dataset.salt), pseudonym(SESSION, dataset.salt)
    assert (record["id"], record["contributor"]["id"]) == (session, person)
    assert record["meta"] == {"PROLIFIC_PID": person, "SESSION_ID": session}
