from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.db import connection

from accounts.models import AuditEvent, Project
from annotation.exports.release_withdrawal import withdraw_release
from annotation.labelling.assignments import leases
from annotation.labelling.batches.credentials import add_script
from annotation.labelling.batches.lifecycle import update_batch
from annotation.labelling.batches.progress import progress_of, ratings_of
from annotation.models import Enrolment
from annotation.privacy.erasure.conversations import erase_conversation
from annotation.workflows import submit
from common.refusal import Refusal
from datasets.importing import add_file
from datasets.models import Conversation
from tests.factories.datasets import add_chats, stored_files
from tests.factories.exports import exported
from tests.factories.labelling import Tab, enrol, fresh, stored_answers
from tests.factories.privacy import chat, imported, notes, notes_batch, places_holding, text_of
from tests.support.routes import World

CHATS = [chat(f"chat-{word}", f"The {word} wrote to a@example.org") for word in ("heron", "otter", "stoat")]


@pytest.fixture(autouse=True)
def own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


@pytest.fixture
def batch(project):
    return notes_batch(imported(project, CHATS), raters=2)


def test_an_erased_conversation_leaves_the_database_search_and_exports(batch, lead, page_as, committing):
    tab, page = Tab.join(batch), page_as(lead)
    tab.post("flag", kind="other", reason="flagword")
    tab.submit(notes("answerword", "groupword"))
    conversation, export = tab.assignment.item.conversation, exported(batch=batch)
    word, address = conversation.name.removeprefix("chat-"), f"/conversations/{conversation.pk}/erase/"
    assert page.post(address).status_code == 422
    with committing():
        assert page.post(address, {"confirm": "on"}).status_code == 302
    assert places_holding(word, "flagword", "answerword", "groupword") == set()
    assert page.get(conversation.get_absolute_url()).status_code == 404
    assert page.get(f"/exports/{export.pk}/file/").status_code == 410
    assert AuditEvent.objects.get(action="conversation.erased").actor == lead
    successor = exported(batch=batch)
    assert (successor.conversation_count, successor.left_out_count) == (2, 0)


def test_a_batch_goes_on_without_it_and_workers_keep_their_counts(batch, lead, page_as):
    done, holding = Tab.join(batch), Tab.join(batch)
    done.submit(notes())
    erase_conversation(holding.assignment.item.conversation, actor=None)
    assert Enrolment.objects.get(pk=done.assignment.enrolment_id).submitted == 1

    assert holding.save(holding.draft(notes("lateword"))).has_header("Turnmark-Reload")
    assert holding.submit(notes("lateword"))["HX-Redirect"] == holding.address
    notice = holding.client.get(holding.address)
    assert (notice.status_code, "has been removed" in notice.text) == (410, True)
    assert places_holding("lateword") == set()

    update_batch(batch, actor=None, raters=3)
    assert (progress_of(batch).wanted, progress_of(batch).filled) == (6, 0)
    for worker in (done.assignment.enrolment, holding.assignment.enrolment, enrol(batch)):
        while assignment := leases.claim(fresh(worker)):
            submit.submit(assignment, notes())
    progress = progress_of(batch)
    assert (progress.filled, progress.complete, ratings_of([batch])[0][1].wanted) == (6, 2, 6)
    assert page_as(lead).get(batch.get_absolute_url()).status_code == 200


def test_a_submit_that_was_on_its_way_stores_nothing(batch, api_as):
    assignment = leases.claim(enrol(batch))
    erase_conversation(fresh(assignment.item.conversation), actor=None)
    with pytest.raises(Refusal, match="has been erased"):
        submit.submit(assignment, [])
    with pytest.raises(Refusal, match="has been erased"):
        submit.skip(assignment, "lateword")
    api = api_as(assignment.enrolment.annotator)
    response = api.post(f"/api/v1/assignments/{assignment.pk}/skip/", {"reason": "lateword"})
    assert (response.status_code, places_holding("lateword")) == (409, set())
    assert api.post(f"/api/v1/batches/{batch.pk}/claim/").json()["id"] != str(assignment.pk)


def test_a_batch_whose_conversations_are_all_erased_still_shows(batch, lead, page_as):
    for conversation in batch.dataset.conversations.all():
        erase_conversation(conversation, actor=None)
    page = page_as(lead)
    for address in (batch, batch.dataset, batch.project):
        assert page.get(address.get_absolute_url()).status_code == 200
    assert page.get(f"/batches/{batch.pk}/preview/", follow=True).status_code == 200


