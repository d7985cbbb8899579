from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from accounts import sign_in_links
from accounts.forms import ResetForm, SignInForm
from accounts.mail import mail_is_set_up
from accounts.sessions import open_reset_window, start_session
from accounts.views.forms import posted, render_form


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def form_invalid(self, form: BaseForm) -> HttpResponse:
        return self.render_to_response(self.get_context_data(form=form), status=422)


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def sign_in_link(request: HttpRequest, secret: str) -> HttpResponse:
    """Only POST spends the link: mail scanners and link previews fetch whatever they are shown."""
    link = sign_in_links.find_sign_in_link(secret)
    if link and request.method != "POST":
        context = {"account": link.user, "changes_hands": sign_in_links.changes_hands(link)}
        return render(request, "accounts/sign_in_link.html", context)
    if link and (user := sign_in_links.use_sign_in_link(secret)):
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
