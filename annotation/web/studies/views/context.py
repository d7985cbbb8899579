"""The context that a study's pages share, for leads and for participants."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import project_context
from accounts.annotators import key_hashes_in_browser
from annotation.http.access.assignments import has_identity, signed_out
from annotation.http.access.studies import study_or_404
from annotation.labelling.assignments import statements
from annotation.models.studies import Participation, Step, Study
from annotation.studies.flow import places, transitions


def study_context(request: HttpRequest, pk: int, part: str) -> tuple[Study, dict[str, Any]]:
    """`part` names the link that `batches/_menu.html` marks."""
    study, membership = study_or_404(request, pk)
    context = project_context(membership, "batches")
    return study, context | {"study": study, "batch": study.batch, "part": part}


View = Callable[..., HttpResponse]


def own_participation(view: View) -> View:
    """For a view `(request, participation)` that is open at every step."""

    @login_not_required
    @wraps(view)
    def fetch(request: HttpRequest, pk: int, **more: Any) -> HttpResponse:
        participation = statements.own_participation(pk, key_hashes_in_browser(request))
        if participation is None:
            if has_identity(request):
                raise Http404
            return signed_out(request)
        return view(request, participation, **more)

    return fetch


def at_step(step: Step) -> Callable[[View], View]:
    """For a view `(request, participation)`. A worker who is at another step is sent there."""

    def decorate(view: View) -> View:
        @own_participation
        @wraps(view)
        def check(request: HttpRequest, participation: Participation, **more: Any) -> HttpResponse:
            if participation.is_stopped:
                if request.method == "POST" or request.headers.get("HX-Request"):
                    return to_current_step(request, participation)
                return render(request, "journey/stopped.html", {"participation": participation})
            places.note_presence(participation)
            # Answers on their way are kept, even if the survey has just been turned off.
            if not (request.method == "POST" and participation.step == step == Step.SURVEY):
                transitions.catch_up(participation)
            if participation.step != step:
                return to_current_step(request, participation)
            return view(request, participation, **more)

        return check

    return decorate


def to_current_step(request: HttpRequest, participation: Participation) -> HttpResponse:
    address = transitions.address_of(participation)
    return HttpResponseClientRedirect(address) if request.headers.get("HX-Request") else redirect(address)
