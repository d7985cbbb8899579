"""What gathered conversations add to a participation, and its end."""

from django.db import transaction
from django.utils import timezone

from annotation.models.studies import Participation, Step
from annotation.studies.flow import transitions, work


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
