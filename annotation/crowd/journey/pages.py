"""What every page of the worker's way shares. Their templates extend `journey/base.html`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django_htmx.http import HttpResponseClientRedirect

from accounts.annotators import key_hashes_in_browser
from annotation.crowd.journey import moving, places
from annotation.crowd.models import Participation, Step
from annotation.workbench import statements
from annotation.workbench.access import has_identity, signed_out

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
                moving.catch_up(participation)
            if participation.step != step:
                return to_current_step(request, participation)
            return view(request, participation, **more)

        return check

    return decorate


def to_current_step(request: HttpRequest, participation: Participation) -> HttpResponse:
    address = moving.address_of(participation)
    return HttpResponseClientRedirect(address) if request.headers.get("HX-Request") else redirect(address)
