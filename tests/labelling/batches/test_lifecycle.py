import pytest
from django.core.files.storage import default_storage

from accounts.models import AuditEvent
from accounts.tokens import find_token
from annotation.exports.services import start_export
from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.lifecycle import close_batch, open_batch, pause_batch, update_batch
from annotation.labelling.batches.progress import progress_of
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Item, Slot
from annotation.workflows.batch_deletion import delete_batch
from common.refusal import Refusal


def test_each_change_of_state_can_be_repeated_and_is_logged_once(draft, lead):
    steps = [(open_batch, "open"), (pause_batch, "paused"), (close_batch, "closed"), (open_batch, "open")]
    for verb, state in steps:
        verb(draft, actor=lead)
        verb(draft, actor=lead)
        assert draft.state == Batch.objects.get().state == state
    actions = AuditEvent.objects.order_by("pk").values_list("action", flat=True)
    assert list(actions)[1:] == ["batch.opened", "batch.paused", "batch.closed", "batch.opened"]


def test_a_stale_page_cannot_pause_a_closed_batch(batch, lead):
    close_batch(Batch.objects.get(), actor=lead)
    with pytest.raises(Refusal, match="not open"):
        pause_batch(batch, actor=lead)


def test_raising_the_raters_adds_slots_once(batch, lead, join):
    join().submit()
    join().submit()
    stale = Batch.objects.get()
    assert progress_of(batch).complete == 1
    update_batch(batch, actor=lead, raters=3)
    update_batch(stale, actor=lead, raters=3)
    assert {item.slots.count() for item in batch.items.all()} == {3}
    assert (progress_of(batch).filled, progress_of(batch).complete) == (2, 0)
    assert join().claim().item.position == 0


def test_the_raters_go_down_only_in_a_draft(draft, lead):
    update_batch(draft, actor=lead, raters=1)
    assert Slot.objects.count() == 4
    update_batch(draft, actor=lead, raters=3)
    open_batch(draft, actor=lead)
    with pytest.raises(Refusal, match="cannot go below 3"):
        update_batch(draft, actor=lead, name="Other", raters=2)
    assert (Batch.objects.get().name, Slot.objects.count()) == ("Pilot", 12)


def test_the_log_names_changed_settings_but_quotes_no_instructions(batch, lead):
    update_batch(batch, actor=lead, name="Pilot", cap=5, instructions="One chat says: my secret")
    details = AuditEvent.objects.get(action="batch.changed").details
    assert details == {"batch": batch.pk, "cap": 5, "instructions": "changed"}


def test_the_schemes_options_are_fixed(batch, lead):
    with pytest.raises(Refusal, match="cannot be changed: options"):
        update_batch(batch, actor=lead, options=["reason"])


def test_deleting_takes_claims_tokens_and_export_files_but_no_conversation(
    batch, lead, join, run_jobs, django_capture_on_commit_callbacks
):
    join().claim()
    join().skip()
    _enrolment, token = add_script(batch, name="bot", actor=lead)
    export = start_export(dataset=None, batch=batch, format="jsonl", actor=lead)
    run_jobs()
    export.refresh_from_db()
    assert default_storage.exists(export.file.name)
    with django_capture_on_commit_callbacks(execute=True):
        delete_batch(batch, actor=lead)
    assert not any(model.objects.exists() for model in (Batch, Item, Slot, Assignment))
    assert batch.dataset.conversations.count() == 4
    assert find_token(token) is None
    assert not default_storage.exists(export.file.name)


def test_a_batch_with_a_submission_cannot_be_deleted(batch, lead, join):
    join().submit()
    with pytest.raises(Refusal, match="Close it instead"):
        delete_batch(batch, actor=lead)


def test_a_batch_with_a_draft_cannot_be_deleted(batch, lead, join):
    join().claim()
    Assignment.objects.update(draft=[{"turn": 0, "question": "motive", "value": "convo"}])
    with pytest.raises(Refusal, match="Close it instead"):
        delete_batch(batch, actor=lead)
