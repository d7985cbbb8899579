"""What a member may see of releases."""

from django.db.models import QuerySet

from accounts.access import EXPORT_READERS, LEADS, Roles, visible
from accounts.models import User
from annotation.models.releases import AccessRequest, Release


def releases_for(user: User, roles: Roles = EXPORT_READERS) -> QuerySet[Release]:
    releases = Release.objects.select_related("job", "project", "dataset", "batch").defer("held")
    return visible(releases, user, roles)


def requests_for(user: User) -> QuerySet[AccessRequest]:
    return visible(AccessRequest.objects.select_related("release"), user, LEADS, via="release__project")
