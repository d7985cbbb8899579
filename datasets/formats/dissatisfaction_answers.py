"""The questionnaires of Kim et al. 2024, as answers in the self-report scheme."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from datasets.formats.role_play import Fields, Object, filled, loose

# Each question, with the other spellings that the authors' sample and field list give it.
PERSON = {
    "age": (),
    "gender": (),
    "job": (),
    "first_language": (),
    "knowledge_level": (),
    "knowledge_level_reason": (),
    "usage_language": ("language",),
    "writing_level": (),
    "reading_level": ("reading_leevel",),
    "chatgpt_usage_purpose": (),
    "chatgpt_usage_period": (),
    "chatgpt_usage_frequency": (),
    "satisfaction_level": (),
    "satisfaction_level_reason": (),
}
CHAT = {
    "chat_date": (),
    "memory_level": (),
    "model_version": (),
    "chat_usage_language": ("language",),
    "chat_usage_language_reason": ("chat_usage_reason",),
    "chat_purpose": (),
    "why_chatgpt": (),
    "chat_shared_link": (),
}
_NUMBERS = {"age", "knowledge_level", "writing_level", "reading_level", "satisfaction_level", "memory_level"}
_GENDERS = {
    "female": "female",
    "woman": "female",
    "male": "male",
    "man": "male",
    "nonbinary": "non_binary",
    "other": "other",
    "prefernottosay": "prefer_not_to_say",
}
# The study took these as free text. Choosing a category from somebody's words would be a guess.
_OWN_WORDS = {"chatgpt_usage_purpose", "chatgpt_usage_period", "chatgpt_usage_frequency"}


def number(value: Any) -> Any:
    """A whole number, however it was saved. Anything else stays as it is."""
    if isinstance(value, str | float) and re.fullmatch(r"[0-9]{1,9}(\.0*)?", str(value).strip()):
        return int(float(value))
    return value


def take_answers(fields: Fields, questions: dict[str, tuple[str, ...]]) -> Object:
    """By the study's own keys, as people gave them."""
    given = {key: fields.take(key, *spellings) for key, spellings in questions.items()}
    return filled({key: number(value) if key in _NUMBERS else value for key, value in given.items()})


def flattened(sections: Object) -> Object:
    """The questionnaire's answers without the sections that group them."""
    flat: Object = {}
    for key, value in sections.items():
        for inner_key, inner in (flattened(value) if isinstance(value, dict) else {key: value}).items():
            flat[f"{key}.{inner_key}" if inner_key in flat else inner_key] = inner
    return flat


def in_scheme(given: Object) -> Object:
    """An answer in the person's own words goes to the question of that name with `_text` after it."""
    answers = {}
    for key, value in given.items():
        words = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        if key == "gender" and loose(words) in _GENDERS:
            answers[key] = _GENDERS[loose(words)]
        elif key == "chat_date" and (day := _day(words)):
            answers[key] = day
        elif key in (*_OWN_WORDS, "gender", "chat_date") or (key == "age" and type(value) is not int):
            answers[f"{key}_text"] = words
        else:
            answers[key] = value if key in _NUMBERS else words
    return answers


def _day(words: str) -> str | None:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", words):
            return date.fromisoformat(words).isoformat()
    return None
