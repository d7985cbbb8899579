"""A worker's way through the practice and the qualification."""

import random
from dataclasses import dataclass

from django.db import transaction
from django.utils import timezone

from annotation.labelling.assignments.drafts import Draft, NewerWorkExists
from annotation.models.studies import Outcome, Participation, Step
from annotation.models.training import Attempt, Verdict, WorkerTraining
from annotation.schemes.catalogue import scheme_of
from annotation.studies.flow.transitions import add_training_time, advance, end
from annotation.studies.training.exercises import Exercise, mark
from annotation.studies.training.material import training_of
from annotation.studies.training.task import ExerciseTask


class MovedOn(Exception):
    """The request is about an exercise that is no longer in hand."""


@dataclass
class TrainingProgress:
    participation: Participation
    step: Step
    trainee: WorkerTraining
    attempt: Attempt | None
    exercises: list[Exercise]

    @property
    def left(self) -> list[Exercise]:
        done = self.attempt.answers if self.attempt else {}
        return [exercise for exercise in self.exercises if exercise.key not in done]

    @property
    def tries_left(self) -> int:
        return max(0, self.participation.study.tries - self.trainee.tries_used)

    def task(self, key: str) -> ExerciseTask | None:
        exercise = next((each for each in self.exercises if each.key == key), None)
        if exercise is None or self.attempt is None:
            return None
        return ExerciseTask(self.participation.study.batch, exercise, self.attempt.pk)


def _locked(participation: Participation, step: Step) -> TrainingProgress:
    batch = participation.study.batch
    trainee, _is_new = WorkerTraining.objects.select_for_update().get_or_create(
        annotator_id=participation.enrolment.annotator_id, scheme_key=batch.scheme.key
    )
    attempt = trainee.attempts.filter(batch=batch, step=step, finished_at=None).first()
    return TrainingProgress(participation, step, trainee, attempt, training_of(batch).of(step))


def resume(participation: Participation, step: Step, *, begin: bool = False) -> TrainingProgress | None:
    """Where the worker stands. None once the step is over, and they have been moved on or turned away."""
    with transaction.atomic():
        progress = _locked(participation, step)
        trainee, is_practice = progress.trainee, step == Step.PRACTICE
        _settle(progress)
        if not is_practice and trainee.verdict == Verdict.OPEN and trainee.tries_used >= _tries(progress):
            trainee.verdict = Verdict.FAILED
            trainee.save(update_fields=["verdict"])
        is_done = trainee.has_practised if is_practice else trainee.verdict != Verdict.OPEN
        if progress.exercises and not is_done:
            if progress.attempt is None and (begin or is_practice):
                progress.attempt = trainee.attempts.create(batch=participation.study.batch, step=step)
                _settle(progress)
            return progress
    # Outside the lock: these take the enrolment's, and are safe to repeat.
    if not is_practice and trainee.is_barred:
        end(participation, Outcome.SCREENED_OUT)
    else:
        advance(participation, done=step)
    return None


def _tries(progress: TrainingProgress) -> int:
    return max(1, progress.participation.study.tries)


def _settle(progress: TrainingProgress) -> None:
    """Opens the next exercise or finishes the attempt. The lead may have changed the set meanwhile."""
    attempt, left = progress.attempt, progress.left
    if attempt is None or progress.task(attempt.feedback_on):
        return
    if not left:
        _finish(progress, attempt)
    elif attempt.exercise not in {exercise.key for exercise in left}:
        if progress.step == Step.QUALIFICATION:
            random.Random(attempt.pk.int).shuffle(left)
        attempt.exercise, attempt.opened_at, attempt.feedback_on = left[0].key, timezone.now(), ""
        attempt.draft, attempt.turn_seconds, attempt.writer = [], {}, ""
        attempt.revision = attempt.counted_seconds = 0
        attempt.save()


def _finish(progress: TrainingProgress, attempt: Attempt) -> None:
    trainee, progress.attempt = progress.trainee, None
    verdicts = [is_right for marks in attempt.marks.values() for _turn, _question, is_right in marks]
    if not verdicts or not progress.exercises:
        attempt.delete()
        return
    attempt.score, attempt.finished_at = sum(verdicts) / len(verdicts), timezone.now()
    attempt.save()
    if progress.step == Step.PRACTICE:
        trainee.has_practised = True
    else:
        trainee.tries_used, trainee.score = trainee.tries_used + 1, attempt.score
        if trainee.verdict == Verdict.OPEN:
            if attempt.score >= (progress.participation.study.pass_mark or 0) - 1e-9:
                trainee.verdict = Verdict.PASSED
            elif trainee.tries_used >= _tries(progress):
                trainee.verdict = Verdict.FAILED
    trainee.save()


def save_answers(
    participation: Participation, stamp: str, sent: str | bytes, *, submit: bool
) -> Attempt | None:
    """Gives the attempt if its draft is newer. A submit raises NewerWorkExists or AnswersRefused."""
    if participation.step not in (Step.PRACTICE, Step.QUALIFICATION):
        raise MovedOn
    with transaction.atomic():
        progress = _locked(participation, Step(participation.step))
        attempt = progress.attempt
        task = progress.task(attempt.exercise) if attempt else None
        if not attempt or not task or attempt.stamp != stamp or attempt.exercise in attempt.answers:
            raise MovedOn
        draft = Draft.parse(sent, scheme_of(participation.study.batch.scheme), len(task.exercise.turns))
        has_seen = attempt.writer == draft.writer or attempt.revision == draft.base
        if attempt.revision >= draft.revision or not has_seen:
            if submit:
                raise NewerWorkExists
            # For the page, and not stored.
            attempt.draft = task.with_positions(attempt.draft)
            return attempt
        attempt.draft = task.accept(draft.answers) if submit else task.fitting(draft.answers)
        attempt.revision, attempt.writer, attempt.turn_seconds = draft.revision, draft.writer, draft.seconds
        elapsed = (timezone.now() - attempt.opened_at).total_seconds()
        seconds = max(0, min(sum(draft.seconds.values()), elapsed) - attempt.counted_seconds)
        attempt.counted_seconds += seconds
        if submit:
            attempt.answers[attempt.exercise] = attempt.draft
            attempt.marks[attempt.exercise] = [
                [each.known.turn, each.known.question, each.is_right]
                for each in mark(task.scheme, task.exercise, attempt.draft)
                if each.is_right is not None
            ]
            attempt.feedback_on = attempt.exercise if progress.step == Step.PRACTICE else ""
        attempt.save()
        if submit and not progress.left:
            _settle(progress)
    if seconds:
        add_training_time(participation, seconds)
    return None


@transaction.atomic
def close_feedback(participation: Participation, exercise: str) -> None:
    attempt = _locked(participation, Step.PRACTICE).attempt
    if attempt and attempt.feedback_on == exercise:
        attempt.feedback_on = ""
        attempt.save(update_fields=["feedback_on"])
