"""The schemes that a project can use, their versions, and the frozen copies that its batches keep."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from accounts.models import Project
from annotation.models.schemes import SchemeVersion
from annotation.schemes.diff import Change, differences
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from common.refusal import Refusal


@lru_cache(maxsize=128)
def parse_source(source: str) -> Scheme:
    return Scheme.model_validate_json(source)


def source_of(scheme: Scheme) -> str:
    return json.dumps(scheme.as_data())


def scheme_of(row: SchemeVersion) -> Scheme:
    return parse_source(row.source)


def own_schemes(project: Project) -> dict[str, Scheme]:
    """The newest version of each scheme that the project's leads wrote."""
    rows = project.schemes.filter(is_own=True)
    newer = rows.filter(key=OuterRef("key"), version__gt=OuterRef("version"))
    return {row.key: scheme_of(row) for row in rows.filter(~Exists(newer)).order_by("key")}


def newest_own(project: Project, key: str) -> SchemeVersion | None:
    # Keys also come from imported files and requests, and Postgres cannot even look for a NUL.
    if not re.fullmatch(r"[\w-]+", key, re.ASCII):
        return None
    return project.schemes.filter(key=key, is_own=True).order_by("-version").first()


def available_schemes(project: Project) -> list[Scheme]:
    """The built-in schemes, then the project's own. An own one hides a later built-in with its key."""
    own = own_schemes(project)
    return [*(scheme for key, scheme in builtin_schemes().items() if key not in own), *own.values()]


def find_scheme(project: Project, key: str, version: int | None = None) -> Scheme | None:
    """The newest version, or the one asked for."""
    own = newest_own(project, key)
    newest = scheme_of(own) if own else builtin_schemes().get(key)
    if newest is None or version in (None, newest.version):
        return newest
    row = project.schemes.filter(key=key, version=version).first()
    return scheme_of(row) if row else None


def lock_schemes(project: Project) -> None:
    """Until the transaction ends, so that a version is never replaced while a batch is being made with it."""
    Project.objects.select_for_update(no_key=True).get(pk=project.pk)


@transaction.atomic
def freeze_scheme(project: Project, key: str) -> SchemeVersion:
    """Call it in the transaction that makes the batch."""
    lock_schemes(project)
    if own := newest_own(project, key):
        return own
    scheme = builtin_schemes().get(key)
    if scheme is None:
        known = ", ".join(scheme.key for scheme in available_schemes(project))
        raise Refusal(f"There is no such scheme. Choose one of: {known}.")
    defaults = {"source": source_of(scheme)}
    return project.schemes.get_or_create(key=key, version=scheme.version, defaults=defaults)[0]


@dataclass(frozen=True)
class Version:
    scheme: Scheme
    # None for a built-in scheme that no batch has used.
    row: SchemeVersion | None
    batches: list[Any]
    previous: int | None
    changes: list[Change]


def versions_of(project: Project, newest: Scheme) -> list[Version]:
    """Newest first, each with its difference from the one before."""
    rows = project.schemes.filter(key=newest.key).select_related("created_by").prefetch_related("batches")
    found: dict[int, SchemeVersion | None] = {newest.version: None, **{row.version: row for row in rows}}
    versions: list[Version] = []
    for number in sorted(found):
        row, before = found[number], versions[-1].scheme if versions else None
        scheme = scheme_of(row) if row else newest
        batches = sorted(row.batches.all(), key=lambda batch: batch.pk) if row else []
        changes = differences(before, scheme) if before else []
        versions.append(Version(scheme, row, batches, before.version if before else None, changes))
    return versions[::-1]
