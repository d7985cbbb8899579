"""Changing the reward or the currency once workers have arrived, and comparing them with Prolific's."""

from dataclasses import dataclass
from decimal import Decimal

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts import audit
from accounts.models import User
from annotation.models.studies import Participation, Study

UNSETTLED = ("listed", "waiting", "sending", "unknown")


class PayChange(models.TextChoices):
    CORRECTION = (
        "correction",
        gettext_lazy("A correction: also for those who arrived on the pay that it replaces"),
    )
    FOR_ALL = "for_all", gettext_lazy("A correction for everyone, whatever pay they arrived with")
    FROM_NOW_ON = "from_now_on", gettext_lazy("A change from now on: those who have arrived keep their pay")


CORRECTIONS = (PayChange.CORRECTION, PayChange.FOR_ALL)


@dataclass(frozen=True)
class ProlificReward:
    amount: Decimal
    currency: str

    def __str__(self) -> str:
        return f"{self.amount:,.2f} {self.currency}"

    def differs_from(self, terms: Study | Participation) -> bool:
        return (terms.reward, terms.currency) != (self.amount, self.currency)

    def rules_out(self, participation: Participation, study: Study) -> bool:
        """A lower reward may date from before a rise on Prolific, and 0 means that none is kept here."""
        if not participation.reward or not self.differs_from(participation):
            return False
        is_lower = participation.currency == self.currency and participation.reward < self.amount
        return self.differs_from(study) or not is_lower


def prolific_reward(study: Study) -> ProlificReward | None:
    """As the last sync read it."""
    rows = Study.objects.filter(pk=study.pk).values_list("platform_sync__reward", "platform_sync__currency")
    amount, currency = rows.get()
    return None if amount is None else ProlificReward(amount, currency or study.currency)


def changes_pay(before: Study, after: Study) -> bool:
    return (before.reward, before.currency) != (after.reward, after.currency)


def check_pay_change(before: Study, after: Study, pay_change: str) -> dict[str, str]:
    if not pay_change and changes_pay(before, after) and before.participations.exists():
        words = _("Workers have arrived. Say whether the new pay is a correction or a change from now on.")
        return {"pay_change": words}
    if pay_change in CORRECTIONS and before.payments.filter(transfers__state__in=UNSETTLED).exists():
        return {"pay_change": _("A payment is under way. Settle or cancel it before you correct the pay.")}
    return {}


def correct_pay(before: Study, study: Study, *, is_for_all: bool, actor: User | None) -> None:
    """For those who arrived on the terms that are replaced. Repeating it changes nothing."""
    corrected, currencies = [], set()
    for one in study.participations.all():
        if not is_for_all and one.currency != before.currency:
            continue
        was = (one.reward, one.currency, one.hourly)
        if is_for_all or one.reward == before.reward:
            _correct_approvals(one, study.reward - one.reward)
            one.reward = study.reward
        if one.currency != study.currency or one.hourly == _hourly(before):
            one.hourly = _hourly(study)
        currencies.add(one.currency)
        one.currency = study.currency
        if was != (one.reward, one.currency, one.hourly):
            corrected.append(one)
    Participation.objects.bulk_update(corrected, ["reward", "currency", "hourly"], batch_size=200)
    study.payments.filter(currency__in=currencies).update(currency=study.currency)
    if corrected:
        audit.record(
            "pay.corrected",
            project=study.batch.project,
            actor=actor,
            target=study.batch,
            count=len(corrected),
            before=f"{before.reward:.2f} {before.currency}",
            after=f"{study.reward:.2f} {study.currency}",
        )


def _hourly(study: Study) -> Decimal:
    return max(study.minimum_hourly, study.target_hourly)


def _correct_approvals(participation: Participation, rise: Decimal) -> None:
    """An approval that the lead recorded paid the platform's reward, whatever was typed here."""
    approvals = participation.payment_lines.filter(reward__gt=0, transfer__state="paid")
    if rise and (line := approvals.select_related("transfer").last()):
        change = max(rise, -line.reward)
        line.reward += change
        line.transfer.amount += change
        line.save(update_fields=["reward"])
        line.transfer.save(update_fields=["amount"])
