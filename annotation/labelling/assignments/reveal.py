"""Turn-by-turn reveal: the answers so far are settled, and only then is the next turn sent."""

from typing import Any

from django.utils.translation import gettext as _

from annotation.labelling.assignments import leases
from annotation.labelling.assignments.drafts import Draft, NewerWorkExists, drop_texts_if_closed
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models.assignments import Assignment, AssignmentState
from common.refusal import Refusal


def settle(task: AnnotationTask, answers: Any) -> None:
    """Checks the answers on the turns shown, and locks them in the task's assignment. Stores nothing."""
    checked = task.accept(answers)
    task.assignment.locked_turns = len(task.turns)
    task.assignment.locked_answers = [answer for answer in checked if task.is_locked(answer)]
    # A draft that was begun with the whole conversation in view keeps its answers to the later turns.
    later = range(len(task.turns), task.item.conversation.turn_count or 0)
    task.assignment.draft = [
        *checked,
        *(each for each in task.assignment.draft if each.get("turn") in later),
    ]


def reveal_next(task: AnnotationTask, answers: Any, draft: Draft | None = None) -> None:
    assignment = task.assignment
    if assignment.state == AssignmentState.SKIPPED:
        raise Refusal(_("This conversation has been skipped."))
    if not task.has_hidden_turns:
        return
    # Only from the step that the worker saw, so that a repeated request cannot move on twice.
    row = Assignment.objects.filter(pk=assignment.pk, locked_turns=assignment.locked_turns)
    settle(task, answers)
    columns = {name: getattr(assignment, name) for name in ("locked_turns", "locked_answers", "draft")}
    if draft is None:
        if not row.filter(text_version=assignment.text_version).update(**columns) and row.exists():
            raise Refusal(_("The text was masked while these answers were stored. Send them again."))
    elif not row.filter(draft.follows()).update(**columns, **draft.columns(assignment)) and row.exists():
        raise NewerWorkExists
    drop_texts_if_closed(assignment)
    leases.renew_lease(assignment)
    assignment.refresh_from_db(fields=[*columns, "asides", "revision", "turn_seconds"])
