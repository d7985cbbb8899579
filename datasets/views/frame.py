from typing import Any

from django.http import HttpRequest

from accounts.access import STAFF, membership_or_404, project_context
from datasets.models import Dataset


def dataset_context(request: HttpRequest, dataset: Dataset) -> dict[str, Any]:
    """What every page under a dataset needs."""
    membership = membership_or_404(request, dataset.project_id, STAFF)
    return project_context(membership, "datasets") | {"dataset": dataset}
