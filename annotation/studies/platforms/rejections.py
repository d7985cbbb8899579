"""Asks a worker to return a submission, or rejects it."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.audit import record
from accounts.models import User
from annotation.models.studies import Participation
from annotation.models.submission_status import SubmissionStatus
from annotation.studies.platforms.keys import IMPATIENT
from annotation.studies.platforms.prolific import Client, Unavailable
from annotation.studies.platforms.rejection_reasons import RejectionReason, rejection_reasons_for
from annotation.studies.platforms.statuses import status_in_words
from annotation.studies.platforms.sync import client_of, note_submission
from common.refusal import Refusal

MAX_NOTE = 1000


def _ground(participation: Participation, key: str) -> RejectionReason:
    grounds = {ground.key: ground for ground in rejection_reasons_for(participation)}
    if key not in grounds:
        raise Refusal(_("Prolific allows only these grounds: %(keys)s.") % {"keys": ", ".join(grounds)})
    if not grounds[key].holds:
        raise Refusal(_("The record does not support this.") + " " + grounds[key].evidence)
    return grounds[key]


def _client(participation: Participation, allowed: tuple[str, ...]) -> Client:
    """Reads the submission afresh, so that nothing is decided on an old status."""
    study = participation.study
    client = client_of(study, **IMPATIENT)
    if not participation.submission_id:
        raise Refusal(_("This participation has no submission on Prolific."))
    found = client.submission(participation.submission_id)
    if not found.is_in(study.platform_study_id):
        raise Refusal(_("On Prolific this submission belongs to another study."))
    note_submission(study, found)
    if study.platform_submissions.get(submission_id=found.id).is_other_person:
        raise Refusal(_("On Prolific this submission is someone else's."))
    if found.status not in allowed:
        words = _("This cannot be done while its status on Prolific is “%(status)s”.")
        raise Refusal(words % {"status": status_in_words(found.status)})
    return client


def _record(action: str, participation: Participation, ground: RejectionReason, actor: User) -> None:
    project, worker = participation.study.batch.project, participation.enrolment.annotator
    record(action, project=project, actor=actor, target=worker, ground=ground.key, evidence=ground.evidence)


def ask_for_return(participation: Participation, ground: str, *, note: str = "", actor: User) -> None:
    held = _ground(participation, ground)
    client = _client(participation, (SubmissionStatus.ACTIVE, SubmissionStatus.AWAITING_REVIEW))
    report = participation.study.platform_submissions.filter(submission_id=participation.submission_id)
    if report.get().is_return_requested:
        raise Refusal(_("This worker has already been asked to return it."))
    client.request_return(participation.submission_id, [f"{held.title}. {held.evidence} {note}".strip()])
    with transaction.atomic():
        report.update(is_return_requested=True)
        _record("submission.return_asked", participation, held, actor)


def reject(participation: Participation, ground: str, *, note: str = "", actor: User) -> None:
    held = _ground(participation, ground)
    if not held.category:
        raise Refusal(_("Prolific does not allow a rejection for this. Ask for a return instead."))
    client = _client(participation, (SubmissionStatus.AWAITING_REVIEW,))
    # Prolific wants at least 100 characters.
    closing = _("We are sorry that we cannot accept it. If you think this is a mistake, please message us.")
    message = " ".join(filter(None, [f"{held.title}.", held.evidence, note, closing]))
    try:
        found = client.reject(participation.submission_id, category=held.category, message=message)
    except Unavailable:
        _record("submission.rejection_unconfirmed", participation, held, actor)
        raise Refusal(
            _("Prolific did not confirm the rejection. Sync to see whether it went through.")
        ) from None
    with transaction.atomic():
        note_submission(participation.study, found, actor=actor)
        _record("submission.rejected", participation, held, actor)
