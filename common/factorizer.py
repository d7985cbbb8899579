"""Whole numbers that stand for values, as pandas's `factorize` gives. No Django here."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Factorizer(defaultdict[Any, int]):
    """Numbers each new value from 0, so `list(factorizer)` gives the values by their codes."""

    def __init__(self) -> None:
        super().__init__(count().__next__)

    def __call__(self, values: Iterable[Any]) -> NDArray[Any]:
        """Their codes in as few bytes as hold them, so widen them before any arithmetic."""
        codes = self.encode(values)
        return codes.astype(np.min_scalar_type(-1 - int(codes.max(initial=0))), copy=False)

    def encode(self, values: Iterable[Any]) -> NDArray[np.int32]:
        return np.fromiter(map(self.__getitem__, values), np.int32)

    def clear(self) -> None:
        super().clear()
        self.default_factory = count().__next__
