"""The release pages for a project's members."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import EXPORT_READERS, LEADS, membership_or_404, project_context, signed_in
from annotation.exports.release_withdrawal import withdraw_release
from annotation.http.access.exports import access_request_or_404, release_or_404, releases_for
from annotation.http.downloads.releases import key_response
from annotation.http.release_requests import approve_and_tell, deny_and_tell
from annotation.models.releases import AccessState, Release, ReleaseState
from annotation.releases import lifecycle
from annotation.releases.access_requests import set_gate
from annotation.web.exports.forms.exports import linked_subject
from annotation.web.exports.forms.releases import ApprovalForm, GateForm, OverrideForm, ReleaseForm
from annotation.web.exports.views.release_context import about, file_or_reason, findings_in_words
from common.forms import absolute_url, posted, refusal_returns_to, refusal_shown_on
from common.refusal import Refusal
from common.stale_forms import merge_edits, refuse_if_changed

PAGE_SIZE = 25
GET_OR_POST = require_http_methods(["GET", "HEAD", "POST"])


def _render(request: HttpRequest, project_id: int, template: str, context: dict[str, Any]) -> HttpResponse:
    frame = project_context(membership_or_404(request, project_id, EXPORT_READERS), "releases")
    status = 422 if "form" in context and context["form"].errors else 200
    return render(request, f"releases/{template}.html", frame | context, status=status)


def _page(request: HttpRequest, rows: Any) -> Any:
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


@require_safe
def release_list(request: HttpRequest, project_id: int) -> HttpResponse:
    waiting = Count("requests", filter=Q(requests__state=AccessState.WAITING))
    releases = releases_for(signed_in(request)).filter(project=project_id).annotate(waiting=waiting)
    return _render(request, project_id, "list", {"page": _page(request, releases.order_by("-pk"))})


@GET_OR_POST
def new(request: HttpRequest, project_id: int) -> HttpResponse:
    project = membership_or_404(request, project_id, LEADS).project
    wanted = request.GET.get("like", "")[:18]
    like = project.releases.filter(pk=wanted).first() if wanted.isdecimal() else None
    form = ReleaseForm(
        posted(request), project=project, like=like, subject=linked_subject(project, request.GET)
    )
    if form.is_valid():
        try:
            return redirect(lifecycle.start_release(**form.arguments, actor=signed_in(request)))
        except Refusal as refusal:
            form.add_error("version" if isinstance(refusal, lifecycle.VersionTaken) else None, str(refusal))
    return _render(request, project_id, "new", {"form": form})


@require_safe
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return _detail(request, release_or_404(request, pk), OverrideForm())


def _detail(request: HttpRequest, release: Release, form: OverrideForm) -> HttpResponse:
    findings = findings_in_words(release)
    in_own_words = any(each["place"] == "document" and not each["is_of_scheme"] for each in findings)
    context = about(request, release) | {
        "form": form,
        "findings": findings,
        # The same words would be held again.
        "needs_editing": in_own_words and release.state == ReleaseState.HELD,
        "may_override": lifecycle.may_override(release, signed_in(request)),
    }
    return _render(request, release.project_id, "detail", context)


@require_safe
def download(request: HttpRequest, pk: int, path: str | None = None) -> HttpResponseBase:
    user = signed_in(request)
    return file_or_reason(request, release_or_404(request, pk), path, by=user)


@require_POST
def override(request: HttpRequest, pk: int) -> HttpResponse:
    release, form = release_or_404(request, pk, LEADS), OverrideForm(request.POST)
    if not form.is_valid():
        return _detail(request, release, form)
    back = refusal_returns_to(request, release)
    lifecycle.override_scan(release, reason=form.cleaned_data["reason"], actor=signed_in(request))
    return back


@require_POST
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    release = release_or_404(request, pk, LEADS)
    withdraw_release(release, actor=signed_in(request))
    return redirect(release)


@require_POST
def successor(request: HttpRequest, pk: int) -> HttpResponse:
    release = release_or_404(request, pk, LEADS)
    refusal_returns_to(request, release)
    return redirect(lifecycle.start_successor(release, actor=signed_in(request)))


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    release = release_or_404(request, pk, LEADS)
    back = refusal_returns_to(request, "releases:list", release.project_id)
    lifecycle.delete_release(release, actor=signed_in(request))
    return back


@GET_OR_POST
def gate(request: HttpRequest, pk: int) -> HttpResponse:
    release = release_or_404(request, pk, LEADS)
    sample = "\n".join(conversation["id"] for conversation in release.sample)
    initial = {"is_public": release.is_public, "terms": release.terms, "sample": sample}
    form = merge_edits(
        GateForm(posted(request), initial=initial), dependents={"is_public": ["terms", "sample"]}
    )
    if form.is_valid():
        with refusal_shown_on(form):
            set_gate(release, **form.cleaned_data, actor=signed_in(request))
            messages.success(request, _("The public page's settings were saved."))
            return redirect("releases:gate", pk)
    context = {
        "release": release,
        "form": form,
        "public_url": absolute_url(request, release.public_path),
        # The requests that wait have no time of decision, and come first.
        "page": _page(request, release.requests.order_by(F("decided_at").desc(nulls_first=True), "pk")),
    }
    return _render(request, release.project_id, "gate", context)


@require_safe
def log(request: HttpRequest, pk: int) -> HttpResponse:
    release = release_or_404(request, pk, LEADS)
    page = _page(request, release.downloads.select_related("user", "access").order_by("-pk"))
    return _render(request, release.project_id, "log", {"release": release, "page": page})


@require_POST
def approve(request: HttpRequest, pk: int) -> HttpResponse:
    access, form = access_request_or_404(request, pk), ApprovalForm(request.POST)
    refuse_if_changed(request, _("the decision on that request"), access.decided_at)
    refusal_returns_to(request, "releases:gate", access.release_id)
    if not form.is_valid():
        raise Refusal(_("Give a number of days up to 3,650, or none for access with no end."))
    grant = approve_and_tell(request, access, **form.cleaned_data)
    context = {"release": access.release, "access": access, "grant": grant}
    return _render(request, access.release.project_id, "granted", context)


@require_POST
def deny(request: HttpRequest, pk: int) -> HttpResponse:
    access = access_request_or_404(request, pk)
    refuse_if_changed(request, _("the decision on that request"), access.decided_at)
    if deny_and_tell(request, access):
        messages.success(
            request, _("%(email)s has no access, and was told by mail.") % {"email": access.email}
        )
    elif report := access.mail_report:
        messages.warning(request, _("%(email)s has no access.") % {"email": access.email} + f" {report}")
    else:
        messages.success(request, _("%(email)s has no access. No mail was sent.") % {"email": access.email})
    return redirect("releases:gate", access.release_id)


@require_POST
def fields(request: HttpRequest, project_id: int) -> HttpResponse:
    """The list of fields, or only the count of people, so that a tick does not redraw its own box."""
    project = membership_or_404(request, project_id, LEADS).project
    form = ReleaseForm(request.POST, project=project)
    if "tick" in request.POST:
        form.tick_group(request.POST["tick"])
    part = "_uniqueness" if request.headers.get("HX-Target") == "uniqueness" else "_fields"
    return render(request, f"releases/{part}.html", {"form": form, "project": project})


@require_safe
def key(request: HttpRequest, pk: int) -> HttpResponse:
    user = signed_in(request)
    try:
        return key_response(release_or_404(request, pk, LEADS), user)
    except Refusal as refusal:
        return render(request, "releases/no_file.html", {"reason": refusal}, status=refusal.http_status)


urlpatterns = [
    path("projects/<id:project_id>/releases/new/fields/", fields, name="fields"),
    path("releases/<id:pk>/key/", key, name="key"),
]
