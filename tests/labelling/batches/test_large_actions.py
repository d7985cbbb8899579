"""Making, changing and deleting what is too large for one transaction."""

import pytest

from accounts.models import AuditEvent, Project
from annotation.labelling.batches import creation
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch, update_batch
from annotation.labelling.batches.pilot import grow_pilot, start_pilot
from annotation.labelling.batches.progress import workload_of
from annotation.models import Annotation, Batch, Item, Slot
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.workflows.batch_deletion import delete_batch
from annotation.workflows.project_deletion import delete_project
from common.refusal import Refusal
from datasets.lifecycle import delete_dataset
from datasets.models import Conversation, Dataset, Turn
from jobs.models import Job
from jobs.queue import cancel_job
from jobs.runner import run_job
from tests.factories.datasets import make_dataset
from tests.factories.labelling import Tab, crd_answers, enrol, label_next, make_batch
from tests.factories.workers import label

CHATS = 45


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr("datasets.removal.MOST_ROWS_IN_A_REQUEST", 10)
    monkeypatch.setattr("annotation.labelling.batches.slots.MOST_ITEMS_A_STEP", 20)


@pytest.fixture
def chats(project):
    return make_dataset(project, conversations=CHATS, turns=6)


def make(chats, **settings):
    return create_batch(
        **{"dataset": chats, "name": "Big", "scheme": "crd", "seed": 7, "actor": None} | settings
    )


def finish_jobs():
    while job := Job.objects.filter(state="queued").order_by("pk").first():
        run_job(job.pk)
        job = Job.objects.filter(pk=job.pk).first()
        assert job is None or job.state in ("done", "cancelled"), job.error


def contents(batch):
    return list(batch.slots.order_by("position").values_list("position", "item__conversation", "item__start"))


@pytest.mark.parametrize("settings", [{}, {"sample_size": 30, "window": 2, "filters": {"min_turns": 2}}])
def test_a_job_makes_the_batch_that_a_request_would(chats, request, settings):
    expected = contents(make(chats, **settings))
    request.getfixturevalue("large")
    assert contents(make(chats, **settings)) == expected
    assert Job.objects.get().state == "done"


def test_a_script_can_open_a_large_batch_as_soon_as_it_has_made_it(large, chats, lead, api_as):
    asked = {"dataset": chats.pk, "name": "Big", "scheme": "crd"}
    made = api_as(lead).post("/api/v1/batches/", asked, content_type="application/json")
    assert (made.status_code, made.json()["progress"]["wanted"]) == (201, CHATS * 3)
    assert made.json()["join_url"]
    assert api_as(lead).post(f"/api/v1/batches/{made.json()['id']}/open/").status_code == 200


def test_a_half_made_batch_shows_only_as_progress_and_goes_on_after_a_crash(
    large, chats, lead, page_as, monkeypatch
):
    expected, batch, fill = contents(make(chats)), make(chats, wait=False), creation.fill_slots

    def stop_at_the_second_step(batch, positions):
        if positions.start:
            raise SystemExit
        fill(batch, positions)

    monkeypatch.setattr(creation, "fill_slots", stop_at_the_second_step)
    with pytest.raises(SystemExit):
        finish_jobs()
    monkeypatch.setattr(creation, "fill_slots", fill)
    first = set(batch.items.values_list("pk"))
    assert len(first) == 20
    assert page_as(lead).get(batch.get_absolute_url()).status_code == 404
    assert "Making “Big”" in page_as(lead).get(f"/projects/{chats.project_id}/batches/").text
    with pytest.raises(Refusal):
        open_batch(batch, actor=lead)
    finish_jobs()
    assert contents(Batch.objects.get(pk=batch.pk)) == expected
    assert first < set(batch.items.values_list("pk"))


def test_a_chat_that_is_erased_while_the_batch_waits_is_left_out(large, chats, lead):
    batch = make(chats, wait=False)
    erase_conversation(chats.conversations.first(), actor=lead)
    finish_jobs()
    assert batch.slots.count() == (CHATS - 1) * 3


def test_a_cancelled_batch_leaves_nothing_and_frees_its_dataset(large, chats):
    make(chats, wait=False)
    with pytest.raises(Refusal, match="being made"):
        delete_dataset(chats, actor=None)
    cancel_job(Job.objects.get())
    finish_jobs()
    assert not Batch.all_objects.exists()
    assert not AuditEvent.objects.filter(action="batch.created").exists()


