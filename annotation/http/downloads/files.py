"""Sends stored files and schemes, with one range of bytes where asked (RFC 9110)."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

from django.core.files import File
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import signed_in
from accounts.models import User
from annotation.exports.storage import FileGone, open_whole
from annotation.models.exports import Export
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.yaml_format import write_yaml
from common.api.problems import problem_response
from common.refusal import Refusal
from datasets.formats import WRITERS
from jobs.models import JobState

_ONE_RANGE = re.compile(r"bytes=[ \t]*([0-9]{0,100})-([0-9]{0,100})", re.IGNORECASE)


def parse_range(header: str, size: int) -> range | None:
    """The bytes asked for, which are none if they lie past the end. None means the whole file."""
    match = _ONE_RANGE.fullmatch(header.strip())
    # A server may ignore several ranges, other units and nonsense.
    if match is None or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size) if size else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


class FileSlice:
    """Reads one stretch of a file. It hides the descriptor, or a web server might send the rest too."""

    def __init__(self, file: IO[bytes], span: range) -> None:
        file.seek(span.start)
        self._file = file
        self._left = len(span)

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data

    def close(self) -> None:
        self._file.close()


@dataclass(frozen=True)
class Served:
    """What a download's headers say of its file."""

    name: str
    content_type: str
    size: int
    sha256: str

    @property
    def etag(self) -> str:
        return f'"{self.sha256}"'


def open_export(export: Export) -> File:
    if export.withdrawn_at:
        message = _("This export was withdrawn. %(reason)s Build a successor to get the data as it is now.")
        raise FileGone(message % {"reason": export.withdrawn_reason})
    if not export.file.name:
        raise Refusal(_why_no_file(export))
    if (file := open_whole(export.file.name, export.size)) is not None:
        return file
    raise FileGone(_("This export's file is missing or damaged. Start a new export."))


def record_download(export: Export, actor: User | None, **details: object) -> None:
    audit.record(
        "export.downloaded", project=export.project, actor=actor, target=export, export=export.pk, **details
    )


def download_response(request: HttpRequest, export: Export) -> HttpResponseBase:
    return file_response(
        request,
        open_export(export),
        Served(export.file_name, WRITERS[export.format].content_type, export.size, export.sha256),
        on_download=lambda **details: record_download(export, signed_in(request), **details),
    )


def file_response(
    request: HttpRequest, file: File, served: Served, *, on_download: Callable[..., None]
) -> HttpResponseBase:
    """Serves any open file with ETag and Range, and closes it.

    `on_download` is called only if bytes are sent: for a part of the file, with `bytes="FIRST-LAST"`.
    """
    try:
        response = _respond(request, served, file, on_download)
    except BaseException:
        file.close()
        raise
    if not response.streaming:
        file.close()
    response["ETag"] = served.etag
    response["Accept-Ranges"] = "bytes"
    return response


def _respond(
    request: HttpRequest, served: Served, file: File, on_download: Callable[..., None]
) -> HttpResponseBase:
    if conditional := get_conditional_response(request, etag=served.etag):
        if conditional.status_code == 412:
            return problem_response(412, _("The file does not meet the request's conditions."))
        return conditional
    span = None
    # Pieces of two different files must never be joined, so only the exact ETag resumes a download.
    if request.method == "GET" and request.headers.get("If-Range", served.etag).strip() == served.etag:
        span = parse_range(request.headers.get("Range", ""), served.size)
    if span is not None and not span:
        refusal = problem_response(416, _("The file has %(size)d bytes.") % {"size": served.size})
        refusal["Content-Range"] = f"bytes */{served.size}"
        return refusal

    content_type = served.content_type
    response: HttpResponseBase
    if request.method == "HEAD":
        response = HttpResponse(content_type=content_type)
    elif span is None:
        on_download()
        response = _stream(file, content_type)
    else:
        on_download(bytes=f"{span[0]}-{span[-1]}")
        response = _stream(FileSlice(file, span), content_type)
        response.status_code = 206
        response["Content-Range"] = f"bytes {span[0]}-{span[-1]}/{served.size}"
    response["Content-Length"] = served.size if span is None else len(span)
    response["Content-Disposition"] = content_disposition_header(True, served.name) or ""
    return response


def _stream(file: File | FileSlice, content_type: str) -> FileResponse:
    response = FileResponse(file, content_type=content_type)
    response.block_size = 2**16
    return response


def _why_no_file(export: Export) -> str:
    if export.state == JobState.FAILED:
        return _("This export failed, so it has no file. %(error)s") % {"error": export.error}
    if export.state == JobState.CANCELLED:
        return _("This export was cancelled, so it has no file.")
    return _("This export is still being written. Try again when its job is done.")


def yaml_download(scheme: Scheme) -> HttpResponse:
    disposition = f'attachment; filename="{scheme.key}-v{scheme.version}.yaml"'
    return HttpResponse(
        write_yaml(scheme), "application/yaml; charset=utf-8", headers={"Content-Disposition": disposition}
    )
