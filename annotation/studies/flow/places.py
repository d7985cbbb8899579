"""A study's places and its counts of submissions. Like a lease, a silent worker's place ends by the clock."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from accounts.models import Project
from annotation.models.studies import TAKES_PLACE, Outcome, Participation, Study
from annotation.studies.flow import transitions, work

LEAST_PATIENCE_MINUTES = 30
# For someone who has not so much as scrolled since they arrived.
IDLE_PATIENCE = timedelta(minutes=5)
# As on the page that a form leads to, which is not worth another write.
_JUST_NOW = timedelta(seconds=5)


def lock_arrivals(study: Study) -> None:
    """The project's row, since a participant id is one annotator across all of its studies."""
    list(Project.objects.select_for_update(no_key=True).filter(pk=study.batch.project_id).values_list("pk"))


def _silent_since(study: Study) -> datetime:
    return timezone.now() - timedelta(minutes=max(study.batch.lease_minutes, LEAST_PATIENCE_MINUTES))


def _was_seen_lately(study: Study) -> Q:
    has_stirred = (
        Q(training_seconds__gt=0) | Q(work_seconds__gt=0) | Q(items_done__gt=0) | work.has_begun(study)
    )
    is_new = Q(last_seen_at__gt=timezone.now() - IDLE_PATIENCE)
    return Q(last_seen_at__gt=_silent_since(study)) & (is_new | has_stirred)


def _under_way(study: Study) -> QuerySet[Participation]:
    is_there = _was_seen_lately(study) | work.is_holding(study)
    return study.participations.filter(is_there, ended_at=None, outcome="", left_out="")


def places_taken(study: Study) -> int:
    finished = study.participations.filter(TAKES_PLACE)
    # One query, or someone who finishes between two would be counted in neither.
    return (finished | _under_way(study)).count()


def has_place(study: Study) -> bool:
    return study.places is None or places_taken(study) < study.places


def can_take_one_more(study: Study) -> bool:
    """Work is set by for each person in training, so that nobody trains for work that is spoken for."""
    # Mostly there is room even if everyone counts, which is far quicker to ask than who does.
    counts = study.participations.aggregate(all=Count("pk"), ended=Count("ended_at"))
    if study.places is not None and counts["all"] >= study.places and not has_place(study):
        return False
    ahead = counts["all"] - counts["ended"]
    while not work.has_room(study, ahead=ahead):
        # Someone who claims between the two queries is counted in both, so a refusal is checked.
        in_training = _under_way(study).exclude(work.is_holding(study)).exclude(work.has_left_untouched())
        ahead, before = in_training.count(), ahead
        if ahead >= before:
            return False
    return True


def note_presence(participation: Participation) -> None:
    """Someone whose place went to another while they were away goes on only if they have done work."""
    study, row = participation.study, Participation.objects.filter(pk=participation.pk)
    if participation.ended_at or participation.last_seen_at > timezone.now() - _JUST_NOW:
        return
    is_sure = participation.items_done or participation.last_seen_at > timezone.now() - IDLE_PATIENCE
    if (row if is_sure else row.filter(_was_seen_lately(study))).update(last_seen_at=timezone.now()):
        return
    with transaction.atomic():
        lock_arrivals(study)
        transitions.lock(participation)
        has_begun = work.seconds_spent(participation) > 0
        if has_begun or has_place(study) or _under_way(study).filter(pk=participation.pk).exists():
            row.update(last_seen_at=timezone.now())
        else:
            transitions.finish(participation)


TALLIES = {
    "under_way": Q(ended_at=None, outcome="", left_out=""),
    "finished": Q(outcome=Outcome.COMPLETED, left_out=""),
    "withdrew": Q(withdrawn_at__isnull=False) | Q(outcome=Outcome.WITHDREW),
    "handed_back": Q(handed_back_at__isnull=False),
    "left_out": ~Q(left_out=""),
}
