"""Runs the analyses on a corpus, and says what a reader should know before trusting them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel

from annotation.quality.consensus.resolutions import resolve_batch
from annotation.reports.analyses import differences, dissatisfaction, role_play, sequences, shares, text
from annotation.reports.analyses.coverage import fill_coverage
from annotation.reports.analyses.findings import interval_warnings
from annotation.reports.analyses.significance_tables import correct_for_many_tests
from annotation.reports.codes import (
    is_among,
)
from annotation.reports.comparisons import comparisons
from annotation.reports.corpus import Corpus
from annotation.reports.document import Section, Table
from annotation.reports.loaders.corpus import Progress, load_corpus
from annotation.reports.pool_notes import pooling_notes
from annotation.reports.spec import Spec

ANALYSES: tuple[Callable[[Corpus], list[Section]], ...] = (
    text.describe_corpus,
    sequences.natural_share,
    dissatisfaction.analyse,
    role_play.analyse,
    shares.label_shares,
    differences.analyse,
    sequences.what_follows,
    shares.along_conversations,
)
_COMPARED = "Each row or figure gives its n. What one of the two sources did not answer is not compared."


class Report(BaseModel):
    title: str
    subject: Literal["batch", "dataset"]
    subject_id: int
    source: str
    source_title: str
    split: str
    split_title: str
    groups: list[str]
    conversations: int
    turns: int
    labels: dict[str, dict[str, int]]
    warnings: list[str]
    sections: list[Section]

    @property
    def tables(self) -> dict[str, Table]:
        return {table.key: table for section in self.sections for table in section.tables}


def build_report(spec: Spec, on_progress: Progress = lambda share: None) -> Report:
    """However large. Pages and REST go through `current_report`."""
    spec = spec.settled()
    bring_consensus_up_to_date(spec, lambda share: on_progress(0.2 * share))
    corpus = load_corpus(spec, on_progress=lambda share: on_progress(0.2 + 0.6 * share))
    sections: list[Section] = []
    of_labels: list[Table] = []
    for done, analysis in enumerate(ANALYSES):
        on_progress(0.8 + 0.2 * done / len(ANALYSES))
        made = analysis(corpus)
        sections += made
        if analysis is not text.describe_corpus:
            of_labels += (table for section in made for table in section.tables)
    fill_coverage(corpus, sections)
    pooling = pooling_notes(spec, corpus)
    # The coverage goes wherever a table does, as into its caption.
    for table in of_labels:
        table.coverage = " ".join([table.coverage, *pooling])
    for section in comparisons(spec, corpus):
        for table in section.tables:
            table.coverage = table.coverage or _COMPARED
        sections.append(section)
    correct_for_many_tests(sections)
    return Report(
        title=spec.subject.name,
        subject="batch" if spec.batch else "dataset",
        subject_id=spec.subject.pk,
        source=spec.source_kind,
        source_title=spec.source_title,
        split=spec.split,
        split_title=corpus.split,
        groups=corpus.groups,
        conversations=len(corpus.conversations),
        turns=corpus.turn_counts.total(),
        labels=shares.count_labels(_settled_only(corpus)),
        warnings=_warnings(spec, corpus) + pooling,
        sections=sections,
    )


def bring_consensus_up_to_date(spec: Spec, on_progress: Progress) -> None:
    if spec.source == "consensus":
        batches = list(spec.batches())
        for done, batch in enumerate(batches):
            on_progress(done / len(batches))
            resolve_batch(batch)


def _settled_only(corpus: Corpus) -> Corpus:
    """Whole counts cannot share a unit among its votes."""
    answers = {key: each for key, each in (corpus.answers | corpus.settled).items() if each}
    settled = replace(corpus, answers=answers)
    settled.questions.update(corpus.questions)
    return settled


def _count_unsettled(corpus: Corpus) -> int:
    return sum(
        int((~is_among(corpus.answers_to(key).places(), settled.places())).sum())
        for key, settled in corpus.settled.items()
    )


def _count_split(corpus: Corpus) -> int:
    """A choice among replies is left out, since it is always counted from its votes."""
    return sum(
        int(is_among(given.only(given.votes()).places(), settled.places()).sum())
        for key, settled in corpus.settled.items()
        if corpus.questions[key].type != "alternative" and (given := corpus.answers_to(key))
    )


def _warnings(spec: Spec, corpus: Corpus) -> list[str]:
    withheld = spec.all_conversations().count() - len(corpus.conversations)
    counts = [
        (max(withheld, 0), _("Conversations left out until their privacy review is done: %(count)d.")),
        (corpus.unfit, _("Answers left out because they do not fit their question: %(count)d.")),
    ]
    if spec.source == "consensus":
        words = _("Answers that are not settled, and are counted from their raters' votes: %(count)d.")
        counts.append((_count_unsettled(corpus), words))
        words = _("Final labels that rest on a split vote, and are counted from the votes: %(count)d.")
        counts.append((_count_split(corpus), words))
    warnings = [words % {"count": count} for count, words in counts if count]
    if not corpus.answers:
        warnings.append(_("This source has no labels to count."))
    if corpus.has_several_raters:
        warnings.append(
            _(
                "Some turns have several raters. Each turn counts once in a share or a mean, divided among "
                "its raters. A cell's count is of the turns on which any of them gave that answer."
            )
        )
    return warnings + interval_warnings(corpus)
