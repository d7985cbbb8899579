import pytest

from annotation.labelling.assignments import leases
from annotation.models.answers import Annotation, Label
from annotation.models.feed import Change
from annotation.privacy import originals
from annotation.privacy.erasure import conversations, workers
from annotation.privacy.review.conversation import ReviewedConversation
from annotation.workflows.batch_deletion import delete_batch
from annotation.workflows.contributor_erasure import erase_contributor
from datasets.importing import job as importing
from datasets.lifecycle import delete_dataset
from datasets.models import Conversation, Dataset, Original, Turn
from jobs.models import Job
from jobs.runner import run_job, run_to_end
from tests.factories.datasets import add_chats
from tests.factories.exports import exported
from tests.factories.labelling import Tab, enrol
from tests.factories.privacy import chat, imported, notes, notes_batch, places_holding


def herons(number, **fields):
    words = f"Heron {number} wrote a long and unusual letter about the marshes in winter to a@example.org"
    return chat(f"chat-heron-{number:012}", words) | fields


THEIRS = [herons(number, contributor={"id": "person-1234567"}) for number in range(12)]


@pytest.fixture(autouse=True)
def everything_is_large(settings, tmp_path, monkeypatch):
    settings.MEDIA_ROOT = tmp_path / "files"
    monkeypatch.setattr(conversations, "MOST_IN_REQUEST", 0)
    monkeypatch.setattr(workers, "MOST_IN_REQUEST", 0)
    monkeypatch.setattr(originals, "MOST_IN_REQUEST", 0)


def test_it_is_hidden_at_once_and_gone_when_the_job_ends(
    project, lead, page_as, api_as, run_jobs, django_capture_on_commit_callbacks
):
    batch = notes_batch(imported(project, THEIRS), raters=2)
    tab, holding, page, api = Tab.join(batch), Tab.join(batch), page_as(lead), api_as(lead)
    tab.post("flag", kind="other", reason="flagword")
    tab.submit(notes("answerword"))
    export, conversation = exported(batch=batch), tab.assignment.item.conversation

    asked = {"contributor": "person-1234567", "confirm": True}
    with django_capture_on_commit_callbacks(execute=True):
        answer = api.post(f"/api/v1/projects/{project.pk}/erase/", asked, format="json")
    job = Job.objects.get(kind="erase")
    assert (answer.status_code, answer.json()) == (200, {"conversations": 12, "job": job.pk})
    assert Turn.objects.exists()
    assert holding.client.get(holding.address).status_code == 410
    assert leases.claim(enrol(batch)) is None
    assert not Annotation.objects.counted().exists()
    assert page.get(conversation.get_absolute_url()).status_code == 404
    assert page.get(f"/exports/{export.pk}/file/").status_code == 410
    for client, address in [
        (page, batch.get_absolute_url()),
        (page, batch.dataset.get_absolute_url()),
        (api, f"/api/v1/datasets/{batch.dataset_id}/conversations/"),
        (api, f"/api/v1/annotations/?batch={batch.pk}"),
    ]:
        shown = client.get(address)
        assert shown.status_code == 200
        assert not any(word in shown.text.lower() for word in ("heron", "answerword", "flagword"))

    progress = page.get(f"/projects/{project.pk}/erase/").text
    assert ("<progress" in progress, f"job-{job.pk}-cancel" in progress) == (True, False)
    assert api.post(f"/api/v1/jobs/{job.pk}/cancel/").status_code == 409
    assert "Stopping" not in page.post(f"/jobs/{job.pk}/cancel/").text
    run_jobs()
    assert places_holding("heron", "Heron", "answerword", "flagword") == set()
    assert not Conversation.objects.left_out().exists()


def test_after_any_number_of_faults_it_goes_on_where_it_was(project, monkeypatch):
    dataset, empty = imported(project, THEIRS), conversations._empty
    erase_contributor(project, "person-1234567", actor=None)
    job = Job.objects.get(kind="erase")
    with monkeypatch.context() as patch:
        patch.setattr(conversations, "_empty", lambda rows: empty(rows) if job.result == {} else 1 / 0)
        patch.setattr(conversations.Run, "give_way", lambda run: 1 / 0)
        for _ in range(6):
            run_job(job.pk)
            job.refresh_from_db()
    assert (job.state, job.result, "fault" in job.error) == ("queued", {"conversations": 10}, True)
    run_job(job.pk)
    job.refresh_from_db()
    assert (job.state, job.error, dataset.uploads.get().erased_count) == ("done", "", 12)
    assert not Turn.objects.exists()


def test_an_import_under_way_waits_to_learn_what_was_erased(project, monkeypatch):
    imported(project, THEIRS)
    other, release = imported(project, [chat("other", "Something else")]), importing.release_file

    def erase_meanwhile(upload):
        monkeypatch.setattr(importing, "release_file", release)
        erase_contributor(project, "person-1234567", actor=None)
        release(upload)

    monkeypatch.setattr(importing, "release_file", erase_meanwhile)
    assert run_to_end(add_chats(other, [herons(0)]).job).state == "done"
    assert [each.name for each in Conversation.objects.ready()] == ["other"]
    assert other.uploads.latest("pk").kept_out_count == 1


@pytest.mark.parametrize("most_rows", [0, 5000])
def test_chats_stay_out_when_their_batch_and_dataset_are_deleted_before_the_job(
    project, monkeypatch, most_rows
):
    monkeypatch.setattr("datasets.removal.MOST_ROWS_IN_A_REQUEST", most_rows)
    batch = notes_batch(imported(project, THEIRS))
    other = imported(project, [chat("other", "Something else")])
    erase_contributor(project, "person-1234567", actor=None)
    delete_batch(batch, actor=None)
    delete_dataset(batch.dataset, actor=None)
    # The deletions are offered first, as a free process could take them.
    for job in [*Job.objects.filter(state="queued").order_by("-pk")] * 3:
        run_job(job.pk)
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    assert Dataset.all_objects.get() == other
    # With no contributor, so that only each chat's own hashes can tell it.
    assert run_to_end(add_chats(other, [herons(number) for number in range(12)]).job).state == "done"
    assert other.uploads.latest("pk").kept_out_count == 12


def test_purged_originals_cannot_be_read_while_the_job_deletes_them(project, lead, api_as, page_as, run_jobs):
    dataset = imported(project, THEIRS)
    address = f"/api/v1/datasets/{dataset.pk}/originals/purge/"
    answer = api_as(lead).post(address, {"confirm": True}, format="json").json()
    assert answer == {"conversations": 12, "job": Job.objects.get(kind="purge_originals").pk}
    conversation = Conversation.objects.earliest("pk")
    assert originals.read_original(conversation, actor=lead) is None
    assert "a@example.org" not in str(ReviewedConversation(conversation).snapshot())
    assert "<progress" in page_as(lead).get(f"/datasets/{dataset.pk}/originals/").text
    run_jobs()
    assert not Original.objects.exists()


def test_a_busy_workers_words_leave_their_labels_at_once_and_their_drafts_in_a_job(project, run_jobs):
    tab = Tab.join(notes_batch(imported(project, THEIRS)))
    tab.submit(notes("answerword", "groupword"))
    assert workers.erase_worker(tab.assignment.enrolment.annotator, actor=None) == 1
    assert "word" not in str(list(Label.objects.values_list("value")))
    run_jobs()
    assert places_holding("answerword", "groupword") == set()
    assert Change.objects.filter(type="annotation.changed").count() == 1
