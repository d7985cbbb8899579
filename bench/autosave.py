"""A large crowd at a human pace: `.venv/bin/python -m bench.autosave [WORKERS [SECONDS]]`."""

import json
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from bench.side_by_side.load import TROUBLES
from bench.side_by_side.meter import timed
from bench.side_by_side.ours import TurnmarkLabeller
from bench.side_by_side.work import RATERS, SCHEME, choose
from bench.study import chats, machine, production, spread

PACE_SECONDS = 4
TURNS = 10


@dataclass
class Worker:
    page: TurnmarkLabeller
    dice: random.Random
    waits: dict[str, list[float]] = field(default_factory=lambda: {"autosave": [], "submit": []})
    errors: list[str] = field(default_factory=list)

    def work(self, start: float, end: float) -> None:
        """Each answer is autosaved, and the last is submitted too. Workers are at different turns."""
        due, choices = start + self.dice.uniform(0, PACE_SECONDS), choose(self.dice)
        answered = self.dice.randrange(TURNS)
        while due < end:
            answered += 1
            self._send("autosave", due, partial(self.page.autosave, choices[:answered]))
            if answered == TURNS:
                self._send("submit", due + 1, partial(self.page.submit, choices))
                answered, choices = 0, choose(self.dice)
            due += PACE_SECONDS * self.dice.uniform(0.5, 1.5)

    def _send(self, kind: str, due: float, request: Callable[[], None]) -> None:
        """The wait counts from when the request was due, so a slow server cannot lighten its own load."""
        time.sleep(max(0, due - time.perf_counter()))
        try:
            request()
        except TROUBLES as trouble:
            self.errors.append(repr(trouble))
        else:
            self.waits[kind].append((time.perf_counter() - due) * 1000)


def run(count: int = 500, seconds: int = 80) -> None:
    print(machine())
    with production() as (lead, _postgres):
        batch = lead.open_batch(chats(10_000, TURNS), scheme=SCHEME, raters=RATERS)
        link = urlsplit(batch["join_url"]).path
        crowd = [Worker(TurnmarkLabeller(lead.server.port, link), random.Random(n)) for n in range(count)]
        start = time.perf_counter() + 1
        with timed() as spent, ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda worker: worker.work(start, start + seconds), crowd))
        stored = len(lead.answers(batch))
    saves, submits = (
        [wait for each in crowd for wait in each.waits[kind]] for kind in ("autosave", "submit")
    )
    errors = [error for worker in crowd for error in worker.errors]
    figures = {
        "workers": count,
        "requests_per_second": round((len(saves) + len(submits)) / seconds, 1),
        "all_ms": spread(saves + submits) | {"max": round(max(saves + submits))},
        "autosave_ms": spread(saves),
        "submit_ms": spread(submits),
        "server_cores": round(spent["cpu_seconds"] / spent["seconds"], 2),
        "submits": len(submits),
        "stored": stored,
        "errors": len(errors),
        "first_error": errors[0] if errors else None,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    run(*map(int, sys.argv[1:]))
