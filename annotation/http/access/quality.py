from django.shortcuts import get_object_or_404

from accounts.access import Roles, visible
from accounts.models import User
from annotation.models.quality import Gold


def gold_or_404(user: User, pk: int, roles: Roles) -> Gold:
    golds = Gold.objects.select_related("batch__project", "batch__scheme", "conversation")
    return get_object_or_404(visible(golds, user, roles, via="batch__project"), pk=pk)
