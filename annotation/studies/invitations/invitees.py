"""Keeping a study's list. Audit events name people by pseudonym, so that erasure need not reach them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, Value, When
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.annotators import create_annotator
from accounts.models import Annotator, User
from accounts.secrets import new_secret
from annotation.labelling.batches import credentials
from annotation.models.batches import Enrolment
from annotation.models.studies import (
    Invitee,
    Outcome,
    Participation,
    Platform,
    PlatformIdentity,
    Status,
    Study,
)
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from annotation.studies.flow import places, transitions
from annotation.studies.invitations.parser import MAX_PEOPLE, Person, why_unusable
from common.refusal import Refusal


@dataclass
class Added:
    invitees: list[Invitee] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)


def with_status(invitees: QuerySet[Invitee]) -> QuerySet[Any]:
    """Adds `status`, and `outcome`, `enrolment` and `items_done`, which are null until the person starts."""
    enrolment = Enrolment.objects.filter(batch=OuterRef("study"), annotator=OuterRef("annotator"))
    latest = Participation.objects.filter(
        study=OuterRef("study"), enrolment__annotator=OuterRef("annotator")
    ).order_by("-pk")[:1]
    return invitees.select_related("annotator").annotate(
        enrolment=Subquery(enrolment.values("pk")),
        items_done=Subquery(enrolment.values("submitted")),
        outcome=Subquery(latest.values("outcome")),
        ended_at=Subquery(latest.values("ended_at")),
        status=Case(
            When(revoked_at__isnull=False, then=Value(Status.REVOKED)),
            When(outcome=Outcome.COMPLETED, then=Value(Status.FINISHED)),
            When(ended_at__isnull=False, then=Value(Status.STOPPED)),
            When(outcome__isnull=False, then=Value(Status.STARTED)),
            When(retry_at__isnull=False, then=Value(Status.DEFERRED)),
            When(is_unconfirmed=True, is_mail_due=False, then=Value(Status.UNCONFIRMED)),
            When(was_refused=True, then=Value(Status.UNDELIVERED)),
            When(mailed_at__isnull=False, then=Value(Status.MAILED)),
            default=Value(Status.LISTED),
        ),
    )


def find_invitees(study: Study, *, status: str = "", search: str = "") -> QuerySet[Any]:
    invitees = with_status(study.invitees.order_by("pk"))
    if search:
        invitees = invitees.filter(Q(name__icontains=search) | Q(email__icontains=search))
    return invitees.filter(Q(status=status)) if status else invitees


def require_invitations(study: Study) -> None:
    if study.platform != Platform.INVITED:
        raise Refusal(
            _("This study does not recruit by invitation. Choose an invitation list in its set-up.")
        )


@transaction.atomic
def add_invitees(study: Study, people: Sequence[Person], *, actor: User | None) -> Added:
    """An address that is on another of the project's lists stays the same annotator."""
    require_invitations(study)
    if not people:
        raise Refusal(_("The list has no addresses."))
    if cause := next(filter(None, map(why_unusable, people)), ""):
        raise Refusal(cause)
    # Or two lists that are added at once could make two annotators of one person.
    places.lock_arrivals(study)
    project = study.batch.project
    listed = set(study.invitees.values_list("email", flat=True))
    if len(listed | {person.email.lower() for person in people}) > MAX_PEOPLE:
        raise Refusal(_("A study can invite up to %(most)d people.") % {"most": MAX_PEOPLE})
    known = dict(Invitee.objects.filter(annotator__project=project).values_list("email", "annotator"))
    added, identities = Added(), []
    for person in people:
        email = person.email.lower()
        if email in listed:
            added.duplicates.append(email)
            continue
        listed.add(email)
        if email not in known:
            annotator = create_annotator(project.pk, name=person.name)
            known[email] = annotator.pk
            identities.append(
                PlatformIdentity(
                    project=project,
                    platform=Platform.INVITED,
                    participant_id=annotator.pseudonym,
                    annotator=annotator,
                )
            )
        added.invitees.append(Invitee(study=study, annotator_id=known[email], name=person.name, email=email))
    PlatformIdentity.objects.bulk_create(identities)
    if Invitee.objects.bulk_create(added.invitees):
        audit.record(
            "invitees.added", project=project, actor=actor, target=study.batch, people=len(added.invitees)
        )
    return added


def _record(action: str, invitee: Invitee, actor: User | None) -> None:
    batch = invitee.study.batch
    audit.record(action, project=batch.project, actor=actor, target=invitee.annotator, batch=batch.pk)


@transaction.atomic
def revoke_invitee(invitee: Invitee, *, actor: User | None) -> None:
    """Stops the link and any work in hand. What was submitted stays, and is still owed for."""
    places.lock_arrivals(invitee.study)
    live = Invitee.objects.filter(pk=invitee.pk, revoked_at=None)
    if not live.update(revoked_at=timezone.now(), is_mail_due=False):
        return
    unended = invitee.study.participations.filter(enrolment__annotator=invitee.annotator, ended_at=None)
    for participation in unended:
        transitions.lock(participation)
        transitions.close(participation)
    _record("invitee.revoked", invitee, actor)


@transaction.atomic
def renew_link(invitee: Invitee, *, actor: User | None) -> None:
    """Also undoes revoking. Whoever used the old link is signed out."""
    invitee.secret, invitee.revoked_at, invitee.mailed_at, invitee.mails_sent = new_secret(), None, None, 0
    invitee.save(update_fields=["secret", "revoked_at", "mailed_at", "mails_sent"])
    Invitee.objects.filter(pk=invitee.pk).update(is_unconfirmed=False, deferred_at=None, retry_at=None)
    Annotator.objects.filter(pk=invitee.annotator_id).update(key_hash=None)
    credentials.forget_extra_keys(invitee.annotator)
    _record("invitee.link_renewed", invitee, actor)


@transaction.atomic
def remove_invitee(invitee: Invitee, *, actor: User | None) -> None:
    """Forgets someone who has not started."""
    places.lock_arrivals(invitee.study)
    annotator = invitee.annotator
    if annotator.enrolments.filter(batch=invitee.study_id).exists():
        raise Refusal(_("This person has started. Revoke their link, or erase them from their worker page."))
    _record("invitee.removed", invitee, actor)
    invitee.delete()
    if not annotator.invitees.exists() and not annotator.enrolments.exists():
        annotator.delete()
    vacuum_on_commit()
