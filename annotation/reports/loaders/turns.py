"""Turns, from the database into columns. Their text is measured as it passes, and not kept."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson
from django.db.models import TextField
from django.db.models.functions import Cast

from annotation.reports.analyses.role_play_cast import MODEL_FIELDS
from annotation.reports.analyses.text import TextScorer, is_english, words_and_questions
from annotation.reports.codes import Array, joined, narrow
from annotation.reports.conversations import Turns
from annotation.reports.loaders.columns import columns_of
from common.bulk import among, plain_rows
from common.factorizer import Factorizer
from datasets.models import Turn

_CONVERSATIONS_A_QUERY = 500
_TEXTS_A_STEP = 250
_MAX_REMEMBERED = 25_000

Progress = Callable[[float], None]

# Sentiment and variety by a digest of the conversation, since a report is made again as its labels change.
_remembered: dict[bytes, tuple[list[float | None], dict[str, float]]] = {}


def load_turns(ids: Array, scored: set[int], counts_words: bool, on_progress: Progress) -> Turns:
    """`scored` has the rows of the conversations whose sentiment and variety are wanted."""
    found, book, done = Turns(np.zeros(len(ids), np.int32), narrow([]), []), Factorizer(), 0
    kinds, measures = [], []
    # As text, because most are alike and need no parsing.
    columns: list[Any] = ["role", "speaker", Cast("meta", TextField()), Cast("alternatives", TextField())]
    columns += ["text"] if counts_words else []
    for start in range(0, len(ids), _CONVERSATIONS_A_QUERY):
        on_progress(start / len(ids))
        some = ids[start : start + _CONVERSATIONS_A_QUERY]
        turns = Turn.objects.filter(among("conversation", some.tolist())).order_by("conversation", "index")
        if not (rows := plain_rows(turns.values_list("conversation", *columns))):
            continue
        owners, roles, speakers, metas, others, *text = columns_of(rows)
        counts = np.bincount(some.searchsorted(owners), minlength=len(some))
        found.counts[start : start + len(some)] = counts
        written = Factorizer()
        codes = written(zip(roles, speakers, metas, others, strict=True))
        kinds.append(book(_kind(*each) for each in written)[codes])
        if counts_words:
            for at in range(0, len(rows), _TEXTS_A_STEP):
                lengths, questions = words_and_questions(text[0][at : at + _TEXTS_A_STEP])
                measures.append((lengths, questions))
            ends = counts.cumsum().tolist()
            for row in sorted(scored.intersection(range(start, start + len(some)))):
                own = slice(ends[row - start] - int(counts[row - start]), ends[row - start])
                _score(found, row, done + own.start, roles[own], text[0][own])
        done += len(rows)
    found.kind = joined(kinds)
    found.words, found.asks = (joined([each[at] for each in measures]) for at in range(2))
    found.kinds = [(role, speaker, *orjson.loads(rest)) for role, speaker, rest in book]
    return found


def _kind(role: str, speaker: str | None, meta: str, others: str) -> tuple[str, str | None, str]:
    """Without such metadata as a time, which would make each turn a kind of its own."""
    fields = orjson.loads(meta)
    models = {name: fields[name] for name in MODEL_FIELDS if name in fields}
    return (
        role,
        speaker,
        orjson.dumps([models, [each.get("meta", {}) for each in orjson.loads(others)]]).decode(),
    )


def _score(found: Turns, conversation: int, first: int, roles: Sequence[str], texts: Sequence[str]) -> None:
    digest = hashlib.sha256(orjson.dumps([roles, texts])).digest()
    if (scores := _remembered.get(digest)) is None:
        if len(_remembered) >= _MAX_REMEMBERED:
            _remembered.clear()
        scorer = TextScorer(is_english=is_english(texts))
        scores = _remembered[digest] = list(map(scorer.score, roles, texts)), scorer.variety()
    found.sentiment.update(enumerate(scores[0], first))
    found.variety.update({(conversation, role): each for role, each in scores[1].items()})
