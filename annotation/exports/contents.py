"""An export's conversations with their labels, read a chunk at a time so that memory stays flat."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import orjson
from django.db.models import F, QuerySet
from django.db.models.lookups import Exact

from annotation.answers.models import Annotation, Resolution
from annotation.answers.pending import mask_annotations
from annotation.batches.models import Item
from annotation.exports.formats import HOLDS_RESOLUTIONS, UNCOUNTED
from annotation.exports.holdings import as_runs
from annotation.exports.models import Export
from annotation.quality.consensus.selectors import standing, with_tally
from datasets.chunks import CHUNK_CONVERSATIONS, in_chunks
from datasets.formats.records import AnnotationRecord, AnswerRecord, ConversationRecord
from datasets.models import WITHHELD, Conversation, ConversationQuerySet
from datasets.records import json_text, load_records

# A handed-back rating still counts, so it is marked but never left out.
MARKS = (*UNCOUNTED, "handed_back")


class Contents:
    """Iterate once for the records. The counts say how much has been handed out so far."""

    def __init__(self, export: Export) -> None:
        self._export = export
        # Fixed now, at 8 bytes each, so that an import that ends meanwhile is left out whole.
        ready = _conversations(export).ready()
        self._ids = array("q", ready.released().order_by("pk").values_list("pk", flat=True).iterator())
        self.held = as_runs(self._ids)
        self._withheld_count = ready.filter(review__in=WITHHELD).count()
        self.expected_count = len(self._ids)
        self.conversation_count = self.annotation_count = self.answer_count = 0

    @property
    def left_out_count(self) -> int:
        """Once all is handed out. It includes those that were flagged meanwhile."""
        return self._withheld_count + self.expected_count - self.conversation_count

    def __iter__(self) -> Iterator[ConversationRecord]:
        for records in in_chunks(self._unlabelled(), turns=lambda row: len(row[1]["turns"])):
            ids = [pk for pk, _record in records]
            annotations = self._annotations(ids)
            resolutions = _resolutions(self._export, ids) if self._export.format in HOLDS_RESOLUTIONS else {}
            for pk, record in records:
                record["annotations"] = annotations.get(pk, [])
                if pk in resolutions:
                    record["resolutions"] = resolutions[pk]
                self.conversation_count += 1
                self.annotation_count += len(record["annotations"])
                self.answer_count += sum(len(item["answers"]) for item in record["annotations"])
                yield record

    def _unlabelled(self) -> Iterator[tuple[int, ConversationRecord]]:
        for start in range(0, len(self._ids), CHUNK_CONVERSATIONS):
            ids = self._ids[start : start + CHUNK_CONVERSATIONS].tolist()
            yield from load_records(Conversation.objects.released().filter(pk__in=ids))

    def _annotations(self, ids: list[int]) -> dict[int, list[AnnotationRecord]]:
        export = self._export
        every = Annotation.objects.filter(conversation__in=ids)
        if export.batch_id:
            every = every.filter(_in_batch(export.batch_id))
        unwanted = [kind for kind in UNCOUNTED if not export.options.get(f"include_{kind}")]
        wanted = every.current().filter(**{f"is_{kind}": False for kind in unwanted})
        answers, unmasked = _answers(wanted)
        if unmasked:
            # They were submitted after the export began.
            late = Annotation.objects.filter(pk__in=unmasked)
            mask_annotations(late, export.dataset)
            answers |= _answers(late)[0]
        # Not filtered again: a revision may by now have replaced what `answers` holds.
        headings = every.order_by("pk").values_list(
            "pk",
            "conversation",
            "scheme",
            "scheme_version",
            "annotator",
            "source",
            "batch__name",
            json_text("meta"),
            *(f"is_{kind}" for kind in MARKS),
        )
        found = defaultdict(list)
        for pk, conversation, scheme, version, annotator, source, batch, meta_text, *marks in headings:
            if pk not in answers:
                continue
            item = AnnotationRecord(scheme=scheme, annotator=annotator, source=source, answers=answers[pk])
            if version is not None:
                item["scheme_version"] = version
            meta = orjson.loads(meta_text)
            meta |= {kind: True for kind, is_marked in zip(MARKS, marks, strict=True) if is_marked}
            if batch is not None and _names_batches(export):
                meta["batch"] = batch
            if meta:
                item["meta"] = meta
            found[conversation].append(item)
        return found


def _conversations(export: Export) -> ConversationQuerySet:
    if export.batch_id:
        items = Item.objects.filter(batch=export.batch_id, is_gold=False)
        return Conversation.objects.filter(pk__in=items.values("conversation"))
    return Conversation.objects.filter(dataset=export.dataset_id)


def _answers(annotations: QuerySet[Annotation]) -> tuple[dict[int, list[AnswerRecord]], set[int]]:
    """The answers, and the annotations among them whose free text is still to be masked.

    One statement sees one moment, so each worker appears once and whole, even one who is revising.
    """
    rows = annotations.order_by("pk", "labels__pk").values_list(
        "pk", "awaits_masking", "labels__turn", "labels__question", "labels__value"
    )
    answers: dict[int, list[AnswerRecord]] = defaultdict(list)
    unmasked = set()
    for pk, awaits_masking, turn, question, value in rows:
        if awaits_masking:
            unmasked.add(pk)
        given = answers[pk]
        if value is not None:
            given.append({"turn": turn, "question": question, "value": orjson.loads(value)})
    return answers, unmasked


def _resolutions(export: Export, ids: list[int]) -> dict[int, list[dict[str, Any]]]:
    rows = Resolution.objects.filter(conversation__in=ids)
    if export.batch_id:
        rows = rows.filter(_in_batch(export.batch_id))
    columns = "conversation batch batch__name turn question value scheme method confidence tally"
    found = list(with_tally(standing(rows)).order_by("pk").values_list(*columns.split(), named=True))
    # Imported ones keep their order. A batch's are rewritten as votes come in, so their ids mean nothing.
    found.sort(key=lambda row: (row.batch, row.turn is None, row.turn, row.question) if row.batch else (0,))
    resolutions = defaultdict(list)
    for row in found:
        optional = {
            "scheme": row.scheme or None,
            "method": row.method or None,
            "confidence": row.confidence,
            "batch": row.batch__name if _names_batches(export) else None,
        }
        resolutions[row.conversation].append(
            {"turn": row.turn, "question": row.question, "value": orjson.loads(row.value)}
            | {key: given for key, given in optional.items() if given is not None}
            | orjson.loads(row.tally)
        )
    return resolutions


def _in_batch(batch_id: int) -> Exact:
    # The sum hides the batch's index, through which a planner with no statistics would read the whole
    # batch for each chunk.
    return Exact(F("batch_id") + 0, batch_id)


def _names_batches(export: Export) -> bool:
    # One worker can rate a conversation in two batches, and tables get stacked.
    return not export.batch_id or export.format != "jsonl"
