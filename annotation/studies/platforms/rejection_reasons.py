"""The grounds on which Prolific allows a rejection or a request to return, checked against the record.

Missed gold, disagreement, a missing code and speed on one page are not among them.
"""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from django.utils.translation import gettext as _

from annotation.models.answers import Label
from annotation.models.studies import Outcome, Participation, Step
from annotation.studies.training.steps import training_minutes

SHORT_STUDY_MINUTES = 5
DEVIATIONS = 3
SAME_ANSWERS = 20
BLAMELESS = (Outcome.NO_CONSENT, Outcome.SCREENED_OUT, Outcome.NO_WORK, Outcome.WITHDREW)


@dataclass(frozen=True)
class RejectionReason:
    key: str
    title: str
    holds: bool
    evidence: str
    category: str = ""  # Prolific's name for it. Without one, it supports only a request to return.


def _failed_checks(participation: Participation) -> RejectionReason:
    study, quota = participation.study, participation.quota
    is_short = quota and quota * study.seconds_per_turn / 60 + training_minutes(study) < SHORT_STUDY_MINUTES
    counts = {"failed": participation.failed_checks, "needed": 1 if is_short else 2}
    evidence = _("Attention checks failed: %(failed)s. The limit at this length is %(needed)s.") % counts
    holds = counts["failed"] >= counts["needed"]
    return RejectionReason("failed_checks", _("Failed attention checks"), holds, evidence, "FAILED_CHECK")


def _too_quick(participation: Participation) -> RejectionReason:
    finished = participation.study.participations.filter(outcome=Outcome.COMPLETED, quota=participation.quota)
    rows = finished.values_list("pk", "started_at", "ended_at", "turns_done", "enrolment")
    # A short share or a second visit, which skips the training, is quick through no fault of the worker.
    seconds, people = {}, set()
    for pk, start, end, turns, person in rows.order_by("pk"):
        if end and turns >= (participation.quota or 0) and person not in people:
            seconds[pk] = (end - start).total_seconds()
        people.add(person)
    holds, evidence = False, _("There are no full submissions to compare this one's time with.")
    if participation.quota and participation.pk in seconds and len(seconds) > 1:
        mean, own = statistics.mean(seconds.values()), seconds[participation.pk]
        limit = mean - DEVIATIONS * statistics.stdev(seconds.values())
        holds = own < limit
        evidence = _(
            "The study took %(own)d seconds. The mean is %(mean)d, and three standard deviations below it "
            "is %(limit)d."
        ) % {"own": own, "mean": mean, "limit": max(limit, 0)}
    return RejectionReason("too_quick", _("Finished exceptionally fast"), holds, evidence, "TOO_QUICKLY")


def _no_answers(participation: Participation) -> RejectionReason:
    holds = participation.furthest_step == Step.WORK and not (
        participation.outcome or participation.items_done
    )
    evidence = (
        _("The work was opened, and none of its compulsory questions were answered.")
        if holds
        else _("No compulsory question of the work was skipped.")
    )
    return RejectionReason("no_answers", _("Skipped the compulsory questions"), holds, evidence, "NO_DATA")


def _low_effort(participation: Participation) -> RejectionReason:
    labels = Label.objects.filter(
        annotation__assignment__enrolment=participation.enrolment_id,
        annotation__created_at__gte=participation.started_at,
    )
    if participation.ended_at:
        labels = labels.filter(annotation__created_at__lte=participation.ended_at)
    answers = defaultdict(set)
    for question, value in labels.values_list("question", "value"):
        answers[question].add(repr(value))
    holds = (
        participation.study.shows_instructions
        and participation.turns_done >= SAME_ANSWERS
        and {len(values) for values in answers.values()} == {1}
    )
    evidence = (
        _("After the instructions, every question got the same answer on all %(n)s turns.")
        % {"n": participation.turns_done}
        if holds
        else _("This takes instructions, and then the same answers on %(n)s turns or more.")
        % {"n": SAME_ANSWERS}
    )
    return RejectionReason("low_effort", _("Plainly low effort throughout"), holds, evidence, "LOW_EFFORT")


def _not_qualified(participation: Participation) -> RejectionReason:
    holds = participation.outcome == Outcome.SCREENED_OUT and participation.study.tries >= 2
    evidence = (
        _("The comprehension check was not passed in the tries allowed.")
        if holds
        else _("This takes a failed qualification that allowed at least two tries.")
    )
    return RejectionReason("not_qualified", _("Failed the comprehension check"), holds, evidence)


def _no_consent(participation: Participation) -> RejectionReason:
    holds = participation.outcome == Outcome.NO_CONSENT
    evidence = _("Consent was declined.") if holds else _("Consent was not declined.")
    return RejectionReason("no_consent", _("Did not consent"), holds, evidence)


def _left_early(participation: Participation) -> RejectionReason:
    evidence = {
        Outcome.WITHDREW.value: _("The worker withdrew before finishing."),
        Outcome.NO_WORK.value: _("The study had no work to give."),
    }
    words = evidence.get(participation.outcome) or _("The worker neither withdrew early nor found no work.")
    return RejectionReason(
        "left_early", _("Left without finishing"), participation.outcome in evidence, words
    )


def rejection_reasons_for(participation: Participation) -> list[RejectionReason]:
    faults = [check(participation) for check in (_failed_checks, _too_quick, _no_answers, _low_effort)]
    if participation.outcome in BLAMELESS:
        why = _("It ended as “%(outcome)s”, which is never a reason to reject.")
        why %= {"outcome": participation.get_outcome_display()}
        faults = [RejectionReason(fault.key, fault.title, False, why, fault.category) for fault in faults]
    return [*faults, _not_qualified(participation), _no_consent(participation), _left_early(participation)]
