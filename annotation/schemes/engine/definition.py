"""A scheme: its questions, checked against each other as it is made."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from annotation.schemes.engine.questions import Key, Name, Option, Part, Question, Words
from annotation.schemes.engine.rules import scheme_faults


class Scheme(Part):
    key: Key
    version: int = Field(default=1, ge=1, le=10**6)
    title: Name
    summary: Words = ""
    citation: Words = ""
    # Where judging takes several replies, the page says so on a turn that has only one.
    compares_replies: bool = False
    options: dict[Key, Option] = {}
    questions: list[Question] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        if faults := list(scheme_faults(self.questions, self.options)):
            raise ValueError(" ".join(map(str, faults)))
        return self

    def walk(self) -> Iterator[Question]:
        for question in self.questions:
            yield question
            yield from question.questions

    @cached_property
    def leaves(self) -> dict[str, Question]:
        """The questions that answers name. A scores question is not one, but each of its parts is."""
        leaves: dict[str, Question] = {}
        for question in self.questions:
            if question.type == "scores":
                leaves |= {q.key: q.model_copy(update={"about": question.about}) for q in question.questions}
            else:
                leaves[question.key] = question
        return leaves

    @cached_property
    def forward_looking(self) -> frozenset[str]:
        """Keys of the questions that cannot be answered without seeing later turns."""
        keys: set[str] = set()
        for question in self.questions:
            depends_on = {question.when and question.when.question, question.source}
            if keys & depends_on or any(q.later_only for q in [question, *question.questions]):
                keys |= {question.key, *(part.key for part in question.questions)}
        return frozenset(keys)

    @cached_property
    def comparisons(self) -> frozenset[str]:
        """Keys of the questions about a turn's replies together, which need not know the chat's own."""
        keys: set[str] = set()
        for question in self.questions:
            parts = [question, *question.questions]
            depends_on = {question.when and question.when.question, question.source} - {None}
            compares = question.picks_a_reply or question.needs == "alternatives"
            if (
                (depends_on <= keys if depends_on else compares)
                and question.is_about_turns
                and question.key not in self.forward_looking
                and all(part.type != "spans" for part in parts)
            ):
                keys |= {part.key for part in parts}
        return frozenset(keys)

    @cached_property
    def outline(self) -> list[dict[str, Any]]:
        """The questions for a program to read, with no default left for it to know."""
        return [question.spelt_out() for question in self.questions]

    def as_data(self) -> dict[str, Any]:
        return {"key": self.key, "version": self.version} | self.model_dump(
            mode="json", exclude_defaults=True
        )
