"""Servers that share a database must share their keys and their files.

A worker that looks for an upload in another place fails the import, and the upload forgets its file.
Each server names its Postgres connections with a digest of both, so one that starts sees those that run.
Nothing is stored, so a key can still be changed once every server has stopped.
"""

import os
import time

import click
from django.conf import settings
from django.db import connection, transaction
from django.utils.crypto import salted_hmac

from turnmark.secret import stored_secret

# Longer than the pause between two rounds of urgent periodic tasks, so a server with workers shows itself.
WATCH_SECONDS = 6
# Every version must use the same, or servers would refuse each other during an upgrade.
_SALT = "turnmark.server.fellows"
_NAMES = (
    "SELECT DISTINCT application_name FROM pg_stat_activity "
    "WHERE datname = current_database() AND application_name ~ '^turnmark [0-9a-f]{8} [0-9a-f]{8}$'"
)
_NO_KEY = (
    "With a bucket, set SECRET_KEY, to the same value on every machine. Each would otherwise make its own, "
    "and refuse the others' sign-ins. A study that has run before has its key in {path}."
)
_OTHER_KEYS = (
    "Another Turnmark is running on this database with a different SECRET_KEY or TURNMARK_VAULT_KEY. "
    "Set them to the same values for every server. To change one, stop all the servers first."
)
_OTHER_FILES = (
    "Another Turnmark is running on this database, and keeps its files in another place. Give every server "
    "the same TURNMARK_S3_BUCKET and TURNMARK_S3_PREFIX, or else one shared data folder."
)


def name_connections() -> None:
    """Call it before anything connects."""
    if connection.vendor != "postgresql":
        return
    require_a_shared_key()
    connection.settings_dict["OPTIONS"]["application_name"] = " ".join(["turnmark", *_digests()])


def require_a_shared_key() -> None:
    if connection.vendor == "postgresql" and settings.BUCKET and not os.environ.get("SECRET_KEY"):
        raise click.ClickException(_NO_KEY.format(path=settings.DATA_DIR / "secret-key"))


def refuse_to_differ() -> None:
    if connection.vendor != "postgresql":
        return
    running = [name.split()[1:] for name in _running_names()]
    keys, files = _digests()
    if any(theirs != keys for theirs, _files in running):
        raise click.ClickException(_OTHER_KEYS)
    if any(theirs != files for _keys, theirs in running):
        raise click.ClickException(_OTHER_FILES)


def _running_names() -> list[str]:
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.is_behind_pooler:  # type: ignore[attr-defined]
            # A pooler's session bears the name of its last user, who may have stopped. So this one holds on
            # to its own, and sees which of the others are used meanwhile.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            time.sleep(WATCH_SECONDS)
            cursor.execute(f"{_NAMES} AND (state <> 'idle' OR state_change > now())")
        else:
            cursor.execute(_NAMES)
        return [name for (name,) in cursor.fetchall()]


def _digests() -> list[str]:
    if bucket := settings.BUCKET:
        # Not its address, which can differ from machine to machine.
        place = f"{bucket['bucket_name']}/{bucket['location']}"
    else:
        place = stored_secret(settings.DATA_DIR / "folder-id")
    return [salted_hmac(_SALT, value).hexdigest()[:8] for value in (settings.VAULT_KEY, place)]
