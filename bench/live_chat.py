"""Labelling while 50 chats stream: `.venv/bin/python -m bench.live_chat`."""

import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psycopg

from bench.study import WORDS, PageWorker, answers, chats, machine, production, spread
from tests.browser.people import Lead
from tests.collect.model_stand_in import ModelStandIn, Say
from tests.stack import Postgres

CHATS = 50
TURNS = 10
SECONDS = 15
POLL_SECONDS = 0.5
# 120 words at 20 a second.
REPLY = Say(" ".join((WORDS * 3)[:120]), pause=0.05)
TLS = ssl.create_default_context()


def open_role_play(lead: Lead, base_url: str, model: str = "stand-in") -> str:
    """Gives its link."""
    fields = {"name": "Model", "base_url": base_url, "model": model}
    lead.post(f"projects/{lead.project}/endpoints/", json=fields)
    fields = {"project": lead.project, "way": "chat", "name": "Role-play", "masking": "patterns"}
    batch = lead.post("collections/", json=fields)["id"]
    lead.post(f"batches/{batch}/open/")
    return lead.get(f"batches/{batch}/")["join_url"]


class Chatter:
    """Sends what the chat page sends."""

    def __init__(self, link: str) -> None:
        self.http = httpx.Client(base_url=httpx.URL(link).join("/"), verify=TLS, trust_env=False, timeout=60)
        self.http.get(link)
        self.http.headers["X-CSRFToken"] = self.http.cookies["turnmark_csrf"]
        work = self.http.post(link, follow_redirects=True).raise_for_status().url
        self.address = self.http.post(work).headers["Location"]
        self.sent = 0
        self.first_words_ms: list[float] = []

    def say(self, text: str) -> dict[str, Any]:
        start, has_words = time.perf_counter(), False
        sending = self.http.post(f"{self.address}send/", data={"text": text, "number": self.sent})
        view = sending.raise_for_status().json()
        while view["phase"] == "replying":
            time.sleep(POLL_SECONDS)
            view = self.http.get(f"{self.address}state/?since={self.sent}").raise_for_status().json()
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


def count_now(postgres: Postgres) -> dict[str, int]:
    queries = {
        "streaming": "SELECT count(*) FROM annotation_exchange WHERE state = 'streaming'",
        "connections": "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = 'bench'",
    }
    with psycopg.connect(postgres.url, dbname="bench") as connection:
        return {name: connection.execute(query.encode()).fetchall()[0][0] for name, query in queries.items()}


def measure(lead: Lead, postgres: Postgres, model: ModelStandIn) -> dict[str, Any]:
    worker = PageWorker(lead.open_batch(chats(400, TURNS), scheme="conversation")["join_url"])
    link = open_role_play(lead, model.url)
    chatters = [Chatter(link) for _ in range(CHATS)]
    label(worker, 1)
    alone = label(worker, 3)
    stop = threading.Event()
    with ThreadPoolExecutor(CHATS) as pool:
        talking = [pool.submit(each.keep_talking, 3 * n / CHATS, stop) for n, each in enumerate(chatters)]
        try:
            time.sleep(4)
            beside = label(worker, SECONDS)
            counts = count_now(postgres)
        finally:
            stop.set()
    for each in talking:
        each.result()
    return counts | {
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
