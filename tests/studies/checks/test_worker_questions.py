from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.models import Message, Participation
from annotation.privacy.erasure.workers import erase_worker
from annotation.studies.checks import messages
from tests.factories.studies import Worker, make_study


@pytest.fixture
def worker(project):
    return Worker(make_study(project, consent="Do you agree?", quota_turns=2)).arrive()


def ask(worker, text):
    return worker.client.post(reverse("checks:ask", args=[worker.pk]), {"text": text})


def test_a_question_gets_its_reply_and_both_can_be_erased(worker, lead, page_as):
    page, inbox = page_as(lead), reverse("checks:inbox", args=[worker.study.pk])
    for _ in range(2):
        ask(worker, "Is <b>this</b> paid?")
    assert "1 unread" in page.get(inbox).text
    thread = reverse("checks:thread", args=[worker.pk])
    assert "Is &lt;b&gt;this" in page.get(thread).text
    assert "1 unread" not in page.get(inbox).text
    page.post(thread, {"text": "Yes, all of it."})

    assert "New reply" in worker.page().text
    tab = worker.consent().take()
    assert "Read their message" in worker.client.get(tab.address).text
    seen = worker.client.get(reverse("checks:ask", args=[worker.pk])).text
    assert "Yes, all of it." in seen
    assert lead.email not in seen
    assert "New reply" not in worker.label().page().text
    assert ask(worker, "And after the end?").status_code == 302

    erase_worker(worker.participation.enrolment.annotator, actor=lead)
    assert not Message.objects.exists()


def test_withdrawing_erases_the_messages(worker):
    ask(worker.consent().label(), "Take me out")
    worker.withdraw()
    assert not Message.objects.exists()


def test_too_many_questions_are_refused_and_the_words_kept(worker):
    assert [ask(worker, f"Question {number}").status_code for number in range(5)] == [302] * 5
    refused = ask(worker, "One more")
    assert (refused.status_code, "One more" in refused.text) == (429, True)
    Message.objects.update(created_at=timezone.now() - timedelta(minutes=61))
    assert [ask(worker, text).status_code for text in ("One more", " ", "x" * 2001)] == [302, 422, 422]


def test_knowing_a_participant_id_does_not_open_earlier_messages(worker):
    ask(worker, "Private")
    Participation.objects.update(ended_at=timezone.now())
    again = worker.participation
    again.pk, again.is_proven = None, False
    again.save()
    assert not messages.shown_to_worker(again).exists()
    again.is_proven = True
    assert messages.shown_to_worker(again).get().text == "Private"


def test_leads_get_one_mail_without_the_text(worker, lead, reviewer, settings, mailoutbox):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "localhost", "https://turnmark.example.org"
    ask(worker, "A secret")
    assert mailoutbox == []
    messages.mail_leads()
    ask(worker, "Another secret")
    messages.mail_leads()
    (mail,) = mailoutbox
    assert mail.to == [lead.email]
    assert "secret" not in mail.subject + mail.body
    assert reverse("checks:inbox", args=[worker.study.pk]) in mail.body
    Message.objects.filter(is_mailed=True).update(mail_tried_at=timezone.now() - timedelta(minutes=16))
    messages.mail_leads()
    assert "2 messages" in mailoutbox[1].body


def test_a_script_reads_and_replies(worker, lead, api_as):
    ask(worker, "Hello?")
    api, unread = (
        api_as(lead),
        reverse("api:study_messages", args=[worker.study.pk], query={"unread": "true"}),
    )
    (message,) = api.get(unread).json()["results"]
    assert (message["text"], message["step"]) == ("Hello?", "consent")
    address = reverse("api:reply_to_worker", args=[message["participation"]])
    assert [api.post(address, {"text": text}).status_code for text in ("", "Hello.")] == [422, 201]
    assert api.get(unread).json()["results"] == []
