from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import LEADS, membership_or_404, project_context, signed_in
from accounts.forms import AuditFilterForm, ProjectForm
from accounts.models import AuditEvent
from accounts.projects import create_project, rename_project
from common.forms import posted, render_form
from common.stale_forms import merge_edits

EVENTS_A_PAGE = 50


def home(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form = ProjectForm(posted(request))
    if form.is_bound and not user.is_lead:
        raise Http404
    if form.is_valid():
        return redirect(create_project(name=form.cleaned_data["name"], creator=user))
    memberships = user.memberships.select_related("project").order_by("-project")
    return render_form(request, "accounts/home.html", form, memberships=memberships)


def rename(request: HttpRequest, project_id: int) -> HttpResponse:
    own = membership_or_404(request, project_id, LEADS)
    form = merge_edits(ProjectForm(posted(request), initial={"name": own.project.name}))
    if form.is_valid():
        rename_project(own.project, name=form.cleaned_data["name"], actor=signed_in(request))
        messages.success(request, _("The project is now called “%(name)s”.") % {"name": own.project.name})
        return redirect("accounts:home")
    return render_form(request, "accounts/rename.html", form, **project_context(own, "settings"))


def audit_log(request: HttpRequest, project_id: int) -> HttpResponse:
    own = membership_or_404(request, project_id, LEADS)
    form = AuditFilterForm(request.GET, project=own.project)
    events = (
        audit.find_events(own.project, **form.cleaned_data) if form.is_valid() else AuditEvent.objects.none()
    )
    page = Paginator(events, EVENTS_A_PAGE).get_page(request.GET.get("page"))
    rows = [(each, audit.action_in_words(each.action), audit.details_in_words(each.details)) for each in page]
    return render_form(
        request, "accounts/audit.html", form, page=page, rows=rows, **project_context(own, "settings")
    )
