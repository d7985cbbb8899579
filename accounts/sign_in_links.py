"""Links that sign a user in once. They come from the command line, by mail, or from a project's lead."""

from datetime import timedelta

from django.db import transaction
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.mail import try_to_mail
from accounts.models import Role, SignInLink, User
from accounts.secrets import hash_secret, new_secret
from accounts.users import hand_over
from common.forms import absolute_url
from common.refusal import Refusal

LIFETIME = timedelta(days=3)
MAILED_LIFETIME = timedelta(hours=1)
# A later mail would leave its reader no time to use the link.
RESET_RETRY_FOR = timedelta(minutes=45)
MOST_LINKS_AN_HOUR = 5


@transaction.atomic
def issue_sign_in_link(user: User, *, lifetime: timedelta = LIFETIME) -> str:
    """The link's path. For the address's owner only: a lead's request goes through `issue_link_as_lead`."""
    audit.record("user.link_issued", project=None, actor=None, target=user.email)
    return _create(user, lifetime, issued_by=None)


@transaction.atomic
def issue_link_as_lead(user: User, *, lead: User) -> str:
    if reason := why_lead_may_not_issue(user, lead):
        raise Refusal(reason)
    for member in user.memberships.select_related("project"):
        audit.record("member.link_issued", project=member.project, actor=lead, target=user.email)
    user.sign_in_links.filter(used_at=None, issued_by__isnull=False).delete()
    return _create(user, LIFETIME, issued_by=lead)


def why_lead_may_not_issue(user: User, lead: User) -> str | None:
    """A lead could use the link themselves, so it must open nothing that they cannot open already."""
    if user.pk == lead.pk:
        return _("Change your own password on your account page.")
    led = dict(lead.memberships.filter(role=Role.LEAD).values_list("project", "privacy"))
    held = list(user.memberships.values_list("project", "privacy"))
    covered = all(project in led and (led[project] or not privacy) for project, privacy in held)
    if held and covered and lead.is_active and not user.is_lead:
        return None
    return _(
        "This account can do things that yours does not cover, so you cannot make a link for it. "
        "Whoever runs the server can, with “turnmark user link %(email)s”."
    ) % {"email": user.email}


def mail_reset_link(request: HttpRequest, email: str) -> None:
    """Returns nothing, so that no page can tell a stranger which addresses have an account."""
    with transaction.atomic():
        user = User.objects.select_for_update(no_key=True).filter(email=email.lower(), is_active=True).first()
        if user is None:
            return
        recent = user.sign_in_links.filter(issued_by=None, created_at__gt=timezone.now() - timedelta(hours=1))
        if recent.count() >= MOST_LINKS_AN_HOUR:
            return
        url = absolute_url(request, issue_sign_in_link(user, lifetime=MAILED_LIFETIME))
    subject, template = _("Reset your Turnmark password"), "accounts/mail/reset.txt"
    try_to_mail(
        user.email, subject, template, {"url": url}, topic=user.reset_topic, retry_for=RESET_RETRY_FOR
    )


def find_sign_in_link(secret: str) -> SignInLink | None:
    live = SignInLink.objects.filter(used_at=None, expires_at__gt=timezone.now(), user__is_active=True)
    link = live.select_related("user", "issued_by").filter(secret_hash=hash_secret(secret)).first()
    # Asked again: the account may have gained access, or the lead lost it, since the link was made.
    if link and link.issued_by and why_lead_may_not_issue(link.user, link.issued_by):
        return None
    return link


def changes_hands(link: SignInLink) -> bool:
    """Whether the link's holder may be someone other than the account's holder so far."""
    return link.issued_by is not None or not link.user.address_confirmed


@transaction.atomic
def use_sign_in_link(secret: str) -> User | None:
    """Spends the link. None if it no longer works."""
    link = find_sign_in_link(secret)
    if link is None or not SignInLink.objects.filter(pk=link.pk, used_at=None).update(used_at=timezone.now()):
        return None
    user = link.user
    if changes_hands(link):
        # Or a lead who had got in first would keep a session or a token, and gain all that the owner gains.
        hand_over(user, address_confirmed=link.issued_by is None)
    if link.issued_by:
        for member in user.memberships.select_related("project"):
            made_by = link.issued_by.email
            audit.record(
                "member.link_used", project=member.project, actor=user, target=user.email, made_by=made_by
            )
    return user


def _create(user: User, lifetime: timedelta, *, issued_by: User | None) -> str:
    secret = new_secret()
    SignInLink.objects.create(
        user=user, issued_by=issued_by, secret_hash=hash_secret(secret), expires_at=timezone.now() + lifetime
    )
    return reverse("accounts:sign_in_link", args=[secret])
