"""Collections, and participants who chat, donate or talk in pairs."""

import json

from django.apps import apps
from django.test import TestCase
from django.urls import reverse

from annotation.models.batches import BatchState
from annotation.models.chats import ChatSetup, LiveChat
from annotation.models.collections import DonatedChat
from annotation.models.pairs import Seat
from annotation.schemes.catalogue import scheme_of
from annotation.studies.collections.chat.replies import write_reply
from annotation.studies.collections.services import create_collection
from jobs.runner import run_job
from tests.factories.studies import CODES, Worker, set_consent

RATING = {"fluency": 5, "engagement": 4, "persona_consistency": 3, "human_likeness": 2}


def make_collection(project, lead, way, *, masking="patterns", dataset=None, consent="", **fields):
    """Open, with only the work step on, unless the study's `fields` or a `consent` text say otherwise."""
    collection = create_collection(
        project, way=way, name=f"Gathering {way}", dataset=dataset, masking=masking, actor=lead
    )
    study = collection.study
    study.batch.state = BatchState.OPEN
    study.batch.save(update_fields=["state"])
    endings = {outcome: {"code": code} for outcome, code in CODES.items()}
    for name, value in ({"shows_instructions": False, "endings": endings} | fields).items():
        setattr(study, name, value)
    study.save()
    if consent:
        set_consent(study, consent)
    return collection


def make_role_play(project, lead, model_server, **limits):
    model_server.endpoint(project, input_price=10, output_price=100)
    collection = make_collection(project, lead, "chat")
    ChatSetup.objects.filter(pk=collection.pk).update(**{"least_turns": 1} | limits)
    return ChatSetup.objects.get(pk=collection.pk)


class Chatter(Worker):
    def __init__(self, setup):
        super().__init__(setup.collection.study)
        self.arrive().post()

    @property
    def chat(self):
        return LiveChat.objects.get(participation=self.pk)

    def to(self, name):
        return reverse(f"chat:{name}", args=[self.pk])

    def view(self, **query):
        return self.client.get(self.to("state"), query).json()

    def send(self, text, number=None):
        number = self.view()["sent"] if number is None else number
        return self.client.post(self.to("send"), {"text": text, "number": number})

    def serve(self):
        """Stands in for the chat worker."""
        with TestCase.captureOnCommitCallbacks(execute=True):
            write_reply(*self.chat.exchanges.order_by("number").values_list("pk", "attempt").last())
        return self.view()

    def say(self, text):
        assert self.send(text).status_code == 200
        return self.serve()

    def retry(self, *, after_waiting=False):
        if after_waiting:
            self.chat.exchanges.update(retry_at=None)
        self.client.post(self.to("send"), {"retry": ""})
        return self.serve()

    def finish(self, **data):
        return self.client.post(self.to("talk"), data, follow=True)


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


def everything_stored():
    return repr([list(each.objects.values()) for each in apps.get_models() if hasattr(each, "objects")])


class Talker(Worker):
    def __init__(self, study):
        super().__init__(study)
        self.room = self.arrive().post().url

    @property
    def seat(self):
        return Seat.objects.get(participation=self.pk)

    def poll(self, **data):
        return self.client.post(f"{self.room}poll/", data).json()

    def send(self, text, key=None):
        return self.client.post(
            f"{self.room}send/", {"text": text, "key": key or str(abs(hash(text)))}
        ).json()

    def act(self, action, **data):
        return self.client.post(self.room, {"action": action, **data})
