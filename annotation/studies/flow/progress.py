"""What finished work adds to a participation. Call both with the worker locked."""

from django.utils import timezone

from annotation.labelling.assignments.gate import has_met_quota
from annotation.models.studies import Outcome, Participation
from annotation.studies.flow import labelling, transitions
from annotation.studies.flow.recount import leave_out_late_work


def count_work(participation: Participation, *, items: int = 0, turns: int = 0) -> None:
    """A skip or a revision adds only its time."""
    participation.refresh_from_db(fields=["items_done", "turns_done", "work_seconds", "left_out"])
    if participation.left_out:
        leave_out_late_work(participation)
    participation.items_done += items
    participation.turns_done += turns
    participation.work_seconds = max(participation.work_seconds, labelling.seconds_spent(participation))
    participation.last_seen_at = timezone.now()
    participation.save(update_fields=["items_done", "turns_done", "work_seconds", "last_seen_at"])


def end_at_quota(participation: Participation) -> None:
    if has_met_quota(participation):
        transitions.end(participation, Outcome.COMPLETED)
