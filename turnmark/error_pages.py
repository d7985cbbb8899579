"""Errors as a page for people and as a problem document under /api/."""

import sys
from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from common.api.problems import problem_response
from jobs.outages import is_database_away, is_deadlock, is_disk_full

RETRY_SECONDS = 5


def error_response(request: HttpRequest, status: int, title: str, advice: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem_response(status, f"{title}. {advice}")
    # Rendered without the request: this page must work when the session or the database does not.
    return HttpResponse(render_to_string("error.html", {"title": title, "advice": advice}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = _("It may be too large, or sent to an address that is not this server's TURNMARK_URL.")
    return error_response(request, 400, _("The request could not be read"), advice)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, _("You may not do this"), _("Ask the project's lead for access."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = _("Check the address. If it is right, your account may not have access to it.")
    if request.path.startswith("/api/") and not request.path.endswith("/"):
        advice = _("Every address ends in a slash.")
    return error_response(request, 404, _("Nothing was found here"), advice)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls it while it handles the exception, wherever that was raised."""
    if is_deadlock(sys.exception()):
        advice = _("Someone else was changing the same thing. What was saved before is safe. Try again.")
        response = error_response(request, 503, _("This clashed with another change"), advice)
        response["Retry-After"] = 1
        return response
    if is_database_away(sys.exception()):
        advice = _("What was saved before is safe. Wait a few seconds, then try again.")
        response = error_response(request, 503, _("The server cannot reach its database just now"), advice)
        response["Retry-After"] = RETRY_SECONDS
        return response
    if is_disk_full(sys.exception()):
        # A sender who is cut off in mid-upload never hears why.
        with suppress(OSError):
            while request.read(2**20):
                pass
        advice = _("Free some space and try again, or tell whoever runs the server.")
        return error_response(request, 507, _("The server's disk is full"), advice)
    advice = _("What was saved before is safe. Try again in a moment.")
    return error_response(request, 500, _("The server could not do this"), advice)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = _("Allow cookies for this site, go back, reload the page and try again.")
    return error_response(request, 403, _("The form has expired"), advice)
