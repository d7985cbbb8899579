from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import Roles, membership_or_404, signed_in, visible
from accounts.models import Membership, User
from annotation.batches.models import Batch


def batches_for(user: User, roles: Roles) -> QuerySet[Batch]:
    return visible(Batch.objects.select_related("project", "dataset", "scheme"), user, roles)


def batch_or_404(request: HttpRequest, pk: int, roles: Roles) -> tuple[Batch, Membership]:
    batch = get_object_or_404(batches_for(signed_in(request), roles), pk=pk)
    return batch, membership_or_404(request, batch.project_id, roles)
