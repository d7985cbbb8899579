from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from accounts.repeated_forms import page_of_form
from common.refusal import Refusal
from common.stale_forms import StaleButton


class SignInRequiredMiddleware(LoginRequiredMiddleware):
    """Every page needs a sign-in unless it is marked `login_not_required`."""

    def process_view(self, request: HttpRequest, view_func: Callable[..., Any], *arguments: Any) -> Any:
        # Django would look for the user first, which a worker's autosave has no use for.
        if getattr(view_func, "login_required", True):
            return super().process_view(request, view_func, *arguments)
        return None

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> Any:
        if htmx := getattr(request, "htmx", None):
            # A redirect would swap the sign-in page into a corner of this one.
            sign_in = redirect_to_login(htmx.current_url_abs_path or "/")
            return HttpResponse(status=401, headers={"HX-Redirect": sign_in.url})
        return super().handle_no_permission(request, view_func)


class RefusalMiddleware(MiddlewareMixin):
    """Shows a refusal as a message on the page that `refusal_returns_to` named, or else on the form's own."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not isinstance(exception, Refusal):
            return None
        back = getattr(request, "after_refusal", None) or _back_to_form(request, exception)
        # A page that is refused must not redirect to itself for ever.
        if back is None or (request.method != "POST" and back.get("Location") == request.get_full_path()):
            return None
        messages.error(request, str(exception))
        return back


def _back_to_form(request: HttpRequest, refusal: Refusal) -> HttpResponse | None:
    if request.method != "POST":
        return None
    if getattr(request, "htmx", None):
        return HttpResponseClientRedirect(page_of_form(request))
    if isinstance(refusal, StaleButton) or "text/html" in request.headers.get("Accept", ""):
        return HttpResponseRedirect(page_of_form(request))
    # A script, such as an autosave, would follow a redirect and take the page for success.
    return None
