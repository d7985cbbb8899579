import pytest
from django.utils import timezone

from accounts.annotators import create_annotator, issue_key
from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models.assignments import Assignment
from annotation.models.batches import Enrolment
from annotation.workflows import submit
from tests.factories.datasets import make_dataset
from tests.factories.labelling import crd_answers


@pytest.fixture
def dataset(project):
    return make_dataset(project, 4, meta=lambda number: {"model": "ab"[number % 2]})


@pytest.fixture
def draft(dataset, lead):
    return create_batch(dataset=dataset, name="Pilot", scheme="crd", raters=2, actor=lead, seed=1)


@pytest.fixture
def batch(draft, lead):
    open_batch(draft, actor=lead)
    return draft


class Crowdworker:
    """Works through a worker's own verbs."""

    def __init__(self, batch):
        self.annotator = create_annotator(batch.project_id)
        self.key = issue_key(self.annotator)
        self.enrolment = Enrolment.objects.create(batch=batch, annotator=self.annotator)

    def claim(self):
        return leases.claim(self.enrolment)

    def submit(self, assignment=None, *, motive="convo", seconds=0):
        assignment = assignment or self.claim()
        submit.submit(assignment, crd_answers(motive=motive))
        Assignment.objects.filter(pk=assignment.pk).update(active_seconds=seconds)
        return assignment

    def skip(self, reason="Not in English"):
        assignment = self.claim()
        submit.skip(assignment, reason)
        return assignment

    def let_lease_end(self):
        self.enrolment.slots.filter(is_filled=False).update(expires_at=timezone.now())


@pytest.fixture
def join(batch):
    return lambda: Crowdworker(batch)
