from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.models import AuditEvent, Membership
from annotation.api.privacy.review_actions import act
from annotation.privacy.originals import keep_originals_for, purge_originals
from annotation.privacy.remask import start_remasking
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.privacy.review.services import take_back
from common.refusal import Refusal
from datasets.masking.tokens import PROPER_NOUN
from datasets.models import Conversation, Dataset, Original
from jobs import periodic
from jobs.models import Job
from tests.factories.collections import make_collection
from tests.factories.datasets import add_chats
from tests.factories.privacy import chat, imported, places_holding


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def dataset(project):
    return imported(project, [chat("c1", "<b>Write</b> to ida@example.org", meta={"by": "meta@example.org"})])


def let_days_pass(days):
    then = timezone.now() - timedelta(days=days)
    Job.objects.update(finished_at=then)
    Dataset.objects.update(created_at=then)


def review(conversation, actor, action, **more):
    conversation = Conversation.objects.get(pk=conversation.pk)
    asked = {"action": action, "version": ReviewedConversation(conversation).version, "everywhere": False}
    act(conversation, asked | {"token": PROPER_NOUN} | more, actor=actor)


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
    Dataset.objects.update(keep_originals_days=None)
    let_days_pass(31)
    add_chats(dataset, [chat("c2", "Write to new@example.org")])
    periodic.run_periodic_tasks()
    assert Original.objects.count() == 2

    address = f"/datasets/{dataset.pk}/originals/"
    assert page_as(lead).post(address, {"days": "-1"}).status_code == 422
    page_as(lead).post(address, {"days": "30"})
    periodic.run_periodic_tasks()
    assert Original.objects.get().conversation.name == "c2"
    api_as(lead).put(f"/api/v1{address}", {"keep_originals_days": 0})
    periodic.run_periodic_tasks()
    assert api_as(lead).get(f"/api/v1{address}").json() == {"keep_originals_days": 0, "count": 0}


def test_a_new_dataset_keeps_its_originals_for_30_days(dataset, project, lead):
    assert make_collection(project, lead, "pairs").study.batch.dataset.keep_originals_days == 30
    for days, left in ((29, 1), (31, 0)):
        let_days_pass(days)
        periodic.run_periodic_tasks()
        assert Original.objects.count() == left


def test_an_original_outlasts_its_time_only_until_a_required_review_is_done(dataset, lead):
    Dataset.objects.update(requires_review=True)
    Conversation.objects.update(review="needed")
    let_days_pass(31)
    periodic.run_periodic_tasks()
    assert Original.objects.exists()
    review(dataset.conversations.get(), lead, "accept")
    periodic.run_periodic_tasks()
    assert places_holding("ida@") == set()


@pytest.mark.parametrize("purge", ["by hand", "by time", "by a time that was then lifted"])
@pytest.mark.parametrize("route", ["review", "everywhere", "again"])
def test_a_new_mask_after_a_purge_stores_no_original(project, lead, run_jobs, page_as, purge, route):
    chats = [chat("c1", "Zorla is at ida@example.org"), chat("c2", "Zorla had no mask")]
    dataset = imported(project, chats)
    if purge == "by hand":
        purge_originals(dataset, actor=lead)
    else:
        let_days_pass(31)
        periodic.run_periodic_tasks()
    if "lifted" in purge:
        keep_originals_for(dataset, None, actor=lead)

    if route == "again":
        Dataset.objects.update(always_mask=["Zorla"])
        start_remasking(dataset, actor=lead)
    else:
        for conversation in dataset.conversations.all()[: 2 if route == "review" else 1]:
            review(conversation, lead, "mask_text", text="Zorla", everywhere=route == "everywhere")
    run_jobs()

    assert not Original.objects.exists()
    # The always-mask list has it, on purpose.
    assert places_holding("Zorla") <= {("datasets_dataset", "Zorla")}
    with pytest.raises(Refusal):
        take_back(dataset, actor=lead)
    page = page_as(lead).get(reverse("privacy:review", args=[dataset.pk]), follow=True)
    assert "not even a new one" in page.text


def test_a_file_that_comes_after_a_purge_has_its_own_time(dataset, lead):
    purge_originals(dataset, actor=lead)
    add_chats(dataset, [chat("c2", "Zorla had no mask")])
    review(dataset.conversations.get(name="c2"), lead, "mask_text", text="Zorla")
    assert take_back(dataset, actor=lead).turns.get(index=0).text == "Zorla had no mask"


def test_a_periodic_task_that_fails_does_not_stop_the_next(monkeypatch):
    done = []
    monkeypatch.setattr(
        periodic, "PERIODIC_TASKS", {"first": lambda: 1 / 0, "second": lambda: done.append(True)}
    )
    periodic.run_periodic_tasks()
    assert done == [True]
