"""From a batch's submissions to its figures, as plain data."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from annotation.models.batches import Batch
from annotation.quality.agreement.conditions import condition_of, on_all_units
from annotation.quality.agreement.references import find_references, reference_labels, with_reference
from annotation.quality.ratings import Ratings, counted_in, first_ratings, load_ratings
from annotation.quality.stats.agreement import agreement_in, drift_in
from annotation.quality.stats.pairs import pairs_in
from annotation.quality.stats.raters import against_reference
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question
from annotation.schemes.levels import level_of

Figures = dict[str, Any]

MAX_PAIRS = 500


def measure_batch(
    batch: Batch, report: Callable[[float], None] = lambda share: None
) -> tuple[dict[str, Figures], dict[str, Figures]]:
    """The headlines and the details of each question whose answers can be compared."""
    scheme = scheme_of(batch.scheme)
    questions = [(q, level) for q in scheme.leaves.values() if (level := level_of(q))]
    keys = [question.key for question, _level in questions]
    conditions = {when.question for q in scheme.leaves.values() if (when := condition_of(scheme, q))}
    ratings = load_ratings(first_ratings(batch, counted_in(batch)), {*keys, *conditions})
    references = {id: load_ratings(annotations, keys) for id, annotations in find_references(batch).items()}
    headlines, details = {}, {}
    for done, (question, level) in enumerate(questions):
        report((done + 1) / (len(questions) + 1))
        key, given = question.key, ratings[question.key]
        headlines[key], details[key] = _among_workers(batch, question, level, given)
        headlines[key]["all_units"] = on_all_units(scheme, question, level, ratings)
        against = _against(question, level, given, references)
        details[key]["references"] = against
        headlines[key]["references"] = [
            {name: value for name, value in each.items() if name not in ("workers", "confusion")}
            for each in against
        ]
    return headlines, details


def _among_workers(batch: Batch, question: Question, level: str, given: Ratings) -> tuple[Figures, Figures]:
    table = given.table(level)
    # The categories of a multiple choice are sets of options, not the options.
    offered = None if level == "masi" else len(question.values)
    headline = asdict(agreement_in(table, categories=offered))
    headline["conversations"] = headline.pop("clusters")
    table = table.pairable()
    pairs, drift = pairs_in(table, limit=MAX_PAIRS), drift_in(table)
    ends = {row: int(given.owners.pk[given.owner[row]]) for part in drift for row in (part.first, part.last)}
    # Not only the counted ones: a revision may have replaced some since they were loaded.
    times = dict(batch.annotations.filter(pk__in=ends.values()).values_list("pk", "created_at"))
    return headline, {
        "labels": headline.pop("labels"),
        "confusion": headline.pop("confusion"),
        "pairs": [asdict(pair) for pair in pairs],
        "drift": [
            {
                "start": times.get(ends[part.first]),
                "end": times.get(ends[part.last]),
                "conversations": part.clusters,
                **{name: getattr(part, name) for name in ("units", "alpha", "ci", "raw", "reason")},
            }
            for part in drift
        ],
    }


def _against(
    question: Question, level: str, given: Ratings, references: dict[str, dict[str, Ratings]]
) -> list[Figures]:
    found = []
    for reference, imported in references.items():
        if not (labels := reference_labels(question, imported[question.key])):
            continue
        compared = against_reference(with_reference(given, labels).table(level))
        if not compared.crowd.units:
            continue
        workers = [{"worker": name, **asdict(each)} for name, each in compared.raters.items() if each.units]
        confusion = {"labels": compared.labels, "answers": compared.confusion} if compared.labels else None
        found.append({"id": reference, **asdict(compared.crowd), "workers": workers, "confusion": confusion})
    for comparison in (*found, *(worker for each in found for worker in each["workers"])):
        comparison["conversations"] = comparison.pop("clusters")
    return found
