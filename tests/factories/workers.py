"""A seeded crowd that labels through the page's own claim and submit. bench/crowd.py runs it larger."""

import random
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import F

from annotation.labelling.assignments import leases
from annotation.labelling.assignments.drafts import Draft
from annotation.labelling.assignments.task import AnnotationTask
from annotation.models import Assignment, Enrolment
from annotation.quality.gold.services import make_gold
from annotation.quality.ratings import counted_in, load_ratings
from annotation.quality.stats.consensus import DEFAULT_METHOD, find_consensus
from annotation.quality.workers.report import report_on
from annotation.schemes.catalogue import scheme_of
from annotation.workflows import submit
from tests.factories.labelling import crd_answers, enrol, fresh, make_batch

CARELESS = ("random", "same", "hasty")
HARD_SHARE = 0.25


@dataclass
class Person:
    kind: str
    enrolment: Enrolment
    skill: float
    seconds_per_turn: float
    number: int


def submit_timed(assignment, answers, seconds):
    """As the page does, after `seconds` of work. Gives the next assignment."""
    row = Assignment.objects.filter(pk=assignment.pk)
    row.update(claimed_at=F("claimed_at") - timedelta(seconds=seconds))
    held = row.select_related("enrolment__batch__scheme", "enrolment__annotator", "item__conversation").get()
    draft = Draft(
        answers=answers,
        writer="tab",
        revision=held.revision + 1,
        base=held.revision,
        seconds={"all": seconds},
    )
    return submit.submit_and_claim(AnnotationTask.of(held), draft)


class Study:
    """The same seed gives the same truth, and the same answer from one worker on one conversation."""

    def __init__(self, project, *, conversations, turns, careful, careless=(), golds=0, seed=0, **settings):
        self.seed, self.turns = seed, turns
        self.batch = make_batch(project, conversations + golds, turns, **settings)
        leaves = scheme_of(self.batch.scheme).leaves
        self.questions = [leaves["naturalness" if turn % 2 else "motive"] for turn in range(turns)]
        chance = random.Random(seed)
        self.truth, self.is_hard = {}, {}
        chats = list(self.batch.dataset.conversations.order_by("pk"))
        for chat in chats:
            self.is_hard[chat.pk] = chance.random() < HARD_SHARE
            for turn, question in enumerate(self.questions):
                # Early choices are commoner, and a turn often repeats its speaker's last.
                drawn = chance.choices(question.values, [1 / (1 + n) for n in range(len(question.values))])[0]
                repeats = turn > 1 and chance.random() < 0.4
                self.truth[chat.pk, turn] = self.truth[chat.pk, turn - 2] if repeats else drawn
        self.people = [
            Person(kind, enrol(self.batch), chance.uniform(0.85, 0.97), chance.uniform(5, 12), number)
            for number, kind in enumerate(["careful"] * careful + list(careless))
        ]
        for chat in chats[conversations:]:
            for turn, question in enumerate(self.questions):
                accepted = [self.truth[chat.pk, turn]]
                make_gold(
                    self.batch,
                    conversation=chat,
                    turn=turn,
                    question=question.key,
                    accepted=accepted,
                    actor=None,
                )
        if golds:
            self.batch.gold_rate = 0.2
            self.batch.save(update_fields=["gold_rate"])

    def work(self):
        """Until nobody can get anything."""
        chance = random.Random(self.seed)
        while sum(map(self._label_one, chance.sample(self.people, len(self.people)))):
            pass

    def _label_one(self, person):
        assignment = leases.claim(fresh(person.enrolment))
        if assignment is None:
            return False
        chat = assignment.item.conversation
        chance = random.Random(f"{self.seed}:{person.number}:{chat.name}")
        skill = {"random": 0, "hasty": 0.35}.get(person.kind, person.skill - 0.3 * self.is_hard[chat.pk])
        answers = []
        for turn, question in enumerate(self.questions):
            value = self.truth[chat.pk, turn] if chance.random() < skill else chance.choice(question.values)
            value = question.values[0] if person.kind == "same" else value
            answers.append({"turn": turn, "question": question.key, "value": value})
        pace = 0.8 if person.kind == "hasty" else person.seconds_per_turn
        submit_timed(assignment, answers, self.turns * pace * chance.lognormvariate(0, 0.4))
        return True

    def flagged(self):
        """Pairs of a person and the kinds of their flags."""
        reports = report_on(self.batch).by_enrolment
        flags = [
            (person, {flag.kind for flag in reports[person.enrolment.pk].flags}) for person in self.people
        ]
        return [(person, kinds) for person, kinds in flags if kinds]

    def accuracy(self, method=DEFAULT_METHOD):
        """The share of turns whose consensus is the truth. A tie is wrong."""
        marks = []
        for ratings in filter(
            None, load_ratings(counted_in(self.batch), scheme_of(self.batch.scheme).leaves).values()
        ):
            verdicts = find_consensus(*zip(*ratings.rows(), strict=True), method=method)
            marks += [verdict.value == self.truth[unit] for unit, verdict in verdicts.items()]
        return sum(marks) / len(marks)


def label(worker, motive="convo", seconds=20):
    """Labels the worker's next item. Gives its assignment."""
    assignment = leases.claim(fresh(worker))
    answers = crd_answers(assignment.item.conversation.turn_count, motive)
    submit_timed(assignment, answers, seconds)
    # The page has claimed the next, which these tests leave to others.
    for held in worker.assignments.filter(state="active"):
        leases.set_aside(held)
    return assignment
