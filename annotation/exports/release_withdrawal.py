"""Taking a release back. It loses its files and its sample, and keeps its manifest."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.exports.id_ranges import holds_any
from annotation.labelling.feed.events import announce
from annotation.models.export_files import release_files
from annotation.models.releases import Release, ReleaseState


def withdraw_releases(
    datasets: Collection[int], ascending_ids: Sequence[int], *, reason: str, actor: User | None
) -> None:
    """Those that hold any of these conversations. The caller has locked the datasets."""
    begun = Release.objects.filter(dataset__in=datasets, withdrawn_at=None, held__isnull=False)
    for release in begun.select_related("job").order_by("pk"):
        if release.state != ReleaseState.FAILED and holds_any(release.held or [], ascending_ids):
            withdraw_release(release, reason=reason, actor=actor)


@transaction.atomic
def withdraw_release(release: Release, *, actor: User | None, reason: str = "") -> None:
    """Safe to repeat. Anyone who asks for the release is shown `reason`."""
    reason = str(reason) or _("Its authors took it back.")
    row = Release.objects.filter(pk=release.pk, withdrawn_at=None)
    release_files(row)
    changed = row.update(file="", sample=[], withdrawn_at=timezone.now(), withdrawn_reason=reason)
    release.refresh_from_db()
    if not changed:
        return
    project = release.project
    audit.record(
        "release.withdrawn", project=project, actor=actor, target=release, release=release.pk, reason=reason
    )
    if release.published_at:
        announce(project, "release.withdrawn", release=release.pk)
