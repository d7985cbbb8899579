"""Which account a person at an OpenID Connect provider has."""

from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Identity, User
from accounts.users import checked_address, hand_over, still_held
from common.refusal import Refusal


class Claims(NamedTuple):
    issuer: str
    subject: str
    verified_address: str
    # What the provider calls the person. It is only ever shown, since it proves nothing.
    display_name: str = ""


def find_account(claims: Claims) -> User | None:
    """None for a stranger with no verified address. Changes nothing, since a second factor may be due."""
    user = User.objects.filter(identities__issuer=claims.issuer, identities__subject=claims.subject).first()
    if user is None and claims.verified_address:
        user = _match_by_address(claims)
    if user and not user.is_active:
        raise Refusal(_("The account of %(email)s is switched off.") % {"email": user.email})
    return user


@transaction.atomic
def link_identity(user: User, claims: Claims) -> bool:
    """Whether this also took the account back from whoever a lead had let in, as a mailed link would."""
    own = user.identities.filter(issuer=claims.issuer, subject=claims.subject)
    if claims.verified_address != user.email and not own.filter(address_verified=True).exists():
        if not own.exists():
            raise Refusal(_("This account's password has just changed. Sign in again."))
        return False
    changes_hands = not user.address_confirmed
    if changes_hands:
        hand_over(user, address_confirmed=True)
    if not own.update(address_verified=True):
        _create(user, claims, address_verified=True)
    return changes_hands


def connect(user: User, claims: Claims) -> None:
    """For someone who has just shown that they hold both. It says nothing about whose address it is."""
    with still_held(user):
        if not user.identities.filter(issuer=claims.issuer, subject=claims.subject).exists():
            _create(user, claims, address_verified=False)


@transaction.atomic
def unlink_identity(user: User) -> None:
    if not Identity.objects.filter(user=user).delete()[0]:
        raise Refusal(_("The account of %(email)s is not tied to a provider.") % {"email": user.email})
    audit.record("identity.untied", project=None, actor=None, target=user.email)


def _create(user: User, claims: Claims, *, address_verified: bool) -> None:
    try:
        user.identities.create(
            issuer=claims.issuer, subject=claims.subject, address_verified=address_verified
        )
    except IntegrityError:
        raise _tied_to_another(user) from None
    audit.record("identity.tied", project=None, actor=user, target=user.email, issuer=claims.issuer)


def _match_by_address(claims: Claims) -> User:
    address = checked_address(claims.verified_address)
    user = User.objects.filter(email=address).first()
    if user is None:
        raise Refusal(
            _("No account has the address %(email)s. Ask a project's lead for an invitation, and accept it.")
            % {"email": address}
        )
    # Universities give a leaver's address to someone new.
    others = user.identities.filter(issuer=claims.issuer)
    # But whoever opened an account in another's name must not be able to keep its owner out.
    if (others if user.address_confirmed else others.filter(address_verified=True)).exists():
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
