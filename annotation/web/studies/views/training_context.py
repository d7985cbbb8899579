"""The parts of the training pages that a worker and a lead's preview share."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.utils.translation import gettext as _

from annotation.labelling.assignments.controls import controls_of, render_controls
from annotation.models.batches import Batch
from annotation.models.studies import Step
from annotation.schemes.catalogue import scheme_of
from annotation.studies.training.exercises import TrainingSet
from annotation.studies.training.task import ExerciseTask
from annotation.web.task_page import task_context
from datasets.rendering import render_text


def instructions_context(batch: Batch, training: TrainingSet) -> dict[str, Any]:
    scheme = scheme_of(batch.scheme)
    on_chats = [question for question in scheme.questions if question.about != "person"]
    return {
        "guide": render_text(training.instructions or scheme.summary),
        "lead_instructions": batch.instructions,
        "batch_warning": batch.content_warning,
        "definitions": controls_of(on_chats, tuple(batch.options)),
        "is_model_labelled": training.is_model_labelled,
    }


def render_exercise(
    request: HttpRequest,
    task: ExerciseTask,
    batch: Batch,
    training: TrainingSet,
    step: str,
    *,
    number: int,
    draft_key: str | None = None,
    **context: Any,
) -> HttpResponse:
    """`draft_key` names the browser's own copy of answers that the server has not yet confirmed."""
    get_token(request)
    drawn = task_context(task)
    drawn["work"] = json.dumps(json.loads(drawn["work"]) | {"id": draft_key})
    context |= {
        "is_training": True,
        "is_practice": step == Step.PRACTICE,
        "submit_words": _("Check my answers") if step == Step.PRACTICE else _("Submit these answers"),
        "number": number,
        "count": len(training.of(step)),
        "controls": render_controls(task.scheme, tuple(batch.options)),
    }
    return render(request, "training/exercise.html", drawn | instructions_context(batch, training) | context)
