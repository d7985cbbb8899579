import csv
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from accounts.models import Annotator, AuditEvent
from annotation.exports.services import start_export
from annotation.models.studies import Invitee, Participation, PlatformIdentity
from annotation.privacy.erasure.workers import erase_worker
from annotation.studies.invitations.invitees import add_invitees, find_invitees
from annotation.studies.invitations.parser import Person
from annotation.studies.launch.services import set_up_study
from jobs.models import Job
from jobs.periodic import PERIODIC_TASKS
from tests.factories.labelling import fresh, label_next, make_batch
from tests.stand_ins.mail import HANG_UP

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


def test_a_failing_mail_server_loses_nobody(study, address, lead, api_as, mail_server, run_jobs):
    api, faults = api_as(lead), mail_server.faults
    faults["RCPT", PEOPLE[0].email], faults["end", PEOPLE[1].email] = "550 5.1.1 No such user", "554 Rejected"
    job = api.post(f"/api/v1{address}mail/").json()["job"]
    run_jobs()
    assert "Send again" in Job.objects.get(pk=job).error
    assert statuses(study) == ["undelivered", "listed", "mailed"]
    faults.clear()
    for call in ("mail", "retry"):
        api.post(f"/api/v1{address}{call}/")
        run_jobs()
    assert mail_server.recipients == [person.email for person in reversed(PEOPLE)]


def test_a_refused_address_is_retried_after_a_start_too(
    study, first, address, lead, page_as, outbox, run_jobs
):
    begin(first)
    study.invitees.filter(pk=first.pk).update(was_refused=True)
    assert statuses(study)[0] == "started"
    page_as(lead).post(f"{address}retry/")
    run_jobs()
    assert [mail.to for mail in outbox] == [[first.email]]


@pytest.fixture
def retry(study, run_jobs):
    def retry():
        study.invitees.exclude(retry_at=None).update(retry_at=timezone.now())
        PERIODIC_TASKS["retry invitations"]()
        run_jobs()

    return retry


@pytest.mark.parametrize("stage", ["greeting", "AUTH", "MAIL", "RCPT", "DATA", "end"])
def test_mail_that_is_put_off_goes_later_and_once(
    study, address, lead, page_as, mail_server, run_jobs, retry, stage
):
    page, mail_server.faults[stage] = page_as(lead), "450 Try again later"
    page.post(f"{address}mail/")
    run_jobs()
    assert mail_server.connections == (1 if stage in ("greeting", "AUTH", "MAIL") else 3)
    retry()
    assert statuses(study) == ["deferred"] * 3
    assert "has not taken 3 mails yet" in page.get(address).text
    assert "Nobody is waiting" in page.post(f"{address}mail/", follow=True).text
    mail_server.faults.clear()
    PERIODIC_TASKS["retry invitations"]()
    run_jobs()
    assert not mail_server.taken
    retry()
    retry()
    assert statuses(study) == ["mailed"] * 3
    assert mail_server.recipients == [person.email for person in PEOPLE]
    assert {mail["Reply-To"] for mail in mail_server.taken} == {lead.email}


def test_retrying_ends_for_the_revoked_and_after_three_days(
    study, first, address, lead, page_as, mail_server, run_jobs, retry
):
    page, mail_server.faults["RCPT"] = page_as(lead), "452 4.2.2 Mailbox full"
    page.post(f"{address}mail/")
    run_jobs()
    page.post(f"/invitees/{first.pk}/revoke/")
    study.invitees.filter(pk=first.pk + 1).update(deferred_at=timezone.now() - timedelta(days=3))
    mail_server.faults.clear()
    retry()
    assert (statuses(study), mail_server.recipients) == (["revoked", "listed", "mailed"], [PEOPLE[2].email])
    assert "put off, and never went" in page.get(address).text


def test_a_mail_that_may_have_gone_is_not_sent_again(
    study, first, address, lead, page_as, mail_server, run_jobs, retry
):
    page, mail_server.faults["end", PEOPLE[1].email] = page_as(lead), HANG_UP
    page.post(f"{address}mail/")
    # As a job that was killed while it sent the first mail leaves it.
    study.invitees.filter(pk=first.pk).update(is_unconfirmed=True)
    run_jobs()
    retry()
    assert statuses(study) == ["unconfirmed", "unconfirmed", "mailed"]
    assert mail_server.recipients == [PEOPLE[1].email, PEOPLE[2].email]
    assert "may not have gone" in page.get(address).text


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
    export = start_export(batch=study.batch, format="jsonl", actor=lead, enqueue=False)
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
