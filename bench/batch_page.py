"""A large batch's pages: `.venv/bin/python -m bench.batch_page [CONVERSATIONS]`."""

import json
import os
import random
import sys
import time
from datetime import timedelta

import django
import httpx

from bench.study import chats, machine, production, spread

CONVERSATIONS, TURNS, RATERS, WORKERS = 10_000, 10, 3, 100
REQUESTS = 20
PAGES = {
    "batch": "",
    "workers": "worker-quality/",
    "agreement": "agreement/",
    "question": "agreement/questions/motive/",
    "consensus": "consensus/",
    "adjudication": "adjudication/",
}


def seed_answers(batch_id: int, workers: int) -> int:
    """Fills every slot as submits would, with workers who give the true label four times in five."""
    from django.utils import timezone

    from accounts.annotators import create_annotator
    from annotation.models import Annotation, Assignment, Batch, Enrolment, Label, Slot
    from annotation.schemes.catalogue import scheme_of
    from datasets.bulk import as_json, insert_rows

    batch, dice, now = Batch.objects.get(pk=batch_id), random.Random(0), timezone.now()
    by_turn = list(scheme_of(batch.scheme).leaves.values())
    crowd = [Enrolment(batch=batch, annotator=create_annotator(batch.project_id)) for _ in range(workers)]
    Enrolment.objects.bulk_create(crowd)
    items = list(batch.items.order_by("position"))
    work = [(item, enrolment) for item in items for enrolment in dice.sample(crowd, batch.raters)]
    batch.slots.all().delete()
    Slot.objects.bulk_create(
        (Slot(batch=batch, item=i, position=i.position, holder=e, is_filled=True) for i, e in work), 5000
    )
    assignments = [
        Assignment(item=item, enrolment=enrolment, state="submitted", active_seconds=dice.uniform(30, 90))
        for item, enrolment in work
    ]
    for age, assignment in enumerate(reversed(assignments)):
        assignment.claimed_at = assignment.finished_at = now - timedelta(seconds=age)
        assignment.enrolment.submitted += 1
    Assignment.objects.bulk_create(assignments, 2000)
    Enrolment.objects.bulk_update(crowd, ["submitted"])
    shared = {"batch": batch, "scheme": "crd", "scheme_version": 1, "source": "worker"}
    annotations = [
        Annotation(
            conversation_id=each.item.conversation_id,
            annotator=each.enrolment.annotator.pseudonym,
            assignment=each,
            **shared,
        )
        for each in assignments
    ]
    Annotation.objects.bulk_create(annotations, 2000)
    labels = []
    for annotation in annotations:
        truth = random.Random(annotation.conversation_id)
        for turn in range(TURNS):
            question = by_turn[turn % 2]
            value = truth.choice(question.values)
            value = value if dice.random() < 0.8 else dice.choice(question.values)
            labels.append((annotation.pk, turn, question.key, as_json(value)))
    insert_rows(Label, ("annotation_id", "turn", "question", "value"), labels)
    return len(labels)


def time_page(browser: httpx.Client, address: str) -> dict[str, float]:
    """The first few requests warm each web process, and are left out."""
    times = []
    for _ in range(5 + REQUESTS):
        began = time.perf_counter()
        browser.get(address, timeout=600).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
    return spread(times[5:])


def wait_for_jobs() -> None:
    from jobs.models import UNFINISHED, Job, JobState

    while Job.objects.filter(state__in=UNFINISHED).exists():
        time.sleep(0.1)
    if failed := Job.objects.exclude(state=JobState.DONE).first():
        raise SystemExit(f"The {failed.kind} job did not finish: {failed.error}")


def main(conversations: int) -> None:
    print(machine())
    with production() as (lead, _), httpx.Client(base_url=lead.server.url, trust_env=False) as browser:
        batch = lead.open_batch(chats(conversations, TURNS), raters=RATERS)["id"]
        os.environ.update(lead.server.env, DJANGO_SETTINGS_MODULE="turnmark.settings")
        django.setup()
        from django.db import connection

        result: dict[str, object] = {"answers": seed_answers(batch, WORKERS)}
        with connection.cursor() as cursor:
            # Autovacuum would have done this while the answers came in.
            cursor.execute("VACUUM ANALYZE")
        link = httpx.URL(lead.sign_in_link).path
        browser.get(link)
        browser.post(link, headers={"X-CSRFToken": browser.cookies["turnmark_csrf"]})
        print(json.dumps(result), flush=True)
        for name, tail in PAGES.items():
            address, began = f"/batches/{batch}/{tail}", time.perf_counter()
            browser.get(address, timeout=600).raise_for_status()
            first = time.perf_counter()
            wait_for_jobs()
            row = {"first_ms": round((first - began) * 1000), "jobs_s": round(time.perf_counter() - first, 1)}
            print(json.dumps({"page": name, **row, "ms": time_page(browser, address)}), flush=True)
        connection.close()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else CONVERSATIONS)
