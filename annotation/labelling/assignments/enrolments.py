"""A worker's enrolment in a batch, and whether a study lets them be handed work."""

from django.db import transaction
from django.db.models import F, Q
from django.utils.translation import gettext as _

from accounts.annotators import annotator_of_member, create_annotator
from accounts.models import Annotator, User
from accounts.secrets import hash_secret
from annotation.labelling.batches import credentials
from annotation.models.batches import Batch, BatchState, Enrolment, JoinLink
from annotation.models.studies import Consent, Participation, Step, study_of
from common.refusal import Refusal


def why_shut(batch: Batch) -> str:
    """Why the batch hands out no work now, in words for a worker. Empty while it is open."""
    reasons: dict[str, str] = {
        BatchState.DRAFT: _("This batch has not opened yet. Try again later."),
        BatchState.PAUSED: _("This batch is paused. Try again later."),
        BatchState.CLOSED: _("This batch has closed."),
    }
    return reasons.get(batch.state, "")


def why_not_admitted(link: JoinLink) -> str:
    if not link.admits:
        return _(
            "This link has been used or withdrawn. If you have worked here before, open your private link. "
            "If not, ask whoever sent you here for a new one."
        )
    return why_shut(link.batch)


@transaction.atomic
def join(link: JoinLink, annotator: Annotator | None) -> Enrolment:
    """Enrols the annotator, or a new pseudonymous one."""
    if reason := why_not_admitted(link):
        raise Refusal(reason)
    return use_link(link, annotator)


def use_link(link: JoinLink, annotator: Annotator | None) -> Enrolment:
    """Whatever the batch's state. Call in a transaction."""
    # Decided by the update itself, or two people could share a single-use link.
    usable = JoinLink.objects.filter(Q(is_single_use=False) | Q(uses=0), pk=link.pk, revoked_at=None)
    if not usable.update(uses=F("uses") + 1):
        link.refresh_from_db()
        raise Refusal(why_not_admitted(link))
    if annotator is None:
        return Enrolment.objects.create(batch=link.batch, annotator=create_annotator(link.batch.project_id))
    return Enrolment.objects.get_or_create(batch=link.batch, annotator=annotator)[0]


def enrol_member(batch: Batch, user: User) -> Enrolment:
    annotator = annotator_of_member(user, batch.project_id)
    return Enrolment.objects.get_or_create(batch=batch, annotator=annotator)[0]


def note_member_behind(key: str | None, user: User, project_id: int) -> None:
    """From now on, neither the member nor the key's worker is handed what the other has had."""
    if key:
        workers = Annotator.objects.filter(credentials.owner_of([hash_secret(key)]), project=project_id)
        workers.filter(user=None, used_by=None).update(used_by=user)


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
