"""Which submissions count, and what follows for slots, places and files."""

from importlib import import_module

import orjson
import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from accounts.models import AuditEvent
from annotation.exports.contents import Contents
from annotation.labelling.assignments import leases
from annotation.labelling.batches.creation import create_batch
from annotation.labelling.batches.lifecycle import open_batch
from annotation.labelling.batches.progress import progress_of
from annotation.models.answers import Annotation
from annotation.models.checks import SurveyResponse
from annotation.models.feed import Change
from annotation.models.studies import Outcome, Participation
from annotation.quality.agreement.freshness import current_figures
from annotation.quality.workers.status import exclude_worker, readmit_worker
from annotation.reports.methods import methods_paragraph
from annotation.studies.checks.survey_responses import responses_to
from annotation.studies.collections.contributions import store_collected
from annotation.studies.collections.services import intake_of
from annotation.studies.flow import transitions
from annotation.studies.flow.places import places_taken
from annotation.studies.flow.recount import backlog_of, bring_back
from annotation.studies.launch.funnel import funnel_of
from annotation.studies.pay.ledger import pay_summary
from annotation.studies.platforms.confirmation import refuse_while_unconfirmed, vouch
from annotation.studies.platforms.sync import start_sync
from common.refusal import Refusal
from jobs.runner import run_job
from tests.factories.collections import make_collection
from tests.factories.exports import exported, make_release
from tests.factories.labelling import crd_answers
from tests.factories.platforms import are_withdrawn, come, crowd, names, raters_in, reasons
from tests.factories.studies import Worker, make_study


@pytest.mark.parametrize("way", ["file", "token"])
@pytest.mark.parametrize("status", ["RETURNED", "REJECTED"])
def test_returned_and_rejected_work_leaves_every_figure_and_file(
    study, lead, upload, way, status, request, run_jobs, api
):
    batch, (gone, *kept) = study.batch, crowd(study)
    vouch(study, actor=lead)
    SurveyResponse.objects.create(participation=gone.participation, questions=[], answers={})
    files = exported(batch=batch), make_release(batch), make_release(batch.dataset, name="All")
    stamp = current_figures(batch).row.fingerprint
    statuses = (status, "TIMED-OUT", "APPROVED")
    if way == "file":
        assert upload(study, *statuses).status_code == 200
    else:
        site = request.getfixturevalue("prolific")
        site.connect(batch.project, lead)
        for n, each in enumerate(statuses):
            site.add(each, id=f"s{n}", participant=f"p{n}")
        start_sync(study, actor=lead)
        run_jobs()

    assert reasons(study) == [status.lower(), "", ""]
    assert set(study.participations.values_list("verification", flat=True)) == {way}
    assert raters_in(batch) == raters_in(batch.dataset) == names(*kept)
    assert raters_in(batch, include_excluded=True) == names(*kept, *([gone] if status == "REJECTED" else []))
    assert are_withdrawn(*files) == [True] * 3
    assert not responses_to(study).exists()
    assert (progress_of(batch).filled, places_taken(study)) == (4, 1)
    assert current_figures(batch).row.fingerprint != stamp
    assert Change.objects.filter(type="annotation.excluded").count() == 2
    listed = api.get("/api/v1/annotations/", {"counted": "false"}).json()["results"]
    assert [each["not_counted"] for each in listed] == [status.lower()] * 2
    methods = methods_paragraph(batch)
    assert "2 workers labelled" in methods
    assert f"The work of 1 submission is left out (1 {status.lower()} on the platform)." in methods
    assert pay_summary(study).total == (6 if status == "RETURNED" else 4)


def test_only_files_that_hold_the_work_are_withdrawn(study, lead, upload):
    come(study, 0).label(2)
    other = create_batch(dataset=study.batch.dataset, name="Other", scheme="crd", actor=lead)
    open_batch(other, actor=lead)
    before = exported(batch=study.batch)
    come(study, 1).label(2)
    after, of_other = exported(batch=study.batch), exported(batch=other)
    upload(study, "APPROVED", "REJECTED")
    assert are_withdrawn(before, after, of_other) == [False, True, False]

    plain, with_excluded = exported(batch=study.batch), exported(batch=study.batch, include_excluded=True)
    upload(study, "APPROVED", "RETURNED")
    assert are_withdrawn(plain, with_excluded) == [False, True]


