"""The pages of people with no account: a release's public page, and a personal link."""

from axes.helpers import get_client_ip_address
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_safe

from annotation.models.releases import Release
from annotation.releases.access_requests import TooManyRequests, find_access, request_access, terms_digest
from annotation.web.exports.forms.releases import RequestForm
from annotation.web.exports.views.release_context import about, file_or_reason
from common.forms import posted
from common.refusal import Refusal


@login_not_required
@require_http_methods(["GET", "HEAD", "POST"])
def public(request: HttpRequest, key: str) -> HttpResponse:
    release = get_object_or_404(Release, public_key=key, is_public=True, published_at__isnull=False)
    form = RequestForm(posted(request))
    status = 422 if form.errors else 200
    if form.is_valid():
        given = {name: value for name, value in form.cleaned_data.items() if name != "accepts"}
        try:
            request_access(release, address=get_client_ip_address(request) or "", **given)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
            status = 429 if isinstance(refusal, TooManyRequests) else 422
        else:
            return redirect(f"{release.public_path}?sent")
    context = about(request, release) | {"form": form, "stamp": terms_digest(release)}
    context["is_sent"] = "sent" in request.GET
    response = render(
        request, "releases/public.html", context, status=410 if release.withdrawn_at else status
    )
    if response.status_code == 429:
        response["Retry-After"] = 3600
    return response


@login_not_required
@require_safe
def personal(request: HttpRequest, secret: str) -> HttpResponse:
    if (access := find_access(secret)) is None:
        return _dead_link(request)
    context = about(request, access.release) | {"access": access, "secret": secret}
    status = 410 if access.release.withdrawn_at else 200
    return render(request, "releases/personal.html", context, status=status)


@login_not_required
@require_safe
def personal_download(request: HttpRequest, secret: str, path: str | None = None) -> HttpResponseBase:
    if (access := find_access(secret)) is None:
        return _dead_link(request)
    return file_or_reason(request, access.release, path, by=access)


def _dead_link(request: HttpRequest) -> HttpResponse:
    reason = _("This link is unknown, has expired or has been revoked. Ask the authors for a new one.")
    return render(request, "releases/no_file.html", {"reason": reason}, status=404)
