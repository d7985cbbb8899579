from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse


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
