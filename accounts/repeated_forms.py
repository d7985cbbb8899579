"""A form that changed something is not acted on twice, as it would be when its answer is reloaded."""

import json
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db import connection
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from accounts.access import signed_in
from accounts.models import SentForm

# Longer than a session, since signing in again makes every open form expire.
KEPT_FOR = timedelta(days=30)


class RepeatedFormMiddleware:
    """Django masks the CSRF token afresh for each page, so only a form sent again has the same content."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Scripts, such as a worker's submit and autosave, do not ask for a page, and no reload repeats them.
        if request.method != "POST" or "text/html" not in request.headers.get("Accept", ""):
            return self.get_response(request)
        sending = request.sending = _Sending()  # type: ignore[attr-defined]
        with connection.execute_wrapper(sending.note_writes):
            response = self.get_response(request)
        sending.finish(request, response)
        return response

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *arguments: Any) -> Any:
        # An exempt view reads its own body. A public one hands out a cookie, which a second try must get too.
        is_covered = getattr(view, "login_required", True) and not getattr(view, "csrf_exempt", False)
        if is_covered and hasattr(request, "sending") and "csrfmiddlewaretoken" in request.POST:
            return request.sending.start(request)
        return None


class _Sending:
    sent: SentForm | None = None
    has_written = False

    def note_writes(self, execute: Callable[..., Any], sql: Any, *arguments: Any) -> Any:
        if self.sent and str(sql).lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            self.has_written = True
        return execute(sql, *arguments)

    def start(self, request: HttpRequest) -> HttpResponse | None:
        own = SentForm.objects.filter(user=signed_in(request))
        own.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
        page = page_of_form(request)
        sent, is_new = SentForm.objects.get_or_create(
            digest=_digest(request), defaults={"user": signed_in(request), "path": request.path, "page": page}
        )
        if is_new:
            self.sent = sent
            return None
        if not sent.onward:
            # Not a redirect, so that the browser keeps what was typed in case the first try fails.
            return render(request, "forms/unanswered.html", {"page": sent.page}, status=409)
        messages.info(request, _("You had already sent that form, so nothing was done again."))
        return redirect(sent.onward)

    def finish(self, request: HttpRequest, response: HttpResponseBase) -> None:
        if self.sent is None:
            return
        row = SentForm.objects.filter(pk=self.sent.pk)
        # A download leaves its form on the screen, to be used again.
        if self.has_written and response.status_code < 400 and "Content-Disposition" not in response:
            row.update(onward=_path_here(request, response.get("Location", "")) or self.sent.page)
        else:
            row.update(digest=None)


def page_of_form(request: HttpRequest) -> str:
    """The page of this site that a form was sent from, or the home page if the browser does not say."""
    page = _path_here(request, request.headers.get("Referer", "")) or "/"
    if not request.user.is_authenticated:
        return page
    # The page may itself be the answer to a form, at an address that cannot be opened.
    answered = SentForm.objects.filter(user=signed_in(request), path=page).order_by("pk")
    return answered.values_list("page", flat=True).last() or page


def _digest(request: HttpRequest) -> str:
    """Keyed, since a form can hold a password."""
    files = [(name, file.name, file.size) for name, each in request.FILES.lists() for file in each]
    content = [request.user.pk, request.get_full_path(), list(request.POST.lists()), files]
    return salted_hmac("sent form", json.dumps(content), algorithm="sha256").hexdigest()


def _path_here(request: HttpRequest, url: str) -> str:
    """Without the query, which can hold what someone searched for."""
    if not url_has_allowed_host_and_scheme(url, request.get_host()):
        return ""
    path = urlsplit(url).path
    return path if path.startswith("/") and url_has_allowed_host_and_scheme(path, None) else ""
