"""The training as a worker gets it, for a lead. Progress is in the address, and nothing is stored."""

from typing import Any

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from annotation.crowd.access import study_or_404
from annotation.crowd.models import Step
from annotation.crowd.training.exercises import mark, tally
from annotation.crowd.training.feedback import feedback_context
from annotation.crowd.training.material import training_of
from annotation.crowd.training.page import instructions_context, render_exercise
from annotation.crowd.training.sheet import ExerciseSheet
from annotation.workbench.drafts import Draft
from annotation.workbench.page import render_problems, render_refusal
from annotation.workbench.sheet import AnswersRefused

SALT = "training preview"


def _state(request: HttpRequest) -> dict[str, Any]:
    try:
        return signing.loads(request.GET.get("state", ""), salt=SALT)
    except signing.BadSignature:
        return {}


@require_http_methods(["GET", "HEAD", "POST"])
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    """`step` shows that step alone. Otherwise it is each that is on. Either way `next` follows."""
    study, _membership = study_or_404(request, pk)
    batch, training, state = study.batch, training_of(study.batch), _state(request)
    ours = (Step.INSTRUCTIONS, Step.PRACTICE, Step.QUALIFICATION)
    steps = [step for step in ours if step == request.GET.get("step")] or [
        s for s in study.steps if s in ours
    ]
    steps = [step for step in steps if step == Step.INSTRUCTIONS or training.of(step)]
    leave, after = reverse("training:manage", args=[pk]), request.GET.get("next", "")
    place, done = state.get("place", 0), state.get("done", 0)
    if place >= len(steps):
        return redirect(after if after[:1] == "/" and url_has_allowed_host_and_scheme(after, None) else leave)

    def address(**changes: Any) -> str:
        token = signing.dumps({"place": place} | changes, salt=SALT, compress=True)
        return reverse("training:preview", args=[pk], query=request.GET.dict() | {"state": token})

    step, exercises = steps[place], training.of(steps[place])
    context = instructions_context(batch, training) | {
        "frame": "training/preview_base.html",
        "leave": leave,
        "onward": address(place=place + 1),
        "count": len(exercises),
        "pass_percent": 100 * study.pass_mark if study.pass_mark else None,
    }
    if step == Step.INSTRUCTIONS:
        return render(request, "training/instructions.html", context)
    if step == Step.QUALIFICATION and "done" not in state:
        context |= {"onward": address(done=0), "tries_left": study.tries, "last_percent": None}
        return render(request, "training/qualification.html", context)
    if done >= len(exercises):
        if step == Step.PRACTICE:
            return redirect(address(place=place + 1))
        context |= {"percent": 100 * state.get("right", 0) / max(1, state.get("total", 0))}
        return render(request, "training/preview_result.html", context)
    sheet = ExerciseSheet(batch, exercises[done])
    if request.method == "POST":
        try:
            draft = Draft.parse(request.POST.get("draft", ""), sheet.scheme, len(sheet.exercise.turns))
            answers = sheet.accept(draft.answers)
        except ValueError:
            return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
        except AnswersRefused as refused:
            return render_problems(request, sheet.scheme, refused.problems)
        if step == Step.PRACTICE:
            return HttpResponseClientRedirect(address(done=done, answers=answers, on=sheet.exercise.key))
        right, total = tally(mark(sheet.scheme, sheet.exercise, answers))
        so_far = {"right": state.get("right", 0) + right, "total": state.get("total", 0) + total}
        return HttpResponseClientRedirect(address(done=done + 1, **so_far))
    if state.get("on") == sheet.exercise.key:
        context |= {"number": done + 1, "onward": address(done=done + 1)}
        context |= feedback_context(sheet, sheet.fitting(state["answers"]))
        return render(request, "training/feedback.html", context)
    action = request.get_full_path()
    return render_exercise(
        request, sheet, batch, training, step, number=done + 1, preview_action=action, leave=leave
    )
