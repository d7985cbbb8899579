"""The fuzzer's command. It ends with 1 if any case failed, and its last line is JSON.

    .venv/bin/python -m bench.fuzz --seed 1 --cases 500
    .venv/bin/python -m bench.fuzz --only json --replay /tmp/turnmark-fuzz/json-1-17

With TEST_DATABASE_URL, what is read is stored in Postgres.
"""

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

import django


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=500, help="for each reader, times its share")
    parser.add_argument("--only", nargs="+", metavar="READER")
    parser.add_argument("--no-traps", action="store_true", help="leave out the cases that no seed changes")
    parser.add_argument("--replay", nargs="+", type=Path, metavar="FILE", help="run these files instead")
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir(), "turnmark-fuzz"))
    return parser.parse_args()


def fuzz(name: str, asked: argparse.Namespace) -> Counter[str]:
    from bench.fuzz.mutations import mutate
    from bench.fuzz.running import run_cases
    from bench.fuzz.targets import TARGETS

    target = TARGETS[name]
    samples, fixed = target.samples(), [] if asked.no_traps else target.traps()
    count = len(fixed) + int(asked.cases * target.share)
    if asked.replay:
        fixed, count = [path.read_bytes for path in asked.replay], len(asked.replay)

    def case(number: int) -> bytes:
        if number < len(fixed):
            return fixed[number]()
        dice = Random(f"{name} {asked.seed} {number - len(fixed)}")
        return mutate(dice.choice(samples), dice)

    tally, faults, seconds = Counter(cases=count, taken=0, failed=0), Counter[str](), 0.0
    for outcome in run_cases(target.check, case, count):
        tally.update(taken=outcome.is_taken, failed=bool(outcome.fault))
        seconds += outcome.seconds
        faults[outcome.fault] += 1
        if outcome.fault:
            asked.keep.mkdir(parents=True, exist_ok=True)
            kept = asked.keep / f"{name}-{asked.seed}-{outcome.number}"
            kept.write_bytes(case(outcome.number))
            kept.with_suffix(".txt").write_text(f"{outcome.fault}\n{outcome.detail}", errors="replace")
            if faults[outcome.fault] == 1 or not outcome.detail:
                print(f"  {outcome.fault}: {kept}", flush=True)
    print(
        f"{name}: {count} cases, {tally['taken']} taken, {tally['failed']} failed, {seconds:.1f} s",
        flush=True,
    )
    return tally


def main() -> int:
    asked = options()
    # Arrow's own allocator reserves more address space than the cap allows.
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", ARROW_DEFAULT_MEMORY_POOL="system")
    django.setup()
    from django.db import connection

    from bench.fuzz.targets import TARGETS

    if unknown := set(asked.only or ()) - TARGETS.keys():
        sys.exit(f"There is no reader called {min(unknown)}. Choose from: {', '.join(TARGETS)}.")
    names = asked.only or list(TARGETS)
    with ExitStack() as stack:
        if any(TARGETS[name].stores for name in names):
            stack.callback(connection.creation.destroy_test_db, connection.settings_dict["NAME"], verbosity=0)
            connection.creation.create_test_db(verbosity=0, serialize=False)
        tallies = {name: fuzz(name, asked) for name in names}
    print(json.dumps(tallies))
    return any(tally["failed"] for tally in tallies.values())


if __name__ == "__main__":
    sys.exit(main())
