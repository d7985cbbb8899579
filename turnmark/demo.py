"""The demo project: a few invented chats, and open batches to label."""

from django.core.files import File
from django.db import transaction

from accounts import audit
from accounts.models import AuditEvent, User
from accounts.projects import create_project
from accounts.sign_in_links import issue_sign_in_link
from accounts.users import add_user
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.credentials import shared_link
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.batches import Batch
from common.refusal import Refusal
from datasets.importing import add_file, create_dataset
from jobs.models import JobState
from jobs.runner import run_to_end
from turnmark.bootstrap import PACKAGE
from turnmark.startup import setup_lock

LEAD = "lead@example.org"
CHATS = PACKAGE / "demo.jsonl"
LOADED = "demo.loaded"
# Schemes that need personas or alternatives, each with the `setting` of the chats that have them.
SMALL_BATCHES = [
    ("Keeping to a persona", "persona", "persona chat"),
    ("Playing a character", "character", "role-play"),
    ("Deception and self-awareness", "roleplay-behaviour", "regenerated replies"),
    ("The best reply", "preference", "regenerated replies"),
]


def load_demo() -> None:
    """Does nothing the second time, even if the lead has since changed or deleted the project."""
    # One transaction, so that a start which is cut short leaves no half of a demo behind.
    with setup_lock(), transaction.atomic():
        if _record_of_loading():
            return
        lead, _created = add_user(LEAD, lead=True)
        project = create_project(name="Demo", creator=lead)
        dataset = create_dataset(project=project, name="Demo chats", masking="patterns", actor=lead)
        with CHATS.open("rb") as file:
            upload = add_file(dataset, File(file, name=CHATS.name), actor=lead, enqueue=False)
        assert upload.job
        job = run_to_end(upload.job)
        if job.state != JobState.DONE:
            raise Refusal(f"The demo could not be loaded. {job.error}")
        batch = create_batch(dataset=dataset, name="First batch", scheme="conversation", raters=3, actor=lead)
        open_batch(batch, actor=lead)
        for name, scheme, setting in SMALL_BATCHES:
            filters = {"meta_key": "setting", "meta_value": setting}
            small = create_batch(dataset=dataset, name=name, scheme=scheme, filters=filters, actor=lead)
            open_batch(small, actor=lead)
        audit.record(LOADED, project=None, actor=None, lead=lead.pk, batch=batch.pk)


def demo_links() -> list[tuple[str, str]]:
    """A caption and a path for each way in that the lead has not shut."""
    record = _record_of_loading()
    if record is None:
        return []
    links = []
    if lead := User.objects.filter(pk=record.details["lead"], is_active=True).first():
        links.append((f"Sign in as the lead, {lead.email} (the link works once)", issue_sign_in_link(lead)))
    batch = Batch.objects.filter(pk=record.details["batch"]).first()
    if batch and (link := shared_link(batch)):
        links.append(("Label as a worker", link.get_absolute_url()))
    return links


def _record_of_loading() -> AuditEvent | None:
    return AuditEvent.objects.filter(project=None, action=LOADED).first()
