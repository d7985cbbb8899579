import pytest
from django.core.files.storage import default_storage

from annotation.exports.release_withdrawal import withdraw_release
from annotation.models.releases import Release
from annotation.releases.access_requests import approve
from annotation.workflows.batch_deletion import delete_batch
from annotation.workflows.project_deletion import delete_project
from common.refusal import Refusal
from datasets.lifecycle import delete_dataset
from datasets.models import Turn
from datasets.stores.deletion import make_owed_deletions
from tests.factories.datasets import make_dataset
from tests.factories.exports import ask_for, make_release
from tests.factories.labelling import fresh, make_batch


@pytest.fixture(params=["batch", "dataset"])
def source(request, project):
    return make_batch(project) if request.param == "batch" else make_dataset(project)


def api_path(source):
    return f"/api/v1/{'batches' if hasattr(source, 'dataset') else 'datasets'}/{source.pk}/"


def test_deleting_is_refused_and_names_what_is_published(source, lead, api_as):
    first, second, third = (make_release(source, version=version) for version in "123")
    withdraw_release(second, actor=lead)
    response = api_as(lead).delete(api_path(source))
    assert response.status_code == 409
    assert "The releases “Chats 1”, “Chats 3” are published" in response.json()["detail"]
    with pytest.raises(Refusal, match="“Chats 1”, “Chats 3”"):
        delete_project(source.project, actor=lead)
    make_owed_deletions()
    assert [fresh(each).subject for each in (first, second, third)] == [source] * 3
    assert default_storage.exists(first.file.name)


def test_a_dataset_names_its_batches_releases(project, lead, page_as):
    batch = make_batch(project)
    make_release(batch)
    page = page_as(lead).post(f"/datasets/{batch.dataset_id}/delete/", follow=True)
    assert "The release “Chats 1.0.0” is published" in page.text


def test_a_withdrawn_release_outlives_its_data(source, lead, api_as, page_as, client):
    release, api, page = make_release(source), api_as(lead), page_as(lead)
    secret = approve(ask_for(release, lead), days=None, actor=lead)
    client.get(f"/granted/{secret}/file/").getvalue()
    address = f"/api/v1/releases/{release.pk}/"
    before = api.post(f"{address}withdraw/").json()
    dataset = release.dataset
    assert api.delete(api_path(source)).status_code == 204
    if source != dataset:
        delete_dataset(dataset, actor=lead)

    assert api.get(address).json() == before
    for path in (release.public_path, f"/granted/{secret}/"):
        shown = client.get(path)
        assert (shown.status_code, before["citation"] in shown.text) == (410, True)
    assert "asks@example.org" in page.get(f"/releases/{release.pk}/downloads/").text
    detail = page.get(release.get_absolute_url()).text
    assert f"{source.name}, which has been deleted" in detail
    assert "Build a successor" not in detail
    releases = f"/projects/{release.project_id}/releases/"
    for path in (releases, f"{releases}new/?like={release.pk}", f"/releases/{release.pk}/access/"):
        assert page.get(path).status_code == 200
    refused = api.post(f"{address}successor/")
    assert (refused.status_code, "has been deleted" in refused.text) == (409, True)
    with pytest.raises(Refusal, match="new version"):
        make_release(make_dataset(release.project))


def test_a_release_that_was_never_published_goes_with_its_data(project, lead):
    batch = make_batch(project)
    Turn.objects.update(text="Ring 415-555-0134")
    held = make_release(batch)
    assert held.state == "held"
    delete_batch(batch, actor=lead)
    make_owed_deletions()
    assert (Release.objects.count(), default_storage.exists(held.file.name)) == (0, False)


def test_withdrawn_releases_go_with_the_project_whose_page_names_them(source, lead, page_as):
    withdraw_release(make_release(source), actor=lead)
    assert "cited: Chats 1.0.0." in page_as(lead).get(f"/projects/{source.project_id}/delete/").text
    delete_project(source.project, actor=lead)
    assert not Release.objects.exists()
