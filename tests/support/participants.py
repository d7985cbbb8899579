"""Participants who put a marker in every field of every form. Each gives what its own browser was sent.

A marker's place starts with how far it may go: `shown` for labelling, a `label`, a `field` of exports,
only to `leads`, or `nowhere`.
"""

from django.urls import reverse

from annotation.models.pairs import Seat
from annotation.models.studies import Step
from annotation.schemes.catalogue import scheme_of
from tests.factories.collections import RATING, TACTIC, Chatter, Donor, Talker, listed
from tests.factories.privacy import notes
from tests.factories.studies import Worker
from tests.support.outlets import body


class Cast:
    """One participant of each kind. Their markers' places end in the cast's name."""

    def __init__(self, name, markers, run_jobs):
        self.name, self.markers, self.run_jobs = name, markers, run_jobs
        self.people = []

    def typed(self, place):
        return self.markers.both(f"{place} ({self.name})")

    def word(self, place):
        return self.markers.word(f"{place} ({self.name})")

    def stray(self, form):
        """A field that the form does not have."""
        return {"comment": self.typed(f"nowhere: stray field of {form}")}

    def begin(self, worker):
        worker.arrive(**self.stray("arrival"))
        worker.post(answer="agree", version=self.typed("nowhere: consent's version"))
        worker.post(answer="agree", version=worker.study.consent.version, **self.stray("consent"))
        assert worker.participation.step == Step.WORK
        return worker

    def end(self, worker):
        ask = reverse("checks:ask", args=[worker.pk])
        assert worker.client.post(ask, {"text": self.typed("leads: message")}).status_code == 302
        worker.page()
        assert worker.participation.step == Step.SURVEY
        texts = [question["key"] for question in worker.study.survey if question["type"] == "text"]
        answers = {f"survey-{key}": self.typed(f"leads: survey's {key}") for key in texts}
        worker.post(pasted=self.typed("nowhere: survey's pasted"), **answers)
        assert worker.participation.step == Step.END
        self.people.append(worker)

    def label(self, study):
        worker = Worker(study, PROLIFIC_PID=self.word("pay: id"), SESSION_ID=self.word("pay: submission"))
        self.begin(worker)
        tab = worker.take()
        tab.save(tab.draft(notes(self.typed("nowhere: skipped draft"))))
        assert tab.post("skip", reason=self.typed("leads: skip")).status_code == 200
        tab = worker.take()
        tab.save(tab.draft(notes(self.typed("nowhere: rewritten draft"))))
        assert tab.post("flag", kind="other", reason=self.typed("leads: flag")).status_code < 400
        answers = notes(self.typed("label: free text"), self.typed("label: text in a group"))
        assert tab.submit(answers).status_code == 200
        self.end(worker)

    def donate(self, study):
        donor = self.begin(Donor(study))
        hidden = {how: self.word(f"nowhere: hidden by {how}") for how in ("words", "selection", "turn")}

        def texts(about):
            asked = (q for q in scheme_of(study.batch.scheme).questions if q.about == about)
            return {
                question.key: f"{self.typed(f'field: {question.key}')} {hidden['words']}"
                for question in asked
                if question.type == "text" and question.key != "chat_shared_link"
            }

        donor.client.get(donor.url("about"))
        draft = donor.draft(donor.required("person", **texts("person")))
        assert donor.client.post(donor.url("about_submit"), {"draft": draft}).status_code == 200
        donor.send([self.typed("nowhere: unticked chat"), "Yes."])
        dropped = donor.bring([self.typed("nowhere: dropped chat"), "Yes."])
        chat = donor.bring(
            [
                f"{hidden['selection']} {hidden['words']} {self.typed('shown: donated prompt')}",
                f"{self.typed('shown: donated reply')} {hidden['words']}",
                hidden["turn"],
                "Yes.",
            ]
        )
        self.run_jobs()
        donor.act(dropped, "drop")
        donor.act(chat, "selection", turn=0, start=0, end=len(hidden["selection"]))
        donor.act(chat, "words", words=hidden["words"])
        donor.act(chat, "turn", turn=2)
        donor.act(chat, "approve")
        tactic = TACTIC | {"tactic_reason": self.typed("label: tactic's reason")}
        reason = f"{self.typed('label: reason')} {hidden['selection']}"
        reply = {"dissatisfied": True, "D_intent": 7, "overall": 6, "reason": reason, "tactics": [tactic]}
        answers = listed(1, reply) + listed(3, {"dissatisfied": False})
        answers += donor.required("conversation", **texts("conversation"))
        response = donor.client.post(donor.url("report_submit", chat.pk), {"draft": donor.draft(answers)})
        assert response.status_code == 200
        assert donor.finish().status_code == 302
        self.end(donor)

    def role_play(self, setup, server):
        """Gives what the model was sent."""
        server.requests.clear()
        server.script(self.typed("shown: live reply"), "Yes.")
        chatter = self.begin(_Chatter(setup.collection.study))
        chatter.post()
        chatter.say(self.typed("shown: live prompt"))
        chatter.say("Go on.")
        chatter.finish(rating="6", **self.stray("the live chat's rating"))
        self.end(chatter)
        return [("live chat", str(server.requests))]

    def talk(self, study):
        """Gives what each was sent of the other's messages."""
        pair = [self.begin(_Talker(study)) for _each in range(2)]
        for talker in pair:
            talker.room = talker.post().url
        for talker in pair:
            talker.poll()
        for talker in reversed(pair):
            key = self.word("nowhere: key of a pair's message")
            assert "problem" not in talker.send(self.typed("shown: pair's message"), key=key)
        seen = [("partner's page", f"{each.poll()} {body(each.client.get(each.room))}") for each in pair]
        pair[0].act("report", reason=self.typed("nowhere: reason of a pair's report"))
        pair[0].act("finish")
        for talker in pair:
            talker.act("rate", **RATING, **self.stray("a pair's rating"))
            assert Seat.objects.get(participation=talker.pk).left_at
            self.end(talker)
        return seen

    def withdraw(self):
        for worker in self.people:
            worker.client.post(reverse("journey:withdraw", args=[worker.pk]), self.stray("withdrawal"))
            assert worker.participation.withdrawn_at


# These stop at the consent page.
class _Chatter(Chatter):
    __init__ = Worker.__init__


class _Talker(Talker):
    __init__ = Worker.__init__
