"""Tells the faults that are the machine's, and will pass, from those that are Turnmark's."""

import errno
import sqlite3
from collections.abc import Iterator

from django.utils.translation import gettext_lazy as _

DISK_IS_FULL = _("The server's disk is full. Free some space and try again.")

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_POSTGRES_DISK_FULL = "53100"
_POSTGRES_DEADLOCK = "40P01"
# A broken connection, a deadlock, too many connections, and a server that is stopping or starting.
_POSTGRES_AWAY = ("08", _POSTGRES_DEADLOCK, "53300", "57P")


def is_disk_full(error: BaseException | None) -> bool:
    """The database's disk counts too, and so does a quota."""
    return any(
        (isinstance(cause, OSError) and cause.errno in _NO_ROOM)
        or getattr(cause, "sqlstate", None) == _POSTGRES_DISK_FULL
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        for cause in _causes(error)
    )


def is_deadlock(error: BaseException | None) -> bool:
    """Postgres undid this transaction to let another go on. A job is run again, as for an outage."""
    return any(getattr(cause, "sqlstate", None) == _POSTGRES_DEADLOCK for cause in _causes(error))


def is_database_away(error: BaseException | None) -> bool:
    """The same work may well succeed later. If this broke off a commit, the commit may have been made."""
    return any(map(_says_away, _causes(error)))


def _says_away(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    # Psycopg's own errors, which Django keeps as the cause, and which COPY raises bare.
    if not hasattr(error, "sqlstate"):
        return False
    if error.sqlstate:
        return bool(error.sqlstate.startswith(_POSTGRES_AWAY))
    from psycopg import InterfaceError, OperationalError

    return isinstance(error, OperationalError | InterfaceError)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """A library may wrap the fault, or meet another while it tidies up."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
