from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from accounts.access import LEADS, membership_or_404, project_context, signed_in
from annotation.http.access.batches import probe_or_404
from annotation.llm.probes.services import resume_probe, start_probe
from annotation.web.llm.forms import ProbeForm, limits_in
from common.forms import posted, refusal_returns_to, refusal_shown_on
from common.stale_forms import refuse_if_changed
from datasets.access import dataset_or_404, datasets_for
from datasets.models import Conversation, Dataset


def _context(request: HttpRequest, dataset: Dataset) -> dict[str, Any]:
    membership = membership_or_404(request, dataset.project_id, LEADS)
    return project_context(membership, "datasets") | {"dataset": dataset}


def of_dataset(request: HttpRequest, pk: int) -> HttpResponse:
    return _set_up(request, dataset_or_404(request, pk, LEADS), None)


def of_conversation(request: HttpRequest, pk: int) -> HttpResponse:
    led = Conversation.objects.released().filter(dataset__in=datasets_for(signed_in(request), LEADS))
    conversation = get_object_or_404(led, pk=pk)
    return _set_up(request, conversation.dataset, conversation)


def _set_up(request: HttpRequest, dataset: Dataset, conversation: Conversation | None) -> HttpResponse:
    form, estimate = ProbeForm(posted(request), dataset, conversation), None
    if form.is_valid():
        with refusal_shown_on(form):
            plan = form.plan()
            estimate = plan.estimate()
            if request.POST.get("agreed") == estimate.stamp:
                return redirect(start_probe(plan, actor=signed_in(request)))
    context = {
        "form": form,
        "estimate": estimate,
        "probes": dataset.probes.select_related("job").order_by("-pk"),
        "has_endpoints": dataset.project.endpoints.exists(),
    }
    return render(request, "probing/list.html", _context(request, dataset) | context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    probe = probe_or_404(request, pk)
    rows = probe.turns.select_related("conversation").defer("replies")
    context = {"probe": probe, "page": Paginator(rows, 50).get_page(request.GET.get("page"))}
    return render(request, "probing/detail.html", _context(request, probe.dataset) | context)


@require_POST
def resume(request: HttpRequest, pk: int) -> HttpResponse:
    probe = probe_or_404(request, pk)
    back = refusal_returns_to(request, probe)
    refuse_if_changed(request, _("the limits"), probe.spending_cap, probe.concurrency)
    resume_probe(probe, actor=signed_in(request), **limits_in(request.POST))
    return back
