"""Workers' free text and reasons that wait for the name model."""

from collections.abc import Callable, Mapping

import orjson
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from annotation.labelling.answers.free_text import change_value, replace_texts, takes_text, texts_in
from annotation.labelling.answers.masks import DeferredMasking, Unmasked
from annotation.labelling.feed.events import announce_annotations
from annotation.models.answers import Annotation, Label, PendingReason
from annotation.models.assignments import Assignment, Flag
from annotation.models.batches import Batch
from annotation.schemes.catalogue import scheme_of
from common.bulk import as_json
from datasets.models import Dataset
from jobs.write_lock import short_write

# An annotation's pk, its conversation's, and its batch.
_Waiting = tuple[int, int, Batch]


def mask_annotations(
    annotations: QuerySet[Annotation], on_progress: Callable[[float], None] | None = None
) -> None:
    """Those of them that wait, here and now. Raises Refusal if the model cannot be had."""
    rows = _waiting(annotations)
    for done, row in enumerate(rows):
        if on_progress:
            on_progress(done / len(rows))
        unmasked = _read_annotation(*row)
        masked = ANSWERS.masked(unmasked)
        with short_write():
            unmasked.store(masked)


def _waiting(annotations: QuerySet[Annotation]) -> list[_Waiting]:
    rows = list(annotations.filter(awaits_masking=True).values_list("pk", "conversation", "batch"))
    batches = Batch.objects.select_related("scheme", "dataset").in_bulk({row[2] for row in rows})
    return [(pk, conversation, batches[batch]) for pk, conversation, batch in rows if batch in batches]


def _read_annotation(pk: int, conversation: int, batch: Batch) -> Unmasked:
    scheme = scheme_of(batch.scheme)
    keys = [key for key, question in scheme.leaves.items() if takes_text(question)]
    labels = Label.objects.filter(annotation=pk, question__in=keys)
    answers = [{"question": label.question, "value": orjson.loads(label.value)} for label in labels]

    def store(masked: Mapping[str, str]) -> None:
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

    return Unmasked(batch.dataset, conversation, texts_in(scheme, answers), store)


def _read_reason(reason: PendingReason) -> Unmasked:
    assignment = reason.assignment

    def store(masked: Mapping[str, str]) -> None:
        # If it has gone, the worker has given a newer reason or has been erased.
        if not PendingReason.objects.filter(pk=reason.pk).delete()[0]:
            return
        if reason.flag_kind:
            Flag.objects.filter(assignment=assignment, kind=reason.flag_kind).update(
                reason=masked[reason.text]
            )
        else:
            Assignment.objects.filter(pk=assignment.pk).update(skip_reason=masked[reason.text])

    return Unmasked(assignment.item.batch.dataset, assignment.item.conversation_id, [reason.text], store)


def _datasets() -> list[tuple[int, int]]:
    waiting = {
        *Annotation.objects.filter(awaits_masking=True).values_list("batch__dataset", flat=True).distinct(),
        *PendingReason.objects.values_list("assignment__item__batch__dataset", flat=True).distinct(),
    }
    return list(Dataset.objects.filter(pk__in=waiting).values_list("pk", "project"))


def _rows(dataset: int) -> list[PendingReason | _Waiting]:
    reasons = PendingReason.objects.filter(assignment__item__batch__dataset=dataset)
    annotations = Annotation.objects.filter(batch__dataset=dataset)
    return [*reasons.select_related("assignment__item__batch__dataset"), *_waiting(annotations)]


ANSWERS = DeferredMasking(
    "mask_answers",
    concurrency_key="answers",
    owner="dataset",
    owners=_datasets,
    rows=_rows,
    read=lambda row: _read_reason(row) if isinstance(row, PendingReason) else _read_annotation(*row),
    needs_model=gettext_lazy(
        "Workers' free-text answers must be masked first, and that needs the name model. %(why)s"
    ),
)
