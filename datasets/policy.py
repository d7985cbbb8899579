"""What the lead has chosen for a dataset's masking."""

from datasets.masking import Policy
from datasets.models import Dataset


def policy_of(dataset: Dataset) -> Policy:
    return Policy(
        always=tuple(dataset.always_mask), never=tuple(dataset.never_mask), places=dataset.masks_places
    )
