"""A batch that is deleted under its workers."""

from django.db import OperationalError
from django.test import Client
from psycopg.errors import DeadlockDetected

from annotation.labelling.batches.credentials import add_script
from annotation.workflows import submit
from annotation.workflows.batch_deletion import delete_batch
from tests.factories.labelling import Tab, crd_answers, make_batch

TOLD = "Its batch has been deleted"


def test_the_page_its_autosave_and_its_submit_are_told(project):
    batch = make_batch(project)
    tab = Tab.join(batch)
    delete_batch(batch, actor=None)
    for response in (tab.client.get(tab.address), tab.save(tab.draft([])), tab.submit(crd_answers())):
        assert (response.status_code, response["Turnmark-Reload"]) == (404, "true")
        assert TOLD in response.text


def test_a_submit_that_is_under_way_is_told_on_the_page_and_over_rest(project, monkeypatch):
    batch, other, check = make_batch(project), make_batch(project), submit._checked
    script = Client(headers={"authorization": f"Bearer {add_script(other, name='S', actor=None)[1]}"})
    tab, claimed = Tab.join(batch), script.post(f"/api/v1/batches/{other.pk}/claim/").json()

    def delete_meanwhile(sheet, answers):
        checked = check(sheet, answers)
        delete_batch(type(batch).objects.get(pk=sheet.batch.pk), actor=None)
        return checked

    monkeypatch.setattr(submit, "_checked", delete_meanwhile)
    address, body = f"/api/v1/assignments/{claimed['id']}/submit/", {"answers": crd_answers()}
    for response in (tab.submit(crd_answers()), script.post(address, body, content_type="application/json")):
        assert response.status_code == 404
        assert TOLD in response.text


def test_someone_elses_work_is_not_said_to_be_deleted(project):
    batch = make_batch(project)
    assert TOLD not in Tab.join(batch).client.get(Tab.join(batch).address).text


def test_a_deadlock_is_not_reported_as_a_lost_database(project, monkeypatch):
    def clash(*arguments):
        raise OperationalError from DeadlockDetected()

    tab = Tab.join(make_batch(project))
    tab.client.raise_request_exception = False
    monkeypatch.setattr(submit, "_checked", clash)
    response = tab.submit(crd_answers())
    assert response.status_code == 503
    assert "clashed with another change" in response.text
    assert "cannot reach" not in response.text
