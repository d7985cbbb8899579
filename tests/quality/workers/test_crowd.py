from annotation.labelling.batches.progress import progress_of
from annotation.quality.workers.status import exclude_worker
from tests.factories.labelling import fresh
from tests.factories.workers import CARELESS, Study


def test_the_careless_are_flagged_and_excluding_them_raises_accuracy(project):
    study = Study(project, conversations=40, turns=10, careful=6, careless=CARELESS, raters=3)
    study.work()
    flagged, before = study.flagged(), [study.accuracy(), study.accuracy("majority")]
    assert [person.kind for person, _kinds in flagged] == list(CARELESS)
    assert all(
        kind in kinds for kind, (_person, kinds) in zip(["agreement", "run", "pace"], flagged, strict=True)
    )

    for person, _kinds in flagged:
        exclude_worker(fresh(person.enrolment), actor=None)
    study.work()
    assert progress_of(study.batch).is_complete
    assert study.accuracy() > before[0]
    assert study.accuracy("majority") > before[1] + 0.05
    assert [person.kind for person, _kinds in study.flagged()] == list(CARELESS)
