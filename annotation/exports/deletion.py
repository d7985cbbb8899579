"""Deleting exports together with their files."""

from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.models import User
from annotation.models.export_files import release_files
from annotation.models.exports import Export


@transaction.atomic
def delete_export(export: Export, *, actor: User | None) -> None:
    audit.record("export.deleted", project=export.project, actor=actor, target=export, export=export.pk)
    delete_exports(Export.objects.filter(pk=export.pk))


@transaction.atomic
def delete_exports(exports: QuerySet[Export]) -> None:
    """Use this and not `delete()`. Deleting a batch, dataset or project needs no call."""
    # Fixed now, since the queryset may filter on the state of jobs that are about to stop.
    doomed = Export.objects.filter(pk__in=list(exports.values_list("pk", flat=True)))
    release_files(doomed)
    doomed.delete()
