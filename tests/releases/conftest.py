import pytest

from tests.factories.exports import make_release
from tests.factories.labelling import enrol, label_next, make_batch


@pytest.fixture
def batch(project):
    batch = make_batch(project, raters=1)
    worker = enrol(batch)
    while label_next(worker):
        pass
    return batch


@pytest.fixture
def release(batch):
    release = make_release(batch)
    assert release.state == "published", (release.error, release.findings)
    return release
