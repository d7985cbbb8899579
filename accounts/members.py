"""Who is in a project, and as what. A lead cannot hand out more than they hold."""

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.mail import cancel_mail
from accounts.models import Invitation, Membership, Project, Role, User
from common.refusal import Refusal

ROLE_MEANINGS = {
    Role.LEAD: gettext_lazy("Runs the project: its datasets, schemes, batches, exports and people."),
    Role.REVIEWER: gettext_lazy("Reads the datasets, follows the batches, and labels."),
    Role.ANNOTATOR: gettext_lazy("Labels, and sees only the conversations assigned to them."),
    Role.READER: gettext_lazy("Takes exports, and nothing else."),
}


def lock_people(project_id: int) -> None:
    """Changes to a project's people take turns, or two leads could each leave it to the other."""
    Project.objects.select_for_update(no_key=True).get(pk=project_id)


def lock_as_lead(project_id: int, actor: User) -> Membership:
    """The actor's membership as it stands once it is their turn."""
    lock_people(project_id)
    own = Membership.objects.filter(project=project_id, user=actor, role=Role.LEAD).first()
    if own is None:
        raise Refusal(_("You are no longer a lead of this project."))
    return own


def check_may_give_privacy(own: Membership) -> None:
    if not own.privacy:
        raise Refusal(_("Only a lead who has the privacy grant can give it."))


def is_last_to_give_privacy(member: Membership) -> bool:
    givers = Membership.objects.filter(
        project=member.project_id, role=Role.LEAD, privacy=True, user__is_active=True
    )
    return list(givers.values_list("pk", flat=True)) == [member.pk]


@transaction.atomic
def change_member(
    member: Membership, *, actor: User, role: str | None = None, privacy: bool | None = None
) -> Membership:
    """What is not given stays as it is."""
    own = lock_as_lead(member.project_id, actor)
    member = _reread(member)
    if role is not None and role != member.role:
        _check_not_last_lead(member)
        _record("member.role_changed", member, actor, before=member.role, now=role)
        member.role = role
    if privacy is not None and privacy != member.privacy:
        if privacy:
            check_may_give_privacy(own)
        _record("privacy.granted" if privacy else "privacy.withdrawn", member, actor)
        member.privacy = privacy
    member.save(update_fields=["role", "privacy"])
    if member.role != Role.LEAD:
        _revoke_invitations_from(member, actor)
    elif not member.privacy:
        _revoke_invitations_from(member, actor, privacy=True)
    return member


@transaction.atomic
def remove_member(member: Membership, *, actor: User) -> None:
    """Their labels stay in the project."""
    lock_as_lead(member.project_id, actor)
    member = _reread(member)
    _check_not_last_lead(member)
    _record("member.removed", member, actor, role=member.role)
    _revoke_invitations_from(member, actor)
    member.delete()


@transaction.atomic
def restore_privacy(user: User, project_id: int) -> Project:
    """For whoever runs the server, when no lead is left who could give the grant."""
    member = user.memberships.select_for_update().filter(project__pk=project_id).first()
    if member is None:
        raise Refusal(_("%(email)s is not in project %(id)d.") % {"email": user.email, "id": project_id})
    if not member.privacy:
        member.privacy = True
        member.save(update_fields=["privacy"])
        _record("privacy.granted", member, None)
    return member.project


def _reread(member: Membership) -> Membership:
    current = Membership.objects.select_related("user", "project").filter(pk=member.pk).first()
    if current is None:
        raise Refusal(_("This person is no longer in the project."))
    return current


def _check_not_last_lead(member: Membership) -> None:
    leads = Membership.objects.filter(project=member.project_id, role=Role.LEAD, user__is_active=True)
    if not leads.exclude(pk=member.pk).exists():
        raise Refusal(_("A project needs a lead. Make someone else a lead first."))


def _revoke_invitations_from(member: Membership, actor: User, **only: bool) -> None:
    # Or a lead on the way out could keep a link to a second address of their own, and come back by it.
    sent = Invitation.objects.filter(project=member.project, invited_by=member.user, accepted_at=None, **only)
    for invitation in sent:
        audit.record("invitation.revoked", project=member.project, actor=actor, target=invitation.email)
        cancel_mail(invitation.mail_topic)
    sent.delete()


def _record(action: str, member: Membership, actor: User | None, **details: str) -> None:
    audit.record(action, project=member.project, actor=actor, target=member.user.email, **details)
