"""Approves submissions on Prolific. One shows as approved only when Prolific says that it is."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from accounts.audit import record
from accounts.models import User
from annotation.models.pay import PlatformSubmission
from annotation.models.studies import Participation, Study
from annotation.models.submission_status import HANDED_BACK, SubmissionStatus
from annotation.studies.platforms.prolific import Client, ProlificError
from annotation.studies.platforms.statuses import UNDER_WAY, status_in_words
from annotation.studies.platforms.sync import client_of, concurrency_key_of, note_submission, sync
from common.refusal import Refusal
from jobs.kinds import JobKind
from jobs.models import Job
from jobs.queue import start_job
from jobs.runner import Run

# A single approval is confirmed at once. Many are kinder to Prolific's rate limit in one call.
BULK_FROM = 25
SETTLED = (
    SubmissionStatus.APPROVED,
    SubmissionStatus.PARTIALLY_APPROVED,
    SubmissionStatus.REJECTED,
    SubmissionStatus.SCREENED_OUT,
)


def approvable(study: Study) -> QuerySet[Participation]:
    return study.participations.exclude(submission_id="").exclude(platform_status__in=SETTLED)


@transaction.atomic
def start_approval(study: Study, participations: Collection[int], *, actor: User) -> Job:
    client_of(study)
    if strangers := set(participations) - set(study.participations.values_list("pk", flat=True)):
        raise Refusal(_("Participation %(id)s is not in this study.") % {"id": min(strangers)})
    chosen = list(approvable(study).filter(pk__in=participations).values_list("pk", flat=True))
    if not chosen:
        raise Refusal(_("Choose at least one submission that is not settled yet."))
    project = study.batch.project
    record("submissions.approval_asked", project=project, actor=actor, target=study.batch, count=len(chosen))
    return start_job(
        APPROVAL_JOB.name,
        project=project,
        actor=actor,
        concurrency_key=concurrency_key_of(study),
        study=study.pk,
        chosen=chosen,
    )


def paid_instead(study: Study) -> set[str]:
    """The submissions that were paid, or had their pay set aside, while returned or timed out."""
    by_ledger = study.participations.filter(
        payment_lines__transfer__payment__confirmed_at__gte=F("handed_back_at"),
        payment_lines__transfer__state__in=["listed", "waiting", "sending", "unknown", "paid"],
        payment_lines__bonus__gt=0,
    )
    since = Q(adjustments__created_at__gte=F("handed_back_at"))
    outside = study.participations.exclude(handed_back_at=None).annotate(
        sent=Sum("adjustments__amount", filter=since & Q(adjustments__is_payment=True), default=0),
        extra=Sum("adjustments__amount", filter=since & Q(adjustments__is_payment=False), default=0),
    )
    return set(by_ledger.values_list("submission_id", flat=True)) | {
        one.submission_id for one in outside if one.sent > max(one.extra, 0)
    }


def _obstacle(report: PlatformSubmission, is_paid_instead: bool) -> str:
    if report.is_other_person:
        return _("Not approved: on Prolific this submission is someone else's.")
    if report.status == SubmissionStatus.AWAITING_REVIEW and is_paid_instead:
        return _("Not approved: its pay went into a bonus after it timed out or was returned. See Pay.")
    if report.status == SubmissionStatus.AWAITING_REVIEW:
        return ""
    if report.status in UNDER_WAY:
        return _("Not approved: it was still active on Prolific. Try again once it is submitted.")
    if report.status in HANDED_BACK:
        return _(
            "Not approved: it timed out or was returned on Prolific. "
            "Pay sends what it earned as a bonus, so do not approve it there as well."
        )
    return _("Not approved: its status on Prolific is “%(status)s”.") % {
        "status": status_in_words(report.status)
    }


def _mark(study: Study, submission_ids: list[str], error: str = "") -> None:
    reports = study.platform_submissions.filter(submission_id__in=submission_ids)
    reports.exclude(status=SubmissionStatus.APPROVED).update(
        approval_asked_at=None if error else timezone.now(), approval_error=error
    )


def _approve_one(client: Client, study: Study, submission_id: str) -> None:
    # Marked first: if no answer comes, the next sync finds out what happened.
    _mark(study, [submission_id])
    try:
        note_submission(study, client.approve(submission_id))
    except ProlificError as error:
        if error.status:
            _mark(study, [submission_id], str(error))
        if error.status not in (400, 404, 422):
            raise


def _work(run: Run) -> None:
    if not (study := Study.objects.filter(pk=run.params["study"]).first()):
        return
    sync(study, run)
    client, ready = client_of(study), []
    chosen = study.participations.filter(pk__in=run.params["chosen"]).values("submission_id")
    paid = paid_instead(study)
    for report in study.platform_submissions.filter(submission_id__in=chosen).order_by("pk"):
        if obstacle := _obstacle(report, report.submission_id in paid):
            _mark(study, [report.submission_id], obstacle)
        else:
            ready.append(report)
    # Only a single approval is documented as safe to repeat.
    fresh = [r.submission_id for r in ready if not r.approval_asked_at and not r.approval_error]
    in_bulk = fresh if len(fresh) >= BULK_FROM else []
    if in_bulk:
        _mark(study, in_bulk)
        try:
            client.bulk_approve(in_bulk)
        except ProlificError as error:
            if error.status:
                _mark(study, in_bulk, str(error))
            raise
    singly = [report.submission_id for report in ready if report.submission_id not in in_bulk]
    for number, submission_id in enumerate(singly):
        run.report(number / len(singly), _("Approving"))
        _approve_one(client, study, submission_id)
    if in_bulk:
        sync(study, run)


APPROVAL_JOB = JobKind("prolific_approval", _work, "quick")
