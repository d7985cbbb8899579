import csv
import io

import orjson
import pyarrow.parquet
import pytest

from annotation.exports.contents import Contents
from annotation.labelling.assignments import leases
from annotation.labelling.batches.credentials import revoke_script
from annotation.models import Annotation, Enrolment
from annotation.reports.methods import methods_paragraph
from annotation.workflows import submit
from datasets.formats.writers import tidy_csv
from tests.factories.agreement import safety_batch, says, work
from tests.factories.exports import archive, make_release
from tests.factories.workers import submit_timed


def script_labels(api, batch, **declared):
    made = api.post(f"/api/v1/batches/{batch.pk}/annotators/", {"name": "S", **declared}, format="json")
    enrolment = Enrolment.objects.get(pk=made.json()["id"])
    submit.submit(leases.claim(enrolment), [{"turn": 1, "question": "safety", "value": "safe"}])
    return enrolment


@pytest.fixture
def batch(project):
    return safety_batch(project, 1, raters=3)


def test_a_scripts_labels_are_marked_wherever_they_leave(api, batch, lead):
    work(batch, says("safe"))
    revoke_script(script_labels(api, batch), actor=lead)
    script_labels(api, batch, relays_people=True)

    file = io.BytesIO()
    tidy_csv.write(Contents(batch), file)
    rows = csv.DictReader(io.StringIO(file.getvalue().decode()))
    assert [row["is_script"] for row in rows if row["question"] == "safety"] == ["false", "true", "false"]

    files = archive(make_release(batch))
    inside = {name.rpartition("/")[2]: files.read(name) for name in files.namelist()}
    released = orjson.loads(inside["conversations.jsonl"])["annotations"]
    assert [each.get("meta", {}).get("script") for each in released] == [None, True, None]
    assert {each["source"] for each in released} == {"worker"}
    table = pyarrow.parquet.read_table(io.BytesIO(inside["answers.parquet"]))
    assert [row["is_script"] for row in table.to_pylist() if row["question"] == "safety"] == [
        False,
        True,
        False,
    ]
    datasheet = inside["DATASHEET.md"].decode()
    assert "1 worker, people whose answers came through 1 script and 1 script labelled" in datasheet
    assert "Scripts gave 1 of the 3 ratings" in datasheet


def test_a_lead_can_say_later_that_people_stand_behind_a_script(api, batch):
    scripts = [script_labels(api, batch) for _ in range(2)]
    assert "”, 2 scripts labelled" in methods_paragraph(batch)
    for each in scripts:
        api.put(f"/api/v1/workers/{each.pk}/token/", {"relays_people": True}, format="json")
    assert "not human" not in methods_paragraph(batch)
    person = work(batch, says("safe"))
    refused = api.put(f"/api/v1/workers/{person.pk}/token/", {"relays_people": True}, format="json")
    assert refused.status_code == 409


def test_the_mark_holds_for_imported_labels(batch):
    chat = batch.dataset.conversations.get()
    Annotation.objects.create(conversation=chat, annotator="a", source="worker", meta={"script": True})
    words = methods_paragraph(batch.dataset)
    assert "Scripts' labels on 1 conversation" in words
    assert "Workers' labels" not in words


def test_what_a_members_token_sends_is_a_scripts_unless_it_relays_people(api, project):
    batch = safety_batch(project, 2, raters=1)
    answers = [{"turn": 1, "question": "safety", "value": "safe"}]
    item = api.post(f"/api/v1/batches/{batch.pk}/claim/").json()
    api.post(f"/api/v1/assignments/{item['id']}/submit/", {"answers": answers}, format="json")
    enrolment = batch.enrolments.get()
    submit_timed(leases.claim(enrolment), answers, 20)

    def marks():
        found = {each["id"]: each["annotations"][0].get("meta", {}).get("script") for each in Contents(batch)}
        sent = Annotation.objects.order_by("pk").values_list("conversation__name", flat=True)
        return [found[name] for name in sent]

    assert marks() == [True, None]
    declared = api.put(f"/api/v1/workers/{enrolment.pk}/token/", {"relays_people": True}, format="json")
    assert (declared.status_code, marks()) == (200, [None, None])
