"""The Prolific client and what is built on it, against the stand-in server."""

import zipfile
from datetime import timedelta
from decimal import Decimal

import pyarrow.parquet
import pytest
from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from accounts.models import AuditEvent
from annotation.exports.services import start_export
from annotation.labelling.assignments import leases
from annotation.models.answers import Annotation
from annotation.models.exports import Export
from annotation.models.pay import PlatformKey, PlatformSync
from annotation.studies.platforms import approvals
from annotation.studies.platforms.prolific import Client, PaymentUnknown, ProlificError, Unavailable
from annotation.studies.platforms.rejection_reasons import rejection_reasons_for
from annotation.studies.platforms.sync import queue_due_syncs, start_sync
from annotation.workflows import submit
from datasets.formats import WRITERS
from jobs.models import Job
from tests.factories.labelling import crd_answers
from tests.factories.platforms import arrive, open_study
from tests.stand_ins.prolific import STUDY_ID, TOKEN


@pytest.fixture
def site(request):
    return request.getfixturevalue("prolific")


@pytest.fixture
def study(project, lead, site):
    site.connect(project, lead)
    return open_study(project, lead)


def finished(study, site, status="AWAITING REVIEW", code="COMPLETED", **record):
    done = {"outcome": "completed", "step": "end", "ended_at": timezone.now()}
    return arrive(study, site.add(status, code=code), **done | record)


def listed(api, study):
    return api.get(reverse("api:study_submissions", args=[study.pk])).json()["results"]


def test_without_the_stand_in_the_client_is_aimed_at_nothing():
    assert settings.PROLIFIC_URL == "http://127.0.0.1:9"
    with pytest.raises(Unavailable, match="cannot be reached"):
        Client(TOKEN).pay_bonuses("b0")


def test_paging_reads_everything_and_backs_off(site):
    ids = [site.add("TIMED-OUT")["id"] for _ in range(45)]
    site.fail_next(429, times=2)
    site.fail_next(429, headers={"Retry-After": 7})
    site.fail_next(503)
    found = list(Client(TOKEN).submissions(STUDY_ID))
    assert [(each.id, each.status) for each in found] == [(id, "TIMED-OUT") for id in ids]
    assert site.pauses == [1, 2, 7, 8]
    site.fail_next(429, times=5)
    with pytest.raises(Unavailable, match="too many requests"):
        Client(TOKEN).check_token()


def test_every_shape_of_error_becomes_words(site):
    for body, words in [
        ({"error": {"title": "Bad", "detail": "No such thing."}}, "No such thing."),
        ({"error": {"detail": ["One.", "Two."]}}, "One. Two."),
        ({"error": {"detail": {"study": ["Required."]}}}, "study: Required."),
        ({"status": 400, "title": "Bad", "detail": None}, "Bad"),
        ({"message": "Invalid", "detail": f"Not {TOKEN}"}, "Not …"),
        (b"<html>", ""),
    ]:
        site.fail_next(400, body)
        with pytest.raises(ProlificError) as raised:
            Client(TOKEN).submission("x")
        assert str(raised.value) == f"Prolific answered 400. {words}".strip()
    site.fail_next(200, b"<html>")
    with pytest.raises(Unavailable, match="could not be read"):
        list(Client(TOKEN).submissions(STUDY_ID))
    with pytest.raises(ProlificError, match="does not accept"):
        Client("wrong").check_token()


def test_a_payment_is_sent_once_whatever_comes_back(site):
    client, id = Client(TOKEN), site.add()["id"]
    bulk = client.create_bonuses(STUDY_ID, {id: Decimal("1.5")})
    assert (bulk.amount, bulk.total, site.paid(id)) == (Decimal("1.50"), 2, [])
    for status, raised in [(429, Unavailable), (400, ProlificError), (502, PaymentUnknown)]:
        site.fail_next(status)
        with pytest.raises(raised):
            client.pay_bonuses(bulk.id)
    site.stall_next("/pay/")
    with pytest.raises(PaymentUnknown):
        client.pay_bonuses(bulk.id)
    assert site.count("/pay/") == 4
    assert client.submission(id).bonus_cents == (150,)


