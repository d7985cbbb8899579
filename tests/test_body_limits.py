"""No request is read past its route's limit, and only those who may use a route get a larger one."""

import json
from io import BytesIO

import pytest
from django.test import Client
from rest_framework import serializers

from annotation.labelling.batches.credentials import add_script
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.parser import read_scheme
from annotation.schemes.engine.size import AnswersTooLarge, check_size
from common.api.validation import ListField
from tests.factories.labelling import Tab, crd_answers, make_batch, stored_answers
from tests.support.routes import World, all_routes
from turnmark.body_limits import DEFAULT_LIMIT, LARGER_LIMITS, MB


class Unread(BytesIO):
    def read(self, *size):
        raise AssertionError("The body was read.")

    readline = read


def announce(client, address, length, **more):
    body = {
        "wsgi.input": Unread(),
        "CONTENT_LENGTH": str(length),
        "CONTENT_TYPE": "multipart/form-data; boundary=x",
    }
    return client.generic("POST", address, **body | more)


def script_of(batch):
    return Client(headers={"Authorization": f"Bearer {add_script(batch, name='Script', actor=None)[1]}"})


def test_every_route_refuses_a_large_body_unread(project, lead, api_as):
    world, routes = World(project, lead), dict(all_routes())
    assert LARGER_LIMITS.keys() <= routes.keys()
    stranger, page = Client(enforce_csrf_checks=True), Client(enforce_csrf_checks=True)
    page.force_login(lead)
    token = api_as(lead).defaults
    for name, path in routes.items():
        address, is_rest = world.address(name, path), name.startswith("api:")
        refused = announce(stranger, address, DEFAULT_LIMIT + 1)
        if name in LARGER_LIMITS:
            assert refused.status_code == (401 if is_rest else 403), name
            refused = announce(page, address, 2**40, **token)
            is_a_workers = LARGER_LIMITS[name] in (
                LARGER_LIMITS["work:submit"],
                LARGER_LIMITS["checks:survey"],
            )
            assert refused.status_code == (403 if is_a_workers else 413), name
        else:
            assert (refused.status_code, "limit of 1 MB" in refused.text) == (413, True), name
        assert (refused["Content-Type"] == "application/problem+json") == is_rest, name


def test_a_lead_of_another_project_gets_no_larger_limit(client, project, outsider):
    client.force_login(outsider)
    dataset = make_batch(project).dataset
    for address in (f"/datasets/{dataset.pk}/files/", f"/projects/{project.pk}/datasets/new/"):
        assert announce(client, address, 2**30).status_code == 403


def test_a_body_in_chunks_is_read_up_to_the_limit(project):
    batch = make_batch(project)
    script = script_of(batch)
    address = f"/api/v1/assignments/{script.post(f'/api/v1/batches/{batch.pk}/claim/').json()['id']}/submit/"

    def send(stream):
        chunked = {"HTTP_TRANSFER_ENCODING": "chunked", "CONTENT_TYPE": "application/json"}
        return script.generic("POST", address, **chunked, **{"wsgi.input": stream})

    assert send(long := BytesIO(b" " * 3 * MB)).status_code == 413
    assert long.tell() == DEFAULT_LIMIT + 1
    assert send(BytesIO(json.dumps({"answers": crd_answers()}).encode())).json()["state"] == "submitted"


@pytest.mark.parametrize(
    "junk",
    [[{}] * 5000, [{"value": [[]] * 5000}], [{"value": "x" * 500_000}], [{}] * 1_000_000],
    ids=range(4),
)
def test_more_than_the_item_can_have_is_refused_and_the_draft_is_kept(project, junk):
    batch = make_batch(project)
    tab, script = Tab.join(batch), script_of(batch)
    tab.save(tab.draft(crd_answers()))
    held = script.post(f"/api/v1/batches/{batch.pk}/claim/").json()["id"]
    by_rest = script.post(f"/api/v1/assignments/{held}/submit/", {"answers": junk}, "application/json")
    assert [each.status_code for each in (tab.save(tab.draft(junk)), tab.submit(junk), by_rest)] == [413] * 3
    assert tab.assignment.draft == crd_answers()


def test_a_list_of_errors_is_capped(project):
    batch = make_batch(project)
    script = script_of(batch)
    held = script.post(f"/api/v1/batches/{batch.pk}/claim/").json()["id"]
    answers = [{"question": f"q{number}", "value": 1} for number in range(300)]
    problem = script.post(
        f"/api/v1/assignments/{held}/submit/", {"answers": answers}, "application/json"
    ).json()
    assert (len(problem["errors"]), problem["error_count"]) == (100, 302)


@pytest.mark.parametrize(("most", "count"), [(None, 100), (10, 1)])
def test_a_list_field_stops_at_its_length_or_at_a_hundred_errors(most, count):
    with pytest.raises(serializers.ValidationError) as refused:
        ListField(child=serializers.IntegerField(), max_length=most).run_validation(["x"] * 500)
    assert len(refused.value.detail) == count


def test_a_scheme_is_read_only_up_to_so_many_faults():
    reading = read_scheme({"key": "a", "title": "A", "questions": [{}] * 100_000})
    assert (len(reading.faults), reading.is_misshapen) == (2001, True)


def test_a_url_encoded_form_gets_less_room_than_a_multipart_one(project, client, lead):
    batch = make_batch(project, conversations=1, turns=2000)
    tab, form = Tab.join(batch), "application/x-www-form-urlencoded"
    assert tab.client.post(f"{tab.address}submit/", "x" * (MB + 1), form).status_code == 413
    assert tab.post("submit", draft=tab.draft(crd_answers(2000)) + " " * MB).status_code == 200
    client.force_login(lead)
    assert "limit of 4 MB" in client.post(f"/datasets/{batch.dataset_id}/files/", "x" * 5 * MB, form).text


def test_a_long_item_with_every_answer_fits(project):
    tab = Tab.join(make_batch(project, conversations=1, turns=500))
    answers, seconds = crd_answers(500), {str(turn): 1.5 for turn in range(500)}
    assert tab.save(tab.draft(answers, seconds=seconds)).status_code == 204
    assert tab.submit(answers, seconds=seconds).status_code == 200
    assert len(stored_answers(tab.assignment)) == 500


def test_the_longest_texts_and_the_most_spans_fit_and_commas_in_text_are_no_values():
    kinds = {"note": ("text", "é,[{" * 1250), "words": ("spans", [{"start": 0, "end": 1}] * 50)}
    questions = [
        {"key": key, "title": key, "type": kind, "about": "turn"} for key, (kind, _) in kinds.items()
    ]
    scheme = Scheme.model_validate({"key": "notes", "title": "Notes", "questions": questions})
    answers = [
        {"turn": turn, "question": key, "value": kinds[key][1]} for turn in range(500) for key in kinds
    ]
    sent = json.dumps({"answers": answers}, indent=2).encode()
    check_size(sent, scheme, 500)
    with pytest.raises(AnswersTooLarge, match="at most"):
        check_size(sent, scheme, 50)


def test_a_proxy_may_finish_sending_a_refused_body(db, client):
    body = BytesIO(b"x" * (DEFAULT_LIMIT + 1))
    proxied = {"wsgi.input": body, "HTTP_X_FORWARDED_FOR": "127.0.0.1"}
    assert announce(client, "/sign-in/", DEFAULT_LIMIT + 1, **proxied).status_code == 413
    assert body.read() == b""