def test_a_lead_brings_returned_work_back_with_the_persons_agreement(study, lead, upload, api, page_as):
    first, second, _third = crowd(study)
    upload(study, "RETURNED", "REJECTED", "APPROVED")
    page, address = page_as(lead), reverse("platforms:counting", args=[first.pk])
    assert address in page.get(reverse("platforms:review", args=[study.pk])).text
    asked = {"action": "bring_back", "note": "By message on 3 May"}
    assert page.post(address, asked).status_code == 422
    assert "counts." in page.post(address, asked | {"confirm": "on"}, follow=True).text
    event = AuditEvent.objects.get(action="submission.brought_back")
    assert (event.actor, event.details["note"]) == (lead, "By message on 3 May")
    upload(study, "RETURNED", "REJECTED", "APPROVED")
    assert (reasons(study), progress_of(study.batch).filled) == (["", "rejected", ""], 4)
    assert "1 returned submission is included, with the person's agreement." in methods_paragraph(study.batch)

    def call(worker):
        return reverse("api:bring_back_submission", args=[worker.pk])

    assert api.post(call(second), {"note": "Asked"}, format="json").status_code == 409
    export = exported(batch=study.batch)
    assert api.delete(call(first)).json()["left_out"] == "returned"
    assert are_withdrawn(export) == [True]


def test_work_whose_slots_were_taken_comes_back_as_surplus(study, lead, upload):
    first, *_rest = crowd(study)
    upload(study, "RETURNED", "APPROVED", "APPROVED")
    come(study, 3).label(2)
    bring_back(first.participation, note="Asked", actor=lead)
    assert (Annotation.objects.counted().count(), Annotation.objects.filter(is_surplus=True).count()) == (
        6,
        2,
    )


def test_neither_a_late_submit_nor_a_readmission_makes_returned_work_count(study, lead, upload):
    worker = come(study, 0).label()
    tab = worker.take()
    upload(study, "RETURNED")
    assert tab.submit(crd_answers()).status_code == 200
    assert (Annotation.objects.count(), progress_of(study.batch).filled) == (2, 0)
    for verb in (exclude_worker, readmit_worker):
        verb(worker.participation.enrolment, actor=lead)
    assert (Annotation.objects.counted().count(), progress_of(study.batch).filled) == (0, 0)


def test_a_withdrawal_after_finishing_takes_back_files_and_place(study, lead, page_as):
    leaver, *kept = crowd(study)
    vouch(study, actor=lead)
    files = exported(batch=study.batch), make_release(study.batch)
    leaver.withdraw()
    assert are_withdrawn(*files) == [True, True]
    assert raters_in(study.batch, include_excluded=True) == names(*kept)
    assert (places_taken(study), progress_of(study.batch).filled, pay_summary(study).total) == (2, 4, 6)
    outcomes = {stage.key: stage.count for stage in funnel_of(study).outcomes if stage.count}
    assert outcomes == {"completed": 2, "withdrew": 1, "left_out": 1}
    for name in ("platforms:review", "pay:ledger"):
        assert "Withdrew after finishing" in page_as(lead).get(reverse(name, args=[study.pk])).text
    detail = page_as(lead).get(reverse("workers:detail", args=[leaver.participation.enrolment_id])).text
    assert (">Withdrew<" in detail, "Undo the exclusion" in detail) == (True, False)
    assert "further worker" not in methods_paragraph(study.batch)


def give(collection, *workers, text):
    record = {"id": text, "turns": [{"role": "user", "text": text}, {"role": "assistant", "text": "Hello"}]}
    return store_collected(collection, record, [worker.participation for worker in workers]).job_id


