import csv
from datetime import timedelta
from smtplib import SMTPRecipientsRefused, SMTPServerDisconnected

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.mail import EmailMessage
from django.test import Client
from django.utils import timezone

from accounts.models import Annotator, AuditEvent
from annotation.crowd.invited.invitees import add_invitees, find_invitees
from annotation.crowd.invited.models import Invitee
from annotation.crowd.invited.reading import Person
from annotation.crowd.launch.setup import set_up_study
from annotation.crowd.models import Participation, PlatformIdentity
from annotation.erasure.workers import erase_worker
from annotation.exports.creation import start_export
from jobs.models import Job
from tests.workbench.cast import fresh, label_next, make_batch

PEOPLE = [Person(f"rater{number}@example.org", f"Rater {number}") for number in range(3)]


def invite(project, lead):
    steps = {"shows_instructions": False, "has_practice": False}
    study = set_up_study(
        make_batch(project, raters=2), actor=lead, platform="invited", quota_turns=2, **steps
    )
    add_invitees(study, PEOPLE, actor=lead)
    return study


@pytest.fixture
def study(project, lead):
    return invite(project, lead)


@pytest.fixture
def first(study):
    return study.invitees.earliest("pk")


@pytest.fixture
def address(study):
    return f"/batches/{study.pk}/study/invitees/"


@pytest.fixture
def outbox(settings, mailoutbox):
    settings.EMAIL_HOST, settings.PUBLIC_URL = "127.0.0.1", "https://turnmark.example.org"
    return mailoutbox


def begin(invitee):
    """From a new device. Gives it, and the page that it reaches."""
    device = Client()
    return device, device.post(device.get(invitee.personal_path).url).url


def statuses(study):
    return [invitee.status for invitee in find_invitees(study)]


def test_a_faulty_list_adds_nobody_and_duplicates_are_named(study, address, lead, page_as):
    page = page_as(lead)
    refused = page.post(address, {"text": "\nnew@example.org\nnew@example"})
    assert (refused.status_code, study.invitees.count()) == (422, 3)
    assert "Line 3: “new@example” is not" in refused.text
    assert "new@example.org" in refused.text
    file = SimpleUploadedFile("class.csv", b"name,email\n=1+1,new@example.org\nAgain,RATER0@example.org")
    shown = page.post(address, {"file": file}, follow=True).text
    assert "1 person was added" in shown
    assert "not added again (1): rater0@example.org" in shown
    assert "no mail set up" in shown
    rows = list(csv.reader(page.get(f"{address}links.csv").content.decode("utf-8-sig").splitlines()))
    link = "http://testserver" + study.invitees.latest("pk").personal_path
    assert rows[-1] == ["'=1+1", "new@example.org", link, "listed", "0"]
    assert link in shown


def test_a_link_resumes_on_any_device_and_the_bare_join_link_admits_nobody(study, first, project, lead):
    assert "by invitation" in Client().post(study.batch.join_links.get().get_absolute_url()).text
    (laptop, page), (phone, same) = begin(first), begin(first)
    assert page == same
    assert laptop.get(page, follow=True).status_code == phone.get(page, follow=True).status_code == 200
    assert Participation.objects.get().enrolment.annotator == first.annotator
    assert statuses(study) == ["started", "listed", "listed"]
    assert invite(project, lead).invitees.earliest("pk").annotator == first.annotator


def test_revoking_stops_the_work_and_a_new_link_signs_out_the_old(study, first, lead, api_as):
    api, (device, page) = api_as(lead), begin(first)
    second_device, _page = begin(first)
    landing = device.get(first.personal_path).url
    assert api.delete(f"/api/v1/invitees/{first.pk}/").status_code == 409
    revoked = api.post(f"/api/v1/invitees/{first.pk}/revoke/").json()
    assert (revoked["status"], revoked["link"]) == ("revoked", None)
    assert device.get(first.personal_path).status_code == 410
    assert "has been withdrawn" in device.post(landing, {"again": ""}).text
    assert label_next(Participation.objects.get().enrolment) is None

    api.post(f"/api/v1/invitees/{first.pk}/renew/")
    assert device.get(first.personal_path).status_code == 404
    assert device.get(page).status_code == second_device.get(page).status_code == 401
    device.post(device.get(fresh(first).personal_path).url, {"again": ""})
    assert statuses(study)[0] == "started"


