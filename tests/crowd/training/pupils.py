"""Answers to exercises, and a worker who gives them through the labelling page's requests."""

import html
import json
import re

from annotation.studies.training.material import training_of
from tests.crowd.cast import Worker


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
