from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import AuditEvent, Membership
from datasets.models import Conversation, Dataset, Original
from jobs import chores
from jobs.models import Job
from tests.privacy.traces import add_chats, chat, imported, places_holding


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def dataset(project):
    return imported(project, [chat("c1", "<b>Write</b> to ida@example.org", meta={"by": "meta@example.org"})])


def test_only_the_privacy_grant_reads_an_original_and_each_view_is_audited(dataset, lead, reviewer, page_as):
    address = f"/conversations/{dataset.conversations.get().pk}/original/"
    assert page_as(reviewer).get(address).status_code == 404
    for _ in range(2):
        response = page_as(lead).get(address)
    assert "&lt;b&gt;Write&lt;/b&gt; to ida@example.org" in response.text
    assert "meta@example.org" in response.text
    assert "to [MASKED" in response.text
    assert "no-store" in response["Cache-Control"]
    assert AuditEvent.objects.filter(action="original.viewed", actor=lead).count() == 2
    Membership.objects.update(privacy=False)
    assert page_as(lead).get(address).status_code == 404


def test_purging_needs_confirming_and_keeps_the_masked_text(dataset, lead, reviewer, page_as, api_as):
    address, page = f"/datasets/{dataset.pk}/originals/purge/", page_as(lead)
    assert page_as(reviewer).post(address, {"confirm": "on"}).status_code == 404
    assert page.post(address).status_code == api_as(lead).post(f"/api/v1{address}").status_code == 422
    assert Original.objects.exists()
    assert api_as(lead).post(f"/api/v1{address}", {"confirm": True}).json() == {"conversations": 1}
    assert places_holding("ida@", "meta@") == set()
    conversation = dataset.conversations.get()
    assert conversation.turns.count() == 2
    assert "No original is stored" in page.get(f"/conversations/{conversation.pk}/original/").text


def test_purging_spares_an_import_under_way(dataset, lead, page_as):
    Conversation.objects.update(is_ready=False)
    assert (
        page_as(lead).post(f"/datasets/{dataset.pk}/originals/purge/", {"confirm": "on"}).status_code == 302
    )
    assert Original.objects.exists()


def test_each_files_originals_go_when_its_time_is_up(dataset, lead, page_as, api_as):
    long_ago = timezone.now() - timedelta(days=31)
    Job.objects.update(finished_at=long_ago)
    Dataset.objects.update(created_at=long_ago)
    add_chats(dataset, [chat("c2", "Write to new@example.org")])
    chores.run_chores()
    assert Original.objects.count() == 2

    address = f"/datasets/{dataset.pk}/originals/"
    assert page_as(lead).post(address, {"days": "-1"}).status_code == 422
    page_as(lead).post(address, {"days": "30"})
    chores.run_chores()
    assert Original.objects.get().conversation.name == "c2"
    api_as(lead).put(f"/api/v1{address}", {"keep_originals_days": 0})
    chores.run_chores()
    assert api_as(lead).get(f"/api/v1{address}").json() == {"keep_originals_days": 0, "count": 0}


def test_a_chore_that_fails_does_not_stop_the_next(monkeypatch):
    done = []
    monkeypatch.setattr(chores, "CHORES", {"first": lambda: 1 / 0, "second": lambda: done.append(True)})
    chores.run_chores()
    assert done == [True]
