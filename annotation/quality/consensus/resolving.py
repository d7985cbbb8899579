"""Keeping a batch's consensus resolutions in step with its answers."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.access import STAFF
from accounts.models import User
from accounts.refusal import Refusal
from annotation.answers.models import Label, Resolution
from annotation.batches.models import Batch
from annotation.quality.consensus.models import BY_HAND, Consensus, Method, Unresolved
from annotation.quality.consensus.outcomes import Outcome, Outcomes, Unit, find_outcomes
from annotation.quality.consensus.summary import summarise
from annotation.quality.ratings import counted_in, load_ratings, stamp
from annotation.schemes.catalogue import scheme_of
from datasets.bulk import as_json, insert_rows
from jobs.kinds import JobKind
from jobs.models import UNFINISHED, Job
from jobs.queue import start_job
from jobs.runner import Run

MOST_ANSWERS_ON_THE_SPOT = 20_000
# A busy batch is always out of date, and its page would otherwise start one job after another.
REST_BETWEEN_JOBS = timedelta(minutes=1)
_IDS_A_QUERY = 5000


def consensus_of(batch: Batch) -> Consensus:
    """Unsaved until the batch is first resolved."""
    return Consensus.objects.filter(batch=batch).first() or Consensus(batch=batch)


def is_fresh(batch: Batch, consensus: Consensus) -> bool:
    return consensus.stamp == _sealed(batch, _stamp(batch, consensus.method, _by_hand(batch)))


def resolve_batch(batch: Batch, *, on_progress: Callable[[float], None] = lambda share: None) -> Consensus:
    """Brings the consensus up to date, however large the batch. Adjudications are never touched."""
    consensus, began = consensus_of(batch), timezone.now()
    by_hand = _by_hand(batch)
    # Taken before the answers are read, so that one which arrives meanwhile leaves the result stale.
    now = _stamp(batch, consensus.method, by_hand)
    if consensus.stamp == _sealed(batch, now):
        return consensus
    adjudicated: dict[str, dict[Unit, Any]] = defaultdict(dict)
    for conversation, turn, question, value in by_hand:
        adjudicated[question][conversation, turn] = orjson.loads(value)
    scheme = scheme_of(batch.scheme)
    found = find_outcomes(
        scheme,
        load_ratings(counted_in(batch)),
        adjudicated,
        method=consensus.method,
        options=batch.options,
        on_progress=lambda share: on_progress(0.2 + 0.6 * share),
    )
    summary = {key: summarise(scheme.leaves[key], each, adjudicated[key]) for key, each in found.items()}
    resolved, unresolved = _rows(batch, found)
    on_progress(0.9)
    with transaction.atomic():
        consensus = _locked(batch)
        is_overtaken = consensus.computed_at and consensus.computed_at > began
        if is_overtaken or consensus.stamp == _sealed(batch, now):
            return consensus
        # A conversation may have been erased while the votes were counted.
        live = set(batch.items.filter(is_erased=False).values_list("conversation", flat=True))
        _replace(
            Resolution.objects.filter(batch=batch).exclude(method__in=BY_HAND),
            "conversation_id batch_id turn question extra scheme value method confidence",
            [row for row in resolved if row[0] in live],
        )
        _replace(
            Unresolved.objects.filter(batch=batch),
            "conversation_id batch_id turn question extra reason",
            [row for row in unresolved if row[0] in live],
        )
        consensus.stamp, consensus.computed_at = _sealed(batch, now), began
        consensus.summary = orjson.dumps(summary).decode()
        consensus.save(update_fields=["stamp", "computed_at", "summary"])
    return consensus


def refresh_consensus(
    batch: Batch, *, actor: User | None, insist: bool = False
) -> tuple[Consensus, Job | None]:
    """Resolves a small batch now. A large one that is out of date gets a job, which may be a recent one."""
    consensus = consensus_of(batch)
    if is_fresh(batch, consensus):
        return consensus, None
    answers = Label.objects.filter(annotation__in=counted_in(batch).values("pk"))
    if not answers[MOST_ANSWERS_ON_THE_SPOT:].exists():
        return resolve_batch(batch), None
    lane = f"consensus-{batch.pk}"
    with transaction.atomic():
        consensus = _locked(batch)
        job = Job.objects.filter(project=batch.project_id, lane=lane).order_by("pk").last()
        has_rested = job and job.finished_at and timezone.now() - job.finished_at > REST_BETWEEN_JOBS
        if job is None or (job.state not in UNFINISHED and (insist or has_rested)):
            job = start_job("consensus", project=batch.project, actor=actor, lane=lane, batch=batch.pk)
    return consensus, job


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


def _by_hand(batch: Batch) -> list[tuple[int, int | None, str, str]]:
    rows = Resolution.objects.filter(batch=batch, method__in=BY_HAND).order_by("pk")
    return list(rows.values_list("conversation", "turn", "question", "value"))


def _stamp(batch: Batch, method: str, by_hand: list[Any]) -> str:
    settings = orjson.dumps([method, batch.scheme_id, batch.options, by_hand])
    return f"{stamp(batch)}:{hashlib.sha256(settings).hexdigest()[:16]}"


def _sealed(batch: Batch, inputs: str) -> str:
    """An adjudication removes the consensus beneath it, which must come back if it is undone."""
    return f"{inputs}:{batch.resolutions.count()}"


def _rows(batch: Batch, found: dict[str, Outcomes]) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
    resolved: list[tuple[Any, ...]] = []
    unresolved: list[tuple[Any, ...]] = []
    scheme = batch.scheme.key
    for key, outcomes in found.items():
        for (conversation, turn), each in outcomes.items():
            place = (conversation, batch.pk, turn, key, _extra(each))
            if each.reason:
                unresolved.append((*place, str(each.reason)))
            else:
                resolved.append((*place, scheme, as_json(each.value), each.method, each.confidence))
    return resolved, unresolved


def _extra(outcome: Outcome) -> str:
    # A list, since the keys of a JSON object could not tell 1 from "1".
    votes = [{"value": value, "count": count} for value, count in outcome.votes]
    return as_json({"raters": outcome.raters, "votes": votes})


def _replace(stored: QuerySet[Any], columns: str, rows: list[tuple[Any, ...]]) -> None:
    """Writes only what differs: on SQLite a long write holds up every autosave."""
    missing = dict.fromkeys(rows)
    outdated = []
    for row in stored.values_list("pk", *columns.split()):
        if row[1:] in missing:
            del missing[row[1:]]
        else:
            outdated.append(row[0])
    for start in range(0, len(outdated), _IDS_A_QUERY):
        stored.model.objects.filter(pk__in=outdated[start : start + _IDS_A_QUERY]).delete()
    if missing:
        insert_rows(stored.model, columns.split(), missing)


def _resolve_in_job(run: Run) -> None:
    stage = _("Counting the votes")
    run.report(0, stage)
    if batch := Batch.objects.select_related("scheme").filter(pk=run.params["batch"]).first():
        resolve_batch(batch, on_progress=lambda share: run.report(share, stage))


CONSENSUS_JOB = JobKind("consensus", _resolve_in_job, "quick", watchers=STAFF)
