"""Workers who send what the labelling page sends, retry as it does, and note what was acknowledged."""

import json
import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from typing import Any

import httpx

from bench.drill.chats import PRIVATE_DOMAIN
from bench.drill.evidence import Failure, Ledger, as_answers
from bench.study import PageWorker
from tests.stack import wait_until

TURNS = 4
SKIPPED_SHARE = 0.1
# Of the `crd` scheme, for the user's turns and for the assistant's.
QUESTIONS = (
    ("motive", ("convo", "prompt", "assist", "belief", "coach", "joke")),
    ("naturalness", ("nat", "ai", "quan", "formal", "misund", "rel")),
)


class Abandoned(Exception):
    """The drill broke off, so a request that keeps failing is given up."""


def retry_delay(failures: int) -> float:
    """As in static/js/work/saver.js."""
    return min(0.5 * 2**failures, 5)


class Tab:
    def __init__(self, join_url: str, ledger: Ledger, seed: str, abandoned: threading.Event) -> None:
        page = PageWorker(join_url)
        self.http, self.address = page.http, page.address
        self.http.timeout = httpx.Timeout(20)
        self.ledger, self.dice, self._abandoned = ledger, random.Random(seed), abandoned
        self.is_submitting = False
        # When the last request that was acknowledged had been sent.
        self.heard_for = 0.0
        self._answers: list[dict[str, Any]] = []
        self._revision = self._base = 0

    @property
    def assignment(self) -> str:
        return self.address.split("/")[2]

    def answer(self, turns: int) -> None:
        for turn in range(len(self._answers), turns):
            question, choices = QUESTIONS[turn % 2]
            self._answers.append({"turn": turn, "question": question, "value": self.dice.choice(choices)})
        self._until_heard(self._save)

    def submit(self) -> None:
        def attempt() -> httpx.Response | None:
            self.is_submitting = True
            response = self._post("submit/", 200, data={"draft": self._draft()})
            self.is_submitting = False
            if not response:
                # The page goes back to autosaving while it waits to submit again.
                self._save()
            return response

        response = self._until_heard(attempt)
        self.ledger.submitted[self.assignment] = as_answers(self._answers)
        self._go_on(response)

    def skip(self) -> None:
        response = self._until_heard(lambda: self._post("skip/", 200, data={"reason": "Too long."}))
        self.ledger.skipped.add(self.assignment)
        self._go_on(response)

    def _go_on(self, response: httpx.Response) -> None:
        self.ledger.drafts.pop(self.assignment, None)
        if "HX-Push-Url" not in response.headers:
            raise RuntimeError("A worker was given no next item.")
        self.address = response.headers["HX-Push-Url"]
        self._answers, self._revision, self._base = [], 0, 0

    def _draft(self) -> str:
        self._revision += 1
        order = {"writer": "drill", "revision": self._revision, "base": self._base, "text_version": 0}
        return json.dumps({"answers": self._answers, "asides": [], "seconds": {"0": 1}, **order})

    def _save(self) -> httpx.Response | None:
        headers = {"Content-Type": "application/json"}
        if response := self._post("draft/", 204, content=self._draft(), headers=headers):
            self._base = self._revision
            self.ledger.drafts[self.assignment] = as_answers(self._answers)
        return response

    def _post(self, action: str, wanted: int, **request: Any) -> httpx.Response | None:
        sent_at = time.monotonic()
        try:
            response = self.http.post(self.address + action, **request)
        except httpx.TransportError:
            self.ledger.failures.append(Failure(0))
            return None
        if PRIVATE_DOMAIN in response.text:
            self.ledger.unmasked_replies.append(action)
        if response.status_code != wanted:
            self.ledger.failures.append(
                Failure(response.status_code, response.headers.get("Retry-After", ""))
            )
            return None
        self.heard_for = sent_at
        return response

    def _until_heard(self, attempt: Callable[[], httpx.Response | None]) -> httpx.Response:
        failures = count(1)
        while not (response := attempt()):
            if self._abandoned.wait(retry_delay(next(failures))):
                raise Abandoned
        return response


class Crowd:
    def __init__(self, join_url: str, ledger: Ledger, *, size: int, pause: float, seed: int) -> None:
        self._join_url, self._ledger, self._pause = join_url, ledger, pause
        self._seeds = (f"{seed}-{number}" for number in count())
        self._stopping, self._abandoned = threading.Event(), threading.Event()
        self.tabs = [self._join() for _ in range(size)]
        self._threads = ThreadPoolExecutor(size)
        self._working = [self._threads.submit(self._work, tab) for tab in self.tabs]

    def leave_a_draft(self) -> None:
        """Someone answers a little and walks away, so no later request can repair a draft that is lost."""
        tab = self._join()
        with closing(tab.http):
            tab.answer(1)
            tab.answer(TURNS - 1)

    def wait_until_all_are_heard(self) -> None:
        since = time.monotonic()

        def all_are_heard() -> bool:
            self._raise_any_error()
            return all(tab.heard_for > since for tab in self.tabs)

        wait_until(all_are_heard, "every worker is answered again")

    def finish(self) -> None:
        """Each worker sees their last request through, so the ledger leaves nothing in doubt."""
        self._stopping.set()
        for work in self._working:
            work.result(120)

    def close(self) -> None:
        self._stopping.set()
        self._abandoned.set()
        self._threads.shutdown()
        for tab in self.tabs:
            tab.http.close()

    def _join(self) -> Tab:
        return Tab(self._join_url, self._ledger, next(self._seeds), self._abandoned)

    def _raise_any_error(self) -> None:
        for work in self._working:
            if work.done():
                work.result()

    def _work(self, tab: Tab) -> None:
        while True:
            ending = tab.skip if tab.dice.random() < SKIPPED_SHARE else tab.submit
            for step in (lambda: tab.answer(TURNS // 2), lambda: tab.answer(TURNS), ending):
                if self._stopping.wait(self._pause * tab.dice.uniform(0.5, 1.5)):
                    return
                step()
