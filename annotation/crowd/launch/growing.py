"""Growing a study's pilot, with what the pilot has taught."""

from django.db import transaction

from accounts.models import User
from annotation.batches.pilot import grow_pilot
from annotation.crowd.launch.estimate import estimate_of
from annotation.crowd.launch.pace import pace_of
from annotation.crowd.launch.rules import BOUNDS
from annotation.crowd.launch.setup import set_up_study
from annotation.crowd.models import Study


@transaction.atomic
def grow_study(
    study: Study, conversations: int | None = None, *, carries_pace: bool = True, actor: User | None
) -> Study:
    """A quota in minutes follows the measured pace, and a limit on places rises to what is needed."""
    batch = study.batch
    grow_pilot(batch, conversations, actor=actor)
    pace = pace_of(study)
    if carries_pace and pace.source == "batch":
        least, most = BOUNDS["seconds_per_turn"]
        study = set_up_study(
            batch, actor=actor, seconds_per_turn=min(most, max(least, pace.seconds_per_turn))
        )
    if study.places and (needed := estimate_of(study, pace=pace).places) > study.places:
        study = set_up_study(batch, actor=actor, places=min(needed, BOUNDS["places"][1]))
    return study
