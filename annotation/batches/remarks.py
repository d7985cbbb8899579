"""What workers have told the lead about conversations: flags and skips."""

from django.db.models import Exists, OuterRef, QuerySet

from annotation.batches.models import Batch
from annotation.workbench.models import Assignment, AssignmentState, Flag


def flags_of(batch: Batch) -> QuerySet[Flag]:
    # Starts from the few flags. Given a join, SQLite starts from every assignment.
    in_batch = Assignment.objects.filter(pk=OuterRef("assignment"), enrolment__batch=batch)
    return (
        Flag.objects.filter(Exists(in_batch))
        .select_related("assignment__enrolment__annotator", "assignment__item__conversation")
        .defer("assignment__draft")
        .order_by("-pk")
    )


def skips_of(batch: Batch) -> QuerySet[Assignment]:
    """Includes those with `declined_warning`, which count against nobody."""
    return (
        Assignment.objects.filter(enrolment__batch=batch, state=AssignmentState.SKIPPED)
        .select_related("enrolment__annotator", "item__conversation")
        .defer("draft")
        .order_by("-finished_at", "pk")
    )
