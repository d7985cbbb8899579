"""A user's own name, password and API tokens."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts import tokens
from accounts.access import signed_in
from accounts.forms import ChangePasswordForm, NameForm, NewPasswordForm, TokenForm
from accounts.sessions import close_reset_window, needs_old_password
from accounts.users import set_password, still_held
from common.forms import absolute_url, posted, refusal_shown_on, render_form
from common.stale_forms import merge_edits


def profile(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = merge_edits(NameForm(posted(request), initial={"name": user.name}))
    if form.is_valid():
        user.name = form.cleaned_data["name"]
        user.save(update_fields=["name"])
        messages.success(request, _("Your name is saved."))
        return redirect("accounts:profile")
    return _account_page(request, form)


def password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = (ChangePasswordForm if needs_old_password(request) else NewPasswordForm)(user, posted(request))
    if form.is_valid():
        with refusal_shown_on(form), still_held(user):
            set_password(user, form.cleaned_data["new_password1"])
            close_reset_window(request)
            update_session_auth_hash(request, user)
            messages.success(request, _("Your password is saved. Any other browser has been signed out."))
            return redirect("accounts:home")
    return render_form(request, "accounts/password.html", form)


@require_POST
def create_token(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST)
    if form.is_valid():
        with refusal_shown_on(form):
            with still_held(signed_in(request)):
                asked = form.cleaned_data
                secret = tokens.issue_token(
                    signed_in(request),
                    name=asked["purpose"],
                    read_only=asked["read_only"],
                    days=asked["days"],
                )
            # Shown in this reply: to survive a redirect, the secret would have to be stored.
            return _account_page(request, TokenForm(), new_token=secret)
    return _account_page(request, form)


@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    token = get_object_or_404(user.tokens, pk=pk)
    tokens.revoke_token(token, actor=user)
    messages.success(request, _("The token “%(name)s” is revoked.") % {"name": token.name})
    return redirect("accounts:profile")


def _account_page(request: HttpRequest, form: NameForm | TokenForm, new_token: str = "") -> HttpResponse:
    user = signed_in(request)
    return render_form(
        request,
        "accounts/profile.html",
        form,
        name_form=form if isinstance(form, NameForm) else merge_edits(NameForm(initial={"name": user.name})),
        token_form=form if isinstance(form, TokenForm) else TokenForm(),
        tokens=user.tokens.filter(revoked_at=None).order_by("-pk"),
        new_token=new_token,
        origin=absolute_url(request, "/").rstrip("/"),
    )
