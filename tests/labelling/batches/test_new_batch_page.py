import pytest
from django.urls import reverse

from annotation.models.batches import Batch
from tests.factories.datasets import make_dataset


@pytest.fixture
def url(project):
    return reverse("batches:new", args=[project.pk])


@pytest.fixture
def simple(dataset):
    return {
        "dataset": dataset.pk,
        "name": "First",
        "scheme": "conversation",
        "raters": 3,
        "lease_minutes": 30,
    }


def test_the_form_starts_short_with_the_default_scheme(page_as, lead, url, dataset):
    page = page_as(lead).get(url)
    assert page.context["form"]["scheme"].value() == "conversation"
    assert not any(page.context["form"].unfolded().values())
    assert "12 ratings" in page.text


def test_a_project_with_no_dataset_is_sent_to_import(page_as, lead, url):
    assert "Import conversations" in page_as(lead).get(url).text


def test_the_dataset_pages_filters_carry_over(page_as, lead, url, dataset, project):
    make_dataset(project, name="Newer")
    page = page_as(lead).get(url, {"dataset": dataset.pk, "meta_key": "model", "meta_value": "a", "page": 2})
    assert page.context["form"].unfolded()["which"]
    assert page.context["size"] == {
        "conversations": 2,
        "pool": 2,
        "turns": 4,
        "items": 2,
        "ratings": 6,
        "most_ratings": None,
        "warnings": [],
    }
    assert '<option value="model" selected>' in page.text


def test_every_setting_reaches_the_batch(page_as, lead, url, simple):
    extra = {
        "options": ["conversation:reason", "dissatisfaction:tactics"],
        "meta_key": "model",
        "meta_value": "b",
        "sample_size": 1,
        "stratify_by": "model",
        "seed": 0,
        "cap": 7,
        "lease_minutes": 5,
        "visible_meta": ["model"],
        "instructions": "Read.\r\nThen label.",
    }
    response = page_as(lead).post(url, simple | extra, follow=True)
    batch = Batch.objects.get()
    assert response.redirect_chain == [(batch.get_absolute_url(), 302)]
    assert (batch.options, batch.seed, batch.cap, batch.lease_minutes) == (["reason"], 0, 7, 5)
    assert (batch.visible_meta, batch.instructions) == (["model"], "Read.\nThen label.")
    assert batch.items.get().conversation.meta == {"model": "b"}
    assert "where model is “b”" in response.text


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"sample_size": 9}, "sample_size"),
        ({"stratify_by": "model"}, "stratify_by"),
        ({"q": "nowhere"}, "__all__"),
        ({"min_turns": 5, "max_turns": 2}, "max_turns"),
        ({"visible_meta": "secret"}, "visible_meta"),
        *(({name: "a\0"}, name) for name in ("dataset", "name", "scheme", "q", "upload", "meta_key", "seed")),
    ],
)
def test_a_mistake_is_named_and_what_was_typed_stays(page_as, lead, url, simple, wrong, field):
    page = page_as(lead).post(url, simple | {"instructions": "Mind the tone."} | wrong)
    assert page.status_code == 422
    assert list(page.context["form"].errors) == [field]
    assert "Mind the tone." in page.text
    assert not Batch.objects.exists()


def test_another_projects_dataset_is_like_none(page_as, lead, outsider, url, simple):
    foreign = make_dataset(outsider.memberships.get().project)
    client = page_as(lead)
    pages = [client.post(url, simple | {"dataset": pk}) for pk in (foreign.pk, 10**6)]
    assert pages[0].context["form"].errors == pages[1].context["form"].errors != {}
    assert client.get(url, {"dataset": foreign.pk}).status_code == 404


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"sample_size": 3}, "drawn from 4 · about 6 turns"),
        ({"q": "chat 1"}, "2 ratings"),
        ({"q": "nowhere"}, "No conversation matches"),
        ({"q": "\0"}, "Null characters"),
        ({"raters": ""}, "Raters for each conversation: This field is required"),
    ],
)
def test_the_live_count_follows_the_form(page_as, lead, dataset, params, words):
    url = reverse("batches:size", args=[dataset.project_id])
    assert words in page_as(lead).get(url, {"dataset": dataset.pk, "raters": 2} | params).text
