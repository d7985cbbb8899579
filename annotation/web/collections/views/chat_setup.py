"""The lead's pages for a live role-play."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_POST

from accounts.access import signed_in
from annotation.http.access.studies import part_or_404, setup_or_404
from annotation.models.chats import ChatCondition, ChatPersona, ChatScenario, ChatSetup
from annotation.models.llm import Endpoint
from annotation.studies.collections.chat import budget, design
from annotation.studies.collections.chat.design import AnyPart
from annotation.studies.collections.chat.work import LIVE_ROLE_PLAY
from annotation.web.studies.views.context import study_context
from common.bounds import BoundedForm
from common.forms import posted, refusal_returns_to, refusal_shown_on
from common.refusal import Refusal
from common.stale_forms import merge_edits

PAGE = require_http_methods(["GET", "HEAD", "POST"])
TITLES = {
    ChatCondition: gettext_lazy("Condition"),
    ChatPersona: gettext_lazy("Persona"),
    ChatScenario: gettext_lazy("Scenario"),
}
LimitsForm = forms.modelform_factory(ChatSetup, BoundedForm, fields=design.LIMITS)


@PAGE
def settings(request: HttpRequest, pk: int) -> HttpResponse:
    setup = setup_or_404(request, pk)
    form = LimitsForm(posted(request), instance=setup)
    if merge_edits(form).is_valid():
        with refusal_shown_on(form):
            design.change_limits(setup, actor=signed_in(request), **form.cleaned_data)
            messages.success(request, _("The limits are saved."))
            return redirect("chat:settings", pk)
    context = study_context(request, pk, "chat")[1] | {
        "setup": setup,
        "form": form,
        "conditions": design.conditions_with_counts(setup),
        "personas": setup.personas.order_by("pk"),
        "scenarios": setup.scenarios.order_by("pk"),
        "spent": budget.spent_by(setup),
        "problems": LIVE_ROLE_PLAY.problems(setup.collection),
    }
    return render(request, "collect/chat/settings.html", context, status=422 if form.errors else 200)


@PAGE
def add_part(request: HttpRequest, pk: int, model: type[AnyPart]) -> HttpResponse:
    return _edit(request, model(setup=setup_or_404(request, pk)))


@PAGE
def edit_part(request: HttpRequest, pk: int, model: type[AnyPart]) -> HttpResponse:
    part = part_or_404(request, model, pk)
    if "delete" not in request.POST:
        return _edit(request, part)
    back = refusal_returns_to(request, "chat:settings", part.setup_id)
    design.delete_part(part, actor=signed_in(request))
    messages.success(request, _("“%(name)s” is deleted.") % {"name": part.name})
    return back


def _edit(request: HttpRequest, part: AnyPart) -> HttpResponse:
    study, context = study_context(request, part.setup_id, "chat")
    form_class = forms.modelform_factory(type(part), BoundedForm, fields=design.FIELDS[type(part)])
    form: Any = form_class(posted(request), instance=part)
    if isinstance(part, ChatCondition):
        form.fields["endpoint"].queryset = Endpoint.objects.filter(project=study.batch.project_id)
        form.fields["persona"].queryset = part.setup.personas.all()
        form.fields["persona"].empty_label = _("No role")
    if merge_edits(form).is_valid():
        with refusal_shown_on(form):
            design.save_part(part, actor=signed_in(request), **form.cleaned_data)
            messages.success(request, _("“%(name)s” is saved.") % {"name": part.name})
            return redirect("chat:settings", part.setup_id)
    context |= {"form": form, "kind": TITLES[type(part)], "is_new": part.pk is None}
    return render(request, "collect/chat/part.html", context, status=422 if form.errors else 200)


@require_POST
def import_cards(request: HttpRequest, pk: int) -> HttpResponse:
    setup, files = setup_or_404(request, pk), request.FILES.getlist("cards")
    if not files:
        messages.error(request, _("Choose one or more character cards."))
    for file in files:
        try:
            persona = design.import_card(setup, file, actor=signed_in(request))
            messages.success(request, _("“%(name)s” is now a persona.") % {"name": persona.name})
        except Refusal as refusal:
            messages.error(request, str(refusal))
    return redirect("chat:settings", pk)
