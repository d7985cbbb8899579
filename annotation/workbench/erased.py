"""What a worker meets when the conversation that they have open is erased."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

from accounts.refusal import Refusal
from annotation.workbench.models import Assignment


class ItemErased(Refusal):
    def __init__(self) -> None:
        super().__init__(
            _("This conversation has been erased. Nothing counts against you. Take the next one.")
        )


def unless_erased(assignment: Assignment) -> Assignment:
    if assignment.item.is_erased:
        raise ItemErased
    return assignment


def erased_response(request: HttpRequest, assignment: Assignment) -> HttpResponse:
    """Whatever the page sends leads it to the notice, which takes the text off the screen."""
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(assignment.get_absolute_url())
    if request.method == "POST":
        return HttpResponse(status=204, headers={"Turnmark-Reload": "1"})
    return render(request, "work/erased.html", {"enrolment": assignment.enrolment_id}, status=410)
