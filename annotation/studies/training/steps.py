"""What the rest of a study asks of its training."""

from django.utils.translation import gettext as _

from annotation.models.collections import collection_of
from annotation.models.studies import Participation, Step, Study
from annotation.models.training import WorkerTraining
from annotation.schemes.catalogue import scheme_of
from annotation.studies.training.material import training_of

WORDS_A_MINUTE = 200
SECONDS_FOR_A_REASON = 5


def needs_step(participation: Participation, step: Step) -> bool:
    """Someone who failed still needs the qualification, whose page then turns them away."""
    study = participation.study
    if step not in study.steps:
        return False
    if step not in (Step.INSTRUCTIONS, Step.PRACTICE, Step.QUALIFICATION):
        return True
    trainee = (
        WorkerTraining.objects.filter(
            annotator=participation.enrolment.annotator_id, scheme_key=study.batch.scheme.key
        ).first()
        or WorkerTraining()
    )
    if trainee.is_barred and Step.QUALIFICATION in study.steps:
        return step == Step.QUALIFICATION
    if step == Step.INSTRUCTIONS:
        return True
    is_done = trainee.has_practised if step == Step.PRACTICE else trainee.is_qualified
    return not is_done and bool(training_of(study.batch).of(step))


def training_minutes(study: Study) -> float:
    """An estimate for a newcomer who passes at the first try."""
    if collection_of(study):
        return (
            round(len(study.batch.instructions.split()) / WORDS_A_MINUTE, 1)
            if study.shows_instructions
            else 0
        )
    training, minutes = training_of(study.batch), 0.0
    if study.shows_instructions:
        texts = [training.instructions, study.batch.instructions]
        for question in scheme_of(study.batch.scheme).walk():
            if question.about != "person":
                texts += [question.prompt, question.help, *(choice.definition for choice in question.choices)]
        minutes += len(" ".join(texts).split()) / WORDS_A_MINUTE
    for step in {Step.PRACTICE, Step.QUALIFICATION} & set(study.steps):
        for exercise in training.of(step):
            reasons = len(exercise.known) if step == Step.PRACTICE else 0
            minutes += (len(exercise.turns) * study.seconds_per_turn + reasons * SECONDS_FOR_A_REASON) / 60
    return round(minutes, 1)


def training_problems(study: Study) -> list[str]:
    training, problems = training_of(study.batch), []
    if study.has_practice and not training.practice:
        problems.append(_("Practice is on but has no conversations, so workers would go without it."))
    if study.pass_mark is not None and not training.qualification:
        problems.append(_("The qualification is on but has no conversations, so nobody would be tested."))
    if study.shows_instructions and not (training.instructions or study.batch.instructions):
        problems.append(_("There are no instructions. Workers would see only the scheme's definitions."))
    return problems
