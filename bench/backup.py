"""Backups while a crowd submits: `.venv/bin/python -m bench.backup [CONVERSATIONS]`. It needs `weed`.

A study goes from SQLite and the disk to Postgres and a bucket, and back.
"""

import hashlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

import django

from bench.finished_batch import TURNS, seed_answers
from bench.study import PageWorker, answers, chats, machine
from tests.factories.browser import Lead
from tests.stack import Postgres, Redis, Server, wait_until
from tests.stack.bucket import Bucket
from tests.stack.server import TURNMARK

CONVERSATIONS, RATERS, WORKERS = 10_000, 3, 100
CROWD, PAUSE_SECONDS = 4, 0.5
# A child's peak starts at its parent's size, so a small process stands between.
MEASURE = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
)


def measured(server: Server, *arguments: object) -> dict[str, Any]:
    began = time.perf_counter()
    command = [sys.executable, "-c", MEASURE, *TURNMARK, *map(str, arguments)]
    said, used = subprocess.check_output(command, env=server.env, text=True).splitlines()
    cpu, peak = map(float, used.split())
    wall = time.perf_counter() - began
    return {"said": said, "s": round(wall, 1), "cpu_s": round(cpu, 1), "peak_mb": round(peak / 1024)}


@contextmanager
def crowd(join_url: str) -> Iterator[list[float]]:
    """Gives the seconds that each acknowledged submit took. Any error ends the benchmark."""
    stop, times = Event(), []

    def work() -> None:
        worker = PageWorker(join_url)
        while not stop.wait(PAUSE_SECONDS):
            began = time.perf_counter()
            worker.submit(answers(TURNS))
            times.append(time.perf_counter() - began)

    with ThreadPoolExecutor(CROWD) as pool:
        working = [pool.submit(work) for _ in range(CROWD)]
        try:
            wait_until(lambda: len(times) >= 2 * CROWD or working[0].done(), "the crowd is at work")
            yield times
        finally:
            stop.set()
        for each in working:
            each.result()


def digest(lead: Lead, export: int) -> str:
    return hashlib.sha256(lead.api.get(f"exports/{export}/file/").raise_for_status().content).hexdigest()


def move(lead: Lead, source: Server, target: Server, dataset: int, export: int) -> None:
    """Leaves `target` serving in place of `source`, and the lead talking to it."""
    batch = lead.post("batches/", json={"dataset": dataset, "name": "Live", "scheme": "conversation"})
    lead.post(f"batches/{batch['id']}/open/")
    expected = digest(lead, export)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "study.zip")
        with crowd(batch["join_url"]) as times:
            before = len(times)
            backup = measured(source, "backup", file)
            during = times[before:]
        # Every worker gives the same answers.
        stored = lead.answers(batch)[0]
        source.stop()
        print(json.dumps(backup | {"submits": len(during), "slowest_s": round(max(during), 2)}), flush=True)
        print(json.dumps(measured(target, "restore", file)), flush=True)
    target.start()
    lead.api.base_url = f"{target.url}/api/v1/"
    kept = lead.answers(batch)
    assert before <= len(kept) == lead.get(f"batches/{batch['id']}/")["progress"]["filled"] <= len(times)
    assert all(given == stored for given in kept)
    assert digest(lead, export) == expected
    print(json.dumps({"submits_before_backup": before, "restored": len(kept), "in_all": len(times)}))


def main(conversations: int) -> None:
    print(machine())
    with Server() as first, Lead(first, "bench@example.org") as lead:
        dataset = lead.import_chats(chats(conversations, TURNS), masking="off")
        fields = {"dataset": dataset, "name": "Done", "scheme": "crd", "raters": RATERS}
        batch = lead.post("batches/", json=fields)["id"]
        os.environ.update(first.env, DJANGO_SETTINGS_MODULE="turnmark.settings")
        django.setup()
        from django.db import connection, transaction

        with transaction.atomic():
            print(json.dumps({"answers": seed_answers(batch, WORKERS)}), flush=True)
        connection.close()
        export = lead.post("exports/", json={"batch": batch, "format": "jsonl"})
        lead.wait_for(export["job"])
        with Postgres(durable=True) as postgres, Redis() as redis, Bucket() as bucket:
            stack = {"DATABASE_URL": postgres.new_database("bench"), "REDIS_URL": redis.url}
            second, third = Server(SECRET_KEY=secrets.token_hex(), **stack, **bucket.variables), Server()
            try:
                move(lead, first, second, dataset, export["id"])
                move(lead, second, third, dataset, export["id"])
            finally:
                second.close()
                third.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else CONVERSATIONS)
