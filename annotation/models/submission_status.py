"""A submission's status, in Prolific's spelling."""

from django.db import models
from django.utils.translation import gettext_lazy as _


class SubmissionStatus(models.TextChoices):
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


HANDED_BACK = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT)
PAID_IN_PART = (SubmissionStatus.PARTIALLY_APPROVED, SubmissionStatus.SCREENED_OUT)
WITHOUT_REWARD = (*HANDED_BACK, SubmissionStatus.REJECTED, *PAID_IN_PART)
