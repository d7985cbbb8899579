from decimal import Decimal

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from accounts.models import Project, User
from annotation.models.studies import Participation, Platform, Study
from annotation.models.submission_status import WITHOUT_REWARD
from common.bounds import between
from jobs.models import Job

ZERO = Decimal("0.00")


class PaymentMethod(models.TextChoices):
    PROLIFIC = "prolific", _("Bonuses through Prolific")
    HAND = "hand", _("By hand")


class TransferState(models.TextChoices):
    PREVIEWED = "previewed", _("Preview")
    LISTED = "listed", _("To pay by hand")
    WAITING = "waiting", _("Waiting")
    SENDING = "sending", _("Sending")
    UNKNOWN = "unknown", _("Unknown")
    PAID = "paid", _("Paid")
    NOT_PAID = "not_paid", _("Not paid")


# Money that may be on its way. No other payment can take these lines.
UNDER_WAY = (TransferState.LISTED, TransferState.WAITING, TransferState.SENDING, TransferState.UNKNOWN)
# Of a payment's line: the lead recorded an approval that never went through.
UNPAID_REWARD = models.Q(
    reward__gt=0,
    transfer__state=TransferState.PAID,
    participation__study__platform=Platform.PROLIFIC,
    participation__platform_status__in=WITHOUT_REWARD,
)


class Adjustment(models.Model):
    """Never changed: a mistake is put right by another."""

    participation = models.ForeignKey(Participation, models.CASCADE, related_name="adjustments")
    amount = models.DecimalField(
        _("amount"), max_digits=10, decimal_places=2, validators=between(-100_000, 100_000)
    )
    reason = models.CharField(_("reason"), max_length=300)
    is_payment = models.BooleanField(
        default=False,
        db_default=False,
        help_text="Paid outside the ledger. Otherwise it changes what is earned.",
    )
    key = models.CharField(max_length=64, help_text="The sender's, so that a retry adds nothing.")
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["participation", "key"], name="one_adjustment_a_key")]


class Payment(models.Model):
    """A preview, until it is confirmed. Its lines never change, so its id names exactly what is paid."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="payments")
    way = models.CharField(max_length=20, choices=PaymentMethod)
    currency = models.CharField(max_length=3)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="The latest.")
    created_at = models.DateTimeField(auto_now_add=True)
    confirmed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    confirmed_at = models.DateTimeField(null=True)

    def get_absolute_url(self) -> str:
        return reverse("pay:payment", args=[self.pk])

    @property
    def lines(self) -> "models.QuerySet[PaymentLine]":
        return PaymentLine.objects.filter(transfer__payment=self).order_by("pk")

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job.is_finished


class Transfer(models.Model):
    """The lines that succeed or fail together: one bulk bonus, or one list to pay by hand."""

    payment = models.ForeignKey(Payment, models.CASCADE, related_name="transfers")
    state = models.CharField(max_length=20, choices=TransferState, default=TransferState.PREVIEWED)
    amount = models.DecimalField(max_digits=14, decimal_places=2)
    fees = models.DecimalField(max_digits=14, decimal_places=2, null=True, help_text="With VAT.")
    bulk_id = models.CharField(max_length=100, blank=True, help_text="Prolific's.")
    sent_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]


class PaymentLine(models.Model):
    transfer = models.ForeignKey(Transfer, models.CASCADE, related_name="lines")
    participation = models.ForeignKey(Participation, models.CASCADE, related_name="payment_lines")
    reward = models.DecimalField(max_digits=10, decimal_places=2, help_text="Paid by approving.")
    bonus = models.DecimalField(max_digits=10, decimal_places=2)
    bonuses_before = models.JSONField(default=list, help_text="The submission's on Prolific, in cents.")
    unrecorded = models.DecimalField(
        max_digits=10, decimal_places=2, default=Decimal(0), help_text="On Prolific but not in the ledger."
    )
    has_arrived = models.BooleanField(default=False, help_text="Seen on Prolific after a lost answer.")

    @property
    def amount(self) -> Decimal:
        return self.reward + self.bonus

    def bonuses_beyond(self, known: Decimal) -> Decimal:
        return max(ZERO, Decimal(sum(self.bonuses_before)) / 100 - known)


class PlatformKey(models.Model):
    """A project's Prolific token, encrypted by `common.encryption`."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="platform_key")
    sealed = models.TextField()
    saved_at = models.DateTimeField(auto_now=True)


class PlatformSubmission(models.Model):
    """What the platform last said of a submission, and what we asked of it. It holds no participant id."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="platform_submissions")
    submission_id = models.CharField(max_length=254)
    status = models.CharField(max_length=40)
    entered_code = models.CharField(max_length=254, blank=True)
    is_other_person = models.BooleanField(default=False, help_text="Not the one who arrived with its id.")
    is_return_requested = models.BooleanField(default=False)
    approval_asked_at = models.DateTimeField(null=True)
    approval_error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["study", "submission_id"], name="one_report_a_submission")
        ]


class PlatformSync(models.Model):
    """When a study's submissions were last read."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="platform_sync")
    tried_at = models.DateTimeField()
    synced_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    reward = models.DecimalField(max_digits=10, decimal_places=2, null=True, help_text="The platform's.")
    currency = models.CharField(max_length=3, blank=True, default="", db_default="")
