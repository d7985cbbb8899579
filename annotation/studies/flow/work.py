"""All that the participant flow knows about the work: labelling, or one of the collection modes."""

from django.db.models import Q
from django.db.models.functions import Greatest

from annotation.models.batches import BatchState, Enrolment, Standing
from annotation.models.collections import collection_of
from annotation.models.studies import Participation, Step, Study
from annotation.privacy.erasure.workers import take_back
from annotation.studies.flow import labelling
from annotation.studies.flow.labelling import Supply, mark_handed_back, overview, why_waiting
from annotation.studies.flow.modes import Work, work_of

__all__ = ["Supply", "mark_handed_back", "overview", "why_waiting"]


def _mode_of(study: Study) -> Work | None:
    collection = collection_of(study)
    return work_of(collection.way) if collection else None


def supply_for(enrolment: Enrolment) -> Supply:
    batch = enrolment.batch
    if not (way := _mode_of(batch.study)):
        return labelling.supply_for(enrolment)
    if enrolment.standing == Standing.EXCLUDED:
        return Supply.NONE
    is_open = batch.state == BatchState.OPEN and enrolment.standing == Standing.ACTIVE
    # Work that has been started is never taken away.
    if is_open or enrolment.participations.filter(way.has_begun(), ended_at=None).exists():
        return Supply.READY
    return Supply.NONE if batch.state == BatchState.CLOSED else Supply.LATER


def has_room(study: Study, *, ahead: int) -> bool:
    """Whether a newcomer would find something after `ahead` others have each taken a piece."""
    return study.batch.state == BatchState.OPEN if _mode_of(study) else labelling.has_room(study, ahead=ahead)


def is_holding(study: Study) -> Q:
    """Participations with a piece of work in hand."""
    return way.is_busy() if (way := _mode_of(study)) else labelling.is_holding()


def has_begun(study: Study) -> Q:
    """Participations that have been at the work itself."""
    return Q(step=Step.WORK) if _mode_of(study) else labelling.with_assignment(is_touched=True)


def has_left_untouched() -> Q:
    """Participations that were given an item, and have shown no sign of life on it."""
    return labelling.with_assignment(is_touched=False)


def start(participation: Participation) -> str | None:
    """Starts or resumes a piece of work, and gives its address."""
    if not (way := _mode_of(participation.study)):
        return labelling.start(participation)
    return way.start(participation) if supply_for(participation.enrolment) == Supply.READY else None


def seconds_spent(participation: Participation) -> float:
    return (_mode_of(participation.study) or labelling).seconds_spent(participation)


def without_hidden(participation: Participation, texts: dict[str, str]) -> dict[str, str]:
    way = _mode_of(participation.study)
    return way.without_hidden(participation, texts) if way else texts


def forget_hidden(participation: Participation) -> None:
    if way := _mode_of(participation.study):
        way.forget_hidden(participation)


def free_holds(participation: Participation) -> None:
    """Call with the worker locked."""
    (_mode_of(participation.study) or labelling).free_holds(participation)


def drop_unfinished(participation: Participation) -> None:
    """Before a withdrawal ends the work, since an ordinary end may store what there is."""
    if way := _mode_of(participation.study):
        # Its time is still paid, and the way may work that out from what it now deletes.
        seconds = Greatest("work_seconds", float(way.seconds_spent(participation)))
        Participation.objects.filter(pk=participation.pk).update(work_seconds=seconds)
        way.take_out(participation)


def take_out(participation: Participation, *, reason: str) -> None:
    """Their answers stop counting, and what they wrote or gave is erased."""
    if _mode_of(participation.study):
        take_back(participation)
    labelling.take_out(participation, reason=reason)
