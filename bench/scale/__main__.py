"""Labelling, search and the lead's pages at two sizes: `.venv/bin/python -m bench.scale`."""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench.scale.pages import HEAVY_JOBS, PAGES
from bench.scale.sizes import Size, postgres_in, size_in
from bench.study import machine

TARGET, WARM_UP, TURNS_EACH = 1.5, 3, 10

Pair = list[float]


def time_page(sizes: list[Size], address: str, requests: int, *, is_busy: bool = False) -> Pair:
    """The sizes take turns, so that drift cancels. When busy, a submit comes before each request."""
    rounds = []
    for _ in range(WARM_UP + requests):
        for size in sizes if is_busy else ():
            size("revise")
        rounds.append([size("get", address) for size in sizes])
    return [statistics.median(times) for times in zip(*rounds[WARM_UP:], strict=True)]


def time_labelling(sizes: list[Size], way: str, requests: int) -> dict[str, Pair]:
    rounds = [[size(way) for size in sizes] for _ in range(WARM_UP + requests)][WARM_UP:]
    return {
        name: [statistics.median(each[name] for each in times) for times in zip(*rounds, strict=True)]
        for name in rounds[0][0]
    }


def measure(sizes: list[Size], pages: dict[str, str], requests: int) -> dict[str, dict[str, Pair]]:
    rows: dict[str, dict[str, Pair]] = {}
    for name, address in pages.items():
        rows[name] = {"first": []}
        for size in sizes:
            size("end_rests")
            rows[name]["first"].append(size("get", address))
            size.run_jobs()
        rows[name]["quiet"] = time_page(sizes, address, requests)
    for way in ("label_by_page", "label_by_rest"):
        rows |= {name: {"busy": pair} for name, pair in time_labelling(sizes, way, 3 * requests).items()}
    # The jobs that these start are left waiting, so every page is timed with stale figures.
    for name, address in pages.items():
        rows[name]["busy"] = time_page(sizes, address, requests, is_busy=True)
    return rows


def report(turns: list[int], sizes: list[Size], rows: dict[str, dict[str, Pair]]) -> None:
    def cell(pair: Pair | None) -> str:
        return f"{pair[0]:.0f}, {pair[1]:.0f} ({pair[1] / pair[0]:.2f})" if pair else ""

    print(f"\nMilliseconds at {turns[0]:,} and {turns[1]:,} turns, and their ratio.\n")
    print("| Request | First | Median | Median while labelling |\n|---|---|---|---|")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(cell(row.get(phase)) for phase in ('first', 'quiet', 'busy'))} |")
    print("\n| Job | Turns | Seconds | Its CPU, without Postgres | Peak MB |\n|---|---|---|---|---|")
    for count, size in zip(turns, sizes, strict=True):
        for kind, job in size.jobs.items():
            print(f"| {kind} | {count:,} | {job['seconds']} | {job['cpu']} | {job['mb']} |")
    ratios = {
        name: round(max(pair[1] / pair[0] for phase, pair in row.items() if phase != "first"), 2)
        for name, row in rows.items()
    }
    over = [name for name, ratio in ratios.items() if ratio > TARGET]
    print(json.dumps({"turns": turns, "worst_ratio": max(ratios.values()), "over": over, "ratios": ratios}))


def time_jobs(size: Size, turns: int, only: str) -> None:
    began = time.perf_counter()
    size("prepare", turns // TURNS_EACH)
    print(f"Prepared in {time.perf_counter() - began:.0f} s.\n")
    print(
        "| Job | Turns | Seconds | Its CPU, without Postgres | Peak MB |\n|---|---|---|---|---|", flush=True
    )
    size("outdate_figures")
    for name, page in HEAVY_JOBS.items():
        if only not in name:
            continue
        if name == "consensus":
            size("forget_consensus")
        size("get", PAGES[page])
        size.jobs.clear()
        size.run_jobs()
        for kind, job in size.jobs.items():
            print(f"| {kind} | {turns:,} | {job['seconds']} | {job['cpu']} | {job['mb']} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale")
    parser.add_argument("--data", type=Path, help="keeps the databases here, for the next run")
    parser.add_argument("--turns", type=int, nargs=2, default=[100_000, 1_000_000])
    parser.add_argument("--requests", type=int, default=9, help="for each median")
    parser.add_argument("--only", default="", help="times the pages or jobs whose names hold this")
    parser.add_argument("--jobs", type=int, metavar="TURNS", help="times only the heavy jobs, at this size")
    options = parser.parse_args()
    print(machine(), flush=True)
    with ExitStack() as stack:
        folder = (options.data or Path(stack.enter_context(tempfile.TemporaryDirectory()))).resolve()
        postgres = stack.enter_context(postgres_in(folder))
        if options.jobs:
            time_jobs(
                stack.enter_context(size_in(postgres, folder, options.jobs)), options.jobs, options.only
            )
            return
        sizes = [stack.enter_context(size_in(postgres, folder, turns)) for turns in options.turns]
        for size, turns in zip(sizes, options.turns, strict=True):
            size("prepare", turns // TURNS_EACH)
            size("update_search_index")
            size.run_jobs()
        pages = {name: address for name, address in PAGES.items() if options.only in name}
        report(options.turns, sizes, measure(sizes, pages, options.requests))


if __name__ == "__main__":
    main()
