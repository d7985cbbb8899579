"""What a submit sets off besides saving its answers."""

from annotation.quality.workers.adaptive import add_rater_if_unsure
from annotation.quality.workers.rules import apply_rules
from annotation.workbench.models import Assignment


def after_submit(assignment: Assignment) -> None:
    """Called in the submit's transaction, with the worker locked and the annotation written."""
    batch = assignment.enrolment.batch
    if batch.pause_rules:
        apply_rules(assignment)
    # Last, so that the item's lock is held briefly.
    if batch.max_raters and not assignment.is_surplus:
        add_rater_if_unsure(batch, assignment.item_id)
