"""How a batch's workers did in training, and the lead's say over who is qualified."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.batches import Batch, Enrolment
from annotation.models.training import Attempt, Verdict, WorkerTraining
from annotation.schemes.catalogue import scheme_of
from annotation.studies.training.exercises import TrainingSet
from annotation.studies.training.parser import STEPS
from common.refusal import Refusal

MOST_MISSED = 10
DECISIONS = {"grant": Verdict.GRANTED, "revoke": Verdict.REVOKED, "reset": Verdict.OPEN}


@dataclass(frozen=True)
class Missed:
    step: str
    conversation: int
    turn: int | None
    question: str
    title: str
    missed: int
    answered: int


@dataclass(frozen=True)
class Results:
    practised: int
    tested: int
    passed: int
    failed: int
    most_missed: list[Missed]

    @property
    def pass_rate(self) -> float | None:
        """Of those who have passed or used every try."""
        return self.passed / (self.passed + self.failed) if self.passed + self.failed else None


def results_of(batch: Batch, training: TrainingSet) -> Results:
    """Misses are counted on each worker's first try, so that nobody weighs twice."""
    rows = Attempt.objects.filter(batch=batch).exclude(finished_at=None).order_by("started_at")
    verdicts: dict[str, dict[int, str]] = {step: {} for step in STEPS}
    answered: Counter[tuple[Any, ...]] = Counter()
    missed: Counter[tuple[Any, ...]] = Counter()
    for step, trainee, verdict, marks in rows.values_list("step", "trainee", "trainee__verdict", "marks"):
        if trainee not in verdicts[step]:
            verdicts[step][trainee] = verdict
            for key, its_marks in marks.items():
                for turn, question, is_right in its_marks:
                    answered[step, key, turn, question] += 1
                    missed[step, key, turn, question] += not is_right
    questions = scheme_of(batch.scheme).leaves
    found = [
        Missed(step, number, k.turn, k.question, questions[k.question].title, missed[at], answered[at])
        for step in STEPS
        for number, exercise in enumerate(training.of(step), 1)
        for k in exercise.known
        if missed[at := (step, exercise.key, k.turn, k.question)]
    ]
    found.sort(key=lambda each: (-each.missed / each.answered, -each.missed, each.step == "practice"))
    ends = Counter(verdicts["qualification"].values())
    return Results(
        len(verdicts["practice"]), ends.total(), ends["passed"], ends["failed"], found[:MOST_MISSED]
    )


def workers_of(batch: Batch) -> QuerySet[Enrolment]:
    """Each with their training on the batch's scheme, wherever in the project they had it."""
    trainee = WorkerTraining.objects.filter(annotator=OuterRef("annotator"), scheme_key=batch.scheme.key)
    return (
        batch.enrolments.select_related("annotator")
        .annotate(
            verdict=Coalesce(Subquery(trainee.values("verdict")), Value(Verdict.OPEN.value)),
            has_practised=Exists(trainee.filter(has_practised=True)),
            tries_used=Coalesce(Subquery(trainee.values("tries_used")), 0),
            score=Subquery(trainee.values("score")),
        )
        .order_by("pk")
    )


@transaction.atomic
def decide(enrolment: Enrolment, decision: str, *, actor: User | None) -> None:
    """It holds from the worker's next qualification step. Work that they have begun is theirs to finish."""
    if decision not in DECISIONS:
        raise Refusal(_("Choose one of: %s.") % ", ".join(DECISIONS))
    batch = enrolment.batch
    trainee, _is_new = WorkerTraining.objects.select_for_update().get_or_create(
        annotator=enrolment.annotator, scheme_key=batch.scheme.key
    )
    trainee.verdict = DECISIONS[decision]
    if decision == "reset":
        trainee.tries_used, trainee.score = 0, None
    trainee.save()
    audit.record(
        "qualification.reset" if decision == "reset" else f"qualification.{trainee.verdict}",
        project=batch.project,
        actor=actor,
        target=enrolment.annotator,
        batch=batch.pk,
        scheme=trainee.scheme_key,
    )
