"""The jobs that price, send and look for Prolific bonuses. A list to pay by hand gets the same checks.

Prolific pays everyone again if its pay call is repeated. So a transfer is committed as "sending" before
the call, only a "waiting" one is ever sent, and no state leads back to "waiting".
"""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from annotation.models.pay import Payment, PaymentLine, PaymentMethod, Transfer, TransferState
from annotation.models.submission_status import HANDED_BACK, PAID_IN_PART, SubmissionStatus
from annotation.studies.pay.ledger import lines_by_participation
from annotation.studies.pay.money import round_up
from annotation.studies.pay.payments import QUOTE, RECONCILE, SEND, overtaken, record
from annotation.studies.platforms.prolific import (
    Client,
    PaymentUnknown,
    ProlificError,
    Submission,
    client_for,
)
from annotation.studies.platforms.statuses import UNDER_WAY, read_status, status_in_words
from common.refusal import Refusal
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.runner import Run

# Prolific moves the money "within minutes". Before this, a missing bonus proves nothing.
RELEASE_AFTER = timedelta(hours=1)
# Statuses in one group give a line the same bonus.
ALIKE = (HANDED_BACK, (SubmissionStatus.REJECTED,), PAID_IN_PART, UNDER_WAY)


class Bonuses:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.payment = Payment.objects.select_related("study__batch__project").get(pk=run.params["payment"])
        self.client: Client = client_for(self.payment.study.batch.project)
        self._looked_up, self._size = 0, self.payment.lines.count()

    def quote(self) -> None:
        for transfer in self.payment.transfers.filter(bulk_id=""):
            lines = self._read_bonuses_so_far(transfer)
            if self.payment.way == PaymentMethod.HAND:
                with self.run.step():
                    PaymentLine.objects.bulk_update(lines, ["bonuses_before", "unrecorded"])
                continue
            amounts = {line.participation.submission_id: line.bonus for line in lines}
            bulk = self.client.create_bonuses(self.payment.study.platform_study_id, amounts)
            if round(bulk.amount, 2) != transfer.amount:
                raise Refusal(
                    _("Prolific read the bonuses as %(theirs).2f, not %(ours).2f. Nothing was paid.")
                    % {"theirs": bulk.amount, "ours": transfer.amount}
                )
            with self.run.step():
                PaymentLine.objects.bulk_update(lines, ["bonuses_before", "unrecorded"])
                transfer.bulk_id, transfer.fees = bulk.id, round_up(round(bulk.total - bulk.amount, 6))
                transfer.save(update_fields=["bulk_id", "fees"])

    def send(self) -> None:
        for transfer in self.payment.transfers.all():
            if transfer.state == TransferState.WAITING:
                self._send(transfer)
            # Still "sending": the answer was lost, or an earlier run died.
            self._move(transfer, TransferState.UNKNOWN, TransferState.SENDING)
            if transfer.state == TransferState.UNKNOWN:
                with suppress(ProlificError):
                    self._look_for(transfer)
            if transfer.state == TransferState.UNKNOWN:
                raise Refusal(_("Prolific did not say whether it paid, so nothing more was sent."))

    def reconcile(self) -> None:
        for transfer in self.payment.transfers.filter(state=TransferState.UNKNOWN):
            is_old = transfer.sent_at is not None and transfer.sent_at <= timezone.now() - RELEASE_AFTER
            self._look_for(transfer)
            if self.run.params["release"] and is_old:
                self._move(transfer, TransferState.NOT_PAID, TransferState.UNKNOWN)
        if missing := self.payment.lines.filter(transfer__state=TransferState.UNKNOWN, has_arrived=False):
            raise Refusal(
                _("Bonuses that Prolific does not show: %(n)d. They can be released an hour after sending.")
                % {"n": len(missing)}
            )

    def _send(self, transfer: Transfer) -> None:
        previewed = dict(transfer.lines.values_list("pk", "unrecorded"))
        lines = self._read_bonuses_so_far(transfer)
        if any(line.unrecorded > previewed[line.pk] for line in lines):
            raise Refusal(_("Someone has paid a bonus on Prolific since the preview. Preview it again."))
        # A sync since the confirmation hides a change of status from `_check_status`.
        if overtaken(self.payment):
            raise Refusal(
                _("Less is owed than when this was confirmed, so nothing more was sent. Preview again.")
            )
        if self.payment.way == PaymentMethod.HAND:
            with self.run.step():
                self._move(transfer, TransferState.LISTED, TransferState.WAITING)
            return
        with self.run.step():
            waiting = Transfer.objects.filter(pk=transfer.pk, state=TransferState.WAITING)
            if not waiting.update(state=TransferState.SENDING, sent_at=timezone.now()):
                return
            PaymentLine.objects.bulk_update(lines, ["bonuses_before"])
        try:
            self.client.pay_bonuses(transfer.bulk_id)
        except PaymentUnknown:
            return
        except ProlificError:
            self._move(transfer, TransferState.NOT_PAID, TransferState.SENDING, TransferState.UNKNOWN)
            raise
        self._move(transfer, TransferState.PAID, TransferState.SENDING, TransferState.UNKNOWN)

    def _look_for(self, transfer: Transfer) -> None:
        for line in transfer.lines.filter(has_arrived=False).select_related("participation"):
            cents = _cents(line.bonus)
            if _bonuses(self._look_up(line)).count(cents) > line.bonuses_before.count(cents):
                transfer.lines.filter(pk=line.pk).update(has_arrived=True)
        if not transfer.lines.filter(has_arrived=False).exists():
            self._move(transfer, TransferState.PAID, TransferState.UNKNOWN)

    def _read_bonuses_so_far(self, transfer: Transfer) -> list[PaymentLine]:
        lines = list(transfer.lines.select_related("participation__enrolment__annotator"))
        known = lines_by_participation(self.payment.study)
        for line in lines:
            submission = self._look_up(line)
            _check_status(line, submission)
            earlier = line.participation.payment_lines.filter(
                Q(has_arrived=True) | Q(transfer__state=TransferState.PAID),
                transfer__payment__way=PaymentMethod.PROLIFIC,
            )
            sent = [_cents(other.bonus) for other in earlier]
            # An earlier bonus that shows late must not be taken for this one.
            line.bonuses_before = sorted((Counter(_bonuses(submission)) | Counter(sent)).elements())
            line.unrecorded = line.bonuses_beyond(known[line.participation_id].bonus_paid)
        return lines

    def _look_up(self, line: PaymentLine) -> Submission:
        self.run.report(self._looked_up / self._size, _("Talking to Prolific"))
        self._looked_up += 1
        try:
            return self.client.submission(line.participation.submission_id)
        except ProlificError as error:
            if error.status != 404:
                raise
            words = _("Prolific does not know the submission of %(worker)s. Sync, then preview again.")
            raise ProlificError(words % {"worker": line.participation.enrolment.annotator}, 404) from None

    def _move(self, transfer: Transfer, to: TransferState, *states: TransferState) -> None:
        _move(transfer, self.run.job, to, *states)


