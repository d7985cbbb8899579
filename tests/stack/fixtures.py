"""Session fixtures for real servers and a real browser."""

import gc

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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
        if STACK_FIXTURES.intersection(item.fixturenames):
            item.add_marker("stack")


def pytest_collection_finish():
    # Or each full collection would walk all the loaded code and every collected test.
    gc.freeze()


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
