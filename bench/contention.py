"""What workers wait while a lead in another project acts: `.venv/bin/python -m bench.contention --help`."""

import argparse
import json
import os
import random
import statistics
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any
from urllib.parse import urlsplit

import django

from bench.autosave import PACE_SECONDS, TURNS
from bench.side_by_side.load import TROUBLES
from bench.side_by_side.ours import TurnmarkLabeller
from bench.side_by_side.work import RATERS, SCHEME, choose
from bench.study import chats, machine, production
from tests.factories.browser import Lead
from tests.stack import Server

ACTIONS = ("idle", "import", "batch", "mask", "erase", "delete-batch", "delete-dataset")
LEAD_TURNS, SHARE, CHUNK = 4, 20, 5000
PERSON, WORD = "person-to-erase", "zeppelin"


def lead_chats(count: int) -> list[dict[str, Any]]:
    """One in twenty is the same person's, and another one in twenty has the word."""
    samples = [chat["turns"] for chat in chats(min(count, 1000), LEAD_TURNS)]
    records = []
    for number in range(count):
        first, *rest = samples[number % len(samples)]
        opening = f"Number {number}. {first['text']}" + (f" A {WORD}." if number % SHARE == 1 else "")
        person = PERSON if number % SHARE == 0 else f"person-{number // SHARE}"
        turns = [first | {"text": opening}, *rest]
        records.append({"id": f"chat-{number}", "contributor": {"id": person}, "turns": turns})
    return records


def seed(server: Server, project: int, records: list[dict[str, Any]]) -> int:
    """Writes a dataset straight into the server's database, and gives its id."""
    os.environ.update(server.env, DJANGO_SETTINGS_MODULE="turnmark.settings")
    django.setup()
    from django.db import connection, transaction

    from common.bulk import as_json, insert_rows
    from datasets.hashes import Hasher
    from datasets.models import Conversation, Dataset, ProjectSecret, Turn

    hasher = Hasher(ProjectSecret.objects.get_or_create(project_id=project)[0].secret)
    dataset = Dataset.objects.create(project_id=project, name="Seeded", masking="patterns")
    columns = ["dataset_id", "name", "fingerprint", "id_hash", "text_hash", "person_hash", "contributor"]
    fixed = {"is_ready": True, "meta": "{}", "personas": "[]", "turn_count": LEAD_TURNS, "mask_count": 0}
    last = 0
    for start in range(0, len(records), CHUNK):
        part = records[start : start + CHUNK]
        rows = [
            (dataset.pk, r["id"], r["id"], *hasher.of(r, has_own_id=True), as_json(r["contributor"]))
            for r in part
        ]
        with transaction.atomic():
            insert_rows(Conversation, [*columns, *fixed], [(*row, *fixed.values()) for row in rows])
            pks = list(dataset.conversations.filter(pk__gt=last).order_by("pk").values_list("pk", flat=True))
            insert_rows(
                Turn,
                ["conversation_id", "index", "role", "text", "masks", "alternatives", "meta"],
                (
                    (pk, index, turn["role"], turn["text"], "[]", "[]", "{}")
                    for pk, record in zip(pks, part, strict=True)
                    for index, turn in enumerate(record["turns"])
                ),
            )
        last = pks[-1]
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")
    connection.close()
    return dataset.pk


