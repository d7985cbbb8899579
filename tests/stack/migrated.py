"""Migrating from nothing takes ten seconds, so it is done once for each set of migrations, and copied."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from filelock import FileLock

from tests.stack.server import ROOT, clean_env

CACHE = ROOT / ".pytest_cache" / "migrated"
SQLITE_FILE = "turnmark.sqlite3"
# Closing the connection moves SQLite's log into the one file that is copied.
MIGRATE = (
    "import gc, django.db, turnmark.startup;"
    "gc.set_threshold(50_000, 20, 20); turnmark.startup.start_django(); django.db.connection.close()"
)


def copy_sqlite(target):
    template = CACHE / f"{_template_name()}.sqlite3"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not template.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as data:
                _migrate(TURNMARK_DATA=data)
                Path(data, SQLITE_FILE).rename(template)
    Path(target).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    shutil.copyfile(template, target)


@contextmanager
def postgres_copy(server_url, name):
    """Gives the URL of a migrated database on that server, and drops it afterwards."""
    template, draft = _template_name(), f"{_template_name()}_draft"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute("SELECT pg_advisory_lock(hashtext(%s))", [template])
        if not server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [template]).fetchone():
            server.execute(f"DROP DATABASE IF EXISTS {draft} WITH (FORCE)")
            server.execute(f"CREATE DATABASE {draft}")
            with tempfile.TemporaryDirectory() as data:
                _migrate(TURNMARK_DATA=data, DATABASE_URL=_url(server_url, draft))
            server.execute(f"ALTER DATABASE {draft} RENAME TO {template}")
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    try:
        yield _url(server_url, name)
    finally:
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@cache
def _template_name():
    """The pins stand for the migrations of Django and the other libraries."""
    files = [ROOT / "requirements.txt", *sorted(ROOT.glob("*/migrations/*.py"))]
    digest = hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in files))
    return f"turnmark_template_{digest.hexdigest()[:16]}"


def _migrate(**variables):
    subprocess.run([sys.executable, "-P", "-c", MIGRATE], env=clean_env(**variables), check=True)


def _url(server_url, name):
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()
