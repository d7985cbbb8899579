"""Changing and answering the survey. Leads see responses by pseudonym, and only once they are masked."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import mean
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from annotation.labelling.answers.masks import DeferredMasking, Unmasked, mask_words, waiting_words
from annotation.models.checks import SurveyResponse
from annotation.models.studies import Participation, Step, Study
from annotation.studies.checks.survey import RESERVED_KEYS, SurveyQuestion, check_survey
from annotation.studies.flow import transitions, work
from datasets.formats.files.csv_writer import csv_bytes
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
        transitions.lock(participation)
        SurveyResponse.objects.get_or_create(participation=participation, defaults=fields)
        work.forget_hidden(participation)
        transitions.advance(participation, done=Step.SURVEY)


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
    concurrency_key="survey",
    owner="batch",
    owners=lambda: _waiting().values_list("participation__study", "participation__study__batch__project"),
    rows=lambda batch: list(
        _waiting().filter(participation__study=batch).select_related("participation__study__batch__dataset")
    ),
    read=_read,
    needs_model=gettext_lazy("Survey answers must be masked first, and that needs the name model. %(why)s"),
)


@dataclass(frozen=True)
class Given:
    response: SurveyResponse
    value: Any
    is_pasted: bool


@dataclass
class Result:
    """One wording of one question. Answers to another wording are never pooled with these."""

    question: SurveyQuestion
    column: str
    is_current: bool
    given: list[Given] = field(default_factory=list)

    @property
    def counts(self) -> list[tuple[str, int]]:
        tally = Counter(each.value for each in self.given)
        return [(words, tally[value]) for value, words in options_of(self.question)]

    @property
    def mean(self) -> float | None:
        is_scale = self.question["type"] == "scale"
        return mean(each.value for each in self.given) if is_scale and self.given else None


def options_of(question: SurveyQuestion) -> list[tuple[Any, str]]:
    if question["type"] != "scale":
        return [(choice, choice) for choice in question.get("choices", [])]
    ends = {1: question.get("low"), question["points"]: question.get("high")}
    points = range(1, question["points"] + 1)
    return [(point, f"{point}: {ends[point]}" if ends.get(point) else str(point)) for point in points]


def responses_to(study: Study) -> QuerySet[SurveyResponse]:
    responses = SurveyResponse.objects.filter(participation__study=study, participation__left_out="")
    return responses.select_related("participation__enrolment__annotator").order_by("pk")


def shown_answers(response: SurveyResponse) -> dict[str, Any]:
    hidden = response.texts if response.awaits_masking else {}
    return response.answers | dict.fromkeys(hidden, waiting_words())


def results_of(study: Study, responses: list[SurveyResponse]) -> list[Result]:
    results = [Result(question, question["key"], True) for question in study.survey]
    for response in responses:
        answers = shown_answers(response)
        for question in response.questions:
            if (key := question["key"]) not in answers:
                continue
            wordings = [result for result in results if result.question["key"] == key]
            result = next((result for result in wordings if result.question == question), None)
            if result is None:
                result = Result(question, f"{key}.{len(wordings) + 1}" if wordings else key, False)
                results.append(result)
            result.given.append(Given(response, answers[key], key in response.pasted))
    return results


def as_csv(study: Study) -> bytes:
    responses = list(responses_to(study))
    results = results_of(study, responses)
    columns = [{given.response.pk: given.value for given in result.given} for result in results]
    rows: list[list[Any]] = [[*RESERVED_KEYS, *(result.column for result in results)]]
    for response in responses:
        participation = response.participation
        who = [participation.enrolment.annotator.pseudonym, participation.pk, participation.outcome]
        answers = [column.get(response.pk) for column in columns]
        rows.append([*who, response.is_skipped, " ".join(response.pasted), *answers])
    return csv_bytes(rows, bom=True)
