"""Each kind of single mail, against a real SMTP conversation."""

from datetime import timedelta

import pytest
from django.core.mail import EmailMessage
from django.utils import timezone

from accounts.mail import attempt, next_try
from accounts.members import remove_member
from accounts.models import Invitation, UnsentMail
from jobs.periodic import PERIODIC_TASKS
from tests.factories.accounts import LATER, link_in, retry, url, who
from tests.stand_ins.mail import HANG_UP

GUEST = "guest@example.org"


@pytest.mark.parametrize(
    ("stage", "reply", "state"),
    [
        *[(stage, LATER, "deferred") for stage in ("greeting", "AUTH", "MAIL", "RCPT", "DATA", "end")],
        *[
            (stage, "421 Closing", "deferred")
            for stage in ("greeting", "EHLO", "MAIL", "RCPT", "DATA", "end")
        ],
        *[(stage, HANG_UP, "deferred") for stage in ("greeting", "EHLO", "AUTH", "MAIL", "RCPT", "DATA")],
        ("end", HANG_UP, "unconfirmed"),
        ("QUIT", HANG_UP, "sent"),
        ("QUIT", "421 Closing", "sent"),
        ("RCPT", "550 5.1.1 No such user", "refused"),
        ("RCPT", "554 5.7.1 Relay access denied", "failed"),
        ("RCPT", "530 Authentication required", "failed"),
        *[(stage, "554 No", "failed") for stage in ("greeting", "AUTH", "MAIL", "DATA", "end")],
    ],
)
def test_what_a_reply_means(mail_server, stage, reply, state, caplog):
    mail_server.faults[stage] = f"{reply} {GUEST}" if reply != HANG_UP else reply
    assert attempt(EmailMessage("Hello", "Words", to=[GUEST])).state == state
    assert len(mail_server.taken) == (state in ("sent", "unconfirmed"))
    assert GUEST not in caplog.text


@pytest.mark.parametrize(
    ("reply", "state"), [("454 4.7.0 TLS not available", "deferred"), ("554 No", "failed")]
)
def test_starttls_may_be_put_off_too(mail_server, settings, reply, state):
    settings.EMAIL_USE_TLS = True
    mail_server.faults |= {"EHLO": "250-Hello\r\n250 STARTTLS", "STAR": reply}
    assert attempt(EmailMessage("Hello", "Words", to=[GUEST])).state == state


@pytest.mark.parametrize(
    ("name", "value"),
    [("DEFAULT_FROM_EMAIL", "Lab, Team <lab@example.org>"), ("EMAIL_HOST_PASSWORD", "sécret")],
)
def test_a_bad_setting_is_not_blamed_on_the_recipient(mail_server, settings, name, value):
    setattr(settings, name, value)
    assert attempt(EmailMessage("Hello", "Words", to=[GUEST])).state == "failed"


def test_the_wait_doubles_from_a_minute_to_an_hour():
    now = timezone.now()
    waits = [next_try(now - timedelta(minutes=minutes)) - now for minutes in (0, 8, 500)]
    assert [round(wait.total_seconds() / 60) for wait in waits] == [1, 8, 60]


def test_a_reset_link_goes_later_and_once_and_is_not_stored_readable(client, lead, mail_server):
    mail_server.faults["RCPT"] = LATER
    for _ in range(2):
        client.post(url("reset"), {"email": lead.email})
    retry()
    stored = str(list(UnsentMail.objects.values()))
    mail_server.faults.clear()
    PERIODIC_TASKS["retry mail"]()
    assert not mail_server.taken
    retry()
    retry()
    (mail,) = mail_server.taken
    link = link_in(mail.get_content())
    assert (link in stored, lead.email in stored, UnsentMail.objects.count()) == (False, False, 0)
    client.post(link)
    assert who(client) == lead.email


@pytest.fixture
def people(page_as, project, lead, mail_server):
    """The lead's browser, after an invitation was put off."""
    mail_server.faults["RCPT"] = LATER
    browser = page_as(lead)
    browser.post(url("people", project.pk), {"email": GUEST, "role": "reader"})
    mail_server.faults.clear()
    return browser


def test_an_invitation_goes_later(client, people, project, mail_server):
    assert "will be tried again" in people.get(url("people", project.pk)).text
    retry()
    assert client.get(link_in(mail_server.taken[0].get_content())).status_code == 200
    assert Invitation.objects.get().mail_report == ""


@pytest.mark.parametrize(("verb", "mails"), [("resend_invitation", 1), ("revoke_invitation", 0)])
def test_a_link_that_no_longer_works_is_not_mailed(people, mail_server, verb, mails):
    people.post(url(verb, Invitation.objects.get().pk))
    retry()
    assert len(mail_server.taken) == mails


def test_nor_is_that_of_a_lead_who_has_left(people, lead, reviewer, mail_server):
    reviewer.memberships.update(role="lead")
    remove_member(lead.memberships.get(), actor=reviewer)
    retry()
    assert not mail_server.taken


def test_a_mail_that_may_have_gone_is_not_sent_again(people, mail_server):
    mail_server.faults["end"] = HANG_UP
    retry()
    retry()
    assert mail_server.recipients == [GUEST]
    assert "may not have gone" in Invitation.objects.get().mail_report


def test_retrying_ends_and_the_content_is_dropped(people, mail_server):
    UnsentMail.objects.update(give_up_at=timezone.now())
    retry()
    assert (mail_server.taken, UnsentMail.objects.get().sealed) == ([], "")
    assert "could not be sent" in Invitation.objects.get().mail_report
