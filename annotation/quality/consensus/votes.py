"""A batch's votes, counted once. Outcomes are made when asked for, so that few exist at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import orjson

from annotation.models.batches import Batch
from annotation.models.quality import ALWAYS_REVIEWED
from annotation.quality.consensus.outcomes import Outcomes, Unit, find_outcomes
from annotation.quality.consensus.question_votes import Poll
from annotation.quality.ratings import counted_in, load_ratings
from annotation.schemes.catalogue import scheme_of

# An adjudication's conversation, turn, question and value as JSON.
ByHand = tuple[int, int | None, str, str]


class Count:
    def __init__(
        self,
        batch: Batch,
        method: str,
        by_hand: Iterable[ByHand],
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self.scheme, self._options = scheme_of(batch.scheme), batch.options
        self._by_hand: dict[int, list[ByHand]] = defaultdict(list)
        for row in by_hand:
            self._by_hand[row[0]].append(row)
        leaves = self.scheme.leaves
        asked = {key: q for key, q in leaves.items() if q.about != "person" and q.type != "derived"}
        unread = {key for key, question in asked.items() if question.type in ALWAYS_REVIEWED}
        ratings = load_ratings(counted_in(batch), asked, unread=unread)
        self.conversations = set(self._by_hand)
        self._polls: dict[str, Poll] = {}
        for number, (key, question) in enumerate(asked.items()):
            on_progress(number / len(asked))
            if votes := ratings.pop(key):
                self._polls[key] = Poll(question, votes, method)
        for poll in self._polls.values():
            self.conversations.update(poll.conversations())

    def adjudicated(self, ids: Sequence[int]) -> dict[str, dict[Unit, Any]]:
        values: dict[str, dict[Unit, Any]] = defaultdict(dict)
        for pk in ids:
            for _pk, turn, question, value in self._by_hand.get(pk, ()):
                values[question][pk, turn] = orjson.loads(value)
        return values

    def outcomes(self, ids: Sequence[int]) -> dict[str, Outcomes]:
        """By question, for these conversations, which should be neighbours."""
        wanted = set(ids)
        voted = {}
        for key, poll in self._polls.items() if ids else ():
            near = poll.outcomes(min(ids), max(ids))
            voted[key] = {unit: outcome for unit, outcome in near.items() if unit[0] in wanted}
        return find_outcomes(self.scheme, voted, self.adjudicated(ids), options=self._options)


def tally_of(raters: int, votes: Iterable[tuple[Any, int]]) -> dict[str, Any]:
    # A list, since the keys of a JSON object could not tell 1 from "1".
    return {"raters": raters, "votes": [{"value": value, "count": count} for value, count in votes]}
