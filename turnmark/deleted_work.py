"""What a worker is told when their batch is deleted under them."""

from collections.abc import Callable

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from annotation.models.assignments import Assignment
from annotation.models.batches import Batch, Enrolment, JoinLink
from common.api.problems import problem_response


class DeletedWorkMiddleware:
    """The rows may go before a request or in the middle of it, so this looks only once it has failed."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        # A random id that nothing has gives nothing away. A number might, and a link may be mistyped.
        if response.status_code in (404, 409) and "<uuid:pk>" in _route(request) and _is_gone(request):
            return _deleted(request)
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, ObjectDoesNotExist | IntegrityError) and _is_gone(request):
            return _deleted(request)
        return None


def _route(request: HttpRequest) -> str:
    return request.resolver_match.route.removeprefix("api/v1/") if request.resolver_match else ""


def _is_gone(request: HttpRequest) -> bool:
    route, named = _route(request), request.resolver_match.kwargs if request.resolver_match else {}
    if route.startswith(("work/<uuid:pk>/", "assignments/<uuid:pk>/")):
        return not Assignment.objects.filter(**named).exists()
    if route == "work/<id:pk>/":
        return not Enrolment.objects.filter(**named).exists()
    if route == "join/<slug:secret>/":
        return not JoinLink.objects.filter(**named).exists()
    if route in ("batches/<id:pk>/claim/", "batches/<id:pk>/enter/"):
        return not Batch.objects.filter(**named).exists()
    return False


def _deleted(request: HttpRequest) -> HttpResponse:
    title = _("This work is no longer here")
    advice = _("Its batch has been deleted, so it takes no more answers. Ask whoever sent you here.")
    if request.path.startswith("/api/"):
        return problem_response(404, f"{title}. {advice}")
    # The labelling page's scripts follow these, and so come to show this page.
    headers = {"Turnmark-Reload": "true", "HX-Refresh": "true"}
    page = render_to_string("error.html", {"title": title, "advice": advice})
    return HttpResponse(page, status=404, headers=headers)
