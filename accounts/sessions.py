"""Signing in without a password, and what that lets a session do."""

from datetime import timedelta

from django.contrib.auth import login
from django.http import HttpRequest
from django.utils import timezone

from accounts.access import signed_in
from accounts.models import User

RESET_WINDOW = timedelta(minutes=30)
RESET_KEY = "may_reset_password_until"


def start_session(request: HttpRequest, user: User) -> None:
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def open_reset_window(request: HttpRequest) -> None:
    request.session[RESET_KEY] = (timezone.now() + RESET_WINDOW).timestamp()


def close_reset_window(request: HttpRequest) -> None:
    request.session.pop(RESET_KEY, None)


def needs_old_password(request: HttpRequest) -> bool:
    just_came_by_link = request.session.get(RESET_KEY, 0) > timezone.now().timestamp()
    return signed_in(request).has_usable_password() and not just_came_by_link
