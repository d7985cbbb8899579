"""What the rest of a study asks of its training."""

from annotation.crowd.models import Participation, Step, Study


def needs_step(participation: Participation, step: Step) -> bool:
    return step in participation.study.steps


def training_minutes(study: Study) -> float:
    return 3.0 * len({Step.INSTRUCTIONS, Step.PRACTICE, Step.QUALIFICATION} & set(study.steps))


def training_problems(study: Study) -> list[str]:
    return []
