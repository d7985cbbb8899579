"""A worker's instructions, practice and qualification."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from annotation.labelling.assignments.drafts import NewerWorkExists
from annotation.labelling.assignments.task import AnswersRefused
from annotation.models.collections import collection_of
from annotation.models.studies import Participation, Step
from annotation.schemes.catalogue import scheme_of
from annotation.studies.flow.training import MovedOn, TrainingProgress, close_feedback, resume, save_answers
from annotation.studies.flow.transitions import address_of, advance
from annotation.studies.training.feedback import feedback_context
from annotation.studies.training.material import training_of
from annotation.web.studies.views.context import at_step, own_participation
from annotation.web.studies.views.training_context import instructions_context, render_exercise
from annotation.web.task_page import render_problems, render_refusal

page_methods = require_http_methods(["GET", "HEAD", "POST"])


def _go_on(participation: Participation) -> HttpResponse:
    participation.refresh_from_db(fields=["step", "outcome", "ended_at"])
    return redirect(address_of(participation))


@page_methods
@at_step(Step.INSTRUCTIONS)
def instructions(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST":
        advance(participation, done=Step.INSTRUCTIONS)
        return _go_on(participation)
    if collection_of(participation.study):
        return render(request, "collect/instructions.html", {"participation": participation})
    batch = participation.study.batch
    context = instructions_context(batch, training_of(batch)) | {"participation": participation}
    return render(request, "training/instructions.html", context)


@page_methods
@at_step(Step.PRACTICE)
def practice(request: HttpRequest, participation: Participation) -> HttpResponse:
    if request.method == "POST":
        close_feedback(participation, request.POST.get("exercise", ""))
        return _go_on(participation)
    progress = resume(participation, Step.PRACTICE)
    if progress is None or (attempt := progress.attempt) is None:
        return _go_on(participation)
    if task := progress.task(attempt.feedback_on):
        context = feedback_context(task, attempt.answers[attempt.feedback_on]) | {
            "participation": participation,
            "exercise": attempt.feedback_on,
            "number": len(progress.exercises) - len(progress.left),
            "count": len(progress.exercises),
            "is_model_labelled": training_of(participation.study.batch).is_model_labelled,
        }
        return render(request, "training/feedback.html", context)
    return _exercise(request, progress)


@page_methods
@at_step(Step.QUALIFICATION)
def qualification(request: HttpRequest, participation: Participation) -> HttpResponse:
    progress = resume(participation, Step.QUALIFICATION, begin=request.method == "POST")
    if progress is None or request.method == "POST":
        return _go_on(participation)
    if progress.attempt:
        return _exercise(request, progress)
    study, score = participation.study, progress.trainee.score
    context = instructions_context(study.batch, training_of(study.batch)) | {
        "participation": participation,
        "count": len(progress.exercises),
        "pass_percent": 100 * (study.pass_mark or 0),
        "tries_left": progress.tries_left,
        "last_percent": None if score is None else 100 * score,
    }
    return render(request, "training/qualification.html", context)


def _exercise(request: HttpRequest, progress: TrainingProgress) -> HttpResponse:
    participation, attempt = progress.participation, progress.attempt
    task = progress.task(attempt.exercise) if attempt else None
    if attempt is None or task is None:
        return _go_on(participation)
    stand_in, batch = task.assignment, participation.study.batch
    stand_in.draft, stand_in.revision = attempt.draft, attempt.revision
    stand_in.turn_seconds = attempt.turn_seconds
    return render_exercise(
        request,
        task,
        batch,
        training_of(batch),
        progress.step,
        number=len(progress.exercises) - len(progress.left) + 1,
        draft_key=attempt.stamp,
        address=reverse("training:exercise", args=[participation.pk, attempt.stamp]),
        participation=participation,
    )


@require_safe
@own_participation
def exercise(request: HttpRequest, participation: Participation, stamp: str) -> HttpResponse:
    """Where a tab that was left behind is sent."""
    return _go_on(participation)


@require_POST
@own_participation
def autosave(request: HttpRequest, participation: Participation, stamp: str) -> HttpResponse:
    try:
        newer = save_answers(participation, stamp, request.body, submit=False)
    except ValueError:
        return JsonResponse({"detail": "The draft could not be read."}, status=400)
    except MovedOn:
        return HttpResponse(status=204, headers={"Turnmark-Reload": "true"})
    if newer is None:
        return HttpResponse(status=204)
    stored = {"answers": newer.draft, "revision": newer.revision, "seconds": newer.turn_seconds}
    return JsonResponse(stored, status=409)


@require_POST
@own_participation
def submit(request: HttpRequest, participation: Participation, stamp: str) -> HttpResponse:
    try:
        save_answers(participation, stamp, request.POST.get("draft", ""), submit=True)
    except ValueError:
        return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
    except AnswersRefused as refused:
        return render_problems(request, scheme_of(participation.study.batch.scheme), refused.problems)
    except NewerWorkExists as refusal:
        return render_refusal(request, str(refusal))
    except MovedOn:
        pass  # A repeat, or a tab that is behind. The step's page shows where things stand.
    return HttpResponseClientRedirect(address_of(participation))
