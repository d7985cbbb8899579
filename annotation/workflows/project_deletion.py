"""Deleting a project with all that it holds."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Annotator, ApiToken, AuditEvent, Invitation, Membership, Project, User
from annotation.exports.storage import delete_exports
from annotation.models.answers import Annotation
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import Batch, Item, Slot
from annotation.models.feed import Change, Webhook
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.releases.lifecycle import refuse_while_published
from annotation.studies.pay.ledger import refuse_while_pay_is_owed
from annotation.workflows.batch_deletion import hide_batch, lock_out_workers
from common.refusal import Refusal
from datasets.importing.drafts import discard_draft
from datasets.lifecycle import conversation_chunks, delete_dataset
from datasets.models import ErasedConversation, ErasedFingerprint, ImportDraft, Turn, UploadNote
from datasets.removal import delete_in_steps, needs_job, removal_concurrency_key, start_removal
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.runner import Run

DELETE_PROJECT = "delete_project"


@transaction.atomic
def delete_project(project: Project, *, actor: User | None) -> Job | None:
    """Its members keep their accounts. One audit event, which belongs to no project, outlives it.

    A large one loses its members and workers at once, and jobs remove the rest.
    """
    unfinished = project.jobs.filter(state__in=UNFINISHED).exclude(
        concurrency_key=removal_concurrency_key(project.pk)
    )
    if JobState.RUNNING in unfinished.select_for_update().values_list("state", flat=True):
        raise Refusal(_("An import, export or other job is running. Wait for it, or cancel it."))
    for batch in project.batches.order_by("pk"):
        lock_out_workers(batch)
        refuse_while_pay_is_owed(batch)
    refuse_while_published(project.releases.all())
    unfinished.update(state=JobState.CANCELLED)
    for draft in ImportDraft.objects.filter(project=project):
        discard_draft(draft)
    delete_exports(project.exports.all())
    audit.record("project.deleted", project=None, actor=actor, target=project, project_id=project.pk)
    batches = Batch.all_objects.filter(project=project)
    sizes = [
        Turn.objects.filter(conversation__dataset__project=project),
        UploadNote.objects.filter(upload__dataset__project=project),
        Item.objects.filter(batch__project=project),
        Slot.objects.filter(batch__project=project),
    ]
    if needs_job(project.pk, *sizes, *_records_of(project.pk)):
        return _hide(project, actor)
    for dataset in project.datasets.all():
        for chunk in conversation_chunks(dataset.conversations.all()):
            Annotation.objects.filter(conversation__in=chunk).only("pk").delete()
        for batch in batches.filter(dataset=dataset):
            batch.slots.all().delete()
            batch.delete()
        delete_dataset(dataset, actor=actor)
    project.delete()
    vacuum_on_commit()
    return None


def _hide(project: Project, actor: User | None) -> Job:
    for batch in Batch.all_objects.filter(project=project):
        batch.join_links.all().delete()
        Assignment.objects.filter(enrolment__batch=batch).exclude(state=AssignmentState.SUBMITTED).delete()
        hide_batch(batch, actor=actor)
    for dataset in project.datasets.all():
        delete_dataset(dataset, actor=actor)
    for model in (Membership, Invitation, Webhook):
        model.objects.filter(project=project).delete()
    project.releases.all().delete()
    ApiToken.objects.filter(annotator__project=project).delete()
    # Commands find a project by its name.
    Project.objects.filter(pk=project.pk).update(name="")
    return start_removal(DELETE_PROJECT, project, actor)


def _records_of(project_id: int) -> list[QuerySet[Any]]:
    models = (Change, AuditEvent, ErasedConversation, ErasedFingerprint, Annotator)
    return [model._default_manager.filter(project=project_id) for model in models]


def _remove_project(run: Run) -> None:
    delete_in_steps(run, _records_of(run.job.project_id))
    with run.last_step():
        Project.objects.filter(pk=run.job.project_id).delete()
        vacuum_on_commit()


DELETE_PROJECT_JOB = JobKind(DELETE_PROJECT, _remove_project, "bulk", must_finish=True)
