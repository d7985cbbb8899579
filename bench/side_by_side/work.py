"""The study that every product is given."""

import random
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from annotation.schemes.engine.builtin import builtin_schemes
from bench.study import chats

SCHEME, TURNS, RATERS = "crd", 10, 3
# Who share the ratings of the finished study that is exported.
FINISHED_WORKERS = 100


@dataclass(frozen=True)
class Question:
    key: str
    role: str
    choices: tuple[str, ...]


QUESTIONS = [
    Question(leaf.key, role, tuple(leaf.values))
    for role, leaf in zip(("user", "assistant"), builtin_schemes()[SCHEME].leaves.values(), strict=True)
]


def question_at(turn: int) -> Question:
    return QUESTIONS[turn % 2]


def choose(dice: random.Random) -> list[str]:
    """One rater's choice for each turn."""
    return [dice.choice(question_at(turn).choices) for turn in range(TURNS)]


@dataclass(frozen=True)
class Work:
    conversations: int
    workers: int
    seconds: float

    @cached_property
    def chats(self) -> list[dict[str, Any]]:
        return list(chats(self.conversations, TURNS))

    def ratings(self) -> list[dict[int, list[str]]]:
        """A finished study: for each conversation, the choices of its raters by their number."""
        dice = random.Random(0)
        crowd = range(FINISHED_WORKERS)
        return [{rater: choose(dice) for rater in dice.sample(crowd, RATERS)} for _ in self.chats]
