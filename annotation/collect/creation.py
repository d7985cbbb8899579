"""Making a collection: a batch with no items, its study, and the dataset that it fills."""

from django.db import transaction
from django.utils.translation import gettext as _

from accounts import audit
from accounts.models import Project, User
from accounts.refusal import Refusal
from annotation.batches.limits import check_settings
from annotation.batches.models import Batch, JoinLink
from annotation.collect.models import Collection, Way
from annotation.crowd.journey.ways import work_of
from annotation.crowd.launch.setup import set_up_study
from annotation.schemes.catalogue import freeze_scheme
from datasets.importing import create_dataset
from datasets.lifecycle import lock_dataset
from datasets.models import Dataset, MaskingMode


@transaction.atomic
def create_collection(
    project: Project,
    *,
    way: str,
    name: str,
    instructions: str = "",
    dataset: Dataset | None = None,
    masking: str = MaskingMode.FULL,
    requires_review: bool = False,
    actor: User | None,
) -> Collection:
    """Makes a draft. `masking` and `requires_review` are for the new dataset, made where none is given."""
    check_settings(name=name, raters=1, cap=None, lease_minutes=30, content_warning="")
    if way not in Way.values:
        raise Refusal(_("Choose one of these ways: %(ways)s.") % {"ways": ", ".join(Way.values)})
    if dataset is None:
        dataset = create_dataset(
            project=project, name=name, masking=masking, actor=actor, requires_review=requires_review
        )
    elif lock_dataset(dataset).project_id != project.pk:
        raise Refusal(_("Choose a dataset of this project."))
    work = work_of(way)
    batch = Batch.objects.create(
        project=project,
        dataset=dataset,
        scheme=freeze_scheme(project, work.scheme),
        name=name.strip(),
        instructions=instructions,
        raters=1,
    )
    JoinLink.objects.create(batch=batch)
    audit.record("collection.created", project=project, actor=actor, target=batch, batch=batch.pk, way=way)
    study = set_up_study(batch, actor=actor, shows_instructions=bool(instructions), has_practice=False)
    collection = Collection.objects.create(study=study, way=way)
    work.set_up(collection)
    return collection
