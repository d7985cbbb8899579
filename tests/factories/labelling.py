"""Batches, workers and answers: through the real verbs, or as bare rows."""

import itertools
import json
from datetime import timedelta

from django.test import Client
from django.utils import timezone

from accounts.annotators import create_annotator
from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.models import Annotation, Assignment, Batch, Enrolment, Item, Label, Slot
from annotation.schemes.catalogue import freeze_scheme
from annotation.workflows import submit
from common.bulk import as_json
from tests.factories.datasets import make_dataset

_names = itertools.count()


def make_batch(project, conversations=3, turns=2, scheme="crd", meta=lambda number: {}, **settings):
    dataset = make_dataset(project, conversations, turns, name=f"Chats {next(_names)}", meta=meta)
    batch = create_batch(dataset=dataset, name="Batch", scheme=scheme, actor=None, seed=1, **settings)
    open_batch(batch, actor=None)
    batch.refresh_from_db()
    return batch


def enrol(batch):
    return Enrolment.objects.create(batch=batch, annotator=create_annotator(batch.project_id))


def fresh(row):
    """As a new request would find it."""
    return type(row).objects.get(pk=row.pk)


def crd_answers(turns=2, motive="convo"):
    return [
        {
            "turn": turn,
            "question": "naturalness" if turn % 2 else "motive",
            "value": "nat" if turn % 2 else motive,
        }
        for turn in range(turns)
    ]


def label_next(enrolment):
    assignment = leases.claim(fresh(enrolment))
    if assignment:
        submit.submit(assignment, crd_answers(assignment.item.conversation.turn_count))
    return assignment


def expire_leases():
    Slot.objects.filter(is_filled=False).exclude(holder=None).update(
        expires_at=timezone.now() - timedelta(seconds=1)
    )


def stored_answers(assignment):
    labels = Label.objects.filter(annotation__in=Annotation.objects.current().filter(assignment=assignment))
    return [
        {"turn": label.turn, "question": label.question, "value": json.loads(label.value)}
        for label in labels.order_by("pk")
    ]


class Tab:
    """What the labelling page sends, from one browser tab."""

    def __init__(self, client, address, writer="one"):
        self.client, self.address, self.writer = client, address, writer
        self.revision = self.base = self.assignment.revision

    @classmethod
    def join(cls, batch):
        client = Client()
        return cls(client, client.post(batch.join_links.first().get_absolute_url()).url)

    @property
    def assignment(self):
        return Assignment.objects.get(pk=self.address.split("/")[2])

    def draft(self, answers, **fields):
        self.revision += 1
        draft = {"answers": answers, "writer": self.writer, "revision": self.revision, "base": self.base}
        return json.dumps(draft | fields)

    def save(self, draft):
        return self.client.post(f"{self.address}draft/", draft, content_type="application/json")

    def post(self, action, **data):
        return self.client.post(f"{self.address}{action}/", data, headers={"HX-Request": "true"})

    def submit(self, answers, **fields):
        return self.post("submit", draft=self.draft(answers, **fields))


MOTIVE = [(0, "motive", "convo"), (1, "naturalness", "nat")]


def bare_batch(dataset, conversations=None, name="Round one", scheme="crd"):
    """Workers meet the conversations in the reverse of the dataset's order."""
    project = dataset.project
    batch = Batch.objects.create(
        project=project, dataset=dataset, name=name, scheme=freeze_scheme(project, scheme)
    )
    chosen = list(dataset.conversations.order_by("pk") if conversations is None else conversations)
    Item.objects.bulk_create(
        Item(batch=batch, conversation=conversation, position=position)
        for position, conversation in enumerate(reversed(chosen))
    )
    return batch


def annotate(conversation, annotator="a-1", answers=MOTIVE, batch=None, **fields):
    defaults = {"scheme": "crd", "source": "imported"}
    if batch:
        defaults = {"scheme": batch.scheme.key, "scheme_version": batch.scheme.version, "source": "worker"}
    annotation = Annotation.objects.create(
        conversation=conversation, annotator=annotator, batch=batch, **defaults | fields
    )
    Label.objects.bulk_create(
        Label(annotation=annotation, turn=turn, question=question, value=as_json(value))
        for turn, question, value in answers
    )
    return annotation


class Script:
    def __init__(self, api_as, batch):
        self.api, self.batch = api_as(enrol(batch).annotator), batch
        self.claim()

    def claim(self):
        self.item = self.api.post(f"/api/v1/batches/{self.batch.pk}/claim/").json()

    def send(self, action, answers):
        response = self.api.post(f"/api/v1/assignments/{self.item['id']}/{action}/", {"answers": answers})
        if action == "reveal" and response.status_code == 200:
            self.item = response.json()
        return response

    @property
    def shown(self):
        return len(self.item["conversation"]["turns"])

    @property
    def asked(self):
        return {entry["turn"]: entry["questions"] for entry in self.item["asked"]}
