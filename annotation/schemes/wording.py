"""A scheme's terms in plain words, for the codebook, the editor and the difference between versions."""

from collections.abc import Sequence

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.schemes.engine import Question

TYPES = {
    "choice": _("One choice"),
    "multi": _("Several choices"),
    "boolean": _("Yes or no"),
    "scale": _("Scale"),
    "scores": _("Several scores"),
    "number": _("Whole number"),
    "date": _("Date"),
    "text": _("Free text"),
    "spans": _("Marked passages"),
    "turn": _("Pointer to a turn"),
    "persona_line": _("Pointer to a persona line"),
    "alternative": _("Best of the alternatives"),
    "group": _("Repeated group"),
    "derived": _("Worked-out value"),
}
HOW_ANSWERED = {
    "choice": _("Choose one."),
    "multi": _("Choose all that apply."),
    "boolean": _("Answer yes or no."),
    "scale": _("Choose a point on the scale."),
    "scores": _("Score each part that applies. The others count as 0."),
    "number": _("Give a whole number."),
    "date": _("Give a date."),
    "text": _("Write an answer."),
    "spans": _("Mark passages in the turn's text."),
    "turn": _("Point to a turn."),
    "persona_line": _("Point to a line of the speaker's persona."),
    "alternative": _("Choose among the reply and its alternatives, or call a tie."),
    "group": _("Add one entry or more, and answer the parts in each."),
    "derived": _("Not asked. It is worked out from an earlier answer."),
}
ABOUT = {
    "assistant": _("On each AI turn"),
    "user": _("On each human turn"),
    "turn": _("On every turn"),
    "conversation": _("Once for the conversation"),
    "person": _("Once about the person"),
}
NEEDS = {
    "alternatives": _("Only where a reply has alternatives"),
    "persona_lines": _("Only where the speaker has persona lines"),
    "implicit_persona": _("Only where no persona is spelt out"),
}
POINTS_TO = {"turn": _("Any turn"), "user": _("A human turn"), "assistant": _("An AI turn")}
FIELDS = {
    "key": _("Key"),
    "version": _("Version"),
    "title": _("Title"),
    "summary": _("Summary"),
    "citation": _("Citation"),
    "compares_replies": _("Judging needs several replies"),
    "options": _("Options"),
    "questions": _("Questions"),
    "type": _("Type of answer"),
    "prompt": _("Wording"),
    "help": _("Guidance"),
    "example": _("Example"),
    "near_miss": _("Near miss"),
    "about": _("Where it is asked"),
    "required": _("An answer is required"),
    "when": _("Condition"),
    "option": _("Option"),
    "needs": _("Data needed"),
    "choices": _("Choices"),
    "name": _("Name"),
    "definition": _("Definition"),
    "shortcut": _("Shortcut"),
    "min": _("Lowest value"),
    "max": _("Highest value"),
    "points": _("What the points mean"),
    "points_to": _("Points to"),
    "later_only": _("Later turns only"),
    "source": _("Worked out from"),
    "mapping": _("Value for each answer"),
    "otherwise": _("Value for other answers"),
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
