import pytest

from datasets.importing import create_dataset


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "stored"


@pytest.fixture
def dataset(project):
    return create_dataset(project=project, name="Chats", masking="patterns", actor=None)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr("datasets.chunks.CHUNK_CONVERSATIONS", 2)


@pytest.fixture
def second_lead(project, outsider):
    project.memberships.create(user=outsider, role="lead", privacy=True)
    return outsider
