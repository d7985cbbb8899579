"""What a worker meets when the conversation that they have open is erased."""

from django.utils.translation import gettext as _

from annotation.models.assignments import Assignment
from common.refusal import Refusal


class ItemErased(Refusal):
    def __init__(self) -> None:
        super().__init__(
            _("This conversation has been erased. Nothing counts against you. Take the next one.")
        )


def unless_erased(assignment: Assignment) -> Assignment:
    if assignment.item.is_erased:
        raise ItemErased
    return assignment
