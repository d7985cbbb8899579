"""The annotations of a chunk of conversations, in the shape of Turnmark JSONL."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import orjson
from django.db.models import F, QuerySet
from django.db.models.lookups import Exact

from annotation.exports.encoding import as_list, encode_answer
from annotation.exports.options import UNCOUNTED, Options
from annotation.labelling.answers.selectors import is_by_script
from annotation.models.answers import Annotation
from common.bulk import among, plain_rows
from datasets.records import json_text

# A handed-back rating counts if it timed out or was brought back.
MARKS = (*UNCOUNTED, "handed_back", "script")


class Rating(NamedTuple):
    pk: int
    conversation: int
    awaits_masking: bool
    answer_count: int
    # Its answers are a Fragment.
    record: dict[str, Any]


def in_batch(batch_id: int) -> Exact:
    # The sum hides the batch's index, through which a planner with no statistics would read the whole
    # batch for each chunk.
    return Exact(F("batch_id") + 0, batch_id)


def ratings_of(ids: list[int], batch_id: int | None, options: Options) -> Iterator[Rating]:
    """In the order of submission."""
    every = Annotation.objects.filter(among("conversation", ids))
    if batch_id:
        every = every.filter(in_batch(batch_id))
    answers = answers_of(every.counted_with_runs(despite=options.overlooked))
    headings = (
        every.annotate(is_script=is_by_script())
        .order_by("pk")
        .values_list(
            *("pk", "conversation", "awaits_masking", "scheme", "scheme_version", "annotator", "source"),
            "batch__name",
            json_text("meta"),
            "left_out",
            *(f"is_{kind}" for kind in MARKS),
        )
    )
    for pk, conversation, waits, scheme, version, annotator, source, name, text, left_out, *marks in headings:
        if pk not in answers:
            continue
        # In the order of the file, which `encode_annotations` relies on.
        record: dict[str, Any] = {"scheme": scheme}
        if version is not None:
            record["scheme_version"] = version
        record["annotator"], record["source"] = annotator, source
        meta = {} if text == "{}" else orjson.loads(text)
        if any(marks):
            meta |= {kind: True for kind, is_marked in zip(MARKS, marks, strict=True) if is_marked}
        if left_out:
            meta |= {"excluded": True, "left_out": left_out}
        # One worker can rate a conversation in two batches.
        if name is not None and (options.names_batch or not batch_id):
            meta["batch"] = name
        if meta:
            record["meta"] = meta
        record["answers"] = as_list(answers[pk])
        yield Rating(pk, conversation, waits, len(answers[pk]), record)


def answers_of(annotations: QuerySet[Annotation]) -> dict[int, list[bytes]]:
    """By annotation, each as JSON."""
    rows = annotations.order_by("pk", "labels__pk").values_list(
        "pk", "labels__turn", "labels__question", "labels__value"
    )
    encode = cache(encode_answer)
    answers: dict[int, list[bytes]] = defaultdict(list)
    for pk, turn, question, value in plain_rows(rows):
        given = answers[pk]
        if value is not None:
            given.append(encode(turn, question, value))
    return answers
