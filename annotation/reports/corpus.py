"""What the analyses read: conversations without their text, and answers as columns. No Django here."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from annotation.reports.answers import Answers
from annotation.reports.conversations import Conversation, Conversations, Turn
from annotation.schemes.engine import Question, Scheme


@dataclass
class Corpus:
    schemes: list[Scheme] = field(default_factory=list)
    conversations: Mapping[int, Conversation] = field(default_factory=dict)
    # By question. One that nobody answered has no entry.
    answers: dict[str, Answers] = field(default_factory=dict)
    # In the order to show them. A report that is not split has one.
    groups: list[str] = field(default_factory=lambda: ["All"])
    source: str = "imported"
    # What the groups are, such as "Dataset". Empty where the report is not split.
    split: str = ""
    # Questions that no scheme here has, as guessed from their answers.
    other_questions: list[Question] = field(default_factory=list)
    # How many answers were left out because they do not fit their question.
    unfit: int = 0
    # For a consensus: the settled answers alone, of each question for which `answers` holds votes.
    settled: dict[str, Answers] = field(default_factory=dict)

    @cached_property
    def questions(self) -> dict[str, Question]:
        found: dict[str, Question] = {}
        for question in (*(q for s in self.schemes for q in s.leaves.values()), *self.other_questions):
            found.setdefault(question.key, question)
        return found

    @cached_property
    def columns(self) -> Conversations:
        every = self.conversations
        return every if isinstance(every, Conversations) else Conversations.of(every.values(), self.groups)

    @cached_property
    def turn_counts(self) -> Counter[str]:
        turns = self.columns.turns
        return Counter({role: int(turns.has_role(role).sum()) for role in turns.roles})

    @property
    def has_several_raters(self) -> bool:
        return any(answers.has_several_raters for answers in self.answers.values())

    def answers_to(self, question: str) -> Answers:
        return self.answers.get(question) or Answers.of()

    def group_of(self, conversation: int) -> str:
        return self.conversations[conversation].group

    def turn_at(self, conversation: int, turn: int | None) -> Turn | None:
        turns = self.conversations[conversation].turns
        return turns[turn] if turn is not None and 0 <= turn < len(turns) else None
