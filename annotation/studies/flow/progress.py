"""What finished work adds to a participation, and the end of that work."""

from django.db import transaction
from django.utils import timezone

from annotation.labelling.assignments.enrolments import has_met_quota
from annotation.models.studies import Outcome, Participation, Step
from annotation.studies.flow import labelling, transitions, work
from annotation.studies.flow.recount import leave_out_late_work


def count_work(participation: Participation, *, items: int = 0, turns: int = 0) -> None:
    """A skip or a revision adds only its time. Call with the worker locked."""
    participation.refresh_from_db(fields=["items_done", "turns_done", "work_seconds", "left_out"])
    if participation.left_out:
        leave_out_late_work(participation)
    participation.items_done += items
    participation.turns_done += turns
    participation.work_seconds = max(participation.work_seconds, labelling.seconds_spent(participation))
    participation.last_seen_at = timezone.now()
    participation.save(update_fields=["items_done", "turns_done", "work_seconds", "last_seen_at"])


def end_at_quota(participation: Participation) -> None:
    """Call with the worker locked."""
    if has_met_quota(participation):
        transitions.end(participation, Outcome.COMPLETED)


@transaction.atomic
def count_piece(participation: Participation, *, turns: int, seconds: float, pieces: int = 1) -> None:
    """Takes their totals so far, not what is new, which makes it safe to repeat. No figure goes down.

    `pieces` counts conversations. With 0, only time is counted, as for a wait that found no partner.
    """
    transitions.lock(participation)
    participation.items_done = max(participation.items_done, pieces)
    participation.turns_done = max(participation.turns_done, turns)
    participation.work_seconds = max(participation.work_seconds, seconds, work.seconds_spent(participation))
    participation.last_seen_at = timezone.now()
    participation.save(update_fields=["items_done", "turns_done", "work_seconds", "last_seen_at"])


def finish_work(participation: Participation) -> None:
    """On to the survey or the code: the completion code if a piece was counted, else that for no work."""
    transitions.advance(participation, done=Step.WORK)
