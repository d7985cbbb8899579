"""Checking that submissions are real: Prolific's file, a lead's word, and statuses given by hand."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.labelling.assignments import leases
from annotation.labelling.batches.progress import progress_of
from annotation.models.answers import Annotation
from annotation.reports.methods import methods_paragraph
from annotation.studies.flow.places import places_taken
from annotation.studies.launch.funnel import funnel_of
from annotation.studies.platforms.confirmation import refuse_while_unconfirmed
from common.refusal import Refusal
from tests.factories.labelling import crd_answers
from tests.factories.platforms import HEADER, LATER, come, crowd, reasons
from tests.factories.studies import Worker, make_study


def test_made_up_ids_hold_a_release_back_and_are_then_left_out(study, lead, upload, page_as):
    crowd(study)
    for subject in (study.batch, study.batch.dataset):
        with pytest.raises(Refusal, match=r"3 submissions to .* have not been checked"):
            refuse_while_unconfirmed(subject)
    assert "recruited on Prolific" not in methods_paragraph(study.batch)
    assert "3 submissions have not been checked" in page_as(lead).get(study.batch.get_absolute_url()).text
    checked = upload(study, "APPROVED").json()
    assert checked == {"rows": 1, "confirmed": 1, "unknown": 2, "left_out": 2, "unchecked": 0}
    refuse_while_unconfirmed(study.batch)
    assert (reasons(study), progress_of(study.batch).filled) == (["", "unknown", "unknown"], 2)

    upload(study, text=HEADER + "s1,p1,APPROVED\ns2,somebody,APPROVED\n")
    assert (reasons(study), progress_of(study.batch).filled) == (["", "", "unknown"], 4)


def test_vouching_covers_those_who_came_and_the_methods_say_so(study, lead, api):
    crowd(study, 2)
    address = reverse("api:vouch_for_submissions", args=[study.pk])
    assert api.post(address, {"confirm": True}, format="json").json() == {"vouched": 2}
    assert api.post(address, {"confirm": True}, format="json").status_code == 409
    refuse_while_unconfirmed(study.batch)
    assert "2 submissions were not checked against Prolific's records; the" in methods_paragraph(study.batch)
    come(study, 2).label()
    with pytest.raises(Refusal, match="1 submission"):
        refuse_while_unconfirmed(study.batch)


def test_an_old_or_foreign_file_leaves_nobody_out(study, upload):
    crowd(study, 2)
    upload(study, "RETURNED", text=HEADER + "s0,p0,RETURNED,2020-01-01T00:00:00Z\n")
    old = "session_id;participant_id;status;started_datetime\r\ns0;p0;Awaiting review;2020-01-01 00:00:00\r\n"
    assert upload(study, text=old).json()["unchecked"] == 1
    assert upload(study, text=HEADER + "s0,p0,RETURNED,1/2/20 10:00\n").json()["unchecked"] == 1
    foreign = HEADER + f"x,y,APPROVED,{LATER}\n"
    assert upload(study, text=foreign).json()["unchecked"] == 1
    named = f"prolific_export_{'ab' * 12}.csv"
    assert upload(study, text=foreign, name=named, is_complete=True).status_code == 409
    assert reasons(study) == ["returned", ""]
    upload(study, text=foreign, is_complete=True)
    assert reasons(study) == ["returned", "unknown"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,name\n1,2\n", "“Submission id”"),
        ("\0\1\2" * 50, "“Submission id”"),
        (HEADER + 's0,p0,RETURNED\ns1,p1,"APPROVED\n', "Row 3: its quotation marks"),
        (HEADER, "lists no submission"),
        (HEADER + "s0,p0,RETURNED\ns1,p1,GONE\n", "Row 3: “GONE”"),
        (HEADER + "s0,p0,RETURNED\n5.1E+23,p1,APPROVED\n", "Row 3: its submission id"),
        (HEADER + "s0,p0,RETURNED\ns0,p0,APPROVED\n", "Row 3: this submission is in the file twice"),
    ],
)
def test_a_faulty_file_changes_nothing(study, lead, page_as, text, words):
    come(study, 0).label()
    sent = {"action": "upload", "file": SimpleUploadedFile("x.csv", text.encode())}
    response = page_as(lead).post(reverse("platforms:confirm", args=[study.pk]), sent)
    assert (response.status_code, words in response.text, reasons(study)) == (422, True, [""])


def test_on_another_platform_a_lead_records_the_status(project, api):
    study = make_study(project, platform="connect")
    worker = Worker(study, participantId="p0").arrive().label()
    address = reverse("api:record_platform_status", args=[worker.pk])
    for status, counted in [("REJECTED", 0), ("", 1), ("RETURNED", 0)]:
        assert (
            api.put(address, {"platform_status": status}, format="json").json()["left_out"] == status.lower()
        )
        assert Annotation.objects.counted().count() == progress_of(study.batch).filled == counted
    refuse_while_unconfirmed(study.batch)


@pytest.mark.parametrize(("status", "why"), [("REJECTED", "was rejected"), (None, "records do not show")])
def test_a_rejected_or_unknown_worker_is_stopped_until_a_check_clears_them(study, upload, status, why):
    worker, _other = come(study, 0).label(), come(study, 1)
    tab = worker.take()
    upload(study, status, "ACTIVE")
    assert (worker.take(), leases.claim(worker.participation.enrolment)) == (None, None)
    # The open tab meets the quota.
    tab.submit(crd_answers())
    assert why in worker.page().text
    assert (worker.codes(), worker.participation.outcome, places_taken(study)) == ([], "", 1)
    assert funnel_of(study).outcomes[0].count == 1
    upload(study, "APPROVED", "ACTIVE")
    assert (worker.codes(), Annotation.objects.counted().count()) == (["completed"], 2)
