"""Stored answers as the plain columns that the arithmetic takes."""

from array import array
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson
from django.db.models import F, QuerySet, Window
from django.db.models.functions import Coalesce, RowNumber

from annotation.models.answers import Annotation, Label
from annotation.models.batches import Batch
from annotation.quality.stats.table import Ints, RatingTable, narrow, tabulate_codes
from common.columns import stream_columns
from common.factorizer import Factorizer

# A conversation's id and a turn.
Unit = tuple[int, int | None]

_ANNOTATIONS_A_QUERY = 1000


@dataclass(frozen=True)
class Owners:
    """Annotations, in the order of submission. `rater` indexes `names`."""

    pk: Ints
    conversation: Ints
    rater: Ints
    names: list[Any]


@dataclass(frozen=True)
class Ratings:
    """One question's answers in the order of submission, at about six bytes each.

    A question that a condition hid has no entry.
    """

    owners: Owners
    # A place in the columns of `owners`.
    owner: Ints
    # From 1, with 0 for the whole conversation.
    turn: Ints
    # A place in `values`, which are in order of first appearance.
    code: Ints
    values: list[Any]

    def __len__(self) -> int:
        return len(self.owner)

    @property
    def width(self) -> int:
        return int(self.turn.max(initial=0)) + 1

    def unit_keys(self) -> Ints:
        """For each answer, its conversation times `width`, plus its turn."""
        keys = self.owners.conversation[self.owner]
        keys *= self.width
        keys += self.turn
        return keys

    def raters(self) -> Ints:
        return self.owners.rater[self.owner]

    def only(self, rows: Any) -> "Ratings":
        return replace(self, owner=self.owner[rows], turn=self.turn[rows], code=self.code[rows])

    def table(self, level: str) -> RatingTable:
        raters, values = (self.raters(), self.owners.names), (self.code, self.values)
        return tabulate_codes(self.unit_keys(), self.width, raters, values, level)

    def rows(self) -> list[tuple[Unit, str, Any]]:
        """Each answer's unit, rater and value, as Python's objects: for a few conversations only."""
        columns = (self.owners.conversation[self.owner], self.turn, self.raters(), self.code)
        return [
            ((conversation, turn - 1 if turn else None), self.owners.names[rater], self.values[code])
            for conversation, turn, rater, code in zip(*(each.tolist() for each in columns), strict=True)
        ]


def counted_in(batch: Batch) -> QuerySet[Annotation]:
    return Annotation.objects.counted().filter(batch=batch)


def ratings_compared(batch: Batch) -> int | None:
    """How many of an item's ratings agreement uses, or None for all. One rater always gets a second."""
    return max(batch.raters, 2) if batch.max_raters else None


def first_ratings(batch: Batch, annotations: QuerySet[Annotation]) -> QuerySet[Annotation]:
    """Without the ratings added on disagreement, which would give disputed items more than their weight."""
    if (most := ratings_compared(batch)) is None:
        return annotations
    # By the first submit, since a revision is a new annotation.
    place = Window(
        RowNumber(), partition_by="assignment__item", order_by=("assignment__finished_at", "assignment")
    )
    first = annotations.annotate(place=place).filter(place__lte=most)
    return Annotation.objects.filter(pk__in=first.values("pk"))


def load_ratings(
    annotations: QuerySet[Annotation], questions: Collection[str], *, unread: Collection[str] = ()
) -> dict[str, Ratings]:
    """By question. Of those in `unread`, such as free text, every value is None."""
    owners = _load_owners(annotations)
    columns = {key: (array("i"), array("i"), array("i"), Factorizer()) for key in questions}
    keys, texts = Factorizer(), Factorizer()
    labels = Label.objects.filter(question__in=list(questions)).values_list(
        "pk", "annotation", Coalesce(F("turn") + 1, 0), "question", "value"
    )
    kinds = (np.int64, np.int64, np.int32, keys, texts)
    for pk, annotation, turn, question, text in stream_columns(
        labels, "annotation", owners.pk, *kinds, step=_ANNOTATIONS_A_QUERY
    ):
        order, seen = np.lexsort((pk, annotation)), list(texts)
        texts.clear()
        for key, number in keys.items():
            rows = order[question[order] == number]
            places, turns, codes, book = columns[key]
            given = ["null"] * len(rows) if key in unread else [seen[each] for each in text[rows].tolist()]
            places.frombytes(np.searchsorted(owners.pk, annotation[rows]).astype(np.int32).tobytes())
            turns.frombytes(turn[rows].tobytes())
            codes.frombytes(book.encode(given).tobytes())
    ratings = {}
    for key in list(columns):
        places, turns, codes, book = columns.pop(key)
        turn, code = narrow(np.asarray(turns)), narrow(np.asarray(codes))
        ratings[key] = Ratings(owners, np.asarray(places), turn, code, list(map(orjson.loads, book)))
    return ratings


def _load_owners(annotations: QuerySet[Annotation]) -> Owners:
    names = Factorizer()
    rows = annotations.order_by("pk").values_list("pk", "conversation", "annotator").iterator(10_000)
    found = np.fromiter(((pk, conversation, names[name]) for pk, conversation, name in rows), (np.int64, 3))
    return Owners(found[:, 0].copy(), found[:, 1].copy(), narrow(found[:, 2]), list(names))
