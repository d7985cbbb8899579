"""A batch's gold page: the rate, the list, and golds in bulk."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST, require_safe

from accounts.access import LEADS, STAFF, project_context, signed_in
from accounts.models import Membership
from annotation.http.access.batches import gold_or_404, labelling_batch_or_404
from annotation.models.batches import Batch
from annotation.quality.gold.from_labels import bulk_questions, imported_labels, make_golds_from_labels
from annotation.quality.gold.services import set_gold_rate
from annotation.quality.gold.summary import supply_of, tallies_of
from annotation.schemes.catalogue import scheme_of
from annotation.web.quality.forms.gold import FromLabelsForm, RateForm
from common.forms import refusal_shown_on
from common.stale_forms import merge_edits

PAGE_SIZE = 50


def _rate_form(data: Any, batch: Batch) -> RateForm:
    return merge_edits(RateForm(data, initial={"percent": f"{100 * batch.gold_rate:g}"}))


def _render(request: HttpRequest, batch: Batch, membership: Membership, **refused: Any) -> HttpResponse:
    tallies, questions = tallies_of(batch), scheme_of(batch.scheme).leaves
    order = sorted(
        batch.golds.values_list("pk", "retired_at"),
        key=lambda row: (row[1] is not None, not tallies[row[0]].is_doubtful, row[0]),
    )
    page = Paginator([pk for pk, _retired in order], PAGE_SIZE).get_page(request.GET.get("page"))
    golds = batch.golds.select_related("conversation").in_bulk(list(page))
    rows = [
        {
            "gold": gold,
            "question": questions[gold.question],
            "accepted": [questions[gold.question].describe(value) for value in gold.accepted],
            "tally": tallies[gold.pk],
        }
        for gold in map(golds.get, page)
        if gold
    ]
    context = project_context(membership, "batches") | {
        "batch": batch,
        "page": page,
        "rows": rows,
        "supply": supply_of(batch),
        "percent": round(100 * batch.gold_rate, 6),
        "doubtful": sum(tally.is_doubtful for tally in tallies.values()),
        "has_labels": imported_labels(batch, list(bulk_questions(batch))).exists(),
        "rate_form": _rate_form(None, batch),
        "labels_form": FromLabelsForm(None, bulk_questions(batch)),
    }
    return render(request, "gold/list.html", context | refused, status=422 if refused else 200)


@require_safe
def gold_list(request: HttpRequest, pk: int) -> HttpResponse:
    return _render(request, *labelling_batch_or_404(request, pk, STAFF))


@require_POST
def set_rate(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    form = _rate_form(request.POST, batch)
    if not form.is_valid():
        return _render(request, batch, membership, rate_form=form)
    set_gold_rate(batch, form.cleaned_data["percent"] / 100, actor=signed_in(request))
    messages.success(request, _("The rate is saved."))
    return redirect("gold:list", pk)


@require_POST
def from_labels(request: HttpRequest, pk: int) -> HttpResponse:
    batch, membership = labelling_batch_or_404(request, pk, LEADS)
    form = FromLabelsForm(request.POST, bulk_questions(batch))
    if form.is_valid():
        question = form.cleaned_data.pop("question")
        with refusal_shown_on(form):
            made = make_golds_from_labels(
                batch, questions=[question] if question else [], actor=signed_in(request), **form.cleaned_data
            )
            words = ngettext(
                "%(conversations)d conversation now has gold (%(golds)d in all).",
                "%(conversations)d conversations now have gold (%(golds)d in all).",
                made.conversations,
            )
            messages.success(request, words % vars(made))
            return redirect("gold:list", pk)
    return _render(request, batch, membership, labels_form=form, has_labels=True)


@require_POST
def change_state(request: HttpRequest, pk: int, verb: Callable[..., None]) -> HttpResponse:
    gold = gold_or_404(signed_in(request), pk, LEADS)
    verb(gold, actor=signed_in(request))
    messages.success(
        request, _("The gold is retired.") if gold.retired_at else _("The gold is in use again.")
    )
    return redirect("gold:list", gold.batch_id)
