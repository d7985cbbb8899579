"""From a batch's submissions to its figures, as plain data."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Any

from annotation.batches.models import Batch
from annotation.quality.agreement.conditions import on_all_units
from annotation.quality.agreement.references import find_references, reference_labels
from annotation.quality.ratings import Ratings, counted_in, first_ratings, level_of, load_ratings
from annotation.quality.stats.agreement import measure_agreement, measure_drift
from annotation.quality.stats.pairs import compare_pairs
from annotation.quality.stats.raters import compare_with_reference
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question

Figures = dict[str, Any]

MAX_PAIRS = 500


def measure_batch(
    batch: Batch, report: Callable[[float], None] = lambda share: None
) -> tuple[dict[str, Figures], dict[str, Figures]]:
    """The headlines and the details of each question whose answers can be compared."""
    scheme = scheme_of(batch.scheme)
    questions = [(q, level) for q in scheme.leaves.values() if (level := level_of(q))]
    ratings = load_ratings(first_ratings(batch, counted_in(batch)))
    # Not only the counted ones: a revision may have replaced some since they were loaded.
    times = dict(batch.annotations.values_list("pk", "created_at"))
    references = {id: load_ratings(annotations) for id, annotations in find_references(batch).items()}
    headlines, details = {}, {}
    for done, (question, level) in enumerate(questions):
        report((done + 1) / (len(questions) + 1))
        key, given = question.key, ratings.get(question.key, Ratings())
        headlines[key], details[key] = _among_workers(question, level, given, times)
        headlines[key]["all_units"] = on_all_units(scheme, question, level, ratings)
        against = _against(question, level, given, references)
        details[key]["references"] = against
        headlines[key]["references"] = [
            {name: value for name, value in each.items() if name not in ("workers", "confusion")}
            for each in against
        ]
    return headlines, details


def _among_workers(
    question: Question, level: str, given: Ratings, times: dict[int, datetime]
) -> tuple[Figures, Figures]:
    columns = (given.units, given.annotator, given.value)
    # The categories of a multiple choice are sets of options, not the options.
    offered = None if level == "masi" else len(question.values)
    headline = asdict(
        measure_agreement(*columns, level=level, clusters=given.conversation, categories=offered)
    )
    headline["conversations"] = headline.pop("clusters")
    pairs = compare_pairs(*columns, level=level, limit=MAX_PAIRS)
    return headline, {
        "labels": headline.pop("labels"),
        "confusion": headline.pop("confusion"),
        "pairs": [asdict(pair) for pair in pairs],
        "drift": [
            {
                "start": times.get(given.annotation[part.first]),
                "end": times.get(given.annotation[part.last]),
                "conversations": part.clusters,
                **{name: getattr(part, name) for name in ("units", "alpha", "ci", "raw", "reason")},
            }
            for part in measure_drift(*columns, level=level, clusters=given.conversation)
        ],
    }


def _against(
    question: Question, level: str, given: Ratings, references: dict[str, dict[str, Ratings]]
) -> list[Figures]:
    found, units = [], given.units
    for reference, imported in references.items():
        labels = reference_labels(question, imported.get(question.key, Ratings()))
        if labels.keys().isdisjoint(units):
            continue
        compared = compare_with_reference(
            units, given.annotator, given.value, labels, level=level, clusters=given.conversation
        )
        workers = [{"worker": name, **asdict(each)} for name, each in compared.raters.items() if each.units]
        confusion = {"labels": compared.labels, "answers": compared.confusion} if compared.labels else None
        found.append({"id": reference, **asdict(compared.crowd), "workers": workers, "confusion": confusion})
    for comparison in (*found, *(worker for each in found for worker in each["workers"])):
        comparison["conversations"] = comparison.pop("clusters")
    return found
