"""The ledger. What is earned is worked out afresh; only adjustments and payments are stored."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from statistics import median

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.batches import Batch, BatchState, Enrolment
from annotation.models.pay import UNDER_WAY, ZERO, Adjustment, PaymentLine, PaymentMethod, TransferState
from annotation.models.studies import Participation, Study
from annotation.studies.launch.pay_terms import prolific_reward
from annotation.studies.pay import earnings as pay_earnings
from annotation.studies.pay.lines import Line
from annotation.studies.pay.money import hourly_rate, round_down
from common.refusal import Refusal

GONE_AFTER = timedelta(hours=24)


@dataclass(frozen=True)
class Earnings:
    items: int
    active_seconds: float
    earned: Decimal
    paid: Decimal
    currency: str


@dataclass(frozen=True)
class PaySummary:
    """Of the lines in one currency. Medians are of finished submissions, and None until there is one."""

    currency: str
    other_currencies: list[str]
    workers: int
    submissions: int
    finished: int
    active_seconds: float
    total: Decimal
    paid: Decimal
    owed: Decimal
    overpaid: Decimal
    under_way: Decimal
    owed_on_approval: Decimal
    top_up: Decimal
    top_up_to_minimum: Decimal
    median_seconds: float | None
    median_elapsed_seconds: float | None
    reward_hourly: Decimal | None
    median_hourly: Decimal | None
    paid_hourly: Decimal | None
    minimum_hourly: Decimal
    target_hourly: Decimal


def ledger(study: Study) -> list[Line]:
    """One line for each participation, oldest first."""
    participations = list(study.participations.select_related("enrolment__annotator").order_by("pk"))
    lines = _lines(
        study, participations, pay_earnings.paces(study, participations), Q(participation__study=study)
    )
    mismatched = study.platform_submissions.filter(is_other_person=True)
    others = set(mismatched.values_list("submission_id", flat=True))
    theirs = prolific_reward(study)
    for line in lines:
        line.has_wrong_reward = theirs is not None and theirs.rules_out(line.participation, study)
        line.is_other_person = line.participation.submission_id in others
    return lines


def lines_by_participation(study: Study) -> dict[int, Line]:
    return {line.participation.pk: line for line in ledger(study)}


def line_of(participation: Participation) -> Line:
    return lines_by_participation(participation.study)[participation.pk]


def earnings(enrolment: Enrolment) -> Earnings:
    """What a worker is shown. The top-up moves with the median, so it counts only once it is paid."""
    participations = list(enrolment.participations.select_related("study__batch").order_by("pk"))
    if not participations:
        currency = Study.objects.filter(pk=enrolment.batch_id).values_list("currency", flat=True).first()
        return Earnings(0, 0, ZERO, ZERO, currency or "")
    latest = participations[-1]
    lines = _lines(latest.study, participations, {}, Q(participation__enrolment=enrolment))
    lines = [line for line in lines if line.currency == latest.currency]
    earned = {line.participation.pk: line.earned for line in lines}
    # The top-up needs the whole study's median, so that is read only once a top-up may have been paid.
    if topped_up := [line for line in lines if line.paid + line.reward_to_come > line.earned and line.paid]:
        in_full = lines_by_participation(latest.study)
        for line in topped_up:
            pk = line.participation.pk
            earned[pk] = min(in_full[pk].earned, line.paid + line.reward_to_come)
    return Earnings(
        items=sum(one.items_done for one in participations),
        active_seconds=sum(one.active_seconds for one in participations),
        earned=total(earned.values()),
        paid=total(line.paid for line in lines),
        currency=latest.currency,
    )


def pay_summary(study: Study, currency: str = "") -> PaySummary:
    return summarise(study, ledger(study), currency or study.currency)


def summarise(study: Study, every_line: list[Line], currency: str) -> PaySummary:
    lines = [line for line in every_line if line.currency == currency]
    finished = [(line, line.pace) for line in lines if line.pace and line.basis == pay_earnings.Basis.REWARD]

    def median_rate(amount: str) -> Decimal | None:
        rates = [hourly_rate(getattr(line, amount), pace.active_seconds) for line, pace in finished]
        known = [rate for rate in rates if rate is not None]
        return round_down(median(known)) if known else None

    counted = [
        line.participation
        for line in lines
        if line.earned or line.paid or (line.participation.items_done and not line.participation.is_unknown)
    ]
    return PaySummary(
        currency=currency,
        other_currencies=sorted({line.currency for line in every_line} - {currency}),
        workers=len({participation.enrolment_id for participation in counted}),
        submissions=len(counted),
        finished=len(finished),
        active_seconds=sum(line.participation.active_seconds for line in lines),
        total=total(line.earned for line in lines),
        paid=total(line.paid for line in lines),
        owed=total(line.owed for line in lines),
        overpaid=total(line.overpaid for line in lines),
        under_way=total(line.under_way for line in lines),
        owed_on_approval=total(line.reward_owed for line in lines),
        top_up=total(line.top_up for line, _pace in finished),
        top_up_to_minimum=total(max(ZERO, pace.at_minimum - line.pay) for line, pace in finished),
        median_seconds=median(pace.active_seconds for _line, pace in finished) if finished else None,
        median_elapsed_seconds=median(pace.elapsed_seconds for _line, pace in finished) if finished else None,
        reward_hourly=median_rate("pay"),
        median_hourly=median_rate("earned"),
        paid_hourly=median_rate("paid"),
        minimum_hourly=study.minimum_hourly,
        target_hourly=study.target_hourly,
    )


def total(amounts: Iterable[Decimal]) -> Decimal:
    """Summed here, since SQLite would sum floats."""
    return sum(amounts, ZERO)


def _lines(
    study: Study,
    participations: list[Participation],
    paces: dict[pay_earnings.Terms, pay_earnings.Pace],
    theirs: Q,
) -> list[Line]:
    lines = {}
    gone_before = timezone.now() - GONE_AFTER
    for one in participations:
        pace = paces.get(pay_earnings.terms_of(one))
        can_finish = not (one.ended_at or one.is_stopped) and study.batch.state != BatchState.CLOSED
        lines[one.pk] = Line(
            one,
            pace,
            *pay_earnings.pay_and_top_up(study, one, pace),
            platform_reward=pay_earnings.platform_reward(study, one),
            is_working=can_finish and one.last_seen_at > gone_before,
            can_finish=can_finish,
        )
    adjustments = Adjustment.objects.filter(theirs).values_list("participation", "amount", "is_payment")
    for pk, amount, is_payment in adjustments:
        if pk in lines and is_payment:
            lines[pk].bonus_paid += amount
            lines[pk].has_outside_payment = True
        elif pk in lines:
            lines[pk].adjusted += amount
    confirmed = PaymentLine.objects.filter(theirs).exclude(transfer__state=TransferState.PREVIEWED)
    for pk, reward, bonus, has_arrived, state, way in confirmed.values_list(
        "participation", "reward", "bonus", "has_arrived", "transfer__state", "transfer__payment__way"
    ):
        if pk in lines and (has_arrived or state == TransferState.PAID):
            lines[pk].reward_recorded += reward
            lines[pk].bonus_paid += bonus
            lines[pk].bonus_sent += bonus if way == PaymentMethod.PROLIFIC else ZERO
        elif pk in lines and state in UNDER_WAY:
            lines[pk].under_way += reward + bonus
    return list(lines.values())


def refuse_while_pay_is_owed(batch: Batch) -> None:
    """Deleting the batch would destroy the only record of who is owed what."""
    study = Study.objects.filter(batch=batch).first()
    if study and any(line.owed or line.under_way for line in ledger(study)):
        raise Refusal(
            _("Workers are still owed pay in “%(batch)s”. First pay them, or record it, under Study, Pay.")
            % {"batch": batch.name}
        )
