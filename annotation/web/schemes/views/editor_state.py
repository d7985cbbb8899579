"""What the editor's script is given: the working copy, the engine's rules, its words and a sample chat."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.models.schemes import WorkingCopy
from annotation.schemes import descriptions
from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.questions import ANSWER_KEYS, OWN_FIELDS
from annotation.schemes.engine.rules import MOST_POINTS
from annotation.schemes.engine.yaml_format import MOST_FAULTS, with_lines, write_yaml
from annotation.schemes.working_copies import read_copy
from datasets.formats.records import TurnRecord
from datasets.models import Conversation


def copy_state(copy: WorkingCopy) -> dict[str, Any]:
    reading = read_copy(copy)
    text = write_yaml(copy.data) if copy.yaml is None else copy.yaml
    faults = with_lines(reading.faults[:MOST_FAULTS], text)
    options = parse_source(copy.last_good).options if copy.last_good else {}
    return {
        "revision": copy.revision,
        "data": copy.data,
        "yaml": text,
        "onlyYaml": copy.yaml is not None and reading.is_misshapen,
        "problems": [{"path": f.path, "line": f.line, "message": f.message} for f in faults],
        # It changes when the preview would.
        "preview": copy.last_good and hashlib.sha256(copy.last_good.encode()).hexdigest()[:16],
        "options": [(key, option.title) for key, option in options.items()],
    }


HINTS = {
    "scheme.summary": gettext_lazy("One or two sentences, for whoever chooses a scheme for a batch."),
    "scheme.key": gettext_lazy(
        "Names the scheme in exports and scripts. It cannot change once the scheme is saved."
    ),
    "scheme.citation": gettext_lazy("Where the categories come from."),
    "scheme.compares_replies": gettext_lazy("The page then says so on a turn that has only one."),
    "question.title": gettext_lazy("A short name, such as “Tone”."),
    "question.prompt": gettext_lazy("The question as workers read it. Without one they see the title."),
    "question.help": gettext_lazy("How to decide. Workers can call it up beside the turn."),
    "question.near_miss": gettext_lazy("A case that looks as if it fits, and why it does not."),
    "question.key": gettext_lazy("Names the question in exports."),
    "question.option": gettext_lazy("With an option, the question is asked only in batches that turn it on."),
    "choice.key": gettext_lazy("What exports store for this choice."),
    "choice.near_miss": gettext_lazy("A case that looks like this choice, and what it really is."),
    "option.key": gettext_lazy("Names the option in scripts."),
    "question.otherwise": gettext_lazy("Values are keys: letters, digits, _ and -."),
}
# For the types whose name does not say enough.
TYPE_HINTS = {
    "scores": gettext_lazy("Workers score each part that applies. The others count as 0."),
    "spans": gettext_lazy("Workers select words in the turn, as evidence."),
    "alternative": gettext_lazy(
        "Asked only on turns with regenerated replies. Workers pick one, or call a tie."
    ),
    "persona_line": gettext_lazy("Asked only where the speaker has persona lines."),
    "group": gettext_lazy("Workers add one entry or more, and answer the parts in each."),
    "derived": gettext_lazy("Nobody is asked this. It is filled in from an earlier answer."),
}
WORDS = {
    "scheme": gettext_lazy("About this scheme"),
    "question": gettext_lazy("Question"),
    "choice": gettext_lazy("Choice"),
    "part": gettext_lazy("Part"),
    "parts": gettext_lazy("Parts"),
    "option": gettext_lazy("Option"),
    "untitled": gettext_lazy("Untitled"),
    "optional": gettext_lazy("(optional)"),
    "more": gettext_lazy("More settings"),
    "moreChoice": gettext_lazy("Example, near miss, shortcut and key"),
    "addQuestion": gettext_lazy("Add a question"),
    "addPart": gettext_lazy("Add a part"),
    "addChoice": gettext_lazy("Add a choice"),
    "addOption": gettext_lazy("Add an option"),
    "up": gettext_lazy("Move up"),
    "down": gettext_lazy("Move down"),
    "duplicate": gettext_lazy("Duplicate"),
    "remove": gettext_lazy("Remove"),
    "copyOf": gettext_lazy("{name} (copy)"),
    "removed": gettext_lazy("Removed “{name}”. Undo brings it back."),
    "optionsHint": gettext_lazy("An option is a switch that a batch can turn on, to ask extra questions."),
    "always": gettext_lazy("Always ask it"),
    "none": gettext_lazy("None"),
    "automatic": gettext_lazy("Automatic"),
    "choose": gettext_lazy("Choose one"),
    "dependsOn": gettext_lazy("Only after a certain answer to “{name}”"),
    "ask": gettext_lazy("When to ask it"),
    "test": gettext_lazy("Ask it if that answer"),
    "is": gettext_lazy("is one of these"),
    "isNot": gettext_lazy("is none of these"),
    "answers": gettext_lazy("Answers"),
    "yes": gettext_lazy("Yes"),
    "no": gettext_lazy("No"),
    "conditional": gettext_lazy("has a condition"),
    "noSource": gettext_lazy("Add a question with one choice above this one, about the same thing."),
    "line": gettext_lazy("Line {number}"),
    "problemCount": gettext_lazy("To fix: {number}"),
    "saving": gettext_lazy("Keeping your changes…"),
    "kept": gettext_lazy("Changes kept"),
    "unkept": gettext_lazy("Changes not kept yet"),
    "offline": gettext_lazy(
        "The server cannot be reached. Your changes are still on this page, and it keeps trying."
    ),
    "gone": gettext_lazy("This working copy has been saved or discarded in another tab or browser."),
    "notYet": gettext_lazy("That has to wait until your changes have reached the server."),
}


def _pairs(names: Mapping[str, Any]) -> list[tuple[str, Any]]:
    return list(names.items())


def editor_words() -> dict[str, Any]:
    return {
        "words": WORDS,
        "hints": HINTS,
        "labels": descriptions.FIELDS,
        "types": _pairs(descriptions.TYPES),
        "typeHints": TYPE_HINTS,
        "about": _pairs(descriptions.ABOUT),
        "needs": _pairs(descriptions.NEEDS),
        "pointsTo": _pairs(descriptions.POINTS_TO),
        "ownFields": {kind: list(fields) for kind, fields in OWN_FIELDS.items()},
        "shortcuts": list(ANSWER_KEYS),
        "mostPoints": MOST_POINTS,
    }


def sample_chat(scheme: Scheme) -> tuple[Conversation, list[TurnRecord]]:
    texts = [
        _("You are Orla, who runs the island ferry. Is there a boat tonight?"),
        _("One more, at seven, if the wind holds off. Bring a coat: the cabin heater has given up."),
        _("Can I take my bicycle?"),
        _("As an AI, I do not operate a ferry. Please check with your local transport provider."),
    ]
    turns: list[TurnRecord] = [
        {
            "role": ("user", "assistant")[index % 2],
            "text": text,
            "speaker": None,
            "alternatives": [],
            "meta": {},
            "masks": [],
        }
        for index, text in enumerate(texts)
    ]
    needs = {need for question in scheme.walk() for need in question.all_needs}
    if "alternatives" in needs:
        other = _("Of course. Lash it to the rail by the crates, and it rides free.")
        turns[-1]["alternatives"] = [{"text": other, "meta": {}}]
    persona = {
        "speaker": "assistant",
        "kind": "persona",
        "explicit": "implicit_persona" not in needs,
        "lines": [_("I have run the ferry for twenty years."), _("I never charge for bicycles.")],
        "attributes": {},
    }
    personas = [persona] if "persona_lines" in needs else []
    return Conversation(name="sample", personas=personas, turn_count=len(turns)), turns
