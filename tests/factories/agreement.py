"""A scheme with every kind of question, and workers who answer through claim and submit."""

from annotation.labelling.assignments import leases
from annotation.schemes.engine import Scheme
from annotation.schemes.services import create_scheme
from annotation.workflows import submit
from tests.factories.labelling import annotate, enrol, fresh, make_batch


def choices(*keys):
    return [{"key": key, "name": key.capitalize()} for key in keys]


QUESTIONS = [
    {"key": "safety", "type": "choice", "choices": choices("safe", "unsafe", "unsure")},
    {"key": "harm", "type": "scale", "when": {"question": "safety", "is": ["unsafe"]}, "required": False},
    {"key": "grade", "type": "scale", "required": False},
    {"key": "topics", "type": "multi", "choices": choices("work", "home", "art"), "required": False},
    {"key": "evidence", "type": "spans", "required": False},
    {"key": "note", "type": "text", "required": False},
]


def safety_batch(project, conversations, turns=2, **settings):
    questions = [question | {"title": question["key"].capitalize()} for question in QUESTIONS]
    if not project.batches.exists():
        create_scheme(project, Scheme(key="safety", title="Safety", questions=questions), actor=None)
    return make_batch(project, conversations, turns, scheme="safety", **settings)


def work(batch, answer, limit=None):
    """A new worker labels all they can. `answer` takes a conversation's number and a turn's index."""
    enrolment, done = enrol(batch), 0
    while done != limit and (assignment := leases.claim(fresh(enrolment))):
        conversation = assignment.item.conversation
        answers = [
            {"turn": turn, "question": key, "value": value}
            for turn in range(1, conversation.turn_count, 2)
            for key, value in answer(int(conversation.name[1:]), turn).items()
        ]
        submit.submit(assignment, answers)
        done += 1
    return enrolment


def says(*labels):
    """The safety label of each conversation in turn."""
    return lambda number, turn: {"safety": labels[number]}


def import_labels(batch, annotator, labels, source="imported"):
    for conversation, label in zip(batch.dataset.conversations.order_by("pk"), labels, strict=True):
        annotate(conversation, annotator, [(1, "safety", label)], scheme="theirs", source=source)


def figures_of(api, batch):
    response = api.get(f"/api/v1/batches/{batch.pk}/agreement/")
    assert response.status_code == 200
    return response.json()