class Actions:
    """Each starts its work over REST. `wait` then follows the jobs that it left."""

    def __init__(self, lead: Lead, count: int, seconds: int) -> None:
        self.lead, self.seconds, self.batch_id = lead, seconds, 0
        self.project = lead.post("projects/", json={"name": "Large"})["id"]
        records = lead_chats(count)
        self.file = "".join(json.dumps(record) + "\n" for record in records).encode()
        self.dataset = seed(lead.server, self.project, records)

    def idle(self) -> None:
        time.sleep(5)

    def import_(self) -> None:
        fields = {"project": self.project, "name": "Imported"}
        self.lead.post("datasets/", data=fields, files={"file": ("chats.jsonl", self.file)})

    def batch(self) -> None:
        fields = {"dataset": self.dataset, "name": "Batch", "scheme": SCHEME, "raters": RATERS}
        self.batch_id = self.lead.post("batches/", json=fields)["id"]
        self.lead.post(f"batches/{self.batch_id}/open/")

    def mask(self) -> None:
        second = self.lead.get(f"datasets/{self.dataset}/conversations/")["results"][1]
        review = f"conversations/{second['pk']}/review/"
        asked = {"action": "mask_text", "text": WORD, "everywhere": True}
        self.lead.post(review, json=asked | {"version": self.lead.get(review)["version"]})

    def erase(self) -> None:
        self.lead.post(f"projects/{self.project}/erase/", json={"contributor": PERSON, "confirm": True})

    def delete_batch(self) -> None:
        self.lead.api.delete(f"batches/{self.batch_id}/").raise_for_status()
        self.batch_id = 0

    def delete_dataset(self) -> None:
        self.lead.api.delete(f"datasets/{self.dataset}/").raise_for_status()

    def prepare(self, name: str) -> Callable[[], None]:
        if name == "delete-batch" and not self.batch_id:
            self.batch()
        if name == "delete-dataset" and self.batch_id:
            self.delete_batch()
        self.wait(name)
        action: Callable[[], None] = getattr(self, "import_" if name == "import" else name.replace("-", "_"))
        return action

    def wait(self, name: str) -> str:
        """An import or a masking is cancelled once it has been sampled. Its clearing up is measured too."""
        from jobs.models import UNFINISHED, Job

        jobs, ending = Job.objects.filter(project=self.project), "finished"
        limit = time.monotonic() + self.seconds
        while unfinished := list(jobs.filter(state__in=UNFINISHED)):
            if name in ("import", "mask") and ending == "finished" and time.monotonic() > limit:
                ending = f"cancelled at {unfinished[0].percent}%"
                for job in unfinished:
                    self.lead.api.post(f"jobs/{job.pk}/cancel/")
            time.sleep(0.25)
        if failed := jobs.filter(state="failed").first():
            raise RuntimeError(f"The {failed.kind} job failed: {failed.error}")
        return ending


def autosave(page: TurnmarkLabeller, done: threading.Event, number: int) -> list[float | None]:
    """The waits in ms, counted from when each save was due. None stands for an error."""
    dice, waits = random.Random(number), list[float | None]()
    due, choices = time.perf_counter() + dice.uniform(0, PACE_SECONDS), choose(dice)
    while not done.wait(max(0, due - time.perf_counter())):
        try:
            page.autosave(choices[: dice.randint(1, TURNS)])
            waits.append((time.perf_counter() - due) * 1000)
        except TROUBLES:
            waits.append(None)
        due += PACE_SECONDS * dice.uniform(0.5, 1.5)
    return waits


def measure(name: str, actions: Actions, pages: list[TurnmarkLabeller]) -> str:
    action, done = actions.prepare(name), threading.Event()
    with ThreadPoolExecutor(len(pages)) as pool:
        crowd = [pool.submit(autosave, page, done, number) for number, page in enumerate(pages)]
        began = time.perf_counter()
        try:
            action()
            ending = actions.wait(name)
            seconds = time.perf_counter() - began
            time.sleep(max(0, 2 - seconds))
        finally:
            done.set()
    results = [wait for worker in crowd for wait in worker.result()]
    waits = sorted(wait for wait in results if wait is not None)
    figures = (statistics.median(waits), waits[int(len(waits) * 0.95)], waits[-1]) if waits else (0, 0, 0)
    columns = "".join(f"{figure:>10.0f}" for figure in (*figures, len(waits), len(results) - len(waits)))
    return f"{name:<15}{columns}{seconds:>10.1f}  {ending}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stack", nargs="?", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--chats", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=80)
    parser.add_argument("--seconds", type=int, default=20, help="before an import or a masking is cancelled")
    parser.add_argument("--only", choices=ACTIONS, action="append", help="may be given several times")
    asked = parser.parse_args()
    print(f"{machine()}; {asked.stack}, {asked.workers} workers, {asked.chats:,} chats", flush=True)
    with ExitStack() as stack:
        if asked.stack == "postgres":
            lead = stack.enter_context(production())[0]
        else:
            lead = stack.enter_context(Lead(stack.enter_context(Server()), "bench@example.org"))
        batch = lead.open_batch(chats(asked.workers, TURNS), scheme=SCHEME, raters=RATERS)
        actions = Actions(lead, asked.chats, asked.seconds)
        link = urlsplit(batch["join_url"]).path
        pages = [TurnmarkLabeller(lead.server.port, link) for _ in range(asked.workers)]
        headings = ("median ms", "p95 ms", "worst ms", "saves", "errors", "seconds")
        print(f"{'action':<15}" + "".join(f"{heading:>10}" for heading in headings))
        for name in ACTIONS:
            if name in (asked.only or ACTIONS):
                print(measure(name, actions, pages), flush=True)


if __name__ == "__main__":
    main()
