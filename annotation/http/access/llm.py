from django.shortcuts import get_object_or_404

from accounts.access import Roles, visible
from accounts.models import User
from annotation.models.llm import ModelRun


def run_or_404(user: User, pk: int, roles: Roles) -> ModelRun:
    runs = ModelRun.objects.select_related("batch__project", "batch__scheme", "job")
    return get_object_or_404(visible(runs, user, roles, via="batch__project"), pk=pk)
