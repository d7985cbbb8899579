"""Importing on Postgres: `python -m bench.importing [TURNS]`. Each import runs in a process of its own.

`--masking MODE` times one import, of ten-turn conversations. `full` is a dataset's default.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TURNS_EACH = 20
MOST_SECONDS, MOST_RATIO, MOST_MEGABYTES = 5, 12, 400


def measure(path: Path, masking: str) -> dict[str, float]:
    """Runs the real job, as a Celery worker would, and notes when its reading ends."""
    from turnmark.startup import start_django

    start_django()
    from django.core.files import File

    from accounts.models import Project
    from datasets.importing import add_file, create_dataset, job
    from jobs.runner import run_to_end

    project = Project.objects.create(name="Bench")
    dataset = create_dataset(project=project, name="Chats", masking=masking, actor=None)
    marks: dict[str, float] = {}
    mask_upload = job.mask_upload

    def marked(*arguments: Any) -> None:
        marks.update(read_seconds=time.monotonic() - start, read_cpu_seconds=time.process_time() - cpu)
        mask_upload(*arguments)

    job.mask_upload = marked  # type: ignore[assignment]
    start, cpu = time.monotonic(), time.process_time()
    with path.open("rb") as file:
        upload = add_file(dataset, File(file, name=path.name), actor=None, enqueue=False)
    assert upload.job
    if (ended := run_to_end(upload.job)).state != "done":
        raise SystemExit(ended.error)
    marks.update(total_seconds=time.monotonic() - start, total_cpu_seconds=time.process_time() - cpu)
    upload.refresh_from_db()
    # macOS counts bytes, and Linux kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"turns": upload.turn_count, "peak_megabytes": peak, **marks}


def run(database_url: str, turns: int, masking: str = "patterns", each: int = TURNS_EACH) -> dict[str, float]:
    from bench.study import chats
    from tests.stack.server import clean_env

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "chats.jsonl"
        with path.open("w") as file:
            file.writelines(json.dumps(chat) + "\n" for chat in chats(turns // each, each))
        output = subprocess.check_output(
            [sys.executable, "-m", "bench.importing", "--measure", str(path), "--masking", masking],
            env=clean_env(DATABASE_URL=database_url, TURNMARK_DATA=Path(folder) / "data"),
        )
    return {key: round(value, 2) for key, value in json.loads(output).items()}


def time_one(turns: int, masking: str) -> None:
    from bench.study import machine
    from tests.stack import Postgres

    with Postgres(durable=True) as postgres:
        figures = run(postgres.new_database("bench"), turns, masking, each=10)
    print(json.dumps({"machine": machine(), "masking": masking, **figures}, indent=2))


def main(turns: int) -> bool:
    from bench.study import machine
    from tests.stack import Postgres

    with Postgres(durable=True) as postgres:
        small = run(postgres.new_database("small"), turns)
        large = run(postgres.new_database("large"), 10 * turns)
    ratio = round(large["read_seconds"] / small["read_seconds"], 1)
    targets = {
        f"100,000 turns read and stored in {MOST_SECONDS} s": small["read_seconds"] * 100_000 / turns
        <= MOST_SECONDS,
        f"ten times as many in {MOST_RATIO} times as long": ratio <= MOST_RATIO,
        f"under {MOST_MEGABYTES} MB": large["peak_megabytes"] < MOST_MEGABYTES,
    }
    figures = {"machine": machine(), "small": small, "large": large, "ratio": ratio, "targets": targets}
    print(json.dumps(figures, indent=2))
    return all(targets.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("turns", type=int, nargs="?", default=100_000)
    parser.add_argument("--masking", choices=("full", "patterns", "off"))
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.measure:
        print(json.dumps(measure(asked.measure, asked.masking)))
    elif asked.masking:
        time_one(asked.turns, asked.masking)
    else:
        sys.exit(not main(asked.turns))
