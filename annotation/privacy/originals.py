"""Reading and purging the text as it was before masking."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from accounts.refusal import Refusal
from annotation.collect.models import Contribution
from annotation.erasure.remnants import clear_remnants_on_commit
from datasets.importing.drafts import discard_drafts_of
from datasets.models import Conversation, Dataset, Original

MOST_DAYS = 36_500
# Few enough that one transaction holds up no autosave on SQLite.
_PURGED_A_STEP = 500


def originals_of(dataset: Dataset) -> QuerySet[Original]:
    """Not those of an import under way, which has no other copy of its file."""
    return Original.objects.filter(conversation__dataset=dataset, conversation__is_ready=True)


def read_original(conversation: Conversation, *, actor: User) -> dict[str, Any] | None:
    """None where masking changed nothing, or the original has been purged."""
    record = Original.objects.filter(pk=conversation.pk).values_list("record", flat=True).first()
    if record:
        dataset = conversation.dataset
        audit.record(
            "original.viewed",
            project=dataset.project,
            actor=actor,
            target=dataset,
            conversation=conversation.pk,
        )
    return record or None


@transaction.atomic
def keep_originals_for(dataset: Dataset, days: int | None, *, actor: User | None) -> None:
    """None keeps them. The chore purges those that are overdue."""
    if days is not None and not 0 <= days <= MOST_DAYS:
        raise Refusal(_("Give a number of days from 0 to %(most)d.") % {"most": MOST_DAYS})
    if days != dataset.keep_originals_days:
        dataset.keep_originals_days = days
        Dataset.objects.filter(pk=dataset.pk).update(keep_originals_days=days)
        audit.record("originals.time_set", project=dataset.project, actor=actor, target=dataset, days=days)


def purge_originals(dataset: Dataset, *, actor: User | None) -> int:
    discard_drafts_of(dataset.project_id)
    return _purge(dataset, originals_of(dataset), actor)


def purge_overdue_originals() -> None:
    """A chore. Each file's time runs from the end of its own import, and a gift's from its storing."""
    given = Contribution.objects.filter(conversation=OuterRef("conversation")).values("created_at")
    imported_at = Coalesce(
        Subquery(given[:1]),
        "conversation__upload__job__finished_at",
        "conversation__upload__created_at",
        "conversation__dataset__created_at",
    )
    for dataset in Dataset.objects.filter(keep_originals_days__lte=MOST_DAYS):
        limit = timezone.now() - timedelta(days=dataset.keep_originals_days or 0)
        if dataset.created_at <= limit:
            _purge(dataset, originals_of(dataset).alias(at=imported_at).filter(at__lte=limit), None)


def _purge(dataset: Dataset, originals: QuerySet[Original], actor: User | None) -> int:
    ids = list(originals.values_list("pk", flat=True))
    for start in range(0, len(ids), _PURGED_A_STEP):
        with transaction.atomic():
            Original.objects.filter(pk__in=ids[start : start + _PURGED_A_STEP]).delete()
            # With the first step, so that a purge that breaks off is on record too.
            if start == 0:
                audit.record(
                    "originals.purged", project=dataset.project, actor=actor, target=dataset, count=len(ids)
                )
    if ids:
        clear_remnants_on_commit()
    return len(ids)
