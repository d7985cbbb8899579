"""Liveness and readiness. Anybody may ask, so the answers are fixed words that name no host or folder."""

import sqlite3
from contextlib import closing
from functools import cache

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from accounts.api.throttling import impatient_redis
from datasets.stores import store

OK = "ok"


@login_not_required
@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM jobs_job LIMIT 1")
    except Error:
        return JsonResponse({"status": "the database cannot be reached"}, status=503)
    return JsonResponse({"status": OK})


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    """Labelling needs only the database, so a fault elsewhere is named but leaves the server in service."""
    checks = {**_database(), "storage": store.fault() or OK, "broker": _broker()}
    if checks["database"] != OK or checks["migrations"] != OK:
        return JsonResponse({"status": "unready", "checks": checks}, status=503)
    return JsonResponse({"status": OK if set(checks.values()) == {OK} else "degraded", "checks": checks})


def _database() -> dict[str, str]:
    try:
        applied = set(MigrationRecorder(connection).migration_qs.values_list("app", "name"))
    except Error:
        return {"database": "cannot be read", "migrations": "unknown"}
    return {"database": OK, "migrations": OK if _latest_migrations() <= applied else "not all applied"}


@cache
def _latest_migrations() -> frozenset[tuple[str, str]]:
    return frozenset(MigrationLoader(None).graph.leaf_nodes())


def _broker() -> str:
    try:
        if settings.REDIS_URL:
            impatient_redis(settings.REDIS_URL).ping()
        else:
            address = f"{settings.BROKER_FILE.absolute().as_uri()}?mode=rw"
            with closing(sqlite3.connect(address, uri=True, timeout=0.5)) as broker:
                broker.execute("SELECT 1 FROM kombu_queue LIMIT 1")
    except Exception:
        return "cannot be reached"
    return OK
