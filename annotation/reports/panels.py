"""Who is behind each answer: its rater, or all whose votes settled it. No Django here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from annotation.reports.codes import Array, distinct, first_rows, narrow, runs
from common.factorizer import Factorizer

Panel = frozenset[str]


@dataclass(frozen=True)
class Panels:
    """A panel for each row. Equal panels have one code."""

    codes: Array
    # By code: where its raters begin in `members`, and how many they are.
    starts: Array
    sizes: Array
    members: Array
    names: Sequence[str]

    @classmethod
    def of(cls, panels: "Panels | Iterable[Panel]") -> "Panels":
        if isinstance(panels, Panels):
            return panels
        book, names = Factorizer(), Factorizer()
        codes = book(panels)
        sizes = np.array([len(each) for each in book], int)
        members = names(chain.from_iterable(map(sorted, book)))
        return cls(codes, sizes.cumsum() - sizes, sizes, members, list(names))

    @classmethod
    def alone(cls, raters: Array, names: Sequence[str]) -> "Panels":
        every = np.arange(len(names))
        return cls(raters, every, np.ones_like(every), every, names)

    @classmethod
    def by_row(cls, count: int, rows: Array, raters: Array, names: Sequence[str]) -> "Panels":
        """Of `count` rows, from pairs of a row and one of its raters."""
        rows, raters = np.divmod(distinct(rows.astype(np.int64) * len(names) + raters), max(len(names), 1))
        bounds, members = rows.searchsorted(np.arange(count + 1)), narrow(raters)
        packed = members.tobytes()
        codes = Factorizer()(
            packed[start:end] for start, end in pairwise((bounds * members.itemsize).tolist())
        )
        first = first_rows(codes)
        return cls(codes, bounds[first], np.diff(bounds)[first], members, names)

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Panel]:
        return map(self.at, range(len(self)))

    def at(self, row: int) -> Panel:
        start, size = self.starts[self.codes[row]], self.sizes[self.codes[row]]
        return frozenset(self.names[each] for each in self.members[start : start + size].tolist())

    def take(self, rows: Array) -> "Panels":
        return replace(self, codes=self.codes[rows])

    def used(self) -> Array:
        return np.flatnonzero(np.bincount(self.codes))

    def seats(self, codes: Array) -> tuple[Array, Array]:
        """The size of each of these panels, and all their raters one after another."""
        sizes = self.sizes[codes]
        return sizes, self.members[runs(self.starts[codes], sizes)]