@pytest.mark.scenario("S10")
def test_s10_a_return_frees_the_holds_for_a_replacement(project, lead, site, run_jobs, api_as):
    site.connect(project, lead)
    study, submission = open_study(project, lead, conversations=2), site.add("ACTIVE")
    first = arrive(study, submission)
    submit.submit(leases.claim(first.enrolment), crd_answers())
    held = leases.claim(first.enrolment)
    assert arrive(study, site.add("ACTIVE")).outcome == "no_work"

    submission["status"] = "RETURNED"
    queue_due_syncs()
    run_jobs()
    replacement = arrive(study, site.add("ACTIVE")).enrolment
    submit.submit(leases.claim(replacement), crd_answers())
    assert leases.claim(replacement).item_id == held.item_id
    row = listed(api_as(lead), study)[0]
    assert (row["platform_status"], row["code"], row["items"]) == ("RETURNED", "", 1)
    assert row["left_out"] == "returned"
    assert Annotation.objects.counted().get().assignment.enrolment == replacement


@pytest.mark.scenario("S11")
def test_s11_only_what_prolific_confirms_is_approved(study, site, lead, page_as, api_as, run_jobs):
    people = [finished(study, site, status) for status in ("AWAITING REVIEW", "ACTIVE", "TIMED-OUT")]
    page, api, address = page_as(lead), api_as(lead), reverse("platforms:approve", args=[study.pk])
    chosen = {"chosen": [each.pk for each in people]}
    assert "Approve 3 submissions?" in page.post(address, chosen).text
    assert not Job.objects.filter(kind="prolific_approval")
    page.post(address, chosen | {"confirm": ""})
    assert "APPROVED" not in [row["platform_status"] for row in listed(api, study)]
    run_jobs()
    rows = listed(api, study)
    assert [row["platform_status"] for row in rows] == ["APPROVED", "ACTIVE", "TIMED-OUT"]
    assert "Try again" in rows[1]["warnings"][0]
    assert "do not approve it there as well" in page.get(reverse("platforms:review", args=[study.pk])).text

    site.submissions[people[1].submission_id]["status"] = "AWAITING REVIEW"
    asked = {"participations": [people[1].pk], "confirm": True}
    assert api.post(reverse("api:approve_submissions", args=[study.pk]), asked).status_code == 202
    run_jobs()
    row = listed(api, study)[1]
    assert (row["platform_status"], row["warnings"], site.count("bonus")) == ("APPROVED", [], 0)


def test_a_bulk_approval_shows_only_after_it_happens(study, site, lead, api_as, run_jobs, monkeypatch):
    monkeypatch.setattr(approvals, "BULK_FROM", 2)
    api = api_as(lead)
    approvals.start_approval(study, [finished(study, site).pk for _ in range(2)], actor=lead)
    run_jobs()
    assert {(r["platform_status"], r["is_approving"]) for r in listed(api, study)} == {
        ("AWAITING REVIEW", True)
    }
    site.settle()
    queue_due_syncs()
    assert not Job.objects.filter(state="queued", kind="prolific_sync")
    PlatformSync.objects.update(tried_at=timezone.now() - timedelta(minutes=1))
    queue_due_syncs()
    run_jobs()
    assert {(r["platform_status"], r["is_approving"]) for r in listed(api, study)} == {("APPROVED", False)}


def test_a_sync_lists_what_does_not_match(study, site, lead, api_as, page_as, run_jobs):
    people = [finished(study, site, code=code) for code in ("COMPLETED", "NOCODE", "COMPLETED", "COMPLETED")]
    stranger = site.add(code="GUESS")
    site.submissions[people[2].submission_id]["participant"] = "another"
    del site.submissions[people[3].submission_id]
    approvals.start_approval(study, [people[2].pk], actor=lead)
    run_jobs()
    api = api_as(lead)
    right, wrong, other, missing = (" ".join(row["warnings"]) for row in listed(api, study))
    assert (right, site.count("transition")) == ("", 0)
    assert ("NOCODE" in wrong, "someone else's" in other, "no such submission" in missing) == (True,) * 3
    (unmatched,) = api.get(reverse("api:unmatched_submissions", args=[study.pk])).json()["results"]
    assert unmatched["submission_id"] == stranger["id"]

    site.fail_next(401)
    start_sync(study, actor=lead)
    run_jobs()
    assert (
        "does not accept this token" in page_as(lead).get(reverse("platforms:review", args=[study.pk])).text
    )


