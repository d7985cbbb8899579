"""A large batch's export: `.venv/bin/python -m bench.exporting [ANSWERS] [--data FOLDER] [--only CASE]`."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import django

from bench.study import chats, machine

TURNS, RATERS, WORKERS = 10, 3, 100
SEEDED_AT_ONCE = 5000
# The first finds no consensus stored. The others come after `resolve`, the consensus page's job.
CASES = {
    "jsonl-unresolved": {"format": "jsonl"},
    "resolve": {},
    "jsonl": {"format": "jsonl"},
    "jsonl-raw": {"format": "jsonl", "labels": "raw"},
    "jsonl-splits": {"format": "jsonl", "splits": (80, 10, 10)},
    "csv": {"format": "csv"},
    "parquet": {"format": "parquet"},
}


def seed(answers: int) -> None:
    """Workers give the true label four times in five."""
    from django.db import connection, transaction

    from accounts.models import Project
    from annotation.models import Annotation, Batch, Item, Label
    from annotation.schemes.catalogue import freeze_scheme, scheme_of
    from common.bulk import as_json, insert_rows
    from datasets.models import Conversation, Dataset, Turn

    project, dice = Project.objects.create(name="Bench"), random.Random(0)
    dataset = Dataset.objects.create(project=project, name="Chats", masking="off")
    scheme = freeze_scheme(project, "crd")
    batch = Batch.objects.create(project=project, dataset=dataset, name="Round one", scheme=scheme)
    questions = list(scheme_of(scheme).leaves.values())[:2]
    values = {question.key: [as_json(value) for value in question.values] for question in questions}
    keys = list(values)
    replies = [chat["turns"] for chat in chats(1000, TURNS)]
    count = answers // (TURNS * RATERS)
    for start in range(0, count, SEEDED_AT_ONCE):
        numbers = range(start, min(count, start + SEEDED_AT_ONCE))
        with transaction.atomic():
            shared = {"dataset": dataset, "is_ready": True, "turn_count": TURNS}
            made = Conversation.objects.bulk_create(
                Conversation(name=f"chat-{number}", fingerprint=number, **shared) for number in numbers
            )
            Item.objects.bulk_create(Item(batch=batch, conversation=each, position=each.pk) for each in made)
            turns = [
                (each.pk, index, turn["role"], f"{turn['text']} {each.pk}", "[]", "[]", "{}")
                for each in made
                for index, turn in enumerate(replies[each.pk % len(replies)])
            ]
            insert_rows(Turn, "conversation_id index role text masks alternatives meta".split(), turns)  # noqa: SIM905
            shared = {"batch": batch, "scheme": "crd", "scheme_version": 1, "source": "worker"}
            annotations = Annotation.objects.bulk_create(
                Annotation(conversation_id=each.pk, annotator=f"a-{worker}", **shared)
                for each in made
                for worker in dice.sample(range(WORKERS), RATERS)
            )
            labels = []
            for annotation in annotations:
                truth = random.Random(annotation.conversation_id)
                for turn in range(TURNS):
                    key = keys[turn % 2]
                    value = truth.choice(values[key])
                    value = value if dice.random() < 0.8 else dice.choice(values[key])
                    labels.append((annotation.pk, turn, key, value))
            insert_rows(Label, ("annotation_id", "turn", "question", "value"), labels)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def measure(case: str) -> dict[str, object]:
    """Runs the job as a worker does. The peak is the whole process's, Django included."""
    from annotation.exports.services import start_export
    from annotation.exports.storage import delete_export
    from annotation.models import Batch, Consensus, Export
    from annotation.quality.consensus.resolutions import resolve_batch
    from jobs.runner import run_job

    batch = Batch.objects.get()
    if case == "jsonl-unresolved":
        Consensus.objects.update(stamp="")
        Batch.objects.update(state="open")
    began, cpu = time.perf_counter(), time.process_time()
    if case == "resolve":
        resolve_batch(batch)
    else:
        run_job(start_export(batch=batch, actor=None, enqueue=False, **CASES[case]).job_id)
    # Not getrusage, which counts the peak of the parent that seeded the database.
    peak_kb = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    row: dict[str, object] = {
        "case": case,
        "wall_s": round(time.perf_counter() - began, 1),
        "cpu_s": round(time.process_time() - cpu, 1),
        "peak_mb": round(peak_kb * 1024 / 1e6),
    }
    for export in Export.objects.all():
        if export.error:
            raise SystemExit(export.error)
        row |= {"answers": export.answer_count, "file_mb": round(export.size / 1e6), "sum": export.sha256[:8]}
        delete_export(export, actor=None)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", type=int, nargs="?", default=300_000)
    parser.add_argument("--data", help="Keep the seeded database in this folder, and use it again.")
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--here", choices=CASES, help="Run one case in this process, as for a profiler.")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = asked.data or scratch
        os.environ.update(TURNMARK_DATA=folder, DJANGO_SETTINGS_MODULE="turnmark.settings")
        # Never a real study's database.
        os.environ["DATABASE_URL"] = os.environ.get("BENCH_DATABASE_URL", "")
        django.setup()
        if asked.here:
            print(json.dumps(measure(asked.here)), flush=True)
            return
        from django.core.management import call_command

        from annotation.models import Batch

        print(machine(), flush=True)
        call_command("migrate", verbosity=0)
        if not Batch.objects.exists():
            seed(asked.answers)
        for case in asked.only or CASES:
            command = [sys.executable, "-m", "bench.exporting", "--data", folder, "--here", case]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
