"""Background care of what reviewers wrote: the name model's pass, and the words of erased workers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import orjson
from django.db import transaction
from django.utils.translation import gettext_lazy

from annotation.labelling.answers.free_text import change_value
from annotation.labelling.answers.masks import DeferredMasking, Unmasked
from annotation.models.answers import Label
from annotation.models.batches import Batch
from annotation.models.quality import Decision, ReturnedWork
from annotation.quality.adjudication.queue import compare_items, lock_queue
from annotation.quality.adjudication.records import NOTE
from annotation.schemes.catalogue import scheme_of
from common.bulk import as_json

KINDS = (Decision, ReturnedWork)


def queue_note_upkeep() -> None:
    """A periodic task."""
    _drop_erased_words()
    NOTES.queue()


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


def _read(waiting: tuple[Batch, Decision | ReturnedWork]) -> Unmasked:
    batch, row = waiting
    texts: list[str] = []
    for label in Label.objects.filter(annotation=row.record_id):
        _changed(batch, label, texts.append)

    def store(masked: Mapping[str, str]) -> None:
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

    return Unmasked(batch.dataset, row.record.conversation_id, texts, store)


def _batches() -> Iterator[tuple[int, int]]:
    for kind in KINDS:
        yield from kind.objects.filter(awaits_masking=True).values_list(
            "record__batch", "record__batch__project"
        )


def _rows(pk: int) -> list[tuple[Batch, Decision | ReturnedWork]]:
    return [
        (batch, row)
        for batch in Batch.objects.filter(pk=pk)
        for kind in KINDS
        for row in kind.objects.filter(awaits_masking=True, record__batch=batch).select_related("record")
    ]


NOTES = DeferredMasking(
    "mask_notes",
    concurrency_key="notes",
    owner="batch",
    owners=_batches,
    rows=_rows,
    read=_read,
    needs_model=gettext_lazy("Reviewers' notes must be masked first, and that needs the name model. %(why)s"),
)
