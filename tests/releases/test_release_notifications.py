from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.exports.release_withdrawal import withdraw_release
from annotation.models.releases import AccessRequest
from annotation.releases.access_requests import deny, request_access, terms_digest
from jobs.periodic import PERIODIC_TASKS
from tests.factories.accounts import LATER, retry
from tests.factories.exports import PERSON, ask_for

WAITS = "1 request for Chats 1.0.0 waits for your answer."


@pytest.fixture
def mail_leads(settings):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "mail.invalid", "https://turnmark.example.org"
    return PERIODIC_TASKS["mail leads about requests"]


def let_time_pass():
    AccessRequest.objects.update(mail_tried_at=timezone.now() - timedelta(minutes=16))


def test_leads_see_a_request_until_it_is_answered(release, lead, reader, page_as):
    access = ask_for(release, lead)
    for path in (release.project.get_absolute_url(), release.get_absolute_url()):
        assert [WAITS in page_as(user).get(path).text for user in (lead, reader)] == [True, False]
    deny(access, actor=lead)
    assert WAITS not in page_as(lead).get(release.get_absolute_url()).text


def test_leads_get_one_mail_for_many_requests(release, lead, reader, mail_leads, mailoutbox):
    ask_for(release, lead)
    mail_leads()
    for name in ("Second", "Third"):
        request_access(release, stamp=terms_digest(release), address="192.0.2.1", **PERSON | {"name": name})
        mail_leads()
    [mail] = mailoutbox
    assert (mail.to, WAITS in mail.body, PERSON["purpose"] in mail.body) == ([lead.email], True, False)
    assert f"https://turnmark.example.org/releases/{release.pk}/access/" in mail.body
    for _ in range(2):
        let_time_pass()
        mail_leads()
    assert [mail.body[:10] for mail in mailoutbox[1:]] == ["3 requests"]


def test_a_mail_that_fails_is_tried_again(release, lead, mail_leads, mail_server):
    ask_for(release, lead)
    mail_server.faults["AUTH"] = "535 Wrong password"
    mail_leads()
    mail_server.faults.clear()
    let_time_pass()
    mail_leads()
    assert len(mail_server.taken) == 1


def test_a_lead_whose_mail_is_put_off_gets_it_later(release, lead, reviewer, mail_leads, mail_server):
    reviewer.memberships.update(role="lead")
    ask_for(release, lead)
    mail_server.faults["RCPT", lead.email] = LATER
    mail_leads()
    mail_server.faults.clear()
    let_time_pass()
    mail_leads()
    retry()
    assert mail_server.recipients == [reviewer.email, lead.email]


def test_an_answer_that_is_put_off_gives_way_to_a_later_one(release, lead, page_as, mail_server):
    access, mail_server.faults["RCPT"] = ask_for(release, lead), LATER
    assert "will be tried again" in page_as(lead).post(f"/release-requests/{access.pk}/approve/").text
    assert (
        "will be tried again" in page_as(lead).post(f"/release-requests/{access.pk}/deny/", follow=True).text
    )
    mail_server.faults.clear()
    retry()
    (mail,) = mail_server.taken
    assert "revoked" in mail.get_content()


def test_nothing_waits_for_a_withdrawn_release(release, lead, mail_leads, mailoutbox, page_as):
    ask_for(release, lead)
    withdraw_release(release, actor=lead)
    mail_leads()
    assert (mailoutbox, WAITS in page_as(lead).get(release.get_absolute_url()).text) == ([], False)
