import pytest

from annotation.labelling.assignments import leases
from annotation.labelling.batches.lifecycle import close_batch, pause_batch
from annotation.models import Annotation, Assignment, Slot
from annotation.workflows import submit
from common.refusal import Refusal
from tests.factories.labelling import (
    Tab,
    crd_answers,
    enrol,
    expire_leases,
    fresh,
    label_next,
    make_batch,
    stored_answers,
)


def filled(batch):
    return batch.slots.filter(is_filled=True).count()


def test_claiming_again_gives_the_item_already_held(project):
    worker = enrol(make_batch(project))
    assert leases.claim(worker) == leases.claim(worker)
    assert Slot.objects.exclude(holder=None).count() == 1


@pytest.mark.scenario("S5")
def test_s5_a_second_opinion_goes_to_someone_else(project):
    batch = make_batch(project, conversations=1, raters=2)
    first, second = enrol(batch), enrol(batch)
    label_next(first)
    assert leases.claim(first) is None
    assert filled(batch) == 1
    assert label_next(second).item == batch.items.get()
    assert filled(batch) == 2


@pytest.mark.scenario("S6")
def test_s6_fifty_walk_aways_leave_no_place_stuck(project):
    batch = make_batch(project, conversations=1, raters=1)
    workers = [enrol(batch) for _ in range(50)]
    for worker in workers:
        assert leases.claim(worker)
        assert leases.claim(enrol(batch)) is None
        expire_leases()
    assert label_next(workers[0])
    assert filled(batch) == Annotation.objects.count() == 1


def test_an_item_that_lapsed_unanswered_can_come_back_to_the_same_worker(project):
    batch = make_batch(project, conversations=1, raters=1)
    slow, other = enrol(batch), enrol(batch)
    first = leases.claim(slow)
    expire_leases()
    taken = leases.claim(other)
    assert leases.claim(slow) is None
    submit.skip(taken, "Not my language")
    assert label_next(slow) == first
    assert filled(batch) == 1


@pytest.mark.scenario("S7")
def test_s7_a_skip_frees_the_item_and_is_no_label(project):
    batch = make_batch(project, conversations=1, raters=1)
    skipper = enrol(batch)
    assignment = leases.claim(skipper)
    submit.skip(assignment, "Too technical")
    submit.skip(fresh(assignment), "A second click")
    assert fresh(assignment).skip_reason == "Too technical"
    assert leases.claim(skipper) is None
    assert (filled(batch), fresh(skipper).submitted, Annotation.objects.count()) == (0, 0, 0)
    with pytest.raises(Refusal, match="skipped"):
        submit.submit(fresh(assignment), crd_answers())
    assert label_next(enrol(batch))


def test_a_submitted_item_cannot_be_skipped(project):
    assignment = label_next(enrol(make_batch(project)))
    with pytest.raises(Refusal, match="submitted"):
        submit.skip(fresh(assignment), "Changed my mind")
    assert stored_answers(assignment) == crd_answers()


def test_back_after_expiry_the_work_fills_a_slot_that_is_still_free(project):
    batch = make_batch(project, conversations=1, raters=2)
    late = leases.claim(enrol(batch))
    expire_leases()
    label_next(enrol(batch))
    submit.submit(fresh(late), crd_answers())
    assert (filled(batch), Annotation.objects.counted().count()) == (2, 2)


def test_back_after_expiry_with_no_slot_left_the_work_is_kept_as_surplus(project):
    batch = make_batch(project, conversations=1, raters=1)
    tab = Tab.join(batch)
    tab.save(tab.draft(crd_answers()[:1]))
    expire_leases()
    label_next(enrol(batch))

    assert leases.claim(tab.assignment.enrolment).draft == crd_answers()[:1]
    assert tab.submit(crd_answers()).status_code == 200
    assert tab.assignment.is_surplus
    assert tab.assignment.enrolment.submitted == 1
    assert stored_answers(tab.assignment) == crd_answers()
    assert (filled(batch), Annotation.objects.counted().count()) == (1, 1)


def test_an_autosave_renews_the_lease(project):
    batch = make_batch(project, conversations=1, raters=1)
    tab = Tab.join(batch)
    expire_leases()
    tab.save(tab.draft([]))
    assert leases.claim(enrol(batch)) is None


def test_the_cap_ends_a_workers_share(project):
    worker = enrol(make_batch(project, conversations=5, cap=2))
    assert [bool(label_next(worker)) for _ in range(3)] == [True, True, False]
    assert leases.prospect(fresh(worker)) == "capped"


def test_a_paused_batch_hands_out_nothing_and_takes_held_work(project):
    batch = make_batch(project)
    holder = enrol(batch)
    held = leases.claim(holder)
    pause_batch(batch, actor=None)
    assert label_next(holder) == held
    assert leases.claim(fresh(holder)) is None
    assert filled(batch) == 1


def test_a_closed_batch_keeps_late_work_apart_and_allows_no_revision(project):
    batch = make_batch(project)
    done, late = label_next(enrol(batch)), leases.claim(enrol(batch))
    close_batch(batch, actor=None)
    submit.submit(fresh(late), crd_answers())
    submit.submit(fresh(done), crd_answers())
    with pytest.raises(Refusal, match="closed"):
        submit.submit(fresh(done), crd_answers(motive="joke"))
    assert list(Assignment.objects.filter(is_surplus=True)) == [late]
    assert Annotation.objects.counted().get().assignment == done


def test_a_revision_replaces_the_answers_and_keeps_the_old_ones(project):
    worker = enrol(make_batch(project))
    assignment = label_next(worker)
    submit.submit(fresh(assignment), crd_answers(motive="joke"))
    assert stored_answers(assignment) == crd_answers(motive="joke")
    assert list(Annotation.objects.order_by("pk").values_list("is_current", flat=True)) == [False, True]
    assert (fresh(worker).submitted, filled(worker.batch)) == (1, 1)
