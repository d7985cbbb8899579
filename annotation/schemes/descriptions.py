"""A scheme in plain words, for the codebook, the editor and the difference between versions."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext, gettext_lazy
from django.utils.translation import gettext as _

from annotation.schemes.engine import Question, Scheme

TYPES = {
    "choice": gettext_lazy("One choice"),
    "multi": gettext_lazy("Several choices"),
    "boolean": gettext_lazy("Yes or no"),
    "scale": gettext_lazy("Scale"),
    "scores": gettext_lazy("Several scores"),
    "number": gettext_lazy("Whole number"),
    "date": gettext_lazy("Date"),
    "text": gettext_lazy("Free text"),
    "spans": gettext_lazy("Marked passages"),
    "turn": gettext_lazy("Pointer to a turn"),
    "persona_line": gettext_lazy("Pointer to a persona line"),
    "alternative": gettext_lazy("Best of the alternatives"),
    "group": gettext_lazy("Repeated group"),
    "derived": gettext_lazy("Worked-out value"),
}
HOW_ANSWERED = {
    "choice": gettext_lazy("Choose one."),
    "multi": gettext_lazy("Choose all that apply."),
    "boolean": gettext_lazy("Answer yes or no."),
    "scale": gettext_lazy("Choose a point on the scale."),
    "scores": gettext_lazy("Score each part that applies. The others count as 0."),
    "number": gettext_lazy("Give a whole number."),
    "date": gettext_lazy("Give a date."),
    "text": gettext_lazy("Write an answer."),
    "spans": gettext_lazy("Mark passages in the turn's text."),
    "turn": gettext_lazy("Point to a turn."),
    "persona_line": gettext_lazy("Point to a line of the speaker's persona."),
    "alternative": gettext_lazy("Choose among the reply and its alternatives, or call a tie."),
    "group": gettext_lazy("Add one entry or more, and answer the parts in each."),
    "derived": gettext_lazy("Not asked. It is worked out from an earlier answer."),
}
ABOUT = {
    "assistant": gettext_lazy("On each AI turn"),
    "user": gettext_lazy("On each human turn"),
    "turn": gettext_lazy("On every turn"),
    "conversation": gettext_lazy("Once for the conversation"),
    "person": gettext_lazy("Once about the person"),
}
NEEDS = {
    "alternatives": gettext_lazy("Only where a reply has alternatives"),
    "persona_lines": gettext_lazy("Only where the speaker has persona lines"),
    "implicit_persona": gettext_lazy("Only where no persona is spelt out"),
}
POINTS_TO = {
    "turn": gettext_lazy("Any turn"),
    "user": gettext_lazy("A human turn"),
    "assistant": gettext_lazy("An AI turn"),
}
FIELDS = {
    "key": gettext_lazy("Key"),
    "version": gettext_lazy("Version"),
    "title": gettext_lazy("Title"),
    "summary": gettext_lazy("Summary"),
    "citation": gettext_lazy("Citation"),
    "compares_replies": gettext_lazy("Judging needs several replies"),
    "options": gettext_lazy("Options"),
    "questions": gettext_lazy("Questions"),
    "type": gettext_lazy("Type of answer"),
    "prompt": gettext_lazy("Wording"),
    "help": gettext_lazy("Guidance"),
    "example": gettext_lazy("Example"),
    "near_miss": gettext_lazy("Near miss"),
    "about": gettext_lazy("Where it is asked"),
    "required": gettext_lazy("An answer is required"),
    "when": gettext_lazy("Condition"),
    "option": gettext_lazy("Option"),
    "needs": gettext_lazy("Data needed"),
    "choices": gettext_lazy("Choices"),
    "name": gettext_lazy("Name"),
    "definition": gettext_lazy("Definition"),
    "shortcut": gettext_lazy("Shortcut"),
    "min": gettext_lazy("Lowest value"),
    "max": gettext_lazy("Highest value"),
    "points": gettext_lazy("What the points mean"),
    "points_to": gettext_lazy("Points to"),
    "later_only": gettext_lazy("Later turns only"),
    "source": gettext_lazy("Worked out from"),
    "mapping": gettext_lazy("Value for each answer"),
    "otherwise": gettext_lazy("Value for other answers"),
}


def condition_in_words(question: Question, siblings: Sequence[Question]) -> str:
    if (when := question.when) is None:
        return ""
    target = next(each for each in siblings if each.key == when.question)
    answers = gettext(" or ").join(f"“{target.describe(answer)}”" for answer in when.is_ or when.is_not)
    if when.is_:
        words = gettext("Only if the answer to “%(question)s” is %(answers)s")
    else:
        words = gettext("Only if “%(question)s” has an answer other than %(answers)s")
    return words % {"question": target.title, "answers": answers}


def range_in_words(question: Question) -> str:
    if question.type not in ("scale", "number"):
        return ""
    return gettext("From %(min)s to %(max)s") % {"min": f"{question.min:,}", "max": f"{question.max:,}"}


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
            "" if are_parts else ABOUT[question.about],
            condition_in_words(question, questions),
            *(NEEDS[need] for need in dict.fromkeys(question.all_needs)),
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
    sentences = [str(HOW_ANSWERED[question.type])]
    if span := range_in_words(question):
        sentences.append(f"{span}.")
    if question.type == "turn" and question.points_to != "turn":
        sentences.append(f"{POINTS_TO[question.points_to]}.")
    if question.later_only:
        sentences.append(_("It must come after this one."))
    return " ".join(sentences)
