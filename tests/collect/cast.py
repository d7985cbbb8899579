"""Collections. Walk through one with `tests.crowd.cast.Worker(collection.study)`."""

from annotation.models.batches import BatchState
from annotation.studies.collections.services import create_collection
from tests.crowd.cast import CODES, set_consent


def make_collection(project, lead, way, *, masking="patterns", dataset=None, consent="", **fields):
    """Open, with only the work step on, unless the study's `fields` or a `consent` text say otherwise."""
    collection = create_collection(
        project, way=way, name=f"Gathering {way}", dataset=dataset, masking=masking, actor=lead
    )
    study = collection.study
    study.batch.state = BatchState.OPEN
    study.batch.save(update_fields=["state"])
    endings = {outcome: {"code": code} for outcome, code in CODES.items()}
    for name, value in ({"shows_instructions": False, "endings": endings} | fields).items():
        setattr(study, name, value)
    study.save()
    if consent:
        set_consent(study, consent)
    return collection
