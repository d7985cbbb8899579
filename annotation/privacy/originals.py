"""Reading and purging the text as it was before masking."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import STAFF
from accounts.models import User
from annotation.exports.id_ranges import as_runs, holds_any, ids_in
from annotation.models.collections import Contribution
from annotation.models.privacy import ReviewStep
from annotation.privacy.erasure.vacuum import vacuum_on_commit
from common.refusal import Refusal
from datasets.importing.drafts import discard_drafts_of
from datasets.lifecycle import lock_texts_of
from datasets.models import WITHHELD, Conversation, Dataset, Original
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run
from jobs.write_lock import in_steps, short_write

MOST_DAYS = 36_500
# Few enough that one transaction holds up no autosave on SQLite.
MOST_IN_REQUEST = 500
_RETENTION = ["keep_originals_days", "originals_purged_through"]


def originals_of(dataset: Dataset) -> QuerySet[Original]:
    """Not those of an import under way, which has no other copy of its file."""
    return Original.objects.filter(conversation__dataset=dataset, conversation__is_ready=True)


def read_original(conversation: Conversation, *, actor: User) -> dict[str, Any] | None:
    """None where masking changed nothing, or the original has been purged."""
    if is_being_purged(conversation):
        return None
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
    """None keeps them. The periodic task purges those that are overdue."""
    if days is not None and not 0 <= days <= MOST_DAYS:
        raise Refusal(_("Give a number of days from 0 to %(most)d.") % {"most": MOST_DAYS})
    lock_texts_of([dataset.pk])
    dataset.refresh_from_db(fields=_RETENTION)
    if days != dataset.keep_originals_days:
        # A longer time must not bring back originals for what the shorter one has purged.
        dataset.originals_purged_through, dataset.keep_originals_days = _purged_through(dataset), days
        dataset.save(update_fields=_RETENTION)
        audit.record("originals.time_set", project=dataset.project, actor=actor, target=dataset, days=days)


@transaction.atomic
def purge_originals(dataset: Dataset, *, actor: User | None) -> int:
    """Nobody can read them once it returns. If they are many, a job deletes them."""
    # It waits for the row that a review locks, so no original is made behind the purge.
    Dataset.objects.filter(pk=dataset.pk).update(originals_purged_through=timezone.now())
    if purge_of(dataset):
        raise Refusal(_("The dataset's originals are being purged already. Wait until that is done."))
    discard_drafts_of(dataset.project_id)
    ids = sorted(originals_of(dataset).values_list("pk", flat=True))
    if len(ids) > MOST_IN_REQUEST:
        # Taking a step back would show what it had masked.
        ReviewStep.objects.filter(original__conversation__dataset=dataset).delete()
        runs = as_runs(ids)
        start_job(
            PURGE_JOB.name,
            project=dataset.project,
            actor=actor,
            concurrency_key=_concurrency_key(dataset),
            conversations=runs,
        )
    elif ids:
        Original.objects.filter(pk__in=ids).only("pk").delete()
        vacuum_on_commit()
    if ids:
        _record(dataset, len(ids), actor)
    return len(ids)


def purge_overdue_originals() -> None:
    """A periodic task. A conversation keeps its original while it waits for a required review."""
    for dataset in Dataset.objects.filter(keep_originals_days__lte=MOST_DAYS):
        limit = timezone.now() - timedelta(days=dataset.keep_originals_days or 0)
        if dataset.created_at <= limit:
            overdue = originals_of(dataset).alias(at=_arrival("conversation__")).filter(at__lte=limit)
            if dataset.requires_review:
                overdue = overdue.exclude(conversation__review__in=WITHHELD)
            _purge_overdue(dataset, overdue)


def may_get_original(conversation: Conversation) -> bool:
    """Whether the text under a new mask may be stored, where the conversation has no original."""
    if conversation.dataset.keep_originals_days == 0:
        return False
    through = _purged_through(conversation.dataset)
    row = Conversation.objects.filter(pk=conversation.pk).alias(at=_arrival(""))
    return through is None or row.filter(at__gt=through).exists()


def _purged_through(dataset: Dataset) -> datetime | None:
    days = dataset.keep_originals_days
    overdue = None if days is None or days > MOST_DAYS else timezone.now() - timedelta(days=days)
    return max(filter(None, [overdue, dataset.originals_purged_through]), default=None)


def _arrival(prefix: str) -> Coalesce:
    """The end of the import of a conversation's own file, or the storing of one that was given."""
    given = Contribution.objects.filter(conversation=OuterRef(f"{prefix}pk")).values("created_at")
    times = ("upload__job__finished_at", "upload__created_at", "dataset__created_at")
    return Coalesce(Subquery(given[:1]), *(prefix + time for time in times))


def purge_of(dataset: Dataset) -> Job | None:
    """The job that is still deleting originals which count as purged."""
    return Job.objects.filter(concurrency_key=_concurrency_key(dataset), state__in=UNFINISHED).first()


def is_being_purged(conversation: Conversation) -> bool:
    job = purge_of(conversation.dataset) if conversation.dataset.originals_purged_through else None
    return job is not None and holds_any(job.params["conversations"], [conversation.pk])


def _concurrency_key(dataset: Dataset) -> str:
    return f"purge-{dataset.pk}"


def _record(dataset: Dataset, count: int, actor: User | None) -> None:
    audit.record("originals.purged", project=dataset.project, actor=actor, target=dataset, count=count)


def _purge_overdue(dataset: Dataset, originals: QuerySet[Original]) -> None:
    ids = list(originals.values_list("pk", flat=True))
    for number, part in enumerate(in_steps(ids)):
        with short_write():
            Original.objects.filter(pk__in=part).only("pk").delete()
            # With the first step, so that a purge that breaks off is on record too.
            if number == 0:
                _record(dataset, len(ids), None)
    if ids:
        vacuum_on_commit()


def _finish_purge(run: Run) -> None:
    ids, done = ids_in(run.params["conversations"]), run.job.result.get("conversations", 0)
    for part in in_steps(ids[done:]):
        run.report(done / len(ids), _("Purging the originals"), timed=True)
        with run.step():
            Original.objects.filter(pk__in=part).only("pk").delete()
            run.count(conversations=len(part))
        done += len(part)
        run.give_way()
    vacuum_on_commit()


PURGE_JOB = JobKind("purge_originals", _finish_purge, "bulk", watchers=STAFF, must_finish=True)