@pytest.mark.parametrize("erased", [["chat-otter"], [each["id"] for each in CHATS]])
def test_the_same_file_does_not_bring_it_back_into_any_dataset(project, erased):
    dataset = imported(project, CHATS)
    for conversation in dataset.conversations.filter(name__in=erased):
        erase_conversation(conversation, actor=None)
    again = add_chats(dataset, CHATS)
    assert (again.job.state, again.notes.filter(message__contains="was erased").count()) == (
        "done",
        len(erased),
    )
    assert imported(project, CHATS).conversations.count() == 3 - len(erased)
    assert places_holding("otter") == set()


@pytest.mark.parametrize("who", ["p-4", "17", "ida@example.org"])
def test_a_person_is_erased_from_every_dataset_of_the_project(project, outsider, lead, page_as, who):
    chats = [chat("c1", "heron", contributor={"id": who}), chat("c2", "otter", contributor={"id": "p-5"})]
    first, _second = imported(project, chats), imported(project, chats)
    elsewhere = imported(outsider.memberships.get().project, chats)
    page, address = page_as(lead), f"/projects/{project.pk}/erase/"
    assert page.post(address, {"contributor": "nobody"}).status_code == 422
    shown = first.conversations.get(name="c1").contributor["id"]
    assert "Erase 2 conversations" in page.post(address, {"contributor": shown}).text
    assert page.post(address, {"contributor": who, "erase": ""}).status_code == 422
    page.post(f"/datasets/{first.pk}/originals/purge/", {"confirm": "on"})
    assert page.post(address, {"contributor": who, "erase": "", "confirm": "on"}).status_code == 302
    assert Conversation.objects.ready().get(name="c1").dataset == elsewhere
    assert Conversation.objects.ready().filter(name="c2").count() == 3
    assert AuditEvent.objects.get(action="contributor.erased").details == {"conversations": 2}


def test_a_workers_words_go_and_their_work_stays(batch, lead, api_as, committing):
    worker, _token = add_script(batch, name="nameword", actor=lead)
    Tab.join(batch).submit(notes("otherword"))
    first = leases.claim(fresh(worker))
    submit.flag(first, kind="other", reason="flagword")
    submit.submit(first, notes("oldword", age=47))
    submit.submit(fresh(first), notes("newword", "groupword", age=47))
    submit.skip(leases.claim(fresh(worker)), "skipword")
    export = exported(batch=batch)
    with committing():
        response = api_as(lead).post(f"/api/v1/workers/{worker.pk}/erase/", {"confirm": True})
    assert response.json() == {"conversations": 1}
    assert places_holding("nameword", "flagword", "oldword", "newword", "groupword", "skipword") == set()
    assert [answer["value"] for answer in stored_answers(first)] == [True, [{"grave": False}]]
    assert fresh(first).draft == stored_answers(first)
    assert (fresh(worker).submitted, bool(fresh(export).withdrawn_at)) == (1, True)
    assert "otherword" in text_of(exported(batch=batch))


def test_a_lead_deletes_a_project_after_typing_its_name(project, lead, outsider, page_as, api_as, committing):
    World(project, lead)
    page, address = page_as(lead), f"/projects/{project.pk}/delete/"
    assert page.post(address, {"name": "Another study"}).status_code == 422
    assert api_as(lead).post(f"/api/v1{address}", {"name": "No"}).status_code == 422
    job = project.jobs.first()
    project.jobs.filter(pk=job.pk).update(state="running")
    assert "is running" in page.post(address, {"name": project.name}).text
    project.jobs.update(state="done")
    assert "Withdraw it first" in page.post(address, {"name": project.name}).text
    with committing():
        for release in project.releases.all():
            withdraw_release(release, actor=lead)
    add_file(project.datasets.first(), ContentFile(b"heron", name="waits.jsonl"), actor=None, enqueue=False)
    with committing():
        assert page.post(address, {"name": project.name}).status_code == 302
    assert (places_holding("heron"), stored_files()) == (set(), [])
    assert Project.objects.get().name == "Another study"
    assert AuditEvent.objects.get(action="project.deleted").actor == lead


@pytest.mark.skipif(connection.vendor != "sqlite", reason="Postgres' files are not ours to read.")
@pytest.mark.django_db(transaction=True)
def test_sqlites_own_files_keep_no_copy(project):
    def files():
        name = Path(connection.settings_dict["NAME"])
        return b"".join(path.read_bytes() for path in name.parent.glob(f"{name.name}*"))

    dataset = imported(project, [chat("c1", "pinemarten a@example.org " * 900), chat("c2")])
    assert b"pinemarten" in files()
    erase_conversation(dataset.conversations.get(name="c1"), actor=None)
    assert b"pinemarten" not in files()
