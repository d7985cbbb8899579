"""The sections that read two sources: a model, self-reports or gold, against the workers' answers."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from django.db.models import Max, Q, QuerySet

from annotation.labelling.answers.selectors import is_by_script
from annotation.models.answers import Annotation, AnnotationSource
from annotation.models.batches import Batch
from annotation.quality.gold.scores import gold_results
from annotation.reports.analyses.corpus_estimates import estimate_corpus
from annotation.reports.analyses.corrected_shares import GoldAnswer, corrected_shares
from annotation.reports.analyses.second_opinions import Side, compare
from annotation.reports.answers import Answers
from annotation.reports.codes import (
    Array,
)
from annotation.reports.corpus import Corpus
from annotation.reports.document import Section
from annotation.reports.loaders.corpus import load_corpus
from annotation.reports.spec import SECOND_SOURCES, Spec
from annotation.schemes.catalogue import scheme_of

MAX_MODELS = 4


def second_sources(spec: Spec) -> QuerySet[Annotation]:
    """Whether there is anything to compare."""
    return Annotation.objects.counted_with_runs().filter(
        conversation__dataset=spec.dataset, source__in=SECOND_SOURCES
    )


def comparisons(spec: Spec, corpus: Corpus) -> list[Section]:
    return [*_by_gold(spec, corpus), *_by_source(spec, corpus)]


def _by_gold(spec: Spec, corpus: Corpus) -> list[Section]:
    if spec.batch is None or spec.source not in ("consensus", "workers"):
        return []
    if not (results := gold_results(spec.batch)):
        return []
    raw = replace(spec, source="workers")
    names = dict(raw.annotations().values_list("assignment__enrolment", "annotator").distinct())
    golds: dict[str, list[GoldAnswer]] = defaultdict(list)
    for enrolment in results.keys() & names.keys():
        for each in results[enrolment]:
            gold = each.gold
            if len(gold.accepted) == 1 and each.answer is not None:
                golds[gold.question].append(
                    GoldAnswer(gold.conversation_id, names[enrolment], gold.accepted[0], each.answer)
                )
    # A derived answer weighs what its source does, and that what its condition does.
    leaves = scheme_of(spec.batch.scheme).leaves
    needed = None if any(key in leaves and leaves[key].source for key in golds) else set(golds)
    return corrected_shares(corpus if spec == raw else _load(raw, corpus, needed), golds)


def _by_source(spec: Spec, corpus: Corpus) -> list[Section]:
    """The same whichever source and split the report has. Of its `corpus`, only the turns are used."""
    sources = set(second_sources(spec).values_list("source", flat=True).distinct())
    if not sources or spec.datasets:
        return []
    people = _load(Spec(spec.subject, "workers"), corpus)
    if not people.answers:
        return []
    crowd = _crowd(spec, people)
    sections: list[Section] = []
    if AnnotationSource.SELF_REPORT in sources:
        own = Side("Self-reports", _load(Spec(spec.dataset, "self_report"), corpus))
        summary = "What people said of their own chats, against what workers saw in the same turns."
        tables = compare("self", own, Side("Observers" if crowd.is_human else "Scripts", crowd.first))
        sections.append(
            Section(
                key="self",
                title="Self-reports and observers",
                summary=summary,
                tables=tables,
                warnings=crowd.warnings,
            )
        )
    if AnnotationSource.MODEL in sources:
        sections += _models(spec, crowd)
    return [section for section in sections if section.tables]


class _Crowd(NamedTuple):
    """The workers' side of a comparison. It is of scripts only where no person has labelled."""

    every: Corpus
    # Without the ratings that were added on disagreement.
    first: Corpus
    is_human: bool
    warnings: list[str]


