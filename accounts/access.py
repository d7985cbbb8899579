"""Access is how you fetch: what lies outside a user's memberships does not exist for them."""

from collections.abc import Collection
from typing import Any, TypeVar, cast

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.models import Membership, Project, Role, User

M = TypeVar("M", bound=Model)
Roles = Collection[str]

MEMBERS: Roles = tuple(Role)
LEADS: Roles = (Role.LEAD,)
STAFF: Roles = (Role.LEAD, Role.REVIEWER)
LABELLERS: Roles = (Role.LEAD, Role.REVIEWER, Role.ANNOTATOR)
EXPORT_READERS: Roles = (Role.LEAD, Role.READER)


def signed_in(request: HttpRequest | Any) -> User:
    """The user of a page or REST request that has passed the sign-in check."""
    return cast(User, request.user)


def visible(queryset: QuerySet[M], user: User, roles: Roles, *, via: str = "project") -> QuerySet[M]:
    """The rows whose project, reached by the lookup `via`, has the user in one of the roles."""
    return queryset.filter(**{f"{via}__in": project_ids(user, roles)})


def project_ids(user: User, roles: Roles) -> QuerySet[Membership, Any]:
    return Membership.objects.filter(user=user.pk, role__in=roles).values("project")


def projects_for(user: User, roles: Roles = MEMBERS) -> QuerySet[Project]:
    return visible(Project.objects.all(), user, roles, via="pk")


def project_or_404(request: HttpRequest, pk: int, roles: Roles) -> Project:
    return get_object_or_404(projects_for(signed_in(request), roles), pk=pk)


def membership_or_404(request: HttpRequest, project_id: int, roles: Roles) -> Membership:
    memberships = Membership.objects.select_related("project").filter(user=request.user.pk, role__in=roles)
    return get_object_or_404(memberships, project=project_id)


def project_context(membership: Membership, section: str) -> dict[str, Any]:
    """What `project_base.html` needs to draw a project's navigation."""
    return {
        "project": membership.project,
        "membership": membership,
        "section": section,
        "is_lead": membership.role in LEADS,
        "is_staff": membership.role in STAFF,
        "reads_exports": membership.role in EXPORT_READERS,
    }
