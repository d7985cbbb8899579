"""How often each answer was given."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import orjson
from django.db.models import Case, Count, F, Max, Min, QuerySet, TextField, Value, When
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import canonical, in_words
from annotation.models.answers import Annotation, Label
from annotation.models.batches import Batch
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question, Scheme
from annotation.schemes.engine.questions import TIE

# With no scheme to say so, a question is taken for free text if its answers are longer or more varied.
MAX_LABEL_LENGTH = 60
MAX_LABELS = 30
# Longer answers are counted together, so that no essay is fetched. They are not valid JSON.
# The longest answer to a multi, with 100 keys of 60 characters, is within the limit.
MAX_FETCHED_LENGTH = 6500
_TOO_LONG = ""


@dataclass(frozen=True)
class ValueCount:
    value: Any
    name: str
    count: int
    share: float

    @property
    def percent(self) -> float:
        return self.share * 100


@dataclass(frozen=True)
class QuestionCounts:
    """`total` is the denominator of every share: the answers given, `unfit` ones included.

    An answer to a multi counts once for each of its choices, so those shares can add up to more than 1.
    """

    key: str
    title: str
    type: str
    total: int
    values: list[ValueCount]
    # Answers with a value that the scheme does not have. Only a file can bring those.
    unfit: int = 0
    is_about_people: bool = False

    @property
    def highest(self) -> int:
        return max((value.count for value in self.values), default=0)

    @property
    def is_row(self) -> bool:
        return self.type == "scale" and len(self.values) <= 11


def revive_counts(stored: list[dict[str, Any]]) -> list[QuestionCounts]:
    """From their JSON."""
    return [
        replace(QuestionCounts(**each), values=[ValueCount(**value) for value in each["values"]])
        for each in stored
    ]


def count_labels(annotations: QuerySet[Annotation], scheme: Scheme | None) -> list[QuestionCounts]:
    """At most two queries. With no scheme, counts the questions whose answers look like labels."""
    labels = Label.objects.filter(annotation__in=annotations.values("pk"))
    if scheme is None:
        found = (_count_unknown(key, tally) for key, tally in _tally(labels).items())
        return [counts for counts in found if counts]
    questions = [q for q in scheme.leaves.values() if q.is_countable or q.type == "alternative"]
    tallies = _tally(labels.filter(question__in=[q.key for q in questions if q.about != "person"]))
    # Someone who answered with each of their chats is still one person. Their latest answer counts.
    personal = labels.filter(question__in=[q.key for q in questions if q.about == "person"])
    latest = personal.values("annotation__annotator", "question").annotate(last=Max("pk")).values("last")
    tallies |= _tally(Label.objects.filter(pk__in=latest))
    return [_count_known(question, tallies[question.key]) for question in questions]


def _tally(labels: QuerySet[Label]) -> dict[str, Counter[str]]:
    """By question, in the order first answered, then by the value's JSON."""
    is_short = LessThanOrEqual(Length("value"), MAX_FETCHED_LENGTH)
    text = Case(When(is_short, then=F("value")), default=Value(_TOO_LONG), output_field=TextField())
    groups = labels.annotate(text=text).values_list("question", "text").annotate(Count("pk"), first=Min("pk"))
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for question, value, count, _first in groups.order_by("first"):
        tallies[question][value and canonical(orjson.loads(value))] += count
    return tallies


def _count_known(question: Question, tally: Counter[str]) -> QuestionCounts:
    if question.type == "alternative":
        names = {"shown": _("The reply that was shown"), "other": _("Another reply"), TIE: _("A tie")}
        listed = list(names.items())
    else:
        listed = [(value, in_words(question, value)) for value in question.values]
    counts = dict.fromkeys((canonical(value) for value, _name in listed), 0)
    unfit = 0
    for text, count in tally.items():
        rows = _rows_of(question, text)
        unfit += 0 if rows and rows <= counts.keys() else count
        for row in rows & counts.keys():
            counts[row] += count
    total = tally.total()
    values = [
        ValueCount(value, name, count, count / total if total else 0)
        for (value, name), count in zip(listed, counts.values(), strict=True)
    ]
    return QuestionCounts(
        question.key, question.title, question.type, total, values, unfit, question.about == "person"
    )


def _rows_of(question: Question, text: str) -> set[str]:
    """The values that one answer counts for, as JSON."""
    if question.type == "multi":
        return set(map(canonical, orjson.loads(text))) if text.startswith("[") else set()
    if question.type == "alternative" and text != canonical(TIE):
        # An alternative's number means nothing from one turn to the next.
        return {canonical("shown" if text == "0" else "other")} if text.isdigit() else set()
    return {text}


def _count_unknown(key: str, tally: Counter[str]) -> QuestionCounts | None:
    if len(tally) > MAX_LABELS or any(
        not 0 < len(text) <= MAX_LABEL_LENGTH or text[0] in "[{" for text in tally
    ):
        return None
    counted = [(orjson.loads(text), count) for text, count in sorted(tally.items())]
    is_numeric = all(type(value) in (int, float) for value, _count in counted)
    counted.sort(key=lambda pair: pair[0] if is_numeric else -pair[1])
    total = tally.total()
    rows = [
        ValueCount(value, in_words(None, value) or _("(blank)"), count, count / total)
        for value, count in counted
    ]
    return QuestionCounts(key, key, "scale" if is_numeric else "choice", total, rows)


def label_counts_of(batch: Batch) -> list[QuestionCounts]:
    """Of the latest revision of each rating, without the surplus."""
    return count_labels(Annotation.objects.counted().filter(batch=batch), scheme_of(batch.scheme))
