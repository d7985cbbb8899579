"""What the editor's script needs to draw its forms: the engine's rules, and every word it shows."""

from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_lazy as _

from annotation.schemes import wording
from annotation.schemes.engine.definition import ANSWER_KEYS, OWN_FIELDS
from annotation.schemes.engine.rules import MOST_POINTS

HINTS = {
    "scheme.summary": _("One or two sentences, for whoever chooses a scheme for a batch."),
    "scheme.key": _("Names the scheme in exports and scripts. It cannot change once the scheme is saved."),
    "scheme.citation": _("Where the categories come from."),
    "scheme.compares_replies": _("The page then says so on a turn that has only one."),
    "question.title": _("A short name, such as “Tone”."),
    "question.prompt": _("The question as workers read it. Without one they see the title."),
    "question.help": _("How to decide. Workers can call it up beside the turn."),
    "question.near_miss": _("A case that looks as if it fits, and why it does not."),
    "question.key": _("Names the question in exports."),
    "question.option": _("With an option, the question is asked only in batches that turn it on."),
    "choice.key": _("What exports store for this choice."),
    "choice.near_miss": _("A case that looks like this choice, and what it really is."),
    "option.key": _("Names the option in scripts."),
    "question.otherwise": _("Values are keys: letters, digits, _ and -."),
}
# For the types whose name does not say enough.
TYPE_HINTS = {
    "scores": _("Workers score each part that applies. The others count as 0."),
    "spans": _("Workers select words in the turn, as evidence."),
    "alternative": _("Asked only on turns with regenerated replies. Workers pick one, or call a tie."),
    "persona_line": _("Asked only where the speaker has persona lines."),
    "group": _("Workers add one entry or more, and answer the parts in each."),
    "derived": _("Nobody is asked this. It is filled in from an earlier answer."),
}
WORDS = {
    "scheme": _("About this scheme"),
    "question": _("Question"),
    "choice": _("Choice"),
    "part": _("Part"),
    "parts": _("Parts"),
    "option": _("Option"),
    "untitled": _("Untitled"),
    "optional": _("(optional)"),
    "more": _("More settings"),
    "moreChoice": _("Example, near miss, shortcut and key"),
    "addQuestion": _("Add a question"),
    "addPart": _("Add a part"),
    "addChoice": _("Add a choice"),
    "addOption": _("Add an option"),
    "up": _("Move up"),
    "down": _("Move down"),
    "duplicate": _("Duplicate"),
    "remove": _("Remove"),
    "copyOf": _("{name} (copy)"),
    "removed": _("Removed “{name}”. Undo brings it back."),
    "optionsHint": _("An option is a switch that a batch can turn on, to ask extra questions."),
    "always": _("Always ask it"),
    "none": _("None"),
    "automatic": _("Automatic"),
    "choose": _("Choose one"),
    "dependsOn": _("Only after a certain answer to “{name}”"),
    "ask": _("When to ask it"),
    "test": _("Ask it if that answer"),
    "is": _("is one of these"),
    "isNot": _("is none of these"),
    "answers": _("Answers"),
    "yes": _("Yes"),
    "no": _("No"),
    "conditional": _("has a condition"),
    "noSource": _("Add a question with one choice above this one, about the same thing."),
    "line": _("Line {number}"),
    "problemCount": _("To fix: {number}"),
    "saving": _("Keeping your changes…"),
    "kept": _("Changes kept"),
    "unkept": _("Changes not kept yet"),
    "offline": _("The server cannot be reached. Your changes are still on this page, and it keeps trying."),
    "gone": _("This working copy has been saved or discarded in another tab or browser."),
    "notYet": _("That has to wait until your changes have reached the server."),
}


def _pairs(names: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return list(names.items())


def editor_words() -> dict[str, Any]:
    return {
        "words": WORDS,
        "hints": HINTS,
        "labels": wording.FIELDS,
        "types": _pairs(wording.TYPES),
        "typeHints": TYPE_HINTS,
        "about": _pairs(wording.ABOUT),
        "needs": _pairs(wording.NEEDS),
        "pointsTo": _pairs(wording.POINTS_TO),
        "ownFields": {kind: list(fields) for kind, fields in OWN_FIELDS.items()},
        "shortcuts": list(ANSWER_KEYS),
        "mostPoints": MOST_POINTS,
    }
