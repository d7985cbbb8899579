"""Finds the free text in a set of answers, and which of it was pasted. A draft may have any shape."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from annotation.schemes.engine import Question, Scheme
from datasets.formats.records import AnswerRecord

# Gives the new text, or None to take it out.
Change = Callable[[str], str | None]


def takes_text(question: Question | None) -> bool:
    return question is not None and any(each.is_free_text for each in [question, *question.questions])


def change_value(question: Question | None, value: Any, change: Change) -> Any:
    if question is None or not takes_text(question):
        return value
    if question.is_free_text:
        return change(value) if isinstance(value, str) else value
    if isinstance(value, list):
        return [change_value(question, entry, change) for entry in value]
    if not isinstance(value, dict):
        return value
    parts = {part.key: part for part in question.questions}
    changed = {key: change_value(parts.get(key), inner, change) for key, inner in value.items()}
    return {key: inner for key, inner in changed.items() if inner is not None}


def change_answers(scheme: Scheme, answers: Iterable[Mapping[str, Any]], change: Change) -> list[Any]:
    changed = []
    for answer in answers:
        question = scheme.leaves.get(str(answer.get("question")))
        if not takes_text(question):
            changed.append(answer)
        elif (value := change_value(question, answer.get("value"), change)) is not None:
            changed.append({**answer, "value": value})
    return changed


def texts_in(scheme: Scheme, answers: Iterable[Mapping[str, Any]]) -> list[str]:
    found: list[str] = []
    if any(map(takes_text, scheme.leaves.values())):
        change_answers(scheme, answers, found.append)
    return found


def replace_texts(scheme: Scheme, answers: Iterable[Mapping[str, Any]], new: Mapping[str, str]) -> list[Any]:
    return change_answers(scheme, answers, lambda text: new.get(text, text))


def without_texts(scheme: Scheme, answers: Iterable[Mapping[str, Any]]) -> list[Any]:
    return change_answers(scheme, answers, lambda text: None)


MARK = "@pasted:"


def pasted_meta(scheme: Scheme, answers: list[AnswerRecord], asides: Iterable[Any]) -> dict[str, Any]:
    """For an annotation's meta. A mark on an answer that has no text is dropped."""
    marks = {(aside.turn, aside.question) for aside in asides if aside.value is True}
    pasted = [
        {"turn": answer["turn"], "question": answer["question"]}
        for answer in answers
        if (answer["turn"], MARK + answer["question"]) in marks and texts_in(scheme, [answer])
    ]
    return {"pasted": pasted} if pasted else {}


def is_pasted(meta: dict[str, Any], turn: int | None, question: str) -> bool:
    # An imported file may have put anything there.
    pasted = meta.get("pasted")
    return isinstance(pasted, list) and {"turn": turn, "question": question} in pasted
