"""A consensus as a report counts it: what is settled, and the raters' votes where nothing is."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import orjson

from annotation.models.batches import Batch
from annotation.models.quality import BY_HAND, Method, Reason, Unresolved
from annotation.quality.consensus.selectors import standing, still_open
from annotation.quality.ratings import counted_in, first_ratings
from annotation.reports.answers import voter
from annotation.reports.codes import (
    Array,
    distinct,
    is_among,
    joined,
    narrow,
    places,
    turn_column,
    unplaced,
)
from annotation.reports.loaders.columns import Annotations, Given, Labels, chunks_of
from annotation.reports.spec import Spec
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Scheme
from common.factorizer import Factorizer


def is_outright(value: str, tally: str) -> bool:
    """Whether a final label has more votes than any other. Both are JSON, as a resolution holds them."""
    label, counts = orjson.loads(value), orjson.loads(tally)
    votes = {each["value"]: each["count"] for each in counts["votes"]}
    if isinstance(label, list):
        margins = {option: 2 * votes.get(option, 0) - counts["raters"] for option in [*label, *votes]}
        return all(margin > 0 if option in label else margin < 0 for option, margin in margins.items())
    own = votes.pop(label, 0)
    return all(own > others for others in votes.values())


def dependents(scheme: Scheme, key: str) -> Iterator[str]:
    """The keys of the answers that are asked under a question's answer, or derived from it."""
    for question in scheme.questions:
        if key in (question.when and question.when.question, question.source):
            parts = question.questions if question.type == "scores" else [question]
            yield from (part.key for part in parts)


NOT_COUNTED = ("text", "date", "spans")

# By batch and question: columns of `codes.places`.
Places = dict[tuple[int, str], list[Array]]


def add_consensus(labels: Labels, spec: Spec, annotations: Annotations) -> None:
    """Each batch is one rater, so two batches that settled the same turn share it."""
    batches = {batch.pk: batch for batch in spec.batches()}
    # A winner alone would hide how close the vote was, and a win rate is a share of votes.
    contests = {
        (pk, key)
        for pk, batch in batches.items()
        for key, question in scheme_of(batch.scheme).leaves.items()
        if question.type == "alternative"
    }
    unresolved = Unresolved.objects.filter(
        batch__in=list(batches), conversation__in=spec.conversations().values("pk")
    ).exclude(reason=Reason.MOOT)
    from_votes: Places = defaultdict(list)
    still = still_open(unresolved).values_list("conversation", "turn", "batch", "question")
    for conversations, turns, *whose in chunks_of(still):
        book = Factorizer()
        codes, at = book(zip(*whose, strict=True)), places(narrow(conversations), turn_column(turns))
        for code, question in enumerate(book):
            from_votes[question].append(at[codes == code])
    adjudicated: Places = defaultdict(list)
    # Dawid-Skene gives a split vote to the commoner answer, so counting its labels would shrink a minority.
    split: Places = defaultdict(list)

    @lru_cache(50_000)
    def noted_in(pk: int, key: str, text: str, method: str, tally: str) -> Places | None:
        if text != "null" and method in BY_HAND:
            return adjudicated
        if text == "null" or (pk, key) in contests:
            return from_votes
        is_split = method == Method.DAWID_SKENE and pk in batches and not is_outright(text, tally)
        return split if is_split else None

    rows = standing(spec.resolutions()).order_by("conversation", "turn", "pk")
    columns = ("conversation", "turn", "batch", "scheme", "question", "value", "method", "extra")
    for conversations, turns, *rest in chunks_of(rows.values_list(*columns)):
        # Few rows differ in more than their place.
        book, conversation, turn = Factorizer(), narrow(conversations), turn_column(turns)
        kind, at = book(zip(*rest, strict=True)), places(conversation, turn)
        pks, schemes, keys, texts, methods, tallies = zip(*book, strict=True)
        notes = list(map(noted_in, pks, keys, texts, methods, tallies))
        asked = Factorizer()
        question = asked(zip(pks, keys, strict=True))[kind]
        for noted in (adjudicated, from_votes, split):
            is_noted = np.array([each is noted for each in notes])[kind]
            for code in distinct(question[is_noted]).tolist():
                noted[list(asked)[code]].append(at[is_noted & (question == code)])
        versions = (batches[pk].scheme.version if pk in batches else None for pk in pks)
        given = Given(
            conversation,
            turn,
            labels.annotators(f"batch {pk}" for pk in pks)[kind],
            labels.texts(texts)[kind],
            np.zeros(len(kind), bool),
        )
        kept = np.array([text != "null" for text in texts])[kind]
        named = labels.schemes(zip(schemes, versions, strict=True))
        labels.add(named[kind[kept]], labels.keys(keys)[kind[kept]], given.take(kept))
    while split:
        (pk, key), pieces = split.popitem()
        if len(at := _without(pieces, adjudicated[pk, key])):
            from_votes[pk, key].append(at)
            for each in dependents(scheme_of(batches[pk].scheme), key):
                split[pk, each].append(at)
    for pk, batch in batches.items():
        wanted = {
            key: at
            for key, pieces in _with_whole_scores(batch, from_votes).items()
            if len(at := _without(pieces, adjudicated[pk, key]))
        }
        if wanted:
            _add_votes(labels, annotations, batch, wanted, contests)


def _without(pieces: list[Array], others: list[Array]) -> Array:
    found = distinct(joined(pieces))
    return found[~is_among(found, distinct(joined(others)))]


def _with_whole_scores(batch: Batch, noted: Places) -> dict[str, list[Array]]:
    """A rater's scores are one answer: a median in some of its parts could leave the rater with none."""
    scheme = scheme_of(batch.scheme)
    together = {key: [key] for key, question in scheme.leaves.items() if question.type not in NOT_COUNTED}
    for question in scheme.questions:
        if question.type == "scores":
            keys = [part.key for part in question.questions]
            together |= dict.fromkeys(keys, keys)
    return {key: [at for each in keys for at in noted[batch.pk, each]] for key, keys in together.items()}


def _add_votes(
    labels: Labels,
    annotations: Annotations,
    batch: Batch,
    wanted: dict[str, Array],
    contests: set[tuple[int, str]],
) -> None:
    # A vote that is asked for only on disagreement would pull a win rate towards the majority.
    first = annotations.pk
    if batch.max_raters and contests:
        ids = first_ratings(batch, counted_in(batch)).values_list("pk", flat=True)
        first = np.sort(np.fromiter(ids.iterator(20_000), np.int64))
    voters = labels.annotators([voter(f"batch {batch.pk}", name) for name in annotations.names])
    named = labels.schemes([(batch.scheme.key, batch.scheme.version)])
    conversations = distinct(joined([unplaced(at)[0] for at in wanted.values()]))
    own = (annotations.batch == batch.pk) & is_among(annotations.conversation, conversations)
    for owner, key, given in labels.read(annotations, annotations.pk[own], wanted):
        at, kept = places(given.conversation, given.turn), np.zeros(len(key), bool)
        for name, code in zip(wanted, labels.keys(wanted), strict=True):
            rows = np.flatnonzero(key == code)
            if (batch.pk, name) in contests:
                rows = rows[is_among(annotations.pk[owner[rows]], first)]
            kept[rows] = is_among(at[rows], wanted[name])
        votes = given._replace(annotator=voters[given.annotator], is_own=np.zeros(len(key), bool))
        labels.add(named.repeat(kept.sum()), key[kept], votes.take(kept))
