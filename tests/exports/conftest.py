import pytest

from tests.factories import exports
from tests.factories.datasets import make_dataset
from tests.factories.labelling import annotate, bare_batch


@pytest.fixture(autouse=True)
def stored_files(settings, tmp_path):
    """Lists what is in the storage."""
    settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: sorted(path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file())


@pytest.fixture
def batch(project):
    """Two conversations with three ratings each, in a dataset of three."""
    dataset = make_dataset(project)
    chosen = list(dataset.conversations.order_by("pk")[:2])
    batch = bare_batch(dataset, chosen)
    for conversation in chosen:
        for annotator in ("a-1", "a-2", "a-3"):
            annotate(conversation, annotator, batch=batch)
    return batch


@pytest.fixture
def exported(db):
    return exports.exported
