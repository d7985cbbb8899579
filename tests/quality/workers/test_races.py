from collections import Counter

import pytest

from annotation.labelling.assignments import leases
from annotation.quality.ratings import counted_in
from annotation.quality.workers.status import exclude_worker, readmit_worker
from annotation.workflows import submit
from tests.factories.labelling import crd_answers, enrol, fresh, label_next, make_batch
from tests.support.threads import at_once

pytestmark = pytest.mark.django_db(transaction=True)


def test_two_last_submits_add_exactly_one_rater(project):
    batch = make_batch(project, conversations=6, max_raters=5)
    workers = [enrol(batch), enrol(batch)]
    for _ in range(6):
        held = [leases.claim(fresh(worker)) for worker in workers]
        pairs = list(zip(held, ["convo", "joke"], strict=True))
        at_once(lambda pair: submit.submit(pair[0], crd_answers(motive=pair[1])), pairs)
    assert list(Counter(batch.slots.values_list("item", flat=True)).values()) == [3] * 6


def test_an_undo_that_races_with_claims_leaves_one_rater_each(project):
    batch = make_batch(project, conversations=12, raters=1)
    first, others = enrol(batch), [enrol(batch) for _ in range(3)]
    while label_next(first):
        pass
    exclude_worker(fresh(first), actor=None)

    def act(worker):
        if worker == first:
            readmit_worker(fresh(first), actor=None)
        while label_next(worker):
            pass

    at_once(act, [*others, first])
    counted = sorted(counted_in(batch).values_list("assignment__item", "assignment__enrolment"))
    assert counted == sorted(batch.slots.filter(is_filled=True).values_list("item", "holder"))
    assert len(counted) == 12
