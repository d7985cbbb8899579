"""Finds an annotation's scheme, which an imported one may lack, and whether a script gave it."""

from collections.abc import Callable
from functools import cache, partial

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q

from accounts.annotators import scripts
from accounts.models import Annotator, Project
from annotation.schemes.catalogue import find_scheme
from annotation.schemes.engine import Scheme

SchemeFinder = Callable[[str, int | None], Scheme | None]


def scheme_finder(project: Project) -> SchemeFinder:
    """Looks each key and version up once, however many annotations name it."""
    return cache(partial(find_scheme, project))


def is_by_script(*, relays_people: bool = False) -> ExpressionWrapper:
    """By default, those that are a program's own. A member's are a script's if they came by their token."""
    author = Q(project=OuterRef("batch__project"), pseudonym=OuterRef("annotator"))
    member = Annotator.objects.filter(author, relays_people=relays_people)
    by_own_token = Exists(scripts(relays_people=relays_people).filter(author))
    return ExpressionWrapper(by_own_token | Q(Exists(member), is_by_members_token=True), BooleanField())
