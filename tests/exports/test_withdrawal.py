from annotation.exports.contents import Contents
from annotation.exports.services import start_export
from annotation.exports.withdrawal import withdraw_exports
from annotation.models import Export
from jobs.runner import run_job
from tests.factories.privacy import text_of


def withdraw(*conversations):
    return withdraw_exports([each.pk for each in conversations], reason="A mask was added.", actor=None)


def test_only_exports_that_hold_the_conversation_lose_their_file(
    batch, exported, stored_files, django_capture_on_commit_callbacks
):
    of_batch, of_dataset = exported(batch=batch), exported(dataset=batch.dataset)
    with django_capture_on_commit_callbacks(execute=True):
        assert withdraw(batch.dataset.conversations.get(name="c2")) == 1
    assert [path.name for path in stored_files()] == [of_batch.file.name.split("/")[-1]]
    kept = Export.objects.get(pk=of_dataset.pk)
    assert (kept.file.name, kept.sha256) == ("", of_dataset.sha256)


def test_a_withdrawn_export_answers_410_and_one_click_builds_its_successor(
    batch, exported, reader, page_as, api_as, run_jobs
):
    export, page, api = exported("csv", batch=batch), page_as(reader), api_as(reader)
    assert api.post(f"/api/v1/exports/{export.pk}/successor/").status_code == 409
    withdraw(*batch.dataset.conversations.all())
    for response in (page.get(f"/exports/{export.pk}/file/"), api.get(f"/api/v1/exports/{export.pk}/file/")):
        assert (response.status_code, "A mask was added." in response.text) == (410, True)
    assert "Build a successor" in page.get(f"/projects/{export.project_id}/exports/").text

    page.post(f"/exports/{export.pk}/successor/")
    successor = api.post(f"/api/v1/exports/{export.pk}/successor/").json()
    run_jobs()
    assert (Export.objects.count(), successor["batch"], successor["format"]) == (2, batch.pk, "csv")
    assert api.get(f"/api/v1/exports/{successor['id']}/file/").status_code == 200


def test_an_export_that_is_running_does_not_publish_the_old_text(batch, exported, stored_files, monkeypatch):
    take = Contents.take

    def interrupted(contents, *arguments):
        monkeypatch.setattr(Contents, "take", take)
        take(contents, *arguments)
        withdraw(batch.dataset.conversations.get(name="c0"))

    monkeypatch.setattr(Contents, "take", interrupted)
    export = exported(batch=batch)
    assert (bool(export.withdrawn_at), export.file.name, stored_files()) == (True, "", [])


def test_an_export_that_has_not_begun_is_left_to_run(batch):
    export = start_export(batch=batch, format="jsonl", actor=None, enqueue=False)
    assert withdraw(*batch.dataset.conversations.all()) == 0
    run_job(export.job_id)
    assert Export.objects.get().conversation_count == 2


def test_conversations_that_wait_for_review_are_left_out_and_counted(batch, exported, lead, page_as):
    flagged = batch.dataset.conversations.filter(name="c1")
    flagged.update(review="flagged")
    for export, count in ((exported(batch=batch), 1), (exported(dataset=batch.dataset), 2)):
        assert (export.conversation_count, export.left_out_count) == (count, 1)
        assert "of chat 1" not in text_of(export)
    assert "1 conversation was left out" in page_as(lead).get(f"/projects/{batch.project_id}/exports/").text
    assert withdraw(*flagged) == 0
