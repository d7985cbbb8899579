"""Changing the survey, answering it, and masking what workers wrote in it."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from annotation.answers.deferred import DeferredMasking, Unmasked
from annotation.answers.masking import mask_words
from annotation.crowd.checks.models import SurveyResponse
from annotation.crowd.checks.survey import SurveyQuestion, check_survey
from annotation.crowd.journey import moving, work
from annotation.crowd.models import Participation, Step, Study
from datasets.models import Dataset, MaskingMode

# A survey is about no one conversation.
NO_CONVERSATION = 0


@transaction.atomic
def set_survey(study: Study, questions: Any, *, actor: User) -> None:
    """No questions turn it off. Responses keep the questions that they were given."""
    study.survey = check_survey(questions)
    study.save(update_fields=["survey"])
    batch = study.batch
    audit.record("survey.changed", project=batch.project, actor=actor, target=batch, questions=len(questions))


def answer_survey(
    participation: Participation, questions: list[SurveyQuestion], answers: dict[str, Any], pasted: list[str]
) -> None:
    """`questions` are those that the worker saw. No answers is a skip. Only the first response counts."""
    dataset = participation.study.batch.dataset
    response = SurveyResponse(questions=questions, answers=answers)
    texts = work.without_hidden(participation, response.texts)
    mode = MaskingMode.OFF if dataset.masking == MaskingMode.OFF else MaskingMode.PATTERNS
    fields = {
        "questions": questions,
        "answers": answers | _masked(texts, dataset, mode),
        "pasted": [key for key in texts if key in pasted],
        "is_skipped": not answers,
        "awaits_masking": bool(texts) and dataset.masking == MaskingMode.FULL,
    }
    with transaction.atomic():
        moving.lock(participation)
        SurveyResponse.objects.get_or_create(participation=participation, defaults=fields)
        work.forget_hidden(participation)
        moving.advance(participation, done=Step.SURVEY)


def _masked(texts: dict[str, str], dataset: Dataset, mode: str) -> dict[str, str]:
    masked = mask_words(texts.values(), dataset, NO_CONVERSATION, mode=mode)
    return {key: masked[text] for key, text in texts.items()}


def _read(response: SurveyResponse) -> Unmasked:
    def store(masked: Mapping[str, str]) -> None:
        answers = response.answers | {key: masked[text] for key, text in response.texts.items()}
        # One that no longer waits was erased meanwhile.
        _waiting().filter(pk=response.pk).update(answers=answers, awaits_masking=False)

    dataset = response.participation.study.batch.dataset
    return Unmasked(dataset, NO_CONVERSATION, response.texts.values(), store)


def _waiting() -> QuerySet[SurveyResponse]:
    return SurveyResponse.objects.filter(awaits_masking=True)


SURVEYS = DeferredMasking(
    "mask_surveys",
    lane="survey",
    owner="batch",
    owners=lambda: _waiting().values_list("participation__study", "participation__study__batch__project"),
    rows=lambda batch: list(
        _waiting().filter(participation__study=batch).select_related("participation__study__batch__dataset")
    ),
    read=_read,
    needs_model=gettext_lazy("Survey answers must be masked first, and that needs the name model. %(why)s"),
)
