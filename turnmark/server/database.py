"""How a process's threads get connections to Postgres, and get them again after it has been away."""

from typing import Any

from django.conf import settings

KEPT_SECONDS = 3600


def limit_connections(most: int, *, threads: int) -> None:
    if most < threads:
        pool_connections(most)
    elif database := _postgres():
        # With no pool to wait on, a request fails at once while Postgres is down, and works once it is up.
        database["CONN_MAX_AGE"] = KEPT_SECONDS


def pool_connections(most: int) -> None:
    if database := _postgres():
        database["OPTIONS"]["pool"] = pool_options(most)


def pool_options(most: int) -> dict[str, Any]:
    # Left alone, a pool doubles its pause after each failed attempt, and so sits out an outage twice over.
    # `check` drops the dead connections and starts a fresh attempt.
    retrying = {"reconnect_timeout": 1, "reconnect_failed": lambda pool: pool.check()}
    return {"min_size": 1, "max_size": most, "timeout": 10, **retrying}


def _postgres() -> dict[str, Any] | None:
    database: dict[str, Any] = settings.DATABASES["default"]
    return None if "sqlite" in database["ENGINE"] else database
