"""Django's backend, which also works behind a pooler such as PgBouncer.

In transaction mode each transaction may run in another session of Postgres. So nothing may be left in a
session for later: no open cursor, prepared statement, advisory lock or SET.
"""

import select
import time
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from django.conf import settings
from django.db.backends.postgresql import base
from psycopg import Connection, Cursor
from psycopg.pq import TransactionStatus

PING_SECONDS = 2
# By connection, since a process's own pool hands each to many threads in turn.
_behind_pooler: WeakKeyDictionary[Connection, bool] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    _next_ping = 0.0

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self._prepared: dict[str, tuple[str, Cursor[Any]]] = {}
        link = self.connection
        if link not in _behind_pooler:
            # A pooler greets its client with a process id of its own making.
            _behind_pooler[link] = link.execute("SELECT pg_backend_pid()").fetchone() != (
                link.info.backend_pid,
            )
            prepares = not _behind_pooler[link] if settings.DB_PREPARE is None else settings.DB_PREPARE
            # Only `run_prepared`'s statements are prepared: Django's own cursor never does it.
            link.prepare_threshold = 0 if prepares else None

    @property
    def is_behind_pooler(self) -> bool:
        self.ensure_connection()
        return _behind_pooler[self.connection]

    def run_prepared(self, sql: str, values: Sequence[Any]) -> list[Any]:
        """The rows of a statement that Postgres plans once, unless it is behind a pooler."""
        self.close_if_health_check_failed()
        if self.connection is None:
            self.ensure_connection()
        if sql not in self._prepared:
            # Django's usual cursor writes the values into the text, and that cannot be prepared.
            with self.wrap_database_errors:
                self._prepared[sql] = sql, Cursor(self.connection)
        # A cursor keeps its converters for as long as it is given the very same string.
        sql, cursor = self._prepared[sql]
        wrap: Any = self.make_debug_cursor if self.queries_logged else self.make_cursor
        wrap(cursor).execute(sql, values)
        if self.queries_logged:
            # A prepared cursor does not remember its text, which is where Django's log looks.
            self.queries_log[-1]["sql"] = sql
        return [] if cursor.rownumber is None else cursor.fetchall()

    def is_usable(self) -> bool:
        """Asked once a request. A busy connection is spared the ping, since a hang-up shows on its socket."""
        link = self.connection
        if link and not (link.closed or self.errors_occurred) and time.monotonic() < self._next_ping:
            incoming = select.poll()
            incoming.register(link.fileno(), select.POLLIN)
            if not incoming.poll(0):
                return True
        self._next_ping = time.monotonic() + PING_SECONDS
        return super().is_usable()

    def chunked_cursor(self) -> Any:
        """DISABLE_SERVER_SIDE_CURSORS would also make a backup hold whole tables in memory."""
        if self.is_behind_pooler and self.get_autocommit() and not self._has_begun():
            return self.cursor()
        return super().chunked_cursor()

    def _has_begun(self) -> bool:
        """A snapshot sends its own BEGIN, which Django does not know of."""
        return self.connection.info.transaction_status != TransactionStatus.IDLE
