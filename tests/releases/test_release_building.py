import hashlib
import json

import pytest
import yaml
from django.core.files.storage import default_storage

from annotation.models.answers import Label
from annotation.models.feed import Change
from annotation.models.releases import Release
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.releases import citation
from annotation.releases.final_scan import LastScan
from annotation.releases.lifecycle import delete_release, start_successor
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.engine.yaml_format import write_yaml
from common.refusal import Refusal
from datasets.models import Turn
from datasets.stores.deletion import make_owed_deletions
from jobs.runner import run_job
from tests.factories.exports import archive, ask_for, make_release
from tests.factories.labelling import enrol, fresh, label_next, make_batch

NEW = {"name": "Chats", "authors": ["Example Lab"], "licence": "CC0-1.0"}


def test_every_file_is_served_with_the_manifests_sum(release, reader, api_as):
    api, address = api_as(reader), f"/api/v1/releases/{release.pk}/"
    shown, zipped = api.get(address).json(), archive(release)
    assert shown["manifest"] == json.loads(zipped.read("manifest.json"))
    assert (shown["manifest"]["format_version"], shown["manifest"]["counts"]["answers"]) == (1, 6)
    assert {file["path"] for file in shown["manifest"]["files"]} == set(zipped.namelist()) - {"manifest.json"}
    for file in shown["files"]:
        body = api.get(f"{address}files/{file['path']}").getvalue()
        assert (len(body), hashlib.sha256(body).hexdigest()) == (file["size"], file["sha256"])
    assert hashlib.sha256(api.get(f"{address}file/").getvalue()).hexdigest() == shown["sha256"]
    tail = api.get(f"{address}files/README.md", headers={"Range": "bytes=10-"})
    assert (tail.status_code, tail.getvalue()) == (206, zipped.read("README.md")[10:])
    assert api.get(f"{address}files/README.md", headers={"If-None-Match": tail["ETag"]}).status_code == 304
    assert api.get(f"{address}files/missing").status_code == 404
    assert release.downloads.count() == len(shown["files"]) + 2
    assert b"`naturalness`" in zipped.read("CODEBOOK.md")


def test_the_same_data_gives_the_same_bytes(release, batch):
    with pytest.raises(Refusal, match="new version"):
        make_release(batch)
    Release.objects.update(name="Moved aside")
    assert make_release(batch).sha256 == release.sha256


@pytest.mark.django_db(transaction=True)
def test_work_submitted_during_the_build_is_in_no_file(project, monkeypatch):
    batch = make_batch(project, raters=1)
    worker = enrol(batch)
    label_next(worker)
    monkeypatch.setattr(LastScan, "read_record", lambda scan, *read: label_next(worker))
    release = make_release(batch)
    records = [json.loads(line) for line in archive(release).open("data/conversations.jsonl")]
    assert Label.objects.count() == 6
    assert [len(record["annotations"]) for record in records].count(1) == 1
    assert (release.manifest["counts"]["answers"], release.manifest["counts"]["resolved_labels"]) == (2, 2)


def test_the_scan_holds_a_release_until_it_is_overridden_on_the_record(batch, lead, api_as, page_as):
    first = batch.dataset.conversations.get(name="c0")
    Turn.objects.filter(conversation=first, index=1).update(text="Ring 415-555-0134")
    batch.dataset.conversations.filter(name="c1").update(meta={"by": "someone@example.org"})
    Label.objects.filter(annotation__conversation=first, turn=0).update(value='"I am me@example.org"')
    release = make_release(
        batch,
        labels="raw",
        fields=["meta.by"],
        contact="lab@example.org",
        datasheet={"uses": "a@example.org"},
    )
    api, address = api_as(lead), f"/api/v1/releases/{release.pk}/"
    scan = api.get(f"{address}scan/")
    assert [(found["place"], found["turn"], found["kinds"]) for found in scan.json()["findings"]] == [
        ("answer", 0, ["email"]),
        ("turn", 1, ["phone"]),
        ("metadata", None, ["email"]),
        ("document", None, ["email"]),
    ]
    assert "example.org" not in scan.text
    assert f"/conversations/{first.pk}/#turn-2" in page_as(lead).get(release.get_absolute_url()).text
    assert [api.get(address + path).status_code for path in ("file/", "files/README.md")] == [409, 409]
    assert api.put(f"{address}page/", {"is_public": True, "terms": "Any"}).status_code == 409

    lead.memberships.update(privacy=False)
    assert api.post(f"{address}override/", {"reason": "Made up"}).status_code == 409
    lead.memberships.update(privacy=True)
    assert api.post(f"{address}override/", {"reason": "Made up"}).json()["state"] == "published"
    assert batch.project.audit_events.get(action="release.scan_overridden").actor == lead
    assert "Made up" in page_as(lead).get(release.get_absolute_url()).text


