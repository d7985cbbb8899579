"""Every way into an existing account. Each asks for the second factor before it changes anything."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.forms import BaseForm, Form
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods

from accounts import identities, openid, sign_in_links
from accounts.forms import CodeForm, ResetForm, SignInForm
from accounts.mail import mail_is_set_up
from accounts.models import User
from accounts.refusal import Refusal
from accounts.second_factor import has_second_factor, spend_code
from accounts.sessions import open_reset_window, start_session, wait_for_code, waiting_for_code
from accounts.views.forms import posted, refusal_shown_on, render_form

DESTINATION_KEY = "after_openid"


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(provider=openid.provider_name(), **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return _admit(self.request, form.get_user(), destination=self.get_success_url())

    def form_invalid(self, form: BaseForm) -> HttpResponse:
        return self.render_to_response(self.get_context_data(form=form), status=422)


@login_not_required
@require_GET
def openid_start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the policy's `form-action` would stop a form's redirect to the provider."""
    if not openid.provider_name():
        raise Http404
    wanted = request.GET.get("next", "")
    is_here = url_has_allowed_host_and_scheme(wanted, allowed_hosts=None)
    request.session[DESTINATION_KEY] = wanted if is_here else ""
    try:
        return openid.send_to_provider(request)
    except Refusal as refusal:
        return _back_to_sign_in(request, refusal)


@login_not_required
@require_GET
def openid_return(request: HttpRequest) -> HttpResponse:
    if not openid.provider_name():
        raise Http404
    try:
        claims = openid.read_return(request)
        destination = request.session.pop(DESTINATION_KEY, "") or reverse("accounts:home")
        return _admit(request, identities.find_account(claims), destination=destination, claims=claims)
    except Refusal as refusal:
        return _back_to_sign_in(request, refusal)


@login_not_required
def code(request: HttpRequest) -> HttpResponse:
    waiting = waiting_for_code(request)
    if waiting is None:
        if request.method == "POST":
            messages.error(request, _("That took too long. Sign in again."))
        return redirect("accounts:sign_in")
    user, afterwards = waiting
    form = CodeForm(posted(request))
    if form.is_valid():
        with refusal_shown_on(form):
            spend_code(user, form.cleaned_data["code"])
            return _enter(request, user, **afterwards)
    form.fields["code"].widget.attrs["autofocus"] = not form.errors
    return render_form(request, "accounts/code.html", form, account=user)


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only POST spends the link: mail scanners and link previews fetch whatever they are shown."""
    link = sign_in_links.find_sign_in_link(secret)
    if link is None:
        return render(request, "accounts/dead_link.html", status=404)
    needs_code = has_second_factor(link.user)
    form = (CodeForm if needs_code else Form)(posted(request))
    if needs_code and form.is_valid():
        with refusal_shown_on(form):
            spend_code(link.user, form.cleaned_data["code"])
    if not form.is_valid():
        context = {"account": link.user, "changes_hands": sign_in_links.changes_hands(link)}
        return render_form(request, "accounts/sign_in_link.html", form, needs_code=needs_code, **context)
    if user := sign_in_links.use_sign_in_link(secret):
        start_session(request, user)
        open_reset_window(request)
        # `link.user` is the account as it was. Someone who had a password has most likely forgotten it.
        return redirect("accounts:password" if link.user.has_usable_password() else "accounts:home")
    return render(request, "accounts/dead_link.html", status=404)


@login_not_required
def reset_password(request: HttpRequest) -> HttpResponse:
    if not mail_is_set_up():
        return render(request, "accounts/reset_without_mail.html")
    form = ResetForm(posted(request))
    if form.is_valid():
        sign_in_links.mail_reset_link(request, form.cleaned_data["email"])
        return render(request, "accounts/reset_sent.html", form.cleaned_data)
    return render_form(request, "accounts/reset.html", form)


def _admit(request: HttpRequest, user: User, **afterwards: Any) -> HttpResponse:
    if has_second_factor(user):
        wait_for_code(request, user, **afterwards)
        return redirect("accounts:code")
    return _enter(request, user, **afterwards)


def _enter(request: HttpRequest, user: User, *, destination: str, claims: Any = None) -> HttpResponse:
    if claims and identities.tie(user, identities.Claims(*claims)):
        messages.info(
            request,
            _(
                "Your address is now confirmed. So that nobody else keeps a way in, "
                "this account's earlier password and API tokens no longer work."
            ),
        )
    start_session(request, user)
    if claims:
        request.session["came_by_openid"] = True
    return HttpResponseRedirect(destination)


def _back_to_sign_in(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    messages.error(request, str(refusal))
    return redirect("accounts:sign_in")
