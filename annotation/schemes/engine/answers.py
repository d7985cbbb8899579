"""Checks a set of answers against a scheme and a conversation, and puts it in its stored form."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from annotation.schemes.engine.definition import Scheme
from annotation.schemes.engine.questions import NEEDED_BY_TYPE, Question
from annotation.schemes.engine.values import FITTERS, Place, Unfit, is_blank, whole_number
from datasets.formats.records import AnswerRecord
from datasets.formats.storable_text import storable

MAX_GROUP_ENTRIES = 20
# Entries that are no answer at all are reported only so far.
MAX_MALFORMED = 100


@dataclass(frozen=True)
class Problem:
    turn: int | None
    question: str
    message: str
    kind: Literal["missing", "unknown", "invalid"] = "invalid"

    def __str__(self) -> str:
        where = "" if self.turn is None else f" on turn {self.turn}"
        return f"`{self.question}`{where} {self.message}." if self.question else f"{self.message}."


@dataclass
class Checked:
    # By turn and then in the scheme's order, with derived values and unpicked scores filled in.
    answers: list[AnswerRecord] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def can_be_asked(question: Question, place: Place) -> bool:
    if question.type == "spans" and not place.turn["text"].strip():
        return False
    has_needs = question.needs or question.type in NEEDED_BY_TYPE
    return not has_needs or all(map(place.has, question.all_needs))


def questions_at(scheme: Scheme, place: Place) -> list[Question]:
    """The questions that belong to a turn or to the conversation, before conditions and options."""
    if place.index is None:
        subjects: tuple[str, ...] = ("conversation", "person")
    else:
        role = place.turn["role"]
        subjects = (role, "turn") if role in ("user", "assistant") else ()
    return [q for q in scheme.questions if q.about in subjects and can_be_asked(q, place)]


def is_on(question: Question, options: Collection[str]) -> bool:
    return question.option is None or question.option in options


def check_answers(
    scheme: Scheme,
    turns: Sequence[Mapping[str, Any]],
    answers: Any,
    *,
    personas: Sequence[Mapping[str, Any]] = (),
    options: Collection[str] = (),
    places: Collection[int | None] | None = None,
    excused: Collection[str] = (),
    partial: bool = False,
) -> Checked:
    """`places` limits the questions to some turns, with None for the whole conversation.

    With `partial`, as for an import, what is missing is no problem. Nor is it for a question that is
    `excused` or whose option is off, but a fitting answer to one is kept.
    """
    checked = Checked()
    given = _by_turn(answers, len(turns), checked.problems)
    for index in [*range(len(turns)), None]:
        is_asked = places is None or index in places
        if (partial or not is_asked) and index not in given:
            continue
        place = Place(turns, index, personas)
        check = _Check(place, options, excused, partial, checked.problems)
        questions = questions_at(scheme, place) if is_asked else []
        kept = check.questions(questions, given.get(index, {}), scheme.leaves)
        checked.answers += [{"turn": index, "question": key, "value": value} for key, value in kept.items()]
    return checked


def _by_turn(answers: Any, turn_count: int, problems: list[Problem]) -> dict[int | None, dict[str, Any]]:
    given: dict[int | None, dict[str, Any]] = defaultdict(dict)
    if not isinstance(answers, list):
        problems.append(Problem(None, "", "`answers` must be a list"))
        return given
    for number, answer in enumerate(answers):
        if (
            not isinstance(answer, dict)
            or not isinstance(answer.get("question"), str)
            or "value" not in answer
        ):
            if len(problems) < MAX_MALFORMED:
                problems.append(
                    Problem(None, "", f"answers[{number}] must have `turn`, `question` and `value`")
                )
            continue
        key, index = storable(answer["question"][:60]), whole_number(answer.get("turn"))
        if answer.get("turn") is not None and (index is None or not 0 <= index < turn_count):
            problems.append(
                Problem(
                    None,
                    key,
                    f"needs a `turn` from 0 to {turn_count - 1}, the last that this item shows",
                    "unknown",
                )
            )
        elif key in given[index]:
            problems.append(Problem(index, key, "is answered twice"))
        else:
            given[index][key] = answer["value"]
    return given


@dataclass
class _Check:
    place: Place
    options: Collection[str]
    excused: Collection[str]
    partial: bool
    problems: list[Problem]

    def questions(
        self, questions: Sequence[Question], given: dict[str, Any], known: Collection[str]
    ) -> dict[str, Any]:
        left = dict(given)
        kept: dict[str, Any] = {}
        for question in questions:
            if question.when and not question.when.holds(kept):
                continue
            if question.type == "scores":
                kept |= self._scores(question, left)
                continue
            value = left.pop(question.key, None)
            if question.type == "derived":
                value = self._derived(question, value, kept)
            elif is_blank(value):
                # Ticking nothing is an answer, and is the only way to say that no choice applies.
                is_none = question.type == "multi" and not question.required and self._is_wanted(question)
                value = [] if is_none else None
                self._miss(question, "needs an answer")
            else:
                value = self._fitted(question, value)
            if value is not None:
                kept[question.key] = value
        for key, value in left.items():
            if key not in known:
                self._report(storable(key[:60]), "is not a question of this scheme", "unknown")
            elif not is_blank(value):
                conditions = {q.key: each.when for each in questions for q in [each, *each.questions]}
                reason = f", given the answer to `{when.question}`" if (when := conditions.get(key)) else ""
                self._report(key, f"is not asked here{reason}", "unknown")
        return kept

    def _fitted(self, question: Question, value: Any) -> Any:
        try:
            if question.type == "group":
                return self._group(question, value)
            return FITTERS[question.type](question, value, self.place)
        except Unfit as unfit:
            self._report(question.key, str(unfit))
            return None

    def _scores(self, question: Question, left: dict[str, Any]) -> dict[str, Any]:
        given = {
            part.key: value for part in question.questions if (value := left.pop(part.key, None)) is not None
        }
        scores = {part.key: self._fitted(part, given.get(part.key, 0)) for part in question.questions}
        if all(score == 0 for score in scores.values()):
            self._miss(question, f"needs a score above 0 for at least one of {', '.join(scores)}")
        return scores if given else {}

    def _group(self, question: Question, entries: Any) -> list[dict[str, Any]]:
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise Unfit("must be a list of objects")
        if len(entries) > MAX_GROUP_ENTRIES:
            raise Unfit(f"may have at most {MAX_GROUP_ENTRIES} entries")
        fields = [part.key for part in question.questions]
        asked = [part for part in question.questions if can_be_asked(part, self.place)]
        kept = []
        for number, entry in enumerate(entries, 1):
            inner = _Check(self.place, self.options, (), self.partial, [])
            kept.append(inner.questions(asked, entry, fields))
            for problem in inner.problems:
                self._report(
                    question.key, f"entry {number}: `{problem.question}` {problem.message}", problem.kind
                )
        return kept

    def _derived(self, question: Question, given: Any, kept: dict[str, Any]) -> str | None:
        value = question.mapping.get(kept.get(question.source or "", ""), question.otherwise)
        if given is not None and given != value:
            self._report(question.key, f"follows from `{question.source}`, and would be {value}")
        return value

    def _is_wanted(self, question: Question) -> bool:
        return is_on(question, self.options) and question.key not in self.excused and not self.partial

    def _miss(self, question: Question, message: str) -> None:
        if question.required and self._is_wanted(question):
            self._report(question.key, message, "missing")

    def _report(self, key: str, message: str, kind: Any = "invalid") -> None:
        self.problems.append(Problem(self.place.index, key, message, kind))
