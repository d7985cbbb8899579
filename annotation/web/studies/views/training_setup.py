"""The lead's Training page, and a preview of the training that stores nothing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core import signing
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from accounts.access import signed_in
from annotation.http.access.studies import study_or_404
from annotation.labelling.assignments.drafts import Draft
from annotation.labelling.assignments.task import AnswersRefused
from annotation.models.studies import Step
from annotation.models.training import Verdict
from annotation.schemes.engine.yaml_syntax import MOST_BYTES
from annotation.studies.flow.reopen import what_follows
from annotation.studies.training import material
from annotation.studies.training.exercises import mark, tally
from annotation.studies.training.feedback import feedback_context
from annotation.studies.training.material import training_of
from annotation.studies.training.parser import MOST_EXERCISES, STEPS
from annotation.studies.training.results import decide, results_of, workers_of
from annotation.studies.training.steps import training_minutes, training_problems
from annotation.studies.training.task import ExerciseTask
from annotation.web.studies.views.context import study_context
from annotation.web.studies.views.training_context import instructions_context, render_exercise
from annotation.web.task_page import render_problems, render_refusal
from common.forms import refusal_returns_to, refusal_shown_on
from common.stale_forms import refuse_if_changed
from datasets.code_pages import name_code_page
from datasets.formats.storable_text import storable

PAGE_SIZE = 50


class GoldForm(forms.Form):
    practice = forms.IntegerField(label=gettext_lazy("To practise on"), min_value=0, max_value=MOST_EXERCISES)
    qualification = forms.IntegerField(
        label=gettext_lazy("To test on"), min_value=0, max_value=MOST_EXERCISES
    )


def _render(request: HttpRequest, pk: int, **refused: Any) -> HttpResponse:
    study, context = study_context(request, pk, "training")
    batch, training = study.batch, material.training_of(study.batch)
    search, workers = storable(request.GET.get("worker", ""), "").strip(), workers_of(batch)
    page = Paginator(workers.filter(annotator__pseudonym__icontains=search), PAGE_SIZE).get_page(
        request.GET.get("page")
    )
    supply = len(material.gold_supply(batch))
    practice = min(2, supply // 2)
    context |= {
        "training": training,
        "source": material.source_of(batch),
        "own_set": material.own_set_of(batch),
        "minutes": training_minutes(study),
        "problems": training_problems(study),
        "results": results_of(batch, training),
        "page": page,
        "search": search,
        "workers": [(worker, Verdict(worker.verdict)) for worker in page],  # type: ignore[attr-defined]
        "supply": supply,
        "gold_form": GoldForm(initial={"practice": practice, "qualification": min(3, supply - practice)}),
    }
    return render(request, "training/manage.html", context | refused, status=422 if refused else 200)


@require_safe
def manage(request: HttpRequest, pk: int) -> HttpResponse:
    return _render(request, pk)


@require_safe
def read(request: HttpRequest, pk: int) -> HttpResponse:
    """The instructions, or one conversation with its answers."""
    study, context = study_context(request, pk, "training")
    training = material.training_of(study.batch)
    context |= instructions_context(study.batch, training)
    context["sets"] = [(Step(step), training.of(step)) for step in STEPS]
    for step in STEPS:
        for number, exercise in enumerate(training.of(step), 1):
            if request.GET.get(step) == str(number):
                context |= feedback_context(ExerciseTask(study.batch, exercise), None)
                context |= {"shown": exercise, "step": Step(step), "number": number}
    return render(request, "training/read.html", context)


@require_safe
def download(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    headers = {"Content-Disposition": content_disposition_header(True, "training.yaml") or ""}
    return HttpResponse(material.file_of(study.batch), "application/yaml; charset=utf-8", headers=headers)


def _changed(request: HttpRequest, pk: int) -> HttpResponse:
    messages.success(request, _("The training is changed. Those who have already qualified stay qualified."))
    return redirect("training:manage", pk)


@require_POST
def use_file(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    refuse_if_changed(request, _("the training set"), material.own_set_of(study.batch))
    if "file" not in request.FILES:
        return _render(request, pk, faults=[_("Choose a file.")])
    try:
        file = request.FILES.getlist("file")[-1].read(MOST_BYTES + 1)
        material.train_on_file(study.batch, file, actor=signed_in(request))
    except material.FileRefused as refused:
        return _render(request, pk, faults=refused.lines)
    name_code_page(request)
    return _changed(request, pk)


@require_POST
def use_gold(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    refuse_if_changed(request, _("the training set"), material.own_set_of(study.batch))
    form = GoldForm(request.POST)
    if form.is_valid():
        with refusal_shown_on(form):
            material.train_on_gold(study.batch, actor=signed_in(request), **form.cleaned_data)
            return _changed(request, pk)
    return _render(request, pk, gold_form=form)


@require_POST
def use_shipped(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    refuse_if_changed(request, _("the training set"), material.own_set_of(study.batch))
    material.train_on_shipped(study.batch, actor=signed_in(request))
    return _changed(request, pk)


@require_POST
def qualify(request: HttpRequest, pk: int, worker: int) -> HttpResponse:
    enrolment: Any = get_object_or_404(workers_of(study_or_404(request, pk)[0].batch), pk=worker)
    back = refusal_returns_to(request, "training:manage", pk)
    refuse_if_changed(request, _("the worker's qualification"), enrolment.verdict)
    decide(enrolment, request.POST.get("decision", ""), actor=signed_in(request))
    changed = _("The qualification of %s is changed.") % enrolment.annotator
    messages.success(request, f"{changed} {what_follows(enrolment)}".strip())
    return back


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
    task = ExerciseTask(batch, exercises[done])
    if request.method == "POST":
        try:
            draft = Draft.parse(request.POST.get("draft", ""), task.scheme, len(task.exercise.turns))
            answers = task.accept(draft.answers)
        except ValueError:
            return render_refusal(request, _("The answers could not be read. Reload the page."), status=422)
        except AnswersRefused as refused:
            return render_problems(request, task.scheme, refused.problems)
        if step == Step.PRACTICE:
            return HttpResponseClientRedirect(address(done=done, answers=answers, on=task.exercise.key))
        right, total = tally(mark(task.scheme, task.exercise, answers))
        so_far = {"right": state.get("right", 0) + right, "total": state.get("total", 0) + total}
        return HttpResponseClientRedirect(address(done=done + 1, **so_far))
    if state.get("on") == task.exercise.key:
        context |= {"number": done + 1, "onward": address(done=done + 1)}
        context |= feedback_context(task, task.fitting(state["answers"]))
        return render(request, "training/feedback.html", context)
    action = request.get_full_path()
    return render_exercise(
        request, task, batch, training, step, number=done + 1, preview_action=action, leave=leave
    )
