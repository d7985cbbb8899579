"""Every way into an existing account. Each asks for the second factor before it changes anything."""

from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.forms import BaseForm, Form
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods

from accounts import identities, openid, sign_in_links
from accounts.access import signed_in
from accounts.forms import CodeForm, ResetForm, SignInForm
from accounts.mail import mail_is_set_up
from accounts.models import User
from accounts.second_factor import has_second_factor, spend_code
from accounts.sessions import (
    needs_old_password,
    open_reset_window,
    start_session,
    wait_for_code,
    waiting_for_code,
)
from common.forms import posted, refusal_returns_to, refusal_shown_on, render_form

DESTINATION_KEY = "after_openid"
CONNECTING_KEY = "connecting_openid"
CONNECTING_WINDOW = timedelta(minutes=15)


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
    refusal_returns_to(request, "accounts:sign_in")
    return openid.send_to_provider(request)


@login_not_required
@require_GET
def openid_return(request: HttpRequest) -> HttpResponse:
    if not openid.provider_name():
        raise Http404
    refusal_returns_to(request, "accounts:sign_in")
    claims = openid.read_return(request)
    destination = request.session.pop(DESTINATION_KEY, "") or reverse("accounts:home")
    if user := identities.find_account(claims):
        return _admit(request, user, destination=destination, claims=claims)
    until = (timezone.now() + CONNECTING_WINDOW).timestamp()
    request.session[CONNECTING_KEY] = {"claims": claims, "until": until, "destination": destination}
    # A session alone is not enough where it could not change the password either.
    if request.user.is_authenticated and not needs_old_password(request):
        return _onwards(request, destination)
    words = _(
        "The sign-in service did not vouch for your e-mail address. Sign in once with your password or a "
        "sign-in link, and you can connect the two. If you are new, accept your invitation first."
    )
    messages.info(request, words)
    return redirect("accounts:sign_in")


@require_http_methods(["GET", "HEAD", "POST"])
def openid_connect(request: HttpRequest) -> HttpResponse:
    """Asks first: on a shared computer, the provider's sign-in may have been someone else's."""
    user, waiting = signed_in(request), _connecting(request)
    if waiting is None or waiting.get("user") != user.pk:
        if request.method == "POST":
            messages.error(request, _("Nothing is waiting to be connected. Sign in again."))
        return redirect("accounts:home")
    claims, form = identities.Claims(*waiting["claims"]), Form(posted(request))
    provider = openid.provider_name()
    if form.is_valid():
        with refusal_shown_on(form):
            if "cancel" not in request.POST:
                identities.connect(user, claims)
                request.session["came_by_openid"] = True
                messages.success(request, _("You can now sign in with %(name)s.") % {"name": provider})
            del request.session[CONNECTING_KEY]
            return HttpResponseRedirect(waiting["destination"])
    return render_form(
        request, "accounts/connect.html", form, provider=provider, display_name=claims.display_name
    )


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
        page = "accounts:password" if link.user.has_usable_password() else "accounts:home"
        return _onwards(request, reverse(page))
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
    if claims and identities.link_identity(user, identities.Claims(*claims)):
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
        request.session.pop(CONNECTING_KEY, None)
    return _onwards(request, destination)


def _connecting(request: HttpRequest) -> dict[str, Any] | None:
    waiting = request.session.get(CONNECTING_KEY)
    return waiting if waiting and waiting["until"] > timezone.now().timestamp() else None


def _onwards(request: HttpRequest, destination: str) -> HttpResponse:
    """For someone who has just shown that the account is theirs."""
    waiting = _connecting(request)
    if waiting is None:
        return HttpResponseRedirect(destination)
    request.session[CONNECTING_KEY] = waiting | {"user": signed_in(request).pk}
    return redirect("accounts:openid_connect")
