"""The lead's page."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from accounts.access import signed_in
from accounts.models import User
from annotation.models.pairs import PairSetup
from annotation.studies.collections.pairs import design, personas
from annotation.web.collections.forms import PoolForm, PoolImportForm, RulesForm
from annotation.web.studies.views.context import study_context
from common.forms import refusal_shown_on
from common.stale_forms import merge_edits
from datasets.code_pages import name_code_page

PAGE_SIZE = 25


@require_http_methods(["GET", "HEAD", "POST"])
def settings(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "task")
    setup = get_object_or_404(PairSetup, pk=study.pk)
    action = request.POST.get("action", "")
    sent = {action: request.POST}
    shown: dict[str, forms.BaseForm] = {
        "rules": merge_edits(RulesForm(sent.get("rules"), instance=setup)),
        "pool": merge_edits(
            PoolForm(sent.get("pool"), initial={"personas": personas.as_text(setup.personas)})
        ),
        "upload": PoolImportForm(sent.get("upload"), request.FILES if action == "upload" else None),
    }
    form = shown.get(action)
    if form and form.is_valid():
        with refusal_shown_on(form):
            messages.success(request, _save(setup, form, signed_in(request)))
            if action == "upload":
                name_code_page(request)
            return redirect("pairs:settings", pk)
    page = Paginator(design.pairs_in(setup), PAGE_SIZE).get_page(request.GET.get("page"))
    context |= {"setup": setup, "figures": design.figures_of(setup), "page": page, **shown}
    return render(request, "pairs/settings.html", context, status=422 if form else 200)


def _save(setup: PairSetup, form: forms.BaseForm, actor: User) -> str:
    given = form.cleaned_data
    if isinstance(form, RulesForm):
        design.change_setup(setup, actor=actor, **given)
        return _("The rules are saved.")
    if isinstance(form, PoolForm):
        design.change_setup(setup, actor=actor, personas=personas.from_text(given["personas"]))
    else:
        found = personas.from_file(given["file"].read(personas.MOST_BYTES + 1))
        design.import_personas(setup, found, replace=given["replace"], actor=actor)
    return _("The pool now has %(count)d personas.") % {"count": len(setup.personas)}
