"""Going on after a failed qualification, once a lead has granted it or given new tries."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from annotation.models.batches import Enrolment
from annotation.models.studies import Outcome, Participation, Step
from annotation.studies.flow import admission, places, transitions
from annotation.studies.flow.recount import lock_for_recount

# With any other status, the platform has closed the submission.
STILL_OPEN = ("", "RESERVED", "ACTIVE", "PROCESSING", "AWAITING REVIEW")
UNPAID = ("previewed", "not_paid")


def is_readmitted(participation: Participation) -> bool:
    """It is their latest, they did not qualify in it, and that no longer holds."""
    enrolment = participation.enrolment
    return (
        participation.outcome == Outcome.SCREENED_OUT
        and not enrolment.participations.filter(pk__gt=participation.pk).exists()
        and admission.may_take_again(participation.study, enrolment)
    )


def is_settled(participation: Participation) -> bool:
    """Then they need a new submission. One that was paid for its time would be paid twice."""
    return (
        participation.platform_status not in STILL_OPEN
        or bool(participation.handed_back_at or participation.left_out)
        or participation.adjustments.filter(is_payment=True).exists()
        or participation.payment_lines.exclude(transfer__state__in=UNPAID, has_arrived=False).exists()
    )


def is_asked_to_return(participation: Participation) -> bool:
    """The request stands on Prolific until the submission is returned or approved."""
    reports = participation.study.platform_submissions.filter(submission_id=participation.submission_id)
    return reports.filter(is_return_requested=True, status__in=STILL_OPEN).exists()


@transaction.atomic
def reopen(participation: Participation) -> None:
    """At the worker's own press, so that someone who never comes back keeps their code and takes no place."""
    study, enrolment = participation.study, participation.enrolment
    places.lock_arrivals(study)
    lock_for_recount(participation)
    if not is_readmitted(participation) or is_settled(participation):
        return
    if admission.has_work_for(study, enrolment):
        participation.outcome, participation.ended_at = "", None
        participation.save(update_fields=["outcome", "ended_at"])
        transitions.go_on(participation, list(Step).index(Step.INSTRUCTIONS))
        details = {"batch": study.pk, "participation": participation.pk}
        project, worker = study.batch.project, enrolment.annotator
        audit.record("participation.reopened", project=project, actor=None, target=worker, **details)


def was_reopened(participation: Participation) -> bool:
    events = participation.study.batch.project.audit_events
    return events.filter(action="participation.reopened", details__participation=participation.pk).exists()


def what_follows(enrolment: Enrolment) -> str:
    """For the lead who has just decided about a worker's qualification. Empty if there is nothing to add."""
    study, latest = enrolment.batch.study, enrolment.participations.order_by("pk").last()
    if latest is None or latest.ended_at is None or admission.is_barred(study, enrolment):
        return ""
    if not admission.may_take_again(study, enrolment):
        return _("They still cannot take this study again: see how their participation ended.")
    can_reopen = is_readmitted(latest) and not is_settled(latest)
    warning = ""
    if can_reopen and is_asked_to_return(latest):
        warning = " " + _(
            "They have been asked on Prolific to return this submission, and that request stands. "
            "If they are to go on, message them there not to return it, or their work will be left out."
        )
    if not admission.has_work_for(study, enrolment):
        return _("They cannot go on yet, since the study has no place or no work for them.") + warning
    if can_reopen:
        return _("They can go on from their last page or the study's link. Tell them so.") + warning
    if latest.submission_id:
        return _("Their submission is over, so they can go on only with a new one from the platform.")
    return _("They can start a new participation from the study's link. Tell them so.")
