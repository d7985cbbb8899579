"""A lead's pages for a project's members and invitations."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts import invitations, members, sign_in_links
from accounts.access import LEADS, membership_or_404, project_context, signed_in, visible
from accounts.forms import AccessForm, InvitationForm, LastGrantForm
from accounts.mail import mail_is_set_up
from accounts.models import Invitation, Membership
from common.forms import absolute_url, posted, refusal_returns_to, refusal_shown_on, render_form
from common.refusal import Refusal
from common.stale_forms import merge_edits, refuse_if_changed


def people(request: HttpRequest, project_id: int) -> HttpResponse:
    own = membership_or_404(request, project_id, LEADS)
    form = InvitationForm(posted(request))
    if form.is_valid():
        with refusal_shown_on(form):
            issued = invitations.invite(own.project, actor=signed_in(request), **form.cleaned_data)
            return _deliver(request, issued)
    return _people_page(request, own, form)


@require_POST
def resend_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    invitation = _invitation_or_404(request, pk)
    refusal_returns_to(request, "accounts:people", invitation.project_id)
    refuse_if_changed(request, _("the invitation"), invitation.secret_hash)
    return _deliver(request, invitations.renew_invitation(invitation, actor=signed_in(request)))


@require_POST
def revoke_invitation(request: HttpRequest, pk: int) -> HttpResponse:
    invitation = _invitation_or_404(request, pk)
    back = refusal_returns_to(request, "accounts:people", invitation.project_id)
    refuse_if_changed(request, _("the invitation"), invitation.secret_hash)
    invitations.revoke_invitation(invitation, actor=signed_in(request))
    messages.success(request, _("The invitation to %(email)s is revoked.") % {"email": invitation.email})
    return back


def member(request: HttpRequest, pk: int) -> HttpResponse:
    member = _member_or_404(request, pk)
    form = _access_form(posted(request), member)
    if form.is_valid():
        with refusal_shown_on(form):
            role, privacy = form.cleaned_data["role"], form.cleaned_data["privacy"]
            members.change_member(member, actor=signed_in(request), role=role, privacy=privacy)
            messages.success(request, _("The access of %(name)s is saved.") % {"name": member.user})
            return _back_to_people(request, member)
    return _member_page(request, member, form)


@require_POST
def remove_member(request: HttpRequest, pk: int) -> HttpResponse:
    member = _member_or_404(request, pk)
    try:
        members.remove_member(member, actor=signed_in(request))
        messages.success(request, _("%(name)s is no longer in the project.") % {"name": member.user})
    except Refusal as refusal:
        # Where to go is known only afterwards: another lead may just have removed this one.
        messages.error(request, str(refusal))
    return _back_to_people(request, member)


@require_POST
def member_link(request: HttpRequest, pk: int) -> HttpResponse:
    member = _member_or_404(request, pk)
    refusal_returns_to(request, "accounts:member", pk)
    refuse_if_changed(request, _("their sign-in link"), _last_link(member))
    path = sign_in_links.issue_link_as_lead(member.user, lead=signed_in(request))
    form = _access_form(None, member)
    return _member_page(request, member, form, link=absolute_url(request, path))


def _last_link(member: Membership) -> str | None:
    from_leads = member.user.sign_in_links.exclude(issued_by=None)
    return from_leads.order_by("pk").values_list("secret_hash", flat=True).last()


def _access_form(data: QueryDict | None, member: Membership) -> AccessForm:
    form_class = LastGrantForm if members.is_last_to_give_privacy(member) else AccessForm
    form = form_class(data, initial={"role": member.role, "privacy": member.privacy})
    return merge_edits(form, dependents={"role": ["privacy"]})


def _member_or_404(request: HttpRequest, pk: int) -> Membership:
    everyone = Membership.objects.select_related("user")
    return get_object_or_404(visible(everyone, signed_in(request), LEADS), pk=pk)


def _invitation_or_404(request: HttpRequest, pk: int) -> Invitation:
    return get_object_or_404(visible(Invitation.objects.all(), signed_in(request), LEADS), pk=pk)


def _back_to_people(request: HttpRequest, member: Membership) -> HttpResponse:
    # A lead who has just stepped down would find nothing there.
    if signed_in(request).memberships.filter(project=member.project_id, role__in=LEADS).exists():
        return redirect("accounts:people", member.project_id)
    return redirect("accounts:home")


def _deliver(request: HttpRequest, issued: invitations.Issued) -> HttpResponse:
    invitation = issued.invitation
    if link := invitations.deliver(request, issued):
        own = membership_or_404(request, invitation.project_id, LEADS)
        return _people_page(request, own, InvitationForm(), link=link, invited=invitation)
    messages.success(request, _("The invitation is mailed to %(email)s.") % {"email": invitation.email})
    return redirect("accounts:people", invitation.project_id)


def _people_page(request: HttpRequest, own: Membership, form: InvitationForm, **context: Any) -> HttpResponse:
    return render_form(
        request,
        "accounts/people.html",
        form,
        members=own.project.memberships.select_related("user").order_by("user__email"),
        invitations=invitations.open_invitations().filter(project=own.project).order_by("email"),
        mail_is_set_up=mail_is_set_up(),
        **project_context(own, "settings"),
        **context,
    )


def _member_page(request: HttpRequest, member: Membership, form: AccessForm, link: str = "") -> HttpResponse:
    return render_form(
        request,
        "accounts/member.html",
        form,
        member=member,
        link=link,
        last_link=_last_link(member),
        is_last_to_give_privacy=isinstance(form, LastGrantForm),
        no_link_because=sign_in_links.why_lead_may_not_issue(member.user, signed_in(request)),
        **project_context(membership_or_404(request, member.project_id, LEADS), "settings"),
    )
