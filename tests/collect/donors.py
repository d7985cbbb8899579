"""A participant who donates chats through a test client."""

import json

from django.urls import reverse

from annotation.models.collections import DonatedChat
from annotation.schemes.catalogue import scheme_of
from jobs.runner import run_job
from tests.crowd.cast import Worker

CHAT = [
    "🦔 Plan a party at Fernhollow. Mail me at rook@example.org",
    "Fernhollow suits a barbecue with ribs.",
    "I said that we eat no meat.",
    "Then grill halloumi.",
]
TACTIC = {"tactic_type": "user_prompt", "tactic_turn": 2, "tactic_effectiveness": 8, "tactic_reason": "Fine"}


def listed(turn, answers):
    return [{"turn": turn, "question": key, "value": value} for key, value in answers.items()]


class Donor(Worker):
    revision = 0

    def url(self, name, *more):
        return reverse(f"donation:{name}", args=[self.pk, *more])

    def draft(self, answers, **more):
        self.revision += 1
        draft = {"answers": answers, "writer": "a", "revision": self.revision, "base": 0}
        return json.dumps(draft | more)

    def required(self, about, **given):
        for question in scheme_of(self.study.batch.scheme).questions:
            if question.required and question.about == about:
                others = {"text": "some words", "date": "2024-01-31", "multi": list(question.values[:1])}
                given.setdefault(question.key, others.get(question.type) or question.values[0])
        return listed(None, given)

    def introduce(self, **given):
        self.arrive().client.get(self.url("about"))
        draft = self.draft(self.required("person", **given))
        assert self.client.post(self.url("about_submit"), {"draft": draft}).status_code == 200
        return self

    def send(self, texts=CHAT, **more):
        turns = [{"role": ("user", "assistant")[n % 2], "text": text} for n, text in enumerate(texts)]
        return self.client.post(
            self.url("bring"), {"source": "paste", "turns": turns} | more, "application/json"
        )

    def bring(self, texts=CHAT):
        key = self.send(texts).json()["id"]
        assert self.client.post(self.url("bring"), {"chat": key}).status_code == 302
        return DonatedChat.objects.get(pk=key)

    def act(self, chat, action, **data):
        chat.refresh_from_db()
        data = {"action": action, "version": chat.version} | data
        return self.client.post(self.url("masks", chat.pk), data, follow=True)

    def answer(self, chat, *, score=7, reason="It had meat.", tactic=TACTIC):
        self.act(chat, "approve")
        reply = {"dissatisfied": True, "D_intent": score, "overall": 6, "reason": reason, "tactics": [tactic]}
        answers = listed(1, reply) + listed(3, {"dissatisfied": False}) + self.required("conversation")
        return self.client.post(self.url("report_submit", chat.pk), {"draft": self.draft(answers)})

    def check(self):
        """The page of what will be kept, once its job has run."""
        preview = self.client.get(self.url("check")).context["preview"]
        run_job(preview.profile.preview_job_id)
        return self.client.get(self.url("check"))

    def finish(self):
        seen = self.check().context["preview"].digest
        return self.client.post(self.url("check"), {"action": "give", "seen": seen})

    def give(self, chat, **answers):
        """For their last chat: it ends their work."""
        response = self.answer(chat, **answers)
        assert self.finish().status_code == 302
        return response
