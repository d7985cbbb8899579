"""The exports and releases that a member may see, and what they may export."""

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import EXPORT_READERS, LEADS, Roles, signed_in, visible
from accounts.models import User
from annotation.models.batches import Batch
from annotation.models.exports import Export
from annotation.models.releases import AccessRequest, Release
from datasets.models import Dataset


def exports_for(user: User, roles: Roles = EXPORT_READERS) -> QuerySet[Export]:
    exports = Export.objects.select_related("job", "project", "dataset", "batch").defer("held")
    return visible(exports, user, roles)


def exportable_batches(user: User) -> QuerySet[Batch]:
    return visible(Batch.objects.select_related("dataset"), user, EXPORT_READERS)


def exportable_datasets(user: User) -> QuerySet[Dataset]:
    return visible(Dataset.objects.all(), user, EXPORT_READERS)


def export_or_404(request: HttpRequest, pk: int, roles: Roles = EXPORT_READERS) -> Export:
    return get_object_or_404(exports_for(signed_in(request), roles), pk=pk)


def releases_for(user: User, roles: Roles = EXPORT_READERS) -> QuerySet[Release]:
    releases = Release.objects.select_related("job", "project", "dataset", "batch").defer("held")
    return visible(releases, user, roles)


def release_or_404(request: HttpRequest, pk: int, roles: Roles = EXPORT_READERS) -> Release:
    return get_object_or_404(releases_for(signed_in(request), roles), pk=pk)


def requests_for(user: User) -> QuerySet[AccessRequest]:
    return visible(AccessRequest.objects.select_related("release"), user, LEADS, via="release__project")


def access_request_or_404(request: HttpRequest, pk: int) -> AccessRequest:
    return get_object_or_404(requests_for(signed_in(request)), pk=pk)
