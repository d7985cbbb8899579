"""Autosave. A draft is whatever the page holds, unchecked: it has to fit the scheme only at a submit."""

import json
from typing import Annotated, Any, Self

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, field_validator

from annotation.labelling.assignments.leases import renew_lease
from annotation.labelling.assignments.span_offsets import move_answers
from annotation.labelling.assignments.statements import replace_draft
from annotation.labelling.batches.draft_texts import drop_unmasked_texts
from annotation.models.assignments import Assignment, AssignmentState
from annotation.models.batches import BatchState
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.size import check_size, fits_any_item
from common.refusal import Refusal
from datasets.formats.storable_text import storable_json

Revision = Annotated[int, Field(ge=0, lt=2**31 - 2)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class NewerWorkExists(Refusal):
    def __init__(self) -> None:
        super().__init__(
            _("This conversation was changed in another tab. Check the answers and submit again.")
        )


class ExtraAnswer(BaseModel):
    """Saved with the answers, but never a label: a paste mark, or the answer to an attention check."""

    turn: Annotated[int, Field(ge=0, lt=2**31)] | None
    question: str = Field(pattern=r"^@[!-~]{1,220}$")
    value: bool | Annotated[str, Field(pattern=r"^[a-z0-9]{1,10}$")]


class Draft(BaseModel):
    """What a tab sends. `revision` rises with each request; `base` is the last that it knows is stored."""

    answers: list[dict[str, Any]]
    asides: list[ExtraAnswer] = []
    writer: str = Field(pattern=r"^[a-z0-9]{1,40}$")
    revision: Revision
    base: Revision
    # With reveal, how many turns were settled when the tab drew the item.
    locked_turns: int = 0
    # The assignment's, when the tab drew the text that its spans point into.
    text_version: Revision = 0
    seconds: dict[Annotated[str, Field(pattern=r"^([0-9]{1,6}|all)$")], Seconds] = {}

    @classmethod
    def parse(cls, text: str | bytes, scheme: Scheme, turn_count: int) -> Self:
        """Raises ValueError, or AnswersTooLarge for more than an item of that length can have."""
        sent = text.encode() if isinstance(text, str) else text
        check_size(sent, scheme, turn_count)
        return cls._parse(sent)

    @classmethod
    def parse_if_small(cls, sent: bytes) -> Self | None:
        """For before its item is known."""
        try:
            return cls._parse(sent) if fits_any_item(sent) else None
        except ValueError:
            return None

    @classmethod
    def _parse(cls, sent: bytes) -> Self:
        try:
            return cls.model_validate(json.loads(sent.decode()))
        except RecursionError:
            raise ValueError("nested too deeply") from None

    @field_validator("answers")
    @classmethod
    def _can_be_stored(cls, answers: list[dict[str, Any]]) -> Any:
        return storable_json(answers)

    def caught_up(self, assignment: Assignment) -> Self:
        """This draft with its spans moved to the text as it now stands."""
        if self.text_version == assignment.text_version:
            return self
        answers = move_answers(self.answers, assignment.text_moves[self.text_version :])
        return self.model_copy(update={"answers": answers, "text_version": assignment.text_version})

    def write(self, assignment: Assignment, **columns: Any) -> bool:
        """Stores the columns with this draft's own. False if it comes too late to replace what is there."""
        return replace_draft(assignment.pk, self, columns | self.columns(assignment))

    def follows(self) -> Q:
        """Rows that it may replace: not those from a later request, nor another tab's unseen work."""
        has_seen = Q(writer=self.writer) | Q(revision=self.base)
        return has_seen & Q(revision__lt=self.revision, text_version=self.text_version)

    def columns(self, assignment: Assignment) -> dict[str, Any]:
        elapsed = (timezone.now() - assignment.claimed_at).total_seconds()
        return {
            "revision": self.revision,
            "writer": self.writer,
            "asides": [aside.model_dump() for aside in self.asides],
            "turn_seconds": self.seconds,
            "active_seconds": min(sum(self.seconds.values()), elapsed),
        }


def stored_draft(assignment: Assignment) -> dict[str, Any]:
    stored = {
        "answers": assignment.draft,
        "revision": assignment.revision,
        "seconds": assignment.turn_seconds,
    }
    return stored | ({"asides": assignment.asides} if assignment.asides else {})


def save_draft(assignment: Assignment, draft: Draft) -> bool:
    """False when newer work is stored, which the page then merges with its own."""
    draft = draft.caught_up(assignment)
    if not draft.write(assignment, draft=draft.answers):
        return False
    drop_texts_if_closed(assignment)
    if assignment.state == AssignmentState.ACTIVE:
        renew_lease(assignment)
    return True


def drop_texts_if_closed(assignment: Assignment) -> None:
    """A page that was open at the close goes on sending what was typed."""
    batch = assignment.enrolment.batch
    if batch.state == BatchState.CLOSED:
        drop_unmasked_texts(Assignment.objects.filter(pk=assignment.pk), scheme_of(batch.scheme))


class ItemErased(Refusal):
    def __init__(self) -> None:
        super().__init__(
            _("This conversation has been erased. Nothing counts against you. Take the next one.")
        )


def unless_erased(assignment: Assignment) -> Assignment:
    if assignment.item.is_erased:
        raise ItemErased
    return assignment
