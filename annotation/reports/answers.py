"""One question's answers as columns. No Django here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annotation.reports.codes import (
    Array,
    by_code,
    distinct,
    first_rows,
    narrow,
    numbered,
    places,
    turn_column,
)
from common.factorizer import Factorizer

# Between a batch and its rater, in the annotator of a vote.
_VOTED_IN = "\x1f"


def voter(batch: str, annotator: str) -> str:
    """The annotator of a vote that stands in for its batch's consensus."""
    return f"{batch}{_VOTED_IN}{annotator}"


def is_vote(annotator: str) -> bool:
    return _VOTED_IN in annotator


def batch_of(annotator: str) -> str:
    """For a vote, the annotator of its batch's settled answers. Any other annotator stands for itself."""
    return annotator.partition(_VOTED_IN)[0]


class Answer(NamedTuple):
    conversation: int
    turn: int | None
    annotator: str
    value: Any
    weight: float


@dataclass(frozen=True, eq=False)
class Answers:
    """An annotator has at most one answer on a turn. Values that the question does not list are left out, but
    the entries of a group may hold anything. Equal values are one object, so they must not be changed.
    """

    conversation: Array
    # -1 for an answer about the whole conversation.
    turn: Array
    # Places in `annotators` and in `values`, which may also list some that no answer has.
    annotator: Array
    value: Array
    annotators: Sequence[str]
    values: Sequence[Any]
    # Where they are not those that `weight` would work out.
    weights: Array | None = None

    @classmethod
    def of(cls, rows: Iterable[Sequence[Any]] = ()) -> "Answers":
        """From the conversation, turn, annotator and value of each."""
        conversations, turns, annotators, values = ([*zip(*(row[:4] for row in rows), strict=True)]) or [
            ()
        ] * 4
        names, objects = Factorizer(), {id(value): value for value in values}
        codes = names(annotators), Factorizer()(map(id, values))
        return cls(narrow(conversations), turn_column(turns), *codes, list(names), list(objects.values()))

    @classmethod
    def weighed(cls, answers: "Answers | Sequence[Answer]") -> "Answers":
        """With the weights that they have."""
        if isinstance(answers, Answers):
            return answers
        return replace(cls.of(answers), weights=np.array([each.weight for each in answers], float))

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Answer]:
        return map(
            Answer,
            self.conversation.tolist(),
            (None if turn < 0 else turn for turn in self.turn.tolist()),
            map(self.annotators.__getitem__, self.annotator.tolist()),
            map(self.values.__getitem__, self.value.tolist()),
            self.weight.tolist(),
        )

    def take(self, rows: Array) -> "Answers":
        """These rows, with the weights that they have here."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(self.only(rows), weights=self.weight[rows])

    def only(self, rows: Array) -> "Answers":
        """These rows, weighed as if there were no others."""
        columns = (self.conversation[rows], self.turn[rows], self.annotator[rows], self.value[rows])
        return Answers(*columns, self.annotators, self.values)

    def each(self, read: Callable[[Any], Any], dtype: Any = bool) -> Array:
        """What `read` makes of each answer's value. It is called once for a value."""
        used = np.flatnonzero(np.bincount(self.value))
        found = np.array([read(self.values[code]) for code in used.tolist()], dtype)
        table = np.zeros((len(self.values), *found.shape[1:]), dtype)
        table[used] = found
        return table[self.value]

    def tally(self) -> list[tuple[Any, int]]:
        """The values with their counts, in the order in which they first come."""
        counts = np.bincount(self.value)
        return [
            (self.values[code], int(counts[code])) for code in self.value[first_rows(self.value)].tolist()
        ]

    def names(self) -> set[str]:
        return {self.annotators[code] for code in np.flatnonzero(np.bincount(self.annotator)).tolist()}

    def places(self) -> Array:
        """The turns and conversations that have an answer, in order, as `codes.places` numbers them."""
        return distinct(places(self.conversation, self.turn))

    def votes(self) -> Array:
        return np.array([is_vote(name) for name in self.annotators], bool)[self.annotator]

    def batches(self, book: Factorizer | None = None) -> Array:
        """A code for each answer's `batch_of`."""
        return (Factorizer() if book is None else book)(map(batch_of, self.annotators))[self.annotator]

    @cached_property
    def weight(self) -> Array:
        """A turn's raters share a weight of 1, so that it counts once. Votes share their batch's part."""
        if self.weights is not None:
            return self.weights
        place = numbered(self.conversation, self.turn)
        return (
            shared_weights(place, self.batches()) if self.votes().any() else (1 / np.bincount(place))[place]
        )

    @cached_property
    def has_several_raters(self) -> bool:
        return bool((self.weight < 1).any())


def shared_weights(place: Array, batch: Array) -> Array:
    """Each place's batches share a weight of 1, and a batch's rows share its part."""
    part = numbered(place, batch)
    owner = by_code(part, place)
    return (1 / (np.bincount(part) * np.bincount(owner)[owner]))[part]
