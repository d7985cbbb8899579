import pytest

from annotation.llm import request_pool
from tests.factories.llm import obey


@pytest.fixture
def server(model_server, monkeypatch):
    monkeypatch.setattr(request_pool, "FIRST_WAIT_SECONDS", 0)
    model_server.answer = obey
    return model_server
