"""CPU for a submit and for an autosave, in a crowd: `.venv/bin/python -m bench.request_cpu [CHECKOUT...]`.

Other checkouts are served beside this one and take turns with it, so that all meet the same machine.
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from bench.side_by_side.ours import TurnmarkLabeller
from bench.side_by_side.product import analyze
from bench.side_by_side.work import RATERS, SCHEME, TURNS, choose
from bench.study import chats, machine, production
from bench.submit import web_cpu_seconds

WORKERS, ROUNDS, CYCLES = 20, 3, 5


class Crowd:
    def __init__(self, stack: ExitStack, checkout: Path) -> None:
        self.checkout, self.spent = checkout, defaultdict[tuple[str, str], float](float)
        self.lead, self.postgres = stack.enter_context(
            production(PYTHONPATH=str(checkout), PYTHONSAFEPATH="1")
        )
        dataset = self.lead.import_chats(chats(500, TURNS), masking="off")
        fields = {"dataset": dataset, "name": "Batch", "scheme": SCHEME, "raters": RATERS}
        batch = self.lead.post("batches/", json=fields)
        self.lead.post(f"batches/{batch['id']}/open/")
        analyze(self.lead.server.env["DATABASE_URL"])
        port, path = self.lead.server.port, urlsplit(batch["join_url"]).path
        self.workers = [TurnmarkLabeller(port, path) for _ in range(WORKERS)]

    def cpu_seconds(self) -> dict[str, float]:
        backends = psutil.Process(self.postgres.process.pid).children(recursive=True)
        postgres = sum(sum(each.cpu_times()[:2]) for each in backends)
        return {"web": web_cpu_seconds(self.lead), "Postgres": postgres}

    def measure(self, request: str, work: Callable[[TurnmarkLabeller], int]) -> None:
        before, start = self.cpu_seconds(), time.process_time()
        with ThreadPoolExecutor(WORKERS) as pool:
            self.spent[request, "requests"] += sum(pool.map(work, self.workers))
        self.spent[request, "client"] += time.process_time() - start
        for part, seconds in self.cpu_seconds().items():
            self.spent[request, part] += seconds - before[part]


def submits(worker: TurnmarkLabeller) -> int:
    for _ in range(CYCLES):
        worker.submit(choose(random.Random(worker.address)))
    return CYCLES


def autosaves(worker: TurnmarkLabeller) -> int:
    choices = choose(random.Random(worker.address))
    for answered in [*range(1, TURNS)] * 2:
        worker.autosave(choices[:answered])
    return (TURNS - 1) * 2


if __name__ == "__main__":
    print(machine())
    with ExitStack() as stack:
        crowds = [Crowd(stack, Path(folder).resolve()) for folder in [".", *sys.argv[1:]]]
        for number in range(1 + ROUNDS):
            for crowd in crowds:
                crowd.measure("submit", submits)
                crowd.measure("autosave", autosaves)
                if not number:
                    crowd.spent.clear()
        for request in ("submit", "autosave"):
            for crowd in crowds:
                count = crowd.spent[request, "requests"]
                parts = [
                    (part, crowd.spent[request, part] * 1000 / count)
                    for part in ("web", "Postgres", "client")
                ]
                print(f"{request}, {crowd.checkout}:", ", ".join(f"{part} {ms:.2f} ms" for part, ms in parts))
