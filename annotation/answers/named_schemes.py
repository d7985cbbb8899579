"""Annotations name their scheme by key and version. An imported one may name a scheme that is not here."""

from collections.abc import Callable
from functools import cache, partial

from accounts.models import Project
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.engine import Scheme

SchemeFinder = Callable[[str, int | None], Scheme | None]


def scheme_finder(project: Project) -> SchemeFinder:
    """Looks each key and version up once, however many annotations name it."""
    return cache(partial(find_scheme, project))