def _cents(amount: Decimal) -> int:
    return int(amount * 100)


def _bonuses(submission: Submission) -> list[int]:
    return [round(cents) for cents in submission.bonus_cents]


def _check_status(line: PaymentLine, submission: Submission) -> None:
    ours = read_status(line.participation.platform_status)
    if any((ours in group) != (submission.status in group) for group in ALIKE):
        raise Refusal(
            _("Prolific now lists %(worker)s as “%(status)s”. Sync the submissions, then preview again.")
            % {"worker": line.participation.enrolment.annotator, "status": status_in_words(submission.status)}
        )


@transaction.atomic
def _move(transfer: Transfer, job: Job, to: TransferState, *states: TransferState) -> None:
    """Not a step of the job: what Prolific did must be stored even if the job was cancelled meanwhile."""
    if Transfer.objects.filter(pk=transfer.pk, state__in=states).update(state=to):
        record(f"payment.{to.value}", transfer.payment, job.created_by, transfer.amount)
    transfer.refresh_from_db(fields=["state"])


def _stop_sending(job: Job) -> None:
    for transfer in Transfer.objects.filter(payment=job.params["payment"]):
        _move(transfer, job, TransferState.NOT_PAID, TransferState.WAITING)
        _move(transfer, job, TransferState.UNKNOWN, TransferState.SENDING)


BONUS_JOBS = (
    JobKind(QUOTE, lambda run: Bonuses(run).quote(), "quick"),
    JobKind(SEND, lambda run: Bonuses(run).send(), "quick", clean_up=_stop_sending),
    JobKind(RECONCILE, lambda run: Bonuses(run).reconcile(), "quick"),
)
