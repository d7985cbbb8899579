"""A scheme's versions in one project, and which of them a request asks for."""

from dataclasses import dataclass
from typing import Any

from accounts.models import Project
from annotation.models.schemes import SchemeVersion
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.diff import Change, differences
from annotation.schemes.engine import Scheme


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
