"""The name model's pass over workers' free text, in a job. Until it is done, staff see none of that text."""

from collections.abc import Callable
from datetime import timedelta

import orjson
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.answers.free_text import change_value, replace_texts, takes_text, texts_in
from annotation.answers.masking import mask_words
from annotation.answers.models import Annotation, Label, PendingReason
from annotation.batches.models import Batch
from annotation.feeds.events import announce_annotations
from annotation.schemes.catalogue import scheme_of
from annotation.workbench.models import Assignment, Flag
from datasets.bulk import as_json
from datasets.models import Dataset
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

# Between tries after a failure: the model may be out of reach for hours.
RETRY_AFTER = timedelta(minutes=15)


def queue_pending_masking() -> None:
    """A chore, since submitting enqueues nothing."""
    waiting = {
        *Annotation.objects.filter(awaits_masking=True).values_list("batch__dataset", flat=True).distinct(),
        *PendingReason.objects.values_list("assignment__item__batch__dataset", flat=True).distinct(),
    }
    just_failed = Q(state=JobState.FAILED, finished_at__gt=timezone.now() - RETRY_AFTER)
    for dataset in Dataset.objects.filter(pk__in=waiting).select_related("project"):
        lane = f"answers-{dataset.pk}"
        if not Job.objects.filter(Q(state__in=UNFINISHED) | just_failed, lane=lane).exists():
            start_job(MASK_ANSWERS.name, project=dataset.project, actor=None, lane=lane, dataset=dataset.pk)


def mask_annotations(
    annotations: QuerySet[Annotation], dataset: Dataset, on_progress: Callable[[float], None] | None = None
) -> None:
    """Those of them that wait. Raises Refusal if the model cannot be had."""
    rows = list(annotations.filter(awaits_masking=True).values_list("pk", "conversation", "batch"))
    batches = Batch.objects.select_related("scheme").in_bulk({batch for _pk, _conversation, batch in rows})
    for done, (pk, conversation, batch) in enumerate(rows):
        if on_progress:
            on_progress(done / len(rows))
        _mask_annotation(pk, conversation, batches[batch], dataset)


def _mask_annotation(pk: int, conversation: int, batch: Batch, dataset: Dataset) -> None:
    scheme = scheme_of(batch.scheme)
    keys = [key for key, question in scheme.leaves.items() if takes_text(question)]
    labels = Label.objects.filter(annotation=pk, question__in=keys)
    answers = [{"question": label.question, "value": orjson.loads(label.value)} for label in labels]
    masked = _with_model(texts_in(scheme, answers), dataset, conversation)
    with transaction.atomic():
        if not Annotation.objects.filter(pk=pk, awaits_masking=True).update(awaits_masking=False):
            return
        announce_annotations("annotation.changed", Annotation.objects.filter(pk=pk))
        # Read again: a review may have moved the evidence that shares a group with the text.
        for label in labels.select_for_update():
            value = orjson.loads(label.value)
            label.value = as_json(
                change_value(scheme.leaves[label.question], value, lambda text: masked.get(text, text))
            )
            label.save(update_fields=["value"])
        for assignment in Assignment.objects.filter(annotations=pk).select_for_update(of=["self"]):
            assignment.draft = replace_texts(scheme, assignment.draft, masked)
            assignment.locked_answers = replace_texts(scheme, assignment.locked_answers, masked)
            assignment.save(update_fields=["draft", "locked_answers"])


def _mask_reasons(dataset: Dataset, run: Run) -> None:
    pending = PendingReason.objects.filter(assignment__item__batch__dataset=dataset)
    for reason in pending.select_related("assignment__item"):
        assignment = reason.assignment
        masked = _with_model([reason.text], dataset, assignment.item.conversation_id)[reason.text]
        with run.step():
            # If it has gone, the worker has given a newer reason or has been erased.
            if not PendingReason.objects.filter(pk=reason.pk).delete()[0]:
                continue
            if reason.flag_kind:
                Flag.objects.filter(assignment=assignment, kind=reason.flag_kind).update(reason=masked)
            else:
                Assignment.objects.filter(pk=assignment.pk).update(skip_reason=masked)


def _with_model(texts: list[str], dataset: Dataset, conversation: int) -> dict[str, str]:
    from datasets.masking.model import ModelUnavailable

    try:
        return mask_words(texts, dataset, conversation, mode=dataset.masking)
    except ModelUnavailable as error:
        message = _("Workers' free-text answers must be masked first, and that needs the name model. %(why)s")
        raise Refusal(message % {"why": error}) from None


def _mask_dataset(run: Run) -> None:
    if dataset := Dataset.objects.filter(pk=run.params["dataset"]).first():
        _mask_reasons(dataset, run)
        annotations = Annotation.objects.filter(batch__dataset=dataset)
        mask_annotations(annotations, dataset, lambda done: run.report(done, _("Masking answers")))


MASK_ANSWERS = JobKind("mask_answers", _mask_dataset, "bulk")
