"""What must hold between a scheme's fields. Each rule names the field to mend, and all are reported."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from annotation.schemes.engine.questions import (
    ANSWER_KEYS,
    NEEDED_BY_TYPE,
    OWN_FIELDS,
    TYPED_FIELDS,
    Question,
)

Path = tuple[str | int, ...]
MOST_POINTS = 11
WHAT_IS_NEEDED = {
    "choices": "Add at least one choice.",
    "questions": "Add at least one part.",
    "source": "Choose the question that this is worked out from.",
    "mapping": "Give a value for at least one answer.",
}


@dataclass(frozen=True)
class Fault:
    path: Path
    message: str
    line: int | None = None
    # The data has a shape that no form can show, such as a field that does not exist.
    is_misshapen: bool = False

    @property
    def field(self) -> str:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        return "".join(steps).lstrip(".")

    def __str__(self) -> str:
        place = f"Line {self.line}" if self.line else self.field
        return f"{place}: {self.message}" if place else self.message


def scheme_faults(questions: Sequence[Question], options: Container[str]) -> Iterator[Fault]:
    if not questions:
        yield Fault(("questions",), "Add at least one question.")
    keys = set()
    for path, question in _with_paths(questions):
        if question.key and question.key in keys:
            yield Fault(
                (*path, "key"), f"The key “{question.key}” is used twice. Each question needs its own."
            )
        keys.add(question.key)
        if question.option and question.option not in options:
            yield Fault((*path, "option"), f"The scheme has no option “{question.option}”.")
        yield from _under(path, _question_faults(question))
    yield from _reference_faults(questions, same_subject=True)


def _with_paths(questions: Sequence[Question], above: Path = ()) -> Iterator[tuple[Path, Question]]:
    for index, question in enumerate(questions):
        path = (*above, "questions", index)
        yield path, question
        yield from _with_paths(question.questions, path)


def _under(path: Path, faults: Iterator[Fault]) -> Iterator[Fault]:
    return (replace(fault, path=(*path, *fault.path)) for fault in faults)


def _question_faults(question: Question) -> Iterator[Fault]:
    if question.when and bool(question.when.is_) == bool(question.when.is_not):
        if question.when.is_:
            yield Fault(("when", "is_not"), "Give either “is” or “is_not”, not both.", is_misshapen=True)
        else:
            yield Fault(("when", "is"), "Choose at least one answer for the condition.")
    if not question.type:
        return
    own = OWN_FIELDS.get(question.type, {})
    for name in sorted(question.model_fields_set & TYPED_FIELDS - own.keys()):
        yield Fault((name,), f"“{name}” does not belong to a {question.type} question.", is_misshapen=True)
    for name, is_needed in own.items():
        if is_needed and not getattr(question, name):
            yield Fault((name,), WHAT_IS_NEEDED[name])
    yield from _choice_faults(question)
    yield from _range_faults(question)
    yield from _part_faults(question)
    if not question.is_about_turns:
        for each in [question, *question.questions]:
            if each.type in ("spans", *NEEDED_BY_TYPE) or each.later_only:
                yield Fault(("about",), f"“{each.title}” can only be asked about a turn.")


def _choice_faults(question: Question) -> Iterator[Fault]:
    seen = set()
    for index, choice in enumerate(question.choices):
        for name, value in (("key", choice.key), ("shortcut", choice.shortcut)):
            if value and (name, value) in seen:
                message = f"The {name} “{value}” is used twice. Each choice needs its own."
                yield Fault(("choices", index, name), message)
            seen.add((name, value))
        if choice.shortcut and choice.shortcut not in list(ANSWER_KEYS):
            message = f"A shortcut is one of the characters {ANSWER_KEYS}. The page keeps the others."
            yield Fault(("choices", index, "shortcut"), message)


def _has_too_many_points(question: Question) -> bool:
    return question.type == "scale" and question.max - question.min >= MOST_POINTS


def _range_faults(question: Question) -> Iterator[Fault]:
    if question.type not in ("number", "scale"):
        return
    end = "max" if "max" in question.model_fields_set else "min"
    if question.min >= question.max:
        yield Fault((end,), f"The highest value ({question.max}) must be above the lowest ({question.min}).")
    elif _has_too_many_points(question):
        yield Fault((end,), f"A scale has 2 to {MOST_POINTS} points. For a wider range, ask for a number.")
    else:
        for point in question.points:
            if not question.min <= point <= question.max:
                message = f"{point} is not on the scale, which runs from {question.min} to {question.max}."
                yield Fault(("points", str(point)), message)


def _part_faults(question: Question) -> Iterator[Fault]:
    for index, part in enumerate(question.questions):
        path = ("questions", index)
        if question.type == "group" and part.type in ("group", "scores"):
            yield Fault((*path, "type"), "A group cannot hold another group or scores.", is_misshapen=True)
        if question.type == "scores":
            if part.type != "scale":
                yield Fault((*path, "type"), "Each part of a scores question is a scale.")
            elif part.min != 0:
                yield Fault((*path, "min"), "A score starts at 0, which means that it does not apply.")
            if part.when:
                yield Fault((*path, "when"), "A score cannot have a condition of its own.")
    if question.type == "group":
        yield from _reference_faults(question.questions, same_subject=False)


def _reference_faults(questions: Sequence[Question], *, same_subject: bool) -> Iterator[Fault]:
    earlier: dict[str, Question] = {}
    for index, question in enumerate(questions):
        for path, key, answers in _references(question):
            target = earlier.get(key)
            if target is None:
                later = next((each for each in questions if each.key == key), None)
                message = (
                    f"This depends on “{later.title}”, which must come earlier."
                    if later
                    else f"This depends on “{key}”, but no earlier question has that key."
                )
                faults = [Fault(path, message)]
            elif same_subject and target.about != question.about:
                faults = [
                    Fault(path, f"This depends on “{target.title}”, which must be about the same thing.")
                ]
            else:
                faults = list(_answer_faults(path, target, answers))
            yield from _under(("questions", index), iter(faults))
        earlier.setdefault(question.key, question)


def _references(question: Question) -> Iterator[tuple[Path, str, dict[Path, Any]]]:
    if (when := question.when) and when.question:
        name = "is" if when.is_ else "is_not"
        answers = enumerate(when.is_ or when.is_not)
        yield ("when", "question"), when.question, {("when", name, at): answer for at, answer in answers}
    if question.source:
        yield ("source",), question.source, {("mapping", answer): answer for answer in question.mapping}


def _answer_faults(path: Path, target: Question, answers: dict[Path, Any]) -> Iterator[Fault]:
    if not target.type or _has_too_many_points(target):
        return
    if path == ("source",) and target.type not in ("choice", "derived"):
        yield Fault(path, f"A value is worked out from a single choice, which “{target.title}” is not.")
    elif target.type not in ("choice", "multi", "boolean", "scale", "derived"):
        yield Fault(path, f"“{target.title}” has no fixed answers for a condition to test.")
    else:
        # With the type, since Python takes True for 1.
        possible = {(type(value), value) for value in target.values}
        listed = ", ".join(str(v).lower() if isinstance(v, bool) else str(v) for v in target.values[:12])
        for place, answer in answers.items():
            if (type(answer), answer) not in possible:
                yield Fault(place, f"“{target.title}” has no answer “{answer}”. It has: {listed or 'none'}.")
