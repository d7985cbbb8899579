"""Where in a conversation a gold may go, and which answers fit there."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from annotation.labelling.assignments.task import AnnotationTask
from annotation.labelling.batches.samples import WHOLE, Window, cut
from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Item
from annotation.schemes.engine import Question
from annotation.schemes.engine.questions import TIE
from annotation.schemes.engine.values import FITTERS, Place, Unfit, is_blank
from common.refusal import Refusal
from datasets.formats.alternatives import reply_numbers
from datasets.models import Conversation, Turn

MAX_ACCEPTED = 100
DEFAULT_OVERLAP = 0.5


def can_be_gold(question: Question) -> bool:
    return question.about != "person" and not question.is_free_text and question.type != "group"


@dataclass
class Places:
    """A conversation as the batch's workers get it, so that no gold is set where nothing is asked."""

    batch: Batch
    conversation: Conversation
    _tasks: dict[Window, AnnotationTask] = field(default_factory=dict)

    @cached_property
    def windows(self) -> list[Window]:
        if not self.batch.window:
            return [WHOLE]
        turns = Turn.objects.filter(conversation=self.conversation).order_by("index")
        return cut(list(turns.values_list("role", flat=True)), self.batch.window)

    def window_of(self, turn: int | None) -> Window:
        return next(w for w in self.windows if w[1] is None or (turn is not None and turn < w[1]))

    def task(self, turn: int | None) -> AnnotationTask:
        start, end = window = self.window_of(turn)
        if window not in self._tasks:
            item = Item(conversation=self.conversation, start=start, end=end)
            all_revealed = Assignment(locked_turns=self.conversation.turn_count)
            self._tasks[window] = AnnotationTask(self.batch, item, all_revealed)
        return self._tasks[window]

    def questions(self, turn: int | None) -> dict[str, Question]:
        asked = self.task(turn).questions.get(turn, [])
        leaves = [leaf for each in asked for leaf in (each.questions if each.type == "scores" else [each])]
        known = self.task(turn).scheme.leaves
        return {leaf.key: known[leaf.key] for leaf in leaves if can_be_gold(known[leaf.key])}

    def place(self, turn: int | None) -> Place:
        return Place(self.task(turn).turns, turn, self.conversation.personas)

    def checked(self, turn: int | None, key: str, accepted: Any, tolerance: float) -> tuple[list[Any], float]:
        """The accepted answers and the tolerance, as they are stored."""
        question = self._question(turn, key)
        if not isinstance(accepted, list) or not accepted or any(map(is_blank, accepted)):
            raise Refusal(_("Give at least one accepted answer, and no empty one."))
        if len(accepted) > MAX_ACCEPTED:
            raise Refusal(_("A gold can have at most %(most)d accepted answers.") % {"most": MAX_ACCEPTED})
        try:
            values = [fitted(question, value, self.place(turn)) for value in accepted]
        except Unfit as unfit:
            words = _("An accepted answer to “%(question)s” %(fault)s.")
            raise Refusal(words % {"question": question.key, "fault": unfit}) from None
        distinct = [value for index, value in enumerate(values) if value not in values[:index]]
        return distinct, _checked_tolerance(question, tolerance)

    def _question(self, turn: int | None, key: str) -> Question:
        if turn is not None and not 0 <= turn < self.conversation.turn_count:
            raise Refusal(_("This conversation has no such turn."))
        question = self.task(turn).scheme.leaves.get(key)
        if question is None:
            raise Refusal(_("The batch's scheme has no such question."))
        if not can_be_gold(question):
            words = _("“%(question)s” cannot be gold, since its answers cannot be marked right or wrong.")
            raise Refusal(words % {"question": key})
        if key not in self.questions(turn):
            raise Refusal(_("Workers are not asked “%(question)s” there.") % {"question": key})
        return question


def fitted(question: Question, value: Any, place: Place) -> Any:
    value = FITTERS["choice" if question.type == "derived" else question.type](question, value, place)
    if question.type == "alternative" and value not in reply_choices(place):
        raise Unfit("must be a reply that workers are shown")
    return value


def reply_choices(place: Place) -> list[int | str]:
    """An edited prompt keeps its number, but is no candidate."""
    metas = (other["meta"] for other in place.turn["alternatives"])
    return [0, *reply_numbers(place.turn["role"], metas), TIE]


def _checked_tolerance(question: Question, tolerance: float) -> float:
    if not math.isfinite(tolerance) or tolerance < 0:
        raise Refusal(_("The tolerance must be 0 or more."))
    if question.type == "spans":
        if tolerance > 1:
            raise Refusal(_("The least overlap must be from 0 to 1."))
        # A least overlap of nothing would pass any answer.
        return tolerance or DEFAULT_OVERLAP
    if tolerance and question.type not in ("scale", "number"):
        raise Refusal(_("Only scales, numbers and spans can have a tolerance."))
    if tolerance and tolerance >= question.max - question.min:
        raise Refusal(_("That tolerance is so wide that every answer would be right."))
    return tolerance
