from django.urls import reverse

from annotation.models.releases import Release
from tests.factories.collections import make_collection
from tests.factories.datasets import make_dataset
from tests.factories.exports import make_release

NEW = {"name": "Chats", "version": "1", "authors": ["Example Lab"], "licence": "CC0-1.0"}


def form_page(client, project, **query):
    return client.get(reverse("releases:new", args=[project.pk]), query)


def test_the_form_preselects_only_the_source_that_was_named_or_the_only_one(project, lead, page_as):
    client, first = page_as(lead), make_dataset(project, 1)
    assert form_page(client, project).context["form"].chosen_subject == first
    make_dataset(project, 1)
    page = form_page(client, project)
    assert page.context["form"].chosen_subject is None
    assert "Choose what to release" in page.text
    assert form_page(client, project, dataset=first.pk).context["form"].chosen_subject == first


def test_a_new_version_of_deleted_data_has_no_source(project, lead, page_as, api_as):
    dataset, api = make_dataset(project, 1), api_as(lead)
    release = make_release(dataset)
    client = page_as(lead)
    client.post(reverse("releases:withdraw", args=[release.pk]))
    assert api.delete(f"/api/v1/datasets/{dataset.pk}/").status_code < 300
    make_dataset(project, 1)
    page = form_page(client, project, like=release.pk)
    assert page.context["form"].chosen_subject is None
    assert "which has been deleted" in page.text
    sent = client.post(reverse("releases:new", args=[project.pk]), NEW | {"labels": "both", "seed": 0})
    assert sent.context["form"].errors == {"subject": ["Choose a batch or a dataset."]}
    assert Release.objects.count() == 1


def test_a_collections_batch_leads_to_its_dataset(project, lead, page_as, api_as):
    batch = make_collection(project, lead, "donation").study.batch
    for name in ("releases:new", "exports:list"):
        page = page_as(lead).get(reverse(name, args=[project.pk]), {"batch": batch.pk})
        assert f'value="batch-{batch.pk}"' not in page.text
        assert page.context["form"]["subject"].value() == f"dataset-{batch.dataset_id}"
    for path, body in (("releases", NEW), ("exports", {"format": "jsonl"})):
        answer = api_as(lead).post(f"/api/v1/{path}/", body | {"batch": batch.pk}, format="json")
        assert 400 <= answer.status_code < 500
        assert f"(id {batch.dataset_id})" in answer.text


def test_a_finding_in_the_leads_own_words_leads_to_the_form(batch, lead, page_as):
    release = make_release(batch, description="Write to rook@example.org")
    page = page_as(lead).get(release.get_absolute_url()).text
    assert f'class="button primary" href="{reverse("releases:new", args=[batch.project_id])}?like=' in page
    assert reverse("releases:successor", args=[release.pk]) not in page
