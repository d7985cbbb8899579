"""A study's launch page, and a lead's read-only walk through a participant's steps."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, project_context, signed_in
from accounts.mail import mail_is_set_up
from annotation.http.access.batches import batch_or_404
from annotation.http.study_summary import checks_for, link_to_paste
from annotation.labelling.batches.pilot import has_begun, pilot_size, start_pilot
from annotation.models.studies import Step, Study
from annotation.studies.flow.transitions import ending_of
from annotation.studies.launch.estimate import estimate_of
from annotation.studies.launch.funnel import funnel_of, outcomes_of
from annotation.studies.launch.notices import advice_for, situation_of
from annotation.studies.launch.prolific_codes import ON_PROLIFIC
from annotation.studies.launch.services import estimate_grown, grow_study
from annotation.web.studies.forms.checks import SurveyForm
from annotation.web.studies.forms.setup import GrowForm, PilotForm
from annotation.web.studies.views.context import study_context
from common.forms import refusal_shown_on
from common.stale_forms import refuse_if_changed


def endings_of(study: Study) -> list[dict[str, Any]]:
    return [
        {"outcome": outcome, "ending": ending_of(study, outcome), "on_prolific": ON_PROLIFIC[outcome]}
        for outcome in outcomes_of(study)
    ]


@require_safe
def walk(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "overview")
    steps, wanted = study.steps, request.GET.get("step")
    place = next((place for place, step in enumerate(steps) if step == wanted), 0)
    step = steps[place]
    endings = endings_of(study)
    outcome = request.GET.get("outcome")
    context |= {
        "steps": steps,
        "step": step,
        "before": steps[place - 1] if place else None,
        "after": None if step == Step.END else steps[place + 1],
        "survey": SurveyForm(None, study=study),
        "endings": endings,
        "shown": next((each for each in endings if each["outcome"] == outcome), endings[0]),
    }
    return render(request, "launch/walk.html", context)


PILOT_CONVERSATIONS = 10


def _live(study: Study) -> dict[str, Any]:
    kind = situation_of(study)
    return {
        "funnel": funnel_of(study),
        "situation": kind,
        "advice": kind and advice_for(kind),
        "notices": study.notices.order_by("-pk")[:5],
        "has_mail": mail_is_set_up(),
    }


def _render(request: HttpRequest, pk: int, **failed: Any) -> HttpResponse:
    study, context = study_context(request, pk, "overview")
    batch, estimate = study.batch, estimate_of(study)
    handed_out, conversations = pilot_size(batch)
    is_pilot = batch.pilot_end is not None
    context |= _live(study) | {
        "estimate": estimate,
        "whole": is_pilot and estimate_grown(study, pace=estimate.pace),
        "whole_as_guessed": is_pilot and estimate_grown(study, pace=estimate.pace, carries_pace=False),
        "checks": checks_for(request, study, estimate),
        "link": link_to_paste(request, study),
        "endings": endings_of(study),
        "is_pilot": is_pilot,
        "handed_out": handed_out,
        "conversations": conversations,
        "may_pilot": conversations > 1 and not has_begun(batch),
        "pilot_form": PilotForm(initial={"conversations": min(PILOT_CONVERSATIONS, conversations // 2)}),
        "grow_form": GrowForm(initial={"carries_pace": True}),
    }
    context |= failed | {"form": next(iter(failed.values()), None)}
    return render(request, "launch/overview.html", context, status=422 if failed else 200)


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = batch_or_404(request, pk, LEADS)
    studies = Study.objects.filter(batch__project=batch.project_id)
    if studies.filter(pk=pk).exists():
        return _render(request, pk)
    context = {
        "batch": batch,
        "earlier": studies.filter(collection=None).select_related("batch").order_by("-pk"),
    }
    return render(request, "launch/empty.html", project_context(membership, "batches") | context)


@require_safe
def funnel(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "overview")
    return render(request, "launch/_funnel.html", context | _live(study))


@require_safe
def before_opening(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "overview")
    return render(request, "launch/opening.html", context | {"checks": checks_for(request, study)})


@require_POST
def pilot(request: HttpRequest, pk: int) -> HttpResponse:
    study, _context = study_context(request, pk, "overview")
    refuse_if_changed(request, _("the pilot"), study.batch.pilot_end)
    form = PilotForm(request.POST)
    if form.is_valid():
        with refusal_shown_on(form, "conversations"):
            start_pilot(study.batch, form.cleaned_data["conversations"], actor=signed_in(request))
            messages.success(request, _("Only the pilot is handed out, until you grow it."))
            return redirect("launch:overview", pk)
    return _render(request, pk, pilot_form=form)


@require_POST
def grow(request: HttpRequest, pk: int) -> HttpResponse:
    study, _context = study_context(request, pk, "overview")
    refuse_if_changed(request, _("the pilot"), study.batch.pilot_end)
    form = GrowForm(request.POST)
    if form.is_valid():
        with refusal_shown_on(form, "conversations"):
            study = grow_study(study, actor=signed_in(request), **form.cleaned_data)
            words = _(
                "The batch has grown. Places needed in all: %(places)d, at %(cost)s %(currency)s. "
                "Match the places and pay on the platform."
            )
            messages.success(request, words % vars(estimate_of(study)))
            return redirect("launch:overview", pk)
    return _render(request, pk, grow_form=form)