def test_rejecting_takes_a_ground_and_a_confirmation(study, site, lead, api_as, page_as):
    api = api_as(lead)
    once, twice = (finished(study, site, failed_checks=count) for count in (1, 2))
    unqualified = finished(study, site, outcome="screened_out", failed_checks=2)

    def send(name, who, ground, confirm=True):
        return api.post(reverse(name, args=[who.pk]), {"ground": ground, "confirm": confirm}).status_code

    assert send("api:reject_submission", twice, "failed_checks", confirm=False) in (400, 422)
    for who, ground in [
        *(
            (once, ground)
            for ground in ("failed_checks", "missed_gold", "too_quick", "low_effort", "no_answers")
        ),
        *((unqualified, ground) for ground in ("not_qualified", "failed_checks")),
    ]:
        assert send("api:reject_submission", who, ground) == 409
    assert [send("api:request_return", unqualified, "not_qualified") for _ in range(2)] == [200, 409]
    page, address = page_as(lead), reverse("platforms:decline", args=[twice.pk])
    asked = {"ground": "failed_checks", "action": "reject"}
    assert page.post(address, asked).status_code == 422
    assert site.count("transition") == 0
    assert page.post(address, asked | {"confirm": "on"}).status_code == 302
    assert site.submissions[twice.submission_id]["rejection"]["rejection_category"] == "FAILED_CHECK"
    assert listed(api, study)[1]["platform_status"] == "REJECTED"


def test_the_grounds_follow_the_record(study, site):
    def holding(participation):
        return [ground.key for ground in rejection_reasons_for(participation) if ground.holds]

    idle, same = (arrive(study, site.add()) for _ in range(2))
    assert holding(idle) == ["no_answers"]
    submit.submit(leases.claim(same.enrolment), crd_answers())
    same.refresh_from_db()
    same.study.shows_instructions = True
    assert holding(same) == []
    same.turns_done = 20
    assert holding(same) == ["low_effort"]
    submit.submit(leases.claim(same.enrolment), crd_answers(motive="assist"))
    assert holding(same) == []

    assert holding(finished(study, site, failed_checks=1, quota=10)) == ["failed_checks"]
    now = timezone.now()
    quick, slower, *_others = (
        finished(study, site, quota=50, turns_done=50, started_at=now - timedelta(seconds=seconds))
        for seconds in [30, 550, *[600] * 11]
    )
    assert (holding(quick), holding(slower)) == (["too_quick"], [])


def test_the_token_is_sealed_and_never_shown(study, site, project, lead, page_as, api_as, settings):
    page, api = page_as(lead), api_as(lead)
    address, rest = (
        reverse("platforms:token", args=[study.pk]),
        reverse("api:prolific_token", args=[project.pk]),
    )
    assert "not a token" in page.post(address, {"action": "save", "token": "two words é"}).text
    shown = page.post(address, {"action": "save", "token": TOKEN}, follow=True).text
    assert "Prolific accepts the token" in shown
    assert "was not saved" in page.post(address, {"action": "save", "token": "mistyped-token"}).text
    assert "Prolific accepts the token" in page.post(address, {"action": "test"}, follow=True).text
    site.fail_next(503, times=2)
    assert "saved, but not tested" in page.post(address, {"action": "save", "token": TOKEN}, follow=True).text
    stored = [*PlatformKey.objects.values(), *AuditEvent.objects.values()]
    assert TOKEN not in shown + str(stored) + api.put(rest, {"token": TOKEN}).text

    trial = reverse("api:try_prolific_token", args=[project.pk])
    settings.VAULT_KEY = "added later"
    assert api.post(trial).status_code == 204
    api.put(rest, {"token": TOKEN})
    settings.VAULT_KEY = "changed"
    assert "TURNMARK_VAULT_KEY" in api.post(trial).json()["detail"]
    assert arrive(study, site.add()).step == "work"
    assert api.delete(rest).status_code == 204
    assert api.get(rest).json() == {"saved_at": None}


def test_platform_ids_are_in_no_export(study, site, lead, run_jobs):
    submission = site.add()
    participation = arrive(study, submission)
    submit.submit(leases.claim(participation.enrolment), crd_answers())
    seen = ""
    for format in WRITERS:
        start_export(batch=study.batch, format=format, actor=lead)
    run_jobs()
    for export in Export.objects.all():
        path = export.file.path
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                parts = [archive.read(name) for name in archive.namelist()]
        else:
            with open(path, "rb") as file:
                parts = [file.read()]
        for part in parts:
            is_parquet = part.startswith(b"PAR1")
            seen += str(
                pyarrow.parquet.read_table(pyarrow.BufferReader(part)).to_pylist() if is_parquet else part
            )
    assert participation.enrolment.annotator.pseudonym in seen
    assert not [id for id in (submission["id"], submission["participant"], STUDY_ID) if id in seen]
