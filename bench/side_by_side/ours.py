"""Turnmark, as `turnmark serve` runs it on Postgres and Redis."""

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django

from bench.side_by_side.meter import timed
from bench.side_by_side.product import Export, Labeller, Product, Rating, analyze
from bench.side_by_side.tab import RequestFailed, Tab
from bench.side_by_side.work import RATERS, SCHEME, question_at
from bench.study import production
from tests.stack import wait_until
from turnmark import __version__


class TurnmarkLabeller(Labeller):
    def __init__(self, port: int, join_path: str) -> None:
        self.tab = Tab(port)
        self.tab.get(join_path)
        self.tab.headers["X-CSRFToken"] = self.tab.cookies["turnmark_csrf"]
        self._show(self.tab.post_form(join_path).headers["Location"])
        self.tab.get(self.address)
        self.tab.headers["HX-Request"] = "true"

    def _show(self, address: str) -> None:
        self.address, self.has_item = address, True
        self.revision = self.base = 0

    def _draft(self, choices: list[str]) -> dict[str, Any]:
        self.revision += 1
        return {
            "answers": [
                {"turn": turn, "question": question_at(turn).key, "value": choice}
                for turn, choice in enumerate(choices)
            ],
            "asides": [],
            "writer": "bench",
            "revision": self.revision,
            "base": self.base,
            "text_version": 0,
            "seconds": dict.fromkeys(map(str, range(len(choices))), 4.0),
        }

    def autosave(self, choices: list[str]) -> None:
        self.tab.post(f"{self.address}draft/", self._draft(choices))
        self.base = self.revision

    def submit(self, choices: list[str]) -> None:
        draft = json.dumps(self._draft(choices) | {"locked_turns": 0}, separators=(",", ":"))
        headers = self.tab.post_form(f"{self.address}submit/", draft=draft).headers
        if following := headers["HX-Push-Url"]:
            self._show(following)
        elif headers["HX-Redirect"]:
            self.has_item = False
        else:
            raise RequestFailed("A submit led to no other item.")

    def fetch_next(self) -> None:
        """The submit's reply held it."""


class Turnmark(Product):
    title = "Turnmark"

    def start(self, stack: ExitStack) -> None:
        self.lead, _ = stack.enter_context(production())
        self.project = self.lead.post("projects/", json={"name": "Study"})["id"]
        self.studies = 0
        # For `write_ratings`.
        os.environ.update(self.lead.server.env, DJANGO_SETTINGS_MODULE="turnmark.settings")
        django.setup()
        from django.conf import settings

        self.version = __version__
        self.setup = (
            f"`turnmark serve` ({settings.WEB_WORKERS} web processes of {settings.WEB_THREADS} threads) "
            "on Postgres and Redis; masking off"
        )

    def prepare_import(self) -> Callable[[], object]:
        upload = self._prepare_upload("off")
        return lambda: self.lead.wait_for(upload())

    def time_reading(self) -> dict[str, float]:
        upload = self._prepare_upload("patterns")
        with timed() as times:
            address = f"jobs/{upload()}/"
            while (job := self.lead.get(address))["stage"] != "Masking" and not job["finished_at"]:
                time.sleep(0.05)
        self.lead.api.post(f"{address}cancel/")
        wait_until(lambda: self.lead.get(address)["finished_at"], "the import is cancelled")
        return times

    def _prepare_upload(self, masking: str) -> Callable[[], int]:
        self.studies += 1
        lines = "".join(json.dumps(chat) + "\n" for chat in self.work.chats).encode()
        fields = {"project": self.project, "name": f"Chats {self.studies}", "masking": masking}

        def upload() -> int:
            self.dataset = self.lead.post("datasets/", data=fields, files={"file": ("chats.jsonl", lines)})
            return int(self.dataset["job"])

        return upload

    def open_study(self) -> None:
        fields = {"dataset": self.dataset["id"], "name": "Batch", "scheme": SCHEME, "raters": RATERS}
        self.batch = self.lead.post("batches/", json=fields)
        self.lead.post(f"batches/{self.batch['id']}/open/")

    def settle(self) -> None:
        from datasets.search_index import update_search_index
        from jobs.models import UNFINISHED, Job

        update_search_index()
        wait_until(lambda: not Job.objects.filter(state__in=UNFINISHED).exists(), "search is indexed", 600)
        analyze(self.lead.server.env["DATABASE_URL"])

    def labeller(self, number: int) -> Labeller:
        return TurnmarkLabeller(self.lead.server.port, urlsplit(self.batch["join_url"]).path)

    def stored(self) -> list[Rating]:
        return _ratings_in(self._export())

    def finish_study(self) -> None:
        from django.db import connection

        from bench.side_by_side.our_ratings import write_ratings

        self.prepare_import()()
        self.open_study()
        write_ratings(self.batch["id"], self.work)
        connection.close()
        self.lead.server.restart()
        # The web process answers before the job worker is up. This job waits for that.
        self.lead.import_chats(self.work.chats[:1], masking="off")

    def exports(self) -> list[Export]:
        return [Export("JSONL", self._export, lambda path: len(_ratings_in(path)))]

    def _export(self) -> Path:
        asked = {"batch": self.batch["id"], "format": "jsonl", "labels": "raw"}
        export = self.lead.post("exports/", json=asked)
        self.lead.wait_for(export["job"])
        path = self.scratch / "export.jsonl"
        # With the light client that fetches Label Studio's.
        with closing(Tab(self.lead.server.port)) as tab:
            tab.headers["Authorization"] = self.lead.api.headers["Authorization"]
            path.write_bytes(tab.get(f"/api/v1/exports/{export['id']}/file/").raw)
        return path


def _ratings_in(path: Path) -> list[Rating]:
    with path.open("rb") as lines:
        return [
            (
                record["id"],
                tuple(answer["value"] for answer in sorted(each["answers"], key=lambda a: a["turn"])),
            )
            for record in map(json.loads, lines)
            for each in record.get("annotations", [])
        ]
