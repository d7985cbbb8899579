"""Taking back exports whose text may no longer be handed out, and building their successors."""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.exports.id_ranges import holds_any
from annotation.exports.release_withdrawal import withdraw_release, withdraw_releases
from annotation.exports.services import start_export
from annotation.labelling.feed.events import announce_conversations
from annotation.models.answers import Annotation
from annotation.models.batches import Batch
from annotation.models.export_files import release_files
from annotation.models.exports import Export
from annotation.models.releases import Release, ReleaseState
from common.refusal import Refusal
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation
from jobs.models import UNFINISHED, JobState

_IDS_A_QUERY = 5000


@transaction.atomic
def withdraw_exports(
    conversation_ids: Iterable[int], *, reason: str, actor: User | None, announce: bool = True
) -> int:
    """Call it in the transaction that changes the text. Gives the number withdrawn.

    `reason` is a sentence for whoever asks for the file. An export that has not begun is left to run.
    """
    ids = sorted(set(conversation_ids))
    if announce:
        announce_conversations("conversation.changed", ids)
    parts = (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
    owners = (Conversation.objects.filter(pk__in=part).values_list("dataset", flat=True) for part in parts)
    datasets = set(chain.from_iterable(owner.distinct() for owner in owners))
    lock_texts_of(datasets)
    withdraw_releases(datasets, ids, reason=reason, actor=actor)
    live = _live_exports().filter(dataset__in=datasets)
    # A file with no record of what it holds may hold anything.
    affected = [pk for pk, held in live.values_list("pk", "held") if held is None or holds_any(held, ids)]
    _withdraw(affected, reason=reason, actor=actor)
    return len(affected)


def files_holding(
    batch: Batch,
    *,
    labels: QuerySet[Annotation],
    chats: Iterable[int] = (),
    made_before: datetime | None = None,
    only_with_excluded: bool = False,
) -> list[Export | Release]:
    """The exports and releases that may hold any of these labels of the batch, or chats of its dataset.

    In a transaction, it keeps new ones from beginning until that ends.
    """
    ratings, chats = list(labels.values_list("conversation", "created_at", "is_gold")), sorted(chats)
    if not ratings and not chats:
        return []
    if transaction.get_connection().in_atomic_block:
        lock_texts_of([batch.dataset_id])
    wanted = Q(dataset=batch.dataset_id) & (Q(created_at__lt=made_before) if made_before else Q())
    releases = Release.objects.filter(wanted, withdrawn_at=None, held__isnull=False).select_related("job")
    files: list[Export | Release] = [
        *_live_exports().filter(wanted).select_related("job").order_by("pk"),
        *(release for release in releases.order_by("pk") if release.state != ReleaseState.FAILED),
    ]

    def holds(file: Export | Release) -> bool:
        options = file.options if isinstance(file, Export) else file.details
        if only_with_excluded and not options.get("include_excluded"):
            return False
        finished_at = file.job and file.job.finished_at
        rated = [
            conversation
            for conversation, created_at, is_gold in (ratings if file.batch_id in (None, batch.pk) else ())
            if (not finished_at or created_at <= finished_at) and (not is_gold or options.get("include_gold"))
        ]
        ids = sorted([*rated, *chats])
        return bool(ids) and (file.held is None or holds_any(file.held, ids))

    return list(filter(holds, files))


def withdraw_files(files: list[Export | Release], *, reason: str, actor: User | None) -> None:
    """Call it in the transaction that found them."""
    for file in files:
        if isinstance(file, Release):
            withdraw_release(file, reason=reason, actor=actor)
    _withdraw([file.pk for file in files if isinstance(file, Export)], reason=reason, actor=actor)


def _live_exports() -> QuerySet[Export]:
    begun = ~Q(file="") | Q(job__state__in=UNFINISHED, held__isnull=False)
    return Export.objects.filter(begun, withdrawn_at=None)


def _withdraw(ids: list[int], *, reason: str, actor: User | None) -> None:
    if not ids:
        return
    exports = Export.objects.filter(pk__in=ids)
    release_files(exports)
    exports.update(file="", withdrawn_at=timezone.now(), withdrawn_reason=str(reason))
    for export in exports.select_related("project", "dataset", "batch"):
        audit.record(
            "export.withdrawn",
            project=export.project,
            actor=actor,
            target=export,
            export=export.pk,
            reason=str(reason),
        )


@transaction.atomic
def start_successor(export: Export, *, actor: User | None) -> Export:
    """The same export of the data as it is now. Asking twice gives the same one, unless that failed."""
    export = Export.objects.select_for_update(no_key=True).get(pk=export.pk)
    if export.withdrawn_at is None:
        raise Refusal(_("This export has not been withdrawn, so it needs no successor."))
    known = export.successor
    if known and not known.withdrawn_at and known.state not in (JobState.FAILED, JobState.CANCELLED):
        return known
    export.successor = successor = start_export(
        dataset=None if export.batch else export.dataset,
        batch=export.batch,
        format=export.format,
        actor=actor,
        **export.options,
    )
    export.save(update_fields=["successor"])
    return successor
