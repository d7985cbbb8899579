"""Conversations without their text, held as columns and made into objects on request. No Django here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import orjson

from annotation.reports.codes import Array, narrow, runs
from annotation.reports.panels import Panels
from common.factorizer import Factorizer

# `has_question` by its code.
ASKS = (False, True, None)


@dataclass(slots=True)
class Turn:
    role: str
    # Among the conversation's turns of the same role, from 0.
    position: int = 0
    speaker: str | None = None
    # Only the fields that name a model.
    meta: dict[str, Any] = field(default_factory=dict)
    # The metadata of each alternative. An answer of 1 names the first.
    alternatives: list[dict[str, Any]] = field(default_factory=list)


@dataclass(slots=True)
class Conversation:
    id: int
    group: str = "All"
    turns: list[Turn] = field(default_factory=list)
    meta: dict[str, Any] = field(default_factory=dict)
    contributor: str | None = None
    # By question: the file's answers, and the source's answers about the person.
    contributor_answers: dict[str, Any] = field(default_factory=dict)
    personas: list[dict[str, Any]] = field(default_factory=list)
    # Whose answers the labels are, or were settled from.
    raters: frozenset[str] = frozenset()


@dataclass(eq=False)
class Turns:
    """A row for each turn, in the order of the conversations."""

    # By conversation: the number of its turns.
    counts: Array
    # Places in `kinds`, which have a role, a speaker, metadata and alternatives.
    kind: Array
    kinds: list[tuple[Any, ...]]
    # These two are empty unless the text was read.
    words: Array = field(default_factory=lambda: narrow([]))
    asks: Array = field(default_factory=lambda: narrow([]))
    # By row, for the sample that a large corpus is scored on. None for a turn that is not in English.
    sentiment: dict[int, float | None] = field(default_factory=dict)
    # By a conversation's row and a role, where it has enough words.
    variety: dict[tuple[int, str], float] = field(default_factory=dict)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def roles(self) -> list[str]:
        return sorted({kind[0] for kind in self.kinds})

    def has_role(self, role: str) -> Array:
        return np.array([kind[0] == role for kind in self.kinds], bool)[self.kind]

    def spread(self, column: Array) -> Array:
        """From an entry for each conversation to one for each turn."""
        return np.repeat(column, self.counts)

    @cached_property
    def position(self) -> Array:
        found, owner = np.zeros(len(self.kind), np.int32), self.spread(narrow(np.arange(len(self.counts))))
        for role in self.roles:
            is_own = self.has_role(role)
            counts = np.bincount(owner[is_own])
            found[is_own] = runs(np.zeros_like(counts), counts)
        return narrow(found)


@dataclass(eq=False)
class Conversations(Mapping[int, Conversation]):
    """By id. Each column has a row for each conversation, and is complete before an object is asked for."""

    ids: Array
    # Places in the lists of the same names.
    group: Array
    groups: list[str]
    details: Array
    # The JSON of metadata and of personas.
    all_details: list[tuple[str, str]]
    # By row, where known.
    contributors: dict[int, str]
    contributor_answers: dict[int, dict[str, Any]]
    turns: Turns
    raters: Panels
    _made: dict[int, Conversation] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, conversations: Iterable[Conversation], groups: list[str]) -> "Conversations":
        every, details = sorted(conversations, key=lambda each: each.id), Factorizer()
        kinds = [(t.role, t.speaker, t.meta, t.alternatives) for each in every for t in each.turns]
        groups = list(dict.fromkeys([*groups, *(each.group for each in every)]))
        return cls(
            narrow([each.id for each in every]),
            narrow([groups.index(each.group) for each in every]),
            groups,
            details((orjson.dumps(each.meta), orjson.dumps(each.personas)) for each in every),
            list(details),
            {row: each.contributor for row, each in enumerate(every) if each.contributor},
            {row: each.contributor_answers for row, each in enumerate(every)},
            Turns(narrow([len(each.turns) for each in every]), np.arange(len(kinds)), kinds),
            Panels.of(each.raters for each in every),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[int]:
        return iter(self.ids.tolist())

    def __getitem__(self, pk: int) -> Conversation:
        if pk not in self._made:
            self._made[pk] = self.make(self.row_of[pk])
        return self._made[pk]

    @cached_property
    def row_of(self) -> dict[int, int]:
        return {pk: row for row, pk in enumerate(self)}

    def make(self, row: int) -> Conversation:
        meta, personas = map(orjson.loads, self.all_details[self.details[row]])
        turns, start = self.turns, self.turns.starts[row]
        own = slice(start, start + turns.counts[row])
        kinds = map(turns.kinds.__getitem__, turns.kind[own].tolist())
        return Conversation(
            int(self.ids[row]),
            self.groups[self.group[row]],
            [
                Turn(kind[0], at, *kind[1:])
                for kind, at in zip(kinds, turns.position[own].tolist(), strict=True)
            ],
            meta,
            self.contributors.get(row),
            self.contributor_answers.get(row, {}),
            personas,
            self.raters.at(row),
        )

    def rows(self, ids: Array | Iterable[int]) -> Array:
        return self.ids.searchsorted(ids if isinstance(ids, np.ndarray) else np.fromiter(ids, np.int64))

    def turn_rows(self, ids: Array, turns: Array) -> Array:
        """-1 where there is no such turn."""
        rows = self.rows(ids)
        return np.where((turns >= 0) & (turns < self.turns.counts[rows]), self.turns.starts[rows] + turns, -1)

    @cached_property
    def cluster(self) -> Array:
        """The first row of its contributor or, where none is known, its own."""
        found, first = np.arange(len(self), dtype=np.int32), dict[str, int]()
        for row, name in sorted(self.contributors.items()):
            if name:
                found[row] = first.setdefault(name, row)
        return found

    def has_personas(self) -> bool:
        return any(orjson.loads(each) for each in {personas for _meta, personas in self.all_details})
