"""Django's backend, which also works behind a pooler such as PgBouncer.

In transaction mode each transaction may run in another session of Postgres. So nothing may be left in a
session for later: no open cursor, prepared statement, advisory lock or SET.
"""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from django.conf import settings
from django.db.backends.postgresql import base
from psycopg import Connection, Cursor
from psycopg.pq import TransactionStatus

# By connection, since a process's own pool hands each to many threads in turn.
_behind_pooler: WeakKeyDictionary[Connection, bool] = WeakKeyDictionary()


class DatabaseWrapper(base.DatabaseWrapper):
    def init_connection_state(self) -> None:
        super().init_connection_state()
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
        with self.cursor() as cursor:
            # Django's usual cursor writes the values into the text, and that cannot be prepared.
            cursor.cursor = own = Cursor(self.connection)
            cursor.execute(sql, values)
            if self.queries_logged:
                # A prepared cursor does not remember its text, which is where Django's log looks.
                self.queries_log[-1]["sql"] = sql
            return own.fetchall() if own.rownumber is not None else []

    def chunked_cursor(self) -> Any:
        """DISABLE_SERVER_SIDE_CURSORS would also make a backup hold whole tables in memory."""
        if self.is_behind_pooler and self.get_autocommit() and not self._has_begun():
            return self.cursor()
        return super().chunked_cursor()

    def _has_begun(self) -> bool:
        """A snapshot sends its own BEGIN, which Django does not know of."""
        return self.connection.info.transaction_status != TransactionStatus.IDLE
