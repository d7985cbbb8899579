"""Keeps a batch's consensus resolutions in step with its answers."""

from collections.abc import Callable

import orjson
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import STAFF
from accounts.models import User
from annotation.labelling.statistics.cache import (
    Fingerprint,
    batch_of,
    fingerprint_of,
    has_many_answers,
    has_many_items,
    job_starter,
    refresh,
    reread,
    store,
)
from annotation.models.batches import Batch, BatchState, Slot
from annotation.models.quality import BY_HAND, Consensus, Method
from annotation.quality.consensus.storage import store_outcomes
from annotation.quality.consensus.votes import Count
from common.refusal import Refusal
from datasets.versions import Part
from jobs.kinds import JobKind
from jobs.models import Job, JobState
from jobs.runner import Run

# Raise it when the same answers come to another result, so that stored ones are made again.
EDITION = 2


def consensus_of(batch: Batch) -> Consensus:
    """Unsaved until the batch is first resolved."""
    return Consensus.objects.filter(batch=batch).first() or Consensus(batch=batch)


def _fingerprint(batch: Batch) -> Fingerprint:
    return fingerprint_of(batch, EDITION, list(Part))


def is_fresh(batch: Batch, consensus: Consensus) -> bool:
    return _fingerprint(batch).matches(consensus)


def resolve_batch(batch: Batch, *, on_progress: Callable[[float], None] = lambda share: None) -> Consensus:
    """Brings the consensus up to date, however large the batch. Adjudications are never touched."""
    began, now = timezone.now(), _fingerprint(batch)
    consensus = consensus_of(batch)
    if now.matches(consensus):
        return consensus
    batch = reread(batch)
    by_hand = batch.resolutions.filter(method__in=BY_HAND).order_by("pk")
    decided = list(by_hand.values_list("conversation", "turn", "question", "value"))
    count = Count(batch, consensus.method, decided, lambda share: on_progress(0.2 + 0.6 * share))
    on_progress(0.9)
    with transaction.atomic():
        consensus = _locked(batch)
        is_overtaken = consensus.computed_at and consensus.computed_at > began
        if not is_overtaken and not now.matches(consensus):
            summary = orjson.dumps(store_outcomes(batch, count)).decode()
            # What it has just rewritten does not outdate it.
            now.versions[Part.RESULTS] = _fingerprint(batch).versions.of([Part.RESULTS])
            seconds = (timezone.now() - began).total_seconds()
            store(consensus, now.columns | {"summary": summary, "computed_at": began, "seconds": seconds})
    return consensus


def refresh_consensus(
    batch: Batch, *, actor: User | None, insist: bool = False
) -> tuple[Consensus, Job | None]:
    """Resolves a small batch now. A large one that is out of date gets a job, which may be a recent one."""
    row = Consensus.objects.select_related("job").get_or_create(batch=batch)[0]
    resolved = [row]
    freshness = refresh(
        row,
        _fingerprint(batch),
        is_large=lambda: has_many_answers(batch),
        compute=lambda: resolved.append(resolve_batch(batch)),
        start=job_starter(CONSENSUS_JOB.name, batch, actor=actor, batch=batch.pk),
        at_once=insist,
    )
    return resolved[-1], row.job if freshness.is_stale else None


def refresh_if_small(batch: Batch) -> bool:
    """Whether the stored consensus is now up to date. It starts no job."""
    if is_fresh(batch, consensus_of(batch)):
        return True
    if has_many_items(batch) or has_many_answers(batch):
        return False
    resolve_batch(batch)
    return True


def resolve_soon(batch: Batch) -> None:
    """Sees to a job for a large batch that is out of date. A small one is quickly resolved when needed."""
    if not is_fresh(batch, consensus_of(batch)) and has_many_answers(batch):
        refresh_consensus(batch, actor=None)


@transaction.atomic
def set_method(batch: Batch, method: str, *, actor: User | None) -> None:
    if method not in Method.values:
        raise Refusal(_("Choose one of these methods: %(known)s.") % {"known": ", ".join(Method.values)})
    consensus = _locked(batch)
    if consensus.method != method:
        consensus.method = method
        consensus.save(update_fields=["method"])
        audit.record(
            "consensus.method_changed", project=batch.project, actor=actor, target=batch, method=method
        )


def _locked(batch: Batch) -> Consensus:
    return Consensus.objects.select_for_update().get_or_create(batch=batch)[0]


def _resolve_in_job(run: Run) -> None:
    stage = _("Counting the votes")
    run.report(0, stage)
    if batch := batch_of(run):
        resolve_batch(batch, on_progress=lambda share: run.report(share, stage))


CONSENSUS_JOB = JobKind("consensus", _resolve_in_job, "quick", watchers=STAFF)


def resolve_finished_batches() -> None:
    """A periodic task."""
    has_room = Exists(Slot.objects.wanted().filter(batch=OuterRef("pk")))
    finished = Batch.objects.filter(Q(state=BatchState.CLOSED) | ~has_room).exclude(state=BatchState.DRAFT)
    # A job that went wrong is started again only for someone who looks.
    for batch in list(finished.exclude(consensus__job__state__in=(JobState.FAILED, JobState.CANCELLED))):
        resolve_soon(batch)
