"""Times each request for the JSON log and the metrics. With both off, it is not loaded."""

import logging
import re
import secrets
import time
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase

from turnmark.logs import ID_KEY, current_request, route_of
from turnmark.metrics import meters

logger = logging.getLogger("turnmark.requests")

# A client chooses the method and may choose the id, so neither is taken as it comes.
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
PROXYS_ID = re.compile(r"[0-9a-fA-F-]{16,36}")


class RequestMetricsMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.logs_requests = settings.LOG_FORMAT == "json"
        self.meters = meters() if settings.METRICS_TOKEN else None
        if not (self.logs_requests or self.meters):
            raise MiddlewareNotUsed

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        began = time.perf_counter()
        response = self._answer_with_id(request) if self.logs_requests else self.get_response(request)
        seconds = time.perf_counter() - began
        method = request.method if request.method in METHODS else "other"
        if self.meters:
            self.meters.count_request(route_of(request), method, response.status_code, seconds)
        if self.logs_requests:
            fields = {"method": method, "status": response.status_code, "ms": round(seconds * 1000, 1)}
            logger.info("Answered", extra={"request": request, "fields": fields})
        return response

    def _answer_with_id(self, request: HttpRequest) -> HttpResponseBase:
        if not PROXYS_ID.fullmatch(request.META.get(ID_KEY, "")):
            request.META[ID_KEY] = secrets.token_hex(16)
        before = current_request.set(request)
        try:
            response = self.get_response(request)
        finally:
            current_request.reset(before)
        response["X-Request-ID"] = request.META[ID_KEY]
        return response
