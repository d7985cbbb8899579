"""What the views that take a form have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from common.refusal import Refusal


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def render_form(request: HttpRequest, template: str, form: BaseForm, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=422 if form.errors else 200)


@contextmanager
def refusal_shown_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """For a form that is typed in. A refusal ends the block, and the view goes on to show the form again."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(field, str(refusal))


def refusal_returns_to(request: HttpRequest, to: Any, *args: Any) -> HttpResponse:
    """For a button. `RefusalMiddleware` answers a later refusal with this redirect, as the view may."""
    back = request.after_refusal = redirect(to, *args)  # type: ignore[attr-defined]
    return back


def absolute_url(request: HttpRequest, path: str) -> str:
    """A link to hand to someone else: the public address wins over the one the lead happens to use."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def site_of(request: HttpRequest) -> str:
    return absolute_url(request, "/").rstrip("/")
