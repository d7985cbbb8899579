"""Who may be handed work in a batch that has a study."""

from annotation.batches.models import Batch, Enrolment
from annotation.crowd.models import Participation, Step, Study


def study_of(batch: Batch) -> Study | None:
    """Free where the batch was fetched with `select_related("study")`."""
    return getattr(batch, "study", None)


def must_take_part(enrolment: Enrolment) -> bool:
    """Members and scripts are the lead's own, and label without consent, training, quota or pay."""
    if study_of(enrolment.batch) is None:
        return False
    return enrolment.annotator.key_hash is not None or enrolment.participations.exists()


def owes_consent(participation: Participation) -> bool:
    text = participation.study.consent_id
    return text is not None and not participation.consents.filter(text=text, is_given=True).exists()


def has_met_quota(participation: Participation) -> bool:
    return participation.quota is not None and participation.turns_done >= participation.quota


def working_participation(enrolment: Enrolment) -> Participation | None:
    """The one that new work would count for, if there is one that may have more."""
    found = enrolment.participations.select_related("study").filter(ended_at=None, step=Step.WORK).first()
    return None if found is None or has_met_quota(found) or owes_consent(found) else found
