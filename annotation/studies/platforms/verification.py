"""Asks Prolific whether a plain link's ids are real. Only a clear no turns anyone away."""

import threading
import time

from django.conf import settings
from django.utils.translation import gettext as _

from annotation.models.studies import Study
from annotation.studies.launch.study_id import another_study, sync_error
from annotation.studies.platforms.prolific import Client, ProlificError, Submission, client_for
from common.refusal import Refusal

TIMEOUT_SECONDS = 2
REST_SECONDS = 60

# One thread of a process asks at a time. The rest of a burst walk in, and the next sync checks them.
asking = threading.Lock()
_resting_until: dict[tuple[str, int], float] = {}
# Pairs of a study's id and that of one of its children.
_children: set[tuple[str, str]] = set()


def _find(client: Client, study: Study, submission_id: str) -> Submission | None:
    ours, found = study.platform_study_id, None
    try:
        found = client.submission(submission_id)
    except ProlificError as error:
        if error.status != 404 or not ours:
            raise
    if ours and not (found and found.is_in(ours)):
        # Another account's token or a mistyped id finds nobody, which says nothing about this worker.
        client.check_study(ours)
    return found


def is_confirmed(study: Study, participant_id: str, submission_id: str, *, waits: bool = False) -> bool:
    """False if Prolific was not asked or could not say. Raises `Refusal` if it says no."""
    ours = study.platform_study_id
    asker = (f"{settings.PROLIFIC_URL} {ours}", study.pk)
    is_resting = time.monotonic() < _resting_until.get(asker, 0)
    if is_resting or not asking.acquire(timeout=TIMEOUT_SECONDS if waits else 0):
        return False
    try:
        client = client_for(study.batch.project_id, timeout=TIMEOUT_SECONDS, tries=1)
        found = _find(client, study, submission_id)
        # The lead may have given the id of another part of this worker's quota study.
        is_in_a_part = ours and found and found.parent_study_id and not found.is_in(ours)
        whole = client.whole_study_of(ours) if is_in_a_part else ours
    except ProlificError:
        _resting_until[asker] = time.monotonic() + REST_SECONDS
        return False
    except Refusal:
        return False
    finally:
        asking.release()
    if found is None or found.participant_id not in (participant_id, ""):
        raise Refusal(
            _("Prolific does not know this submission. Go back to Prolific and open the study from there.")
        )
    if ours and not (whole and found.is_in(whole)):
        # A failing sync may mean that the lead gave the id of another of their studies.
        if sync_error(study) or not whole:
            return False
        raise another_study(study, found.whole_study_id)
    if ours and found.parent_study_id.lower() == whole.lower():
        _children.add((ours, found.study_id))
    return found.participant_id == participant_id


def is_same_study(study: Study, named: str, participant_id: str, submission_id: str) -> bool:
    """For a signed link that names another id, as a quota study's may."""
    pair = (study.platform_study_id, named)
    # Where only signed links are taken, no answer turns the worker away, so it is worth a wait.
    waits = study.requires_signed_link
    return (
        pair in _children
        or is_confirmed(study, participant_id, submission_id, waits=waits)
        or pair in _children
    )
