"""A submission's status, in Prolific's spelling."""

from annotation.models.studies import Participation
from annotation.models.submission_status import HANDED_BACK, SubmissionStatus

UNDER_WAY = (SubmissionStatus.RESERVED, SubmissionStatus.ACTIVE, SubmissionStatus.PROCESSING)


def read_status(text: object) -> str:
    """Prolific writes spaces, underscores or hyphens, depending on the call."""
    name = str(text).upper().replace(" ", "_").replace("-", "_")
    return SubmissionStatus.__members__.get(name, SubmissionStatus.UNKNOWN).value


def status_in_words(status: str) -> str:
    return str(SubmissionStatus(status).label) if status in SubmissionStatus.values else status


def is_handed_back(participation: Participation) -> bool:
    return participation.platform_status in HANDED_BACK
