"""From the database to a Corpus."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from django.db.models import TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import in_words
from annotation.reports.analyses.text import free_language_model
from annotation.reports.codes import Array, distinct, joined, narrow
from annotation.reports.conversations import Conversations, Turns
from annotation.reports.corpus import Corpus
from annotation.reports.loaders.columns import chunks_of
from annotation.reports.loaders.labels import load_labels
from annotation.reports.loaders.turns import Progress, load_turns
from annotation.reports.panels import Panels
from annotation.reports.spec import BY_DATASET, BY_META, Spec
from common.factorizer import Factorizer
from datasets import models

MAX_GROUPS = 8
MAX_GROUP_NAME = 60
# VADER is slow, so a larger corpus is scored on evenly spaced conversations of each group.
MAX_SCORED_TURNS = 24_000

__all__ = ["Progress", "ids_in_group", "load_corpus"]


def load_corpus(
    spec: Spec,
    *,
    measures_text: bool = True,
    counts_words: bool = True,
    questions: Collection[str] | None = None,
    turns_from: Corpus | None = None,
    on_progress: Progress = lambda share: None,
) -> Corpus:
    """`spec` must be settled. Text is measured as it passes, and not kept.

    Without `counts_words` no text is read. Answers to other than `questions` may be left out.
    The turns of `turns_from` are shared with it, if it has the same conversations.
    """
    chats, datasets, turn_counts = _load_conversations(spec)
    corpus = Corpus(conversations=chats, source=spec.source_kind)
    _split(corpus, spec, datasets)
    if turns_from and np.array_equal(turns_from.columns.ids, chats.ids):
        chats.turns = turns_from.columns.turns
    else:
        scored = _sample(chats, turn_counts) if measures_text else set()
        chats.turns = load_turns(chats.ids, scored, counts_words, lambda share: on_progress(0.7 * share))
        if 0 < len(scored) < len(chats):
            # A large corpus needs the memory more than the second that it takes to load again.
            free_language_model()
    load_labels(corpus, spec, questions)
    return corpus


def ids_in_group(spec: Spec, group: str) -> Array:
    """In order, and without reading a turn or a label."""
    chats, datasets, _turn_counts = _load_conversations(spec)
    _split(Corpus(conversations=chats), spec, datasets)
    return chats.ids[np.array([each == group for each in chats.groups])[chats.group]]


def _load_conversations(spec: Spec) -> tuple[Conversations, Array, Array]:
    """Without their turns, and with each one's dataset and number of turns."""
    texts = (Cast(name, TextField()) for name in ("meta", "personas", "contributor"))
    rows = spec.conversations().order_by("pk").values_list("pk", "dataset", "turn_count", *texts)
    book, pieces, start = Factorizer(), [], 0
    contributors: dict[int, str] = {}
    answers: dict[int, dict[str, Any]] = {}

    @lru_cache(10_000)
    def read(text: str) -> tuple[str | None, dict[str, Any]]:
        person = orjson.loads(text) or {}
        return person.get("id"), {each["question"]: each["value"] for each in person.get("answers", ())}

    for *numbers, metas, personas, people in chunks_of(rows):
        pieces.append((*map(narrow, numbers), book(zip(metas, personas, strict=True))))
        for row, text in enumerate(people, start):
            name, own = read(text or "null")
            if name is not None:
                contributors[row] = name
            if own:
                answers[row] = own
        start += len(people)
    ids, datasets, turn_counts, details = (joined([each[at] for each in pieces]) for at in range(4))
    nothing = np.zeros(len(ids), np.int8)
    unread = Turns(nothing, narrow([]), []), Panels.of([frozenset()]).take(nothing)
    chats = Conversations(ids, nothing, ["All"], details, list(book), contributors, answers, *unread)
    return chats, datasets, turn_counts


def _sample(chats: Conversations, turn_counts: Array) -> set[int]:
    """The rows of the conversations to score."""
    if turn_counts.sum() <= MAX_SCORED_TURNS:
        return set(range(len(chats)))
    scored: set[int] = set()
    for group in range(len(chats.groups)):
        rows = np.flatnonzero(chats.group == group)
        scored.update(
            rows[:: 1 + int(turn_counts[rows].sum()) * len(chats.groups) // MAX_SCORED_TURNS].tolist()
        )
    return scored


def _split(corpus: Corpus, spec: Spec, datasets: Array) -> None:
    chats = corpus.columns
    if not spec.split or not chats:
        return
    if spec.split == BY_DATASET:
        corpus.split = _("Dataset")
        present = models.Dataset.objects.filter(pk__in=distinct(datasets).tolist())
        names = dict(present.values_list("pk", "name"))
        repeats = Counter(names.values())
        names = {pk: name if repeats[name] == 1 else f"{name} ({pk})" for pk, name in sorted(names.items())}
        groups = [names[dataset] for dataset in datasets.tolist()]
        order = list(names.values())
    else:
        corpus.split = key = spec.split.removeprefix(BY_META)
        values = [orjson.loads(meta).get(key) for meta, _personas in chats.all_details]
        # One file may write as text what another writes as a value.
        numbers = (values[each] for each in chats.details.tolist() if isinstance(values[each], int | float))
        typed = {_spelling(each): each for each in numbers}
        named = [_name(typed.get(_spelling(each), each)) for each in values]
        groups = [named[each] for each in chats.details.tolist()]
        order = sorted(set(groups), key=_natural_order)
    if len(order) > MAX_GROUPS:
        largest = {name for name, _count in Counter(groups).most_common(MAX_GROUPS - 1)}
        if spec.split == BY_DATASET and (own := names.get(spec.dataset.pk)) and own not in largest:
            largest = {own, *(name for name, _count in Counter(groups).most_common(MAX_GROUPS - 2))}
        other = _("Other (%(count)d values)") % {"count": len(order) - len(largest)}
        groups = [name if name in largest else other for name in groups]
        order = [*(name for name in order if name in largest), other]
    corpus.groups = chats.groups = order
    chats.group = narrow([order.index(name) for name in groups])


def _spelling(value: Any) -> str:
    """The same for true and "True", and for 1, 1.0 and "1"."""
    return str(value).strip().lower().removesuffix(".0")


def _name(value: Any) -> str:
    if value is None or value == "":
        return _("(none)")
    name = in_words(None, value)
    # A long value may be a prompt or a summary, and a stored report holds no chat text.
    return name if len(name) <= MAX_GROUP_NAME else _("(long text)")


def _natural_order(name: str) -> tuple[int, float, str]:
    if name.removeprefix("-").replace(".", "", 1).isdecimal():
        return 0, float(name), name
    return 1 + name.startswith("("), 0, name
