"""Finding all that an erasure must reach: a person's conversations, their copies, and listed phrases."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from accounts.annotators import create_annotator
from annotation.models.studies import PlatformIdentity
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.privacy.originals import purge_originals
from annotation.workflows.contributor_erasure import erase_contributor
from common.refusal import Refusal
from datasets.importing import create_dataset
from datasets.masking import mask_texts
from datasets.masking.fields import pseudonym
from datasets.models import Conversation, Original
from datasets.policy import change_settings, policy_of
from tests.factories.datasets import chat, import_bytes, jsonl, records
from tests.factories.privacy import places_holding
from tests.samples.released_chats import STORY

IDA = "ida@example.org"
NAME = "[MASKED: PROPER NOUN]"


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def store(project):
    def import_chats(*chats, masking="patterns", **settings):
        dataset = create_dataset(project=project, name="Chats", masking=masking, actor=None, **settings)
        assert import_bytes(dataset, jsonl(*chats)).conversation_count == len(chats)
        return dataset

    return import_chats


@pytest.fixture
def erase(project, lead, api_as):
    def call(who, **options):
        return api_as(lead).post(
            f"/api/v1/projects/{project.pk}/erase/", {"contributor": who, "confirm": True} | options
        )

    return call


def by(who, text="Hi", **fields):
    return chat(text, contributor={"id": who}, **fields)


def shown_in(dataset):
    return records(dataset)[0]["contributor"]["id"]


def upgrade():
    """Makes the stored conversations those of release 0.1.0, which had no hashes, and migrates them."""
    Conversation.objects.update(id_hash="", text_hash="", person_hash="")
    migration = import_module("datasets.migrations.0006_stored_hashes")
    migration.hash_conversations(apps, SimpleNamespace(connection=connection))


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_after_a_purge_one_datasets_pseudonym_finds_the_person_in_all(store, erase, is_upgraded):
    datasets = [store(by(who, who[:3]), by("bo@example.org")) for who in (IDA, "Ida@Example.ORG")]
    datasets.append(store(by(IDA.upper(), "Tea?"), masking="off"))
    if is_upgraded:
        upgrade()
    for dataset in datasets:
        purge_originals(dataset, actor=None)
    assert erase(shown_in(datasets[0])).json() == {"conversations": 3}
    assert Conversation.objects.ready().count() == 2


def test_where_only_pseudonyms_are_left_the_reply_says_so(project, store, erase, lead, page_as):
    first, second = store(by(IDA, "heron")), store(by(IDA, "otter"))
    Original.objects.all().delete()
    upgrade()
    page = page_as(lead).post(f"/projects/{project.pk}/erase/", {"contributor": shown_in(first)})
    assert f"may be in “{second.name}”" in page.text
    reply = erase(shown_in(first)).json()
    assert (reply["conversations"], second.name in reply["warning"]) == (1, True)
    assert import_bytes(first, jsonl(by(IDA, "stoat"))).kept_out_count == 1
    assert erase("IDA@example.org").json() == {"conversations": 1}


@pytest.mark.parametrize("asked", [0, 1])
def test_one_original_links_a_dataset_that_was_purged_before_the_upgrade(store, erase, asked):
    datasets = store(by(IDA, "heron")), store(by(IDA, "otter"))
    purge_originals(datasets[0], actor=None)
    upgrade()
    assert erase(shown_in(datasets[asked])).json() == {"conversations": 2}


def test_a_chat_known_only_masked_stays_out_of_a_later_file(store):
    dataset = store(chat(f"{STORY} Write to {IDA}", "No."))
    purge_originals(dataset, actor=None)
    upgrade()
    erase_conversation(dataset.conversations.get(), actor=None)
    assert import_bytes(dataset, jsonl(chat(f"{STORY} Write to {IDA}", "No.", "Why?"))).kept_out_count == 1
    assert places_holding("harbour", IDA) == set()


def test_a_platforms_id_and_its_workers_pseudonym_are_one_person(project, store, erase):
    worker, participant = create_annotator(project.pk), "5f3a9c1e7b2d4e6f8a0b1c2d"
    PlatformIdentity.objects.create(
        project=project, platform="prolific", participant_id=participant, annotator=worker
    )
    store(by(worker.pseudonym, "heron"), by(f"{participant.upper()}@email.prolific.com", "otter"), by("p-5"))
    assert erase(participant).json() == {"conversations": 2}


def test_the_link_from_a_conversation_fills_in_the_form(project, outsider, store, lead, page_as):
    dataset, page = store(by(IDA)), page_as(lead)
    pk = dataset.conversations.get().pk
    link = f"/projects/{project.pk}/erase/?conversation={pk}"
    assert link in page.get(f"/conversations/{pk}/erase/").text
    assert f'value="{shown_in(dataset)}"' in page.get(link).text
    elsewhere = f"/projects/{outsider.memberships.get().project_id}/erase/?conversation="
    for asked in (pk, "x", "9" * 30):
        assert "masked-" not in page_as(outsider).get(f"{elsewhere}{asked}").content.decode()


def test_a_lead_says_which_field_is_the_person(project, store, erase, lead, page_as, api_as):
    chats = [
        chat("heron", meta={"owner": IDA}),
        chat("otter", meta={"owner": 17}),
        chat("stoat", meta={"owner": "N/A"}),
    ]
    dataset, page = store(*chats, by("p-5", meta={"owner": "x"})), page_as(lead)
    address = f"/datasets/{dataset.pk}/people/"
    assert address in page.get(f"/projects/{project.pk}/erase/").text
    assert erase(IDA).status_code == 409
    assert page.post(address, {"field": "nothing"}).status_code == 422
    done = page.post(address, {"field": "owner"}, follow=True).text
    assert "2 conversations now name their person" in done
    assert "name no person: 1 of 4" in done
    people = [each.get("contributor", {}).get("id") for each in records(dataset)]
    assert people == [pseudonym(IDA, dataset.salt), "17", None, "p-5"]
    assert "Nothing was changed" in page.post(address, {"field": "owner"}).text
    again = api_as(lead).post(f"/api/v1{address}", {"field": "owner", "replace": True})
    assert again.json() == {"conversations": 3, "unknown": 0}
    purge_originals(dataset, actor=None)
    assert erase("Ida@example.org").json() == {"conversations": 1}


def test_a_masked_field_names_nobody_once_the_originals_are_gone(store, lead, api_as):
    dataset = store(chat("heron", meta={"a": {"b": IDA}}), chat("otter", meta={"a": {"b": "p-5"}}))
    purge_originals(dataset, actor=None)
    api, address = api_as(lead), f"/api/v1/datasets/{dataset.pk}/people/"
    assert api.post(address, {"field": "a.b"}).json() == {"conversations": 1, "unknown": 1}
    assert "originals are gone" in api.post(address, {"field": "a.b"}).text


def test_a_lead_says_that_a_file_is_one_persons(store, erase, lead, page_as, api_as):
    dataset, elsewhere = store(chat("heron"), chat("otter")), store(chat("Tea?"))
    upload, address = dataset.uploads.get(), f"/datasets/{dataset.pk}/people/"
    import_bytes(dataset, jsonl(chat("stoat")))
    for wrong in ({}, {"upload": upload.pk}, {"upload": elsewhere.uploads.get().pk, "person": "Ida"}):
        assert api_as(lead).post(f"/api/v1{address}", wrong).status_code == 422
    assert page_as(lead).post(address, {"upload": upload.pk, "person": "Ida Zentrova"}).status_code == 302
    assert places_holding("Zentrova") == set()
    assert erase("Ida Zentrova").json() == {"conversations": 2}


def test_erasing_offers_the_copies_in_other_datasets(store, lead, page_as, api_as):
    told = f"{STORY} Write to {IDA}"
    first, second = store(chat(told), chat("Hi")), store(chat(told, id="c7"), chat("Hi"), masking="off")
    store(chat(told, meta={"wave": 2}))
    Original.objects.all().delete()
    (story, greeting), page = first.conversations.order_by("pk"), page_as(lead)
    assert "Erase the copies too" not in page.get(f"/conversations/{greeting.pk}/erase/").text
    asking = page.get(f"/conversations/{story.pk}/erase/").text
    assert ("Erase the copies too" in asking, second.name in asking) == (True, True)

    reply = api_as(lead).post(f"/api/v1/conversations/{story.pk}/erase/", {"confirm": True}).json()
    assert (reply["conversations"], len(reply["copies_left"])) == (1, 2)
    address = f"/conversations/{reply['copies_left'][0]}/erase/"
    assert (
        "2 conversations were erased"
        in page.post(address, {"confirm": "on", "copies": "on"}, follow=True).text
    )
    assert (places_holding("harbour"), Conversation.objects.ready().count()) == (set(), 2)


def test_a_persons_copies_go_too_but_not_what_others_sent(store, erase):
    first = store(by(IDA, STORY), chat(STORY))
    second = store(chat(STORY), by("bo@example.org", STORY))
    assert erase(IDA, copies=True).json() == {"conversations": 2}
    assert ("contributor" in records(first)[0], "contributor" in records(second)[0]) == (False, True)


def test_erased_entries_of_the_lists_cannot_be_read_and_still_mask(store, lead, page_as):
    lists = {"always_mask": ["Zoë Zentrova", "王小明", "Quillon"], "never_mask": ["Pinemarten", "Tea"]}
    dataset = store(chat("I am Zoë Zentrova, 我是王小明啊. Pinemarten tea?"), chat("Tea, Quillon?"), **lists)
    other = store(chat("Hi"), always_mask=["zoë zentrova"])
    doomed = dataset.conversations.earliest("pk")
    assert (
        "3 entries of the always-mask lists" in page_as(lead).get(f"/conversations/{doomed.pk}/erase/").text
    )
    erase_conversation(doomed, actor=None)
    dataset.refresh_from_db()
    assert (dataset.always_mask, dataset.never_mask) == (["Quillon"], ["Tea"])
    assert places_holding("Zentrova", "Pinemarten") == set()

    other.refresh_from_db()
    import_bytes(other, jsonl(chat("Ask ZOË\n Zentrova's aunt, not Zoë Zentrovan.")))
    assert records(other)[-1]["turns"][0]["text"] == f"Ask {NAME}'s aunt, not Zoë Zentrovan."
    assert mask_texts(["他叫王小明吗"], mode="patterns", policy=policy_of(dataset)) == [f"他叫{NAME}吗"]
    change_settings(dataset, actor=None, never_mask=["王小明"])
    assert mask_texts(["他叫王小明吗"], mode="patterns", policy=policy_of(dataset)) == ["他叫王小明吗"]


def test_with_no_original_every_entry_that_its_masks_may_hide_is_erased(project, store):
    dataset = store(by("p-4", "I am Zentrova"), by("p-5", "Hi"), always_mask=["Zentrova"])
    purge_originals(dataset, actor=None)
    erase_contributor(project, "p-5", actor=None)
    assert places_holding("Zentrova") == {("datasets_dataset", "Zentrova")}
    erase_contributor(project, "p-4", actor=None)
    assert places_holding("Zentrova") == set()
    with pytest.raises(Refusal, match="No conversation"):
        erase_contributor(project, "p-4", actor=None)
