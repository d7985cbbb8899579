"""Taking back exports whose text may no longer be handed out, and building their successors."""

from collections.abc import Iterable
from itertools import chain

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.exports.creation import start_export
from annotation.exports.holdings import holds_any
from annotation.exports.models import Export
from annotation.exports.storage import release_files
from annotation.feeds.events import announce_conversations
from annotation.releases.withdrawing import withdraw_releases
from datasets.lifecycle import lock_texts_of
from datasets.models import Conversation
from jobs.models import UNFINISHED, JobState

_IDS_A_QUERY = 5000


@transaction.atomic
def withdraw_exports(conversation_ids: Iterable[int], *, reason: str, actor: User | None) -> int:
    """Call it in the transaction that changes the text. Gives the number withdrawn.

    `reason` is a sentence for whoever asks for the file. An export that has not begun is left to run.
    """
    ids = sorted(set(conversation_ids))
    announce_conversations("conversation.changed", ids)
    parts = (ids[start : start + _IDS_A_QUERY] for start in range(0, len(ids), _IDS_A_QUERY))
    owners = (Conversation.objects.filter(pk__in=part).values_list("dataset", flat=True) for part in parts)
    datasets = set(chain.from_iterable(owner.distinct() for owner in owners))
    lock_texts_of(datasets)
    withdraw_releases(datasets, ids, reason=reason, actor=actor)
    begun = ~Q(file="") | Q(job__state__in=UNFINISHED, held__isnull=False)
    live = Export.objects.filter(begun, dataset__in=datasets, withdrawn_at=None)
    # A file with no record of what it holds may hold anything.
    affected = [pk for pk, held in live.values_list("pk", "held") if held is None or holds_any(held, ids)]
    exports = Export.objects.filter(pk__in=affected)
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
    return len(affected)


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
