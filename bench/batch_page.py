"""A batch's page and its agreement page at 300,000 answers: `.venv/bin/python -m bench.batch_page`."""

import json
import os
import random
import time
from datetime import timedelta

import django
import httpx

from bench.study import chats, machine, production, spread

CONVERSATIONS, TURNS, RATERS, WORKERS = 10_000, 10, 3, 100
REQUESTS = 20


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
        browser.get(address).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
    return spread(times[5:])


def main() -> None:
    print(machine())
    with production() as (lead, _), httpx.Client(base_url=lead.server.url, trust_env=False) as browser:
        batch = lead.open_batch(chats(CONVERSATIONS, TURNS), raters=RATERS)["id"]
        os.environ.update(lead.server.env, DJANGO_SETTINGS_MODULE="turnmark.settings")
        django.setup()
        from django.db import connection

        result: dict[str, object] = {"answers": seed_answers(batch, WORKERS)}
        with connection.cursor() as cursor:
            # Autovacuum would have done this while the answers came in.
            cursor.execute("VACUUM ANALYZE")
        connection.close()

        began = time.perf_counter()
        lead.wait_for(lead.get(f"batches/{batch}/agreement/")["job"])
        result["agreement_job_s"] = round(time.perf_counter() - began, 1)
        link = httpx.URL(lead.sign_in_link).path
        browser.get(link)
        browser.post(link, headers={"X-CSRFToken": browser.cookies["turnmark_csrf"]})
        pages = {"batch": "", "agreement": "agreement/", "question": "agreement/questions/motive/"}
        for name, address in pages.items():
            result[f"{name}_page_ms"] = time_page(browser, f"/batches/{batch}/{address}")
        print(json.dumps(result))


if __name__ == "__main__":
    main()
