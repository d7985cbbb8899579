"""Errors as RFC 9457 problem documents."""

from collections.abc import Iterator
from http import HTTPStatus
from itertools import islice
from typing import Any

from django.http import Http404, JsonResponse
from rest_framework.exceptions import APIException, ValidationError

from common.refusal import Refusal

MAX_ERRORS = 100


def problem_response(status: int, detail: str, **members: Any) -> JsonResponse:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JsonResponse(body | members, status=status, content_type="application/problem+json")


def handle_exception(error: Exception, context: dict[str, Any]) -> JsonResponse | None:
    if isinstance(error, Http404):
        # The same words whether the object is missing or someone else's.
        return problem_response(404, "Nothing with this id was found.")
    if isinstance(error, Refusal):
        return problem_response(error.http_status, str(error))
    if isinstance(error, ValidationError):
        found = islice(_flatten(error.detail, ""), MAX_ERRORS)
        errors = [{"field": field, "detail": detail} for field, detail in found]
        summary = " ".join(f"{e['field']}: {e['detail']}" if e["field"] else e["detail"] for e in errors[:5])
        return problem_response(422, summary, errors=errors)
    if isinstance(error, APIException):
        response = problem_response(error.status_code, str(error.detail))
        if challenge := getattr(error, "auth_header", None):
            response["WWW-Authenticate"] = challenge
        if wait := getattr(error, "wait", None):
            response["Retry-After"] = str(wait)
        return response
    return None


def _flatten(detail: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(detail, dict):
        for key, inner in detail.items():
            yield from _flatten(inner, path if key == "non_field_errors" else f"{path}.{key}".lstrip("."))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from _flatten(inner, path if isinstance(inner, str) else f"{path}[{index}]")
    else:
        yield path, str(detail)
