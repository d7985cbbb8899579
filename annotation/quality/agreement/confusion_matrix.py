"""A confusion matrix for the page, and the turns behind one of its cells."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import orjson
from django.db.models import Q
from django.utils.safestring import mark_safe
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import in_words
from annotation.models.batches import Batch
from annotation.quality.agreement.references import find_references, fit, reference_labels
from annotation.quality.ratings import Ratings, Unit, counted_in, first_ratings, load_ratings
from annotation.schemes.engine import Question
from common.bulk import as_json
from datasets.models import Conversation, Turn
from datasets.pagination import stretches_of
from datasets.rendering.chips import with_chips
from datasets.rendering.turns import role_name

MAX_SIDE = 20
SHADES = 5
EXCERPT_LENGTH = 700
CONTEXT_LENGTH = 250

# A unit, and what each worker answered there.
Case = tuple[Unit, list[Any]]


def name_of(question: Question, value: Any) -> str:
    return in_words(question, value) or _("None of them")


def in_scheme_order(question: Question, labels: Sequence[Any]) -> list[int]:
    """Indexes of the labels. Those that the scheme does not list keep their order."""
    places = {as_json(value): place for place, value in enumerate(question.values)}
    return sorted(range(len(labels)), key=lambda index: places.get(as_json(labels[index]), len(places)))


def draw_matrix(question: Question, labels: list[Any], counts: list[list[int]]) -> dict[str, Any]:
    """Each cell is shaded by its share of its row, so that a rare label's mix-ups show too."""
    use = [sum(row) + sum(other[index] for other in counts) for index, row in enumerate(counts)]
    commonest = sorted(range(len(labels)), key=lambda index: -use[index])[:MAX_SIDE]
    shown = [index for index in in_scheme_order(question, labels) if index in commonest]
    heads = [{"name": name_of(question, labels[index]), "value": as_json(labels[index])} for index in shown]
    rows = []
    for row, head in zip(shown, heads, strict=True):
        total = sum(counts[row]) or 1
        cells = [
            other | {"count": count, "shade": ceil(SHADES * count / total), "is_same": other is head}
            for other, count in zip(heads, (counts[row][column] for column in shown), strict=True)
        ]
        rows.append(head | {"cells": cells})
    return {"heads": heads, "rows": rows, "left_out": len(labels) - len(shown)}


def read_label(question: Question, text: str) -> Any:
    """A label from an address, or None."""
    try:
        return None if question.type == "spans" else fit(question, orjson.loads(text))
    except orjson.JSONDecodeError:
        return None


def cases_in_cell(
    batch: Batch, question: Question, row: Any, column: Any, reference: str = ""
) -> Iterator[Case]:
    """Units where one worker, or else the reference, gave `row`, and another worker gave `column`."""
    references, key = find_references(batch) if reference else {}, question.key
    for stretch in stretches_of(batch.dataset):
        here, labels = Q(conversation__id__range=stretch), None
        if reference:
            labels = {}
            if reference in references:
                imported = load_ratings(references[reference].filter(here), [key])[key]
                labels = {unit: value for unit, _name, value in reference_labels(question, imported).rows()}
        compared = first_ratings(batch, counted_in(batch).filter(here))
        yield from _cases(load_ratings(compared, [key])[key], row, column, labels)


def _cases(given: Ratings, row: Any, column: Any, labels: dict[Unit, Any] | None) -> list[Case]:
    by_unit: dict[Unit, dict[str, Any]] = defaultdict(dict)
    for unit, worker, value in given.rows():
        by_unit[unit][worker] = value
    cases = [(unit, list(answers.values())) for unit, answers in by_unit.items()]
    if labels is not None:
        cases = [(unit, values) for unit, values in cases if labels.get(unit) == row and column in values]
    else:
        least = 2 if row == column else 1
        cases = [(unit, values) for unit, values in cases if values.count(row) >= least and column in values]
    return sorted(cases, key=lambda case: (case[0][0], case[0][1] or 0))


def describe_cases(question: Question, cases: Sequence[Case]) -> list[dict[str, Any]]:
    """One page of cases, in two queries. A conversation that waits for a privacy review shows no text."""
    released = Conversation.objects.released().only("name").in_bulk({unit[0] for unit, _values in cases})
    wanted = Q(pk__in=[])
    for (conversation, index), _values in cases:
        if conversation in released:
            wanted |= Q(conversation=conversation, index__in=_shown_turns(index))
    rows = Turn.objects.filter(wanted).values_list("conversation", "index", "role", "text")
    turns = {(conversation, index): rest for conversation, index, *rest in rows}
    described = []
    for (conversation, index), values in cases:
        excerpts = [
            _excerpt(*turns[conversation, each], is_context=index is not None and each != index)
            for each in _shown_turns(index)
            if (conversation, each) in turns
        ]
        described.append(
            {
                "conversation": released.get(conversation),
                "number": None if index is None else index + 1,
                "excerpts": excerpts,
                "votes": Counter(name_of(question, value) for value in values).most_common(),
            }
        )
    return described


def _shown_turns(index: int | None) -> tuple[int, int]:
    return (0, 1) if index is None else (index - 1, index)


def _excerpt(role: str, text: str, *, is_context: bool) -> dict[str, Any]:
    short = Truncator(text).chars(CONTEXT_LENGTH if is_context else EXCERPT_LENGTH)
    return {"role": role_name(role), "html": mark_safe(with_chips(short)), "is_context": is_context}