def test_no_built_in_codebook_trips_the_scan(batch):
    scan = LastScan(batch.dataset)
    for scheme in builtin_schemes().values():
        scan.read_document(scheme.key, write_yaml(scheme), spared=())
    assert scan.findings == []


def test_an_erasure_takes_the_files_and_the_sample_and_leaves_the_manifest(
    release, batch, lead, api_as, client
):
    ask_for(release, lead, sample=["c1"])
    other = make_release(make_batch(batch.project), name="Other")
    # As if the server died just after the commit.
    erase_conversation(batch.dataset.conversations.get(name="c1"), actor=lead)
    make_owed_deletions()
    api, address = api_as(lead), f"/api/v1/releases/{release.pk}/"
    assert not default_storage.exists(release.file.name)
    assert (fresh(release).sample, fresh(other).state) == ([], "published")
    assert api.get(address).json()["manifest"] == release.manifest
    assert [api.get(address + path).status_code for path in ("file/", "files/README.md")] == [410, 410]
    assert client.get(release.public_path).status_code == 410
    assert Change.objects.get(type="release.withdrawn").ids == {"release": release.pk}
    with pytest.raises(Refusal, match="cited"):
        delete_release(release, actor=lead)

    successor = start_successor(release, actor=lead)
    assert start_successor(release, actor=lead) == successor
    run_job(successor.job_id)
    successor = fresh(successor)
    assert (successor.version, successor.is_public) == ("1.0.1", False)
    assert b"chat 1" not in archive(successor).read("data/conversations.jsonl")


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"splits": [80, 10]}, "splits"),
        ({"licence": "other"}, "licence_text"),
        ({"version": "a/b"}, "version"),
    ],
)
def test_bad_input_is_named(lead, api_as, given, field):
    response = api_as(lead).post("/api/v1/releases/", NEW | {"dataset": 1} | given)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)


def test_a_lead_starts_one_from_the_page_or_rest_and_a_reader_cannot(batch, lead, reader, page_as, api_as):
    assert api_as(reader).post("/api/v1/releases/", NEW | {"batch": batch.pk}).status_code == 404
    assert api_as(lead).post("/api/v1/releases/", NEW | {"batch": batch.pk}).json()["state"] == "building"
    page, address = page_as(lead), f"/projects/{batch.project_id}/releases/new/"
    form = NEW | {
        "subject": f"batch-{batch.pk}",
        "version": "2",
        "labels": "raw",
        "seed": 1,
        "uses": "A\r\nB",
    }
    assert "add up to 100" in page.post(address, form | {"splits": "80/10/5"}).text
    assert page.post(address, form | {"splits": "80/10/10"}).status_code == 302
    details = Release.objects.get(version="2").details
    assert (details["splits"], details["datasheet"]["uses"]) == ([80, 10, 10], "A\nB")


def test_a_citation_tells_people_from_groups_and_escapes_latex():
    details = {"authors": ["Family, Given", "R&D Lab"], "licence": "CC0-1.0", "year": 2026}
    release = Release(name="100% chat", version="1", details=details)
    assert "author = {Family, Given and {R\\&D Lab}},\n  title = {{100\\% chat}}" in citation.bibtex(release)
    assert yaml.safe_load(citation.citation_file(release))["authors"] == [
        {"family-names": "Family", "given-names": "Given"},
        {"name": "R&D Lab"},
    ]
