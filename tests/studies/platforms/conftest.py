import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.studies.platforms import signed_links, verification
from tests.factories.platforms import HEADER, LATER
from tests.factories.studies import make_study
from tests.stand_ins.prolific import STUDY_ID


@pytest.fixture(autouse=True)
def files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path


@pytest.fixture
def study(project):
    on_prolific = {"platform": "prolific", "platform_study_id": STUDY_ID}
    return make_study(project, conversations=2, raters=3, quota_turns=4, reward=2, **on_prolific)


@pytest.fixture
def upload(api):
    def send(study, *statuses, text=None, name="export.csv", **more):
        """Row N is the submission sN of the person pN. None leaves it out."""
        rows = [f"s{n},p{n},{status},{LATER},,31\n" for n, status in enumerate(statuses) if status]
        file = SimpleUploadedFile(name, (text or HEADER + "".join(rows)).encode())
        return api.post(
            reverse("api:submissions_file", args=[study.pk]), {"file": file, **more}, format="multipart"
        )

    return send


@pytest.fixture
def site(request, monkeypatch):
    monkeypatch.setattr(signed_links, "KEY_SETS", {})
    monkeypatch.setattr(verification, "_resting_until", {})
    monkeypatch.setattr(verification, "_children", set())
    return request.getfixturevalue("prolific")
