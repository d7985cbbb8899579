"""Labelling while 50 chats stream: `.venv/bin/python -m bench.live_chat`."""

import gzip
import json
import ssl
import statistics
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

import httpx
import psutil
import psycopg

from bench.study import WORDS, PageWorker, answers, chats, machine, production, spread
from tests.factories.browser import Lead
from tests.stack import Postgres
from tests.stand_ins.models import ModelStandIn, Say

# A page learns of a reply's end at its next poll, so it takes this many to keep 50 streaming.
CHATS = 60
TURNS = 10
SECONDS = 15
POLL_SECONDS = 1
ROUND_SECONDS = 7
# 120 words at 20 a second.
REPLY = Say(" ".join((WORDS * 3)[:120]), pause=0.05)
TLS = ssl.create_default_context()


def open_role_play(lead: Lead, base_url: str, model: str = "stand-in") -> str:
    """Gives its link."""
    fields = {"name": "Model", "base_url": base_url, "model": model, "is_free": True}
    lead.post(f"projects/{lead.project}/endpoints/", json=fields)
    fields = {"project": lead.project, "way": "chat", "name": "Role-play", "masking": "patterns"}
    batch = lead.post("collections/", json=fields)["id"]
    lead.post(f"batches/{batch}/open/")
    return lead.get(f"batches/{batch}/")["join_url"]


class Chatter:
    """Sends what the chat page sends."""

    def __init__(self, link: str) -> None:
        site = httpx.URL(link).join("/")
        with httpx.Client(base_url=site, verify=TLS, trust_env=False, timeout=60) as http:
            http.get(link)
            http.headers["X-CSRFToken"] = http.cookies["turnmark_csrf"]
            work = http.post(link, follow_redirects=True).raise_for_status().url
            self.address = http.post(work).headers["Location"]
        self.headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in http.cookies.items()),
            "X-CSRFToken": http.cookies["turnmark_csrf"],
            "Content-Type": "application/x-www-form-urlencoded",
            "Accept-Encoding": "gzip",
        }
        # Far lighter than httpx, and the bench shares the server's cores.
        self.connection = HTTPConnection(site.host, site.port, timeout=60)
        self.sent = 0
        self.first_words_ms: list[float] = []

    def ask(self, path: str, **form: Any) -> dict[str, Any]:
        self.connection.request(
            "POST" if form else "GET", self.address + path, urlencode(form) or None, self.headers
        )
        response = self.connection.getresponse()
        body = response.read()
        assert response.status == 200, response.status
        return json.loads(gzip.decompress(body) if response.getheader("Content-Encoding") else body)

    def say(self, text: str) -> dict[str, Any]:
        start, has_words = time.perf_counter(), False
        view = self.ask("send/", text=text, number=self.sent)
        while view["phase"] == "replying":
            time.sleep(POLL_SECONDS)
            view = self.ask(f"state/?since={self.sent}")
            if not has_words and (has_words := not view["lines"][-1].get("mine")):
                self.first_words_ms.append((time.perf_counter() - start) * 1000)
        assert view["phase"] == "yours", view["phase"]
        self.sent += 1
        return view

    def keep_talking(self, delay: float, stop: threading.Event) -> None:
        stop.wait(delay)
        while not stop.is_set():
            self.say("Tell me more about that.")


def label(worker: PageWorker, seconds: float) -> list[float]:
    waits, end = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        worker.submit(answers(TURNS))
        waits.append((time.perf_counter() - start) * 1000)
        time.sleep(0.05)
    return waits


def count_until(stop: threading.Event, postgres: Postgres) -> dict[str, int]:
    query = """SELECT (SELECT count(*) FROM annotation_exchange WHERE state = 'streaming'),
                      (SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = 'bench')"""
    counts = []
    with psycopg.connect(postgres.url, dbname="bench", autocommit=True) as connection:
        while not stop.wait(0.5):
            counts += connection.execute(query.encode()).fetchall()
    streaming, connections = zip(*counts, strict=True)
    return {
        "streaming_mean": round(statistics.mean(streaming)),
        "streaming_least": min(streaming),
        "connections": max(connections),
    }


def parts(postgres: Postgres, web_port: int, model: ModelStandIn) -> dict[psutil.Process, str]:
    """Call while replies stream: the chat worker is known by its calls to the model."""
    bench = psutil.Process()
    with psycopg.connect(postgres.url) as connection:
        postmaster = psutil.Process(connection.info.backend_pid).parent()
    assert postmaster
    found = {bench: "bench_and_model"}
    for process in bench.children(recursive=True):
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            if any(each.raddr and each.raddr.port == model.server_port for each in sockets):
                found[process] = "chat_worker"
            elif any(each.laddr and each.laddr.port == web_port for each in sockets):
                found[process] = "web"
            else:
                found[process] = "other"
    return found | dict.fromkeys([postmaster, *postmaster.children()], "postgres")


@contextmanager
def cores_used(processes: dict[psutil.Process, str]) -> Iterator[dict[str, float]]:
    """Each part's CPU seconds a second, filled in when the block ends."""

    def read() -> dict[psutil.Process, float]:
        seconds = {}
        for process in processes:
            with suppress(psutil.Error):
                seconds[process] = sum(process.cpu_times()[:4])
        return seconds

    cores: dict[str, float] = {}
    before, start = read(), time.perf_counter()
    yield cores
    used: defaultdict[str, float] = defaultdict(float)
    for process, seconds in read().items():
        used[processes[process]] += (seconds - before[process]) / (time.perf_counter() - start)
    cores |= {part: round(share, 2) for part, share in [*used.items(), ("total", sum(used.values()))]}


def measure(lead: Lead, postgres: Postgres, model: ModelStandIn) -> dict[str, Any]:
    worker = PageWorker(lead.open_batch(chats(400, TURNS), scheme="conversation")["join_url"])
    link = open_role_play(lead, model.url)
    chatters = [Chatter(link) for _ in range(CHATS)]
    label(worker, 1)
    alone = label(worker, 3)
    stop = threading.Event()
    with ThreadPoolExecutor(CHATS + 1) as pool:
        talking = [
            pool.submit(each.keep_talking, ROUND_SECONDS * n / CHATS, stop) for n, each in enumerate(chatters)
        ]
        try:
            time.sleep(ROUND_SECONDS + 1)
            processes = parts(postgres, chatters[0].connection.port, model)
            counting = pool.submit(count_until, stop, postgres)
            with cores_used(processes) as chats_only:
                time.sleep(ROUND_SECONDS)
            with cores_used(processes) as with_labelling:
                beside = label(worker, SECONDS)
        finally:
            stop.set()
    for each in talking:
        each.result()
    return counting.result() | {
        "cores_for_chats": chats_only,
        "cores_with_labelling": with_labelling,
        "replies": sum(each.sent for each in chatters),
        "first_words_ms": spread([wait for each in chatters for wait in each.first_words_ms]),
        "submits": len(beside),
        "submit_alone_ms": spread(alone),
        "submit_beside_chats_ms": spread(beside),
    }


if __name__ == "__main__":
    print(machine())
    with ModelStandIn() as stand_in, production(TURNMARK_ALLOW_PRIVATE="127.0.0.1") as stack:
        stand_in.answer = lambda body: REPLY
        print(json.dumps(measure(*stack, stand_in)))
