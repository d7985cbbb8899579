import shlex

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import EXPORT_READERS, LEADS, membership_or_404, project_context, signed_in
from annotation.exports.services import start_export
from annotation.exports.storage import delete_export
from annotation.exports.withdrawal import start_successor
from annotation.http.access.exports import export_or_404, exports_for
from annotation.http.downloads.files import download_response
from annotation.models.exports import Export
from annotation.web.exports.forms.exports import ExportForm, likeliest_subject, linked_subject
from common.forms import absolute_url, posted, refusal_returns_to
from common.refusal import Refusal

PAGE_SIZE = 15


@require_http_methods(["GET", "HEAD", "POST"])
def export_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, EXPORT_READERS)
    user, project = signed_in(request), membership.project
    initial = {"subject": linked_subject(project, request.GET) or likeliest_subject(project)}
    form = ExportForm(posted(request), project=project, initial=initial)
    if form.is_valid():
        start_export(**form.arguments(), actor=user)
        return redirect("exports:list", project.pk)
    exports = exports_for(user).filter(project=project).select_related("job__created_by").order_by("-pk")
    page = Paginator(exports, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"form": form, "page": page, "rows": [(export, _curl_line(request, export)) for export in page]}
    status = 422 if form.errors else 200
    return render(
        request, "exports/list.html", project_context(membership, "exports") | context, status=status
    )


def _curl_line(request: HttpRequest, export: Export) -> str:
    url = shlex.quote(absolute_url(request, reverse("api:export_file", args=[export.pk])))
    return f'curl -f -H "Authorization: Bearer $TURNMARK_TOKEN" -o {shlex.quote(export.file_name)} {url}'


@require_safe
def download(request: HttpRequest, pk: int) -> HttpResponseBase:
    export = export_or_404(request, pk)
    try:
        return download_response(request, export)
    except Refusal as refusal:
        # Not a redirect: a download manager would save the page as the file.
        context = project_context(membership_or_404(request, export.project_id, EXPORT_READERS), "exports")
        context |= {"reason": refusal, "export": export}
        return render(request, "exports/no_file.html", context, status=refusal.http_status)


@require_POST
def successor(request: HttpRequest, pk: int) -> HttpResponse:
    export = export_or_404(request, pk)
    back = refusal_returns_to(request, "exports:list", export.project_id)
    start_successor(export, actor=signed_in(request))
    return back


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    export = export_or_404(request, pk, LEADS)
    delete_export(export, actor=signed_in(request))
    messages.success(request, _("The export and its file were deleted."))
    return redirect("exports:list", export.project_id)
