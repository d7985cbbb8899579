"""Marks workers' answers against the golds. Nothing is stored, so a corrected gold corrects every score."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson

from annotation.models.answers import Annotation, Label
from annotation.models.batches import Batch, Enrolment, Item
from annotation.models.quality import Gold
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question


@dataclass(frozen=True)
class GoldResult:
    gold: Gold
    # None where the worker gave none, as when their other answers hid the question.
    answer: Any
    is_right: bool
    item: Item
    submitted_at: datetime


def is_right(question: Question, gold: Gold, answer: Any) -> bool:
    if answer is None:
        return False
    if question.type in ("scale", "number"):
        return any(abs(answer - value) <= gold.tolerance for value in gold.accepted)
    if question.type == "spans":
        return any(_overlap(answer, spans) >= gold.tolerance for spans in gold.accepted)
    return answer in gold.accepted


def _overlap(*answers: list[dict[str, int]]) -> float:
    """The characters that both mark, as a share of those that either does."""
    one, other = ({at for span in spans for at in range(span["start"], span["end"])} for spans in answers)
    return len(one & other) / len(one | other) if one or other else 1


def gold_results(
    batch: Batch, enrolments: Iterable[Enrolment | int] | None = None, *, only: Gold | None = None
) -> dict[int, list[GoldResult]]:
    """By enrolment, oldest first, and judged on the first submission. A worker with none has no entry.

    An ordinary rating of a gold's turn is judged too, if it came after the gold was made.
    """
    golds = Gold.objects.in_use().filter(batch=batch)
    if only:
        golds = golds.filter(pk=only.pk)
    on_item: dict[int | None, list[Gold]] = defaultdict(list)
    for gold in golds.select_related("item").order_by("pk"):
        on_item[gold.item_id].append(gold)
        on_item[gold.twin_id].append(gold)
    if not on_item:
        return {}
    # By their items alone: given the batch too, a planner would read all of its annotations.
    items = golds.values("item").union(golds.exclude(twin=None).values("twin"))
    annotations = Annotation.objects.filter(assignment__item__in=items)
    if enrolments is not None:
        annotations = annotations.filter(assignment__enrolment__in=enrolments)
    columns = ("pk", "assignment__enrolment", "assignment__item", "created_at")
    submissions = list(annotations.order_by("pk").values_list(*columns))
    labels = Label.objects.filter(annotation__in=annotations, question__in=golds.values("question"))
    given = {row[:3]: row[3] for row in labels.values_list("annotation", "turn", "question", "value")}

    questions = scheme_of(batch.scheme).leaves
    results: dict[int, list[GoldResult]] = defaultdict(list)
    met: set[tuple[int, int]] = set()
    for annotation, enrolment, item, when in submissions:
        for gold in on_item[item]:
            if (enrolment, gold.pk) in met:
                continue
            met.add((enrolment, gold.pk))
            if item == gold.item_id or when >= gold.created_at:
                answer = orjson.loads(given.get((annotation, gold.turn, gold.question), "null"))
                verdict = is_right(questions[gold.question], gold, answer)
                results[enrolment].append(GoldResult(gold, answer, verdict, gold.item, when))
    return dict(results)
