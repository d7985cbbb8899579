import pytest
from django.urls import reverse

from annotation.labelling.batches.progress import progress_of
from annotation.models.batches import Batch
from datasets.content_warnings import warning_of
from tests.factories.datasets import make_dataset
from tests.factories.labelling import fresh

REGENERATED = [{"role": "assistant", "text": "Yes.", "alternatives": [{"text": "No.", "meta": {}}]}]


@pytest.fixture
def chat(dataset):
    return dataset.conversations.first()


@pytest.mark.parametrize(
    ("scheme", "turns", "words"),
    [
        ("preference", 2, "It needs turns with alternative replies"),
        ("preference", REGENERATED, None),
        ("dissatisfaction", 1, "nothing to ask"),
        ("roleplay-behaviour", 2, "no turn here has more than one"),
        ("self-report", 2, "recorded as an observer"),
        ("character", 1, None),
    ],
)
def test_a_poor_fit_is_warned_of_and_not_refused(project, lead, page_as, scheme, turns, words):
    client = page_as(lead)
    fields = {"dataset": make_dataset(project, turns=turns).pk, "scheme": scheme, "raters": 1}
    for name in ("batches:size", "batches:new"):
        page = client.get(reverse(name, args=[project.pk]), fields).text
        assert words in page if words else "notice warning" not in page
    client.post(reverse("batches:new", args=[project.pk]), fields | {"name": "Go", "lease_minutes": 5})
    assert Batch.objects.get().scheme.key == scheme


def test_a_declined_warning_is_listed_apart_and_is_no_skip(batch, join, lead, page_as, api_as):
    worker = join()
    worker.skip("Not in English")
    batch.content_warning = "Grief."
    batch.save()
    worker.skip("Too close to home")
    progress, api = progress_of(batch), api_as(lead)
    assert (progress.skips, progress.declined) == (1, 1)
    assert api.get(f"/api/v1/batches/{batch.pk}/workers/").json()["results"][0]["skips"] == 1
    skips = api.get(f"/api/v1/batches/{batch.pk}/skips/").json()["results"]
    assert [skip["declined_warning"] for skip in skips] == [False, True]
    before, after = page_as(lead).get(batch.get_absolute_url()).text.split('id="declined"')
    assert ("Not in English" in before, "Too close" in before, "Too close" in after) == (True, False, True)


def test_the_lead_sets_and_clears_a_conversations_warning_on_its_page(chat, lead, project, page_as):
    client, address = page_as(lead), reverse("datasets:content_warning", args=[chat.pk])
    assert "<bdi>A &lt;fall&gt;.</bdi>" in client.post(address, {"warning": "A <fall>."}, follow=True).text
    for bad in ("x" * 301, "a\0b"):
        assert client.post(address, {"warning": bad}).status_code == 422
    assert fresh(chat).meta == {"model": "a", "content_warning": "A <fall>."}
    client.post(address, {"warning": ""})
    assert fresh(chat).meta["content_warning"] is True
    client.post(address, {"clear": ""})
    assert fresh(chat).meta == {"model": "a"}
    events = project.audit_events.order_by("pk")
    assert [event.action.split("_")[-1] for event in events] == ["set", "set", "cleared"]
    assert "fall" not in str(list(events.values()))


def test_only_a_lead_changes_a_warning_by_rest(chat, lead, reviewer, api_as, page_as):
    api, address = api_as(lead), reverse("api:content_warning", args=[chat.pk])
    for bad in (False, None, 1, "", "a\0b", "x" * 301, ["x"]):
        assert api.put(address, {"content_warning": bad}).status_code == 422
    assert api.put(address, {"content_warning": "A fall."}).json() == {"content_warning": "A fall."}
    assert api_as(reviewer).delete(address).status_code == 404
    assert page_as(reviewer).post(reverse("datasets:content_warning", args=[chat.pk])).status_code == 404
    assert warning_of(fresh(chat).meta) == "A fall."
    assert [api.delete(address).status_code for _ in range(2)] == [204, 204]
    assert warning_of(fresh(chat).meta) == ""
