"""The time that alpha takes, and how often its interval is right: `.venv/bin/python -m bench.agreement`."""

import argparse
import os
import time
import tracemalloc

import numpy as np

from annotation.quality.stats.agreement import measure_agreement
from tests.support.simulation import Crowd, coverage

ANSWERS = 300_000
CROWDS = {
    "nominal, 4 labels": Crowd("nominal", (0.4, 0.3, 0.2, 0.1)),
    "nominal, a label on 10% of turns": Crowd("nominal", (0.9, 0.1)),
    "nominal, high agreement": Crowd("nominal", (0.4, 0.3, 0.2, 0.1), clarity=(9, 1)),
    "ordinal, 5 points": Crowd("ordinal", (0.1, 0.2, 0.4, 0.2, 0.1)),
    "interval, 5 points": Crowd("interval", (0.1, 0.2, 0.4, 0.2, 0.1)),
}


def cases():
    generator = np.random.default_rng(0)
    unit = np.arange(ANSWERS) // 3
    measured = np.exp(generator.normal(size=ANSWERS // 3)[unit] + generator.normal(size=ANSWERS) / 2)
    points = np.digitize(measured, [0.4, 0.8, 1.3, 2.5]).tolist()
    for level in ("nominal", "ordinal", "interval", "ratio"):
        yield f"{level}, 5 values", level, points
    for level in ("ordinal", "interval", "ratio"):
        yield f"{level}, all values distinct", level, measured.tolist()
    lists = [[option for option in range(10) if bits >> option & 1] for bits in range(1024)]
    yield "masi, 1,024 lists", "masi", [lists[bits] for bits in generator.integers(1024, size=ANSWERS)]
    marks = [[{"start": start, "end": start + 30}] for start in range(500)]
    yield "spans", "spans", [marks[start] for start in generator.integers(500, size=ANSWERS)]


def time_alpha(memory):
    print(f"{ANSWERS:,} answers, 1,000 resamples; {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    units = [(answer // 30, answer // 3 % 10) for answer in range(ANSWERS)]
    raters = [f"w{answer % 300}" for answer in range(ANSWERS)]
    conversations = [conversation for conversation, _ in units]
    for name, level, values in cases():
        if memory:
            tracemalloc.start()
        wall, processor = time.perf_counter(), time.process_time()
        measure_agreement(units, raters, values, level=level, clusters=conversations)
        line = (
            f"{name:32}{time.perf_counter() - wall:6.2f} s, {time.process_time() - processor:5.2f} s of CPU"
        )
        print(line + (f", peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB" if memory else ""))
        tracemalloc.stop()


def measure_coverage(runs):
    print(f"Coverage in {runs:,} studies of 30, 50 and 200 conversations, then of 50 resampled by turn")
    for name, crowd in CROWDS.items():
        shares = [coverage(crowd, conversations, runs) for conversations in (30, 50, 200)]
        shares.append(coverage(crowd, 50, runs // 5 or 1, by_conversation=False))
        print(f"{name:34}alpha {crowd.true_alpha():.2f}", *(f"{share:7.1%}" for share in shares), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["time", "coverage"])
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--memory", action="store_true", help="Trace the peak memory, which slows the runs.")
    options = parser.parse_args()
    if options.only != "coverage":
        time_alpha(options.memory)
    if options.only != "time":
        measure_coverage(options.runs)
