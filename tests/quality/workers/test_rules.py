import pytest

from annotation.labelling.assignments import leases
from annotation.quality.gold.services import make_gold
from annotation.quality.workers.rules import set_rules
from annotation.quality.workers.status import resume_worker
from annotation.workflows import submit
from tests.factories.labelling import Tab, crd_answers, enrol, fresh, make_batch
from tests.factories.workers import label


def standings(worker, count, **how):
    return "".join((label(worker, **how) and fresh(worker).standing)[0] for _ in range(count))


@pytest.fixture
def golden(project):
    batch = make_batch(project, conversations=8)
    for chat in batch.dataset.conversations.all():
        make_gold(batch, conversation=chat, turn=0, question="motive", accepted=["joke"], actor=None)
    return batch


def test_nobody_is_paused_without_rules(golden):
    assert standings(enrol(golden), 6, seconds=0.1) == "aaaaaa"


def test_missed_golds_pause_a_worker_but_never_twice(golden):
    set_rules(golden, {"min_gold_accuracy": 0.6, "min_gold_answers": 3}, actor=None)
    worker = enrol(golden)
    assert standings(worker, 3) == "aap"
    assert leases.claim(fresh(worker)) is None
    resume_worker(fresh(worker), actor=None)
    for old in worker.assignments.filter(state="submitted"):
        submit.submit(fresh(old), crd_answers(motive="reset"))
    assert standings(worker, 3) == "aap"


def test_an_answer_corrected_before_submitting_is_no_miss(golden):
    set_rules(golden, {"min_gold_accuracy": 1, "min_gold_answers": 1}, actor=None)
    tab = Tab.join(golden)
    tab.save(tab.draft(crd_answers(motive="convo")))
    tab.submit(crd_answers(motive="joke"))
    assert (tab.assignment.state, tab.assignment.enrolment.standing) == ("submitted", "active")


def test_haste_pauses_a_worker_and_a_resume_starts_afresh(project):
    batch = make_batch(project, conversations=10)
    set_rules(batch, {"min_seconds_per_turn": 2}, actor=None)
    worker = enrol(batch)
    assert standings(enrol(batch), 5, seconds=5) == "aaaaa"
    assert standings(worker, 5, seconds=3) == "aaaap"
    assert "1.5 seconds a turn" in fresh(worker).standing_reason
    resume_worker(fresh(worker), actor=None)
    assert standings(worker, 5, seconds=3) == "aaaap"


@pytest.mark.parametrize(("motive", "expected"), [("joke", "aap"), ("convo", "aaa")])
def test_a_run_pauses_only_where_the_others_answer_otherwise(project, motive, expected):
    batch = make_batch(project, conversations=6, turns=8)
    set_rules(batch, {"max_run": 10}, actor=None)
    assert standings(enrol(batch), 4) == "aaaa"
    worker = enrol(batch)
    assert standings(worker, 3, motive=motive) == expected
    resume_worker(fresh(worker), actor=None)
    assert standings(worker, 3, motive=motive) == expected