def chats_in(subject):
    with Contents(subject) as contents:
        return [orjson.loads(line)["turns"][0]["text"] for line in contents.lines()]


def test_a_returned_submissions_chats_reach_no_file_figure_or_worker(project, lead, upload):
    collection = make_collection(project, lead, "donation", platform="prolific")
    study, dataset = collection.study, collection.study.batch.dataset
    leaver, stayer = come(study, 0), come(study, 1)
    for givers, text in [([leaver], "own"), ([leaver, stayer], "shared"), ([stayer], "kept")]:
        run_job(give(collection, *givers, text=text))
    late = give(collection, leaver, text="late")
    batch = create_batch(dataset=dataset, name="Labels", scheme="crd", raters=2, actor=lead)
    open_batch(batch, actor=lead)
    labelling = make_study(project, batch=batch, quota_turns=6)
    Worker(labelling).arrive().label(3)
    with pytest.raises(Refusal, match="2 submissions"):
        refuse_while_unconfirmed(batch)
    export = exported(batch=batch)

    upload(study, "RETURNED", "APPROVED")
    run_job(late)
    assert chats_in(dataset) == chats_in(batch) == ["kept"]
    assert (are_withdrawn(export), Annotation.objects.counted().count()) == ([True], 1)
    intake, progress = intake_of(collection), progress_of(batch)
    assert (intake.conversations, intake.left_out, intake.contributors) == (1, 3, 1)
    assert (progress.wanted, progress.filled) == (2, 1)
    assert "1 participant donated 1 conversation" in methods_paragraph(dataset)
    rater = Worker(labelling).arrive().label().participation.enrolment
    assert (rater.assignments.get().item.conversation.name, leases.prospect(rater)) == ("kept", "finished")

    bring_back(leaver.participation, note="Asked", actor=lead)
    assert (chats_in(dataset), Annotation.objects.counted().count()) == (["own", "shared", "kept", "late"], 4)


def test_an_upgrade_leaves_work_out_but_waits_for_the_lead_with_places_and_files(study, lead, api, page_as):
    rejected, failed, kept = crowd(study)
    vouch(study, actor=lead)
    old = exported(batch=study.batch), make_release(study.batch)
    Participation.objects.filter(pk=rejected.pk).update(platform_status="REJECTED")
    Participation.objects.filter(pk=failed.pk).update(outcome=Outcome.FAILED_CHECKS, ended_at=timezone.now())
    import_module("annotation.migrations.0004_left_out_work").leave_out(apps, None)

    new = exported(batch=study.batch)
    assert (reasons(study), raters_in(study.batch)) == (["rejected", "failed_checks", ""], names(kept))
    assert (places_taken(study), progress_of(study.batch).filled, are_withdrawn(*old)) == (2, 6, [False] * 2)
    page, address = page_as(lead), reverse("api:submissions_backlog", args=[study.pk])
    assert "no longer counts" in page.get(study.batch.project.get_absolute_url()).text
    assert api.get(address).json() == {"places": 2, "exports": [old[0].pk], "releases": [old[1].pk]}

    page.post(reverse("platforms:backlog", args=[study.pk]), {"action": "withdraw"})
    assert (are_withdrawn(*old, new), progress_of(study.batch).filled) == ([True, True, False], 6)
    assert api.post(address, {"reopen_places": True}, format="json").json()["places"] == 2
    assert (places_taken(study), progress_of(study.batch).filled, bool(backlog_of(study))) == (1, 2, False)


def test_a_stop_for_failed_checks_withdraws_the_files_and_keeps_the_pay(study):
    worker = come(study, 0).label()
    Participation.objects.update(work_seconds=60)
    export, owed = exported(batch=study.batch), pay_summary(study).total
    transitions.end(worker.participation, Outcome.FAILED_CHECKS)
    assert (are_withdrawn(export), raters_in(study.batch), progress_of(study.batch).filled) == (
        [True],
        set(),
        0,
    )
    assert pay_summary(study).total == owed > 0
