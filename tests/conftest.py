"""The standing cast: a project with a member in each role, and an outsider who leads another."""

from pathlib import Path

import pytest
from django.test import Client
from rest_framework.test import APIClient

from accounts.models import Annotator, Project, User
from accounts.tokens import issue_token
from jobs.models import Job
from jobs.runner import run_job
from tests.consumers.environment import Unbuildable, ensure_environment
from tests.factories.accounts import add_member
from tests.support.needs import missing

pytest_plugins = [
    "tests.stack.fixtures",
    "tests.stack.selection",
    "tests.stand_ins.mail",
    "tests.stand_ins.models",
    "tests.stand_ins.prolific",
]


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        missing("The public test data in ../shared")
    return folder


@pytest.fixture(scope="session")
def name_model():
    """The name model's folder. The first use on a machine downloads it."""
    from datasets.masking.model import ModelUnavailable, ensure_model

    try:
        return ensure_model()
    except ModelUnavailable:
        missing("The name model")


@pytest.fixture(scope="session")
def consumer_python():
    """The Python of an environment with Hugging Face's `datasets` and other libraries that open exports."""
    try:
        return ensure_environment()
    except Unbuildable as error:
        missing(f"The environment that opens exports ({error})")


@pytest.fixture
def project(db):
    return Project.objects.create(name="Role-play study")


@pytest.fixture
def lead(project):
    return add_member(project, "lead", privacy=True)


@pytest.fixture
def reviewer(project):
    return add_member(project, "reviewer")


@pytest.fixture
def annotator_member(project):
    return add_member(project, "annotator")


@pytest.fixture
def reader(project):
    return add_member(project, "reader")


@pytest.fixture
def outsider(db):
    return add_member(Project.objects.create(name="Another study"), "lead")


@pytest.fixture
def page_as(db):
    """A browser signed in as the user."""

    def sign_in(user):
        client = Client()
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def api_as(db):
    """A REST client with the token of a user or an annotator, or with the token given."""

    def authorise(owner):
        token = issue_token(owner, name="test") if isinstance(owner, User | Annotator) else owner
        return APIClient(HTTP_AUTHORIZATION=f"Bearer {token}")

    return authorise


@pytest.fixture
def api(api_as, lead):
    return api_as(lead)


@pytest.fixture
def run_jobs(db):
    """Stands in for the Celery worker: runs what is queued, oldest first."""

    def run():
        for job in Job.objects.filter(state="queued").order_by("pk"):
            run_job(job.pk)

    return run
