"""How large a request's body may be. It is judged by its header, before any of it is read."""

from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.request import Request

from accounts.access import LEADS, projects_for, signed_in, visible
from accounts.api.authentication import BearerAuthentication
from annotation.http.access.assignments import find_assignment
from annotation.http.access.studies import own_participations
from annotation.models.batches import Batch
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine.size import AnswersTooLarge, answer_limit
from annotation.studies.collections.chat.design import MAX_CARD_BYTES
from annotation.studies.platforms import submissions_file
from common.api.problems import handle_exception
from datasets.formats import limits
from datasets.models import Dataset
from turnmark.error_pages import error_response

MB = 2**20
# What the guide's nginx passes on.
MOST_DISCARDED = 32 * 2**20
DEFAULT_LIMIT = MB
# Decoding such a form can take 50 times its size. The labelling page sends long answers as multipart.
URL_ENCODED, MAX_URL_ENCODED = "application/x-www-form-urlencoded", 4 * MB

# Takes the request and the route's arguments. Gives the limit, or None if the route is not the sender's.
Limit = Callable[[Any, dict[str, Any]], int | None]


def _for_lead(size: int | None, of: type[Model] | None = None) -> Limit:
    """`of` is the model that the route's `pk` names. With no size, the limit is that of a file of chats."""

    def limit(request: Any, arguments: dict[str, Any]) -> int | None:
        user = signed_in(request)
        if not user.is_authenticated:
            return None
        if of:
            led = visible(of._default_manager.filter(pk=arguments["pk"]), user, LEADS).exists()
        elif "project_id" in arguments:
            led = projects_for(user, LEADS).filter(pk=arguments["project_id"]).exists()
        else:
            led = projects_for(user, LEADS).exists()
        return (size or limits.MAX_FILE_BYTES) if led else None

    return limit


def _for_participant(request: Any, arguments: dict[str, Any]) -> int | None:
    return 2 * MB if own_participations(request).filter(pk=arguments["pk"]).exists() else None


def _for_answers(request: Any, arguments: dict[str, Any]) -> int | None:
    if (assignment := find_assignment(request, arguments["pk"])) is None:
        return None
    if URL_ENCODED in request.content_type.lower() or (request.encoding or "utf-8").lower() not in (
        "utf-8",
        "utf8",
    ):
        # Its values cannot be counted until it is decoded.
        return DEFAULT_LIMIT
    return answer_limit(scheme_of(assignment.enrolment.batch.scheme), assignment.turn_count).size


# A file that is somewhat over its own limit gets its form's words, beside what was typed.
_ROUTES: dict[str, Limit] = {
    "work:autosave work:submit api:submit api:reveal": _for_answers,
    "training:autosave training:submit checks:survey donation:bring": _for_participant,
    "donation:about_draft donation:about_submit": _for_participant,
    "donation:report_draft donation:report_submit": _for_participant,
    "datasets:new api:datasets api:import_preview": _for_lead(None),
    "datasets:add_files api:dataset_files": _for_lead(None, Dataset),
    "datasets:settings api:dataset": _for_lead(4 * MB, Dataset),
    "editor:import editor:autosave editor:save editor:preview editor:keep_apart": _for_lead(8 * MB),
    "api:schemes api:scheme": _for_lead(4 * MB),
    "training:use_file training:preview api:training": _for_lead(8 * MB, Batch),
    "pairs:settings api:pair_setup invited:list api:invitees": _for_lead(4 * MB, Batch),
    "batches:settings launch:setup checks:edit_survey chat:settings": _for_lead(4 * MB, Batch),
    "chat:condition chat:add_condition chat:persona chat:add_persona": _for_lead(4 * MB),
    "chat:scenario chat:add_scenario": _for_lead(4 * MB),
    "chat:cards": _for_lead(10 * MAX_CARD_BYTES, Batch),
    "api:chat_cards": _for_lead(MAX_CARD_BYTES + 4 * MB, Batch),
    "platforms:confirm api:submissions_file": _for_lead(submissions_file.MAX_BYTES + 4 * MB, Batch),
}
LARGER_LIMITS = {name: limit for names, limit in _ROUTES.items() for name in names.split()}


class BodyLimitMiddleware(MiddlewareMixin):
    """It must come before the CSRF check, which reads a whole form and writes its files to the disk."""

    def process_view(
        self, request: HttpRequest, view: Any, args: Any, arguments: dict[str, Any]
    ) -> HttpResponse | None:
        length = str(request.META.get("CONTENT_LENGTH") or "")
        if not length:
            return _read_chunks(request) if "HTTP_TRANSFER_ENCODING" in request.META else None
        # Django reads no more than the header says, and nothing if that is no number.
        if not length.isdecimal() or int(length) <= DEFAULT_LIMIT:
            return None
        name = request.resolver_match.view_name if request.resolver_match else ""
        if name not in LARGER_LIMITS:
            return _over(request, DEFAULT_LIMIT)
        try:
            limit = LARGER_LIMITS[name](
                _with_token(request) if name.startswith("api:") else request, arguments
            )
        except APIException as refused:
            response = handle_exception(refused, {})
            if response and response.status_code == 401:
                response["WWW-Authenticate"] = "Bearer"
            return response
        if limit is None:
            advice = _("Only someone with access may send more than %(limit)s here. Sign in, and try again.")
            advice %= {"limit": _in_words(DEFAULT_LIMIT)}
            return error_response(request, 403, _("You may not send this"), advice)
        if request.content_type == URL_ENCODED:
            limit = min(limit, MAX_URL_ENCODED)
        return _over(request, max(limit, DEFAULT_LIMIT)) if int(length) > limit else None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """A proxy that is cut off while it still sends the body answers 502 in place of the refusal."""
        if response.status_code != 413 or "HTTP_X_FORWARDED_FOR" not in request.META:
            return response
        length = str(request.META.get("CONTENT_LENGTH") or "")
        if length.isdecimal() and int(length) <= MOST_DISCARDED:
            with suppress(OSError):
                while request.read(2**16):
                    pass
        return response

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return _too_large(request, str(exception)) if isinstance(exception, AnswersTooLarge) else None


def _with_token(request: HttpRequest) -> Request:
    """Raises what the view would for a token that is not good."""
    known = Request(request, authenticators=[BearerAuthentication()])
    if known.auth is None:
        raise NotAuthenticated
    return known


def _read_chunks(request: HttpRequest) -> HttpResponse | None:
    """Django would take a body with no length for an empty one."""
    try:
        body = request.META["wsgi.input"].read(DEFAULT_LIMIT + 1)
    except OSError:
        raise BadRequest from None
    if len(body) > DEFAULT_LIMIT:
        advice = _("Without a Content-Length header, the limit is %(limit)s.")
        return _too_large(request, advice % {"limit": _in_words(DEFAULT_LIMIT)})
    request.META["CONTENT_LENGTH"] = str(len(body))
    request._stream = BytesIO(body)
    return None


def _over(request: HttpRequest, limit: int) -> HttpResponse:
    advice = _("It is over the limit of %(limit)s for this address. Send less at once.")
    return _too_large(request, advice % {"limit": _in_words(limit)})


def _too_large(request: HttpRequest, advice: str) -> HttpResponse:
    return error_response(request, 413, _("The request is too large, and nothing was stored"), advice)


def _in_words(size: int) -> str:
    return f"{size / MB:.3g} MB" if MB <= size < limits.GB else limits.in_words(size)
