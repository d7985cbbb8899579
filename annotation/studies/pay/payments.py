"""Previewing and confirming a payment. Each verb locks the batch, so two leads take turns.

A restore puts the ledger back in time but not the money, so payments are doubted and paused after one.
"""

from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.labelling.batches.lifecycle import lock_batch
from annotation.models.pay import ZERO, Payment, PaymentLine, PaymentMethod, Transfer, TransferState
from annotation.models.studies import Platform, Study
from annotation.studies.pay.ledger import ledger, lines_by_participation, total
from annotation.studies.pay.lines import PAYABLE, Line
from annotation.studies.platforms.prolific import has_token
from common.refusal import Refusal
from jobs.models import UNFINISHED, Job, JobState
from jobs.queue import start_job

RESTORED = "backup.restored"
# Long enough for a bonus sent just before the restore to show on Prolific.
PAUSE = timedelta(hours=1)


def doubt_payments() -> None:
    """What a backup shows as previewed or waiting may have been sent since."""
    now = timezone.now()
    jobs = Job.objects.filter(pk__in=Payment.objects.values("job"), state__in=UNFINISHED)
    jobs.update(state=JobState.CANCELLED, stage="", finished_at=now)
    by_hand = Transfer.objects.filter(payment__way=PaymentMethod.HAND, state=TransferState.WAITING)
    by_hand.update(state=TransferState.LISTED)
    unsettled = Transfer.objects.filter(state__in=[TransferState.WAITING, TransferState.SENDING])
    unsettled.update(state=TransferState.UNKNOWN, sent_at=now)
    Payment.objects.filter(confirmed_at=None).delete()


def refuse_soon_after_a_restore(payment: Payment) -> None:
    restores = payment.study.batch.project.audit_events.filter(action=RESTORED)
    if restores.filter(created_at__gt=timezone.now() - PAUSE).exists():
        raise Refusal(_("A backup was restored less than an hour ago. Bonuses can be sent after that hour."))


ROWS_A_TRANSFER = 200
QUOTE, SEND, RECONCILE = "quote_bonuses", "send_bonuses", "reconcile_bonuses"


@dataclass(frozen=True)
class Due:
    reward: Decimal
    bonus: Decimal


def dues(study: Study, lines: list[Line], way: str, currency: str) -> dict[int, Due]:
    """By participation."""
    if way == PaymentMethod.PROLIFIC and currency != study.currency:
        return {}
    payable = (line for line in lines if line.currency == currency and line.next_step in PAYABLE)
    every = {
        line.participation.pk: Due(
            line.reward_to_come if way == PaymentMethod.HAND else ZERO, line.bonus_owed
        )
        for line in payable
    }
    return {pk: due for pk, due in every.items() if due.reward or due.bonus}


@transaction.atomic
def preview_payment(study: Study, *, way: str, actor: User | None, currency: str = "") -> Payment:
    """Stores what would be paid. A job asks Prolific for earlier bonuses and fees, which pays nothing."""
    lock_study(study)
    currency = currency or study.currency
    if way == PaymentMethod.PROLIFIC and not (
        study.platform == Platform.PROLIFIC and study.platform_study_id
    ):
        raise Refusal(_("Bonuses need a Prolific study, with its id given in the set-up."))
    rows = list(dues(study, ledger(study), way, currency).items())
    if not rows:
        raise Refusal(_("Nothing can be paid this way now. Each line of the ledger gives its next step."))
    payment = Payment.objects.create(study=study, way=way, currency=currency)
    size = ROWS_A_TRANSFER if way == PaymentMethod.PROLIFIC else len(rows)
    for start in range(0, len(rows), size):
        chunk = dict(rows[start : start + size])
        amount = total(due.reward + due.bonus for due in chunk.values())
        transfer = Transfer.objects.create(payment=payment, amount=amount)
        PaymentLine.objects.bulk_create(
            PaymentLine(transfer=transfer, participation_id=pk, **vars(due)) for pk, due in chunk.items()
        )
    if needs_check(payment):
        _start(QUOTE, payment, actor)
    return payment


def needs_check(payment: Payment) -> bool:
    """Whichever way it pays, Prolific is asked what it has paid already, if it can be asked."""
    study = payment.study
    can_ask = study.platform == Platform.PROLIFIC and has_token(study.batch.project_id)
    return payment.way == PaymentMethod.PROLIFIC or can_ask


def is_checked(payment: Payment) -> bool:
    """Of a preview."""
    return not needs_check(payment) or (payment.job is not None and payment.job.state == JobState.DONE)


