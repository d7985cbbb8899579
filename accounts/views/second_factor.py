"""The page where users turn their second factor on and off."""

import re
from contextlib import suppress

import pyotp
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts import second_factor
from accounts.access import signed_in
from accounts.forms import CodeForm, FirstCodeForm
from accounts.models import SecondFactor
from accounts.sessions import end_other_sessions, needs_old_password
from common.encryption import CannotDecrypt, decrypt, encrypt
from common.forms import posted, refusal_shown_on, render_form

OFFERED_KEY = "offered_second_factor"


def manage(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    factor = SecondFactor.objects.filter(user=user).first()
    if factor is None:
        return _set_up(request)
    action = request.POST.get("action")
    # Reloading the page of recovery codes posts the set-up form again, which names no action.
    form = CodeForm(request.POST if action in ("renew", "turn_off") else None)
    if form.is_valid():
        with refusal_shown_on(form):
            second_factor.spend_code(user, form.cleaned_data["code"])
            if action == "renew":
                return _show_once(request, second_factor.renew_recovery_codes(user))
            second_factor.turn_off(user, actor=user)
            messages.success(request, _("Your second factor is off."))
            return redirect("accounts:profile")
    return render_form(request, "accounts/second_factor.html", form, left=len(factor.recovery_hashes))


def _set_up(request: HttpRequest) -> HttpResponse:
    import segno

    user = signed_in(request)
    key = _offered_key(request)
    form = FirstCodeForm(posted(request), password_of=user if needs_old_password(request) else None)
    if form.is_valid():
        with refusal_shown_on(form):
            codes = second_factor.turn_on(user, key=key, code=form.cleaned_data["code"])
            del request.session[OFFERED_KEY]
            end_other_sessions(request)
            return _show_once(request, codes)
    address = pyotp.TOTP(key).provisioning_uri(user.email, issuer_name="Turnmark")
    return render_form(
        request,
        "accounts/second_factor_set_up.html",
        form,
        # Black on white in the dark theme too: not every app reads the reverse.
        qr_code=segno.make_qr(address).svg_inline(scale=5, dark="#000", light="#fff", omitsize=True),
        key=" ".join(re.findall("....", key)),
    )


def _offered_key(request: HttpRequest) -> str:
    """The same until it is turned on, so that a mistyped code needs no second scan."""
    with suppress(KeyError, CannotDecrypt):
        return decrypt(request.session[OFFERED_KEY])
    key = pyotp.random_base32()
    request.session[OFFERED_KEY] = encrypt(key)
    return key


def _show_once(request: HttpRequest, codes: list[str]) -> HttpResponse:
    return render(request, "accounts/recovery_codes.html", {"codes": codes, "all_codes": " ".join(codes)})
