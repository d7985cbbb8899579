"""One line of the ledger: its sums, and the one thing to do next.

Always `earned + overpaid == paid + owed`. Nothing that was paid enters `earned`.
"""

from dataclasses import dataclass
from decimal import Decimal

from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.models.pay import ZERO
from annotation.models.studies import Participation, Platform
from annotation.models.submission_status import HANDED_BACK, PAID_IN_PART, WITHOUT_REWARD, SubmissionStatus
from annotation.studies.pay import earnings
from annotation.studies.platforms.statuses import UNDER_WAY


class NextStep(models.TextChoices):
    SETTLE = "settle", gettext_lazy("Settle the payment that is under way.")
    WAIT_FOR_WORKER = "wait_for_worker", gettext_lazy("Wait until they end, or have been away for a day.")
    CORRECT_REWARD = (
        "correct_reward",
        gettext_lazy("Its reward is not the one on Prolific. Correct the pay in the set-up."),
    )
    PAY_ELSEWHERE = (
        "pay_elsewhere",
        gettext_lazy("Prolific cannot reach this person. Pay them another way, and record it on their line."),
    )
    CHECK_STATUS = "check_status", gettext_lazy("Sync with Prolific or upload its file, under Submissions.")
    WAIT_FOR_PLATFORM = (
        "wait_for_platform",
        gettext_lazy("Wait until it is submitted, returned or timed out on Prolific, then sync."),
    )
    RECORD_RETURN = (
        "record_return",
        gettext_lazy("They could still finish. Close the batch, or record their return under Submissions."),
    )
    RECORD_PART = "record_part", gettext_lazy("Prolific paid a part itself. Record how much on their line.")
    ASK_RETURN = (
        "ask_return",
        gettext_lazy(
            "Ask for a return. Otherwise Prolific pays the whole reward, which is more than is owed."
        ),
    )
    APPROVE = "approve", gettext_lazy("Approve it on the platform.")
    PAY_INSTEAD = (
        "pay_instead",
        gettext_lazy("Pay it from the ledger. Do not also approve it on the platform."),
    )
    PAY = "pay", gettext_lazy("Pay it from the ledger.")
    NONE = "none", gettext_lazy("Nothing to do.")


# Every other step holds the line back, whatever the way of paying.
PAYABLE = (NextStep.APPROVE, NextStep.PAY_INSTEAD, NextStep.PAY)


@dataclass
class Line:
    participation: Participation
    pace: earnings.Pace | None
    pay: Decimal
    top_up: Decimal
    platform_reward: Decimal  # What approval pays, or has paid.
    is_working: bool
    can_finish: bool
    is_other_person: bool = False
    has_wrong_reward: bool = False
    adjusted: Decimal = ZERO
    reward_recorded: Decimal = ZERO
    bonus_paid: Decimal = ZERO  # All but the reward, however it was paid.
    bonus_sent: Decimal = ZERO  # The part of it that Turnmark sent through Prolific.
    has_outside_payment: bool = False
    under_way: Decimal = ZERO

    @property
    def currency(self) -> str:
        return self.participation.currency

    @property
    def is_prolific(self) -> bool:
        return self.participation.study.platform == Platform.PROLIFIC

    @property
    def basis(self) -> earnings.Basis:
        return earnings.basis_of(self.participation)

    @property
    def promised(self) -> Decimal:
        """A finisher's reward, which no adjustment takes away."""
        return self.pay if self.basis == earnings.Basis.REWARD else ZERO

    @property
    def given_back(self) -> Decimal:
        """The part of a deduction that has reached the reward since, because the top-up shrank."""
        return max(ZERO, self.promised - self.pay - self.top_up - self.adjusted)

    @property
    def earned(self) -> Decimal:
        return self.pay + self.top_up + self.adjusted + self.given_back

    @property
    def on_approval(self) -> Decimal:
        return min(self.platform_reward, self.earned)

    @property
    def beyond(self) -> Decimal:
        return self.earned - self.on_approval

    @property
    def reward_paid(self) -> Decimal:
        """Prolific's word wins over the lead's: an approval that never went through paid nothing."""
        status = self.participation.platform_status
        if status == SubmissionStatus.APPROVED:
            return self.platform_reward
        return ZERO if self.is_prolific and status in WITHOUT_REWARD else self.reward_recorded

    @property
    def paid(self) -> Decimal:
        return self.reward_paid + self.bonus_paid

    @property
    def owed(self) -> Decimal:
        return max(ZERO, self.earned - self.paid)

    @property
    def overpaid(self) -> Decimal:
        return max(ZERO, self.paid - self.earned)

    @property
    def reward_to_come(self) -> Decimal:
        """What approving would pay now. Off Prolific, a payment that the lead recorded may be that reward."""
        return max(ZERO, self.platform_reward - (self.reward_paid if self.is_prolific else self.paid))

    @property
    def reward_owed(self) -> Decimal:
        return min(self.reward_to_come, self.owed)

    @property
    def bonus_owed(self) -> Decimal:
        return self.owed - self.reward_owed

    @property
    def next_step(self) -> NextStep:
        status = self.participation.platform_status
        if self.under_way:
            return NextStep.SETTLE
        if self.is_working:
            return NextStep.WAIT_FOR_WORKER
        if self.has_wrong_reward:
            return NextStep.CORRECT_REWARD
        if (
            status == SubmissionStatus.AWAITING_REVIEW
            and self.reward_to_come > self.owed
            and not self._keeps_approval
        ):
            return NextStep.ASK_RETURN
        if not self.owed:
            return NextStep.NONE
        if hold := self._platform_hold():
            return hold
        if self.reward_owed:
            return NextStep.APPROVE
        return NextStep.PAY_INSTEAD if status in HANDED_BACK else NextStep.PAY

    @property
    def _keeps_approval(self) -> bool:
        """A finisher does, even if a paid top-up has shrunk, unless they had the reward another way."""
        is_paid_outside = self.has_outside_payment and self.bonus_paid >= self.promised
        return bool(self.promised) and not (is_paid_outside or self.participation.handed_back_at)

    def _platform_hold(self) -> NextStep | None:
        """Nothing is paid until it is known what the platform itself pays."""
        one, status = self.participation, self.participation.platform_status
        if not self.is_prolific:
            has_approval = one.study.platform not in earnings.NO_APPROVAL
            return NextStep.RECORD_RETURN if has_approval and self.can_finish else None
        if self.is_other_person or one.is_unknown or not one.submission_id:
            return NextStep.PAY_ELSEWHERE
        if status in ("", SubmissionStatus.UNKNOWN):
            return NextStep.CHECK_STATUS
        if status in UNDER_WAY:
            return NextStep.WAIT_FOR_PLATFORM
        if status in PAID_IN_PART and not self.has_outside_payment:
            return NextStep.RECORD_PART
        return None

    @property
    def ending(self) -> str:
        status = self.participation.platform_status
        if self.participation.is_unknown:
            return _("Unknown to Prolific")
        if status == SubmissionStatus.REJECTED:
            return _("Rejected")
        if earnings.finished_early(self.participation):
            return _("Finished early")
        if self.participation.outcome:
            return self.participation.outcome_in_words
        if status in HANDED_BACK:
            return _("Handed back")
        return _("Still working") if self.is_working else _("Unfinished")
