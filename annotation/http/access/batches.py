from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from accounts.access import LEADS, Roles, membership_or_404, signed_in, visible
from accounts.models import Membership, User
from annotation.models.batches import Batch, Enrolment, JoinLink


def batches_for(user: User, roles: Roles) -> QuerySet[Batch]:
    return visible(Batch.objects.select_related("project", "dataset", "scheme"), user, roles)


def visible_batch(request: HttpRequest, pk: int, roles: Roles) -> Batch:
    return get_object_or_404(batches_for(signed_in(request), roles), pk=pk)


def batch_or_404(request: HttpRequest, pk: int, roles: Roles) -> tuple[Batch, Membership]:
    batch = visible_batch(request, pk, roles)
    return batch, membership_or_404(request, batch.project_id, roles)


def labelling_batch_or_404(request: HttpRequest, pk: int, roles: Roles) -> tuple[Batch, Membership]:
    """A collection has no raters, so the pages about them do not exist for it."""
    batch = get_object_or_404(batches_for(signed_in(request), roles), pk=pk, study__collection=None)
    return batch, membership_or_404(request, batch.project_id, roles)


def links_led_by(user: User) -> QuerySet[JoinLink]:
    return visible(JoinLink.objects.select_related("batch"), user, LEADS, via="batch__project")


def enrolments_for(user: User, roles: Roles) -> QuerySet[Enrolment]:
    return visible(Enrolment.objects.select_related("batch", "annotator"), user, roles, via="batch__project")


def enrolments_led_by(user: User) -> QuerySet[Enrolment]:
    return enrolments_for(user, LEADS)


def enrolment_or_404(request: HttpRequest, pk: int) -> Enrolment:
    return get_object_or_404(enrolments_led_by(signed_in(request)), pk=pk)
