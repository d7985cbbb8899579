from importlib import import_module

import pytest
from django.apps import apps

from accounts.models import AuditEvent
from annotation.llm.endpoints.client import ModelFailure, Usage, complete, stream
from annotation.llm.endpoints.services import uses_of
from annotation.llm.endpoints.transport import completions_url
from annotation.models.llm import Endpoint, ModelRun, Probe
from datasets.models import Dataset
from tests.factories.collections import make_role_play
from tests.stand_ins.models import KEY, Fault, Raw, Say

ASK = [{"role": "user", "content": "my secret"}]


@pytest.fixture
def server(model_server):
    return model_server


def test_a_reply_comes_whole_or_streamed(server, project):
    endpoint = server.endpoint(project)
    server.script(Say("One\u2028two three", "length"), Say("Fine", usage=False))
    *pieces, reply = stream(endpoint, ASK)
    assert "".join(pieces) == reply.text == "One\u2028two three"
    assert reply.is_cut_off
    assert reply.usage == Usage(2, 3)
    assert complete(endpoint, ASK, schema={"type": "object"}).usage.is_estimated
    assert server.requests[1]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert server.keys == [f"Bearer {KEY}"] * 2


@pytest.mark.parametrize("call", [complete, lambda *args, **options: list(stream(*args, **options))])
def test_faults_are_told_apart_and_quote_nothing(server, project, call):
    endpoint = server.endpoint(project)
    for step, expected in [
        (Fault(429, message="my secret", headers={"Retry-After": "7"}), ("rate_limited", True, 7)),
        (Fault(503, headers={"retry-after-ms": "500", "Retry-After": "7"}), ("busy", True, 0.5)),
        (Fault(429, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), ("rate_limited", True, 0)),
        (Fault(429, "insufficient_quota"), ("quota", False, None)),
        (Fault(500, "exceed_context_size_error", "my secret"), ("too_long", False, None)),
        (Fault(401, message="my secret"), ("key", False, None)),
        (Fault(404), ("not_found", False, None)),
        (Say("my secret", then="break"), ("broken", True, None)),
        (Say("my secret", then="error"), ("busy", True, None)),
        (Say(None), ("empty", True, None)),
        (Say(None, "length"), ("cut_off", False, None)),
        (Raw(b'{"choices": []}'), ("empty", True, None)),
        (Raw(b"<p>my secret"), ("refused", False, None)),
        (Say("my secret", then="hang"), ("timeout", True, None)),
    ]:
        server.script(step)
        with pytest.raises(ModelFailure) as caught:
            call(endpoint, ASK, timeout=0.3 if expected[0] == "timeout" else 20)
        assert (caught.value.kind, caught.value.is_passing, caught.value.retry_after) == expected
        assert "secret" not in str(caught.value)


def test_nothing_is_sent_past_the_context_or_without_leave(server, project, settings):
    endpoint = server.endpoint(project, context_size=256)
    with pytest.raises(ModelFailure, match="too long"):
        complete(endpoint, ASK, max_tokens=255)
    settings.ALLOW_PRIVATE = []
    with pytest.raises(ModelFailure, match="TURNMARK_ALLOW_PRIVATE"):
        complete(endpoint, ASK, max_tokens=9)
    assert not server.requests


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/chat/completions"])
def test_an_address_may_be_given_in_any_usual_form(path):
    assert completions_url(f"https://model.invalid{path}") == "https://model.invalid/v1/chat/completions"


def test_the_page_never_shows_the_key_or_sends_it_elsewhere(server, project, lead, page_as):
    page, home = page_as(lead), f"/projects/{project.pk}/endpoints/"
    form = {"name": "Small", "base_url": server.url, "model": "m", "input_price": 1, "output_price": 2}
    seen = page.post(home, form | {"key": KEY}, follow=True).text
    address = Endpoint.objects.get().get_absolute_url()
    seen += page.post(home, form | {"key": KEY}).text
    seen += page.post(address, form | {"base_url": f"{server.url}/other"}).text
    assert list(page.post(home, form | {"base_url": "nowhere"}).context["form"].errors) == ["base_url"]
    assert "already has a model" in seen
    assert "never sent to a new address" in seen
    page.post(address, form | {"name": "Tiny"})
    assert "Tiny answered" in page.post(f"{address}test/", follow=True).text
    assert set(server.keys) == {f"Bearer {KEY}"}
    assert KEY not in seen + str([*Endpoint.objects.values(), *AuditEvent.objects.values()])
    page.post(f"{address}remove/")
    assert not Endpoint.objects.exists()


