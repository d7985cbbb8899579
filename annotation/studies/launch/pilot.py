"""Growing a study's pilot, with what the pilot has taught."""

import copy

from accounts.models import User
from annotation.labelling.batches.pilot import grow_pilot
from annotation.models.studies import Study
from annotation.studies.launch.estimate import Estimate, estimate_of
from annotation.studies.launch.pace import Pace, pace_of
from annotation.studies.launch.services import set_up_study
from annotation.studies.launch.validation import BOUNDS


def _carried(study: Study, pace: Pace, carries_pace: bool) -> float:
    least, most = BOUNDS["seconds_per_turn"]
    is_carried = carries_pace and pace.source == "batch"
    return min(most, max(least, pace.seconds_per_turn)) if is_carried else study.seconds_per_turn


def estimate_grown(study: Study, *, pace: Pace | None = None, carries_pace: bool = True) -> Estimate:
    """What `estimate_of` will give once `grow_study` has handed out the whole batch."""
    pace, grown = pace or pace_of(study), copy.copy(study)
    if study.batch.pilot_end is not None:
        grown.seconds_per_turn = _carried(study, pace, carries_pace)
    return estimate_of(grown, pace=pace, is_whole=True)


def grow_study(
    study: Study, conversations: int | None = None, *, carries_pace: bool = True, actor: User | None
) -> Study:
    """A quota in minutes follows the measured pace, and a limit on places rises to what is needed."""
    batch = study.batch
    grow_pilot(batch, conversations, actor=actor)
    pace = pace_of(study)
    if (seconds := _carried(study, pace, carries_pace)) != study.seconds_per_turn:
        study = set_up_study(batch, actor=actor, seconds_per_turn=seconds)
    if study.places and (needed := estimate_of(study, pace=pace).places) > study.places:
        study = set_up_study(batch, actor=actor, places=min(needed, BOUNDS["places"][1]))
    return study
