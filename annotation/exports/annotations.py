"""The annotations of a chunk of conversations, in the shape of Turnmark JSONL."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import orjson
from django.db.models import F, QuerySet
from django.db.models.lookups import Exact

from annotation.answers.models import Annotation
from annotation.exports.options import UNCOUNTED, Options
from datasets.formats.records import AnnotationRecord, AnswerRecord
from datasets.records import json_text

# A handed-back rating still counts, so it is marked but never left out.
MARKS = (*UNCOUNTED, "handed_back")


@dataclass(frozen=True, slots=True)
class Rating:
    pk: int
    conversation: int
    awaits_masking: bool
    record: AnnotationRecord


def in_batch(batch_id: int) -> Exact:
    # The sum hides the batch's index, through which a planner with no statistics would read the whole
    # batch for each chunk.
    return Exact(F("batch_id") + 0, batch_id)


def ratings_of(ids: list[int], batch_id: int | None, options: Options) -> Iterator[Rating]:
    """In the order of submission."""
    every = Annotation.objects.filter(conversation__in=ids)
    if batch_id:
        every = every.filter(in_batch(batch_id))
    answers = answers_of(every.current().filter(**{f"is_{kind}": False for kind in options.unwanted}))
    headings = every.order_by("pk").values_list(
        *("pk", "conversation", "awaits_masking", "scheme", "scheme_version", "annotator", "source"),
        "batch__name",
        json_text("meta"),
        *(f"is_{kind}" for kind in MARKS),
    )
    for pk, conversation, waits, scheme, version, annotator, source, name, text, *marks in headings:
        if pk not in answers:
            continue
        record = AnnotationRecord(scheme=scheme, annotator=annotator, source=source, answers=answers[pk])
        if version is not None:
            record["scheme_version"] = version
        meta = orjson.loads(text)
        if any(marks):
            meta |= {kind: True for kind, is_marked in zip(MARKS, marks, strict=True) if is_marked}
        # One worker can rate a conversation in two batches.
        if name is not None and (options.names_batch or not batch_id):
            meta["batch"] = name
        if meta:
            record["meta"] = meta
        yield Rating(pk, conversation, waits, record)


def answers_of(annotations: QuerySet[Annotation]) -> dict[int, list[AnswerRecord]]:
    """By annotation. Equal values are one object, so they must not be changed."""
    rows = annotations.order_by("pk", "labels__pk").values_list(
        "pk", "labels__turn", "labels__question", "labels__value"
    )
    parse = cache(orjson.loads)
    answers: dict[int, list[AnswerRecord]] = defaultdict(list)
    for pk, turn, question, value in rows:
        given = answers[pk]
        if value is not None:
            given.append({"turn": turn, "question": question, "value": parse(value)})
    return answers
