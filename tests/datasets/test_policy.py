"""A dataset's masking settings, and imports that need the name model."""

import json
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.models import AuditEvent
from datasets.importing import create_dataset
from datasets.importing.expiry import expire_files
from datasets.models import Conversation, Dataset, Original, Turn
from jobs.models import Job
from tests.factories.datasets import as_file, chat, import_bytes, jsonl, records, stored_files


@pytest.fixture
def full(project):
    return create_dataset(project=project, name="Full", masking="full", actor=None)


@pytest.fixture
def stopped(full, monkeypatch, tmp_path):
    monkeypatch.setenv("TURNMARK_NAME_MODEL", str(tmp_path))
    return import_bytes(full, jsonl(chat("I am Priya, at p@example.com")))


def test_the_text_under_each_mask_is_kept_only_beside_the_original(dataset):
    turn = {
        "role": "user",
        "text": "a@example.com or b@example.com",
        "alternatives": [{"text": "c@example.com"}],
    }
    import_bytes(dataset, jsonl({"turns": [turn]}))
    assert Original.objects.get().hidden == {
        "0.0": ["a@example.com", "b@example.com"],
        "0.1": ["c@example.com"],
    }
    assert "example" not in json.dumps([*Turn.objects.values(), *Conversation.objects.values()])
    assert Conversation.objects.get().least_confidence > 0


@pytest.mark.parametrize(("review", "kept"), [(False, 0), (True, 1)])
def test_at_zero_days_only_a_review_keeps_the_originals(dataset, review, kept):
    Dataset.objects.update(keep_originals_days=0, requires_review=review)
    import_bytes(dataset, jsonl(chat("a@example.com")))
    assert (Original.objects.count(), Conversation.objects.released().count()) == (kept, 1 - kept)


def test_without_the_model_the_lead_may_choose_patterns_with_no_new_upload(stopped, page_as, lead, run_jobs):
    client, dataset = page_as(lead), stopped.dataset
    assert "holds no name model" in stopped.job.error
    assert not Conversation.objects.exists()
    assert "Import with patterns only" in client.get(dataset.get_absolute_url()).text
    for masking, count in [("full", 0), ("off", 0), ("patterns", 1)]:
        client.post(reverse("datasets:retry", args=[dataset.pk]), {"masking": masking})
        run_jobs()
        assert len(records(dataset)) == count
    assert "Names are not masked." in client.get(dataset.get_absolute_url()).text
    assert (dataset.uploads.get().masking, stored_files()) == ("patterns", [])


def test_a_dataset_with_one_file_of_patterns_does_not_claim_that_names_are_masked(
    stopped, api_as, page_as, lead, run_jobs
):
    client, dataset = api_as(lead), stopped.dataset
    earlier = Job.objects.create(project=dataset.project, kind="import", state="done")
    dataset.uploads.create(masking="full", job=earlier, conversation_count=1)
    assert client.get(f"/api/v1/uploads/{stopped.pk}/").json()["can_retry"]
    assert client.post(f"/api/v1/datasets/{dataset.pk}/retry/", {"masking": "patterns"}).status_code == 201
    run_jobs()
    shown = client.get(f"/api/v1/datasets/{dataset.pk}/").json()
    assert (shown["masking"], shown["names_are_masked"], shown["conversation_count"]) == ("full", False, 1)
    assert "not masked in some files" in page_as(lead).get(dataset.get_absolute_url()).text


def test_a_file_that_waits_for_the_model_is_deleted_after_a_day(stopped, api_as, lead):
    expire_files()
    assert stored_files()
    Job.objects.update(finished_at=timezone.now() - timedelta(hours=25))
    expire_files()
    assert stored_files() == []
    assert api_as(lead).post(f"/api/v1/datasets/{stopped.dataset_id}/retry/").status_code == 409


def test_full_masking_hides_private_names_and_public_ones_when_asked(name_model, full, api_as, lead):
    text = "Meine Schwester Wiebke liest gern Franz Kafka."
    import_bytes(full, jsonl(chat(text)))
    api_as(lead).patch(f"/api/v1/datasets/{full.pk}/", {"masks_public_names": True})
    import_bytes(full, jsonl(chat(text, id="again")))
    assert [record["turns"][0]["text"].replace("[MASKED: PROPER NOUN]", "*") for record in records(full)] == [
        "Meine Schwester * liest gern Franz Kafka.",
        "Meine Schwester * liest gern *.",
    ]


def test_the_lists_are_for_the_privacy_grant_and_rest_never_shows_them(
    project, lead, second_lead, page_as, api_as, run_jobs
):
    trusted, other = second_lead, lead
    lead.memberships.update(privacy=False)
    fields = {"project": project.pk, "name": "Pilot", "masking": "patterns", "always_mask": ["Zorblax"]}
    made = api_as(other).post(
        "/api/v1/datasets/", fields | {"file": as_file(jsonl(chat("zorblax")))}, "multipart"
    )
    run_jobs()
    dataset = Dataset.objects.get(pk=made.json()["id"])
    assert "zorblax" not in json.dumps(records(dataset))
    page, address = reverse("datasets:settings", args=[dataset.pk]), f"/api/v1/datasets/{dataset.pk}/"
    assert ["Zorblax" in page_as(user).get(page).text for user in (trusted, other)] == [True, False]
    page_as(other).post(page, {"name": "Pilot", "always_mask": "", "requires_review": "on"})
    assert api_as(other).patch(address, {"always_mask": []}).status_code == 403
    changed = api_as(trusted).patch(address, {"never_mask": ["Quillon"]})
    dataset.refresh_from_db()
    assert (dataset.always_mask, dataset.never_mask, dataset.requires_review) == (
        ["Zorblax"],
        ["Quillon"],
        True,
    )
    shown = changed.text + str(list(AuditEvent.objects.values()))
    assert not any(word in shown for word in ("Zorblax", "Quillon"))
