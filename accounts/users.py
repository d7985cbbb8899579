from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.mail import cancel_mail
from accounts.models import User
from accounts.tokens import revoke_token
from common.refusal import Refusal

LONGEST_ADDRESS = 254


def checked_address(email: str) -> str:
    """The address as it is stored: in lower case."""
    address = email.strip().lower()
    try:
        validate_email(address)
        # The validator lets through the lone surrogates that a command line makes of bad bytes.
        valid = len(address.encode()) <= LONGEST_ADDRESS
    except (ValidationError, UnicodeError):
        valid = False
    if not valid:
        raise Refusal(_("%(email)r is not an e-mail address.") % {"email": email})
    return address


def find_user(email: str) -> User:
    address = checked_address(email)
    user = User.objects.filter(email=address).first()
    if user is None:
        raise Refusal(
            _("No account has the address %(email)s. Make one with `turnmark user add %(email)s`.")
            % {"email": address}
        )
    if not user.is_active:
        raise Refusal(_("The account of %(email)s is switched off.") % {"email": address})
    return user


@transaction.atomic
def add_user(email: str, *, lead: bool = False) -> tuple[User, bool]:
    """The account, and whether it is new. A repeat can make it a lead's, and takes nothing away."""
    user, created = User.objects.get_or_create(email=checked_address(email))
    if created:
        user.set_unusable_password()
        audit.record("user.created", project=None, actor=None, target=user.email)
    if lead and not user.is_lead:
        user.is_lead = True
        audit.record("user.made_lead", project=None, actor=None, target=user.email)
    user.save(update_fields=["password", "is_lead"] if created else ["is_lead"])
    return user, created


@contextmanager
def still_held(user: User) -> Iterator[None]:
    """A transaction for a session's own changes, or one under way could outlast a `hand_over`."""
    with transaction.atomic():
        if not User.objects.select_for_update(no_key=True).filter(pk=user.pk, password=user.password):
            raise Refusal(_("This account's password has just changed. Sign in again."))
        yield


@transaction.atomic
def set_password(user: User, password: str | None) -> None:
    """Ends the user's sessions, their unused sign-in links, and any sign-in that they connected by hand."""
    user.set_password(password)
    user.save(update_fields=["password"])
    user.sign_in_links.filter(used_at=None).update(expires_at=timezone.now())
    cancel_mail(user.reset_topic)
    user.identities.filter(address_verified=False).delete()
    audit.record("password.changed" if password else "password.removed", project=None, actor=user)


@transaction.atomic
def hand_over(user: User, *, address_confirmed: bool) -> None:
    """Shuts out whoever held the account until now: no password, session, link or token survives."""
    set_password(user, None)
    for token in user.tokens.filter(revoked_at=None):
        revoke_token(token, actor=user)
    user.address_confirmed = address_confirmed
    user.save(update_fields=["address_confirmed"])
