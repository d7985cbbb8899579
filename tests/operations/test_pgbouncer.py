"""The real PgBouncer in transaction mode. This file is also the program that runs behind it."""

import json
import subprocess
import sys

import psycopg

from tests.stack.server import clean_env
from tests.stack.services import PgBouncer
from tests.support.needs import missing


def test_nothing_leans_on_a_session_behind_pgbouncer(postgres, tmp_path):
    if not PgBouncer.find():
        missing("PgBouncer")
    url = postgres.new_database("behind_pgbouncer")
    with psycopg.connect(url, autocommit=True) as direct:
        direct.execute("ALTER DATABASE behind_pgbouncer SET timezone = 'Asia/Tokyo'")
        with PgBouncer(url) as pooler:
            env = clean_env(TURNMARK_DATA=tmp_path, DATABASE_URL=pooler.url)
            output = subprocess.check_output([sys.executable, "-P", __file__, url], env=env, timeout=300)
    assert json.loads(output) == {
        "sessions": 3,
        "time zones": ["UTC"],
        "iterated": [5] * 6,
        "prepared": ["m0"] * 6,
        "cursors in a snapshot": 1,
        "most holders of the lock": 1,
        "locks left": 0,
        "refused beside a running server": True,
        "refused after it stopped": False,
        "cursors and plans without a pooler": [1, 1],
    }


def observe(direct_url):
    import time
    from concurrent.futures import ThreadPoolExecutor
    from unittest.mock import patch

    import click
    from django.contrib.contenttypes.models import ContentType
    from django.db import connection

    from annotation.exports.snapshot import read_at_one_moment
    from turnmark.server import peer_check
    from turnmark.service_settings import database_options
    from turnmark.startup import setup_lock

    def ask(sql):
        with connection.cursor() as cursor:
            return cursor.execute(sql).fetchone()[0]

    def open_cursors():
        return max(ask("SELECT count(*) FROM pg_cursors") for _ in rows.iterator(2))

    def snapshot():
        seen["cursors in a snapshot"] = open_cursors()
        yield

    def hold_lock(_):
        with setup_lock():
            holders.append(1)
            ask("SELECT 1")
            connection.close()
            count = len(holders)
            holders.pop()
        return count

    def use_as_another_server(_seconds=0):
        with psycopg.connect(host=options["HOST"], port=options["PORT"], dbname="pooled", user="x") as other:
            other.execute("SET application_name = 'turnmark 00000000 00000000'")

    def is_refused(meanwhile):
        with patch.object(time, "sleep", meanwhile):
            try:
                peer_check.refuse_to_differ()
            except click.ClickException:
                return True
        return False

    seen, holders, options = {}, [], connection.settings_dict
    peer_check.name_connections()
    with connection.schema_editor() as editor:
        editor.create_model(ContentType)
    rows = ContentType.objects.order_by("pk")
    rows.bulk_create(ContentType(app_label="a", model=f"m{number}") for number in range(5))

    def by_name(name):
        return connection.run_prepared("SELECT model FROM django_content_type WHERE model = %s", [name])[0][0]

    seen["sessions"] = len({ask("SELECT pg_backend_pid()") for _ in range(6)})
    seen["time zones"] = list({ask("SHOW timezone") for _ in range(6)})
    seen["iterated"] = [len(list(rows.iterator(2))) for _ in range(6)]
    seen["prepared"] = [by_name("m0") for _ in range(6)]
    read_at_one_moment(snapshot(), meanwhile=lambda: None)
    seen["refused beside a running server"] = is_refused(use_as_another_server)
    use_as_another_server()
    seen["refused after it stopped"] = is_refused(lambda seconds: None)
    # More of them than PgBouncer has sessions.
    with ThreadPoolExecutor(5) as pool:
        seen["most holders of the lock"] = max(pool.map(hold_lock, range(5)))
    seen["locks left"] = ask(
        "SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database "
        "WHERE locktype = 'advisory' AND datname = current_database()"
    )

    connection.close()
    options.update(database_options(direct_url))
    by_name("m0")
    seen["cursors and plans without a pooler"] = [
        open_cursors(),
        ask("SELECT count(*) FROM pg_prepared_statements WHERE statement LIKE '%content_type%'"),
    ]
    return seen


if __name__ == "__main__":
    from turnmark.startup import load_django

    load_django()
    print(json.dumps(observe(sys.argv[1])))