def test_each_is_mailed_once_and_only_the_unfinished_are_reminded(
    study, first, address, lead, page_as, outbox, run_jobs
):
    page = page_as(lead)
    assert "<progress" in page.post(f"{address}mail/", follow=True).text
    assert "Nobody is waiting" in page.post(f"{address}mail/", follow=True).text
    run_jobs()
    assert [mail.to for mail in outbox] == [[person.email] for person in PEOPLE]
    assert f"https://turnmark.example.org{first.personal_path}\n" in outbox[0].body
    assert "Nobody is waiting" in page.post(f"{address}remind/", follow=True).text

    begin(first)
    label_next(Participation.objects.get().enrolment)
    page.post(f"/invitees/{first.pk + 1}/revoke/")
    study.invitees.update(mailed_at=timezone.now() - timedelta(days=2))
    page.post(f"{address}remind/")
    run_jobs()
    assert statuses(study) == ["finished", "revoked", "mailed"]
    assert [(mail.to, mail.subject) for mail in outbox[3:]] == [([PEOPLE[2].email], "Reminder: Batch")]


def test_a_failing_mail_server_loses_nobody(study, address, lead, api_as, outbox, run_jobs, monkeypatch):
    api, replies = api_as(lead), iter([SMTPRecipientsRefused({}), None, SMTPServerDisconnected(), None])
    send = EmailMessage.send

    def send_or_fail(message):
        if error := next(replies):
            raise error
        return send(message)

    monkeypatch.setattr(EmailMessage, "send", send_or_fail)
    job = api.post(f"/api/v1{address}mail/").json()["job"]
    run_jobs()
    assert "Send again" in Job.objects.get(pk=job).error
    assert statuses(study) == ["undelivered", "mailed", "listed"]
    api.post(f"/api/v1{address}mail/")
    run_jobs()
    assert [mail.to for mail in outbox] == [[PEOPLE[1].email], [PEOPLE[2].email]]


def test_rest_adds_lists_and_removes(study, address, lead, api_as):
    api, address = api_as(lead), f"/api/v1{address}"
    assert api.post(address, {"people": [{"email": "nope"}]}).status_code == 422
    result = api.post(address, {"people": [{"email": "New@example.org"}, {"email": PEOPLE[0].email}]}).json()
    assert result["duplicates"] == [PEOPLE[0].email]
    assert api.get(address).json()["results"][3:] == result["added"]
    assert "no mail set up" in api.post(f"{address}mail/").json()["detail"]
    assert api.delete(f"/api/v1/invitees/{result['added'][0]['id']}/").status_code == 204
    assert Annotator.objects.count() == Invitee.objects.count() == 3


def test_addresses_stay_out_of_exports_and_go_with_erasure(study, first, project, lead, run_jobs):
    invite(project, lead)
    begin(first)
    label_next(Participation.objects.get().enrolment)
    export = start_export(batch=study.batch, format="jsonl", actor=lead, ring=False)
    run_jobs()
    with fresh(export).file.open() as file:
        exported = file.read().decode()
    assert first.annotator.pseudonym in exported
    assert first.email not in exported
    assert first.name not in exported
    erase_worker(first.annotator, actor=lead)
    left = str(
        [list(model.objects.values()) for model in (Invitee, Annotator, PlatformIdentity, AuditEvent, Job)]
    )
    assert first.email not in left
    assert first.name not in left
    assert Client().get(first.personal_path).status_code == 404
