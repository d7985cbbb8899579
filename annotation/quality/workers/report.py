"""Each worker's figures beside the crowd's, and the flags that they justify."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

import orjson
from django.utils.translation import gettext as _

from annotation.labelling.answers.display import in_words
from annotation.labelling.batches.worker_progress import LeftOutWork, left_out_of
from annotation.labelling.statistics.cache import Freshness
from annotation.models.batches import Batch, Enrolment, Standing
from annotation.quality.workers.evidence import AnswerStreak, Share, gold_accuracy_of
from annotation.quality.workers.figures import Figures, stored_figures
from annotation.schemes.catalogue import scheme_of
from annotation.schemes.engine import Question

LEAST_CONVERSATIONS = 5
LEAST_GOLD_CONVERSATIONS = 3
# A typical figure needs this many workers, so that one of two is never blamed for their difference.
LEAST_WORKERS = 3
# A whole interval must lie this far below the typical worker.
MARGIN = 0.1
# With no typical worker to compare with.
POOR_GOLD = 0.5
TIMES_FASTER = 4
UNLIKELY = 0.001


@dataclass(frozen=True)
class Concern:
    kind: str
    title: str
    message: str


@dataclass(frozen=True)
class QuestionReport:
    key: str
    title: str
    agreement: Share | None
    run: AnswerStreak
    # The run's answer, in words.
    answer: str


@dataclass
class WorkerReport:
    enrolment: Enrolment
    gold: Share | None
    figures: Figures
    questions: list[QuestionReport]
    left_out: LeftOutWork | None = None
    flags: list[Concern] = field(default_factory=list)

    @property
    def counts(self) -> bool:
        return self.enrolment.standing != Standing.EXCLUDED and not (self.left_out and self.left_out.is_all)

    @property
    def oddest(self) -> QuestionReport | None:
        """The question whose run is the least likely."""
        return min(self.questions, key=lambda each: (each.run.chance, -each.run.answers), default=None)

    @property
    def is_judged(self) -> bool:
        return self.enrolment.submitted >= LEAST_CONVERSATIONS


@dataclass(frozen=True)
class Typical:
    """Medians over the workers whose work counts and who have done enough."""

    gold: float | None
    agreement: float | None
    seconds_per_turn: float | None


@dataclass(frozen=True)
class CrowdReport:
    by_enrolment: dict[int, WorkerReport]
    typical: Typical
    freshness: Freshness


def report_on(batch: Batch) -> CrowdReport:
    enrolments = list(batch.enrolments.select_related("annotator").order_by("pk"))
    by_pseudonym, freshness = stored_figures(batch)
    golds, leaves = gold_accuracy_of(batch), scheme_of(batch.scheme).leaves
    workers, left_out = [], left_out_of(batch.enrolments.all())
    for enrolment in enrolments:
        figures = by_pseudonym.get(enrolment.annotator.pseudonym, Figures())
        questions = [_question(leaves[run.question], run, figures) for run in figures.runs]
        workers.append(
            WorkerReport(enrolment, golds.get(enrolment.pk), figures, questions, left_out.get(enrolment.pk))
        )
    peers = [worker for worker in workers if worker.counts]
    typical = Typical(
        gold=_typical(share.value for w in peers if (share := _enough(w.gold, LEAST_GOLD_CONVERSATIONS))),
        agreement=_typical(share.value for w in peers if (share := _enough(w.figures.agreement))),
        seconds_per_turn=_typical(map(_pace, peers)),
    )
    for worker in workers:
        checks = (_gold_flag, _agreement_flag, _pace_flag, _run_flag)
        worker.flags = [flag for check in checks if (flag := check(worker, typical))]
    return CrowdReport({worker.enrolment.pk: worker for worker in workers}, typical, freshness)


def _question(question: Question, run: AnswerStreak, figures: Figures) -> QuestionReport:
    agreement = figures.agreement_by_question.get(question.key)
    return QuestionReport(
        question.key, question.title, agreement, run, in_words(question, orjson.loads(run.value))
    )


def _enough(share: Share | None, least: int = LEAST_CONVERSATIONS) -> Share | None:
    return share if share and share.conversations >= least else None


def _pace(worker: WorkerReport) -> float | None:
    return worker.figures.seconds_per_turn if worker.is_judged and not worker.figures.is_script else None


def _typical(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if len(known) >= LEAST_WORKERS else None


def _gold_flag(worker: WorkerReport, typical: Typical) -> Concern | None:
    share = _enough(worker.gold, LEAST_GOLD_CONVERSATIONS)
    mark = POOR_GOLD if typical.gold is None else typical.gold - MARGIN
    if not share or share.high >= mark:
        return None
    message = _("They got %(share)s of %(answers)d gold answers right, too few to be bad luck.")
    return Concern(
        "gold", _("Misses gold"), message % {"share": f"{share.value:.0%}", "answers": share.answers}
    )


def _agreement_flag(worker: WorkerReport, typical: Typical) -> Concern | None:
    share = _enough(worker.figures.agreement)
    if not share or typical.agreement is None or share.high >= typical.agreement - MARGIN:
        return None
    message = _("They agree with the others %(share)s of the time. A typical worker does %(typical)s.")
    numbers = {"share": f"{share.value:.0%}", "typical": f"{typical.agreement:.0%}"}
    return Concern("agreement", _("Often disagrees"), message % numbers)


def _pace_flag(worker: WorkerReport, typical: Typical) -> Concern | None:
    pace, usual = _pace(worker), typical.seconds_per_turn
    if pace is None or usual is None or pace * TIMES_FASTER >= usual:
        return None
    message = _("They take %(pace).1f seconds a turn. A typical worker takes %(usual).1f.")
    return Concern("pace", _("Very fast"), message % {"pace": pace, "usual": usual})


def _run_flag(worker: WorkerReport, _typical: Typical) -> Concern | None:
    oddest = worker.oddest
    if not oddest or oddest.run.chance >= UNLIKELY or oddest.run.items < LEAST_CONVERSATIONS:
        return None
    message = _(
        "They answered “%(answer)s” to “%(title)s” %(count)d times in a row. "
        "Others pick it %(share)s of the time."
    )
    words = {"answer": oddest.answer, "title": oddest.title, "count": oddest.run.answers}
    return Concern(
        "run", _("Repeats one answer"), message % (words | {"share": f"{oddest.run.others_share or 0:.0%}"})
    )
