"""Writing a count's outcomes over the stored ones, a few conversations at a time."""

from collections import defaultdict
from functools import cache
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.db.models.lookups import Exact

from annotation.models.answers import Resolution
from annotation.models.batches import Batch
from annotation.models.quality import BY_HAND, Unresolved
from annotation.quality.consensus.outcomes import Outcomes, Unit
from annotation.quality.consensus.summary import Summary
from annotation.quality.consensus.votes import Count, tally_of
from common.bulk import as_json, insert_rows

CONVERSATIONS_A_STEP = 250
_IDS_A_QUERY = 5000
_ROWS_THAT_MISLEAD_THE_PLANNER = 10_000

Rows = list[tuple[Any, ...]]


def store_outcomes(batch: Batch, count: Count) -> dict[str, Any]:
    """Gives each question's figures. Call with the batch's consensus locked."""
    # A conversation may have been erased while the votes were counted.
    live = set(batch.items.filter(is_erased=False).values_list("conversation", flat=True))
    stored: set[int] = set()
    for rows in (batch.resolutions, batch.unresolved):
        stored.update(rows.values_list("conversation", flat=True).distinct())
    every = sorted(count.conversations | stored)
    # The sum hides the batch's index, through which a planner would read the whole batch for each step.
    in_batch = Exact(F("batch_id") + 0, batch.pk)
    summaries = {key: Summary(count.scheme.leaves[key]) for key in count.outcomes([])}
    ambiguous: dict[str, set[Unit]] = defaultdict(set)
    undecidable = batch.resolutions.filter(method="ambiguous")
    for key, conversation, turn in undecidable.values_list("question", "conversation", "turn"):
        ambiguous[key].add((conversation, turn))
    written = 0
    for start in range(0, max(len(every), 1), CONVERSATIONS_A_STEP):
        ids = every[start : start + CONVERSATIONS_A_STEP]
        found, adjudicated = count.outcomes(ids), count.adjudicated(ids)
        for key, outcomes in found.items():
            summaries[key].add(outcomes, adjudicated[key], ambiguous[key])
        resolved, unresolved = _rows(batch, found, live)
        old = stored.intersection(ids)
        written += _replace(
            Resolution.objects.filter(in_batch, conversation__in=old).exclude(method__in=BY_HAND),
            "conversation_id batch_id turn question extra scheme value method confidence",
            resolved,
        )
        written += _replace(
            Unresolved.objects.filter(in_batch, conversation__in=old),
            "conversation_id batch_id turn question extra reason",
            unresolved,
        )
    if written >= _ROWS_THAT_MISLEAD_THE_PLANNER and connection.vendor == "postgresql":
        # Until autovacuum comes by, Postgres would take the batch for empty and sort it whole for each page.
        with connection.cursor() as cursor:
            cursor.execute(f"ANALYZE (SKIP_LOCKED) {Resolution._meta.db_table}, {Unresolved._meta.db_table}")
    return {key: summary.figures() for key, summary in summaries.items()}


def _rows(batch: Batch, found: dict[str, Outcomes], live: set[int]) -> tuple[Rows, Rows]:
    resolved: Rows = []
    unresolved: Rows = []
    scheme, batch_id = batch.scheme.key, batch.pk
    for key, outcomes in found.items():
        # One for each question, since to a cache 1 and true are the same vote.
        extra = cache(lambda raters, votes: as_json(tally_of(raters, votes)))
        for (conversation, turn), (raters, votes, value, method, confidence, reason) in outcomes.items():
            if conversation not in live:
                continue
            place = (conversation, batch_id, turn, key, extra(raters, votes))
            if reason:
                unresolved.append((*place, str(reason)))
            else:
                resolved.append((*place, scheme, as_json(value), method, confidence))
    return resolved, unresolved


def _replace(stored: QuerySet[Any], columns: str, rows: Rows) -> int:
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
    return len(missing)
