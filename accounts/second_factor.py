"""A second factor: codes from an authenticator app (TOTP), and recovery codes for when it is lost."""

import re
import secrets
from datetime import timedelta
from math import ceil

import pyotp
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts import audit
from accounts.models import SecondFactor, User
from accounts.secrets import hash_secret
from accounts.users import still_held
from common.encryption import CannotDecrypt, decrypt, encrypt
from common.refusal import Refusal

TRIES = 5
FIRST_PAUSE = timedelta(minutes=15)
MOST_DOUBLINGS = 6
RECOVERY_CODES = 10
# 16 of these are 80 bits, so a fast hash is enough and guesses need no limit.
RECOVERY_LETTERS = "abcdefghijkmnpqrstuvwxyz23456789"


def has_second_factor(user: User) -> bool:
    return SecondFactor.objects.filter(user=user).exists()


def turn_on(user: User, *, key: str, code: str) -> list[str]:
    """The recovery codes. `code` shows that the user's app holds `key`."""
    step = _step_of(key, _tidy(code))
    if step is None:
        raise Refusal(_("That code is wrong. Check that your device's clock is right, and try the next one."))
    with still_held(user):
        if has_second_factor(user):
            raise Refusal(_("This account has a second factor already."))
        audit.record("second_factor.turned_on", project=None, actor=user, target=user.email)
        return _save_recovery_codes(SecondFactor(user=user, sealed_key=encrypt(key), last_step=step))


@transaction.atomic
def turn_off(user: User, *, actor: User | None) -> None:
    """A page must `spend_code` first. With no actor, it is the operator's doing."""
    _locked(user).delete()
    audit.record("second_factor.turned_off", project=None, actor=actor, target=user.email)


@transaction.atomic
def renew_recovery_codes(user: User) -> list[str]:
    """A page must `spend_code` first."""
    audit.record("second_factor.recovery_codes_renewed", project=None, actor=user, target=user.email)
    return _save_recovery_codes(_locked(user))


def spend_code(user: User, code: str) -> None:
    """Accepts a code of either kind once. Call it outside a transaction, which would undo a wrong try."""
    with transaction.atomic(durable=True):
        factor = _locked(user)
        objection = _try(factor, _tidy(code))
        if objection is None:
            factor.wrong_tries, factor.paused_until = 0, None
        factor.save()
    if objection:
        raise Refusal(objection)


def _try(factor: SecondFactor, code: str) -> str | None:
    """Why the code is refused, if it is."""
    user, now = factor.user, timezone.now()
    # Even in a pause, so that someone who has the password cannot keep the owner out.
    if (hashed := hash_secret(code)) in factor.recovery_hashes:
        factor.recovery_hashes.remove(hashed)
        audit.record("second_factor.recovery_code_used", project=None, actor=user, target=user.email)
        return None
    if factor.paused_until and factor.paused_until > now:
        return _paused_for(factor.paused_until - now)
    try:
        step = _step_of(decrypt(factor.sealed_key), code)
    except CannotDecrypt:
        return _(
            "Codes from your app cannot be checked, because this server's key has changed. "
            "Use a recovery code, or ask whoever runs the server."
        )
    if step is not None:
        if step <= factor.last_step:
            return _("That code has been used. Wait for your app to show the next one.")
        factor.last_step = step
        return None
    factor.wrong_tries += 1
    if factor.wrong_tries % TRIES:
        return _("That code is wrong.")
    pause = FIRST_PAUSE * 2 ** min(factor.wrong_tries // TRIES - 1, MOST_DOUBLINGS)
    factor.paused_until = now + pause
    audit.record("second_factor.paused", project=None, actor=None, target=user.email)
    return _paused_for(pause)


def _paused_for(pause: timedelta) -> str:
    minutes = ceil(pause.total_seconds() / 60)
    return ngettext(
        "Too many wrong codes. Try again in %(minutes)d minute, or use a recovery code now.",
        "Too many wrong codes. Try again in %(minutes)d minutes, or use a recovery code now.",
        minutes,
    ) % {"minutes": minutes}


def _step_of(key: str, code: str) -> int | None:
    """The half minute that the code belongs to. A clock may be one of them fast or slow."""
    if not re.fullmatch(r"[0-9]{6}", code):
        return None
    totp = pyotp.TOTP(key)
    now = totp.timecode(timezone.now())
    steps = (now + 1, now, now - 1)
    return next((step for step in steps if secrets.compare_digest(totp.generate_otp(step), code)), None)


def _tidy(code: str) -> str:
    return re.sub(r"[\s-]", "", code).lower()


def _locked(user: User) -> SecondFactor:
    factor = SecondFactor.objects.select_for_update().filter(user=user).first()
    if factor is None:
        raise Refusal(_("The account of %(email)s has no second factor.") % {"email": user.email})
    return factor


def _save_recovery_codes(factor: SecondFactor) -> list[str]:
    codes = [_new_recovery_code() for _code in range(RECOVERY_CODES)]
    factor.recovery_hashes = [hash_secret(_tidy(code)) for code in codes]
    factor.save()
    return codes


def _new_recovery_code() -> str:
    letters = "".join(secrets.choice(RECOVERY_LETTERS) for _letter in range(16))
    return "-".join(re.findall("....", letters))
