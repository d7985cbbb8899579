"""Turn-by-turn reveal: the answers so far are settled, and only then is the next turn sent."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.labelling.assignments import leases
from annotation.labelling.assignments.drafts import Draft, NewerWorkExists, drop_texts_if_closed
from annotation.labelling.assignments.task import Sheet
from annotation.models.assignments import Assignment, AssignmentState
from common.refusal import Refusal


def settle(sheet: Sheet, answers: Any) -> None:
    """Checks the answers on the turns shown, and locks them in the sheet's assignment. Stores nothing."""
    checked = sheet.accept(answers)
    sheet.assignment.locked_turns = len(sheet.turns)
    sheet.assignment.locked_answers = [answer for answer in checked if sheet.is_locked(answer)]
    # A draft that was begun with the whole conversation in view keeps its answers to the later turns.
    later = range(len(sheet.turns), sheet.item.conversation.turn_count or 0)
    sheet.assignment.draft = [
        *checked,
        *(each for each in sheet.assignment.draft if each.get("turn") in later),
    ]


def reveal_next(sheet: Sheet, answers: Any, draft: Draft | None = None) -> None:
    assignment = sheet.assignment
    if assignment.state == AssignmentState.SKIPPED:
        raise Refusal(_("This conversation has been skipped."))
    if not sheet.has_hidden_turns:
        return
    # Only from the step that the worker saw, so that a repeated request cannot move on twice.
    row = Assignment.objects.filter(pk=assignment.pk, locked_turns=assignment.locked_turns)
    settle(sheet, answers)
    columns = {name: getattr(assignment, name) for name in ("locked_turns", "locked_answers", "draft")}
    if draft is None:
        if not row.filter(text_version=assignment.text_version).update(**columns) and row.exists():
            raise Refusal(_("The text was masked while these answers were stored. Send them again."))
    elif not row.filter(draft.follows()).update(**columns, **draft.columns(assignment)) and row.exists():
        raise NewerWorkExists
    drop_texts_if_closed(assignment)
    leases.renew_lease(assignment)
    assignment.refresh_from_db(fields=[*columns, "asides", "revision", "turn_seconds"])
