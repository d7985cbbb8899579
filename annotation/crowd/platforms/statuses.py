"""A submission's status, in Prolific's spelling."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from annotation.crowd.models import Participation


class Status(models.TextChoices):
    RESERVED = "RESERVED", _("Reserved")
    ACTIVE = "ACTIVE", _("Active")
    PROCESSING = "PROCESSING", _("Processing")
    AWAITING_REVIEW = "AWAITING REVIEW", _("Awaiting review")
    APPROVED = "APPROVED", _("Approved")
    PARTIALLY_APPROVED = "PARTIALLY APPROVED", _("Partly approved")
    REJECTED = "REJECTED", _("Rejected")
    RETURNED = "RETURNED", _("Returned")
    TIMED_OUT = "TIMED-OUT", _("Timed out")
    SCREENED_OUT = "SCREENED OUT", _("Screened out")
    UNKNOWN = "UNKNOWN", _("Unknown")


HANDED_BACK = (Status.RETURNED, Status.TIMED_OUT)
UNDER_WAY = (Status.RESERVED, Status.ACTIVE, Status.PROCESSING)


def read_status(text: object) -> str:
    """Prolific writes spaces, underscores or hyphens, depending on the call."""
    name = str(text).upper().replace(" ", "_").replace("-", "_")
    return Status.__members__.get(name, Status.UNKNOWN).value


def status_in_words(status: str) -> str:
    return str(Status(status).label) if status in Status.values else status


def is_handed_back(participation: Participation) -> bool:
    return participation.platform_status in HANDED_BACK
