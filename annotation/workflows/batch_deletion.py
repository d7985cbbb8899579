"""Deleting a batch, which is refused while it holds work, a record of pay or a published release."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import ApiToken, User
from annotation.exports.storage import delete_exports
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.answers import Annotation, Resolution
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import DELETE_BATCH, Batch, BatchState, Enrolment, Item, Slot
from annotation.models.llm import ModelRun
from annotation.models.quality import Unresolved
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.releases.lifecycle import detach_releases
from annotation.studies.pay.ledger import refuse_while_pay_is_owed
from common.refusal import Refusal
from datasets.removal import delete_dependants, delete_in_steps, needs_job, start_removal
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run


def holds_work(batch: Batch) -> bool:
    assignments = Assignment.objects.filter(enrolment__batch=batch)
    return (
        batch.annotations.without_runs().exists()
        or assignments.filter(state=AssignmentState.SUBMITTED).exists()
        or assignments.exclude(draft=[]).exists()
    )


@transaction.atomic
def delete_batch(batch: Batch, *, actor: User | None) -> Job | None:
    """A large one is hidden, and the job removes it."""
    lock_out_workers(batch)
    if holds_work(batch):
        raise Refusal(_("Workers have answers in this batch, so it cannot be deleted. Close it instead."))
    if batch.model_runs.exists():
        raise Refusal(_("A model has labelled this batch. Delete its runs under Model labels first."))
    refuse_while_pay_is_owed(batch)
    if batch.enrolments.filter(participations__isnull=False).exists():
        raise Refusal(
            _("Workers' consent and pay are recorded here, so it cannot be deleted. Close it instead.")
        )
    detach_releases(batch.releases.all())
    audit.record("batch.deleted", project=batch.project, actor=actor, target=batch, batch=batch.pk)
    delete_exports(batch.exports.all())
    _revoke_script_tokens(batch)
    if needs_job(batch.project_id, batch.slots.all(), batch.items.all()):
        Slot.objects.filter(holder__batch=batch).update(holder=None)
        delete_dependants(batch, sparing=[Item, Slot, Annotation, ModelRun])
        return hide_batch(batch, actor=actor)
    batch.slots.all().delete()
    batch.delete()
    vacuum_on_commit()
    return None


def lock_out_workers(batch: Batch) -> None:
    """Waits for any join, autosave or submit under way, in the order in which they take their locks."""
    lock_batch(batch)
    list(batch.join_links.select_for_update().order_by("pk").values_list("pk"))
    # Not the key: an autosave that holds its assignment needs that in order to commit.
    list(batch.enrolments.select_for_update(no_key=True).order_by("pk").values_list("pk"))
    unfinished = Assignment.objects.filter(enrolment__batch=batch).exclude(state=AssignmentState.SUBMITTED)
    list(unfinished.select_for_update(of=["self"]).order_by("pk").values_list("pk"))


def hide_batch(batch: Batch, *, actor: User | None) -> Job:
    batch.state, batch.hidden_at = BatchState.CLOSED, timezone.now()
    batch.save(update_fields=["state", "hidden_at"])
    return start_removal(DELETE_BATCH, batch.project, actor, batch=batch.pk)


def _remove_batch(run: Run) -> None:
    pk = run.params["batch"]
    models = (Annotation, Resolution, Unresolved, Item, Enrolment)
    delete_in_steps(run, [model._default_manager.filter(batch=pk) for model in models])
    with run.last_step():
        Batch.all_objects.filter(pk=pk).delete()
        vacuum_on_commit()


DELETE_BATCH_JOB = JobKind(
    DELETE_BATCH, _remove_batch, "bulk", title=gettext_lazy("the deletion of a batch"), must_finish=True
)


def _revoke_script_tokens(batch: Batch) -> None:
    """The batch's page is the only place where a lead could have done it."""
    elsewhere = Enrolment.objects.filter(batch__project=batch.project_id).exclude(batch=batch)
    tokens = ApiToken.objects.filter(annotator__enrolments__batch=batch, revoked_at=None)
    tokens.exclude(annotator__in=elsewhere.values("annotator")).update(revoked_at=timezone.now())
