"""A study's first seconds on a platform, with real threads. bench/arrivals.py has the timing."""

from collections import Counter

import pytest
from django.db import connection

from annotation.models import Annotation
from tests.factories.labelling import label_next
from tests.factories.studies import Worker, make_study
from tests.support.threads import at_once

WORKERS, RATERS, THREADS = 200, 4, 20

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite runs its transactions in turn.")
def test_200_workers_from_one_address_are_all_admitted_and_fill_every_item_exactly(project):
    # No place or rating to spare, so that one wrong refusal or double count shows.
    study = make_study(
        project,
        conversations=WORKERS // RATERS,
        raters=RATERS,
        platform="prolific",
        quota_turns=2,
        places=WORKERS,
    )
    workers = [Worker(study, PROLIFIC_PID=f"{n:024x}", SESSION_ID=f"s{n}") for n in range(WORKERS)]
    queues = [workers[start::THREADS] for start in range(THREADS)]
    at_once(lambda queue: [worker.arrive() for worker in queue], queues)
    assert Counter(study.participations.values_list("step", flat=True)) == {"work": WORKERS}
    at_once(lambda queue: [label_next(worker.participation.enrolment) for worker in queue], queues)
    assert Counter(study.participations.values_list("outcome", "items_done")) == {("completed", 1): WORKERS}
    ratings = dict(Annotation.objects.counted().values_list("annotator", "conversation"))
    assert Annotation.objects.count() == len(ratings) == WORKERS
    assert Counter(ratings.values()) == {item.conversation_id: RATERS for item in study.batch.items.all()}
    assert Worker(study, PROLIFIC_PID="f" * 24, SESSION_ID="late").arrive().codes() == ["no_work"]
