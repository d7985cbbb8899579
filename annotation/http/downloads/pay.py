"""The ledger and a payment's lists as CSV. They hold platform ids, so only leads get them."""

from collections.abc import Iterable
from typing import Any

from django.http import Http404, HttpResponse

from annotation.models.pay import UNPAID_REWARD, Payment, PaymentMethod, TransferState
from annotation.models.studies import Participation, Platform, PlatformIdentity, Study
from annotation.studies.pay.ledger import ledger
from annotation.studies.pay.payments import overtaken
from datasets.formats.files.csv_writer import csv_bytes

WHO = ("participation", "worker", "name", "participant_id", "submission_id")
MONEY = ("earned", "on_approval", "beyond", "top_up", "adjusted", "paid", "under_way", "owed", "overpaid")


def ledger_file(study: Study) -> HttpResponse:
    ids = _participant_ids(study)
    rows: list[Iterable[Any]] = [
        (
            *WHO,
            "outcome",
            "platform_status",
            "items",
            "turns",
            "active_seconds",
            "currency",
            *MONEY,
            "next_step",
        )
    ]
    for line in ledger(study):
        one = line.participation
        work = (one.outcome, one.platform_status, one.items_done, one.turns_done, round(one.active_seconds))
        amounts = (getattr(line, name) for name in MONEY)
        rows.append((*_who(one, ids), *work, line.currency, *amounts, line.next_step.value))
    return _file(f"ledger-{study.pk}", rows)


def lists_of(payment: Payment) -> list[str]:
    """Offered only while the lines are set aside, or two leads could each pay their own copy."""
    if payment.way != PaymentMethod.HAND or not payment.transfers.filter(state=TransferState.LISTED).exists():
        return []
    if payment.study.platform != Platform.PROLIFIC or overtaken(payment):
        return ["general"]
    parts = {"approve": {"reward__gt": 0}, "bonus": {"bonus__gt": 0}}
    return [name for name, has in parts.items() if payment.lines.filter(**has).exists()] + ["general"]


def payment_file(payment: Payment, name: str) -> HttpResponse:
    """`approve` and `bonus` are pasted into Prolific, and so have no header."""
    if name != "general" and name not in lists_of(payment):
        raise Http404
    ids = _participant_ids(payment.study)
    lines = payment.lines.select_related("participation__enrolment__annotator", "transfer")

    def payee(one: Participation) -> str:
        return one.submission_id or ids.get(one.enrolment.annotator_id, one.enrolment.annotator.pseudonym)

    rows: list[Iterable[Any]]
    if name == "approve":
        rows = [(payee(line.participation),) for line in lines if line.reward]
    elif name == "bonus":
        rows = [(payee(line.participation), line.bonus) for line in lines if line.bonus]
    else:
        rows = [(*WHO, "on_approval", "beyond", "amount", "currency", "state")]
        unpaid = set(lines.filter(UNPAID_REWARD).values_list("pk", flat=True))
        for line in lines:
            state = TransferState.PAID.value if line.has_arrived else line.transfer.state
            if line.pk in unpaid:
                state = "bonus_paid" if line.bonus else TransferState.NOT_PAID.value
            amounts = (line.reward, line.bonus, line.amount)
            rows.append((*_who(line.participation, ids), *amounts, payment.currency, state))
    return _file(f"payment-{payment.pk}-{name}", rows)


def _participant_ids(study: Study) -> dict[int, str]:
    identities = PlatformIdentity.objects.filter(project=study.batch.project_id, platform=study.platform)
    return dict(identities.values_list("annotator", "participant_id"))


def _who(one: Participation, ids: dict[int, str]) -> tuple[Any, ...]:
    annotator = one.enrolment.annotator
    return one.pk, annotator.pseudonym, annotator.name, ids.get(annotator.pk, ""), one.submission_id


def _file(name: str, rows: list[Iterable[Any]]) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return HttpResponse(csv_bytes(rows), content_type="text/csv; charset=utf-8", headers=headers)
