"""Which account a person at an OpenID Connect provider has."""

from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Identity, User
from accounts.refusal import Refusal
from accounts.users import checked_address, hand_over


class Claims(NamedTuple):
    issuer: str
    subject: str
    verified_address: str


def find_account(claims: Claims) -> User:
    """Changes nothing, since a second factor may still be due."""
    tied = User.objects.filter(identities__issuer=claims.issuer, identities__subject=claims.subject).first()
    user = tied or _match_by_address(claims)
    if not user.is_active:
        raise Refusal(_("The account of %(email)s is switched off.") % {"email": user.email})
    return user


@transaction.atomic
def tie(user: User, claims: Claims) -> bool:
    """Whether this also took the account back from whoever a lead had let in, as a mailed link would."""
    try:
        _identity, is_new = user.identities.get_or_create(issuer=claims.issuer, subject=claims.subject)
    except IntegrityError:
        raise _tied_to_another(user) from None
    if is_new:
        audit.record("identity.tied", project=None, actor=user, target=user.email, issuer=claims.issuer)
    if user.address_confirmed:
        return False
    hand_over(user, address_confirmed=True)
    return True


@transaction.atomic
def untie(user: User) -> None:
    if not Identity.objects.filter(user=user).delete()[0]:
        raise Refusal(_("The account of %(email)s is not tied to a provider.") % {"email": user.email})
    audit.record("identity.untied", project=None, actor=None, target=user.email)


def _match_by_address(claims: Claims) -> User:
    # Lower case would turn some other letters, such as the kelvin sign, into someone else's address.
    if not claims.verified_address or not claims.verified_address.isascii():
        raise Refusal(_("The sign-in service did not vouch for your e-mail address. Use your password."))
    address = checked_address(claims.verified_address)
    user = User.objects.filter(email=address).first()
    if user is None:
        raise Refusal(
            _("No account has the address %(email)s. Ask a project's lead for an invitation, and accept it.")
            % {"email": address}
        )
    # Universities give a leaver's address to someone new.
    if user.identities.filter(issuer=claims.issuer).exists():
        raise _tied_to_another(user)
    return user


def _tied_to_another(user: User) -> Refusal:
    return Refusal(
        _(
            "The account of %(email)s is tied to another person at the sign-in service. If it is yours, "
            "whoever runs this server can run “turnmark user untie %(email)s”."
        )
        % {"email": user.email}
    )
