"""Imported labels need not fit their scheme, and may follow none. No Django here."""

from typing import Any

import orjson

from annotation.schemes.engine import Choice, Question

UNFIT: Any = object()
# Beyond these, a question with no scheme is taken for free text.
MAX_LABELS = 30
MAX_LABEL_LENGTH = 60
MAX_LABEL_WORDS = 4
MAX_SCALE_POINTS = 11


def fit(question: Question, value: Any) -> Any:
    """The value as the question would have it, or UNFIT."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    match question.type:
        case "number":
            fits = type(value) in (int, float) and abs(value) < 1e100
        case "multi":
            fits = isinstance(value, list) and all(each in question.values for each in value)
        case "group":
            fits = isinstance(value, list) and all(isinstance(each, dict) for each in value)
        case _:
            fits = not question.values or any(is_same(value, each) for each in question.values)
    return value if fits else UNFIT


def is_same(one: Any, other: Any) -> bool:
    """Python takes True for 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def guess_question(key: str, texts: set[str], is_about_turns: bool) -> Question | None:
    """From the JSON of its distinct answers. None where they do not look like labels or numbers."""
    values = [value for value in map(orjson.loads, texts) if value is not None]
    kinds = set(map(type, values))
    fields: dict[str, Any]
    if not values:
        return None
    if kinds == {bool}:
        fields = {"type": "boolean"}
    elif kinds <= {int, float}:
        is_scale = (
            all(value == int(value) for value in values) and max(values) - min(values) < MAX_SCALE_POINTS
        )
        ends = {"min": int(min(values)), "max": int(max(values))}
        fields = {"type": "scale", **ends} if is_scale else {"type": "number"}
    else:
        labels = [each for value in values for each in value] if kinds == {list} else values
        if not labels or not all(map(_is_label, labels)) or len(set(labels)) > MAX_LABELS:
            return None
        choices = [
            Choice.model_construct(key=label, name=label or "(blank)") for label in sorted(set(labels))
        ]
        fields = {"type": "multi" if kinds == {list} else "choice", "choices": choices}
    # Not validated: a file's keys are freer than a scheme's.
    return Question.model_construct(
        key=key, title=key, about="turn" if is_about_turns else "conversation", **fields
    )


def _is_label(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= MAX_LABEL_LENGTH and len(value.split()) <= MAX_LABEL_WORDS
