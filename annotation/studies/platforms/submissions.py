"""A study's submissions as its lead sees them."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from annotation.models.pay import PlatformSubmission
from annotation.models.studies import Outcome, Participation, PlatformIdentity, Study, Verification
from annotation.models.submission_status import SubmissionStatus
from annotation.studies.flow.recount import can_bring_back
from annotation.studies.flow.transitions import ending_of
from annotation.studies.platforms.approvals import SETTLED, paid_instead
from annotation.studies.platforms.statuses import is_handed_back, status_in_words


@dataclass
class SubmissionRow:
    participation: Participation
    participant_id: str
    code: str
    report: PlatformSubmission | None
    is_paid_instead: bool

    def matches(self, search: str) -> bool:
        names = (
            self.participation.enrolment.annotator,
            self.participant_id,
            self.participation.submission_id,
        )
        return any(search.lower() in str(name).lower() for name in names)

    @property
    def status(self) -> str:
        return status_in_words(self.participation.platform_status)

    @property
    def minutes(self) -> float:
        return self.participation.active_seconds / 60

    @property
    def entered_code(self) -> str:
        return self.report.entered_code if self.report else ""

    @property
    def is_approving(self) -> bool:
        return bool(self.report and self.report.approval_asked_at)

    @property
    def is_open(self) -> bool:
        return bool(self.participation.submission_id) and self.participation.platform_status not in SETTLED

    @property
    def is_barred(self) -> bool:
        """Approving it would be refused, whatever its status by then."""
        return self.is_paid_instead or bool(self.report and self.report.is_other_person)

    @property
    def can_decline(self) -> bool:
        return self.is_open and not is_handed_back(self.participation)

    @property
    def can_bring_back(self) -> bool:
        return can_bring_back(self.participation)

    @property
    def has_wrong_code(self) -> bool:
        is_awaiting = self.participation.platform_status == SubmissionStatus.AWAITING_REVIEW
        return is_awaiting and (not self.code or self.entered_code.strip().upper() != self.code.upper())

    @property
    def awaits_unearned_reward(self) -> bool:
        return (
            self.participation.platform_status == SubmissionStatus.AWAITING_REVIEW
            and self.participation.outcome not in ("", Outcome.COMPLETED)
            and not (self.report and self.report.is_return_requested)
        )

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.participation.verification == Verification.NOT_LISTED:
            found.append(_("Prolific lists no such submission in this study."))
        if self.report and self.report.approval_error:
            found.append(self.report.approval_error)
        elif self.report and self.report.is_other_person:
            found.append(_("On Prolific this submission is someone else's."))
        elif self.is_paid_instead and self.participation.platform_status == SubmissionStatus.AWAITING_REVIEW:
            found.append(_("Do not approve: its pay went into a bonus after it timed out or was returned."))
        if self.has_wrong_code:
            words = (
                _("Entered %(code)s, which is not the code earned. That alone is no reason to reject.")
                if self.code
                else _("Submitted on Prolific with %(code)s, without earning a code here.")
            )
            found.append(words % {"code": self.entered_code or "NOCODE"})
        if self.awaits_unearned_reward:
            found.append(_("Did not finish. Ask for a return, or Prolific pays the whole reward in the end."))
        return found


def participations_of(study: Study) -> QuerySet[Participation]:
    return study.participations.select_related("enrolment__annotator").order_by("pk")


def rows_of(study: Study, participations: Iterable[Participation]) -> list[SubmissionRow]:
    reports = {report.submission_id: report for report in study.platform_submissions.all()}
    identities = PlatformIdentity.objects.filter(
        platform=study.platform, annotator__in=study.participations.values("enrolment__annotator")
    )
    ids = dict(identities.values_list("annotator", "participant_id"))
    paid = paid_instead(study)
    return [
        SubmissionRow(
            participation=each,
            participant_id=ids.get(each.enrolment.annotator_id, ""),
            code=ending_of(study, each.outcome).code if each.outcome else "",
            report=reports.get(each.submission_id),
            is_paid_instead=each.submission_id in paid,
        )
        for each in participations
    ]


def unmatched(study: Study) -> QuerySet[PlatformSubmission]:
    """Submissions on the platform that never arrived here."""
    arrived = study.participations.values("submission_id")
    return study.platform_submissions.exclude(submission_id__in=arrived).order_by("pk")
