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
from annotation.exports.holdings import as_runs
from annotation.exports.models import Export
from datasets.chunks import CHUNK_CONVERSATIONS, in_chunks
from datasets.formats.records import AnnotationRecord, AnswerRecord, ConversationRecord
from datasets.models import WITHHELD, Conversation, ConversationQuerySet
from datasets.records import json_text, load_records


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
            resolutions = {} if self._export.batch_id else _resolutions(ids)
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
            # The sum hides the batch's index, through which a planner with no statistics would read
            # the whole batch for each chunk.
            every = every.filter(Exact(F("batch_id") + 0, export.batch_id))
        with_surplus = every.current().filter(is_gold=False, is_excluded=False)
        wanted = with_surplus if export.options.get("include_surplus") else every.counted()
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
            "is_surplus",
            "batch__name",
            json_text("meta"),
        )
        found = defaultdict(list)
        for pk, conversation, scheme, version, annotator, source, is_surplus, batch, meta_text in headings:
            if pk not in answers:
                continue
            item = AnnotationRecord(scheme=scheme, annotator=annotator, source=source, answers=answers[pk])
            if version is not None:
                item["scheme_version"] = version
            meta = orjson.loads(meta_text)
            if is_surplus:
                meta["surplus"] = True
            if batch is not None and (not export.batch_id or export.format == "csv"):
                # One worker can rate a conversation in two batches, and tables get stacked.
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


def _resolutions(ids: list[int]) -> dict[int, list[dict[str, Any]]]:
    rows = Resolution.objects.filter(conversation__in=ids).order_by("pk")
    found = defaultdict(list)
    for conversation, turn, question, value, scheme, method, confidence, extra in rows.values_list(
        "conversation", "turn", "question", "value", "scheme", "method", "confidence", "extra"
    ):
        optional = {"scheme": scheme or None, "method": method or None, "confidence": confidence}
        found[conversation].append(
            {"turn": turn, "question": question, "value": orjson.loads(value)}
            | {key: given for key, given in optional.items() if given is not None}
            | orjson.loads(extra)
        )
    return found