@transaction.atomic
def confirm_payment(payment: Payment, *, actor: User | None) -> None:
    """Pays the previewed lines and no others. Confirming again changes nothing."""
    _lock(payment)
    if payment.confirmed_at:
        return
    if payment.way == PaymentMethod.PROLIFIC and (
        payment.is_busy or payment.transfers.filter(bulk_id="").exists()
    ):
        raise Refusal(_("Prolific has not given this payment's fees, so it cannot be confirmed."))
    if payment.way == PaymentMethod.HAND and not is_checked(payment):
        raise Refusal(
            _("These lines have not been checked for bonuses on Prolific. Wait for that, or preview again.")
        )
    if asks_prolific := needs_check(payment):
        refuse_soon_after_a_restore(payment)
    if payment.lines.filter(unrecorded__gt=0).exists():
        raise Refusal(
            _("Prolific shows bonuses that the ledger lacks, so nothing was paid. Record them first.")
        )
    if is_outdated(payment):
        raise Refusal(_("The ledger has changed since this preview, so nothing was paid. Preview it again."))
    payment.confirmed_at, payment.confirmed_by = timezone.now(), actor
    payment.save(update_fields=["confirmed_at", "confirmed_by"])
    payment.transfers.update(state=TransferState.WAITING if asks_prolific else TransferState.LISTED)
    amount = total(transfer.amount for transfer in payment.transfers.all())
    record("payment.confirmed", payment, actor, amount, way=payment.way)
    if asks_prolific:
        _start(SEND, payment, actor)


def is_outdated(payment: Payment) -> bool:
    now = dues(payment.study, ledger(payment.study), payment.way, payment.currency)
    return any(now.get(line.participation_id) != Due(line.reward, line.bonus) for line in payment.lines)


def overtaken(payment: Payment) -> set[int]:
    """The participations that a confirmed payment no longer fits, since the ledger has moved on."""
    return set.union(*changes_since(payment))


def changes_since(payment: Payment) -> tuple[set[int], set[int]]:
    """Those that it would overpay, and those whose reward can no longer be approved."""
    lines = lines_by_participation(payment.study)
    unsent = payment.lines.filter(transfer__state__in=[TransferState.LISTED, TransferState.WAITING])
    rows = unsent.values_list("participation", "reward", "bonus")
    return (
        {pk for pk, _reward, bonus in rows if bonus > lines[pk].bonus_owed},
        {pk for pk, reward, _bonus in rows if reward > lines[pk].platform_reward},
    )


@transaction.atomic
def record_as_paid(payment: Payment, *, actor: User | None) -> None:
    """The lead's word that a list was paid, or that a payment of unknown fate went through."""
    _lock(payment)
    undecided = (TransferState.LISTED, TransferState.UNKNOWN)
    _move(payment, undecided, TransferState.PAID, "payment.recorded", actor)
    if not payment.transfers.filter(state=TransferState.PAID).exists():
        raise Refusal(_("Only a payment that is confirmed and not cancelled can be recorded as paid."))


@transaction.atomic
def cancel_payment(payment: Payment, *, actor: User | None) -> None:
    """Frees the lines of a list that will not be paid, and of bonuses that have not been sent."""
    _lock(payment)
    unsent = (TransferState.LISTED, TransferState.WAITING)
    has_cancelled = _move(payment, unsent, TransferState.NOT_PAID, "payment.cancelled", actor)
    if not has_cancelled and payment.transfers.exclude(state=TransferState.NOT_PAID).exists():
        raise Refusal(_("No part of this payment is waiting to be paid, so there is nothing to cancel."))


@transaction.atomic
def reconcile_payment(payment: Payment, *, actor: User | None, release: bool = False) -> None:
    """Looks on Prolific for bonuses of unknown fate. With `release`, those not there are owed again."""
    _lock(payment)
    if not payment.is_busy and payment.transfers.filter(state=TransferState.UNKNOWN).exists():
        _start(RECONCILE, payment, actor, release=release)


def lock_study(study: Study) -> None:
    batch = study.batch
    lock_batch(batch)
    study.refresh_from_db()
    study.batch = batch


def record(action: str, payment: Payment, actor: User | None, amount: Decimal, **details: Any) -> None:
    batch = payment.study.batch
    details |= {"payment": payment.pk, "amount": str(amount), "currency": payment.currency}
    audit.record(action, project=batch.project, actor=actor, target=batch, **details)


def _lock(payment: Payment) -> None:
    study = payment.study
    lock_study(study)
    payment.refresh_from_db()
    payment.study = study


def _move(payment: Payment, states: tuple[str, ...], to: str, action: str, actor: User | None) -> bool:
    transfers = list(payment.transfers.filter(state__in=states).select_for_update())
    for transfer in transfers:
        transfer.state = to
        transfer.save(update_fields=["state"])
        record(action, payment, actor, transfer.amount)
    return bool(transfers)


def _start(kind: str, payment: Payment, actor: User | None, **params: Any) -> None:
    project = payment.study.batch.project
    # One concurrency key, since Prolific refuses payments that overlap in a workspace.
    concurrency_key = f"pay:{project.pk}"
    payment.job = start_job(
        kind, project=project, actor=actor, concurrency_key=concurrency_key, payment=payment.pk, **params
    )
    payment.save(update_fields=["job"])
