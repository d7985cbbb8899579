from types import SimpleNamespace

import httpx
import pytest
from django.test import Client as Browser

from turnmark.client import Client, connection


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    waits = []
    monkeypatch.setattr(connection, "time", SimpleNamespace(sleep=waits.append, time=lambda: 1_700_000_000))
    return waits


@pytest.fixture
def connect(run_jobs, settings, tmp_path):
    """A client of the real routes, in this process. Queued jobs run whenever one is polled."""
    settings.MEDIA_ROOT = tmp_path / "stored"

    def answer(request):
        if "/jobs/" in request.url.path:
            run_jobs()
        kind = request.headers.get("Content-Type", "")
        path = request.url.raw_path.decode()
        reply = Browser().generic(request.method, path, request.read(), kind, headers=dict(request.headers))
        return httpx.Response(reply.status_code, headers=dict(reply.headers), content=reply.getvalue())

    return lambda token: Client("http://testserver", token, transport=httpx.MockTransport(answer))
