"""Invitations. Only the link admits anyone, and it never opens an account that exists already."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.mail import cancel_mail, try_to_mail
from accounts.members import check_may_give_privacy, lock_as_lead, lock_people
from accounts.models import Invitation, MailState, Membership, Project, User
from accounts.secrets import hash_secret, new_secret
from accounts.users import checked_address
from common.forms import absolute_url
from common.refusal import Refusal

LIFETIME = timedelta(days=7)


@dataclass(frozen=True)
class Issued:
    invitation: Invitation
    secret: str

    @property
    def path(self) -> str:
        return reverse("accounts:invitation", args=[self.secret])


def open_invitations() -> QuerySet[Invitation]:
    """Expired ones too: a lead can send those again."""
    return Invitation.objects.filter(accepted_at=None).select_related("project", "invited_by")


def find_invitation(secret: str) -> Invitation | None:
    return open_invitations().filter(secret_hash=hash_secret(secret), expires_at__gt=timezone.now()).first()


@transaction.atomic
def invite(project: Project, *, email: str, role: str, privacy: bool = False, actor: User) -> Issued:
    own = lock_as_lead(project.pk, actor)
    email = checked_address(email)
    if project.memberships.filter(user__email=email).exists():
        raise Refusal(_("%(email)s is in this project already.") % {"email": email})
    earlier = open_invitations().filter(project=project, email=email)
    if earlier.filter(expires_at__gt=timezone.now()).exists():
        raise Refusal(
            _("%(email)s has an invitation already. Send it again, or revoke it first.") % {"email": email}
        )
    earlier.delete()
    invitation = Invitation(project=project, email=email, role=role, privacy=privacy)
    return _issue(invitation, own, "invitation.created")


@transaction.atomic
def renew_invitation(invitation: Invitation, *, actor: User) -> Issued:
    """A new link with a new expiry. The old link stops working."""
    own = lock_as_lead(invitation.project_id, actor)
    return _issue(_reread(invitation), own, "invitation.renewed")


@transaction.atomic
def revoke_invitation(invitation: Invitation, *, actor: User) -> None:
    lock_as_lead(invitation.project_id, actor)
    _reread(invitation).delete()
    cancel_mail(invitation.mail_topic)
    audit.record("invitation.revoked", project=invitation.project, actor=actor, target=invitation.email)


def deliver(request: HttpRequest, issued: Issued) -> str | None:
    """Mails the link. Where that cannot be done at once, returns it for the lead to hand on."""
    invitation, url = issued.invitation, absolute_url(request, issued.path)
    subject = _("Join %(project)s on Turnmark") % {"project": invitation.project}
    context = {"invitation": invitation, "url": url}
    template, topic = "accounts/mail/invitation.txt", invitation.mail_topic
    if try_to_mail(invitation.email, subject, template, context, topic=topic) != MailState.SENT:
        return url
    # By its hash: if it was renewed meanwhile, a lead may have seen the newer link.
    Invitation.objects.filter(secret_hash=invitation.secret_hash).update(mailed=True)
    invitation.mailed = True
    return None


@transaction.atomic
def accept_invitation(secret: str, *, user: User) -> Membership:
    """For someone who is signed in with the invited address."""
    invitation = _take(secret)
    if user.email != invitation.email:
        raise Refusal(_("This invitation is for another address."))
    return _admit(invitation, user)


@transaction.atomic
def accept_with_new_account(secret: str, *, name: str, password: str) -> Membership:
    invitation = _take(secret)
    try:
        user = User.objects.create_user(
            invitation.email, password, name=name, address_confirmed=invitation.mailed
        )
    except IntegrityError:
        raise Refusal(_("This address has an account already. Sign in to accept the invitation.")) from None
    return _admit(invitation, user)


def _issue(invitation: Invitation, own: Membership, action: str) -> Issued:
    # On renewal too: whoever is shown the link could accept it themselves.
    if invitation.privacy:
        check_may_give_privacy(own)
    secret = new_secret()
    invitation.secret_hash = hash_secret(secret)
    invitation.expires_at = timezone.now() + LIFETIME
    invitation.invited_by = own.user
    invitation.mailed = False
    invitation.save()
    _record(action, invitation, own.user)
    return Issued(invitation, secret)


def _reread(invitation: Invitation) -> Invitation:
    current = open_invitations().filter(pk=invitation.pk).first()
    if current is None:
        raise Refusal(_("This invitation has been accepted or revoked."))
    return current


def _take(secret: str) -> Invitation:
    if invitation := find_invitation(secret):
        lock_people(invitation.project_id)
        invitation = find_invitation(secret)
    if invitation is None:
        raise Refusal(_("This invitation no longer works. Ask the project's lead for a new one."))
    invitation.accepted_at = timezone.now()
    invitation.save(update_fields=["accepted_at"])
    cancel_mail(invitation.mail_topic)
    return invitation


def _admit(invitation: Invitation, user: User) -> Membership:
    access = {"role": invitation.role, "privacy": invitation.privacy}
    membership = Membership.objects.get_or_create(project=invitation.project, user=user, defaults=access)[0]
    _record("invitation.accepted", invitation, user)
    return membership


def _record(action: str, invitation: Invitation, actor: User) -> None:
    access = {"role": invitation.role, "privacy_grant": invitation.privacy}
    audit.record(action, project=invitation.project, actor=actor, target=invitation.email, **access)
