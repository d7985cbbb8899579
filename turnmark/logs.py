"""Log lines that hold no chat text and no link that signs someone in."""

import json
import logging
import re
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from http.client import responses
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest

SECRET_IN_PATH = re.compile(r"(?<=/)[\w-]{22,}(?=/)")
# These describe the machine. Any other exception may quote a row or a turn.
SAFE_TO_QUOTE = (OSError, OperationalError, InterfaceError, ImportError, AttributeError, NameError)
# These libraries put whole addresses in their messages, and a query may hold words searched for.
QUOTE_ADDRESSES = ("gunicorn", "axes", "httpx")
ADDRESS = re.compile(r"/\S*")
ID_KEY = "HTTP_X_REQUEST_ID"

current_request: ContextVar[HttpRequest | None] = ContextVar("current_request", default=None)


def route_of(request: HttpRequest) -> str:
    """Stands in for the path, which may hold a secret link."""
    return request.resolver_match.view_name if request.resolver_match else "unmatched"


class PrivateFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return _without_secrets(record, super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        lines: list[str] = []
        error: BaseException | None = ei[1]
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            detail = (
                str(error).partition("\n")[0] if isinstance(error, SAFE_TO_QUOTE) else "(message withheld)"
            )
            lines += [*traceback.format_tb(error.__traceback__), f"{type(error).__qualname__}: {detail}\n"]
            if error := error.__cause__ or error.__context__:
                lines.append("caused by:\n")
        return "".join(lines).rstrip()


class JsonFormatter(PrivateFormatter):
    """One object a line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": _without_paths(record),
        }
        # Django reports a failed response after the middleware has finished, and names the request itself.
        request = getattr(record, "request", None) or current_request.get()
        if isinstance(request, HttpRequest):
            line |= {"request_id": request.META.get(ID_KEY), "route": route_of(request)}
        line |= getattr(record, "fields", {})
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _without_paths(record: logging.LogRecord) -> str:
    if status := getattr(record, "status_code", None):
        # Django's own words for a failed response quote the path, and sometimes a header.
        return responses.get(status, str(status))
    return _without_secrets(record, record.getMessage())


def _without_secrets(record: logging.LogRecord, text: str) -> str:
    if record.name.startswith(QUOTE_ADDRESSES):
        return ADDRESS.sub("/…", text)
    return SECRET_IN_PATH.sub("…", text)
