"""A stored answer in plain words, also where it fits no scheme."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.schemes.engine import Question
from datasets.bulk import as_json


def canonical(value: Any) -> str:
    """Text that is equal for equal answers. Python takes True for 1, and pandas writes 5.0 for 5."""
    return as_json(
        int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
    )


def in_words(question: Question | None, value: Any) -> str:
    if question is not None:
        return question.describe(value)
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return value if isinstance(value, str) else canonical(value)
