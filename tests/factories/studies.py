"""Studies, and workers who walk through them and their training with a test client."""

import html
import json
import re

from django.test import Client
from django.urls import resolve, reverse

from annotation.models.studies import ConsentText, Outcome, Participation, Step, Study
from annotation.studies.flow import transitions
from annotation.studies.training.material import training_of
from tests.factories.labelling import Tab, crd_answers, make_batch

CODES = {
    outcome: f"CODE{number}X{outcome.upper().replace('_', '')}" for number, outcome in enumerate(Outcome)
}


def make_study(project, lead=None, *, batch=None, conversations=3, turns=2, raters=1, consent="", **fields):
    """On an open batch. Only the work step is on, unless `fields` or a `consent` text say otherwise."""
    batch = batch or make_batch(project, conversations, turns, raters=raters)
    plain = {
        "shows_instructions": False,
        "has_practice": False,
        "endings": {outcome: {"code": code} for outcome, code in CODES.items()},
    }
    study = Study.objects.create(batch=batch, **plain | fields)
    if consent:
        set_consent(study, consent)
    return study


def set_consent(study, text):
    version = study.batch.consent_texts.count() + 1
    study.consent = ConsentText.objects.create(batch=study.batch, version=version, text=text)
    study.save(update_fields=["consent"])


class Worker:
    """One browser. Keywords are the link's parameters, such as PROLIFIC_PID."""

    def __init__(self, study, client=None, **parameters):
        self.study, self.client, self.pk = study, client or Client(), None
        secret = study.batch.join_links.first().secret
        self.link = reverse("work:join", args=[secret], query=parameters)

    def arrive(self, **data):
        self.response = self.client.post(self.link, data)
        if self.response.status_code == 302:
            self.pk = resolve(self.response.url).kwargs["pk"]
        return self

    @property
    def participation(self):
        return Participation.objects.get(pk=self.pk)

    @property
    def address(self):
        return transitions.address_of(self.participation)

    def page(self):
        return self.client.get(reverse("journey:current", args=[self.pk]), follow=True)

    def post(self, **data):
        """To the page of the step that they are at."""
        return self.client.post(self.address, data)

    def consent(self, answer="agree"):
        self.post(answer=answer, version=self.participation.study.consent.version)
        return self

    def skip_to(self, step):
        """Passes the steps before it without doing them."""
        while (participation := self.participation).step != step:
            assert participation.step != Step.END
            if participation.step == Step.CONSENT:
                self.consent()
            else:
                transitions.advance(participation, done=participation.step)
        return self

    def take(self):
        """The labelling page of their next item, or None."""
        response = self.client.post(reverse("journey:work", args=[self.pk]))
        return Tab(self.client, response.url) if response.url.startswith("/work/") else None

    def label(self, items=1, **fields):
        for _ in range(items):
            tab = self.take()
            self.response = tab.submit(crd_answers(tab.assignment.item.conversation.turn_count), **fields)
            assert self.response.status_code == 200
        return self

    def withdraw(self):
        self.client.post(reverse("journey:withdraw", args=[self.pk]))
        return self

    def codes(self):
        """The outcomes whose codes are on their page."""
        text = self.page().text
        return [outcome for outcome, code in CODES.items() if code in text]


def right_answers(sheet):
    """The first accepted answer, and anything that fits for the follow-ups that are not marked."""
    answers = []
    for index, questions in sheet.questions.items():
        given = {known.question: known.accepted[0] for known in sheet.exercise.known if known.turn == index}
        for question in questions:
            if question.when and not question.when.holds(given):
                continue
            if question.type == "group":
                prompted = {"tactic_type": "user_prompt", "tactic_turn": index + 1, "tactic_effectiveness": 5}
                known = given.get(question.key)
                given[question.key] = [prompted | known if known else {"tactic_type": "no_tactic"}]
            elif question.type == "spans":
                given.setdefault(question.key, [{"start": 0, "end": 2}])
            elif question.type == "scale":
                given.setdefault(question.key, question.min)
        answers += [{"turn": index, "question": key, "value": value} for key, value in given.items()]
    return answers


class Pupil(Worker):
    def open(self):
        self.text = self.page().text
        self.at = re.search(r'data-address="([^"]*/exercises/[^"]*)"', self.text)[1]
        self.work = json.loads(html.unescape(re.search(r'data-work="([^"]*)"', self.text)[1]))
        training = training_of(self.study.batch)
        self.exercise = next(e for e in training.practice + training.qualification if e.key in self.at)
        return self

    def answers(self, wrong=0):
        """On the `crd` scheme."""
        mistakes = {"motive": "coach", "naturalness": "man"}
        return [
            {
                "turn": k.turn,
                "question": k.question,
                "value": mistakes[k.question] if n < wrong else k.accepted[0],
            }
            for n, k in enumerate(self.exercise.known)
        ]

    def draft(self, answers, **fields):
        base = self.work["revision"]
        return json.dumps({"answers": answers, "writer": "a", "revision": base + 1, "base": base} | fields)

    def save(self, answers, **fields):
        return self.client.post(f"{self.at}draft/", self.draft(answers, **fields), "application/json")

    def submit(self, answers, **fields):
        return self.client.post(f"{self.at}submit/", {"draft": self.draft(answers, **fields)})

    def practise(self):
        while self.page() and self.participation.step == "practice":
            self.open().submit(self.answers())
            self.post(exercise=self.exercise.key)
        return self

    def sit(self, wrong=0):
        """One try, with so many mistakes in each conversation."""
        self.post()
        for _ in training_of(self.study.batch).qualification:
            assert self.open().submit(self.answers(wrong)).status_code == 200
        return self.page()
