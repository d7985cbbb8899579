"""Runs the analyses on a corpus, and says what a reader should know before trusting them."""

from collections.abc import Callable
from typing import Literal

from django.utils.translation import gettext as _
from pydantic import BaseModel

from annotation.quality.consensus.models import Reason, Unresolved
from annotation.quality.consensus.resolving import resolve_batch
from annotation.quality.consensus.selectors import still_open
from annotation.reports.analyses import differences, dissatisfaction, role_play, sequences, shares, text
from annotation.reports.analyses.significance_tables import correct_for_many_tests
from annotation.reports.comparing import comparisons
from annotation.reports.corpus import Corpus
from annotation.reports.document import Section, Table
from annotation.reports.loading import Progress, load_corpus
from annotation.reports.spec import SOURCES, Spec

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
    for done, analysis in enumerate(ANALYSES):
        on_progress(0.8 + 0.2 * done / len(ANALYSES))
        sections += analysis(corpus)
    sections += comparisons(spec, corpus)
    correct_for_many_tests(sections)
    return Report(
        title=spec.subject.name,
        subject="batch" if spec.batch else "dataset",
        subject_id=spec.subject.pk,
        source=spec.source,
        source_title=str(SOURCES[spec.source]),
        split=spec.split,
        split_title=corpus.split,
        groups=corpus.groups,
        conversations=len(corpus.conversations),
        turns=sum(len(each.turns) for each in corpus.conversations.values()),
        labels=shares.count_labels(corpus),
        warnings=_warnings(spec, corpus),
        sections=sections,
    )


def bring_consensus_up_to_date(spec: Spec, on_progress: Progress) -> None:
    if spec.source == "consensus":
        batches = list(spec.batches())
        for done, batch in enumerate(batches):
            on_progress(done / len(batches))
            resolve_batch(batch)


def _warnings(spec: Spec, corpus: Corpus) -> list[str]:
    withheld = spec.all_conversations().count() - len(corpus.conversations)
    counts = [
        (max(withheld, 0), _("Conversations left out until their privacy review is done: %(count)d.")),
        (corpus.unfit, _("Answers left out because they do not fit their question: %(count)d.")),
    ]
    if spec.source == "consensus":
        rows = Unresolved.objects.filter(
            batch__in=spec.batches().values("pk"), conversation__in=spec.conversations().values("pk")
        )
        uncounted = [key for key, each in corpus.questions.items() if each.type in ("text", "date", "spans")]
        rows = rows.exclude(reason__in=(Reason.MOOT, Reason.UNANSWERED)).exclude(question__in=uncounted)
        words = _("Answers left out because the raters' votes did not settle them: %(count)d.")
        counts.append((still_open(rows).count(), words))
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
    return warnings
