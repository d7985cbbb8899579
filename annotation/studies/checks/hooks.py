"""What the labelling page and its submit call. A batch without attention checks costs them no query."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from annotation.labelling.assignments.controls import controls_of
from annotation.labelling.assignments.drafts import Draft
from annotation.labelling.assignments.task import AnnotationTask, AnswersRefused
from annotation.models.assignments import AssignmentState
from annotation.models.checks import AttentionCheck
from annotation.models.studies import Study
from annotation.schemes.engine import Problem, Question
from annotation.schemes.engine.questions import Choice
from annotation.studies.checks import attention
from annotation.studies.flow.recount import lock_for_recount


def _checking_study(task: AnnotationTask) -> Study | None:
    is_open = task.assignment.participation_id and task.assignment.state != AssignmentState.SUBMITTED
    return task.batch.study if is_open and task.batch.study.attention_checks else None


def checks_context(task: AnnotationTask) -> dict[str, Any]:
    """For templates/checks/_controls.html. It holds a check's words, and never which choices pass."""
    study, participation = _checking_study(task), task.assignment.participation
    # With reveal they wait for the last step, since only a submit judges them.
    if not study or not participation or task.has_hidden_turns:
        return {}
    if task.assignment.state == AssignmentState.ACTIVE:
        checks = attention.place_checks(task, participation, study)
    else:
        checks = attention.open_checks(task.assignment)
    controls = controls_of([_as_question(check) for check in checks], ())
    data = [
        control.as_data() | {"place": "all" if check.turn is None else str(check.turn)}
        for check, control in zip(checks, controls, strict=True)
    ]
    return {"extra_controls": controls, "extra_data": json.dumps(data)}


def _as_question(check: AttentionCheck) -> Question:
    choices = [Choice(key=key, name=words) for key, words in attention.choices_of(check).items()]
    return Question.model_construct(
        key=attention.key_of(check), type="choice", title=check.prompt, choices=choices
    )


def _given(task: AnnotationTask, draft: Draft) -> dict[AttentionCheck, str]:
    """Empty for a check that has no answer."""
    values = {(aside.turn, aside.question): str(aside.value) for aside in draft.asides}
    return {
        check: attention.choices_of(check).get(values.get((check.turn, attention.key_of(check)), ""), "")
        for check in attention.open_checks(task.assignment)
    }


@contextmanager
def requiring_checks(task: AnnotationTask, draft: Draft) -> Iterator[None]:
    """Round the checking of the answers, so that the worker gets one list of all that is missing."""
    given = _given(task, draft) if _checking_study(task) else {}
    missing = [
        Problem(check.turn, attention.key_of(check), _("choose an answer"), "missing")
        for check, answer in given.items()
        if not answer
    ]
    try:
        yield
    except AnswersRefused as refused:
        refused.problems += missing
        raise
    if missing:
        raise AnswersRefused(missing)


def lock_if_failing(task: AnnotationTask, draft: Draft) -> None:
    """Before the worker is locked. A stop withdraws files, so it takes its locks in an erasure's order."""
    study, participation = _checking_study(task), task.assignment.participation
    if not (study and participation and study.failures_to_stop):
        return
    if any(answer not in check.accepted for check, answer in _given(task, draft).items()):
        lock_for_recount(participation)


def judge_first_submit(task: AnnotationTask, draft: Draft | None) -> None:
    """With the worker locked, and before a full quota can end the participation as finished."""
    participation = task.assignment.participation
    if draft and participation and (study := task.batch.study).attention_checks:
        answers = {check: answer for check, answer in _given(task, draft).items() if answer}
        attention.judge_checks(answers, participation, study)
