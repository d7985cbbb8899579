"""A release's states, its file, and what becomes of it when its data is deleted."""

import re
from dataclasses import asdict, replace

from django.core.files import File
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from accounts import audit
from accounts.access import LEADS
from accounts.models import Membership, Project, User
from annotation.exports.release_withdrawal import withdraw_release
from annotation.exports.storage import FileGone, open_whole
from annotation.labelling.feed.events import announce
from annotation.models.batches import Batch
from annotation.models.collections import refuse_collection
from annotation.models.export_files import release_files
from annotation.models.releases import Release, ReleaseState
from annotation.releases.details import Details
from annotation.studies.platforms.confirmation import refuse_while_unconfirmed
from common.refusal import Refusal
from datasets.models import Dataset
from jobs.queue import start_job


class VersionTaken(Refusal):
    pass


@transaction.atomic
def start_release(
    subject: Batch | Dataset,
    *,
    name: str,
    version: str,
    details: Details,
    actor: User | None,
    enqueue: bool = True,
) -> Release:
    """Queues the build, which replaces a held release of the same version.

    With `enqueue` off, the caller runs `release.job` itself.
    """
    batch, dataset = (subject, subject.dataset) if isinstance(subject, Batch) else (None, subject)
    refuse_collection(batch)
    project = Project.objects.select_for_update(no_key=True).get(pk=dataset.project_id)
    # Locked, so that none is published by an override between the check and its replacement.
    namesakes = list(project.releases.filter(name=name, version=version).select_for_update(no_key=True))
    if any(map(_takes_its_version, namesakes)):
        raise VersionTaken(_("A release with this name and version exists. Give this one a new version."))
    refuse_while_unconfirmed(subject)
    release = Release.objects.create(
        project=project,
        dataset=dataset,
        batch=batch,
        job=start_job("release", project=project, actor=actor, enqueue=enqueue),
        name=name,
        version=version,
        details=asdict(details),
    )
    record("release.started", release, actor)
    for held in namesakes:
        if held.state == ReleaseState.HELD:
            withdraw_release(held, reason=_("It was built again."), actor=actor)
            held.successor = release
            held.save(update_fields=["successor"])
    return release


def publish(release: Release, *, actor: User | None) -> None:
    """Inside the transaction that passes or overrides the scan."""
    release.published_at = timezone.now()
    release.save(update_fields=["published_at"])
    record("release.published", release, actor, sha256=release.sha256)
    announce(release.project, "release.published", release=release.pk)


def may_override(release: Release, user: User) -> bool:
    return Membership.objects.filter(
        project=release.project_id, user=user, role__in=LEADS, privacy=True
    ).exists()


@transaction.atomic
def override_scan(release: Release, *, reason: str, actor: User) -> None:
    lock(release)
    if not may_override(release, actor):
        raise Refusal(_("Only a lead who may read unmasked text can override the scan."))
    if release.state != ReleaseState.HELD:
        raise Refusal(_("The scan is not holding this release."))
    if not reason.strip():
        raise Refusal(_("Say why these findings may be released."))
    release.overridden_by, release.override_reason = actor, reason.strip()
    release.save(update_fields=["overridden_by", "override_reason"])
    # The reason stays with the release, since it may quote a chat.
    record("release.scan_overridden", release, actor, findings=release.finding_count)
    publish(release, actor=actor)


@transaction.atomic
def start_successor(release: Release, *, actor: User | None) -> Release:
    """The same release of the data as it is now. Asking twice gives the same one, unless that failed."""
    Project.objects.select_for_update(no_key=True).get(pk=release.project_id)
    lock(release)
    if release.state in (ReleaseState.BUILDING, ReleaseState.PUBLISHED):
        raise Refusal(_("This release has not been withdrawn, so it needs no successor."))
    if release.successor and release.successor.state not in (ReleaseState.WITHDRAWN, ReleaseState.FAILED):
        return release.successor
    namesakes = release.project.releases.filter(name=release.name).select_related("job").defer("held")
    version, taken = release.version, {each.version for each in namesakes if _takes_its_version(each)}
    while version in taken:
        version = _next_version(version)
    details = Details(**release.details)
    if version != release.version:
        details = replace(details, doi="")
    successor = start_release(
        release.subject, name=release.name, version=version, details=details, actor=actor
    )
    successor.terms = release.terms
    successor.save(update_fields=["terms"])
    release.successor = successor
    release.save(update_fields=["successor"])
    return successor


@transaction.atomic
def delete_release(release: Release, *, actor: User | None) -> None:
    row = Release.objects.filter(pk=release.pk)
    release_files(row)
    lock(release)
    if release.published_at:
        raise Refusal(_("A release that was published may have been cited. Withdraw it instead."))
    record("release.deleted", release, actor)
    row.delete()


def lock(release: Release) -> None:
    try:
        release.refresh_from_db(from_queryset=Release.objects.select_for_update(no_key=True))
    except Release.DoesNotExist:
        raise Refusal(_("This release has been deleted.")) from None


def record(action: str, release: Release, actor: User | None, **details: object) -> None:
    audit.record(action, project=release.project, actor=actor, target=release, release=release.pk, **details)


def _takes_its_version(release: Release) -> bool:
    """A version that was published is never used again."""
    return bool(release.published_at) or release.state == ReleaseState.BUILDING


def _next_version(version: str) -> str:
    if last := re.search(r"(?<=\.)[0-9]+$", version):
        return version[: last.start()] + str(int(last[0]) + 1)
    return f"{version}.1"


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


def open_release(release: Release) -> File:
    match release.state:
        case ReleaseState.WITHDRAWN:
            raise FileGone(_("This release was withdrawn. %(reason)s") % {"reason": release.withdrawn_reason})
        case ReleaseState.BUILDING:
            raise Refusal(_("This release is still being built. Try again when its job is done."))
        case ReleaseState.HELD:
            raise Refusal(_("The scan for personal data is holding this release until a lead has looked."))
        case ReleaseState.FAILED:
            raise Refusal(_("This release was not built, so it has no files."))
    return open_zip(release)


def open_zip(release: Release) -> File:
    if (file := open_whole(release.file.name or "", release.size)) is None:
        raise FileGone(_("This release's file is missing or damaged on the server."))
    return file
