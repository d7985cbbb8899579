"""A scheme as the entries of a printed codebook."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from annotation.schemes import wording
from annotation.schemes.engine import Question, Scheme


@dataclass(frozen=True)
class Entry:
    question: Question
    how: str
    rules: list[str]
    # For a worked-out value: each answer, and what it gives.
    values: list[tuple[str, str]]
    parts: list["Entry"]


def codebook_entries(scheme: Scheme) -> list[Entry]:
    return _entries(scheme, scheme.questions, are_parts=False)


def _entries(scheme: Scheme, questions: Sequence[Question], *, are_parts: bool) -> list[Entry]:
    entries = []
    for question in questions:
        rules = [
            "" if are_parts else wording.ABOUT[question.about],
            wording.condition_in_words(question, questions),
            *(wording.NEEDS[need] for need in dict.fromkeys(question.all_needs)),
            question.option and _("Only if the batch turns on “%s”") % scheme.options[question.option].title,
            "" if question.required or question.type == "derived" else _("May be left out"),
        ]
        parts = _entries(scheme, question.questions, are_parts=True)
        source = next((each for each in questions if each.key == question.source), None)
        values = [(source.describe(key), value) for key, value in question.mapping.items()] if source else []
        if question.otherwise:
            values.append((_("Any other answer"), question.otherwise))
        entries.append(Entry(question, _how(question, source), [str(r) for r in rules if r], values, parts))
    return entries


def _how(question: Question, source: Question | None) -> str:
    if source:
        return _("Not asked. It is worked out from “%s”.") % source.title
    sentences = [str(wording.HOW_ANSWERED[question.type])]
    if span := wording.range_in_words(question):
        sentences.append(f"{span}.")
    if question.type == "turn" and question.points_to != "turn":
        sentences.append(f"{wording.POINTS_TO[question.points_to]}.")
    if question.later_only:
        sentences.append(_("It must come after this one."))
    return " ".join(sentences)
