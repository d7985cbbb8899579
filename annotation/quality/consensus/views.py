import orjson
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, STAFF, project_context, signed_in
from accounts.refusal import Refusal
from annotation.batches.access import labelling_batch_or_404
from annotation.quality.consensus.models import LOW_CONFIDENCE, Method
from annotation.quality.consensus.page import SHOWS, question_cards, turn_rows
from annotation.quality.consensus.resolving import refresh_consensus, set_method
from annotation.schemes.catalogue import scheme_of


@require_safe
def overview(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, STAFF)
    consensus, job = refresh_consensus(batch, actor=signed_in(request))
    cards = question_cards(scheme_of(batch.scheme), orjson.loads(consensus.summary))
    context = project_context(membership, "batches") | {
        "batch": batch,
        "consensus": consensus,
        "job": job,
        "cards": cards,
        "methods": Method.choices,
        "low_confidence": LOW_CONFIDENCE,
    }
    if cards:
        card = {each["question"].key: each for each in cards}.get(request.GET.get("question", ""), cards[0])
        show = request.GET["show"] if request.GET.get("show") in SHOWS else "all"
        page, rows = turn_rows(batch, card, show, request.GET.get("page"))
        context |= {"chosen": card["question"], "show": show, "shows": SHOWS, "page": page, "rows": rows}
    return render(request, "consensus/overview.html", context)


@require_POST
def method(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = labelling_batch_or_404(request, pk, LEADS)
    try:
        set_method(batch, request.POST.get("method", ""), actor=signed_in(request))
    except Refusal as refusal:
        messages.error(request, str(refusal))
    else:
        refresh_consensus(batch, actor=signed_in(request), insist=True)
        messages.success(request, _("The method was saved. Adjudicated answers stay as they are."))
    return redirect("consensus:overview", batch.pk)


@require_POST
def refresh(request: HttpRequest, pk: int) -> HttpResponse:
    batch, _membership = labelling_batch_or_404(request, pk, STAFF)
    refresh_consensus(batch, actor=signed_in(request), insist=True)
    return redirect("consensus:overview", batch.pk)
