"""The queue as a reviewer meets it, where a turn's linked questions are one decision."""

import hashlib

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from annotation.labelling.statistics.cache import batch_count
from annotation.models.batches import Batch
from annotation.models.quality import Dispute, DisputeState
from annotation.quality.adjudication.counts import Counts, tally
from annotation.quality.adjudication.leases import disputes_in
from annotation.quality.adjudication.linked_questions import leaf_keys, linked_questions
from annotation.schemes.catalogue import scheme_of
from datasets.stored_counts import ALL_BUT_WORK
from datasets.versions import Part


def one_for_each_decision(batch: Batch, disputes: QuerySet[Dispute]) -> QuerySet[Dispute]:
    """Of a turn's linked questions, only the first that is open, or else waiting, settled or moot."""
    ranks = [When(state=state, then=rank) for rank, state in enumerate(DisputeState.values)]
    for keys in map(leaf_keys, linked_questions(scheme_of(batch.scheme))):
        beside = Dispute.objects.filter(
            Q(turn=OuterRef("turn")) | Q(turn=None), item=OuterRef("item"), question__in=keys
        )
        first = beside.order_by(Case(*ranks), "-disagreement", "pk").values("pk")[:1]
        disputes = disputes.filter(~Q(question__in=keys) | Q(pk=Subquery(first)))
    return disputes


def count_decisions(batch: Batch, counts: Counts, question: str = "") -> dict[str, int]:
    """By state, of one question or of all. Takes what `count_disputes` gave."""
    sets = [] if question else linked_questions(scheme_of(batch.scheme))
    linked = [key for questions in sets for key in leaf_keys(questions) if key in counts]
    parts = [states for key, states in counts.items() if question in ("", key) and key not in linked]
    if linked:
        rows = one_for_each_decision(batch, disputes_in(batch).order_by().filter(question__in=linked))
        # A large batch's are counted again only once its disputes have changed.
        moved = hashlib.sha256(repr(counts).encode()).hexdigest()[:16]
        parts += batch_count(
            batch,
            "linked disputes",
            lambda: tally(rows),
            parts=[*ALL_BUT_WORK, Part.DECISIONS],
            depends_on=moved,
        ).values()
    return {state: sum(states[state] for states in parts) for state in DisputeState.values}
