"""Starting and ending sessions, and what a session may do."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import SESSION_KEY, login
from django.contrib.sessions.models import Session
from django.http import HttpRequest
from django.utils import timezone

from accounts.access import signed_in
from accounts.models import User

RESET_WINDOW = timedelta(minutes=30)
RESET_KEY = "may_reset_password_until"
CODE_WINDOW = timedelta(minutes=10)
WAITING_KEY = "waiting_for_code"


def start_session(request: HttpRequest, user: User) -> None:
    """Only for a new account, one with no second factor, or one whose code has just been spent."""
    request.session.pop(WAITING_KEY, None)
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")


def wait_for_code(request: HttpRequest, user: User, **afterwards: Any) -> None:
    """Remembers that the first factor was right. The browser is not signed in by this."""
    request.session.cycle_key()
    request.session[WAITING_KEY] = {
        "user": user.pk,
        "password": user.get_session_auth_hash(),
        "until": (timezone.now() + CODE_WINDOW).timestamp(),
        "afterwards": afterwards,
    }


def waiting_for_code(request: HttpRequest) -> tuple[User, dict[str, Any]] | None:
    waiting = request.session.get(WAITING_KEY)
    if waiting and waiting["until"] > timezone.now().timestamp():
        user = User.objects.filter(pk=waiting["user"], is_active=True).first()
        if user and user.get_session_auth_hash() == waiting["password"]:
            return user, waiting["afterwards"]
    return None


def end_other_sessions(request: HttpRequest) -> None:
    """Reads every live session, since Django does not index them by user."""
    own = request.session[SESSION_KEY]
    others = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=request.session.session_key)
    ended = [other.pk for other in others.iterator() if other.get_decoded().get(SESSION_KEY) == own]
    Session.objects.filter(pk__in=ended).delete()
    request.session.cycle_key()


def open_reset_window(request: HttpRequest) -> None:
    request.session[RESET_KEY] = (timezone.now() + RESET_WINDOW).timestamp()


def close_reset_window(request: HttpRequest) -> None:
    request.session.pop(RESET_KEY, None)


def needs_old_password(request: HttpRequest) -> bool:
    just_came_by_link = request.session.get(RESET_KEY, 0) > timezone.now().timestamp()
    return signed_in(request).has_usable_password() and not just_came_by_link
