"""Session fixtures for real servers and a real browser, and the choice of tests for each pass."""

import os

import pytest

from tests.needs import missing
from tests.stack import Postgres, Redis, Server, find_chromium

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
STACK_FIXTURES = {"embedded_server", "production_server", "postgres"}
DATABASE_FIXTURES = {"db", "transactional_db", "live_server", "django_db_setup"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if STACK_FIXTURES.intersection(item.fixturenames):
            item.add_marker("stack")
    # scripts/test runs two passes side by side. The second repeats what the database could change, and
    # takes over the tests of whole servers, so that the two end at about the same time.
    belongs = {
        "first": lambda item: not is_of_a_server(item),
        "second": lambda item: is_of_a_server(item) or depends_on_database(item),
    }.get(os.environ.get("TEST_PASS"))
    if belongs:
        config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
        items[:] = filter(belongs, items)


def is_of_a_server(item):
    markers = {marker.name for marker in item.iter_markers()}
    return "stack" in markers and ("browser" not in markers or item.path.name == "test_whole_job.py")


def depends_on_database(item):
    markers = {marker.name for marker in item.iter_markers()}
    uses_database = "django_db" in markers or bool(DATABASE_FIXTURES.intersection(item.fixturenames))
    return uses_database and not markers & {"stack", "browser"}


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.find():
        missing("Postgres")
    with Postgres() as service:
        yield service


@pytest.fixture(scope="session")
def embedded_server():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def production_server(postgres):
    if not Redis.find():
        missing("Redis")
    database_url = postgres.new_database("production")
    with Redis() as broker, Server(DATABASE_URL=database_url, REDIS_URL=broker.url) as server:
        yield server


@pytest.fixture(scope="session")
def browser():
    chromium = find_chromium()
    if not chromium:
        missing("Chromium")
    from playwright.sync_api import sync_playwright

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright leaves an event loop running in this thread, and Django would take that for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        launched = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield launched
        launched.close()
