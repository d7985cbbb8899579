"""Who may be handed work in a batch that has a study."""

from annotation.models.batches import Enrolment
from annotation.models.studies import Consent, Participation, Step, study_of


def must_take_part(enrolment: Enrolment) -> bool:
    """Members and scripts are the lead's own, and label without consent, training, quota or pay."""
    if study_of(enrolment.batch) is None:
        return False
    return enrolment.annotator.key_hash is not None or enrolment.participations.exists()


def owes_consent(participation: Participation) -> bool:
    text = participation.study.consent_id
    if text is None:
        return False
    return not Consent.objects.filter(participation=participation, text=text, is_given=True).exists()


def has_met_quota(participation: Participation) -> bool:
    return participation.quota is not None and participation.turns_done >= participation.quota


def working_participation(enrolment: Enrolment) -> Participation | None:
    """The one that new work would count for, if there is one that may have more."""
    at_work = Participation.objects.filter(enrolment=enrolment, ended_at=None, step=Step.WORK, left_out="")
    if found := at_work.select_related("study").first():
        found.enrolment = enrolment
    return None if found is None or has_met_quota(found) or owes_consent(found) else found
