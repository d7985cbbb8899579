from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import STAFF, membership_or_404, project_context
from annotation.http.access.schemes import scheme_or_404
from annotation.http.downloads.files import yaml_download
from annotation.schemes.catalogue import newest_own, own_schemes, versions_of
from annotation.schemes.descriptions import codebook_entries
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.services import can_delete


@require_safe
def scheme_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    own = own_schemes(membership.project)
    context = {
        "own": own.values(),
        "built_in": [scheme for key, scheme in builtin_schemes().items() if key not in own],
        "copies": membership.project.working_copies.unsaved(),
    }
    return render(request, "schemes/list.html", project_context(membership, "schemes") | context)


@require_safe
def codebook(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    project = membership.project
    scheme = scheme_or_404(project, key, request.GET.get("version", ""))
    context = {
        "scheme": scheme,
        "entries": codebook_entries(scheme),
        "options": scheme.options.items(),
        "newest": scheme_or_404(project, key).version,
        "is_own": newest_own(project, key) is not None,
    }
    return render(request, "schemes/codebook.html", project_context(membership, "schemes") | context)


@require_safe
def history(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    project = membership.project
    scheme = scheme_or_404(project, key)
    context = {
        "scheme": scheme,
        "versions": versions_of(project, scheme),
        "is_own": newest_own(project, key) is not None,
        "can_delete": can_delete(project, key),
    }
    return render(request, "schemes/history.html", project_context(membership, "schemes") | context)


@require_safe
def download(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    project = membership_or_404(request, project_id, STAFF).project
    return yaml_download(scheme_or_404(project, key, request.GET.get("version", "")))
