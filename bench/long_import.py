"""What others wait beside a long import: `.venv/bin/python -m bench.long_import DATA [sqlite|postgres]`."""

import json
import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bench.autosave import TURNS, Worker
from bench.side_by_side.meter import timed
from bench.side_by_side.ours import TurnmarkLabeller
from bench.side_by_side.work import RATERS, SCHEME
from bench.study import chats, machine, production, spread
from datasets.formats import Found, read
from tests.factories.browser import Lead
from tests.stack import Server

WORKERS, SECONDS = 80, 40


def real_chats(data: Path, count: int) -> Iterator[dict[str, Any]]:
    """OpenAssistant's, with a tenth of the words dropped, or the model would remember its answers."""
    dice = random.Random(0)
    records = [item.record for item in read(data / "formats/oasst/en_tree.jsonl") if isinstance(item, Found)]
    for record in islice(cycle(records), count):
        turns = [(turn["role"], turn["text"].split(" ")) for turn in record["turns"]]
        thinned = [(role, [word for word in words if dice.random() > 0.1] or words) for role, words in turns]
        yield {"turns": [{"role": role, "text": " ".join(words)} for role, words in thinned]}


def start_import(lead: Lead, conversations: Any) -> dict[str, Any]:
    project = lead.post("projects/", json={"name": "Imports"})["id"]
    lines = "".join(json.dumps(conversation) + "\n" for conversation in conversations).encode()
    return lead.post(
        "datasets/", data={"project": project, "name": "Chats"}, files={"file": ("a.jsonl", lines)}
    )


def seconds_until(lead: Lead, job: int, reached: Any) -> float:
    start = time.monotonic()
    while not reached(state := lead.get(f"jobs/{job}/")):
        assert state["state"] != "failed", state
        time.sleep(0.05)
    return round(time.monotonic() - start, 1)


def start_and_end(lead: Lead, job: int) -> dict[str, float]:
    start = seconds_until(lead, job, lambda state: state["state"] != "queued")
    return {
        "starts": start,
        "ends": round(start + seconds_until(lead, job, lambda s: s["state"] == "done"), 1),
    }


def short_jobs(lead: Lead) -> dict[str, Any]:
    small = start_import(lead, chats(5, 4))
    waits = {"small import": start_and_end(lead, small["job"])}
    pk = lead.get(f"datasets/{small['id']}/conversations/")["results"][0]["pk"]
    review = f"conversations/{pk}/review/"
    asked = {
        "action": "mask_text",
        "text": "garden",
        "everywhere": True,
        "version": lead.get(review)["version"],
    }
    waits["mask everywhere"] = start_and_end(lead, lead.post(review, json=asked)["job"])
    details = {"name": "Chats", "version": "1.0.0", "authors": ["Example Lab"], "licence": "CC-BY-4.0"}
    waits["release"] = start_and_end(
        lead, lead.post("releases/", json={"dataset": small["id"], **details})["job"]
    )
    return waits


def cancel(lead: Lead, job: int) -> float:
    lead.post(f"jobs/{job}/cancel/")
    return seconds_until(lead, job, lambda state: state["state"] == "cancelled")


def run(lead: Lead, data: Path) -> dict[str, Any]:
    def is_masking(state: dict[str, Any]) -> bool:
        return state["stage"] == "Masking"

    batch = lead.open_batch(chats(500, TURNS), scheme=SCHEME, raters=RATERS)
    link = urlsplit(batch["join_url"]).path
    crowd = [Worker(TurnmarkLabeller(lead.server.port, link), random.Random(n)) for n in range(WORKERS)]
    long = [start_import(lead, real_chats(data, 10_000))["job"]]
    seconds_until(lead, long[0], is_masking)
    start = time.perf_counter() + 1
    with timed() as spent, ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(lambda worker: worker.work(start, start + SECONDS), crowd))
    figures = {
        "labelling_ms": spread([wait for each in crowd for waits in each.waits.values() for wait in waits]),
        "errors": sum(len(worker.errors) for worker in crowd),
        "server_cores": round(spent["cpu_seconds"] / spent["seconds"], 2),
        "seconds_left": lead.get(f"jobs/{long[0]}/")["seconds_left"],
        "beside one": short_jobs(lead),
    }
    for _ in range(2):
        long.append(start_import(lead, real_chats(data, 5_000))["job"])
        seconds_until(lead, long[-1], is_masking)
    figures["beside three"] = short_jobs(lead)
    figures["cancelling"] = [cancel(lead, job) for job in long]
    text = "\n".join(turn["text"] for chat in real_chats(data, 2_000) for turn in chat["turns"])[:600_000]
    huge = start_import(lead, [{"turns": [{"role": "user", "text": text}]}])["job"]
    seconds_until(lead, huge, is_masking)
    time.sleep(5)
    figures["cancelling a 600 KB turn"] = cancel(lead, huge)
    return figures


if __name__ == "__main__":
    print(machine())
    with ExitStack() as stack:
        if sys.argv[2:] == ["postgres"]:
            person = stack.enter_context(production())[0]
        else:
            person = stack.enter_context(Lead(stack.enter_context(Server()), "bench@example.org"))
        print(json.dumps(run(person, Path(sys.argv[1])), indent=2))
