"""Workers who label with no pause."""

import random
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

from bench.side_by_side.meter import server_cpu_seconds
from bench.side_by_side.product import Labeller, Product
from bench.side_by_side.tab import RequestFailed
from bench.side_by_side.work import choose

WARM_UP_CYCLES = 2
TROUBLES = (RequestFailed, HTTPException, OSError)


@dataclass
class Shift:
    labeller: Labeller
    dice: random.Random
    has_autosave: bool
    acknowledged: list[tuple[str, ...]] = field(default_factory=list)
    waits: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    is_between_items: bool = False

    def cycle(self) -> None:
        """After an error the worker goes on from the step that failed, and the cycle does not count."""
        if not self.labeller.has_item:
            return
        try:
            if self.is_between_items:
                self._fetch_next()
                return
            choices = choose(self.dice)
            for count in self.labeller.autosaves_at if self.has_autosave else ():
                self.labeller.autosave(choices[:count])
            began = time.perf_counter()
            self.labeller.submit(choices)
            self.acknowledged.append(tuple(choices))
            self._fetch_next()
            self.waits.append(time.perf_counter() - began)
        except TROUBLES as trouble:
            self.errors.append(repr(trouble))

    def _fetch_next(self) -> None:
        self.is_between_items = True
        self.labeller.fetch_next()
        self.is_between_items = False

    def warm_up(self) -> None:
        for _ in range(WARM_UP_CYCLES):
            self.cycle()
        self.waits.clear()
        # Or the server might drop it, for being idle, just as the timed run begins.
        self.labeller.tab.close()

    def work_until(self, deadline: float) -> None:
        while self.labeller.has_item and time.perf_counter() < deadline:
            self.cycle()
        self.labeller.tab.close()


def label(product: Product, seconds: float, *, has_autosave: bool) -> dict[str, Any]:
    """Cycles under way at the deadline are finished, and count with the time that they take."""
    work = product.work
    shifts = [Shift(product.labeller(n), random.Random(n), has_autosave) for n in range(work.workers)]
    with ThreadPoolExecutor(work.workers) as pool:
        list(pool.map(Shift.warm_up, shifts))
        cpu, own_cpu, began = server_cpu_seconds(), time.process_time(), time.perf_counter()
        list(pool.map(lambda shift: shift.work_until(began + seconds), shifts))
        elapsed = time.perf_counter() - began
        own_cpu, cpu = time.process_time() - own_cpu, server_cpu_seconds() - cpu
    waits = [wait * 1000 for shift in shifts for wait in shift.waits]
    errors = [error for shift in shifts for error in shift.errors]
    if len(waits) < 2:
        reason = errors[0] if errors else "give it more conversations"
        raise SystemExit(f"{product.title} finished too few cycles to measure: {reason}")
    acknowledged = Counter(choices for shift in shifts for choices in shift.acknowledged)
    stored = product.stored()
    return {
        "cycles": len(waits),
        "autosaves": len(shifts[0].labeller.autosaves_at) if has_autosave else 0,
        "seconds": round(elapsed, 1),
        "cycles_per_second": round(len(waits) / elapsed, 2),
        "median_ms": round(statistics.median(waits)),
        "p95_ms": round(statistics.quantiles(waits, n=20, method="inclusive")[-1]),
        "server_cpu_ms": round(cpu * 1000 / len(waits), 1),
        "generator_cpu_ms": round(own_cpu * 1000 / len(waits), 1),
        "errors": len(errors),
        "first_error": errors[0] if errors else None,
        "acknowledged": acknowledged.total(),
        "stored": len(stored),
        # Ten random choices all but name a submit, so this compares content as well as counts.
        "lost": (acknowledged - Counter(choices for _, choices in stored)).total(),
        "most_raters": max(Counter(name for name, _ in stored).values(), default=0),
        "ran_out": not all(shift.labeller.has_item for shift in shifts),
    }
