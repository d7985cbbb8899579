import pytest

from annotation.labelling.batches.lifecycle import pause_batch
from annotation.models import Annotation, Assignment, Flag
from tests.factories.labelling import crd_answers, enrol, make_batch, stored_answers


@pytest.fixture
def batch(project):
    return make_batch(project, conversations=1, meta=lambda number: {"model": "secret-model"})


@pytest.fixture
def script(batch, api_as):
    return api_as(enrol(batch).annotator)


def claim(script, batch):
    return script.post(f"/api/v1/batches/{batch.pk}/claim/")


def send(script, assignment_id, action, body):
    return script.post(f"/api/v1/assignments/{assignment_id}/{action}/", body)


def test_a_script_claims_submits_and_runs_out(script, batch):
    item = claim(script, batch).json()
    assert item["scheme"] == "crd"
    assert [question["key"] for question in item["questions"]] == ["motive", "naturalness"]
    assert [turn["role"] for turn in item["conversation"]["turns"]] == ["user", "assistant"]
    assert (item["conversation"]["meta"], item["conversation"]["annotations"]) == ({}, [])
    assert item["conversation"]["id"] != "c0"
    for _ in range(2):
        response = send(script, item["id"], "submit", {"answers": crd_answers()[::-1]})
        assert response.json() == {"id": item["id"], "state": "submitted", "is_surplus": False}
    assert stored_answers(item["id"]) == crd_answers()
    assert Annotation.objects.count() == 1
    assert claim(script, batch).status_code == 204


def test_submitting_claims_nothing(project, api_as):
    batch = make_batch(project)
    script = api_as(enrol(batch).annotator)
    send(script, claim(script, batch).json()["id"], "submit", {"answers": crd_answers()})
    assert Assignment.objects.count() == 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"answers": crd_answers(motive="sneeze")}, "`motive` on turn 0 must be one of convo"),
        ({"answers": crd_answers()[:1]}, "`naturalness` on turn 1 needs an answer"),
        ({"answers": [*crd_answers(), {"turn": 0, "question": "mood", "value": 1}]}, "not a question"),
        ({"answers": crd_answers(3)}, "needs a `turn` from 0 to 1"),
        ({}, "`answers` must be a list"),
        ([], "`answers` must be a list"),
    ],
)
def test_an_answer_outside_the_scheme_is_refused(script, batch, body, words):
    response = send(script, claim(script, batch).json()["id"], "submit", body)
    assert (response.status_code, response["Content-Type"]) == (422, "application/problem+json")
    assert words in response.json()["detail"]
    assert not Annotation.objects.exists()


def test_skip_and_flag(script, batch):
    held = claim(script, batch).json()["id"]
    assert send(script, held, "skip", {}).status_code == 422
    assert send(script, held, "flag", {"kind": "personal_data", "reason": "Turn 1"}).status_code == 204
    assert send(script, held, "skip", {"reason": "Flagged"}).json()["state"] == "skipped"
    assert Flag.objects.get().kind == "personal_data"
    assert claim(script, batch).status_code == 204


def test_a_paused_batch_is_told_apart_from_a_finished_one(script, batch):
    pause_batch(batch, actor=None)
    assert claim(script, batch).status_code == 409


def test_a_token_works_only_in_its_own_batch_and_on_its_own_items(project, script, batch, api_as, lead):
    assert claim(script, make_batch(project)).status_code == 404
    held = claim(script, batch).json()["id"]
    for other in (api_as(enrol(batch).annotator), api_as(lead)):
        assert send(other, held, "submit", {"answers": crd_answers()}).status_code == 404


def test_a_member_labels_with_their_own_token_and_a_reader_cannot(batch, api_as, annotator_member, reader):
    member = api_as(annotator_member)
    assert (
        send(member, claim(member, batch).json()["id"], "submit", {"answers": crd_answers()}).status_code
        == 200
    )
    assert claim(api_as(reader), batch).status_code == 404
