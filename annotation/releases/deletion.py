"""What becomes of releases when their batch, dataset or project is deleted."""

from django.db.models import QuerySet
from django.utils.translation import ngettext

from annotation.models.export_files import release_files
from annotation.models.releases import Release
from common.refusal import Refusal
from datasets.models import Dataset


def refuse_while_published(releases: QuerySet[Release]) -> None:
    """In the transaction that deletes their data. None of them can be published until it ends."""
    # Jobs before rows, which is the order in which a build locks them.
    release_files(releases.filter(published_at=None))
    rows = releases.select_for_update(no_key=True).defer("held").order_by("pk")
    if names := [f"“{release}”" for release in rows if release.published_at and not release.withdrawn_at]:
        words = ngettext(
            "The release %(names)s is published, and people may rely on it. Withdraw it first.",
            "The releases %(names)s are published, and people may rely on them. Withdraw them first.",
            len(names),
        )
        raise Refusal(words % {"names": ", ".join(names)})


def detach_releases(releases: QuerySet[Release]) -> None:
    """Those that may have been cited outlive their data. The others go with it."""
    refuse_while_published(releases)
    for release in releases.exclude(published_at=None).select_related("dataset", "batch").defer("held"):
        release.deleted_source = release.source
        release.dataset = release.batch = release.held = None
        # The reason may quote a chat.
        release.findings, release.override_reason = [], ""
        release.save()


def detach_dataset_releases(dataset: Dataset) -> None:
    detach_releases(dataset.releases.all())
