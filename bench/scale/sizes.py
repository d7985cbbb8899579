"""The two databases, and the processes that work on them."""

import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import django
import psycopg

from tests.stack import Postgres
from tests.stack.server import clean_env


def _set_up(env: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(env)
    django.setup()


def _call(name: str, *arguments: Any) -> Any:
    return getattr(import_module("bench.scale.site"), name)(*arguments)


class Size(ProcessPoolExecutor):
    """A process that runs the functions of site.py on one database."""

    def __init__(self, env: dict[str, str]) -> None:
        super().__init__(1, get_context("spawn"), _set_up, (env,))
        self.env = env
        self.jobs: dict[str, dict[str, float]] = {}

    def __call__(self, name: str, *arguments: Any) -> Any:
        return self.submit(_call, name, *arguments).result()

    def run_jobs(self) -> None:
        while waiting := self("waiting_jobs"):
            with Size(self.env) as fresh:
                job = fresh("measure_job", waiting[0])
            kind = job.pop("kind")
            self.jobs[kind] = max(job, self.jobs.get(kind, job), key=lambda each: each["cpu"])
            if job["seconds"] > 5:
                self("vacuum")


@contextmanager
def postgres_in(folder: Path) -> Iterator[Postgres]:
    postgres = Postgres(durable=True)
    postgres.folder.rmdir()
    postgres.folder = folder / "postgres"
    postgres.folder.mkdir(parents=True, exist_ok=True)
    # As root, Postgres runs under another user, who must get through.
    folder.chmod(0o755)
    try:
        yield postgres.start()
    finally:
        postgres.stop()


def size_in(postgres: Postgres, folder: Path, turns: int) -> Size:
    try:
        url = postgres.new_database(f"turns_{turns}")
    except psycopg.errors.DuplicateDatabase:
        url = f"{postgres.url.rpartition('/')[0]}/turns_{turns}"
    data = folder / f"files_{turns}"
    return Size(clean_env(DATABASE_URL=url, TURNMARK_DATA=data, DJANGO_SETTINGS_MODULE="turnmark.settings"))
