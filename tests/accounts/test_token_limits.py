import socket
import time

import pytest
from django.urls import reverse
from django.utils import timezone

from accounts.api import throttling
from accounts.models import ApiToken
from accounts.tokens import issue_token, revoke_token

ME = "/api/v1/me/"


def test_a_read_only_token_from_the_page_changes_nothing_and_expires(lead, page_as, api_as):
    page = page_as(lead).post(
        reverse("accounts:create_token"), {"purpose": "Pull", "read_only": "on", "days": 2}
    )
    api = api_as(page.context["new_token"])
    assert api.get(ME).status_code == 200
    for address in ("projects/", "tokens/", "batches/1/claim/"):
        assert api.post(f"/api/v1/{address}", {"name": "New"}).json()["detail"] == "This token is read-only."
    assert (ApiToken.objects.get().expires_at - timezone.now()).days == 1
    ApiToken.objects.update(expires_at=timezone.now())
    reply = api.get(ME)
    assert (reply.status_code, "expired" in reply.json()["detail"]) == (401, True)


def test_a_token_made_by_rest_ends_with_its_maker(lead, api_as):
    api = api_as(issue_token(lead, name="Maker", days=1))
    maker = ApiToken.objects.get()
    made = api.post("/api/v1/tokens/", {"name": "Made", "read_only": False, "days": 9}).json()
    assert ApiToken.objects.get(pk=made["id"]).expires_at == maker.expires_at
    assert api_as(made["token"]).post("/api/v1/tokens/", {"name": "Third"}).status_code == 409
    revoke_token(maker, actor=lead)
    assert api_as(made["token"]).get(ME).status_code == 401


@pytest.fixture
def two_a_minute(settings, tmp_path, monkeypatch):
    settings.RATE_LIMIT, settings.DATA_DIR = 2, tmp_path
    monkeypatch.setattr(throttling.TokenThrottle, "resting_until", 0.0)


def test_each_token_has_its_own_limit(lead, api_as, two_a_minute, monkeypatch, django_assert_num_queries):
    api, now = api_as(lead), time.time()
    monkeypatch.setattr(throttling.time, "time", lambda: now)
    api.get(ME)
    with django_assert_num_queries(1):
        assert api.get(ME).status_code == 200
    now += 20.5
    reply = api.get(ME)
    assert (reply.json()["status"], reply["Retry-After"]) == (429, "40")
    assert reply["Content-Type"] == "application/problem+json"
    assert api_as(lead).get(ME).status_code == 200
    now += 40
    assert api.get(ME).status_code == 200


def test_requests_pass_while_redis_is_down(lead, api_as, two_a_minute, settings, caplog):
    api = api_as(lead)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.REDIS_URL = f"redis://127.0.0.1:{deaf.getsockname()[1]}/0"
        assert [api.get(ME).status_code for _ in range(4)] == [200] * 4
    assert caplog.text.count("Rate limits are off") == 1
