"""What a release says of itself, and mending one that the scan holds."""

import json

import pytest
import yaml

from annotation.models.releases import Release
from annotation.releases.details import LICENCES
from jobs.runner import run_job
from tests.factories.exports import archive, make_release
from tests.factories.labelling import fresh
from tests.factories.privacy import chat, imported, notes, notes_batch

HUB_IDS = ["cc-by-4.0", "cc-by-sa-4.0", "cc-by-nc-4.0", "cc-by-nc-sa-4.0", "cc0-1.0", "odc-by"]


def card_head(release):
    return yaml.safe_load(archive(release).read("README.md").split(b"---\n")[1])


def test_the_card_has_the_hubs_licence_ids(batch):
    heads = [card_head(make_release(batch, name=licence, licence=licence)) for licence in LICENCES]
    assert [head["license"] for head in heads] == HUB_IDS
    own = card_head(make_release(batch, licence="other", licence_text="Ask us."))
    assert [own[key] for key in ("license", "license_name", "license_link")] == [
        "other",
        "chats-licence",
        "LICENSE.txt",
    ]


@pytest.mark.parametrize(
    ("doi", "server", "url"),
    [
        ("10.1234/abc", "https://example.org", "https://doi.org/10.1234/abc"),
        ("", "https://example.org", "https://example.org/projects/{}/releases/"),
        ("", "", "README.md"),
    ],
)
def test_croissants_url_is_the_best_one_known(batch, settings, doi, server, url):
    settings.PUBLIC_URL = server
    described = json.loads(archive(make_release(batch, doi=doi)).read("croissant.json"))
    assert described["url"] == url.format(batch.project_id)


def test_a_datasheet_claims_imported_labels_only_if_the_release_holds_them(project):
    label = {"scheme": "notes", "annotator": "a", "source": "expert", "answers": notes()}
    dataset = imported(project, [chat("c", annotations=[label])])
    releases = [
        make_release(dataset, name="Whole"),
        make_release(dataset, name="Resolved", labels="resolved"),
        make_release(notes_batch(dataset), name="Batch"),
    ]
    assert [
        (each.manifest["counts"]["answers"], b"were imported" in archive(each).read("DATASHEET.md"))
        for each in releases
    ] == [(1, True), (0, False), (0, False)]


def test_a_releases_page_names_its_source(release, batch, lead, reader, page_as):
    assert f'<a href="{batch.get_absolute_url()}">{batch.name}</a>' in (
        page_as(lead).get(release.get_absolute_url()).text
    )
    assert f"the batch “{batch.name}” of the dataset" in page_as(reader).get(release.get_absolute_url()).text


@pytest.fixture
def held(batch):
    release = make_release(batch, datasheet={"uses": "Ask a@example.org first"})
    assert release.state == "held"
    return release


def test_only_a_lead_reads_the_document_that_holds_a_release(held, lead, reader, page_as, api_as):
    link = f"/releases/{held.pk}/files/DATASHEET.md"
    page = page_as(lead).get(held.get_absolute_url()).text
    assert f'href="{link}"' in page
    assert "Ask a@example.org first" in page
    assert "conversations.jsonl" not in page
    lines = page_as(lead).get(link).getvalue().splitlines()
    assert lines[held.findings[0]["line"] - 1] == b"Ask a@example.org first"
    assert api_as(lead).get(f"/api/v1{link}").getvalue().splitlines() == lines
    assert "a@example.org" not in page_as(reader).get(held.get_absolute_url()).text
    assert page_as(reader).get(link).status_code == 409
    for path in ("file/", "files/data/conversations.jsonl"):
        assert page_as(lead).get(f"/releases/{held.pk}/{path}").status_code == 409


def test_a_held_release_is_replaced_under_its_own_version(held, batch, lead, api_as, page_as):
    mended = make_release(batch, datasheet={"uses": "Ask first"})
    assert (mended.version, mended.state) == (held.version, "published")
    assert (fresh(held).state, fresh(held).successor) == ("withdrawn", mended)
    assert api_as(lead).post(f"/api/v1/releases/{held.pk}/override/", {"reason": "Ours"}).status_code == 409
    page = page_as(lead).get(held.get_absolute_url()).text
    assert ("before it was published" in page, "Delete any copy" in page) == (True, False)


def test_a_held_release_is_built_again_once(held, lead, api_as):
    first, second = (api_as(lead).post(f"/api/v1/releases/{held.pk}/successor/").json() for _ in range(2))
    assert (first["id"], first["version"]) == (second["id"], held.version)
    run_job(first["job"])
    assert [each.state for each in Release.objects.order_by("pk")] == ["withdrawn", "held"]
