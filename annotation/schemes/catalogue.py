"""The schemes that a project can use, and the frozen copies that its batches keep."""

import json
from functools import lru_cache

from accounts.models import Project
from accounts.refusal import Refusal
from annotation.schemes.engine import Scheme
from annotation.schemes.engine.builtin import builtin_schemes
from annotation.schemes.models import SchemeVersion


@lru_cache(maxsize=128)
def parse_source(source: str) -> Scheme:
    return Scheme.model_validate_json(source)


def scheme_of(row: SchemeVersion) -> Scheme:
    return parse_source(row.source)


def available_schemes(project: Project) -> list[Scheme]:
    return list(builtin_schemes().values())


def find_scheme(project: Project, key: str, version: int | None = None) -> Scheme | None:
    """The newest version, or the one asked for."""
    newest = next((scheme for scheme in available_schemes(project) if scheme.key == key), None)
    if newest is None or version in (None, newest.version):
        return newest
    row = project.schemes.filter(key=key, version=version).first()
    return scheme_of(row) if row else None


def freeze_scheme(project: Project, key: str) -> SchemeVersion:
    scheme = find_scheme(project, key)
    if scheme is None:
        known = ", ".join(scheme.key for scheme in available_schemes(project))
        raise Refusal(f"There is no such scheme. Choose one of: {known}.")
    source = json.dumps(scheme.as_data())
    return project.schemes.get_or_create(key=key, version=scheme.version, defaults={"source": source})[0]