def test_rest_adds_tests_changes_and_removes(server, project, lead, api_as):
    api = api_as(lead)
    sent = {"name": "Small", "base_url": server.url, "model": "m", "key": KEY, "is_free": True}
    added = api.post(f"/api/v1/projects/{project.pk}/endpoints/", sent, format="json")
    assert KEY not in added.text
    address = f"/api/v1/endpoints/{added.json()['id']}/"
    assert api.post(f"{address}test/").json()["model"] == "m"
    moved = {"base_url": f"{server.url}/other"}
    assert api.patch(address, moved, format="json").status_code == 409
    assert api.patch(address, moved | {"key": ""}, format="json").json()["has_key"] is False
    assert api.post(f"{address}test/").status_code == 409
    assert server.keys[-1] is None
    assert api.delete(address).status_code == 204


@pytest.mark.parametrize(
    ("prices", "is_free"),
    [
        ({}, None),
        ({"input_price": 1}, None),
        ({"input_price": 0, "output_price": 0, "is_free": False}, None),
        ({"input_price": 1, "output_price": 1, "is_free": True}, None),
        ({"input_price": 0, "output_price": 2}, False),
        ({"input_price": 0, "output_price": 0}, True),
        ({"is_free": True}, True),
    ],
)
def test_a_model_has_prices_or_is_said_to_be_free(server, project, lead, api_as, prices, is_free):
    sent = {"name": "Small", "base_url": server.url, "model": "m", **prices}
    answer = api_as(lead).post(f"/api/v1/projects/{project.pk}/endpoints/", sent, format="json")
    assert (answer.status_code, answer.json().get("is_free")) == (409 if is_free is None else 201, is_free)


def test_a_model_stored_without_prices_is_not_called_until_it_has_some(server, project, lead, page_as):
    endpoint, page = server.endpoint(project, is_free=False), page_as(lead)
    address = endpoint.get_absolute_url()
    seen = page.post(f"{address}test/", follow=True).text
    assert "has no prices" in seen
    assert "Needs prices" in seen
    assert not server.requests
    form = {"name": "Small", "base_url": server.url, "model": "m"}
    assert "Give both prices" in page.post(address, form | {"input_price": 0, "output_price": 0}).text
    page.post(address, form | {"is_free": "on"})
    assert "Small answered" in page.post(f"{address}test/", follow=True).text


def test_the_upgrade_takes_as_free_only_what_has_no_key_and_no_price(server, project):
    server.endpoint(project, name="Own", sealed_key="", is_free=False)
    server.endpoint(project, name="Keyed", is_free=False)
    server.endpoint(project, name="Priced", sealed_key="", output_price=1)
    import_module("annotation.migrations.0010_what_a_model_server_takes").mark_free(apps, None)
    assert [each.name for each in Endpoint.objects.filter(is_free=True)] == ["Own"]


def test_changes_that_would_idle_a_cap_or_fill_the_context_are_refused(server, project, lead, api_as):
    api, address = api_as(lead), f"/api/v1/endpoints/{server.endpoint(project).pk}/"
    moved = {"base_url": f"{server.url}/other", "key": KEY}
    for changes, status in [
        ({"thinking_tokens": 4096, "context_size": 4096}, 409),
        (moved, 409),
        (moved | {"input_price": 1, "output_price": 2}, 200),
        ({"input_price": 0}, 200),
        ({"output_price": 0}, 409),
    ]:
        assert api.patch(address, changes, format="json").status_code == status, changes
    assert not Endpoint.objects.get().is_free


def test_a_model_in_use_is_removed_only_after_a_warning(server, project, lead, page_as, api_as):
    dataset = Dataset.objects.create(project=project, name="Chats")
    first, second = (server.endpoint(project, name=name) for name in "AB")
    for endpoint in (first, second):
        Probe.objects.create(
            dataset=dataset, endpoint=endpoint, framings=[], samples=2, temperature=1, max_tokens=9
        )
    page, address = page_as(lead), f"{first.get_absolute_url()}remove/"
    assert "of the dataset “Chats”" in page.post(address, follow=True).text
    api, resource = api_as(lead), f"/api/v1/endpoints/{second.pk}/"
    refused = api.delete(resource)
    assert (refused.status_code, "Chats" in refused.text, Endpoint.objects.count()) == (409, True, 2)
    page.post(address, {"confirm": "true"})
    api.delete(f"{resource}?confirm=true")
    assert (Endpoint.objects.count(), Probe.objects.count()) == (0, 2)


def test_a_study_and_a_run_count_as_uses(server, project, lead):
    batch = make_role_play(project, lead, server).collection.study.batch
    endpoint = Endpoint.objects.get()
    run = ModelRun.objects.create(batch=batch, endpoint=endpoint, spending_cap=1)
    study, *_conditions, labelling = uses_of(endpoint)
    assert f"of the study “{batch}”" in study.name
    assert labelling.url == run.get_absolute_url()
