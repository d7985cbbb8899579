"""What a user may export, download and delete."""

from django.db.models import QuerySet

from accounts.access import EXPORT_READERS, Roles, visible
from accounts.models import User
from annotation.models.batches import Batch
from annotation.models.exports import Export
from datasets.models import Dataset


def exports_for(user: User, roles: Roles = EXPORT_READERS) -> QuerySet[Export]:
    exports = Export.objects.select_related("job", "project", "dataset", "batch").defer("held")
    return visible(exports, user, roles)


def exportable_batches(user: User) -> QuerySet[Batch]:
    return visible(Batch.objects.select_related("dataset"), user, EXPORT_READERS)


def exportable_datasets(user: User) -> QuerySet[Dataset]:
    return visible(Dataset.objects.all(), user, EXPORT_READERS)
