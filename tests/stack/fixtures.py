"""Session fixtures for the test database, real servers and a real browser."""

import gc
import os
from contextlib import ExitStack

import pytest
from django.db import connection

from tests.stack import Postgres, Redis, Server, find_chromium
from tests.stack.migrated import SQLITE_FILE, copy_sqlite, postgres_copy
from tests.support.needs import missing

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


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
def django_db_setup(request, django_test_environment, django_db_blocker, django_db_use_migrations):
    """In place of pytest-django's, which would migrate in every process."""
    if not django_db_use_migrations:
        yield request.getfixturevalue("django_db_setup")
        return
    name = connection.settings_dict["TEST"]["NAME"]
    with ExitStack() as stack:
        if connection.vendor == "sqlite":
            copy_sqlite(name)
        else:
            stack.enter_context(postgres_copy(os.environ["TEST_DATABASE_URL"], name))
        with django_db_blocker.unblock():
            connection.close()
        connection.settings_dict["NAME"] = name
        yield
        with django_db_blocker.unblock():
            connection.close()


@pytest.fixture(scope="session")
def migrated_postgres(request):
    """`migrated_postgres(name)` gives the URL of a new database that has Turnmark's tables."""
    server = os.environ.get("TEST_POSTGRES_SERVER") or request.getfixturevalue("postgres").url
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(postgres_copy(server, f"turnmark_{name}_{os.getpid()}"))


@pytest.fixture(scope="session")
def embedded_server():
    server = Server()
    copy_sqlite(server.data / SQLITE_FILE)
    with server:
        yield server


@pytest.fixture(scope="session")
def production_server(migrated_postgres):
    if not Redis.find():
        missing("Redis")
    database_url = migrated_postgres("production")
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
