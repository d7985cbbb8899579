"""What exclusion and adaptive raters do for a simulated crowd: `.venv/bin/python -m bench.crowd [SEED]`."""

import json
import sys
from typing import Any

from django.db import transaction

from bench.database import scratch_database

CROWD: dict[str, Any] = {"conversations": 200, "turns": 10, "careful": 12}
PLANS = [{"raters": 2}, {"raters": 3}, {"raters": 5}, {"raters": 2, "max_raters": 5}]


def outcome(study: Any) -> dict[str, float]:
    return {
        "ratings": study.batch.annotations.filter(is_gold=False).count(),
        "accuracy": round(study.accuracy(), 4),
        "majority_accuracy": round(study.accuracy("majority"), 4),
    }


def run(seed: int) -> None:
    from accounts.models import Project
    from annotation.quality.workers.status import exclude_worker
    from tests.factories.labelling import fresh
    from tests.factories.workers import CARELESS, Study

    project = Project.objects.create(name="Simulated crowd")
    for careless in ((), CARELESS):
        for plan in PLANS:
            study = Study(project, careless=careless, seed=seed, **CROWD, **plan)
            study.work()
            flagged = [person for person, _kinds in study.flagged()]
            row: dict[str, Any] = {"careless": len(careless), **plan, **outcome(study)}
            row["flagged"] = [person.kind for person in flagged]
            if flagged:
                for person in flagged:
                    exclude_worker(fresh(person.enrolment), actor=None)
                study.work()
                row["after_exclusion"] = outcome(study)
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    # Nothing here is timed, so one commit will do.
    with scratch_database(), transaction.atomic():
        run(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
