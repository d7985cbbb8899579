"""Annotations and labels, streamed from the database into columns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from django.db.models import IntegerField, QuerySet
from django.db.models.functions import Coalesce

from annotation.models.answers import Annotation, AnnotationSource, Label
from annotation.reports.codes import (
    Array,
    first_rows,
    is_among,
    joined,
    narrow,
    numbered,
)
from common import columns
from common.bulk import among
from common.factorizer import Factorizer

_ROWS_A_CHUNK = 10_000
_ANNOTATIONS_A_QUERY = 2000

# A scheme's key and version.
Named = tuple[str, int | None]


def chunks_of(rows: QuerySet[Any, Any]) -> Iterator[list[tuple[Any, ...]]]:
    """The columns of a `values_list`, some rows at a time."""
    stream = rows.iterator(_ROWS_A_CHUNK)
    while chunk := list(islice(stream, _ROWS_A_CHUNK)):
        yield columns_of(chunk)


def columns_of(rows: Sequence[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    """Not `zip(*rows)`, whose iterator for each row keeps the garbage collector busy."""
    cells, width = tuple(chain.from_iterable(rows)), len(rows[0])
    return [cells[at::width] for at in range(width)]


class Given(NamedTuple):
    """Labels as they are stored. Annotators, and the JSON of values, are codes of `Labels`."""

    conversation: Array
    turn: Array
    annotator: Array
    text: Array
    # Whether the annotator had the chat.
    is_own: Array

    @classmethod
    def joined(cls, pieces: list["Given"]) -> "Given":
        return cls(*map(np.concatenate, zip(*pieces, strict=True)))

    def take(self, rows: Array) -> "Given":
        return self if rows.dtype == bool and rows.all() else Given(*(column[rows] for column in self))


class Annotations(NamedTuple):
    """In the order of their ids."""

    pk: Array
    conversation: Array
    # 0 for none.
    batch: Array
    scheme: Array
    annotator: Array
    is_own: Array
    names: list[str]

    @classmethod
    def of(cls, annotations: QuerySet[Annotation], labels: "Labels") -> "Annotations":
        fields = ("pk", "conversation", "batch", "scheme", "scheme_version", "annotator", "source")
        pieces = [
            (
                narrow(pks),
                narrow(conversations),
                narrow([each or 0 for each in batches]),
                labels.schemes(zip(schemes, versions, strict=True)),
                labels.annotators(names),
                np.array(sources, object) == AnnotationSource.SELF_REPORT.value,
            )
            for pks, conversations, batches, schemes, versions, names, sources in chunks_of(
                annotations.values_list(*fields)
            )
        ]
        order = joined([each[0] for each in pieces]).argsort(kind="stable")
        pk, conversation, batch, scheme, name, own = (
            joined([p[at] for p in pieces])[order] for at in range(6)
        )
        return cls(pk, conversation, batch, scheme, name, own.astype(bool), list(labels.annotators))


class Labels:
    """Gathers the labels on these conversations, by scheme and question, in the order in which they come."""

    def __init__(self, conversations: Array) -> None:
        self._conversations = conversations
        self.schemes, self.keys, self.annotators, self.texts = (Factorizer() for _book in range(4))
        self.given: dict[Named, dict[str, list[Given]]] = defaultdict(lambda: defaultdict(list))

    def read(
        self, annotations: Annotations, ids: Array, questions: Collection[str] | None
    ) -> Iterator[tuple[Array, Array, Given]]:
        """The labels of `ids`, each with its row in `annotations` and the code of its question."""
        asked = (
            Label.objects.all() if questions is None else Label.objects.filter(question__in=list(questions))
        )
        rows = asked.values_list(
            "pk", "annotation", Coalesce("turn", -1, output_field=IntegerField()), "question", "value"
        )
        # Not by a subquery: until Postgres has analysed a fresh import, it would run that for each label.
        for start in range(0, len(ids), _ANNOTATIONS_A_QUERY):
            some = rows.filter(among("annotation", ids[start : start + _ANNOTATIONS_A_QUERY].tolist()))
            keys, texts = Factorizer(), Factorizer()
            pk, *rest = columns.read_columns(some, np.int64, annotations.pk.dtype.type, np.int32, keys, texts)
            order = pk.argsort(kind="stable")
            annotation, turn, key, text = (each[order] for each in rest)
            at = annotations.pk.searchsorted(annotation)
            whose = annotations.conversation[at], narrow(turn), annotations.annotator[at]
            yield at, self.keys(keys)[key], Given(*whose, self.texts(texts)[text], annotations.is_own[at])

    def add(self, scheme: Array, key: Array, given: Given) -> None:
        # The conversation may have come in, or been cleared, since the conversations were read.
        known = is_among(given.conversation, self._conversations)
        scheme, key, given = scheme[known], key[known], given.take(known)
        question, schemes, keys = numbered(scheme, key), list(self.schemes), list(self.keys)
        for row in first_rows(question).tolist():
            self.given[schemes[scheme[row]]][keys[key[row]]].append(given.take(question == question[row]))
