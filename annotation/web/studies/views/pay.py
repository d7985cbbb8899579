"""The ledger, one line of it, and one payment."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.access import signed_in
from annotation.http.access.studies import (
    participation_or_404,
    payment_or_404,
    study_or_404,
)
from annotation.http.downloads import pay
from annotation.models.pay import UNPAID_REWARD, PaymentLine, PaymentMethod, TransferState
from annotation.models.studies import Platform
from annotation.studies.launch.pay_terms import prolific_reward
from annotation.studies.pay import payments
from annotation.studies.pay.adjustments import adjust_pay, record_found_bonuses
from annotation.studies.pay.earnings import hourly_for
from annotation.studies.pay.ledger import ledger, line_of, summarise, total
from annotation.studies.pay.lines import NextStep
from annotation.web.studies.forms.pay import AdjustmentForm, PreviewForm
from annotation.web.studies.views.context import study_context
from common.forms import posted, refusal_returns_to, refusal_shown_on, render_form
from common.refusal import Refusal
from common.stale_forms import refuse_if_changed

PAGE_SIZE = 100


@require_safe
def ledger_page(request: HttpRequest, pk: int) -> HttpResponse:
    study, context = study_context(request, pk, "pay")
    lines = ledger(study)
    asked = request.GET.get("currency", "")
    currency = asked if any(line.currency == asked for line in lines) else study.currency
    is_prolific = study.platform == Platform.PROLIFIC
    rows = [line for line in lines if line.currency == currency]
    steps = Counter(line.next_step for line in rows)
    show = request.GET.get("show", "")
    if show == "overpaid":
        rows = [line for line in rows if line.overpaid]
    elif show in NextStep.values:
        rows = [line for line in rows if line.next_step == show]
    confirmed = study.payments.exclude(confirmed_at=None).order_by("-pk")
    theirs = prolific_reward(study)
    context |= {
        "has_lines": bool(lines),
        "prolific_reward": theirs,
        "other_rewards": sum(theirs.differs_from(line.participation) for line in lines) if theirs else 0,
        "unknown": sum(line.participation.is_unknown for line in lines if line.currency == currency),
        "summary": summarise(study, lines, currency),
        "page": Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page")),
        "steps": [(step, steps[step]) for step in NextStep if steps[step] and step != NextStep.NONE],
        "is_filtered": len(rows) < steps.total(),
        "is_prolific": is_prolific,
        "can_send": is_prolific and bool(payments.dues(study, lines, PaymentMethod.PROLIFIC, currency)),
        "can_list": bool(payments.dues(study, lines, PaymentMethod.HAND, currency)),
        "payments": confirmed.select_related("confirmed_by").prefetch_related("transfers"),
        "with_unpaid_rewards": set(
            PaymentLine.objects.filter(UNPAID_REWARD, participation__study=study).values_list(
                "transfer", flat=True
            )
        ),
    }
    return render(request, "pay/ledger.html", context)


@require_safe
def ledger_file(request: HttpRequest, pk: int) -> HttpResponse:
    return pay.ledger_file(study_or_404(request, pk)[0])


@require_http_methods(["GET", "HEAD", "POST"])
def line_page(request: HttpRequest, pk: int) -> HttpResponse:
    participation = participation_or_404(request, pk)
    study, context = study_context(request, participation.study_id, "pay")
    line = line_of(participation)
    awaits_a_record = line.next_step in (NextStep.RECORD_PART, NextStep.PAY_ELSEWHERE)
    paid = participation.payment_lines.exclude(transfer__state=TransferState.PREVIEWED)
    form = AdjustmentForm(posted(request), initial={"is_payment": "yes" if awaits_a_record else "no"})
    if form.is_valid():
        with refusal_shown_on(form):
            refuse_if_changed(request, _("their pay"), participation.adjustments.count(), paid.count())
            adjust_pay(participation, actor=signed_in(request), **form.cleaned_data)
            messages.success(request, _("The adjustment is in the ledger."))
            return redirect("pay:line", pk)
    context |= {
        "line": line,
        "hourly": hourly_for(study, participation),
        "adjustments": participation.adjustments.select_related("created_by").order_by("pk"),
        "paid": paid.annotate(is_reward_unpaid=UNPAID_REWARD)
        .select_related("transfer__payment")
        .order_by("pk"),
    }
    return render_form(request, "pay/line.html", form, **context)


@require_POST
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    study, _membership = study_or_404(request, pk)
    form = PreviewForm(request.POST)
    refusal_returns_to(request, "pay:ledger", pk)
    if not form.is_valid():
        raise Refusal(_("Choose a way to pay."))
    return redirect(payments.preview_payment(study, actor=signed_in(request), **form.cleaned_data))


@require_safe
def payment_page(request: HttpRequest, pk: int) -> HttpResponse:
    payment = payment_or_404(request, pk)
    _study, context = study_context(request, payment.study_id, "pay")
    transfers = list(payment.transfers.all())
    lines = payment.lines.select_related("participation__enrolment__annotator", "transfer")
    lines = lines.annotate(is_reward_unpaid=UNPAID_REWARD)
    overpaid, unapprovable = payments.changes_since(payment)
    amount = total(transfer.amount for transfer in transfers)
    fees = [transfer.fees for transfer in transfers if transfer.fees is not None]
    context |= {
        "payment": payment,
        "states": {transfer.state for transfer in transfers},
        "amount": amount,
        "is_quoted": len(fees) == len(transfers),
        "fees": total(fees),
        "cost": amount + total(fees),
        "is_outdated": not payment.confirmed_at and payments.is_outdated(payment),
        "unrecorded": lines.filter(unrecorded__gt=0).count(),
        "is_checked": payments.is_checked(payment),
        "is_blind": payment.study.platform == Platform.PROLIFIC and not payments.needs_check(payment),
        "overpaid": overpaid,
        "unapprovable": unapprovable,
        "has_unpaid_rewards": lines.filter(UNPAID_REWARD).exists(),
        "lists": pay.lists_of(payment),
        "page": Paginator(lines, PAGE_SIZE).get_page(request.GET.get("page")),
    }
    return render(request, "pay/payment.html", context)


@require_safe
def payment_file(request: HttpRequest, pk: int) -> HttpResponse:
    return pay.payment_file(payment_or_404(request, pk), request.GET.get("list", "general"))


@require_POST
def found_bonuses(request: HttpRequest, pk: int) -> HttpResponse:
    return change_payment(request, pk, record_found_bonuses, is_extra="is_extra" in request.POST)


@require_POST
def change_payment(request: HttpRequest, pk: int, verb: Callable[..., None], **options: Any) -> HttpResponse:
    payment = payment_or_404(request, pk)
    back = refusal_returns_to(request, payment)
    verb(payment, actor=signed_in(request), **options)
    return back
