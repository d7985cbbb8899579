"""The client's calls. Keyword arguments that are not named go to the server as they are."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Self

import httpx

from turnmark.client import shapes
from turnmark.client.connection import Connection
from turnmark.client.downloads import OnProgress, download
from turnmark.client.errors import JobFailed, TimedOut, TurnmarkError
from turnmark.client.releases import Pulled, fetch_archive, pull_release
from turnmark.client.shapes import Object

Place = str | PathLike[str]


class Client:
    def __init__(
        self,
        url: str,
        token: str,
        *,
        timeout: float = 60,
        retries: int = 5,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self._connection = Connection(url, token, timeout=timeout, retries=retries, transport=transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, path: str, **given: Any) -> Any:
        """Any route under /api/v1/. `given` goes to httpx: `json`, `params` and so on."""
        return self._connection.json(method.upper(), path, **given)

    def each(self, path: str, **filters: Any) -> Iterator[Any]:
        """The results of any list, fetched a page at a time."""
        for page in self._connection.pages(path, filters):
            yield from page["results"]

    def projects(self, **filters: Any) -> Iterator[shapes.Project]:
        return self.each("projects/", **filters)

    def create_project(self, name: str) -> shapes.Project:
        return self.request("POST", "projects/", json={"name": name})

    def datasets(self, **filters: Any) -> Iterator[shapes.Dataset]:
        return self.each("datasets/", **filters)

    def dataset(self, id: int) -> shapes.Dataset:
        return self.request("GET", f"datasets/{id}/")

    def create_dataset(self, project: int, name: str, *files: Place, **settings: Any) -> shapes.ImportStarted:
        return self._upload("datasets/", files, {"project": project, "name": name, **settings})

    def upload(self, dataset: int, *files: Place, **settings: Any) -> shapes.ImportStarted:
        return self._upload(f"datasets/{dataset}/files/", files, settings)

    def uploads(self, dataset: int, **filters: Any) -> Iterator[Object]:
        return self.each(f"datasets/{dataset}/files/", **filters)

    def conversations(self, dataset: int, **filters: Any) -> Iterator[Object]:
        return self.each(f"datasets/{dataset}/conversations/", **filters)

    def job(self, id: int) -> shapes.Job:
        return self.request("GET", f"jobs/{id}/")

    def cancel(self, job: int) -> shapes.Job:
        return self.request("POST", f"jobs/{job}/cancel/")

    def wait(
        self,
        job: int,
        *,
        timeout: float | None = None,
        on_progress: Callable[[shapes.Job], None] | None = None,
    ) -> shapes.Job:
        """The job once it is done. Raises JobFailed if it ends any other way."""
        started, pause = time.monotonic(), 0.1
        while True:
            found = self.job(job)
            if on_progress:
                on_progress(found)
            if found["state"] == "done":
                return found
            if found["state"] in ("failed", "cancelled"):
                raise JobFailed(found)
            left = pause if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                raise TimedOut(f"Job {job} is still {found['state']} after {timeout:g} seconds.")
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, 3)

    def batches(self, **filters: Any) -> Iterator[shapes.Batch]:
        return self.each("batches/", **filters)

    def batch(self, id: int) -> shapes.Batch:
        return self.request("GET", f"batches/{id}/")

    def create_batch(self, dataset: int, name: str, scheme: str, **settings: Any) -> shapes.Batch:
        """Returns once the batch is whole, which for millions of ratings takes minutes."""
        asked = {"dataset": dataset, "name": name, "scheme": scheme} | settings
        return self.request("POST", "batches/", json=asked, timeout=1800)

    def open_batch(self, id: int) -> shapes.Batch:
        return self.request("POST", f"batches/{id}/open/")

    def pause_batch(self, id: int) -> shapes.Batch:
        return self.request("POST", f"batches/{id}/pause/")

    def close_batch(self, id: int) -> shapes.Batch:
        return self.request("POST", f"batches/{id}/close/")

    def add_annotator(self, batch: int, name: str) -> shapes.Annotator:
        return self.request("POST", f"batches/{batch}/annotators/", json={"name": name})

    def claim(self, batch: int) -> shapes.Assignment | None:
        """The item already held, or the next one, or None when nothing is left for this annotator."""
        return self.request("POST", f"batches/{batch}/claim/")

    def reveal(self, assignment: str, answers: Iterable[shapes.Answer]) -> shapes.Assignment:
        return self.request("POST", f"assignments/{assignment}/reveal/", json={"answers": list(answers)})

    def submit(self, assignment: str, answers: Iterable[shapes.Answer]) -> shapes.Outcome:
        return self.request("POST", f"assignments/{assignment}/submit/", json={"answers": list(answers)})

    def skip(self, assignment: str, reason: str) -> None:
        self.request("POST", f"assignments/{assignment}/skip/", json={"reason": reason})

    def agreement(self, batch: int) -> Object:
        return self.request("GET", f"batches/{batch}/agreement/")

    def report(
        self,
        *,
        batch: int | None = None,
        dataset: int | None = None,
        timeout: float | None = None,
        **choices: Any,
    ) -> Object:
        """Where the figures are missing or stale and a job is computing them, it waits for that job."""
        if (batch is None) == (dataset is None):
            raise TypeError("Give either batch or dataset.")
        path = f"datasets/{dataset}/report/" if batch is None else f"batches/{batch}/report/"
        report: Object = self.request("GET", path, params=choices)
        # The first job may have begun before this request, and then a second follows.
        while report.get("job") and "labels" not in report:
            self.wait(report["job"], timeout=timeout)
            report = self.request("GET", path, params=choices)
        if "labels" not in report:
            raise TurnmarkError(report.get("error") or "The report is not ready. Ask again later.")
        return report

    def exports(self, **filters: Any) -> Iterator[shapes.Export]:
        return self.each("exports/", **filters)

    def export(self, id: int) -> shapes.Export:
        return self.request("GET", f"exports/{id}/")

    def create_export(self, *, format: str = "jsonl", **fields: Any) -> shapes.Export:
        """Give `batch` or `dataset`."""
        return self.request("POST", "exports/", json={"format": format, **fields})

    def download_export(self, id: int, to: Place, *, on_progress: OnProgress | None = None) -> Path:
        """Waits for the export if need be. Into a folder, the file goes under the server's name for it."""
        export, path = self.export(id), f"exports/{id}/file/"
        if export["state"] != "done":
            self.wait(export["job"])
            export = self.export(id)
        if not export["sha256"] or export.get("withdrawn_at"):
            # The server says why.
            self._connection.send("GET", path, stream=True).close()
        target = Path(to, Path(export["file_name"]).name) if Path(to).is_dir() else Path(to)
        download(
            self._connection,
            path,
            target,
            size=export["size"],
            sha256=export["sha256"],
            on_progress=on_progress,
        )
        return target

    def releases(self, **filters: Any) -> Iterator[shapes.Release]:
        return self.each("releases/", **filters)

    def release(self, id: int) -> shapes.Release:
        return self.request("GET", f"releases/{id}/")

    def create_release(self, name: str, version: str, **fields: Any) -> shapes.Release:
        """Give `batch` or `dataset`."""
        return self.request("POST", "releases/", json={"name": name, "version": version, **fields})

    def download_release(self, id: int, to: Place, *, on_progress: OnProgress | None = None) -> Path:
        """The release as one zip."""
        return fetch_archive(self._connection, self.release(id), Path(to), on_progress)

    def pull(self, release: int, folder: Place, *, on_progress: OnProgress | None = None) -> list[Pulled]:
        """Fetches each file of a release that the folder lacks, and checks them all."""
        return pull_release(self._connection, self.release(release), Path(folder), on_progress)

    def changes(self, project: int, cursor: str | None = None, **filters: Any) -> Iterator[shapes.ChangePage]:
        """Pages of changes, up to the present. Store a page's `cursor` once its results are dealt with."""
        return self._connection.pages(f"projects/{project}/changes/", {"cursor": cursor, **filters})

    def _upload(self, path: str, files: Iterable[Place], fields: Object) -> shapes.ImportStarted:
        data = {key: json.dumps(value) if isinstance(value, dict) else value for key, value in fields.items()}
        with ExitStack() as stack:
            parts = [("file", (Path(file).name, stack.enter_context(open(file, "rb")))) for file in files]
            return self.request("POST", path, data=data, files=parts)
