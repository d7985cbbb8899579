"""Resolving a large batch once it has finished or closed, so that its export need not count the votes."""

from django.db.models import Exists, OuterRef, Q

from annotation.batches.models import Batch, BatchState, Slot
from annotation.quality.consensus.resolving import resolve_soon
from jobs.models import JobState


def resolve_finished_batches() -> None:
    """A chore."""
    has_room = Exists(Slot.objects.wanted().filter(batch=OuterRef("pk")))
    finished = Batch.objects.filter(Q(state=BatchState.CLOSED) | ~has_room).exclude(state=BatchState.DRAFT)
    # A job that went wrong is started again only for someone who looks.
    for batch in list(finished.exclude(consensus__job__state__in=(JobState.FAILED, JobState.CANCELLED))):
        resolve_soon(batch)
