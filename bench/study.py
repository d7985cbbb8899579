"""What the benchmarks share: a production stack on loopback, made-up chats, and a worker's requests."""

import json
import os
import platform
import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx

from bench.made_up_chats import chats as chats
from tests.factories.browser import Lead
from tests.stack import Postgres, Redis, Server

VOCABULARY = """
the a of to and in that it you for with on as this but not can have be are would about more some
garden train recipe budget holiday meeting weather letter bicycle lesson window story plan question
careful quick early quiet useful strange simple better think make find explain check bring write
"""
WORDS = VOCABULARY.split()


@contextmanager
def production(**variables: str) -> Iterator[tuple[Lead, Postgres]]:
    with Postgres(durable=True) as postgres, Redis() as redis:
        server = Server(DATABASE_URL=postgres.new_database("bench"), REDIS_URL=redis.url, **variables)
        with server, Lead(server, "bench@example.org") as lead:
            yield lead, postgres


def answers(turns: int) -> list[dict[str, Any]]:
    """For the `conversation` scheme, with every fifth reply dissatisfying."""
    given: list[dict[str, Any]] = []
    for turn in range(turns):
        values: dict[str, Any] = (
            {"naturalness": "nat", "dissatisfied": False} if turn % 2 else {"motive": "convo"}
        )
        if turn % 10 == 1:
            values |= {"dissatisfied": True, "D_depth": 4, "overall": 5}
        given += [{"turn": turn, "question": key, "value": value} for key, value in values.items()]
    return given


class PageWorker:
    """Sends what the labelling page sends."""

    def __init__(self, join_url: str) -> None:
        self.http = httpx.Client(base_url=httpx.URL(join_url).join("/"), trust_env=False, timeout=60)
        self.http.get(join_url)
        self.http.headers["X-CSRFToken"] = self.http.cookies["turnmark_csrf"]
        self.address = self.http.post(join_url).headers["Location"]
        self.http.headers["HX-Request"] = "true"

    def submit(self, given: list[dict[str, Any]]) -> None:
        draft = json.dumps(
            {"answers": given, "writer": "bench", "revision": 1, "base": 0, "seconds": {"0": 1}}
        )
        response = self.http.post(f"{self.address}submit/", data={"draft": draft}).raise_for_status()
        self.address = response.headers["HX-Push-Url"]


def spread(values: Sequence[float]) -> dict[str, float]:
    return {
        "median": round(statistics.median(values), 1),
        "p95": round(statistics.quantiles(values, n=20, method="inclusive")[-1], 1),
    }


def machine() -> str:
    python, load = platform.python_version(), os.getloadavg()[0]
    return f"{os.cpu_count()} cores, {platform.machine()}, Python {python}, load {load:.1f}"
