"""A crowd arrives at once from one address: `.venv/bin/python -m bench.arrivals [WORKERS [SECONDS]]`."""

import json
import ssl
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import httpx

from bench.side_by_side.meter import server_cpu_seconds
from bench.study import answers, chats, machine, production, spread
from bench.submit import web_cpu_seconds
from tests.factories.browser import Lead

TURNS, RATERS = 10, 4
# Shared, since making one for each browser would cost more than its requests do.
TLS = ssl.create_default_context()


@dataclass
class Visit:
    browser: httpx.Client
    page: str
    wait_ms: float


def arrive(join_url: str, number: int, at: float) -> Visit:
    """Opens the link, presses Begin and loads the first step."""
    browser = httpx.Client(base_url=httpx.URL(join_url).join("/"), verify=TLS, trust_env=False, timeout=300)
    link = f"{join_url}?PROLIFIC_PID={number:024x}&SESSION_ID=s{number}"
    time.sleep(max(0, at - time.perf_counter()))
    browser.get(link).raise_for_status()
    # No connection is kept, since the server may close one just as a worker who waited uses it again.
    browser.headers.update({"X-CSRFToken": browser.cookies["turnmark_csrf"], "Connection": "close"})
    page = browser.post(link, follow_redirects=True).raise_for_status()
    return Visit(browser, page.url.path, (time.perf_counter() - at) * 1000)


def label(visit: Visit) -> None:
    draft = {"answers": answers(TURNS), "writer": "bench", "revision": 1, "base": 0}
    item = visit.browser.post(visit.page, follow_redirects=True).raise_for_status().url.path
    sent = {"draft": json.dumps(draft)}
    visit.browser.post(f"{item}submit/", data=sent, headers={"HX-Request": "true"}).raise_for_status()


def measure(lead: Lead, workers: int, seconds: float) -> dict[str, Any]:
    batch = lead.open_batch(chats(-(-workers // RATERS), TURNS), scheme="conversation", raters=RATERS)
    study = {"platform": "prolific", "quota_turns": TURNS, "shows_instructions": False, "has_practice": False}
    lead.api.put(f"batches/{batch['id']}/study/", json=study | {"places": workers}).raise_for_status()
    all_before = server_cpu_seconds()
    cpu_before, start = web_cpu_seconds(lead), time.perf_counter() + 1
    with ThreadPoolExecutor(workers) as pool:
        visits = list(
            pool.map(lambda n: arrive(batch["join_url"], n, start + seconds * n / workers), range(workers))
        )
        last_in, cpu = time.perf_counter() - start, web_cpu_seconds(lead) - cpu_before
        all_cpu = server_cpu_seconds() - all_before
        admitted = [visit for visit in visits if visit.page.endswith("/work/")]
        list(pool.map(label, admitted))
    for visit in visits:
        visit.browser.close()
    return {
        "workers": workers,
        "admitted": len(admitted),
        "last_in_seconds": round(last_in, 1),
        "wait_ms": spread([visit.wait_ms for visit in visits]),
        "web_cpu_ms_each": round(cpu * 1000 / workers, 1),
        "server_cpu_ms_each": round(all_cpu * 1000 / workers, 1),
        "items_by_raters": Counter(len(record["annotations"]) for record in lead.export(batch=batch["id"])),
    }


if __name__ == "__main__":
    crowd = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    within = float(sys.argv[2]) if len(sys.argv) > 2 else 10
    with production() as (study_lead, _postgres):
        print(json.dumps(measure(study_lead, crowd, within)))
    print(machine())
