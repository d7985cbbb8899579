"""One question's votes, weighed over the whole batch and then read out a few conversations at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from annotation.models.quality import ALWAYS_REVIEWED, Reason
from annotation.quality.consensus.outcomes import SINGLE, Outcome, Outcomes
from annotation.quality.ratings import Ratings
from annotation.quality.stats.consensus import find_winners, labels_in_order
from annotation.quality.stats.dawid_skene import Codes
from annotation.quality.stats.table import count_each, is_first, narrow, ranks_of
from annotation.schemes.engine import Question
from annotation.schemes.levels import level_of

Tally = tuple[tuple[Any, int], ...]


class Poll:
    """Units are in order of conversation and turn. The question must have at least one vote."""

    def __init__(self, question: Question, votes: Ratings, method: str) -> None:
        self._question, self._level = question, level_of(question)
        self._is_comparable = question.type not in ALWAYS_REVIEWED
        unit, rater, self._codes = self._sort(votes)
        self._values = votes.values
        self._method = self._method_for(method)
        if self._level == "masi":
            self._weigh_options(unit, rater)
        elif self._is_comparable:
            labels = labels_in_order(self._values, question.values or None, sort=self._method == "median")
            places = {label: place for place, label in enumerate(labels)}
            self._codes = narrow(np.array([places[value] for value in self._values]))[self._codes]
            self._values = labels
            winner, self._confidence = find_winners(unit, rater, self._codes, self._method)
            self._winner = winner.astype(self._codes.dtype)

    def _sort(self, votes: Ratings) -> tuple[Codes, Codes, Codes]:
        votes = votes.only(np.argsort(votes.unit_keys(), kind="stable"))
        unit, rater = ranks_of(votes.unit_keys()), votes.raters()
        self._starts = np.flatnonzero(np.append(is_first(unit), True)).astype(np.int32)
        firsts = self._starts[:-1]
        self._conversation, self._turn = votes.owners.conversation[votes.owner[firsts]], votes.turn[firsts]
        without_gaps = narrow(np.cumsum(count_each(rater, len(votes.owners.names)) > 0)) - 1
        return unit, without_gaps[rater], votes.code

    def conversations(self) -> list[int]:
        return list(self._conversation[is_first(self._conversation)].tolist())

    def _method_for(self, wanted: str) -> str:
        if self._level in ("ordinal", "interval"):
            return "median"
        # "Turn 3" or a date means something else in each conversation, so a rater has no habits to learn.
        return wanted if self._question.values else "majority"

    def _weigh_options(self, unit: Codes, rater: Codes) -> None:
        """Each by itself. `_winner` has a column for each: 1 if ticked, 0 if not and -1 for a tie."""
        options = self._question.values
        self._winner = np.empty((len(self._turn), len(options)), np.int8)
        self._confidence = np.full(len(self._turn), np.inf)
        for column, option in enumerate(options):
            is_ticked = np.array([option in value for value in self._values])
            label = (is_ticked != is_ticked[0]).astype(np.int8)[self._codes]
            winner, confidence = find_winners(unit, rater, label, self._method)
            self._winner[:, column] = np.where(winner < 0, -1, winner != is_ticked[0])
            np.minimum(self._confidence, confidence, out=self._confidence)

    def outcomes(self, first: int, last: int) -> Outcomes:
        """Of the conversations with ids from `first` to `last`."""
        start, stop = np.searchsorted(self._conversation, [first, last + 1]).tolist()
        turns = [turn - 1 if turn else None for turn in self._turn[start:stop].tolist()]
        units = zip(self._conversation[start:stop].tolist(), turns, strict=True)
        return dict(zip(units, self._read(start, stop), strict=True))

    def _read(self, start: int, stop: int) -> Iterator[Outcome]:
        edges = self._starts[start : stop + 1]
        spans = pairwise((edges - edges[0]).tolist())
        if not self._is_comparable:
            yield from (Outcome(end - begin, reason=Reason.MANUAL) for begin, end in spans)
            return
        codes = tuple(self._codes[edges[0] : edges[-1]].tolist())
        tally: Callable[[tuple[int, ...]], Tally] = cache(self._tally)
        winners, confidences = self._winner[start:stop].tolist(), self._confidence[start:stop].tolist()
        for (begin, end), winner, confidence in zip(spans, winners, confidences, strict=True):
            raters, votes, value = end - begin, tally(codes[begin:end]), self._value(winner)
            if value is None:
                yield Outcome(raters, votes, reason=Reason.TIE)
            elif value == [] and self._question.required:
                yield Outcome(raters, votes, reason=Reason.MISFIT)
            elif raters == 1:
                # Nobody checked it, and a confidence of 1 would say the opposite.
                yield Outcome(raters, votes, value, SINGLE)
            else:
                yield Outcome(raters, votes, value, self._method, round(confidence, 4))

    def _value(self, winner: Any) -> Any:
        if self._level != "masi":
            return None if winner < 0 else self._values[winner]
        if -1 in winner:
            return None
        return [option for option, is_ticked in zip(self._question.values, winner, strict=True) if is_ticked]

    def _tally(self, codes: tuple[int, ...]) -> Tally:
        if self._level != "masi":
            return tuple((self._values[code], codes.count(code)) for code in sorted(set(codes)))
        ticks = Counter(option for code in codes for option in set(self._values[code]))
        return tuple((option, ticks[option]) for option in self._question.values if option in ticks)
