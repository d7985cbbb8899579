"""Deciding who has arrived, and beginning their participation."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from accounts.annotators import issue_key
from accounts.models import Annotator
from accounts.secrets import hash_secret
from annotation.labelling.assignments import enrolments
from annotation.labelling.batches import credentials
from annotation.models.batches import Enrolment, JoinLink
from annotation.models.counted import LeftOut
from annotation.models.studies import Outcome, Participation, PlatformIdentity, Step, Study, Verification
from annotation.studies.flow import places, transitions, work
from common.refusal import Refusal


@dataclass(frozen=True)
class Arrival:
    platform: str
    participant_id: str = ""
    submission_id: str = ""
    is_verified: bool = False
    verification: str = ""


@dataclass(frozen=True)
class Visitor:
    """`is_proven`: more than a participant id says that this is the annotator."""

    annotator: Annotator | None
    is_proven: bool
    enrolment: Enrolment | None = None
    resumes: Participation | None = None


def recognise(study: Study, arrival: Arrival, key: str | None) -> Visitor:
    """Changes nothing."""
    hashes = [hash_secret(key)] if key else []
    annotator, is_proven = _annotator(study, arrival, hashes)
    enrolment = annotator.enrolments.filter(batch=study.batch).first() if annotator else None
    resumes = None
    if arrival.submission_id:
        resumes = study.participations.filter(submission_id=arrival.submission_id).first()
        if resumes and (enrolment is None or resumes.enrolment_id != enrolment.pk):
            raise Refusal(_("This link belongs to someone else's submission. Open the study afresh."))
    if enrolment is None:
        return Visitor(annotator, is_proven)
    theirs = study.participations.filter(enrolment=enrolment).order_by("pk")
    opened = theirs if arrival.is_verified else theirs.filter(credentials.participations_opened_by(hashes))
    if not arrival.submission_id:
        resumes = opened.last()
    if resumes is None:
        # Without a submission id, nothing tells a retake from someone borrowing the participant id.
        in_the_way = theirs.filter(ended_at=None, outcome="") if arrival.submission_id else theirs
        if in_the_way.exclude(pk__in=opened.values("pk")).exists():
            raise Refusal(
                _(
                    "This participant id has already begun the study in another browser. To carry on, use "
                    "that browser or open your private link. The study's team can give you a new link."
                )
            )
    return Visitor(annotator, is_proven, enrolment, resumes)


def _annotator(study: Study, arrival: Arrival, hashes: list[str]) -> tuple[Annotator | None, bool]:
    annotators = Annotator.objects.filter(project=study.batch.project_id)
    in_browser = annotators.filter(credentials.whole_annotator(hashes)).first() if hashes else None
    if not arrival.participant_id:
        return in_browser, True
    identities = PlatformIdentity.objects.filter(project=study.batch.project_id, platform=arrival.platform)
    if identity := identities.filter(participant_id=arrival.participant_id).first():
        return identity.annotator, arrival.is_verified or identity.annotator == in_browser
    # A browser that has worked under another id is a shared computer.
    is_shared = in_browser is not None and identities.filter(annotator=in_browser).exists()
    return None if is_shared else in_browser, True


def is_barred(study: Study, enrolment: Enrolment) -> bool:
    """By the qualification. A lead can lift that."""
    trainee = enrolment.annotator.trainings.filter(scheme_key=study.batch.scheme.key).first()
    return Step.QUALIFICATION in study.steps and trainee is not None and trainee.is_barred


def may_take_again(study: Study, enrolment: Enrolment) -> bool:
    """Declining, finding no work and handing back use up nothing. The rest below are final."""
    theirs = enrolment.participations
    is_final = Q(outcome=Outcome.FAILED_CHECKS) | Q(withdrawn_at__isnull=False) | Q(left_out=LeftOut.REJECTED)
    if theirs.filter(outcome=Outcome.SCREENED_OUT).exists() and is_barred(study, enrolment):
        is_final |= Q(outcome=Outcome.SCREENED_OUT)
    used = theirs.filter(outcome=Outcome.COMPLETED, handed_back_at=None).count()
    return used < study.submissions_each and not theirs.filter(is_final).exists()


def has_work_for(study: Study, enrolment: Enrolment | None) -> bool:
    if enrolment and not (
        may_take_again(study, enrolment) and work.supply_for(enrolment) == work.Supply.READY
    ):
        return False
    return places.can_take_one_more(study)


@transaction.atomic
def admit(
    link: JoinLink, arrival: Arrival, key: str | None, *, again: bool = False, leaves: bool = False
) -> tuple[Participation, str]:
    """Resumes or begins a participation, and gives the key for the browser to keep.

    Someone who `leaves` gets the code for no work, even if a place has come free since they were told.
    """
    study = link.batch.study
    places.lock_arrivals(study)
    visitor = recognise(study, arrival, key)
    found = visitor.resumes
    if found and not (again and found.ended_at and not arrival.submission_id):
        if arrival.verification:
            unchecked = study.participations.filter(pk=found.pk, verification__in=["", Verification.VOUCHED])
            unchecked.update(verification=arrival.verification)
        return found, credentials.key_for(found, key)
    enrolment = visitor.enrolment or enrolments.use_link(link, visitor.annotator)
    annotator = enrolment.annotator
    new_key = issue_key(annotator) if annotator.key_hash is None else None
    if arrival.participant_id:
        identity = PlatformIdentity(
            project_id=annotator.project_id,
            platform=arrival.platform,
            participant_id=arrival.participant_id,
            annotator=annotator,
        )
        PlatformIdentity.objects.bulk_create([identity], ignore_conflicts=True)
    for earlier in enrolment.participations.filter(ended_at=None) if visitor.annotator else ():
        transitions.lock(earlier)
        # The platform gives a new submission only once the last one is over.
        (transitions.close if earlier.outcome else transitions.abandon)(earlier)
    participation = _begin(study, enrolment, arrival, visitor, leaves=leaves)
    if new_key and participation.is_proven:
        return participation, new_key
    return participation, credentials.key_for(participation, new_key or key)


def _begin(
    study: Study, enrolment: Enrolment, arrival: Arrival, visitor: Visitor, *, leaves: bool
) -> Participation:
    has_work = not leaves and has_work_for(study, visitor.enrolment)
    participation = Participation.objects.create(
        study=study,
        enrolment=enrolment,
        submission_id=arrival.submission_id or "",
        is_proven=visitor.is_proven,
        verification=arrival.verification,
        step=Step.CONSENT,
        furthest_step=Step.CONSENT,
        quota=study.quota,
        reward=study.reward,
        currency=study.currency,
    )
    if has_work:
        transitions.go_on(participation, 0)
    else:
        transitions.end(participation, Outcome.NO_WORK)
    return participation
