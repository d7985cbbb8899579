"""A live role-play, and participants who send what its page sends."""

from django.test import TestCase
from django.urls import reverse

from annotation.models.chats import ChatSetup, LiveChat
from annotation.studies.collections.chat.replies import write_reply
from tests.collect.cast import make_collection
from tests.crowd.cast import Worker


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
