"""The page behind an invitation's link."""

from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_not_required
from django.forms import Form
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts import invitations
from accounts.access import signed_in
from accounts.forms import NewAccountForm
from accounts.members import ROLE_MEANINGS
from accounts.models import Membership, Role, User
from accounts.sessions import start_session
from common.forms import posted, refusal_shown_on, render_form


@login_not_required
def invitation(request: HttpRequest, secret: str) -> HttpResponse:
    invitation = invitations.find_invitation(secret)
    if invitation is None:
        return render(request, "accounts/dead_invitation.html", status=404)
    form = Form(posted(request))
    if not request.user.is_authenticated:
        step = "sign_in" if User.objects.filter(email=invitation.email).exists() else "new_account"
    else:
        step = "accept" if signed_in(request).email == invitation.email else "sign_out"

    if step == "new_account":
        form = NewAccountForm(
            User(email=invitation.email, name=request.POST.get("name", "")), posted(request)
        )
        if form.is_valid():
            name, password = form.cleaned_data["name"], form.cleaned_data["new_password1"]
            with refusal_shown_on(form):
                membership = invitations.accept_with_new_account(secret, name=name, password=password)
                start_session(request, membership.user)
                return _welcome(request, membership)
    elif step == "accept" and form.is_valid():
        with refusal_shown_on(form):
            return _welcome(request, invitations.accept_invitation(secret, user=signed_in(request)))
    elif step == "sign_out" and form.is_valid():
        logout(request)
        return redirect(request.path)
    meaning = ROLE_MEANINGS[Role(invitation.role)]
    return render_form(
        request, "accounts/invitation.html", form, invitation=invitation, step=step, meaning=meaning
    )


def _welcome(request: HttpRequest, membership: Membership) -> HttpResponse:
    messages.success(request, _("You have joined %(project)s.") % {"project": membership.project})
    return redirect(membership.project)