def test_raters_change_in_a_job_and_the_page_gives_no_figures_meanwhile(large, chats, lead, page_as):
    batch = make(chats)
    update_batch(batch, actor=lead, raters=2, wait=False)
    assert "is being changed" in page_as(lead).get(batch.get_absolute_url()).text
    with pytest.raises(Refusal, match="being changed"):
        open_batch(batch, actor=lead)
    finish_jobs()
    assert batch.slots.count() == CHATS * 2
    open_batch(batch, actor=lead)
    label_next(enrol(batch))
    update_batch(batch, actor=lead, raters=4)
    assert (batch.slots.count(), batch.slots.filter(is_filled=True).count()) == (CHATS * 4, 1)


def disputed_batch(project):
    """One conversation has three ratings and a fourth wanted, and another has two that agree."""
    batch = make_batch(project, conversations=CHATS, raters=2, max_raters=5)
    first, second, third = (enrol(batch) for _ in range(3))
    for worker, motive in [(first, "joke"), (second, "convo"), (third, "reset")]:
        label(worker, motive)
    for worker in (first, second):
        label(worker, "joke")
    return batch


@pytest.mark.parametrize(("raters", "wanted"), [(3, CHATS * 3 + 1), (4, CHATS * 4)])
def test_progress_is_the_same_before_and_after_the_job_that_adds_raters(
    large, project, lead, api_as, raters, wanted
):
    batch, api = disputed_batch(project), api_as(lead)
    update_batch(batch, actor=lead, raters=raters, wait=False)

    def figures():
        listed = api.get("/api/v1/batches/").json()["results"][0]["progress"]
        assert (listed["filled"], listed["wanted"]) == (5, wanted)
        return api.get(f"/api/v1/batches/{batch.pk}/").json()["progress"]

    meanwhile, workload = figures(), workload_of(batch)
    finish_jobs()
    assert workload == workload_of(batch)
    assert (meanwhile, meanwhile["filled"], meanwhile["complete"]) == (figures(), 5, 0)


def test_a_lower_limit_takes_added_slots_back_in_the_job(large, project, lead):
    batch = disputed_batch(project)
    update_batch(batch, actor=lead, max_raters=3, wait=False)
    assert batch.slots.count() == CHATS * 2 + 2
    finish_jobs()
    assert (batch.slots.count(), batch.slots.filter(is_filled=True).count()) == (CHATS * 2 + 1, 5)
    assert batch.items.get(extra_raters__gt=0).extra_raters == 1


def test_a_pilot_moves_in_steps_and_keeps_windows_together(large, chats):
    batch = make(chats, window=2)
    whole = contents(batch)
    each = len(whole) // CHATS
    start_pilot(batch, 2, actor=None)
    assert contents(batch) == whole[: 2 * each]
    grow_pilot(batch, 30, actor=None)
    assert contents(batch) == whole[: 30 * each]
    grow_pilot(batch, actor=None)
    assert (contents(batch), batch.pilot_end) == (whole, None)


def test_a_batch_and_then_its_dataset_are_hidden_at_once_and_removed_in_turn(
    large, chats, lead, api_as, page_as
):
    batch, chat, api = make(chats), chats.conversations.first(), api_as(lead)
    open_batch(batch, actor=lead)
    Tab.join(batch)
    addresses = [f"/api/v1/batches/{batch.pk}/", f"/api/v1/datasets/{chats.pk}/"]
    assert [api.delete(address).status_code for address in addresses] == [204, 204]
    assert Item.objects.count() == Conversation.objects.count() == CHATS
    for address in [*addresses, f"/api/v1/conversations/{chat.pk}/"]:
        assert api.get(address).status_code == 404
    assert page_as(lead).get(chat.get_absolute_url()).status_code == 404
    assert "Deleting “Chats”" in page_as(lead).get(f"/projects/{chats.project_id}/datasets/").text
    finish_jobs()
    assert not any(
        rows.exists() for rows in (Dataset.all_objects, Batch.all_objects, Turn.objects, Slot.objects)
    )


def test_a_large_project_is_closed_to_everyone_at_once(large, project, lead, page_as):
    batch = make_batch(project, conversations=CHATS)
    label_next(enrol(batch))
    tab = Tab.join(batch)
    assert delete_project(project, actor=lead)
    assert page_as(lead).get(batch.get_absolute_url()).status_code == 404
    assert tab.client.get(tab.address).status_code == 404
    finish_jobs()
    assert not any(model._base_manager.exists() for model in (Project, Conversation, Annotation, Job))
    assert AuditEvent.objects.get().action == "project.deleted"


def test_workers_are_told_that_a_large_batch_was_deleted(large, project):
    batch = make_batch(project, conversations=CHATS)
    tab = Tab.join(batch)
    assert delete_batch(batch, actor=None)
    assert "Its batch has been deleted" in tab.submit(crd_answers()).text
