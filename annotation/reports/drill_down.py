"""The turns behind a figure."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from annotation.reports.analyses.role_play_cast import is_cast
from annotation.reports.answers import batch_of
from annotation.reports.codes import (
    Array,
    distinct,
    is_among,
    joined,
    numbered,
    places,
    runs,
    unplaced,
)
from annotation.reports.conversations import ASKS, Conversations
from annotation.reports.corpus import Corpus
from annotation.reports.document import Condition, Where
from annotation.reports.label_fit import is_same
from annotation.reports.loaders.corpus import ids_in_group, load_corpus
from annotation.reports.spec import Spec
from annotation.schemes.catalogue import scheme_of
from common.factorizer import Factorizer
from datasets.pagination import stretches_of


class Place(NamedTuple):
    """`turn` is None where the figure counts whole conversations."""

    conversation: int
    turn: int | None


def turns_behind(spec: Spec, where: Where) -> list[Place]:
    """In the order of the data, and as the labels stand now."""
    return list(as_places(numbers_behind(spec, where)))


def numbers_behind(spec: Spec, where: Where) -> Array:
    """The same as one column, for `as_places`: there may be millions."""
    corpus = load_corpus(
        spec.settled(),
        measures_text=False,
        counts_words=where.has_question is not None,
        questions=None if where.conditions or where.contributor else (),
    )
    return _find(corpus, where)


def as_places(numbers: Array) -> Iterator[Place]:
    for number in numbers:
        conversation, turn = map(int, unplaced(number))
        yield Place(conversation, None if turn < 0 else turn)


def first_turns_behind(spec: Spec, where: Where) -> Iterator[Place]:
    """The same, read a stretch of conversations at a time where no other conversation has a say."""
    spec = spec.settled()
    if not _stands_alone(spec, where):
        yield from as_places(numbers_behind(spec, where))
        return
    # Groups are named over the whole corpus.
    ids = None
    if spec.split and where.group is not None:
        ids, where = ids_in_group(spec, where.group), where.model_copy(update={"group": None})
    for stretch in stretches_of(spec.dataset):
        found = numbers_behind(replace(spec, stretch=stretch, split=""), where)
        yield from as_places(found if ids is None else found[is_among(unplaced(found)[0], ids)])


def _stands_alone(spec: Spec, where: Where) -> bool:
    """People's own answers, and what an imported question means are settled over the whole corpus."""
    if spec.datasets or where.contributor:
        return False
    if not where.conditions:
        return True
    if spec.batch is None or spec.source != "consensus":
        return False
    questions = scheme_of(spec.batch.scheme).leaves
    asked = [questions.get(each.question) for each in where.conditions]
    return all(question and question.about != "person" for question in asked)


def find_turns(corpus: Corpus, where: Where) -> list[Place]:
    return list(as_places(_find(corpus, where)))


def _find(corpus: Corpus, where: Where) -> Array:
    chats, turns = corpus.columns, corpus.columns.turns
    chosen, fits = _chosen(chats, where), _fitting(chats, where)
    if where.conditions:
        found = _meeting(corpus, where.conditions)
        ids, turn = unplaced(found)
        fits_whole = where.role is None and where.positions is None and where.has_question is None
        rows = chats.turn_rows(ids, turn)
        found = found[
            np.append(fits, fits_whole)[rows] & ((turn < 0) | (rows >= 0)) & chosen[chats.rows(ids)]
        ]
    else:
        found = runs(places(chats.ids, np.zeros_like(chats.ids)), turns.counts)[fits & turns.spread(chosen)]
    if where.contenders or where.model is not None or where.character is not None:
        make = lru_cache(1)(chats.make)
        columns = zip(map(make, chats.rows(unplaced(found)[0])), unplaced(found)[1], strict=True)
        found = found[
            np.fromiter((is_cast(where, c, c.turns[at] if at >= 0 else None) for c, at in columns), bool)
        ]
    return found


def _chosen(chats: Conversations, where: Where) -> Array:
    chosen = np.array([where.group in (None, group) for group in chats.groups])[chats.group]
    if where.meta:
        metas = (orjson.loads(meta) for meta, _personas in chats.all_details)
        chosen &= np.array([_has(meta, where.meta) for meta in metas], bool)[chats.details]
    if where.contributor:
        people = (chats.contributor_answers.get(row, {}) for row in range(len(chats)))
        chosen &= np.array([_has(answers, where.contributor) for answers in people], bool)
    return chosen


def _has(fields: dict[str, Any], wanted: dict[str, list[Any]]) -> bool:
    return all(fields.get(key) in values for key, values in wanted.items())


def _fitting(chats: Conversations, where: Where) -> Array:
    turns = chats.turns
    fits = np.ones(len(turns.kind), bool) if where.role is None else turns.has_role(where.role)
    if where.has_question is not None:
        fits &= turns.asks == ASKS.index(where.has_question)
    if where.positions:
        start, end = where.positions
        fits &= (turns.position >= start) & (end is None or turns.position < end)
    return fits


def _meeting(corpus: Corpus, conditions: list[Condition]) -> Array:
    """Where turns have several raters, one rater must have given all the answers. Settled ones are all's."""
    by_rater = any(corpus.answers_to(each.question).has_several_raters for each in conditions)
    book, met = Factorizer(), []
    for condition in conditions:
        answers = corpus.answers_to(condition.question)
        # No conversation is that long.
        offset = min(max(condition.offset, -(2**29)), 2**29)
        turn = np.where(answers.turn < 0, -1, answers.turn.astype(np.int32) - offset)
        kept = answers.each(partial(_meets, condition)) & ((answers.turn < 0) | (turn >= 0))
        names = answers.annotators if by_rater else [""] * len(answers.annotators)
        rater, batch = (book(each)[answers.annotator[kept]] for each in (names, map(batch_of, names)))
        met.append((places(answers.conversation[kept], turn[kept]), rater, batch))
    at, rater, batch = (joined(each) for each in zip(*met, strict=True))
    if len(met) > 1:
        place = numbered(at).astype(np.int64) * len(book)
        own, settled = place + rater, place + batch
        meets_all = np.ones(len(at), bool)
        for theirs in map(distinct, np.split(own, np.cumsum([len(each[0]) for each in met])[:-1])):
            meets_all &= is_among(own, theirs) | is_among(settled, theirs)
        at = at[meets_all]
    return distinct(at)


def _meets(condition: Condition, answer: Any) -> bool:
    return any(each is None or _includes(answer, each) for each in condition.one_of or [condition.value])


def _includes(answer: Any, wanted: Any) -> bool:
    if is_same(answer, wanted):
        return True
    if isinstance(answer, list):
        return any(_includes(each, wanted) for each in answer)
    if isinstance(answer, dict) and isinstance(wanted, dict):
        return all(key in answer and _includes(answer[key], value) for key, value in wanted.items())
    return False
