"""Changing what a line has earned, and recording what was paid outside the ledger."""

from decimal import Decimal
from uuid import uuid4

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import User
from annotation.models.pay import ZERO, Adjustment, Payment
from annotation.models.studies import Participation
from annotation.models.submission_status import PAID_IN_PART
from annotation.studies.pay.ledger import line_of, lines_by_participation
from annotation.studies.pay.lines import Line
from annotation.studies.pay.money import in_words
from annotation.studies.pay.payments import lock_study
from common.bounds import check_fields
from common.refusal import Refusal


@transaction.atomic
def adjust_pay(
    participation: Participation,
    *,
    amount: Decimal,
    reason: str,
    key: str,
    actor: User | None,
    is_payment: bool = False,
) -> Adjustment:
    """Changes what is earned, or with `is_payment` what is paid. The same `key` again changes nothing."""
    lock_study(participation.study)
    if earlier := participation.adjustments.filter(key=key).first():
        if (earlier.amount, earlier.reason, earlier.is_payment) != (amount, reason, is_payment):
            raise Refusal(_("Another adjustment was already sent with this form or key. Start a new one."))
        return earlier
    line = line_of(participation)
    # "Prolific paid nothing" is an answer too.
    may_be_zero = is_payment and line.participation.platform_status in PAID_IN_PART
    if not (amount or may_be_zero) or not reason.strip():
        raise Refusal(_("An adjustment needs an amount other than 0, and a reason."))
    check_fields(Adjustment(amount=amount, reason=reason), ["amount", "reason"])
    if line.under_way and (is_payment or amount < 0):
        raise Refusal(_("A payment for this line is under way. Settle or cancel it first."))
    if is_payment:
        most = line.bonus_paid - line.bonus_sent if line.is_prolific else line.paid
        words = _("At most %(most)s can be taken off. The rest was paid through Prolific, or not at all.")
    else:
        most = line.earned - line.promised
        words = _("At most %(most)s can be taken off. A finisher's reward cannot be taken back.")
    if -amount > most:
        raise Refusal(words % {"most": in_words(most, line.currency)})
    return _add(line, amount, reason, actor, key=key, is_payment=is_payment)


@transaction.atomic
def record_found_bonuses(payment: Payment, *, actor: User | None, is_extra: bool = False) -> None:
    """Enters the bonuses that a preview found on Prolific. Extra ones leave what is owed as it was."""
    lock_study(payment.study)
    lines = lines_by_participation(payment.study)
    for row in payment.lines.filter(unrecorded__gt=0):
        line = lines[row.participation_id]
        # Worked out again, so that a second click or another preview enters nothing twice.
        if found := row.bonuses_beyond(line.bonus_paid):
            if line.under_way:
                raise Refusal(_("A payment for one of these lines is under way. Settle or cancel it first."))
            _add(line, found, _("A bonus that was found on Prolific."), actor, is_payment=True)
            if is_extra:
                _add(line, found, _("An extra bonus, given on Prolific."), actor)
    payment.lines.update(unrecorded=ZERO)


def _add(
    line: Line, amount: Decimal, reason: str, actor: User | None, *, key: str = "", is_payment: bool = False
) -> Adjustment:
    participation = line.participation
    # Or the part of an earlier deduction that no longer applies would swallow the addition.
    if line.given_back and not is_payment:
        why = _("Keeps an earlier deduction from reaching the reward.")
        participation.adjustments.create(
            amount=line.given_back, reason=why, key=uuid4().hex, created_by=actor
        )
    audit.record(
        "pay.adjusted",
        project=participation.study.batch.project,
        actor=actor,
        target=participation.enrolment.annotator,
        participation=participation.pk,
        amount=str(amount),
        currency=line.currency,
        is_payment=is_payment,
    )
    return participation.adjustments.create(
        amount=amount, reason=reason, key=key or uuid4().hex, is_payment=is_payment, created_by=actor
    )
