"""Background care of what reviewers wrote: the name model's pass, and the words of erased workers."""

from collections.abc import Callable
from typing import Any

import orjson
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.refusal import Refusal
from annotation.answers.free_text import change_value
from annotation.answers.masking import mask_words
from annotation.answers.models import Label
from annotation.answers.pending import RETRY_AFTER
from annotation.batches.models import Batch
from annotation.quality.adjudication.models import Decision, ReturnedWork
from annotation.quality.adjudication.records import NOTE
from annotation.quality.adjudication.refreshing import compare_items, lock_queue
from annotation.schemes.catalogue import scheme_of
from datasets.bulk import as_json
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job
from jobs.runner import Run

KINDS = (Decision, ReturnedWork)


def tend_notes() -> None:
    """A chore."""
    _drop_erased_words()
    waiting = {
        batch
        for kind in KINDS
        for batch in kind.objects.filter(awaits_masking=True).values_list("record__batch", flat=True)
    }
    just_failed = Q(state=JobState.FAILED, finished_at__gt=timezone.now() - RETRY_AFTER)
    for batch in Batch.objects.filter(pk__in=waiting).select_related("project"):
        lane = f"notes-{batch.pk}"
        if not Job.objects.filter(Q(state__in=UNFINISHED) | just_failed, lane=lane).exists():
            start_job(MASK_NOTES.name, project=batch.project, actor=None, lane=lane, batch=batch.pk)


def _drop_erased_words() -> None:
    # Erasing a worker empties the digest of each annotation that held words of theirs.
    for decision in Decision.objects.filter(words_from__text_digest="").select_related("dispute__batch"):
        batch = decision.dispute.batch
        with transaction.atomic():
            lock_queue(batch)
            _rewrite(batch, decision.record_id, lambda text: None, with_note=False)
            Decision.objects.filter(pk=decision.pk).update(words_from=None)
            compare_items(batch, [decision.dispute.item_id])


def _changed(batch: Batch, label: Label, change: Callable[[str], str | None]) -> Any:
    value = orjson.loads(label.value)
    if label.question == NOTE:
        return change(value)
    return change_value(scheme_of(batch.scheme).leaves[label.question], value, change)


def _rewrite(batch: Batch, record: int, change: Callable[[str], str | None], *, with_note: bool) -> None:
    for label in Label.objects.filter(annotation=record).select_for_update():
        if with_note or label.question != NOTE:
            label.value = as_json(_changed(batch, label, change))
            label.save(update_fields=["value"])


def _mask_row(run: Run, batch: Batch, row: Decision | ReturnedWork) -> None:
    from datasets.masking.model import ModelUnavailable

    texts: list[str] = []
    for label in Label.objects.filter(annotation=row.record_id):
        _changed(batch, label, texts.append)
    try:
        masked = mask_words(texts, batch.dataset, row.record.conversation_id, mode=batch.dataset.masking)
    except ModelUnavailable as error:
        message = _("Reviewers' notes must be masked first, and that needs the name model. %(why)s")
        raise Refusal(message % {"why": error}) from None

    with run.step():
        lock_queue(batch)
        # A review may have changed the words since they were read. The next pass takes them then.
        now: list[str] = []
        for label in Label.objects.filter(annotation=row.record_id).select_for_update():
            _changed(batch, label, now.append)
        if sorted(now) != sorted(texts):
            return
        _rewrite(batch, row.record_id, masked.get, with_note=True)
        type(row).objects.filter(pk=row.pk).update(awaits_masking=False)
        if isinstance(row, Decision):
            compare_items(
                batch, list(batch.disputes.filter(pk=row.dispute_id).values_list("item", flat=True))
            )


def _mask_notes(run: Run) -> None:
    if batch := Batch.objects.filter(pk=run.params["batch"]).first():
        for kind in KINDS:
            for row in kind.objects.filter(awaits_masking=True, record__batch=batch).select_related("record"):
                _mask_row(run, batch, row)


MASK_NOTES = JobKind("mask_notes", _mask_notes, "bulk")
