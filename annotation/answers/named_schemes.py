"""Annotations name their scheme by key and version, and an imported one may name a scheme that is not here."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from accounts.models import Project

if TYPE_CHECKING:
    from annotation.schemes.engine import Scheme

SchemeFinder = Callable[[str, int | None], "Scheme | None"]


def scheme_finder(project: Project) -> SchemeFinder:
    """Looks each key and version up once, however many annotations name it."""
    # Imported here, so that a process that only starts the apps does not load pydantic and YAML.
    from annotation.schemes.catalogue import find_scheme

    return cache(lambda key, version: find_scheme(project, key, version))
