from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from accounts.access import STAFF, membership_or_404, project_context
from annotation.schemes.catalogue import available_schemes, find_scheme


@require_safe
def scheme_list(request: HttpRequest, project_id: int) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    context = project_context(membership, "schemes") | {"schemes": available_schemes(membership.project)}
    return render(request, "schemes/list.html", context)


@require_safe
def codebook(request: HttpRequest, project_id: int, key: str) -> HttpResponse:
    membership = membership_or_404(request, project_id, STAFF)
    scheme = find_scheme(membership.project, key)
    if scheme is None:
        raise Http404
    return render(
        request, "schemes/codebook.html", project_context(membership, "schemes") | {"scheme": scheme}
    )
