"""A small scheme with every kind of dispute, and raters who disagree on it."""

import json

from django.urls import reverse

from annotation.exports.resolutions import Resolver
from annotation.labelling.assignments import leases
from annotation.quality.adjudication.decisions import settle
from annotation.quality.adjudication.dispute import DisputeCase
from annotation.quality.adjudication.queue import refresh_queue
from annotation.quality.consensus.selectors import standing
from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from annotation.workflows import submit
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch

IF_BAD = {"question": "bad", "is": [True]}
SCHEME = {
    "key": "faults",
    "title": "Faults",
    "questions": [
        {"key": "bad", "type": "boolean", "title": "Bad"},
        {"key": "how", "type": "scale", "title": "How bad", "when": IF_BAD},
        {"key": "proof", "type": "spans", "title": "Proof", "when": IF_BAD, "required": False},
        {"key": "why", "type": "text", "title": "Why", "required": False},
        {
            "key": "fixes",
            "type": "group",
            "title": "Fixes",
            "required": False,
            "questions": [{"key": "at", "type": "turn", "title": "At"}],
        },
    ],
}


def rate(worker, answers):
    assignment = leases.claim(fresh(worker))
    submit.submit(assignment, answers)
    return assignment


def on_reply(**values):
    return [{"turn": 1, "question": key, "value": value} for key, value in values.items()]


def faults_batch(project, *ratings):
    create_scheme(project, Scheme.model_validate(SCHEME), actor=None)
    batch = make_batch(project, conversations=1, scheme="faults", raters=len(ratings))
    for values in ratings:
        rate(enrol(batch), on_reply(**values))
    refresh_queue(batch)
    return batch


def motives_batch(project, *rows):
    """Each row is one conversation's motives, one a rater."""
    batch = make_batch(project, conversations=len(rows), raters=len(rows[0]))
    for motives in zip(*rows, strict=True):
        worker = enrol(batch)
        for motive in motives:
            rate(worker, crd_answers(motive=motive))
    refresh_queue(batch)
    return batch


def case_of(batch, question="motive"):
    return DisputeCase(batch.disputes.filter(question=question).earliest("pk"))


def decide(batch, reviewer, question="motive", **outcome):
    case = case_of(batch, question)
    return settle(case.dispute, reviewer=reviewer, version=case.version, **outcome)


def states(batch):
    return dict(batch.disputes.values_list("question", "state"))


def resolved(batch):
    return {row.question: (row.value, row.method) for row in standing(batch.resolutions.all())}


def post(client, case, action, **data):
    address = reverse(f"adjudication:{action}", args=[case.batch.pk], query={"dispute": case.dispute.pk})
    return client.post(address, {"version": case.version, **data})


def exported(batch):
    [(_pk, rows)] = Resolver(batch, is_named=False).resolve([batch.dataset.conversations.get().pk])
    return {row["question"]: row["value"] for row in map(json.loads, rows)}
