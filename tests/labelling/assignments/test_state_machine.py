"""Workers and a lead act in any order, and the database must agree with a model made of sets."""

from dataclasses import dataclass, field

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from annotation.labelling.assignments import leases
from annotation.labelling.assignments.drafts import Draft, save_draft
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models import Annotation, Assignment, Enrolment, Label, Slot
from annotation.quality.workers.status import exclude_worker, readmit_worker
from annotation.workflows import submit
from common.refusal import Refusal
from tests.factories.labelling import crd_answers, enrol, make_batch

WORKERS = 3
workers = st.integers(0, WORKERS - 1)
# Any assignment ever handed out, counted from the newest: a tab can stay open for ever.
tabs = st.integers(0, 5)
motives = st.sampled_from(["convo", "joke"])


@dataclass
class Work:
    """What one worker has done on one item."""

    pk: object
    worker: int
    item: int
    state: str = "active"
    has_lease: bool = True
    draft: list = field(default_factory=list)
    saves: list = field(default_factory=list)
    acknowledged: list = field(default_factory=list)
    is_surplus: bool = False

    @property
    def is_open(self):
        return self.state in ("active", "lapsed")


class Labelling(RuleBasedStateMachine):
    def __init__(self, studies, seen):
        super().__init__()
        self.studies, self.seen = studies, seen
        self.works, self.excluded = {}, set()
        self.savepoint = transaction.savepoint()

    def teardown(self):
        transaction.savepoint_rollback(self.savepoint)

    @initialize(raters=st.sampled_from([1, 2]), first=workers)
    def begin(self, raters, first):
        self.raters = raters
        self.items, self.workers = self.studies[raters]
        self.claim(first)

    # The model

    def counts(self, work):
        return work.state == "submitted" and not work.is_surplus and work.worker not in self.excluded

    def has_room(self, item):
        taken = sum(work.has_lease or self.counts(work) for work in self.works.values() if work.item == item)
        return taken < self.raters

    def works_of(self, worker):
        return [work for work in self.works.values() if work.worker == worker]

    def check_claim(self, worker, given):
        own = self.works_of(worker)
        if held := next((work for work in own if work.state == "active"), None):
            held.has_lease = held.has_lease or self.has_room(held.item)
            if held.has_lease or held.draft:
                assert given.pk == held.pk
                return
            held.state = "lapsed"
            self.seen.add("lapsed")
        done = {work.item for work in own if not work.is_open}
        offered = [item for item in self.items if item not in done and self.has_room(item)]
        if worker in self.excluded or not offered:
            assert given is None
            return
        assert given.item_id in offered
        work = self.works.setdefault(given.pk, Work(given.pk, worker, given.item_id))
        work.state, work.has_lease = "active", True

    # The product, with rows fetched afresh as each request does

    def enrolment(self, worker):
        return Enrolment.objects.select_related("batch").get(pk=self.workers[worker])

    def open(self, tab):
        work = list(self.works.values())[-1 - tab % len(self.works)]
        rows = Assignment.objects.select_related("enrolment__batch__scheme", "item__conversation")
        return work, rows.get(pk=work.pk)

    def draft(self, row, answers):
        return Draft(answers=answers, writer="tab", revision=row.revision + 1, base=row.revision)

    @rule(worker=workers)
    def claim(self, worker):
        self.check_claim(worker, leases.claim(self.enrolment(worker)))

    @rule(tab=tabs, motive=motives)
    def save(self, tab, motive):
        work, row = self.open(tab)
        draft = self.draft(row, crd_answers(motive=motive)[:1])
        assert save_draft(row, draft)
        for late in work.saves[-1:]:
            assert not save_draft(row, late)
        work.draft = draft.answers
        work.saves.append(draft)
        if work.state == "active" and not work.has_lease and self.has_room(work.item):
            # It is renewed unless someone took that very slot, and the model does not tell slots apart.
            work.has_lease = Slot.objects.filter(item=work.item, holder=row.enrolment).exists()

    @rule(worker=workers, then=workers)
    def expire(self, worker, then):
        Slot.objects.filter(holder=self.workers[worker], is_filled=False).update(expires_at=timezone.now())
        for work in self.works_of(worker):
            work.has_lease = False
        # An expiry shows only once somebody comes for the slot.
        self.claim(then)

    @rule(tab=tabs)
    def skip(self, tab):
        work, row = self.open(tab)
        if work.state == "submitted":
            with pytest.raises(Refusal, match="submitted"):
                submit.skip(row, "Too hard")
            return
        submit.skip(row, "Too hard")
        work.state, work.has_lease = "skipped", False

    @rule(tab=tabs, motive=motives)
    def submit_by_script(self, tab, motive):
        work, row = self.open(tab)
        self.submit(work, motive, lambda answers: submit.submit(row, answers))

    @rule(tab=tabs, motive=motives)
    def submit_by_page(self, tab, motive):
        work, row = self.open(tab)

        def send(answers):
            return submit.submit_and_claim(AnnotationTask.of(row), self.draft(row, answers))

        following = self.submit(work, motive, send)
        if work.state == "submitted":
            self.check_claim(work.worker, following)

    def submit(self, work, motive, send):
        answers = crd_answers(motive=motive)
        if work.state == "skipped":
            with pytest.raises(Refusal, match="skipped"):
                send(answers)
            return None
        reply = send(answers)
        if work.is_open and work.worker not in self.excluded:
            work.is_surplus = not (work.has_lease or self.has_room(work.item))
            self.seen.add("surplus" if work.is_surplus else "counted")
        work.state, work.has_lease = "submitted", False
        if work.acknowledged[-1:] == [answers]:
            self.seen.add("repeated")
        else:
            self.seen.add("revised" if work.acknowledged else "first")
            work.acknowledged.append(answers)
        return reply

    @rule(worker=workers)
    def exclude_or_readmit(self, worker):
        own = self.works_of(worker)
        if worker in self.excluded:
            readmit_worker(self.enrolment(worker), actor=None)
            for work in own:
                work.is_surplus |= work.state == "submitted" and not self.has_room(work.item)
            self.excluded.remove(worker)
            self.seen.add("readmitted")
            return
        exclude_worker(self.enrolment(worker), actor=None)
        self.excluded.add(worker)
        for work in own:
            if work.state == "active":
                work.state, work.has_lease = "lapsed", False

    @invariant()
    def every_acknowledged_answer_is_stored_exactly_once(self):
        stored = {}
        columns = ("annotation__assignment", "annotation", "annotation__is_current", "turn", "value")
        for pk, annotation, *label in Label.objects.order_by("pk").values_list(*columns):
            stored.setdefault(pk, {}).setdefault(annotation, []).append(label)
        assert {pk: list(versions.values()) for pk, versions in stored.items()} == {
            work.pk: [
                [[answers is work.acknowledged[-1], each["turn"], f'"{each["value"]}"'] for each in answers]
                for answers in work.acknowledged
            ]
            for work in self.works.values()
            if work.acknowledged
        }

    @invariant()
    def no_item_has_too_many_raters(self):
        counted = list(Annotation.objects.counted().values_list("assignment", "assignment__item"))
        assert sorted(counted) == sorted((w.pk, w.item) for w in self.works.values() if self.counts(w))
        assert all(sum(item == each for _, each in counted) <= self.raters for item in self.items)

    @invariant()
    def slots_are_held_and_filled_by_the_right_workers(self):
        slots = Slot.objects.exclude(holder=None).exclude(expires_at__lte=timezone.now())
        assert sorted(slots.values_list("item", "holder", "is_filled")) == sorted(
            (work.item, self.workers[work.worker], self.counts(work))
            for work in self.works.values()
            if work.has_lease or self.counts(work)
        )

    @invariant()
    def no_draft_is_lost_and_each_item_is_credited_once(self):
        rows = Assignment.objects.values_list("pk", "state", "draft", "enrolment__submitted")
        assert len(rows) == len(self.works)
        for pk, state, draft, submitted in rows:
            work = self.works[pk]
            assert state == work.state
            assert draft == work.draft or not work.is_open
            assert submitted == sum(own.state == "submitted" for own in self.works_of(work.worker))


@pytest.mark.one_database
def test_any_order_of_work_agrees_with_the_model(project):
    studies, seen = {}, set()
    for raters in (1, 2):
        batch = make_batch(project, conversations=2, raters=raters)
        studies[raters] = [item.pk for item in batch.items.all()], [enrol(batch).pk for _ in range(WORKERS)]
    run_state_machine_as_test(
        seed(1)(lambda: Labelling(studies, seen)),
        settings=settings(
            max_examples=20,
            stateful_step_count=30,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    # Or the runs were too tame to prove anything.
    assert seen >= {"counted", "surplus", "lapsed", "repeated", "revised", "readmitted"}
