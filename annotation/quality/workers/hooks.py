"""What a submit sets off besides saving its answers."""

from annotation.workbench.models import Assignment


def after_submit(assignment: Assignment) -> None:
    """Called in the submit's transaction, with the worker locked and the annotation written."""
