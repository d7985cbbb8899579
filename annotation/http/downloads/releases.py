"""Hands out a release's zip, or one file from inside it, and logs that."""

from pathlib import PurePosixPath
from typing import IO, Any, cast

from django.core.files import File
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.utils.http import content_disposition_header

from accounts.access import LEADS
from accounts.models import User
from annotation.http.downloads.files import Served, file_response
from annotation.models.releases import AccessRequest, Release, ReleaseState
from annotation.releases.ids import key_as_csv
from annotation.releases.lifecycle import open_release, open_zip

CONTENT_TYPE = "application/octet-stream"


def flagged_documents(release: Release) -> dict[str, bytes]:
    """The documents in which the scan found something. They hold no chat, and are for leads to look at."""
    paths = _flagged_paths(release)
    if not paths or not release.file:
        return {}
    with open_zip(release) as file:
        members = {path: release.members[path] for path in paths}
        return {path: _Window(file, at["offset"], at["size"]).read() for path, at in members.items()}


def _flagged_paths(release: Release) -> set[str]:
    return {finding["file"] for finding in release.findings if finding["file"]}


def _may_inspect(release: Release, path: str | None, by: User | AccessRequest) -> bool:
    return (
        release.state == ReleaseState.HELD
        and path in _flagged_paths(release)
        and isinstance(by, User)
        and by.memberships.filter(project=release.project_id, role__in=LEADS).exists()
    )


def download_response(
    request: HttpRequest, release: Release, path: str | None, *, by: User | AccessRequest
) -> HttpResponseBase:
    """With no `path`, the whole zip."""
    file = open_zip(release) if _may_inspect(release, path, by) else open_release(release)
    if path is None:
        served = Served(release.file_name, "application/zip", release.size, release.sha256)
    elif member := release.members.get(path):
        served = Served(PurePosixPath(path).name, CONTENT_TYPE, member["size"], member["sha256"])
        file = cast(File, _Window(file, member["offset"], member["size"]))
    else:
        file.close()
        raise Http404

    def log(**details: str) -> None:
        who: dict[str, Any] = {"access" if isinstance(by, AccessRequest) else "user": by}
        release.downloads.create(path=path or release.file_name, byte_range=details.get("bytes", ""), **who)

    return file_response(request, file, served, on_download=log)


class _Window:
    """One stretch of a file, as a file. It hides the descriptor, or a web server might send the rest too."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._end = file, start, start + size
        self.seek(0)

    def seek(self, position: int) -> None:
        self._file.seek(self._start + position)

    def seekable(self) -> bool:
        """Or Django would seek to the end to measure it."""
        return False

    def read(self, size: int = -1) -> bytes:
        left = max(self._end - self._file.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))

    def close(self) -> None:
        self._file.close()


def key_response(release: Release, actor: User) -> HttpResponse:
    name = content_disposition_header(True, f"{release.stem}-{release.version}-key.csv")
    return HttpResponse(
        key_as_csv(release, actor=actor),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": name, "Cache-Control": "no-store"},
    )
