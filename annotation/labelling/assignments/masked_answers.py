"""Masks a worker's own words as they are stored. This runs in web processes, so never with the name model."""

import hmac
from dataclasses import dataclass, field
from typing import Any

from annotation.labelling.answers.free_text import replace_texts, texts_in, without_texts
from annotation.labelling.answers.masks import mask_words, waiting_words
from annotation.labelling.assignments.drafts import ItemErased
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.answers import PendingReason
from annotation.models.assignments import Assignment
from annotation.schemes.catalogue import scheme_of
from common.bulk import as_json
from datasets.formats.records import AnswerRecord
from datasets.models import Dataset, MaskingMode


@dataclass(frozen=True)
class MaskedAnswers:
    answers: list[AnswerRecord]
    # The masked form of each free text.
    texts: dict[str, str] = field(default_factory=dict)
    digest: str = ""
    awaits_masking: bool = False


def mask_answers(task: AnnotationTask, answers: list[AnswerRecord]) -> MaskedAnswers:
    """Costs no query where there is no free text."""
    texts = texts_in(task.scheme, answers)
    if not texts:
        return MaskedAnswers(answers)
    dataset = Dataset.objects.get(pk=task.batch.dataset_id)
    masked = mask_words(texts, dataset, task.item.conversation_id, mode=_without_model(dataset))
    # Settled answers cannot change, and a repeat has them in their masked form.
    changeable = as_json([answer for answer in answers if not task.is_locked(answer)])
    return MaskedAnswers(
        replace_texts(task.scheme, answers, masked),
        masked,
        hmac.digest(dataset.salt.encode(), changeable.encode(), "sha256").hex(),
        awaits_masking=dataset.masking == MaskingMode.FULL,
    )


def mask_reason(assignment: Assignment, reason: str, *, flag_kind: str = "") -> str:
    """What to store as the reason for a skip or a flag. A job replaces it if the name model must look too."""
    # Read afresh: the conversation may have been erased since the request began.
    dataset = Dataset.objects.filter(
        batches__items=assignment.item_id, batches__items__is_erased=False
    ).first()
    if dataset is None:
        raise ItemErased
    conversation_id = assignment.item.conversation_id
    masked = mask_words([reason], dataset, conversation_id, mode=_without_model(dataset))[reason]
    assignment.pending_reasons.filter(flag_kind=flag_kind).delete()
    if dataset.masking != MaskingMode.FULL or not masked.strip():
        return masked
    PendingReason.objects.create(assignment=assignment, flag_kind=flag_kind, text=masked)
    return waiting_words()


def drop_draft_texts(assignment: Assignment) -> None:
    """For a skipped item, whose draft nothing will ever submit, and so nothing would mask."""
    scheme, row = scheme_of(assignment.enrolment.batch.scheme), Assignment.objects.filter(pk=assignment.pk)
    drafts: dict[str, Any] = dict(row.values("draft", "locked_answers")[0])
    if any(texts_in(scheme, answers) for answers in drafts.values()):
        row.update(**{name: without_texts(scheme, answers) for name, answers in drafts.items()})


def _without_model(dataset: Dataset) -> str:
    return MaskingMode.OFF if dataset.masking == MaskingMode.OFF else MaskingMode.PATTERNS
