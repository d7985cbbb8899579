"""Which of a dataset's jobs run in turn."""

from django.db.models import Q

MASK_EVERYWHERE, MASK_AGAIN = "sweep", "mask_again"
ERASE = "erase"


def import_concurrency_key(dataset_id: int) -> str:
    return f"dataset-{dataset_id}"


def masks_concurrency_key(dataset_id: int) -> str:
    return f"masks-{dataset_id}"


def erasures_in(project_id: int) -> Q:
    """The jobs that an import waits for, since they record what it must keep out."""
    return Q(kind=ERASE, project=project_id)


def changes_to_masks(dataset_id: int | None) -> Q:
    """The jobs that an export or a release waits for, or it would hold what they are about to mask."""
    keys = [import_concurrency_key(dataset_id), masks_concurrency_key(dataset_id)] if dataset_id else []
    return Q(kind__in=(MASK_EVERYWHERE, MASK_AGAIN), concurrency_key__in=keys)
