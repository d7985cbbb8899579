"""A release, fetched into a folder or as one zip."""

from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from turnmark.client.connection import Connection
from turnmark.client.downloads import OnProgress, download, places_in
from turnmark.client.errors import Conflict, Gone, TurnmarkError
from turnmark.client.shapes import ListedFile, Release

_NOT_READY = {
    "building": "is still being built. Try again when its job is done.",
    "failed": "was not built.",
    "held": "is held by its scan for personal data, until a lead has dealt with the findings.",
}


class Pulled(NamedTuple):
    path: Path
    size: int
    # False where the folder already had it.
    was_fetched: bool


def pull_release(
    connection: Connection, release: Release, folder: Path, on_progress: OnProgress | None
) -> list[Pulled]:
    _require_published(release)
    files = _files(release)
    total, done, pulled = sum(file["size"] for file in files), 0, []

    def show(size: int, _of: int) -> None:
        if on_progress:
            on_progress(done + size, total)

    for file, target in zip(files, places_in(folder, files), strict=True):
        path = f"releases/{release['id']}/files/{quote(file['path'])}"
        is_new = download(
            connection, path, target, size=file["size"], sha256=file["sha256"], on_progress=show
        )
        pulled.append(Pulled(target, file["size"], is_new))
        done += file["size"]
        show(0, total)
    return pulled


def fetch_archive(connection: Connection, release: Release, to: Path, on_progress: OnProgress | None) -> Path:
    _require_published(release)
    target = to / f"release-{release['id']}.zip" if to.is_dir() else to
    path = f"releases/{release['id']}/file/"
    download(
        connection, path, target, size=release["size"], sha256=release["sha256"], on_progress=on_progress
    )
    return target


def _files(release: Release) -> list[ListedFile]:
    """The manifest's files, and then the manifest, so that a folder which has one is whole."""
    listed: list[ListedFile] = (release["manifest"] or {}).get("files", [])
    if not listed:
        raise TurnmarkError(f"The manifest of release {release['id']} lists no files.")
    paths = {file["path"] for file in listed}
    return listed + [file for file in release.get("files", ()) if file["path"] not in paths]


def _require_published(release: Release) -> None:
    name, state = f"Release {release['id']}", release["state"]
    if state == "withdrawn":
        successor = release.get("successor")
        advice = f"Its successor is release {successor}." if successor else "Ask its lead for a successor."
        words = (f"{name} was withdrawn.", release.get("withdrawn_reason"), advice)
        raise Gone(410, {"detail": " ".join(filter(None, words))})
    if state in _NOT_READY:
        raise Conflict(409, {"detail": f"{name} {_NOT_READY[state]} {release.get('error') or ''}".strip()})
