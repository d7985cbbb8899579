"""Web CPU and queries for one submit with the next item's page: `.venv/bin/python -m bench.submit`."""

import json
import re
import time
from typing import Any

import psutil
import psycopg

from bench.study import PageWorker, answers, chats, machine, production, spread
from tests.factories.browser import Lead
from tests.stack import Postgres

WARM_UP = 30


def web_cpu_seconds(lead: Lead) -> float:
    children = psutil.Process(lead.server.process.pid).children(recursive=True)
    port = lead.server.port
    web = [child for child in children if any(each.laddr.port == port for each in child.net_connections())]
    assert web, "no web process was found"
    return sum(sum(process.cpu_times()[:2]) for process in web)


def count_queries(postgres: Postgres, worker: PageWorker, given: list[dict[str, Any]]) -> int:
    """From Postgres's own log, leaving out BEGIN, COMMIT and the connection's ping."""

    def log_statements(level: str) -> None:
        with psycopg.connect(postgres.url, autocommit=True) as connection:
            connection.execute(f"ALTER SYSTEM SET log_statement = '{level}'".encode())
            connection.execute("SELECT pg_reload_conf()")
        time.sleep(0.5)

    log_statements("all")
    counts = []
    for _ in range(3):
        start = len(postgres.log)
        worker.submit(given)
        statements = re.findall(
            r"LOG: +(?:statement|execute[^:]*): (?:SELECT(?! 1\n)|INSERT|UPDATE|DELETE|COPY)",
            postgres.log[start:],
        )
        counts.append(len(statements))
    log_statements("none")
    # The least, since the query for stalled jobs may fall into one of them.
    return min(counts)


def measure(lead: Lead, postgres: Postgres, conversations: int, turns: int, cycles: int) -> dict[str, Any]:
    batch = lead.open_batch(chats(conversations, turns), scheme="conversation", raters=3)
    workers, given = [PageWorker(batch["join_url"]) for _ in range(3)], answers(turns)
    for cycle in range(WARM_UP):
        workers[cycle % 3].submit(given)
    waits, cpu_before = [], web_cpu_seconds(lead)
    for cycle in range(cycles):
        start = time.perf_counter()
        workers[cycle % 3].submit(given)
        waits.append((time.perf_counter() - start) * 1000)
    return {
        "conversations": conversations,
        "turns": turns,
        "web_cpu_ms": round((web_cpu_seconds(lead) - cpu_before) * 1000 / cycles, 1),
        "wall_ms": spread(waits),
        "queries": count_queries(postgres, workers[0], given),
    }


if __name__ == "__main__":
    print(machine())
    with production() as stack:
        for size in [(10_000, 10, 600), (200, 80, 150), (100, 500, 60)]:
            print(json.dumps(measure(*stack, *size)), flush=True)
