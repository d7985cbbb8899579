"""A scheme's questions as the page's controls. They are sent once, and the page copies them to each turn."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from annotation.models.batches import Batch
from annotation.schemes.catalogue import parse_source
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.answers import is_on
from annotation.schemes.engine.questions import ANSWER_KEYS

_LETTERS = [key for key in ANSWER_KEYS if key.isalpha()]
# A choice such as "3" or "3: Often".
_NUMBERED = re.compile(r"([-+]?\d+)(\s*[:=].*|[.)]\s.*|\s+[-(\u2013].*)?")


@dataclass(frozen=True)
class Chip:
    value: Any
    name: str
    key: str
    meaning: str = ""


@dataclass(frozen=True)
class Control:
    question: Question
    chips: list[Chip]
    parts: list["Control"] = field(default_factory=list)

    @property
    def template(self) -> str:
        question = self.question
        if question.type == "scale" and len(question.points) == len(question.values):
            return "work/controls/described_scale.html"
        shared = {"boolean": "choice", "multi": "choice", "persona_line": "list", "turn": "list"}
        return f"work/controls/{shared.get(question.type, question.type)}.html"

    @property
    def has_letter_keys(self) -> bool:
        return any(chip.key != chip.name for chip in self.chips)

    @property
    def ends(self) -> list[Chip]:
        """The lowest and the highest point, where they have words."""
        return [chip for chip in (self.chips[0], self.chips[-1]) if chip.meaning]

    @property
    def shares_ends(self) -> bool:
        return all(part.ends == self.parts[0].ends for part in self.parts)

    @property
    def rows(self) -> list[tuple["Control", Chip]]:
        return list(zip(self.parts, self.chips, strict=True))

    def as_data(self) -> dict[str, Any]:
        data = self.question.model_dump(
            include={"key", "type", "required", "when", "points_to", "later_only"}
        )
        chips = [{"value": chip.value, "key": chip.key} for chip in self.chips]
        return data | {"chips": chips, "parts": [part.as_data() for part in self.parts]}


def chips_of(question: Question) -> list[Chip]:
    if question.type == "boolean":
        return [Chip(True, _("Yes"), "y"), Chip(False, _("No"), "n")]
    if question.type == "scale":
        keys = _number_keys(list(question.values))
        return [
            Chip(point, str(point), key, question.points.get(point, ""))
            for point, key in zip(question.values, keys, strict=True)
        ]
    return [
        Chip(choice.key, choice.name, key, choice.definition)
        for choice, key in zip(question.choices, _choice_keys(question), strict=True)
    ]


def _choice_keys(question: Question) -> list[str]:
    shortcuts = [choice.shortcut for choice in question.choices]
    names = (_NUMBERED.fullmatch(choice.name.replace("\u2212", "-")) for choice in question.choices)
    numbers = [int(name[1]) if name else None for name in names]
    if any(number is not None for number in numbers):
        return _number_keys(numbers, [key if key.isalpha() else "" for key in shortcuts])
    spare = (key for key in ANSWER_KEYS if key not in shortcuts)
    return [shortcut or next(spare, "") for shortcut in shortcuts]


def _number_keys(numbers: Sequence[int | None], shortcuts: Sequence[str] = ()) -> list[str]:
    """A digit gives its own number and no other. 10 is on T, and the rest get the other letters."""
    keys = list(shortcuts) or [""] * len(numbers)
    for index, number in enumerate(numbers):
        own = "t" if number == 10 else str(number)
        if len(own) == 1 and not keys[index] and own not in keys:
            keys[index] = own
    spare = (key for key in _LETTERS if key not in keys)
    return [key or next(spare, "") for key in keys]


def controls_of(questions: list[Question], options: tuple[str, ...]) -> list[Control]:
    controls = []
    for question in questions:
        if question.type == "scores":
            # An unpicked part is the 0, so the page offers only the points above it.
            parts = [part.model_copy(update={"min": 1}) for part in question.questions]
            picks = [Chip(part.key, part.title, key) for part, key in zip(parts, ANSWER_KEYS, strict=False)]
            control = Control(question, picks, [Control(part, chips_of(part)) for part in parts])
        else:
            control = Control(question, chips_of(question), controls_of(question.questions, options))
        if question.type != "derived" and is_on(question, options):
            controls.append(control)
    return controls


def render_controls(scheme: Scheme, options: tuple[str, ...]) -> SafeString:
    controls = controls_of(scheme.questions, options)
    fields = [part for control in controls if control.question.type == "group" for part in control.parts]
    context = {"controls": controls + fields, "data": [control.as_data() for control in controls]}
    return render_to_string("work/_controls.html", context)


@lru_cache(maxsize=64)
def _cached(source: str, options: tuple[str, ...], language: str) -> SafeString:
    return render_controls(parse_source(source), options)


def controls_for(batch: Batch) -> SafeString:
    return _cached(batch.scheme.source, tuple(batch.options), get_language())