def _crowd(spec: Spec, workers: Corpus) -> _Crowd:
    raw, first = Spec(spec.subject, "workers"), workers
    if spec.batches().exclude(max_raters=None).exists():
        first = _load(replace(raw, first_ratings_only=True), workers)
    # A file marks a script's labels in their metadata.
    by_script = raw.annotations().filter(Q(is_by_script()) | Q(meta__script=True))
    scripted = set(by_script.values_list("conversation", "annotator"))
    if not scripted:
        return _Crowd(workers, first, True, [])

    def is_persons(answers: Answers) -> Array:
        return np.array([(each.conversation, each.annotator) not in scripted for each in answers], bool)

    if not (people := _only(workers, is_persons)).answers:
        return _Crowd(
            workers, first, False, ["All the workers' labels came from a script, and none from a person."]
        )
    warning = f"Ratings left out because they came from a script: {len(scripted):,}."
    return _Crowd(people, _only(first, is_persons), True, [warning])


def _load(spec: Spec, loaded: Corpus, questions: set[str] | None = None) -> Corpus:
    return load_corpus(spec, measures_text=False, counts_words=False, questions=questions, turns_from=loaded)


def _models(spec: Spec, crowd: _Crowd) -> Iterator[Section]:
    every, others = _load(Spec(spec.dataset, "model"), crowd.every), "People" if crowd.is_human else "Scripts"
    names = sorted({name for answers in every.answers.values() for name in answers.names()})
    pool, why_not = _pool(spec)
    for number, name in enumerate(names[:MAX_MODELS], 1):
        key, model = f"model{number}", _only(every, partial(_is_by, name))
        tables = compare(key, Side("The model", model), Side(others, crowd.first))
        estimates, lacking = (
            estimate_corpus(key, model, crowd.every, pool & set(every.conversations))
            if crowd.is_human
            else ([], ["An estimate for the corpus takes people's labels."])
        )
        warnings = [*crowd.warnings, *why_not, *lacking, *_warnings(spec)]
        if len(names) > MAX_MODELS and number == MAX_MODELS:
            warnings.append(f"Only the first {MAX_MODELS} of {len(names)} models are compared.")
        yield Section(
            key=key,
            title=f"{name} and {others.lower()}",
            summary="The model's answers are model-labelled, and are in no figure of human agreement.",
            tables=[*tables, *estimates],
            warnings=warnings,
        )


def _is_by(annotator: str, answers: Answers) -> Array:
    return np.array([name == annotator for name in answers.annotators], bool)[answers.annotator]


def _only(corpus: Corpus, is_kept: Callable[[Answers], Array]) -> Corpus:
    answers = {key: kept for key, given in corpus.answers.items() if (kept := given.only(is_kept(given)))}
    one = replace(corpus, answers=answers)
    one.questions.update(corpus.questions)
    return one


def _pool(spec: Spec) -> tuple[set[int], list[str]]:
    """The conversations that people's were drawn from at random, or why that is not known."""
    batch = spec.batch
    if batch is None:
        sources = list(Spec(spec.dataset, "workers").annotations().values_list("batch", flat=True).distinct())
        if len(sources) != 1 or sources[0] is None:
            return set(), [
                "People's labels here are not one random sample, so nothing is estimated beyond them. "
                "See the report of a batch that was sampled without a filter."
            ]
        batch = Batch.objects.get(pk=sources[0])
    if batch.selection.get("filters"):
        return set(), ["This batch was chosen by a filter, so nothing is estimated beyond its conversations."]
    last = batch.selection.get("pool_last_id") or _last_known(batch)
    return set(batch.dataset.conversations.filter(pk__lte=last).values_list("pk", flat=True)), []


def _last_known(batch: Batch) -> int:
    """For a batch that has no record of its pool: the last conversation that was surely there."""
    own = batch.items.filter(is_gold=False).aggregate(last=Max("conversation"))
    earlier = batch.dataset.conversations.filter(upload__created_at__lt=batch.created_at)
    return max(own["last"] or 0, earlier.aggregate(last=Max("pk"))["last"] or 0)


def _warnings(spec: Spec) -> list[str]:
    if Spec(spec.subject, "workers").annotations().filter(meta__has_key="suggestions").exists():
        return ["Workers were shown a model's suggestions, which raises their agreement with it."]
    return []
