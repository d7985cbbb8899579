"""Moving a participation from step to step, and ending it with a code. Each verb can be repeated safely."""

from dataclasses import dataclass

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotation.labelling.assignments.enrolments import has_met_quota, owes_consent
from annotation.labelling.assignments.statements import lock_worker
from annotation.models.studies import Outcome, Participation, Step, Study
from annotation.studies.addresses import default_return_url, return_url
from annotation.studies.flow import work
from annotation.studies.flow.recount import recount
from annotation.studies.training.steps import needs_step

TRAINING = (Step.INSTRUCTIONS, Step.PRACTICE, Step.QUALIFICATION)
_ORDER: list[str] = list(Step)
_ROUTES: dict[str, str] = {
    Step.CONSENT: "journey:consent",
    Step.INSTRUCTIONS: "training:instructions",
    Step.PRACTICE: "training:practice",
    Step.QUALIFICATION: "training:qualification",
    Step.WORK: "journey:work",
    Step.SURVEY: "checks:survey",
    Step.END: "journey:end",
}
_CHANGING = [
    *("step", "furthest_step", "outcome", "ended_at", "withdrawn_at", "handed_back_at", "left_out"),
    *("items_done", "turns_done", "work_seconds", "training_seconds"),
]


def address_of(participation: Participation) -> str:
    return reverse(_ROUTES[participation.step], args=[participation.pk])


def lock(participation: Participation) -> None:
    """Takes the lock that the worker's claims and submits take, and reads where they now stand."""
    lock_worker(participation.enrolment)
    participation.refresh_from_db(fields=_CHANGING)


@transaction.atomic
def advance(participation: Participation, *, done: Step) -> None:
    lock(participation)
    if participation.step != done or participation.ended_at:
        return
    if done == Step.WORK:
        finish(participation)
    elif done == Step.SURVEY:
        _move(participation, Step.END)
    else:
        # After a new consent text they carry on from where they were.
        go_on(participation, max(_ORDER.index(done) + 1, _ORDER.index(participation.furthest_step)))


def go_on(participation: Participation, position: int) -> None:
    """Moves to the first step that applies, from that position in `Step` on. Call with the worker locked."""
    ahead = [step for step in participation.study.steps if _ORDER.index(step) >= position]
    step = next(step for step in ahead if step not in TRAINING or needs_step(participation, step))
    if participation.ended_at:
        return
    if step in TRAINING and work.supply_for(participation.enrolment) == work.Supply.NONE:
        finish(participation)
    else:
        _move(participation, step)


def catch_up(participation: Participation) -> None:
    """Follows what the lead has changed since the worker reached their step."""
    step = Step(participation.step)
    if participation.ended_at:
        return
    if step not in participation.study.steps:
        advance(participation, done=step)
    if participation.step in (*TRAINING, Step.WORK) and owes_consent(participation):
        with transaction.atomic():
            lock(participation)
            if not participation.outcome and not participation.ended_at:
                _move(participation, Step.CONSENT)


@transaction.atomic
def finish(participation: Participation, *, unless_worked: Outcome = Outcome.NO_WORK) -> None:
    """Ends it for a reason that is not the worker's fault: any work at all earns the completion code."""
    lock(participation)
    end(participation, Outcome.COMPLETED if participation.items_done else unless_worked)


def supply_within_quota(participation: Participation) -> work.Supply:
    return work.Supply.NONE if has_met_quota(participation) else work.supply_for(participation.enrolment)


@transaction.atomic
def finish_if_over(participation: Participation, *, rather_than_wait: bool = False) -> work.Supply:
    """At the work step. Gives what work there is."""
    lock(participation)
    supply = supply_within_quota(participation)
    is_over = supply == work.Supply.NONE or (rather_than_wait and supply == work.Supply.LATER)
    if is_over and participation.step == Step.WORK:
        finish(participation)
    return supply


@transaction.atomic
def end(participation: Participation, outcome: Outcome) -> None:
    """The first outcome stands. Someone who has finished is offered the survey before their code."""
    lock(participation)
    if participation.outcome or participation.ended_at:
        return
    if participation.is_stopped and outcome in (Outcome.COMPLETED, Outcome.NO_WORK):
        return
    # First, since a way of collecting may count what it stores, and that re-reads the row.
    _stop_work(participation)
    participation.outcome = outcome
    has_survey = outcome == Outcome.COMPLETED and participation.study.survey
    _move(participation, Step.SURVEY if has_survey else Step.END)
    if outcome == Outcome.FAILED_CHECKS:
        recount(participation)


@transaction.atomic
def abandon(participation: Participation) -> None:
    """It was returned or timed out on the platform. An outcome stays. `recount` sees to the labels."""
    lock(participation)
    if participation.handed_back_at is None:
        participation.handed_back_at = timezone.now()
        participation.save(update_fields=["handed_back_at"])
        work.mark_handed_back(participation)
        close(participation)


def close(participation: Participation) -> None:
    """Goes to the end with whatever outcome it has. Call with the worker locked."""
    if participation.ended_at is None:
        _stop_work(participation)
        _move(participation, Step.END)


@transaction.atomic
def add_training_time(participation: Participation, seconds: float) -> None:
    """The browser's word is taken only as far as the clock allows."""
    lock(participation)
    elapsed = ((participation.ended_at or timezone.now()) - participation.started_at).total_seconds()
    participation.training_seconds += max(0, min(seconds, elapsed - participation.active_seconds))
    participation.last_seen_at = timezone.now()
    participation.save(update_fields=["training_seconds", "last_seen_at"])


def _stop_work(participation: Participation) -> None:
    work.free_holds(participation)
    participation.work_seconds = max(participation.work_seconds, work.seconds_spent(participation))


def _move(participation: Participation, step: Step) -> None:
    participation.step, participation.last_seen_at = step, timezone.now()
    if step == Step.END:
        participation.ended_at = participation.last_seen_at
    else:
        participation.furthest_step = max(participation.furthest_step, step, key=_ORDER.index)
    participation.save(
        update_fields=["step", "furthest_step", "outcome", "ended_at", "last_seen_at", "work_seconds"]
    )


@dataclass(frozen=True)
class Ending:
    code: str
    url: str


def ending_of(study: Study, outcome: str) -> Ending:
    """Either may be empty. No outcome borrows another's, since the completion code must be earned."""
    stored = study.endings.get(outcome) or {}
    code = stored.get("code") or ""
    return Ending(code, stored.get("url") or (default_return_url(study, code) if code else ""))


def ending_for(participation: Participation) -> Ending | None:
    """One worker's, with their ids in the address. None until they have an outcome."""
    if not participation.outcome:
        return None
    ending = ending_of(participation.study, participation.outcome)
    return Ending(ending.code, return_url(participation, ending.code, ending.url))
